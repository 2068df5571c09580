"""Rewording the activities of a file, and nothing else in it."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple, NoReturn

from casecast.errors import InputError
from casecast.labels.lint.settings import LintSettings, as_settings
from casecast.labels.rewriting.rewording import Rewording, reword
from casecast.labels.sources import Document, Node, read_collection
from casecast.labels.sources.text import Span
from casecast.labels.tagging.parsing import parse_labels
from casecast.labels.tagging.storage import load_tagger
from casecast.labels.tagging.tagger import Tagger
from casecast.support.files import StrPath, atomic_output


class Change(NamedTuple):
    line: int | None
    model: str
    id: str
    label: str
    replacement: str | None
    """None if the label is not verb-object, but stays."""
    obstacle: str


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
) -> Fix:
    """Reword the activities of a model or a list as verb and object. Nothing is written.

    Labels that are unsure or waived stay, and so does every byte outside the changed labels.
    Fixing the result changes nothing. `encoding` is that of a list.
    """
    if Path(path).is_dir():
        raise InputError(f"{path} is a folder; name one of its files.")
    remedy = "call propose_merges with verb_object=True, then map_activities"
    collection = read_collection(path, partial(refuse_log, remedy), encoding)
    if collection.problems:
        raise InputError(collection.problems[0].message)
    return fix_document(collection.documents[0], as_settings(settings), load_tagger(tagger))


def refuse_log(remedy: str, path: Path) -> NoReturn:
    """Python and the command line reword logs in different ways."""
    raise InputError(f"{path} is not a model or a list of labels; to reword a log, {remedy}.")


def fix_document(document: Document, settings: LintSettings, tagger: Tagger) -> Fix:
    assert document.source
    nodes = document.activities
    held = {
        node.spans: "it is waived"
        for node in nodes
        if settings.waiver_of(document.path, node, "not-verb-object")
        or settings.glossary.starts_with_verb(node.label)
    } | {(): "the file does not spell it in one piece"}
    labels = {node.spans: node.label for node in nodes}
    outcomes: dict[Node, Rewording] = {}
    # Labels settle each other's reading, so a change can make another one sure.
    pending = nodes
    while pending:
        texts = [labels[node.spans] if node.spans else node.label for node in pending]
        groups = [node.model for node in pending]
        parsed = parse_labels(texts, tagger=tagger, groups=groups)
        rewordings = reword(parsed, groups, tagger, settings.glossary.names)
        changed = set()
        for node, outcome in zip(pending, rewordings, strict=True):
            if outcome.label and node.spans in held:
                outcome = Rewording(None, held[node.spans])
            if outcome.label:
                labels[node.spans] = outcome.label
                changed.add(node.spans)
            outcomes[node] = outcome
        models = {node.model for node in nodes if node.spans in changed}
        pending = [node for node in nodes if node.model in models]

    changes, left, spans = [], [], dict[Span, str]()
    for node in nodes:
        place = node.line, node.model, node.id, node.label
        if node.spans and (new := labels[node.spans]) != node.label:
            changes.append(Change(*place, new, ""))
            spans |= dict.fromkeys(node.spans, new)
        elif outcomes[node].obstacle:
            left.append(Change(*place, None, outcomes[node].obstacle))
    return Fix(document.path, document.source.replaced(spans), changes, left)
