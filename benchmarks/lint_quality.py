"""How well labels are linted, fixed and merged: `python benchmarks/lint_quality.py`.

Rules and thresholds were chosen with `--develop`. It uses a fifth of the corpus, half of the
models' labels and three logs, all of which the final figures leave out.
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
from label_components import OWN_DATA, read_table

import casecast
from casecast.evaluation.metrics import errors
from casecast.eventlog.splits import random_split
from casecast.formats.renaming import map_activities
from casecast.labels.lint.linter import lint_collection, lint_labels
from casecast.labels.lint.results import RULES
from casecast.labels.lint.settings import LintSettings
from casecast.labels.merging.grouping import group_activities
from casecast.labels.merging.proposals import propose_merges
from casecast.labels.parsing import parse_labels
from casecast.labels.sources import Collection, Document, Node
from casecast.labels.tagging.storage import english_lexicon
from casecast.labels.tags import FAMILIES, VO, bits
from casecast.labels.training.corpus import read_corpus
from casecast.labels.training.evaluation import held_out_parts
from casecast.labels.training.fitting import fit
from casecast.labels.training.scoring import score_label
from casecast.labels.words import split_words
from casecast.predictors.catalog import METHODS

SAMPLE_SIZE = 40
REWORDED_FRACTION = 0.3
REPEATS = 3
UNSAMPLED = ("not-judged", "not-verb-object", "glossary", "unsure")
UNSAMPLED += ("duplicate-name", "unnamed-boundary-event")


def read(name):
    (path,) = (DATA / "logs").glob(f"{name}.*")
    return casecast.read_log(path, activity="activityNameEN" if name == "bpic2015_1" else None)


def fraction(hits, total):
    return f"{hits / total:.3f} ({hits:,} of {total:,})" if total else "-"


def score_corpus(examples, lexicon, develop):
    """Each fifth of the distinct labels is linted by a tagger that was trained without it."""
    parts = held_out_parts(examples, "distinct", 5, 0)
    hits, totals = Counter(), Counter()
    for tested in parts[1:2] if develop else parts[:1] + parts[2:]:
        held_out = {examples[at].words for at in tested}
        training = [example for example in examples if example.words not in held_out]
        for key, hit, total in corpus_counts(examples, tested, fit(training, lexicon, "default")):
            hits[key] += hit
            totals[key] += total
    print_header("labels read", "measure", "result")
    for key, total in totals.items():
        print_row(*key, fraction(hits[key], total))


def corpus_counts(examples, tested, tagger):
    """The verb-object rule and `fix`, whose new label is the rule's replacement."""
    first = list({examples[at].words: at for at in reversed(tested)}.values())
    family = {at: FAMILIES[examples[at].family] for at in first}
    wrong = {at for at in first if family[at] != "VO"}
    worded = {at for at in wrong if family[at] != "NA"}
    for setting, shown in (("in their models", range(len(examples))), ("as one list", first)):
        nodes = [
            Node(f"{own.collection} {own.model}" * (shown is not first), str(at), own.label, None)
            for at in shown
            for own in [examples[at]]
        ]
        result = lint_collection(Collection([Document(Path(), nodes)]), LintSettings(), tagger)
        found = {(int(finding.id), finding.rule): finding for finding in result.findings}
        flagged = {at for at in first if (at, "not-verb-object") in found}
        either = flagged | {at for at in first if (at, "no-action") in found}
        fixes = {at: new for at in flagged if (new := found[at, "not-verb-object"].replacement)}
        parsed = parse_labels(fixes.values(), tagger=tagger, context=False)
        verdicts = {
            at: score_label(examples[at]._replace(styles=bits(VO)), new, tagger.lexicon).components
            for at, new in zip(fixes, parsed, strict=True)
        }
        comparable = {at for at in worded if verdicts.get(at) is not None}
        for measure, hits, total in (
            ("not-verb-object: precision", flagged & wrong, flagged),
            ("not-verb-object: recall of AN and DES", flagged & worded, worded),
            ("with no-action: precision", either & wrong, either),
            ("with no-action: recall of AN, DES and NA", either & wrong, wrong),
            ("fix: AN and DES rewritten", worded & set(fixes), worded),
            ("fix: right action and object", [at for at in comparable if verdicts[at]], comparable),
            ("fix: VO and NA rewritten", set(fixes) - worded, set(first) - worded),
        ):
            yield (setting, measure), len(hits), len(total)


