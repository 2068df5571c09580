"""The heuristic of A*: the labels that may and must fire after a token, by the net's structure.

It is a lower bound: an event whose label can no longer fire will be a log move, and a label that
must fire but is not in the rest of the trace will be a model move.
"""

from collections import deque
from collections.abc import Callable
from functools import reduce
from operator import and_, or_

import numpy as np

from casecast.models.petri import PetriNet
from casecast.support.arrays import Ints
from casecast.support.graphs import reachable

MAY, MUST = 0, 1


def place_heuristics(net: PetriNet, *, ignore_final: bool) -> Ints:
    """Sets of labels as bits, indexed by [place, 2 * word + MAY or MUST].

    The last row holds for every marking. The bit after the last label stands for the
    impossible: a token that MUST do it can never be cleared for the final marking.
    """
    bit = {label: 1 << number for number, label in enumerate(net.labels)}
    steps = [(0 if t.label is None else bit[t.label], t.outputs) for t in net.transitions]
    consumers: list[list[int]] = [[] for _ in net.places]
    upstream: list[set[int]] = [set() for _ in net.places]
    for number, transition in enumerate(net.transitions):
        # A place that is marked all along, such as a lock, says nothing about what comes next.
        inputs = [place for place, _ in transition.inputs]
        for place in [p for p in inputs if not (net.initial[p] and net.final[p])] or inputs:
            consumers[place].append(number)
            for output, _ in transition.outputs:
                upstream[output].add(place)
    everything = (2 << len(bit)) - 1

    def after(transition: int, sets: list[int]) -> int:
        labels, outputs = steps[transition]
        for place, _ in outputs:
            labels |= sets[place]
        return labels

    # Sets flow against the arcs, so places come in the reverse of the order in which tokens do.
    marked = (place for place, tokens in enumerate(net.initial) if tokens)
    order = reachable(marked, lambda p: (after for t in consumers[p] for after, _ in steps[t][1]))
    order |= dict.fromkeys(range(len(net.places)))

    def fixed_point(sets: list[int], combine: Callable[[int, int], int]) -> list[int]:
        """Combine each place's set with what follows its consumers, until nothing changes."""
        queue = deque(reversed(order))
        queued = set(queue)
        while queue:
            place = queue.popleft()
            queued.remove(place)
            labels = sets[place]
            for transition in consumers[place]:
                labels = combine(labels, after(transition, sets))
            if labels != sets[place]:
                sets[place] = labels
                queue.extend(upstream[place] - queued)
                queued |= upstream[place]
        return sets

    may = fixed_point([0] * len(net.places), or_)
    must = fixed_point([0 if ignore_final or tokens else everything for tokens in net.final], and_)
    unconditional = (after(number, may) for number, t in enumerate(net.transitions) if not t.inputs)
    rows = [*zip(may, must, strict=True), (reduce(or_, unconditional, 0), 0)]
    words = len(bit) // 64 + 1
    data = b"".join(labels.to_bytes(8 * words, "little") for row in rows for labels in row)
    sets = np.frombuffer(data, "<i8").reshape(len(rows), 2, words)
    return sets.transpose(0, 2, 1).astype(np.int64, order="C").reshape(len(rows), -1)
