"""Safe fixes, and merges of typos and abbreviations: `python benchmarks/lint_safety.py`.

The word lists and rules were chosen with `--develop`, on labels that the final figures leave out,
and on other typos in the same logs.
"""

import argparse
import re
import zlib
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
from harness import DATA, print_header, print_row
from label_components import OWN_DATA, read_table
from lint_quality import fraction, read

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


def as_document(rows):
    """`rows` are pairs of a model's name and a label."""
    nodes = [
        Node(model, str(at), label, None, spans=(Span(at, at, verbatim),))
        for at, (model, label) in enumerate(rows)
    ]
    return Document(Path(), nodes)


def is_short_action_noun(label, lexicon):
    found = PLAIN.fullmatch(spaced(label).lower())
    return bool(found) and lexicon.verb(found[1] or found[2]) not in (None, *VAGUE_VERBS)


def label_sets(lexicon, verdicts, develop):
    """Each set's name, documents and plain labels, and a test for the labels that count."""
    examples = read_corpus(DATA / "labels" / "leopold", lexicon)
    corpus = as_document((f"{e.collection} {e.model}", e.label) for e in examples)
    plain = [
        e.label
        for e in examples
        if e.family == FAMILIES.index("AN") and e.object and is_short_action_noun(e.label, lexicon)
        if verdicts.get(("plain", f"{checksum(e.label):08x}")) == "yes"
    ]
    public = [corpus, *read_collection(DATA / "collections").documents]
    yield "public models", public, plain, lambda label: (checksum(label) % 4 == 0) == develop

    rows = read_table("english_validation.csv" if develop else "english_test.csv")
    nouns = [row["label"] for row in rows if row["style"].startswith("AN") and row["object"]]
    plain = [label for label in nouns if is_short_action_noun(label, lexicon)]
    document = as_document((row["collection"], row["label"]) for row in rows)
    yield "the tagger's test labels", [document], plain, bool

    for name in () if develop else ("modern_labels", "blind_labels_1", "blind_labels_2"):
        lines = (OWN_DATA / f"{name}.txt").read_text("utf-8").splitlines()
        models = [line.split(": ", 1) for line in lines if not line.startswith("#")]
        rows = [(str(at), text) for at, (_, own) in enumerate(models) for text in own.split("; ")]
        plain = [text for model, text in rows if models[int(model)][0] == "plain"]
        yield name.replace("_", " "), [as_document(rows)], plain, bool


def score_fixes(develop):
    """Each label is read in its model. Fixes without a verdict are listed, to be labelled."""
    tagger, unjudged = load_tagger("default"), {}
    verdicts = {(r["rule"], r["checksum"]): r["right"] for r in read_table("lint_verdicts.csv")}

    def letters(label):  # the corpus has spaces around punctuation, and the models have none
        return re.sub(r"\W", "", label.lower())

    print_header("labels", "plain: safe", "safe or suggested", "wrong: fresh", "wrong: read before")
    for name, documents, plain, counts in label_sets(tagger.lexicon, verdicts, develop):
        safe, suggested = {}, set()
        for plan in plan_changes(documents, LintSettings(), tagger):
            for change in plan.values():
                if change.replacement and counts(change.label):
                    safe.setdefault(letters(change.label), change)
                elif change.suggestion:
                    suggested.add(letters(change.label))
        changes = {f"{checksum(f'{c.label} {c.replacement}'):08x}": c for c in safe.values()}
        own = {letters(label) for label in plain if counts(label)}
        cells = [fraction(len(own & hits), len(own)) for hits in ({*safe}, {*safe, *suggested})]
        for rule in ("fresh-fix", "safe-fix"):
            judged = Counter(verdicts.get((rule, key)) for key in changes)
            cells.append(fraction(judged["no"], judged["no"] + judged["yes"]))
        print_row(name, *cells)
        read = {key for rule, key in verdicts if rule.endswith("-fix")}
        unjudged |= {key: change for key, change in changes.items() if key not in read}
    for key, change in unjudged.items():
        print(key, spaced(change.label), "→", spaced(change.replacement))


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