def sample_of_findings(develop):
    """For each rule, the findings on distinct labels with the lowest checksums."""
    samples = {rule: {} for rule in RULES if rule not in UNSAMPLED}
    for finding in lint_labels(DATA / "collections").findings:
        place = f"{Path(finding.file).name} {finding.model} {finding.id}"
        number = zlib.crc32((" ".join(finding.label.lower().split()) or place).encode())
        if finding.rule in samples and number % 2 == develop:
            samples[finding.rule].setdefault(f"{number:08x}", finding)
    return {rule: dict(sorted(own.items())[:SAMPLE_SIZE]) for rule, own in samples.items()}


def score_rules(examples, lexicon, develop):
    """The bundled tagger's findings. Those without a verdict are listed, to be labelled."""
    rows = read_table("lint_verdicts.csv")
    verdicts = {(row["rule"], row["checksum"]): row["right"] == "yes" for row in rows}
    trained, unlabelled = {example.words for example in examples}, []
    print_header("rule", "precision", "on labels outside the corpus", "without a verdict")
    for rule, sample in sample_of_findings(develop).items():
        own = {key: verdicts[rule, key] for key in sample if (rule, key) in verdicts}
        new = [own[k] for k in own if split_words(sample[k].label, lexicon).keys not in trained]
        unlabelled += [(key, finding) for key, finding in sample.items() if key not in own]
        fractions = fraction(sum(own.values()), len(own)), fraction(sum(new), len(new))
        print_row(rule, *fractions, len(sample) - len(own))
    for key, finding in unlabelled:
        label = " ".join(finding.label.split())
        print(finding.rule, key, f"{finding.file}:{finding.line}", finding.id, repr(label))


def annotated_roles(name):
    """Rebmann and van der Aa's role for each word, by the label's letters."""
    roles = {}
    with (DATA / "labels" / "rebmann" / f"{name}.csv").open(encoding="utf-8-sig") as file:
        for row in csv.DictReader(file, delimiter=";"):
            for column, cell in row.items():
                if column.lower().startswith(("concept:name", "activityname", "activity_")):
                    pairs = re.findall(r"(\S+)<>(\w+),", cell)
                    roles[letters(" ".join(word for word, _ in pairs))] = pairs
    return roles


def letters(text):
    return re.sub("[^a-z]", "", text.lower())


def other_wordings(label, pairs, forms):
    """The label in other styles, from its annotation and a table of word forms. No tagger helps."""
    acting = [word for word, role in pairs if role == "A" and word in forms]
    code, text = re.fullmatch(r"((?:T\d\d(?:-\d)? |[A-Z]_)?)(.*)", label).groups()
    words = text.replace("_", " ").split()
    places = [at for at, word in enumerate(words) if word.lower() in acting]
    if not places or any(
        words[at] not in ("and", "or") for at in set(range(places[0], places[-1])) - set(places)
    ):
        return []
    verb, noun, gerund, past, third = (
        " ".join(
            forms.get(word.lower(), [word] * 5)[form] for word in words[places[0] : places[-1] + 1]
        )
        for form in range(5)
    )
    rest = " ".join(words[: places[0]] + words[places[-1] + 1 :]).lower()
    thing, more = re.fullmatch(r"(.*?)((?:(?:^| )(?:to|by|from|for|after|on) .*)?)", rest).groups()
    if not thing:
        texts = [f"{form} {more}" for form in (verb, noun, gerund, past)]
    else:
        texts = [
            f"{verb} {thing}{more}",
            f"{verb} the {thing}{more}",
            f"{thing} {noun}{more}",
            f"{noun} of {thing}{more}",
            f"{gerund} {thing}{more}",
            f"{thing} {past}{more}",
            f"{thing}{more} is {past}",
            f"{thing}{more}: {noun}",
        ]
        if more.startswith(" by "):
            texts.append(f"{more[4:]} {third} {thing}")
    texts = [code + text.strip().capitalize() for text in texts]
    return [text for text in dict.fromkeys(texts) if letters(text) != letters(label)]


