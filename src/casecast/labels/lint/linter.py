"""Running the rules over a collection."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from casecast.labels.canonical import Normalizer
from casecast.labels.german.parsing import parse_german
from casecast.labels.languages import Language, find_german, is_foreign, language_for
from casecast.labels.lint.baseline import new_findings
from casecast.labels.lint.consistency import Forms, usual_wordings
from casecast.labels.lint.german import GermanChecker
from casecast.labels.lint.glossary import with_glossary
from casecast.labels.lint.results import RULES, Finding, LintResult, StyleMix
from casecast.labels.lint.rules import UNSURE, RuleChecker, Violation
from casecast.labels.lint.settings import LintSettings, as_settings
from casecast.labels.parsed import ParsedLabel
from casecast.labels.rewriting.rewording import Rewording, reword
from casecast.labels.sources import Collection, Document, Kind, Node, read_collection
from casecast.labels.sources.collection import LogReader, models_in
from casecast.labels.tagging.parsing import tag_labels
from casecast.labels.tagging.storage import load_tagger
from casecast.labels.tagging.tagger import Tagger
from casecast.labels.tags import STYLES
from casecast.labels.words import spaced
from casecast.support.files import StrPath

_FEWEST_UNJUDGED = 2


class Element(NamedTuple):
    document: Document
    node: Node
    style: str | None
    violations: list[Violation]
    obstacle: str
    """Why an activity that is not verb-object has no new wording."""
    is_german: bool = False
    is_foreign: bool = False
    """Neither English nor German."""

    def finding(self, violation: Violation, settings: LintSettings) -> Finding:
        node, (rule, *advice) = self.node, violation
        place = str(self.document.path), node.line, node.model, node.id, node.kind.value
        verdict = rule, settings.severity(violation.rule), RULES[violation.rule].reason
        return Finding._make((*place, node.label, *verdict, *advice))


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

    >>> [(f.rule, f.suggestion) for f in lint_names(["Check order", "Creation of invoice"]).findings]
    [('not-verb-object', 'Create invoice')]
    """  # noqa: E501
    names = [names] if isinstance(names, str) else names
    nodes = [Node("", name, name.strip(), None) for name in names]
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
    elements = check(collection.documents, settings, tagger, others)
    findings, used, unsure = list(_unjudged(elements, settings)), Counter[object](), 0
    for element in elements:
        for violation in element.violations:
            rule = violation.rule
            unsure += rule == "unsure"
            if waiver := settings.waiver_of(element.document.path, element.node, rule):
                used[waiver] += 1
            elif settings.severity(rule) != "off" and (strict or rule != "unsure"):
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


class _Verdict(NamedTuple):
    """What is known of an element from its own model alone."""

    parsed: ParsedLabel | None
    style: str | None
    reworded: Rewording
    violations: list[Violation]
    is_foreign: bool = False


@dataclass(frozen=True)
class Known:
    """What a check leaves to the next one with the same settings."""

    verdicts: dict[tuple[Node, ...], list[_Verdict]] = field(default_factory=dict)
    """By the elements of a model."""
    forms: Forms = field(default_factory=dict)


def check(
    documents: Sequence[Document],
    settings: LintSettings,
    tagger: Tagger,
    context: Sequence[Document] = (),
    known: Known | None = None,
) -> list[Element]:
    """Each element of the documents, in order. Those of `context` only count as wordings.

    Calls that are given the same `known` judge only the models that have changed.
    """
    settings = as_settings(settings, language_for(tagger, settings.language))
    tagger = with_glossary(tagger, settings.glossary)
    places = [(document, node) for document in documents for node in document.nodes]
    count = len(places)
    places += [(document, node) for document in context for node in document.activities]
    known = known or Known()
    verdicts = _verdicts(places, settings, tagger, known)

    sure = {at: own.parsed for at, own in enumerate(verdicts) if own.style and own.parsed}
    normalizer = Normalizer(tagger.lexicon, settings.glossary.preferred)
    settled = [at >= count for at in sure]
    wordings = usual_wordings(list(sure.values()), normalizer, settled, known.forms)
    usual = dict(zip(sure, wordings, strict=True))
    # One rule must not recommend a wording that another rejects.
    rejected = sure if settings.severity("not-verb-object") != "off" else {}
    instead = {
        spaced(parsed.label): spaced(new)
        for at, parsed in rejected.items()
        if (new := verdicts[at].reworded.label)
    }

    elements, first_uses = [], dict[tuple[Path, str, Kind, str], Node]()
    for at, (document, node) in enumerate(places[:count]):
        label, style, reworded, own, foreign = verdicts[at]
        violations = list(own)
        if wording := usual.get(at):
            advice = f'Keep to one wording; the usual one is "{wording}".'
            if wording in instead:
                advice = f'"{wording}" is the same step; write "{instead[wording]}" for both.'
            violations.append(Violation("same-step", advice, instead.get(wording, wording)))
        name = document.path, node.model, node.kind, spaced(node.label).lower()
        if node.label and (first := first_uses.setdefault(name, node)) is not node:
            which = "the one" if first.id in ("", first.label) else first.id
            advice = f"Tell it apart from {which} on line {first.line}."
            violations.append(Violation("duplicate-name", advice))
        is_german = label is not None and label.language == "de"
        judged = style, violations, reworded.obstacle
        elements.append(Element(document, node, *judged, is_german, foreign))
    return elements


