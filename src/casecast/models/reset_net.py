"""Nets whose steps can test places for emptiness and clear them, and the plain nets for them.

A counter holds as many tokens as its places lack to `MAX_TOKENS_AT_ONCE`, so they are empty when it
is full. A step that clears places holds a lock while silent steps drain them.
"""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable
from dataclasses import dataclass, field

from casecast.models.flowgraph import UniqueIds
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

    @property
    def only_moves(self) -> bool:
        """Whether it silently takes one token, whatever the others do."""
        return (
            self.label is None
            and len(self.inputs) == 1
            and not (self.reads or self.empty or self.clears)
        )


class ResetNet:
    def __init__(self, ids: UniqueIds, source: str, sink: str) -> None:
        self.fresh, self.source, self.sink = ids.fresh, source, sink
        self.steps: list[Step] = []
        self.initial, self.final = Counter([source]), Counter([sink])

    def silent(self, name: str, inputs: list[str], outputs: list[str]) -> Step:
        self.steps.append(Step(self.fresh(name), inputs, outputs))
        return self.steps[-1]

    def pace(self, sources: Iterable[tuple[Step, str]]) -> None:
        """Bound the silent steps that could make tokens without end, so that searches finish.

        Each such step takes a token from its credit place, and the visible steps that use what it
        made put one back. No trace is lost: a token can as well be made when it is needed.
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

    def _sets(self) -> Iterable[list[str]]:
        """The lists of places that are tested or cleared. Many steps can have the very same one."""
        return {id(zone): zone for s in self.steps for zone in (s.empty, s.clears)}.values()

    def _zones(self) -> dict[str, tuple[int, ...]]:
        """For each place, the sets that are tested or cleared and have it."""
        zones = dict.fromkeys(map(tuple, self._sets()))
        member: dict[str, tuple[int, ...]] = {}
        for number, zone in enumerate(zones):
            for place in zone:
                member[place] = (*member.get(place, ()), number)
        return member

    def fuse(self, spared: Container[str] = ()) -> dict[str, str]:
        """Drop the silent steps that only pass a token on, but for those with a `spared` id.

        For a place whose tokens could only move on, this gives the place where they would wait.
        """
        producers = Counter(place for step in self.steps for place in step.outputs)
        consumers = Counter(place for step in self.steps for place in step.needs)
        awaited = {place for step in self.steps if len(step.needs) > 1 for place in step.needs}
        zones, fused, waits = self._zones(), dict[str, str](), dict[str, str]()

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
            if consumers[before] == 1:
                waits[keep] = waits.get(after, after)
            producers[keep] += producers[drop] - 1
            consumers[keep] += consumers[drop] - 1
            if drop in awaited:
                awaited.add(keep)
            return True

        kept = []
        for step in self.steps:
            passes_on = step.only_moves and len(step.outputs) == 1 and step.id not in spared
            if not (passes_on and fuse(find(step.inputs[0]), find(step.outputs[0]))):
                kept.append(step)
        self.steps = kept
        for step in kept:
            step.inputs, step.outputs, step.reads = (
                list(map(find, places)) for places in (step.inputs, step.outputs, step.reads)
            )
        for places in self._sets():
            places[:] = dict.fromkeys(map(find, places))
        self._drop_endings(spared)
        return waits

    def _drop_endings(self, spared: Container[str]) -> None:
        """Make no token that can only vanish."""
        uses = Counter(place for step in self.steps for place in step.needs)
        idle = {
            step.inputs[0]
            for step in self.steps
            if step.only_moves and not step.outputs and uses[step.inputs[0]] == 1
            if step.id not in spared
        } - {self.source}
        self.steps = [step for step in self.steps if idle.isdisjoint(step.inputs)]
        for step in self.steps:
            step.outputs = [place for place in step.outputs if place not in idle]
        for places in self._sets():
            places[:] = [place for place in places if place not in idle]

    def _drain(self) -> list[str]:
        """Replace each clearing by steps that take the tokens one by one; give what they read."""
        zones = {id(step.clears): step.clears for step in self.steps if step.clears}
        if not (cleared := {place for zone in zones.values() for place in zone}):
            return []
        steps, lock = list(self.steps), self.fresh("not_cancelling")
        self.initial[lock] = self.final[lock] = 1
        draining = {key: self.fresh("cancelling") for key in zones}
        for key, zone in zones.items():
            for place in zone:
                self.silent(f"cancel_{place}", [place], []).reads = [draining[key]]
        resumes: dict[tuple[int, tuple[str, ...]], Step] = {}
        for step in steps:
            if step.clears:
                if (sequel := (id(step.clears), tuple(step.outputs))) not in resumes:
                    inputs = [draining[sequel[0]], self.fresh(f"after_{step.id}")]
                    resumes[sequel] = self.silent("cancelled", inputs, [*step.outputs, lock])
                    resumes[sequel].empty = step.clears
                step.inputs, step.outputs = [*step.inputs, lock], resumes[sequel].inputs
                step.clears = []
            elif step.empty or not cleared.isdisjoint(step.needs + step.outputs):
                step.reads = [*step.reads, lock]
        return list(draining.values())

    def _counters(self) -> dict[str, str]:
        """The counter of each place that needs one.

        A chain of places shares one. Concurrent branches have their own, so that a search can see
        that they do not depend on each other.
        """
        zones = self._zones()
        producers = Counter(place for step in self.steps for place in step.outputs)
        chained = defaultdict(list)
        for step in self.steps:
            before, after = (
                [p for p in side if p in zones] for side in (step.inputs, step.outputs)
            )
            moves = len(before) == len(after) == 1 and zones[before[0]] == zones[after[0]]
            if moves and producers[after[0]] == 1:
                chained[before[0]].append(after[0])
                chained[after[0]].append(before[0])
        counter: dict[str, str] = {}
        for first in (place for place in zones if place not in counter):
            name, chain = self.fresh(f"room_{first}"), [first]
            for place in chain:
                counter[place] = name
                chain += [other for other in chained[place] if other not in counter]
        return counter

    def to_net(self) -> PetriNet:
        """The plain net. This uses the steps up."""
        draining = self._drain()
        counter = self._counters()
        for marking in (self.initial, self.final):
            marking.update(dict.fromkeys(counter.values(), MAX_TOKENS_AT_ONCE))
            marking.subtract([counter[place] for place in marking.elements() if place in counter])
        used = (place for step in self.steps for place in step.needs + step.outputs)
        places = dict.fromkeys([*self.initial, *self.final, *used])
        # A search gets rid of the first surplus token. With these last, it drains in one order.
        index = {place: n for n, place in enumerate(sorted(places, key=set(draining).__contains__))}

        def arcs(weights: Counter[str]) -> Arcs:
            return tuple(sorted((index[place], n) for place, n in weights.items() if n > 0))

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