def reworded_log(log, name):
    """The log with 30% of its events under one of three other names, and those names' origin."""
    lines = (OWN_DATA / "verb_forms.txt").read_text(encoding="utf-8").splitlines()
    table = [line.split() for line in lines if not line.startswith("#")]
    forms = {word: row for row in table for word in row}
    roles, rng = annotated_roles(name), np.random.default_rng(0)
    origin = {label: label for label in log.activities}
    codes, options = log.codes.copy(), []
    for label in log.activities:
        texts = other_wordings(label, roles.get(letters(label), ()), forms)
        texts = [text for text in rng.permutation(texts).tolist() if text not in origin][:3]
        options.append(np.arange(len(origin), len(origin) + len(texts)))
        origin |= dict.fromkeys(texts, label)
    able = np.flatnonzero(np.array([len(own) > 0 for own in options])[codes])
    chosen = rng.permutation(able)[: round(REWORDED_FRACTION * len(codes))]
    for code, own in enumerate(options):
        events = chosen[log.codes[chosen] == code]
        if len(events):
            codes[events] = rng.choice(own, len(events))
    noisy = replace(log, activities=tuple(origin), codes=codes).take(np.arange(len(log)))
    return noisy, origin, len(chosen) / len(codes)


def squared_error(log, split):
    """`context`'s S / N on the test cases."""
    train = log.take(split.train)
    test = log.take(split.test).recode(train.activities)
    rows, known = test.rows(), len(train.activities)
    targets = test.targets(rows)
    targets = np.where(
        targets == len(test.activities), known, np.where(targets < known, targets, -1)
    )
    return errors(
        METHODS["context"].predictor().fit(train).predict(test, rows), targets
    ).squared.mean()


def score_merges(names):
    """Each mapping is proposed from the training cases alone."""
    print_header("log", "reworded", "S / N", "reworded", "mapped", "won back", "merges", "wrong")
    for name in names:
        log = read(name)
        noisy, origin, reworded = reworded_log(log, name)
        scores, merges = [], {}
        for repeat in range(REPEATS):
            split = random_split(len(log), seed=0, repeat=repeat)
            mapping = {m.activity: m.merge_into for m in propose_merges(noisy.take(split.train))}
            merges |= mapping
            logs = (log, noisy, map_activities(noisy, mapping))
            scores.append([squared_error(own, split) for own in logs])
        clean, blurred, mapped = np.mean(scores, axis=0)
        wrong = sum(origin[old] != origin[new] for old, new in merges.items())
        won = f"{(blurred - mapped) / (blurred - clean):.1%}"
        figures = (f"{value:.4f}" for value in (clean, blurred, mapped))
        print_row(name, f"{reworded:.0%}", *figures, won, len(merges), wrong)


def list_untouched():
    print_header("untouched log", "activities", "by object", "by action", "proposed merges")
    for path in sorted((DATA / "logs").glob("*.gz")):
        log = read(name := path.name.partition(".")[0])
        merges = "; ".join(f"{m.activity} → {m.merge_into}" for m in propose_merges(log))
        logs = (log, group_activities(log, "object"), group_activities(log, "action"))
        print_row(name, *(len(own.activities) for own in logs), merges or "none")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parts = ("corpus", "rules", "merges", "untouched")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--develop", action="store_true")
    options = parser.parse_args()
    for part, score in (("corpus", score_corpus), ("rules", score_rules)):
        if part in options.only:
            lexicon = english_lexicon()
            score(read_corpus(DATA / "labels" / "leopold", lexicon), lexicon, options.develop)
    if "merges" in options.only:
        final = ("road_traffic_fines", "bpic2015_1", "sepsis")
        score_merges(("receipt", "bpic2020_permit", "bpic2012") if options.develop else final)
    if "untouched" in options.only:
        list_untouched()


if __name__ == "__main__":
    main()
