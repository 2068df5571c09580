"""Running the rules over a collection."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from casecast.labels.canonical import Normalizer
from casecast.labels.lint.baseline import new_findings
from casecast.labels.lint.consistency import usual_wordings
from casecast.labels.lint.results import RULES, Finding, LintResult, StyleMix
from casecast.labels.lint.rules import RuleChecker, Violation
from casecast.labels.lint.settings import LintSettings, as_settings
from casecast.labels.rewriting.rewording import reword
from casecast.labels.sources import Collection, Document, Kind, Node, read_collection
from casecast.labels.sources.collection import LogReader
from casecast.labels.tagging.parsing import parse_labels
from casecast.labels.tagging.storage import load_tagger
from casecast.labels.tagging.tagger import Tagger
from casecast.labels.tags import STYLES
from casecast.labels.words import spaced
from casecast.support.files import StrPath


class _Element(NamedTuple):
    document: Document
    node: Node
    style: str | None
    violations: list[Violation]


def lint_labels(
    paths: StrPath | Iterable[StrPath],
    *,
    settings: LintSettings | StrPath | None = None,
    tagger: Tagger | StrPath = "default",
    baseline: StrPath | None = None,
    strict: bool = False,
    encoding: str | None = None,
    read_log: LogReader | None = None,
) -> LintResult:
    """Check the labels of models, logs, lists and folders.

    A file that cannot be read is among the result's `problems`, and the rest are still checked.
    `settings` is a TOML file, and findings in the `baseline` file are left out. With `strict`,
    each label that is too unsure to judge is a finding too. `encoding` is that of lists and logs,
    and `read_log` replaces the reading of logs, as `partial(casecast.read_log, case="Order")` does.
    """
    rules, model = as_settings(settings), load_tagger(tagger)
    collection = read_collection(paths, read_log, encoding, excluded=rules.excludes)
    return lint_collection(collection, rules, model, baseline or rules.baseline, strict=strict)


def lint_names(
    names: Iterable[str],
    *,
    settings: LintSettings | StrPath | None = None,
    tagger: Tagger | StrPath = "default",
    strict: bool = False,
) -> LintResult:
    """Check the names of activities, such as a log's.

    >>> [(f.rule, f.suggestion) for f in lint_names(["Check order", "Creation of invoice"]).findings]
    [('not-verb-object', 'Create invoice')]
    """  # noqa: E501
    names = [names] if isinstance(names, str) else names
    nodes = [Node("", name, name.strip(), None) for name in names]
    collection = Collection([Document(Path("activities"), nodes, is_collection=True)])
    return lint_collection(collection, as_settings(settings), load_tagger(tagger), strict=strict)


def lint_collection(
    collection: Collection,
    settings: LintSettings,
    tagger: Tagger,
    baseline: StrPath | None = None,
    *,
    strict: bool = False,
) -> LintResult:
    elements = _checked(collection.documents, settings, tagger)
    findings, used, unsure = [], Counter[object](), 0
    for document, node, _, violations in elements:
        for rule, suggestion, replacement in violations:
            severity = settings.severity(rule)
            unsure += rule == "unsure"
            if waiver := settings.waiver_of(document.path, node, rule):
                used[waiver] += 1
            elif severity != "off" and (strict or rule != "unsure"):
                place = str(document.path), node.line, node.model, node.id, node.kind.value
                advice = severity, RULES[rule].reason, suggestion, replacement
                findings.append(Finding(*place, node.label, rule, *advice))
    new = findings if baseline is None else new_findings(findings, baseline)
    files = [str(document.path) for document in collection.documents]
    linted = set(map(os.path.realpath, files))
    return LintResult(
        findings=new,
        collections=list(_style_mixes(elements)),
        files=files,
        problems=collection.problems,
        skipped=collection.skipped,
        unsure=unsure,
        waived=used.total(),
        in_baseline=len(findings) - len(new),
        unused_waivers=[str(w) for w in settings.waivers if w.file in linted and w not in used],
    )


def _checked(
    documents: Sequence[Document], settings: LintSettings, tagger: Tagger
) -> list[_Element]:
    checker, glossary = RuleChecker(tagger.lexicon, settings.glossary), settings.glossary
    places = [(document, node) for document in documents for node in document.nodes]
    named = [at for at, (_, node) in enumerate(places) if node.label]
    tasks = [at for at in named if places[at][1].kind is Kind.ACTIVITY]
    others = [at for at in named if places[at][1].kind is not Kind.ACTIVITY]

    labels = [places[at][1].label for at in tasks]
    groups = [(places[at][0].path, places[at][1].model) for at in tasks]
    activities = parse_labels(labels, tagger=tagger, groups=groups)
    parsed = dict(zip(tasks, activities, strict=True))
    # An event is read alone: one that is worded like a task must not hide among the others.
    texts = list(dict.fromkeys(places[at][1].label for at in others))
    alone = dict(zip(texts, parse_labels(texts, tagger=tagger, context=False), strict=True))
    parsed |= {at: alone[places[at][1].label] for at in others}

    rewordings = reword(activities, groups, tagger, glossary.names)
    reworded = {at: new.label for at, new in zip(tasks, rewordings, strict=True)}
    styles = {at: checker.style(parsed[at]) for at in tasks}
    sure = [at for at in tasks if styles[at]]
    normalizer = Normalizer(tagger.lexicon, glossary.preferred)
    usual = dict(zip(sure, usual_wordings([parsed[at] for at in sure], normalizer), strict=True))
    # One rule must not recommend a wording that another rejects.
    wants_verbs = settings.severity("not-verb-object") != "off"
    rejected = [at for at in sure if wants_verbs and styles[at] != "VO"]
    instead = {spaced(parsed[at].label): spaced(new) for at in rejected if (new := reworded[at])}

    elements = []
    for at, (document, node) in enumerate(places):
        violations = list(checker.violations(node, parsed.get(at), reworded.get(at)))
        if wording := usual.get(at):
            advice = f'Keep to one wording; the usual one is "{wording}".'
            if wording in instead:
                advice = f'"{wording}" is the same step; write "{instead[wording]}" for both.'
            violations.append(Violation("same-step", advice, instead.get(wording, wording)))
        elements.append(_Element(document, node, styles.get(at), violations))
    return elements


def _style_mixes(elements: Sequence[_Element]) -> Iterator[StyleMix]:
    members = defaultdict(list)
    for element in elements:
        path = element.document.path
        members[path if element.document.is_collection else path.parent].append(element)
    for path, own in members.items():
        models = {(e.document.path, e.node.model * e.document.is_collection) for e in own}
        counts = Counter(e.style for e in own if e.node.kind is Kind.ACTIVITY and e.node.label)
        styles = {style: counts[style] for style in STYLES}
        yield StyleMix(str(path), len(models), counts.total(), styles, counts[None])
