"""Safe fixes, and merges of typos and abbreviations: `python benchmarks/lint_safety.py`.

The word lists and rules were chosen with `--develop`, on a quarter of the labels that the final
figures leave out, and on other typos in the same logs.
"""

import argparse
import csv
import re
import zlib
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
from harness import DATA, print_header, print_row
from lint_quality import OWN_DATA, fraction, read

from casecast.labels.lint.fixing import plan_changes
from casecast.labels.lint.settings import VAGUE_VERBS, LintSettings
from casecast.labels.merging.proposals import propose_merges
from casecast.labels.sources import Document, Node, read_collection
from casecast.labels.sources.text import Span, verbatim
from casecast.labels.tagging.storage import load_tagger
from casecast.labels.tags import FAMILIES
from casecast.labels.training.corpus import read_corpus
from casecast.labels.words import spaced

NOUN = r"[a-z]+(?:ion|ment|al|[ae]nce|ing|sis|ery|ure)"
PLAIN = re.compile(rf"(?:[a-z]+ ){{1,2}}({NOUN})|({NOUN}) of [a-z]+(?: [a-z]+)?")
LOGS = ("receipt", "helpdesk", "bpic2012", "bpic2020_permit", "bpic2020_domestic")
SHORT_FORMS = """
activity act. administration admin application appl. approved appr. approved apprvd assign asgn
budget bdgt cancelled canc. check chk confirmation conf. confirmation cnfm create crt declaration
decl. determine det. director dir. document doc employee emp employee empl. information info
insert ins. payment pmt payment pymt receipt rcpt rejected rej. request req resolve rslv
submitted subm. supervisor supv ticket tkt upgrade upg
"""
INITIALS = {"request for payment": "RFP", "confirmation of receipt": "CoR", "budget owner": "BO"}


def checksum(text):
    return zlib.crc32(spaced(text).lower().encode())


def score_fixes(develop):
    """Each label is read in its model. Fixes without a verdict are listed, to be labelled."""
    tagger = load_tagger("default")
    examples = read_corpus(DATA / "labels" / "leopold", tagger.lexicon)
    nodes = [
        Node(f"{e.collection} {e.model}", str(at), e.label, None, spans=(Span(at, at, verbatim),))
        for at, e in enumerate(examples)
    ]
    documents = [Document(Path(), nodes), *read_collection(DATA / "collections").documents]
    safe, suggested = {}, set()
    for plan in plan_changes(documents, LintSettings(), tagger):
        for change in plan.values():
            key = spaced(change.label).lower()
            if (checksum(key) % 4 == 0) == develop and change.replacement:
                # The corpus has spaces around punctuation, and the models have none.
                safe.setdefault(re.sub(r"\W", "", key), change)
            elif change.suggestion:
                suggested.add(key)
    plain = {
        key
        for example in examples
        if example.family == FAMILIES.index("AN") and example.object
        if (found := PLAIN.fullmatch(key := spaced(example.label).lower()))
        if (verb := tagger.lexicon.verb(found[1] or found[2])) and verb not in VAGUE_VERBS
        if (checksum(key) % 4 == 0) == develop
    }
    fixed = {key for key in plain if key.replace(" ", "") in safe}
    with (OWN_DATA / "lint_verdicts.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(line for line in file if not line.startswith("#")))
    verdicts, are_plain = (
        {row["checksum"]: row["right"] for row in rows if row["rule"] == rule}
        for rule in ("safe-fix", "plain")
    )
    changes = {f"{checksum(f'{c.label} {c.replacement}'):08x}": c for c in safe.values()}
    sample = sorted(changes)
    judged = Counter(verdicts.get(key) for key in sample)
    print_header("measure", "result")
    print_row("safe fixes of distinct labels", len(safe))
    print_row("change the meaning", fraction(judged["no"], judged["no"] + judged["yes"]))
    clear = {key for key in plain if are_plain.get(f"{checksum(key):08x}") == "yes"}
    for name, own in (("short", plain), ("plain", clear)):
        print_row(f"{name} action-noun labels fixed safely", fraction(len(own & fixed), len(own)))
        print_row("fixed or suggested", fraction(len(own & (fixed | suggested)), len(own)))
    for key in (key for key in sample if key not in verdicts):
        print(key, spaced(changes[key].label), "→", spaced(changes[key].replacement))
    if unjudged := sorted(key for key in plain if f"{checksum(key):08x}" not in are_plain):
        print("Plain or not:", "; ".join(unjudged))


def with_typo(name, rng):
    """A letter of a long word is left out, doubled, replaced or swapped with the next."""
    places = [at for word in re.finditer("[A-Za-z]{4,}", name) for at in range(*word.span())]
    at = rng.choice(places)
    letter, rest = name[at], name[at + 1 :]
    other = rng.choice(list("aeioustnr"))
    slips = ("", letter * 2, other.upper() if letter.isupper() else other)
    options = [name[:at] + slip + rest for slip in slips]
    options += [name[:at] + rest[0] + letter + rest[1:]] if rest[:1].isalpha() else []
    return str(rng.choice(options))


def abbreviated(name, rng):
    words = SHORT_FORMS.split()
    pairs = [*zip(words[::2], words[1::2], strict=True), *INITIALS.items()]
    texts = [re.sub(rf"(?i)(?<![a-z]){long}(?![a-z])", short, name) for long, short in pairs]
    return str(rng.choice([text for text in texts if text != name] or [name]))


def score_merges(develop):
    """A tenth of each activity's events get a typo, and another tenth an abbreviation."""
    print_header("log", "typos", "abbreviations", "wrong merges")
    for name in LOGS:
        log, rng = read(name), np.random.default_rng(0 if develop else 1)
        origin, kinds = {label: label for label in log.activities}, {}
        codes, lots = log.codes.copy(), rng.integers(10, size=len(log.codes))
        for code, label in enumerate(log.activities):
            for kind, change in enumerate((with_typo, abbreviated)):
                events = (log.codes == code) & (lots == kind)
                if events.any() and (text := change(label, rng)) not in origin:
                    codes[events] = len(origin)
                    origin[text], kinds[text] = label, kind
        noisy = replace(log, activities=tuple(origin), codes=codes).take(np.arange(len(log)))
        merges = {merge.activity: merge.merge_into for merge in propose_merges(noisy)}
        hits = Counter(kinds[text] for text in kinds if merges.get(text) == origin[text])
        totals = Counter(kinds.values())
        wrong = sum(origin[old] != origin[new] for old, new in merges.items())
        print_row(name, *(fraction(hits[kind], totals[kind]) for kind in (0, 1)), wrong)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=("fixes", "merges"))
    parser.add_argument("--develop", action="store_true")
    options = parser.parse_args()
    if "fixes" in (options.only or ["fixes"]):
        score_fixes(options.develop)
    if "merges" in (options.only or ["merges"]):
        score_merges(options.develop)


if __name__ == "__main__":
    main()
