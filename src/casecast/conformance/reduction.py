"""Reducing a net without changing whether it is sound (Murata's rules).

A block-structured net shrinks to one transition, however many markings it has.
"""

from collections import Counter, OrderedDict
from typing import NamedTuple

from casecast.models.petri import Arcs, PetriNet, Transition

_Step = tuple[Arcs, Arcs]  # inputs and outputs
_Run = int | tuple["_Run", "_Run"]  # a transition of the original net, or two runs in a row
_MAX_NEW_STEPS = 64


class Reduced(NamedTuple):
    net: PetriNet
    runs: list[_Run]  # per transition

    def expand(self, transition: int) -> list[int]:
        """The transitions of the original net that this one stands for, in firing order."""
        fired, pending = [], [self.runs[transition]]
        while pending:
            run = pending.pop()
            if isinstance(run, int):
                fired.append(run)
            else:
                pending += reversed(run)
        return fired


def reduce_net(net: PetriNet) -> Reduced:
    """A net with the same places and fewer steps; a place that was removed stays empty."""
    reducer = _Reducer(net)
    while reducer.touched:
        reducer.simplify(reducer.touched.popitem(last=False)[0])
    transitions = tuple(
        Transition(f"t{number}", None, *step) for number, step in enumerate(reducer.steps)
    )
    places = tuple(f"p{place}" for place in range(len(net.places)))
    reduced = PetriNet(places, transitions, tuple(reducer.initial), tuple(reducer.final))
    return Reduced(reduced, list(reducer.steps.values()))


class _Reducer:
    def __init__(self, net: PetriNet) -> None:
        self.initial, self.final = list(net.initial), list(net.final)
        self.steps: dict[_Step, _Run] = {}
        # Dictionaries keep their order, so the result is the same in every process.
        self.consumers: list[dict[_Step, int]] = [{} for _ in net.places]
        self.producers: list[dict[_Step, int]] = [{} for _ in net.places]
        self.touched: OrderedDict[int, None] = OrderedDict()  # a queue of distinct places
        for number, transition in enumerate(net.transitions):
            self._add((transition.inputs, transition.outputs), number)

    def _touch(self, step: _Step) -> None:
        for place, _ in step[0] + step[1]:
            self.touched[place] = None

    def _add(self, step: _Step, run: _Run) -> None:
        """Transitions with the same arcs become one."""
        self.steps.setdefault(step, run)
        for arcs, users in zip(step, (self.consumers, self.producers), strict=True):
            for place, weight in arcs:
                users[place][step] = weight
        self._touch(step)

    def _remove(self, step: _Step) -> _Run:
        for arcs, users in zip(step, (self.consumers, self.producers), strict=True):
            for place, _ in arcs:
                del users[place][step]
        self._touch(step)
        return self.steps.pop(step)

    def simplify(self, place: int) -> None:
        only = ((place, 1),)
        if (only, only) in self.steps and len(self.consumers[place]) > 1:
            self._remove((only, only))  # it changes nothing, and can fire if the others can
        if not self._fuse_series(place):
            self._fuse_parallel(place)

    def _fuse_series(self, place: int) -> bool:
        """Where a token needs nothing else to move on, let its producers move it on at once."""
        producers, consumers = list(self.producers[place]), list(self.consumers[place])
        if (
            self.initial[place]
            or self.final[place]
            or not (producers and consumers)
            or (len(producers) - 1) * (len(consumers) - 1) > _MAX_NEW_STEPS
            or any(weight > 1 for weight in self.producers[place].values())
            or any(step[0] != ((place, 1),) or not step[1] for step in consumers)
            or any(step in self.producers[place] for step in consumers)
            # Bypassing a choice next to concurrency would multiply the steps.
            or (len(consumers) > 1 and any(len(step[1]) > 1 for step in producers + consumers))
        ):
            return False
        runs = {step: self._remove(step) for step in producers + consumers}
        for first in producers:
            for second in consumers:
                outputs = Counter(dict(first[1])) + Counter(dict(second[1]))
                del outputs[place]
                self._add((first[0], tuple(sorted(outputs.items()))), (runs[first], runs[second]))
        return True

    def _fuse_parallel(self, place: int) -> None:
        """Places that always hold as many tokens as this one say nothing more."""
        if not self.producers[place]:
            return
        copies = {
            other
            for other, _ in next(iter(self.producers[place]))[1]
            if other != place
            and (self.initial[other], self.final[other]) == (self.initial[place], self.final[place])
            and self.producers[other] == self.producers[place]
            and self.consumers[other] == self.consumers[place]
        }
        if not copies:
            return
        for step in list(self.producers[place] | self.consumers[place]):
            inputs, outputs = (tuple(arc for arc in arcs if arc[0] not in copies) for arcs in step)
            self._add((inputs, outputs), self._remove(step))
        for other in copies:
            self.initial[other] = self.final[other] = 0
