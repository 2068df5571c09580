"""How often style, action and object are all right on model-labelled German labels, and the speed.

`python benchmarks/german.py [validation|test|blind]`. Choose designs on the validation labels
only. The style is one of seven. Objects are compared letter for letter, but for case and the
spelling of umlauts; a label without an action has none to compare. The language is not given.
"""

import sys
import time
from pathlib import Path

from harness import print_header, print_row

from casecast import parse_labels
from casecast.labels.german.lexicon import fold


def read_rows(part):
    text = (Path(__file__).with_name("data") / f"german_{part}.txt").read_text("utf-8")
    return [line.split("|") for line in text.splitlines() if not line.startswith("#")]


def agreement(row, parsed):
    _, style, action, thing = row
    same_object = style == "NA" or fold(parsed.object or "") == fold(thing)
    right = [parsed.style == style, (parsed.action or "") == action, same_object]
    return [parsed.language == "de", *right, all(right)]


def main(part="test"):
    rows = read_rows(part)
    labels = [row[0] for row in rows]
    print_header("read", "labels", "as German", "style", "action", "object", "all three")
    for reading, context in (("as one list", True), ("alone", False)):
        right = map(agreement, rows, parse_labels(labels, context=context))
        rates = (f"{sum(column) / len(rows):.3f}" for column in zip(*right, strict=True))
        print_row(reading, len(rows), *rates)
    start = time.process_time()
    for _ in range(30):
        parse_labels(labels)
    print(f"\n{30 * len(labels) / (time.process_time() - start):,.0f} labels a second of CPU time")


if __name__ == "__main__":
    main(*sys.argv[1:])
