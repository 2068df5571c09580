"""Action and object word F1 on the log labels that Rebmann and van der Aa labelled.

A word counts as found if its role is `action` or `object`. Their roles have no addition, and call
most nouns after a preposition objects, so a last column also counts our additions as objects.
"""

import csv
import re
from collections import Counter

from harness import DATA, print_header, print_row

from casecast import parse_labels
from casecast.labels.tagging.storage import TAGGERS

DEVELOPMENT = ("bpic2012", "receipt", "bpic2020_permit")
FINAL = ("bpic2013_closed", "bpic2015_1", "hospital_billing", "road_traffic_fines", "sepsis")
MEASURES = {
    "action F1": ("A", {"action"}),
    "object F1": ("BO", {"object"}),
    "with additions": ("BO", {"object", "addition"}),
}


def read_labels(log):
    """Each label's words with their roles."""
    column = "activityNameEN_tags" if log == "bpic2015_1" else "concept:name_tags"
    with (DATA / "labels" / "rebmann" / f"{log}.csv").open(encoding="utf-8-sig") as file:
        cells = [row[column] for row in csv.DictReader(file, delimiter=";")]
    return [pairs for cell in cells if (pairs := re.findall(r"(\S+)<>(\w+)", cell or ""))]


def role_pairs(log, tagger):
    """How often each of their roles meets each of ours. A word that we cut goes by its start."""
    labels = read_labels(log)
    texts = [" ".join(word for word, _ in label) for label in labels]
    counts = Counter()
    for label, parsed in zip(labels, parse_labels(texts, tagger=tagger), strict=True):
        roles, start = {word.start: word.role for word in parsed.words}, 0
        for word, gold in label:
            counts[gold, roles.get(start)] += 1
            start += len(word) + 1
    return counts


def f1(counts, gold, roles):
    hits = sum(counts[gold, role] for role in roles)
    marked = sum(n * ((theirs == gold) + (ours in roles)) for (theirs, ours), n in counts.items())
    return f"{2 * hits / marked:.3f}" if marked else "-"


def main():
    print_header("logs", "tagger", "words", *MEASURES)
    rows = [("three development logs", DEVELOPMENT, "default")]
    rows += [("five final logs", FINAL, tagger) for tagger in TAGGERS]
    rows += [(log, [log], "default") for log in FINAL]
    for title, logs, tagger in rows:
        counts = sum((role_pairs(log, tagger) for log in logs), Counter())
        print_row(title, tagger, counts.total(), *(f1(counts, *own) for own in MEASURES.values()))


if __name__ == "__main__":
    main()
