"""Nets whose steps can test places for emptiness and clear them, and the plain nets for them.

A counter holds as many tokens as its places lack to `MAX_TOKENS_AT_ONCE`, so they are empty when it
is full. A step that clears places holds a lock while silent steps drain them.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from casecast.models.flowgraph import Names
from casecast.models.petri import Arcs, PetriNet, Transition

MAX_TOKENS_AT_ONCE = 10_000


@dataclass(slots=True)
class Step:
    """Naming a place n times gives weight n."""

    id: str
    inputs: list[str]
    outputs: list[str]
    label: str | None = None
    element: str | None = None
    reads: list[str] = field(default_factory=list)  # must be marked, and stay so
    empty: list[str] = field(default_factory=list)  # must not be marked
    clears: list[str] = field(default_factory=list)  # after the inputs are taken

    @property
    def needs(self) -> list[str]:
        return self.inputs + self.reads


class ResetNet:
    def __init__(self, names: Names, source: str, sink: str) -> None:
        self.fresh, self.source, self.sink = names.fresh, source, sink
        self.steps: list[Step] = []
        self.initial, self.final = Counter([source]), Counter([sink])

    def silent(self, name: str, inputs: list[str], outputs: list[str]) -> Step:
        self.steps.append(Step(self.fresh(name), inputs, outputs))
        return self.steps[-1]

    def pace(self, sources: Iterable[tuple[Step, str]]) -> None:
        """Let silent steps that make tokens for nothing do so only as fast as these are used.

        Each takes a credit from its place, which the next visible steps give back. No trace is
        lost, since a token can as well be made when it is needed, and searches come to an end.
        """
        users = defaultdict(list)
        for step in self.steps:
            for place in step.needs:
                users[place].append(step)
        for source, credit in sources:
            reached, seen = list(source.outputs), set[str]()
            for place in reached:
                for step in users[place]:
                    if step.id not in seen and step.label is None:
                        reached += step.outputs
                    elif step.id not in seen:
                        step.outputs = [*step.outputs, credit]
                    seen.add(step.id)

    def _zones(self) -> dict[str, tuple[int, ...]]:
        """For each place, the sets that are tested or cleared and have it."""
        zones = dict.fromkeys(tuple(zone) for s in self.steps for zone in (s.empty, s.clears))
        member: dict[str, tuple[int, ...]] = {}
        for number, zone in enumerate(zones):
            for place in zone:
                member[place] = (*member.get(place, ()), number)
        return member

    def fuse(self) -> None:
        """Drop the silent steps that only pass a token on."""
        producers = Counter(place for step in self.steps for place in step.outputs)
        consumers = Counter(place for step in self.steps for place in step.needs)
        awaited = {place for step in self.steps if len(step.needs) > 1 for place in step.needs}
        zones, fused = self._zones(), dict[str, str]()

        def find(place: str) -> str:
            while place in fused:
                fused[place] = fused.get(fused[place], fused[place])
                place = fused[place]
            return place

        def fuse(before: str, after: str) -> bool:
            # The source keeps no way in, and a choice never comes to depend on another token.
            no_choice = consumers[before] == 1 and (before != self.source or producers[after] == 1)
            direct = producers[after] == consumers[after] == 1 and after not in awaited
            if before == after or (before, after) == (self.source, self.sink):
                return False
            if not (no_choice or direct) or zones.get(before) != zones.get(after):
                return False
            keep, drop = (after, before) if after == self.sink else (before, after)
            fused[drop] = keep
            producers[keep] += producers[drop] - 1
            consumers[keep] += consumers[drop] - 1
            if drop in awaited:
                awaited.add(keep)
            return True

        kept = []
        for step in self.steps:
            plain = step.label is None and not (step.reads or step.empty or step.clears)
            passes_on = plain and len(step.inputs) == len(step.outputs) == 1
            if not (passes_on and fuse(find(step.inputs[0]), find(step.outputs[0]))):
                kept.append(step)
        self.steps = kept
        for step in kept:
            step.inputs, step.outputs, step.reads = (
                list(map(find, places)) for places in (step.inputs, step.outputs, step.reads)
            )
            step.empty, step.clears = (
                list(dict.fromkeys(map(find, places))) for places in (step.empty, step.clears)
            )

    def _drain(self) -> None:
        """Replace each clearing by steps that take the tokens one by one."""
        cleared = {place for step in self.steps for place in step.clears}
        if not cleared:
            return
        lock = self.fresh("not_cancelling")
        self.initial[lock] = self.final[lock] = 1
        drains: dict[tuple[str, ...], str] = {}
        for step in list(self.steps):
            if step.clears:
                if (zone := tuple(step.clears)) not in drains:
                    drains[zone] = self.fresh("cancelling")
                    for place in zone:
                        self.silent(f"cancel_{place}", [place], []).reads = [drains[zone]]
                pending = self.fresh(f"after_{step.id}")
                resume = self.silent("cancelled", [drains[zone], pending], [*step.outputs, lock])
                resume.empty, step.clears = step.clears, []
                step.inputs, step.outputs = [*step.inputs, lock], [drains[zone], pending]
            elif step.empty or not cleared.isdisjoint(step.needs + step.outputs):
                step.reads = [*step.reads, lock]

    def to_net(self) -> PetriNet:
        """The plain net. This uses the steps up."""
        self._drain()
        zones = self._zones()
        counters = {zone: self.fresh("room") for zone in dict.fromkeys(zones.values())}
        counter = {place: counters[zone] for place, zone in zones.items()}
        for marking in (self.initial, self.final):
            marking.update(dict.fromkeys(counters.values(), MAX_TOKENS_AT_ONCE))
            marking.subtract([counter[place] for place in marking.elements() if place in counter])
        index = {place: n for n, place in enumerate(dict.fromkeys([*self.initial, *self.final]))}

        def arcs(weights: Counter[str]) -> Arcs:
            numbered = ((index.setdefault(p, len(index)), n) for p, n in weights.items() if n > 0)
            return tuple(sorted(numbered))

        transitions = []
        for step in self.steps:
            takes, gives = Counter(step.needs), Counter(step.outputs + step.reads)
            if counter:
                freed = Counter(counter[place] for place in step.inputs if place in counter)
                freed.subtract(counter[place] for place in step.outputs if place in counter)
                tested = dict.fromkeys(map(counter.__getitem__, step.empty), MAX_TOKENS_AT_ONCE)
                for room in [*freed, *tested]:
                    takes[room] = tested.get(room, max(0, -freed[room]))
                    gives[room] = takes[room] + freed[room]
            transitions.append(
                Transition(step.id, step.label, arcs(takes), arcs(gives), step.element)
            )
        initial, final = (tuple(m[place] for place in index) for m in (self.initial, self.final))
        return PetriNet(tuple(index), tuple(transitions), initial, final)
