"""From the search's states and arcs to a sound net of few transitions."""

import numpy as np

from casecast.eventlog.log import EventLog
from casecast.predictors.automaton.model import NO_ARROW, Automaton
from casecast.support.arrays import Bools, Ints

LEAST_TRANSITIONS = 199  # the limit on a net's transitions, or ten per three places if more


def choose_arrows(log: EventLog, targets: Ints, counts: Ints, max_places: int) -> Automaton:
    """Keep the busiest arcs, and those that join every place to the start and to the end.

    Both tables are states × outcomes. Their last column counts where cases stop, open ones too.
    """
    targets, counts = _numbered(targets, counts)
    whole = Automaton.counted_on(log, targets, _homes(targets, counts))
    worth = whole.counts[:, :-1]
    # Where only open cases stop, an arrow to the end is drawn only if there is no other way out.
    needed = routes(targets, worth * 2**30 + counts)
    kept = needed[0] | needed[1]
    rest = np.flatnonzero(~kept & (worth > 0))
    room = max(LEAST_TRANSITIONS, 10 * max_places // 3 - 1) - np.count_nonzero(kept)
    kept.flat[rest[np.argsort(-worth.flat[rest], kind="stable")[:room]]] = True
    targets = np.where(kept, targets, NO_ARROW)
    return Automaton.counted_on(log, targets, _homes(targets, worth))


def _numbered(targets: Ints, counts: Ints) -> tuple[Ints, Ints]:
    """The used states alone, numbered along the busiest arcs first, as a reader meets them."""
    order, waiting = dict[int, None](), [0]
    while waiting:
        if (state := waiting.pop()) not in order:
            order[state] = None
            used = np.flatnonzero(counts[state, :-1])
            waiting += targets[state, used[np.argsort(counts[state, used], kind="stable")]].tolist()
    states, number = list(order), np.zeros(len(targets), np.int64)
    number[states] = np.arange(len(states))
    targets, counts = number[targets[states]], counts[states]
    targets[:, -1] = len(states)
    return np.where(counts > 0, targets, NO_ARROW), counts


def _homes(targets: Ints, counts: Ints) -> Ints:
    """Per activity, the target of its busiest arrow."""
    busiest = np.where(targets == NO_ARROW, -1, counts)[:, :-1].argmax(axis=0)
    return targets[busiest, np.arange(len(busiest))]


def routes(targets: Ints, weights: Ints) -> tuple[Bools, Bools]:
    """Two trees of arrows, grown by the heaviest first: from the start, and back from the end."""
    source, outcome = np.nonzero(targets != NO_ARROW)
    order = np.argsort(-weights[source, outcome], kind="stable")
    source, outcome = source[order], outcome[order]
    target = targets[source, outcome]
    trees = np.zeros((2, *targets.shape), np.bool_)
    for tree, root, near, far in ((0, 0, source, target), (1, len(targets), target, source)):
        reached = np.arange(len(targets) + 1) == root
        while (leaves := reached[near] & ~reached[far]).any():
            arrow = leaves.argmax()
            trees[tree, source[arrow], outcome[arrow]] = reached[far[arrow]] = True
    return trees[0], trees[1]