def _verdicts(
    places: Sequence[tuple[Document, Node]], settings: LintSettings, tagger: Tagger, known: Known
) -> list[_Verdict]:
    members = defaultdict(list)
    for document, node in places:
        members[document.path, node.model].append(node)
    models = {name: tuple(nodes) for name, nodes in members.items()}
    new = [model for model in dict.fromkeys(models.values()) if model not in known.verdicts]
    judged = iter(_judge(new, settings, tagger))
    known.verdicts.update({model: list(islice(judged, len(model))) for model in new})
    unused = {name: iter(known.verdicts[model]) for name, model in models.items()}
    return [next(unused[document.path, node.model]) for document, node in places]


def _judge(
    models: Sequence[Sequence[Node]], settings: LintSettings, tagger: Tagger
) -> list[_Verdict]:
    """The rules that need no other model."""
    glossary = settings.glossary
    checker = RuleChecker(tagger.lexicon, glossary)
    nodes = [node for model in models for node in model]
    model_of = [number for number, model in enumerate(models) for _ in model]
    german = _judge_german(nodes, model_of, settings)
    named = [at for at, node in enumerate(nodes) if node.label and at not in german]
    tasks = [at for at in named if nodes[at].kind is Kind.ACTIVITY]
    others = [at for at in named if nodes[at].kind is not Kind.ACTIVITY]

    groups = [model_of[at] for at in tasks]
    activities = tag_labels([nodes[at].label for at in tasks], tagger=tagger, groups=groups)
    parsed = dict(zip(tasks, activities, strict=True))
    # An event is read alone: one that is worded like a task must not hide among the others.
    texts = list(dict.fromkeys(nodes[at].label for at in others))
    alone = dict(zip(texts, tag_labels(texts, tagger=tagger, context=False), strict=True))
    parsed |= {at: alone[nodes[at].label] for at in others}

    rewordings = reword(activities, groups, tagger, glossary.names, glossary.verbs)
    reworded = dict(zip(tasks, rewordings, strict=True))
    _withdraw_flawed(reworded, parsed, checker, settings, tagger)
    # A team's own tagger may be for that language.
    foreign = {
        at: _Verdict(parsed[at], None, Rewording(None, "it is not English"), [UNSURE], True)
        for at in (tasks if settings.language == "auto" else ())
        if is_foreign(nodes[at].label, tagger.lexicon)
    }
    return [
        german.get(at)
        or foreign.get(at)
        or _Verdict(
            parsed.get(at),
            checker.style(parsed[at]) if at in reworded else None,
            reworded.get(at, Rewording(None)),
            list(checker.violations(node, parsed.get(at), reworded.get(at))),
        )
        for at, node in enumerate(nodes)
    ]


def _judge_german(
    nodes: Sequence[Node], model_of: Sequence[int], settings: LintSettings
) -> dict[int, _Verdict]:
    """The elements with a German label, by their place."""
    named = [at for at, node in enumerate(nodes) if node.label]
    is_german: dict[int, bool] = {}
    # `fix` sees only the activities, so nothing else may settle their language.
    for own in (named, [at for at in named if nodes[at].kind is Kind.ACTIVITY]):
        labels, groups = [nodes[at].label for at in own], [model_of[at] for at in own]
        found = find_german(labels, groups, settings.language)
        is_german.update(zip(own, found, strict=True))
    if not (places := [at for at in named if is_german[at]]):
        return {}
    glossary, verdicts = settings.glossary, {}
    checker, labels = GermanChecker(glossary), [nodes[at].label for at in places]
    for at, parsed in zip(
        places, parse_german(labels, glossary.verbs, glossary.names), strict=True
    ):
        violations = list(checker.violations(nodes[at], parsed))
        style = checker.style(parsed) if nodes[at].kind is Kind.ACTIVITY else None
        new = next((own.replacement for own in violations if own.replacement), None)
        verdicts[at] = _Verdict(parsed, style, Rewording(new), violations)
    return verdicts


def _withdraw_flawed(
    reworded: dict[int, Rewording],
    parsed: dict[int, ParsedLabel],
    checker: RuleChecker,
    settings: LintSettings,
    tagger: Tagger,
) -> None:
    """ "Process order" is no fix for "Order processing": it would be the next finding."""

    @cache
    def rules(label: ParsedLabel) -> set[str]:
        violations = checker.violations(Node("", "", label.label, None), label, None)
        return {v.rule for v in violations if settings.severity(v.rule) != "off"} - {"unsure"}

    labels = {at: new.label for at, new in reworded.items() if new.label}
    texts = dict.fromkeys(labels.values())
    alone = {new.label: new for new in tag_labels(texts, tagger=tagger, context=False)}
    for at, text in labels.items():
        before, after = rules(parsed[at]), rules(alone[text])
        if flaws := (after - before) | (before & {"vague-verb"}) | (after & {"not-verb-object"}):
            reworded[at] = Rewording(None, f"the new wording would break {min(flaws)}")


def _unjudged(elements: Sequence[Element], settings: LintSettings) -> Iterator[Finding]:
    """A file in another language must not pass for one with good labels."""
    rule, totals, unsure = "not-judged", Counter[Path](), Counter[Path]()
    foreign = Counter(element.document.path for element in elements if element.is_foreign)
    for element in elements:
        if element.node.kind is Kind.ACTIVITY and element.node.label:
            totals[element.document.path] += 1
            unsure[element.document.path] += UNSURE in element.violations
    for path, count in unsure.items() if settings.severity(rule) != "off" else ():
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
        counts = Counter(e.style for e in own if e.node.kind is Kind.ACTIVITY and e.node.label)
        styles = {style: counts[style] for style in STYLES}
        yield StyleMix(str(path), len(models), counts.total(), styles, counts[None])
