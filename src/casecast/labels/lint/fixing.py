"""Rewording the activities of a file, and nothing else in it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple, NoReturn

from casecast.errors import InputError, UsageError
from casecast.labels.lint.baseline import new_findings
from casecast.labels.lint.judging import Element, Judge
from casecast.labels.lint.settings import LintSettings, as_settings
from casecast.labels.sources import Document, Node, read_collection
from casecast.labels.sources.text import Span
from casecast.labels.tagging.storage import load_tagger
from casecast.labels.tagging.tagger import Tagger
from casecast.labels.words import spaced
from casecast.support.files import StrPath, atomic_output
from casecast.support.names import names_of

GERMAN = "it is German, and only English labels are reworded"
_FIXED_RULES = ("not-verb-object", "glossary")
# Terms of a glossary can lead to each other without end.
_MAX_ROUNDS = 20

_Place = tuple[Path, tuple[Span, ...]]
"""Several elements of an EPC may have their label in one place."""


class Change(NamedTuple):
    line: int | None
    model: str
    id: str
    label: str
    replacement: str | None
    """None if the label is not verb-object, but stays."""
    obstacle: str
    suggestion: str | None = None
    """A new label that may say something else, and so is written only on request."""


@dataclass(frozen=True)
class Fix:
    path: Path
    content: bytes
    """The whole file with its new labels."""
    changes: list[Change]
    left: list[Change]

    def write(self, path: StrPath) -> None:
        with atomic_output(path) as file:
            file.write(self.content)


def fix_labels(
    path: StrPath,
    *,
    settings: LintSettings | StrPath | None = None,
    tagger: Tagger | StrPath = "default",
    encoding: str | None = None,
    unsafe: bool = False,
    only: Iterable[str] = (),
    baseline: StrPath | None = None,
) -> Fix:
    """Reword the activities of a model or a list as verb and object. Nothing is written.

    Only safe changes are made; `unsafe` adds the suggested ones. `only` names the ids or labels
    to change, safe or not. Labels that are waived or in the `baseline` stay, and so does every
    byte outside the changed labels. Fixing the result changes nothing. `encoding` is a list's.
    """
    if Path(path).is_dir():
        raise InputError(f"{path} is a folder; name one of its files.")
    remedy = "call propose_merges with verb_object=True, then map_activities"
    collection = read_collection(path, partial(refuse_log, remedy), encoding)
    if collection.problems:
        raise InputError(collection.problems[0].message)
    documents = collection.documents
    (changes,) = plan_changes(
        documents, as_settings(settings), load_tagger(tagger), baseline, unsafe=unsafe, only=only
    )
    return apply_changes(documents[0], changes)


def refuse_log(remedy: str, path: Path) -> NoReturn:
    """Stands in for the reader of logs. Python and the command line each give their `remedy`."""
    raise InputError(f"{path} is not a model or a list of labels; to reword a log, {remedy}.")


def apply_changes(document: Document, changes: dict[Node, Change]) -> Fix:
    assert document.source
    spans = {s: new for n, c in changes.items() if (new := c.replacement) for s in n.spans}
    made = [change for change in changes.values() if change.replacement]
    left = [change for change in changes.values() if not change.replacement]
    return Fix(document.path, document.source.replaced(spans), made, left)


def plan_changes(
    documents: Sequence[Document],
    settings: LintSettings,
    tagger: Tagger,
    baseline: StrPath | None = None,
    *,
    unsafe: bool = False,
    only: Iterable[str] = (),
) -> list[dict[Node, Change]]:
    """For each document, what becomes of the activities that need another wording."""
    documents = [replace(document, nodes=document.activities) for document in documents]
    judge = Judge(settings, tagger)
    old = judge.elements(documents)
    chosen = _chosen(old, set(map(spaced, names_of(only))))
    held = {} if chosen else _in_baseline(old, settings, baseline)
    for element in old:
        path, node = element.document.path, element.node
        if element.verdict.is_german:
            held[_place(element)] = GERMAN
        elif not node.spans:
            held[_place(element)] = "the file does not spell it in one piece"
        elif any(settings.waiver_of(path, node, rule) for rule in _FIXED_RULES):
            held[_place(element)] = "it is waived"

    labels, new = dict[_Place, str](), old
    # Labels settle each other's reading, so a change can make another one sure.
    for _ in range(_MAX_ROUNDS):
        step = {}
        for element in new:
            place, (label, safe) = _place(element), _proposal(element, settings)
            if label and place not in held and (place in chosen if chosen else safe or unsafe):
                step[place] = label
        flawed = dict(_flawed(old, new, labels, settings))
        if not (step or flawed):
            break
        held |= flawed
        labels = {place: label for place, label in (labels | step).items() if place not in held}
        new = judge.elements([_relabelled(document, labels) for document in documents])

    plans: dict[Path, dict[Node, Change]] = {document.path: {} for document in documents}
    for before, after in zip(old, new, strict=True):
        node, place = before.node, _place(before)
        change = partial(Change, node.line, node.model, node.id, node.label)
        if place in labels:
            plans[place[0]][node] = change(labels[place], "")
        elif chosen and place not in chosen:
            continue
        elif before.verdict.is_german:
            if any(violation.rule in _FIXED_RULES for violation in before.violations):
                plans[place[0]][node] = change(None, GERMAN)
        elif (label := _proposal(after, settings)[0]) and place not in held:
            plans[place[0]][node] = change(None, "the new wording may say something else", label)
        elif label or after.verdict.reworded.obstacle:
            obstacle = held[place] if label else after.verdict.reworded.obstacle
            plans[place[0]][node] = change(None, obstacle)
    return list(plans.values())


def _place(element: Element) -> _Place:
    return element.document.path, element.node.spans


def _proposal(element: Element, settings: LintSettings) -> tuple[str | None, bool]:
    """The next wording of an activity, and whether it is safe."""
    for rule, _, label, safe in sorted(element.violations, key=lambda own: not own.safe):
        if label and rule in _FIXED_RULES and (rule != "glossary" or settings.is_on(rule)):
            return label, safe
    return None, False


def _chosen(elements: Sequence[Element], names: set[str]) -> set[_Place]:
    known = [(element, {element.node.id, spaced(element.node.label)}) for element in elements]
    if missing := names.difference(*(own for _, own in known)):
        raise UsageError(f"No activity has the id or label {min(missing)!r}; correct `only`.")
    return {_place(element) for element, own in known if own & names}


def _in_baseline(
    elements: Sequence[Element], settings: LintSettings, baseline: StrPath | None
) -> dict[_Place, str]:
    """A label with any accepted finding stays: under a new name, that finding would be new."""
    baseline = baseline or settings.baseline
    if baseline is None:
        return {}
    findings = [(e, e.finding(violation, settings)) for e in elements for violation in e.violations]
    new = set(new_findings([finding for _, finding in findings], baseline))
    return {_place(e): "it is in the baseline" for e, finding in findings if finding not in new}


def _flawed(
    old: Sequence[Element],
    new: Sequence[Element],
    labels: dict[_Place, str],
    settings: LintSettings,
) -> Iterator[tuple[_Place, str]]:
    """The changes that cause a finding, in their own label or in one that they now clash with."""
    causes = {}
    for before, after in zip(old, new, strict=True):
        known = {violation.rule for violation in before.violations} | {"unsure"}
        for rule, _, usual, _ in after.violations:
            if rule not in known and settings.is_on(rule):
                for label in (after.node.label, usual if rule == "same-step" else None):
                    causes[spaced(label).lower()] = rule
    for place, label in labels.items():
        if cause := causes.get(spaced(label).lower()):
            yield place, f"the new wording would break {cause}"


def _relabelled(document: Document, labels: dict[_Place, str]) -> Document:
    nodes = [
        node._replace(label=label) if (label := labels.get((document.path, node.spans))) else node
        for node in document.nodes
    ]
    return replace(document, nodes=nodes)
