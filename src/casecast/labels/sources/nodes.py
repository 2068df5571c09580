"""The labelled elements of a file, and what each type of element has to say."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from casecast.labels.sources.text import Source, Span

# Events with any other trigger, such as a timer or an error, are named after that trigger.
_STATE_TRIGGERS = {"message", "signal"}


class Kind(StrEnum):
    ACTIVITY = "activity"
    EVENT = "event"
    DECISION = "decision"


class Node(NamedTuple):
    """An element that has a label, or could have one."""

    model: str
    id: str
    """In a log or a list, the label itself."""
    label: str
    line: int | None
    kind: Kind = Kind.ACTIVITY
    needs_name: bool = True
    needs_wording: bool = True
    spans: tuple[Span, ...] = ()
    """Where the file spells the label; empty if it cannot be changed there."""
    is_boundary: bool = False

    def as_event(self, triggers: set[str], *, intermediate: bool, boundary: bool) -> "Node":
        """A start, an end and an event on a task's border explain themselves without a name."""
        worded = triggers <= _STATE_TRIGGERS
        return self._replace(
            kind=Kind.EVENT,
            needs_name=worded and intermediate,
            needs_wording=worded,
            is_boundary=boundary,
        )

    def as_decision(self, branches: Sequence[bool]) -> "Node":
        """`branches` says of each outgoing flow whether it has a name or is the default."""
        asks = len(branches) > 1 and not all(branches)
        return self._replace(kind=Kind.DECISION, needs_name=asks, needs_wording=asks)


@dataclass(frozen=True)
class Document:
    path: Path
    nodes: list[Node]
    source: Source | None = None
    """None for a log."""
    is_collection: bool = False
    """Whether the file is a collection by itself, and not one model among those of its folder."""

    @property
    def activities(self) -> list[Node]:
        """The activities that have a name."""
        return [node for node in self.nodes if node.kind is Kind.ACTIVITY and node.label]
