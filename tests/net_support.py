"""Small nets, and answers about them by brute force."""

import heapq
from collections import defaultdict
from itertools import count

from hypothesis import strategies as st

from casecast.models.petri import NetBuilder


def net_of(*transitions, initial="s", final="e"):
    """Transitions as "label inputs outputs", with a letter per token; `.` is silent or none."""
    builder, places = NetBuilder(), {}

    def numbers(letters):
        for letter in letters.strip("."):
            if letter not in places:
                places[letter] = builder.place(letter)
            yield places[letter]

    for number, text in enumerate(transitions, 1):
        label, inputs, outputs = text.split()
        builder.transition(
            label.strip(".") or None, numbers(inputs), numbers(outputs), f"t{number}"
        )
    return builder.build(list(numbers(initial)), list(numbers(final)))


FIGURE_2 = net_of("A 1 2", "D 1 2", ". 2 34", "B 3 5", "C 4 6", ". 56 7", initial="1", final="7")


_PLACES = st.sampled_from("spqre")
_SIDE = _PLACES | st.text(_PLACES, min_size=1, max_size=2)
_STEP = st.tuples(st.sampled_from("abc.."), _SIDE, _SIDE | st.just(".")).map(" ".join)


def small_nets():
    """Any shape: arc weights, duplicate labels, silent cycles, dead ends, growth."""
    return st.builds(
        lambda steps, spine, ends: net_of(*spine, *steps, initial=ends[0], final=ends[1]),
        st.lists(_STEP, min_size=1, max_size=7),
        st.sampled_from([[], ["a s p", "b p e"], [". s pq", "a p r", "b qr e"]]),
        st.sampled_from([("s", "e"), ("s", "e"), ("ss", "ee"), ("s", "s")]),
    )


def reachability(net, limit=300):
    """Each marking's (transition, marking) pairs, or None if there are more than `limit`."""
    graph, pending = {}, [net.initial]
    while pending:
        if (marking := pending.pop(0)) not in graph:
            graph[marking] = [(t, net.fire(marking, t)) for t in net.enabled(marking)]
            pending += [after for _, after in graph[marking]]
        if len(graph) > limit:
            return None
    return graph


def finishing(net, graph):
    """The markings from which the final one can be reached."""
    found = {net.final} & graph.keys()
    while more := {m for m in graph.keys() - found if any(a in found for _, a in graph[m])}:
        found |= more
    return found


def cheapest(net, graph, trace, goals, log_cost=1, model_cost=1):
    """Dijkstra over every state: the least (cost, silent moves) to any goal marking, or None."""
    tie = count()
    heap, done = [(0, 0, next(tie), 0, net.initial)], set()
    while heap:
        cost, silent, _, position, marking = heapq.heappop(heap)
        if position == len(trace) and marking in goals:
            return cost, silent
        if (position, marking) in done:
            continue
        done.add((position, marking))
        moves = [(log_cost, 0, 1, marking)] * (position < len(trace))
        for transition, after in graph[marking]:
            quiet = transition.label is None
            moves.append((0 if quiet else model_cost, quiet, 0, after))
            if position < len(trace) and transition.label == trace[position]:
                moves.append((0, 0, 1, after))
        for more, quiet, step, after in moves:
            heapq.heappush(heap, (cost + more, silent + quiet, next(tie), position + step, after))
    return None


def replayed(net, alignment, trace, log_cost=1, model_cost=1):
    """The marking that an alignment reaches, having checked each move and the cost."""
    transitions, marking, cost = {t.id: t for t in net.transitions}, net.initial, 0
    for move in alignment.moves:
        cost += {"log": log_cost, "model": model_cost}.get(move.kind, 0)
        if move.kind != "log":
            transition = transitions[move.transition]
            assert transition in net.enabled(marking)
            assert move.kind != "sync" or transition.label == move.activity
            marking = net.fire(marking, transition)
    assert [m.activity for m in alignment.moves if m.activity is not None] == list(trace)
    assert (cost, marking) == (alignment.cost, alignment.marking)
    return marking


def escaping_edges(net, traces):
    """Precision of fitting traces, from the set of all markings that each prefix can reach."""

    def closure(markings):
        while (
            more := {net.fire(m, t) for m in markings for t in net.enabled(m) if t.label is None}
            - markings
        ):
            markings = markings | more
        return markings

    visits, used = [], defaultdict(set)
    for trace in traces:
        markings = closure({net.initial})
        for position in range(len(trace) + 1):
            steps = [(t.label, net.fire(m, t)) for m in markings for t in net.enabled(m)]
            visits.append((trace[:position], len({label for label, _ in steps} - {None})))
            for activity in trace[position : position + 1]:
                used[trace[:position]].add(activity)
                markings = closure({after for label, after in steps if label == activity})
    allowed = sum(size for _, size in visits)
    return sum(len(used[prefix]) for prefix, _ in visits) / allowed if allowed else 1.0
