"""Linting files and names: the findings that are left after waivers and the baseline."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from casecast.labels.languages import Language
from casecast.labels.lint.baseline import new_findings
from casecast.labels.lint.judging import Element, Judge
from casecast.labels.lint.results import RULES, Finding, LintResult, StyleMix
from casecast.labels.lint.rules import UNSURE
from casecast.labels.lint.settings import LintSettings, as_settings
from casecast.labels.sources import Collection, Document, Kind, Node, read_collection
from casecast.labels.sources.collection import LogReader, models_in
from casecast.labels.tagging.storage import load_tagger
from casecast.labels.tagging.tagger import Tagger
from casecast.labels.tags import STYLES
from casecast.support.files import StrPath
from casecast.support.names import names_of

_FEWEST_UNJUDGED = 2


def lint_labels(
    paths: StrPath | Iterable[StrPath],
    *,
    settings: LintSettings | StrPath | None = None,
    tagger: Tagger | StrPath = "default",
    baseline: StrPath | None = None,
    strict: bool = False,
    encoding: str | None = None,
    read_log: LogReader | None = None,
    compare_with: StrPath | None = None,
    language: Language | None = None,
) -> LintResult:
    """Check the labels of models, logs, lists and folders.

    A file that cannot be read is among the result's `problems`, and the rest are still checked.
    `settings` is a TOML file, and findings in the `baseline` file are left out. With `strict`,
    each label that is too unsure to judge is a finding too. `encoding` is that of lists and logs,
    and `read_log` replaces the reading of logs, as `partial(casecast.read_log, case="Order")` does.
    The models in the folder `compare_with` set the usual wordings, but are not checked themselves.
    `language` is "en", "de" or "auto", and replaces that of the settings.
    """
    rules, model = as_settings(settings, language), load_tagger(tagger)
    collection = read_collection(paths, read_log, encoding, excluded=rules.excludes)
    baseline = baseline or rules.baseline
    return lint_collection(
        collection, rules, model, baseline, strict=strict, compare_with=compare_with
    )


def lint_names(
    names: Iterable[str],
    *,
    settings: LintSettings | StrPath | None = None,
    tagger: Tagger | StrPath = "default",
    strict: bool = False,
    language: Language | None = None,
) -> LintResult:
    """Check the names of activities, such as a log's.

    >>> findings = lint_names(["Check order", "Creation of invoice"]).findings
    >>> [(finding.rule, finding.suggestion) for finding in findings]
    [('not-verb-object', 'Create invoice')]
    """
    nodes = [Node("", name, name.strip(), None) for name in names_of(names)]
    collection = Collection([Document(Path("activities"), nodes, is_collection=True)])
    rules = as_settings(settings, language)
    return lint_collection(collection, rules, load_tagger(tagger), strict=strict)


def lint_collection(
    collection: Collection,
    settings: LintSettings,
    tagger: Tagger,
    baseline: StrPath | None = None,
    *,
    strict: bool = False,
    compare_with: StrPath | None = None,
) -> LintResult:
    files = [str(document.path) for document in collection.documents]
    linted = set(map(os.path.realpath, files))
    models = [] if compare_with is None else models_in(compare_with, settings.excludes)
    others = [model for model in models if os.path.realpath(model.path) not in linted]
    elements = Judge(settings, tagger).elements(collection.documents, others)
    findings, used, unsure = list(_unjudged(elements, settings)), Counter[object](), 0
    for element in elements:
        for violation in element.violations:
            rule = violation.rule
            unsure += rule == "unsure"
            if waiver := settings.waiver_of(element.document.path, element.node, rule):
                used[waiver] += 1
            elif settings.is_on(rule) and (strict or rule != "unsure"):
                findings.append(element.finding(violation, settings))
    new = findings if baseline is None else new_findings(findings, baseline)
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


def _unjudged(elements: Sequence[Element], settings: LintSettings) -> Iterator[Finding]:
    """A file in another language must not pass for one with good labels."""
    rule, totals, unsure = "not-judged", Counter[Path](), Counter[Path]()
    foreign = Counter(element.document.path for element in elements if element.verdict.is_foreign)
    for element in elements:
        if element.node.kind is Kind.ACTIVITY and element.node.label:
            totals[element.document.path] += 1
            unsure[element.document.path] += UNSURE in element.violations
    for path, count in unsure.items() if settings.is_on(rule) else ():
        is_most = count >= _FEWEST_UNJUDGED and 2 * count > totals[path]
        if is_most or (foreign[path] and 2 * count >= totals[path]):
            advice = (
                f"{count:,} of its {totals[path]:,} activities cannot be judged, so it is not"
                " known whether they are well named. The rules are for English and German."
            )
            verdict = rule, settings.severity(rule), RULES[rule].reason
            yield Finding(str(path), None, "", "", "file", "", *verdict, advice, None)


def _style_mixes(elements: Sequence[Element]) -> Iterator[StyleMix]:
    members = defaultdict(list)
    for element in elements:
        path = element.document.path
        members[path if element.document.is_collection else path.parent].append(element)
    for path, own in members.items():
        models = {(e.document.path, e.node.model * e.document.is_collection) for e in own}
        counts = Counter(
            e.verdict.style for e in own if e.node.kind is Kind.ACTIVITY and e.node.label
        )
        styles = {style: counts[style] for style in STYLES}
        yield StyleMix(str(path), len(models), counts.total(), styles, counts[None])
