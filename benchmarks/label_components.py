"""How often style, action and object are all right, on model-labelled labels of today's systems.

`python benchmarks/label_components.py [validation|test|blind] [TAGGER...|german]`. Choose designs
on the validation labels only. The style is one of seven, the action is the first base verb with its
particle, and the object is the first one, letter for letter but for case and the spelling of
umlauts. A German label without an action has no object to compare. The language is not given.
"""

import csv
import sys
from pathlib import Path

from harness import print_header, print_row

from casecast import parse_labels
from casecast.labels.german.lexicon import fold
from casecast.labels.tagging.storage import TAGGERS

OWN_DATA = Path(__file__).with_name("data")
COMPONENTS = ("style", "action", "object")


def read_table(name, **options):
    with (OWN_DATA / name).open(encoding="utf-8") as file:
        return list(csv.DictReader((line for line in file if line[0] != "#"), **options))


def agreement(row, parsed, is_german):
    right = [fold(getattr(parsed, name) or "") == fold(row[name]) for name in COMPONENTS]
    right[-1] |= is_german and row["style"] == "NA"
    return [(parsed.language == "de") == is_german, *right, all(right)]


def main(part="test", *taggers):
    rows = read_table(f"english_{part}.csv")
    if is_german := taggers == ("german",):
        rows = read_table(f"german_{part}.txt", fieldnames=("label", *COMPONENTS), delimiter="|")
    labels, sectors = ([row.get(name) for row in rows] for name in ("label", "collection"))
    print_header("tagger", "read", "labels", "language", *COMPONENTS, "all three")
    for tagger in ["default"] if is_german else taggers or TAGGERS:
        for reading, context in (("in context", True), ("alone", False)):
            parsed = parse_labels(labels, tagger=tagger, groups=sectors, context=context)
            right = [agreement(*pair, is_german) for pair in zip(rows, parsed, strict=True)]
            rates = (f"{sum(column) / len(rows):.3f}" for column in zip(*right, strict=True))
            print_row(tagger, reading, len(rows), *rates)


if __name__ == "__main__":
    main(*sys.argv[1:])
