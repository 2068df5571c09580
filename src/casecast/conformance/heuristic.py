"""The heuristic of A*: the labels that may and must fire after a token, by the net's structure.

It is a lower bound: an event whose label can no longer fire will be a log move, and a label that
must fire but is not in the rest of the trace will be a model move.
"""

from collections import deque
from collections.abc import Callable

import numpy as np

from casecast.models.petri import PetriNet
from casecast.support.arrays import Ints

MAY, MUST = 0, 1


def place_heuristics(net: PetriNet, *, ignore_final: bool) -> Ints:
    """Sets of labels as bits, indexed by [place, MAY or MUST, word].

    The last row holds for every marking. The bit after the last label stands for the
    impossible: a token that MUST do it can never be cleared for the final marking.
    """
    bit = {label: 1 << number for number, label in enumerate(net.labels)}
    steps = [(0 if t.label is None else bit[t.label], t.outputs) for t in net.transitions]
    consumers: list[list[int]] = [[] for _ in net.places]
    upstream: list[set[int]] = [set() for _ in net.places]
    for number, transition in enumerate(net.transitions):
        for place, _ in transition.inputs:
            consumers[place].append(number)
            for output, _ in transition.outputs:
                upstream[output].add(place)
    everything = (2 << len(bit)) - 1

    def after(transition: int, sets: list[int]) -> int:
        labels, outputs = steps[transition]
        for place, _ in outputs:
            labels |= sets[place]
        return labels

    def some_consumer(transitions: list[int], sets: list[int]) -> int:
        labels = 0
        for transition in transitions:
            labels |= after(transition, sets)
        return labels

    def every_consumer(place: int, sets: list[int]) -> int:
        labels = 0 if ignore_final or net.final[place] else everything
        for transition in consumers[place]:
            labels &= after(transition, sets)
        return labels

    may = _fixed_point(0, upstream, lambda place, sets: some_consumer(consumers[place], sets))
    must = _fixed_point(everything, upstream, every_consumer)
    unconditional = [number for number, t in enumerate(net.transitions) if not t.inputs]
    rows = [*zip(may, must, strict=True), (some_consumer(unconditional, may), 0)]
    words = len(bit) // 64 + 1
    data = b"".join(labels.to_bytes(8 * words, "little") for row in rows for labels in row)
    return np.frombuffer(data, "<i8").reshape(len(rows), 2, words).astype(np.int64)


def _fixed_point(
    start: int, upstream: list[set[int]], update: Callable[[int, list[int]], int]
) -> list[int]:
    sets = [start] * len(upstream)
    queue = deque(reversed(range(len(upstream))))
    queued = set(queue)
    while queue:
        place = queue.popleft()
        queued.remove(place)
        labels = update(place, sets)
        if labels != sets[place]:
            sets[place] = labels
            queue.extend(upstream[place] - queued)
            queued |= upstream[place]
    return sets
