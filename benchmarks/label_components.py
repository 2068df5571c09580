"""How often style, action and object are all right, on model-labelled labels of today's systems.

`python benchmarks/label_components.py [validation|test|blind] [TAGGER...]`. Choose designs on the
validation labels only. The style is one of seven, the action is the first base verb with its
particle, and the object is the first one, letter for letter but for case.
"""

import csv
import sys
from pathlib import Path

from harness import print_header, print_row

from casecast import parse_labels
from casecast.labels.tagging.storage import TAGGERS

COMPONENTS = ("style", "action", "object")


def read_rows(part):
    with (Path(__file__).with_name("data") / f"english_{part}.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(line for line in file if not line.startswith("#")))


def agreement(row, parsed):
    return [(getattr(parsed, name) or "").lower() == row[name].lower() for name in COMPONENTS]


def main(part="test", *taggers):
    rows = read_rows(part)
    labels, sectors = ([row[name] for row in rows] for name in ("label", "collection"))
    print_header("tagger", "read", "labels", *COMPONENTS, "all three")
    for tagger in taggers or TAGGERS:
        for reading, context in (("by sector", True), ("alone", False)):
            parsed = parse_labels(labels, tagger=tagger, groups=sectors, context=context)
            right = [[*own, all(own)] for own in map(agreement, rows, parsed)]
            rates = (f"{sum(column) / len(rows):.3f}" for column in zip(*right, strict=True))
            print_row(tagger, reading, len(rows), *rates)


if __name__ == "__main__":
    main(*sys.argv[1:])
