"""Accepting Petri nets with arc weights."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Protocol, runtime_checkable

from casecast.errors import InputError, UsageError
from casecast.support.display import ShownAsPicture

Marking = tuple[int, ...]  # tokens, indexed by place
Arcs = tuple[tuple[int, int], ...]  # (place, weight), sorted by place


@dataclass(frozen=True, slots=True)
class Transition:
    """A step of a net.

    In the net of a BPMN diagram, `element` is the id, as the file has it, of the task or event
    that a visible transition stands for. Several transitions can stand for one element, as when a
    process is called twice. In any other net it is None.
    """

    id: str
    label: str | None  # None means silent
    inputs: Arcs
    outputs: Arcs
    element: str | None = field(default=None, compare=False)


@dataclass(frozen=True, repr=False)
class PetriNet(ShownAsPicture):
    """A labelled net with its initial and final marking (Tax et al., Definition 2)."""

    places: tuple[str, ...]
    transitions: tuple[Transition, ...]
    initial: Marking
    final: Marking

    def __post_init__(self) -> None:
        if not len(self.places) == len(self.initial) == len(self.final):
            raise InputError("A marking needs one token count for each place of its net.")
        for transition in self.transitions:
            for arcs in (transition.inputs, transition.outputs):
                places = {place for place, weight in arcs if weight > 0}
                if len(places) < len(arcs) or not all(0 <= p < len(self.places) for p in places):
                    raise InputError(
                        f"Transition {transition.id!r} has a bad arc; give each of its places"
                        " once, by index, with a weight above 0."
                    )
        if min(self.initial + self.final, default=0) < 0:
            raise InputError("A marking cannot have a negative number of tokens.")
        ids = Counter([*self.places, *(transition.id for transition in self.transitions)])
        if repeated := [name for name, count in ids.items() if count > 1]:
            raise InputError(f"The net uses the id {repeated[0]!r} twice; give each node its own.")

    def __repr__(self) -> str:
        return f"PetriNet({len(self.places)} places, {len(self.transitions)} transitions)"

    @property
    def labels(self) -> tuple[str, ...]:
        """The visible labels, sorted."""
        return tuple(sorted({t.label for t in self.transitions if t.label is not None}))

    def to_net(self) -> "PetriNet":
        return self

    def enabled(self, marking: Marking) -> list[Transition]:
        return [
            transition
            for transition in self.transitions
            if all(marking[place] >= weight for place, weight in transition.inputs)
        ]

    def fire(self, marking: Marking, transition: Transition) -> Marking:
        """The marking after an enabled transition."""
        tokens = list(marking)
        for place, weight in transition.inputs:
            tokens[place] -= weight
        for place, weight in transition.outputs:
            tokens[place] += weight
        return tuple(tokens)


@runtime_checkable
class ProcessModel(Protocol):
    """Anything with the meaning of a Petri net: a net, a process tree or a BPMN diagram."""

    def to_net(self) -> PetriNet: ...


def as_net(model: ProcessModel) -> PetriNet:
    if not isinstance(model, ProcessModel):
        raise UsageError(f"A {type(model).__name__} is no model; read it with read_model first.")
    return model.to_net()


class NetBuilder:
    """Collects places and transitions. Naming a place n times gives n tokens, or weight n.

    >>> builder = NetBuilder()
    >>> start, end = builder.place(), builder.place()
    >>> builder.transition("pay", [start], [end])
    >>> builder.build(initial=[start], final=[end])
    PetriNet(2 places, 1 transitions)
    """

    def __init__(self) -> None:
        self._places: list[str] = []
        self._transitions: list[Transition] = []

    def place(self, id: str | None = None) -> int:
        self._places.append(f"p{len(self._places)}" if id is None else id)
        return len(self._places) - 1

    def transition(
        self,
        label: str | None,
        inputs: Iterable[int],
        outputs: Iterable[int],
        id: str | None = None,
        element: str | None = None,
    ) -> None:
        name = f"t{len(self._transitions)}" if id is None else id
        self._transitions.append(Transition(name, label, _arcs(inputs), _arcs(outputs), element))

    def build(self, initial: Iterable[int], final: Iterable[int]) -> PetriNet:
        places, transitions = tuple(self._places), tuple(self._transitions)
        return PetriNet(places, transitions, self._marking(initial), self._marking(final))

    def _marking(self, places: Iterable[int]) -> Marking:
        tokens = Counter(places)
        return tuple(tokens[place] for place in range(len(self._places)))


def _arcs(places: Iterable[int]) -> Arcs:
    listed = list(places)
    # Most have one place, and the Evolutionary Tree Miner builds thousands of nets.
    return ((listed[0], 1),) if len(listed) == 1 else tuple(sorted(Counter(listed).items()))
