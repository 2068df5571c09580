"""Simulated annealing over the automata of a prefix tree.

A candidate's cost is its squared error against each prefix's soft target, plus penalties for size.
Sums are integers and the random numbers are our own, so every CPU takes the same decisions.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from casecast.support.arrays import Bools, Ints, offsets_of
from casecast.support.jit import helper, inlined, kernel, lowest_bit, wide

ONE = 256  # a probability of 1 in a soft target

_TARGET, _COUNT, _SUM = range(3)  # the tables of a candidate, each states × symbols
_SPARE_STATES = 16  # room for clones that a later merge pays for
# Unsigned, since a signed overflow is undefined, and compiles differently for different CPUs.
_MULTIPLIER, _INCREMENT = np.uint64(6364136223846793005), np.uint64(1442695040888963407)
_MOVE_WORK = 300  # charged to the budget for proposing a move
_PATIENCE = 100  # moves without a new best, per state and arc: a tiny search is soon exhausted
_HOPELESS = 4  # a move is not tried if it looks set to lose so many times what a state costs
_PRESSURE = 20  # while there are too many states, their penalty grows e-fold so often per search


class Penalties(NamedTuple):
    """In squared error. A box, as in the picture, is an activity with a state that it leads to."""

    state: float
    arc: float
    box: float
    temperature: float  # of the annealing at its start; it falls to zero


class Steps(NamedTuple):
    """A prefix tree's edges in depth-first order, after a root step 0. Leaves stop a case.

    The last two symbols, a grouped activity and the stop, leave the state as it is.
    """

    symbol: Ints
    cases: Ints
    parent: Ints
    targets: Ints  # steps × symbols: what should follow the parent; only its first child holds it


class _Search(NamedTuple):
    now: Ints  # the candidate's tables
    kept: Ints  # those of the last accepted one
    state: Ints  # per step, the state that it leaves
    kept_state: Ints
    moved: Ints  # the steps whose state changed
    is_moved: Bools
    stop: Ints  # per step, where its subtree ends
    by_symbol: Ints
    symbol_at: Ints
    size: Ints  # per state, its visits
    states: Ints  # the used ones, then the free ones
    arcs: Ints  # the used ones, as state * symbols + symbol
    twin: Ints  # scratch, per state
    random: NDArray[np.uint64]


def anneal(
    steps: Steps, start: Ints, penalties: Penalties, *, max_states: int, work: int, seed: int
) -> tuple[Ints, Ints]:
    """The cheapest automaton met, as each arc's target and its cases. State 0 is never re-entered.

    `start` holds the targets of an automaton with at most `max_states`.
    """
    count, symbols = steps.targets.shape
    slots = max(min(max_states, count) + _SPARE_STATES, len(start))
    now = np.zeros((3, slots, symbols), np.int64)
    now[_TARGET] = start[np.arange(slots) % len(start)]
    state, kept_state, moved = np.zeros((3, count), np.int32)
    size, states, twin = np.zeros((3, slots), np.int64)
    search = _Search(
        now=now,
        kept=now.copy(),
        state=state,
        kept_state=kept_state,
        moved=moved,
        is_moved=np.zeros(count, np.bool_),
        stop=np.arange(1, count + 1, dtype=np.int32),
        by_symbol=np.argsort(steps.symbol, kind="stable").astype(np.int32),
        symbol_at=offsets_of(np.bincount(steps.symbol, minlength=symbols)),
        size=size,
        states=states,
        arcs=np.zeros(slots * symbols, np.int64),
        twin=twin,
        random=np.random.default_rng(seed).integers(2**62, size=1, dtype=np.uint64),
    )
    best = now.copy()
    _anneal(steps, search, Penalties(*map(float, penalties)), max_states, work, best)
    return best[_TARGET], best[_COUNT]


@kernel
def _anneal(
    steps: Steps, search: _Search, penalties: Penalties, max_states: int, work: int, best: Ints
) -> None:
    now, kept = search.now, search.kept
    _replay(steps, search)
    _copy(now, kept)
    _copy(now, best)
    states, arcs = _list_used(search)
    cost = lowest = _cost(now, penalties)[0] + penalties.box * _boxes(search)
    done, before, pressure = 0, 0, 0.0
    moves = improved = 0
    while done < work and moves - improved < _PATIENCE * states * arcs:
        moves += 1
        rate, before, done = _PRESSURE * (done - before) / work, done, done + _MOVE_WORK
        pressure += rate * (pressure + penalties.state if states > max_states else -pressure)
        hopeless = _HOPELESS * (penalties.state + penalties.temperature + pressure)
        if not _propose(search, states, arcs, hopeless):
            continue
        moved, visited = _reroute(steps, search, arcs)
        done += visited + now.size // 2
        # Close to an exponential draw, without a logarithm, whose last bit depends on the CPU.
        slack = lowest_bit(_draw(search, 1 << 30) | 1 << 30) + _draw(search, wide(64)) / 64
        proposed, proposed_states = _cost(now, penalties)
        allowed = cost + slack * penalties.temperature * max(1 - done / work, 0.0)
        allowed -= pressure * (proposed_states - states)
        if proposed + penalties.box * (proposed_states - 1) <= allowed:
            proposed += penalties.box * _boxes(search)
        else:
            proposed = np.inf
        accepted = proposed <= allowed
        for step in search.moved[:moved]:
            search.is_moved[step] = False
            if accepted:
                search.kept_state[step] = search.state[step]
            else:
                search.state[step] = search.kept_state[step]
        if not accepted:
            _copy(kept, now)
            continue
        cost, done = proposed, done + now.size
        states, arcs = _list_used(search)
        _copy(now, kept)
        if cost < lowest and states <= max_states:
            lowest, improved = cost, moves
            _copy(now, best)


@inlined
def _draw(search: _Search, bound: int) -> int:
    """A number below the bound, from Knuth's linear congruential generator."""
    search.random[0] = search.random[0] * _MULTIPLIER + _INCREMENT
    return wide(search.random[0] >> np.uint64(33)) * bound >> 31


@helper
def _copy(source: Ints, target: Ints) -> None:
    for index in range(source.size):
        target.flat[index] = source.flat[index]


@inlined
def _after(now: Ints, state: int, symbol: int) -> int:
    return now[_TARGET, state, symbol] if symbol < now.shape[2] - 2 else state


@helper
def _replay(steps: Steps, search: _Search) -> None:
    now, count = search.now, len(steps.symbol)
    for step in range(1, count):
        parent, later = steps.parent[step], count - step
        state = _after(now, search.state[parent], steps.symbol[parent])
        search.state[step] = search.kept_state[step] = state
        now[_COUNT, state, steps.symbol[step]] += steps.cases[step]
        for symbol in range(now.shape[2]):
            now[_SUM, state, symbol] += steps.targets[step, symbol]
        if search.stop[later] > search.stop[steps.parent[later]]:
            search.stop[steps.parent[later]] = search.stop[later]


@helper
def _list_used(search: _Search) -> tuple[int, int]:
    """List the used states and arcs, and count them."""
    now, slots, symbols = search.now, search.now.shape[1], search.now.shape[2]
    states = arcs = 0
    for state in range(slots):
        search.size[state] = 0
        for symbol in range(symbols):
            search.size[state] += now[_COUNT, state, symbol]
            if now[_COUNT, state, symbol] and symbol < symbols - 2:
                search.arcs[arcs] = state * symbols + symbol
                arcs += 1
        search.states[states if search.size[state] else slots - 1 - state + states] = state
        states += search.size[state] > 0
    # The next move may send cases along an unused arc, so it must lead to a state that exists.
    for symbol in range(symbols - 2):
        busiest = 0
        for state in range(slots):
            if now[_COUNT, state, symbol] > now[_COUNT, busiest, symbol]:
                busiest = state
        for state in range(slots):
            if not search.size[now[_TARGET, state, symbol]]:
                now[_TARGET, state, symbol] = now[_TARGET, busiest, symbol]
    return states, arcs


@helper
def _cost(now: Ints, penalties: Penalties) -> tuple[float, int]:
    """The squared error but for a constant, with the penalties of states and arcs; the states."""
    cost, states = 0.0, 0
    for state in range(now.shape[1]):
        total = squares = arcs = 0
        for symbol in range(now.shape[2]):
            total += now[_SUM, state, symbol]
            squares += now[_SUM, state, symbol] * now[_SUM, state, symbol]
            arcs += now[_COUNT, state, symbol] > 0
        if arcs:
            cost += penalties.state + penalties.arc * arcs - squares / max(total * ONE, 1)
            states += 1
    return cost, states


@helper
def _boxes(search: _Search) -> int:
    now, last_symbol, boxes = search.now, search.twin, 0
    for state in range(now.shape[1]):
        last_symbol[state] = -1
    for symbol in range(now.shape[2] - 2):
        for state in range(now.shape[1]):
            if now[_COUNT, state, symbol] and last_symbol[now[_TARGET, state, symbol]] != symbol:
                last_symbol[now[_TARGET, state, symbol]] = symbol
                boxes += 1
    return boxes


@helper
def _propose(search: _Search, states: int, arcs: int, hopeless: float) -> bool:
    """Change the candidate's targets by one move around an arc: redirect, clone or merge."""
    now, kept, symbols = search.now, search.kept, search.now.shape[2]
    source, symbol = divmod(search.arcs[_draw(search, arcs)], symbols)
    rival = divmod(search.arcs[_draw(search, arcs)], symbols)
    if _draw(search, wide(2)) and now[_COUNT][rival] > now[_COUNT, source, symbol]:
        source, symbol = rival
    old, move = now[_TARGET, source, symbol], _draw(search, wide(10))
    clones, merges = move < 3, move >= 8  # the other half of the moves redirect the arc
    cases = search.size[old] if merges else now[_COUNT, source, symbol]
    if clones and cases == search.size[old]:
        return False
    new = _clone(search, states, old, move) if clones else _alike(search, states, old, symbol)
    if new == old:
        return False
    if not clones and 2 * cases > search.size[old]:
        weight = cases * search.size[new] / (cases + search.size[new])
        if weight * _distance(search, old, new) > hopeless:
            return False
    if merges:
        for other in range(symbols - 2):
            if now[_COUNT, new, other] < now[_COUNT, old, other]:
                now[_TARGET, new, other] = kept[_TARGET, old, other]
            for state in range(now.shape[1]):
                if now[_TARGET, state, other] == old:
                    now[_TARGET, state, other] = new
        return True
    # Other arcs of the activity may go along: all or some to the same state, or into any clone.
    followers = _draw(search, wide(6))
    for state in search.states[:states]:
        target = kept[_TARGET, state, symbol]
        if followers < 2 and target == old and _draw(search, followers + 1) == 0:
            now[_TARGET, state, symbol] = new
        elif followers == 2 and clones and (search.twin[state] == state or _draw(search, wide(2))):
            now[_TARGET, state, symbol] = search.twin[target]
    now[_TARGET, source, symbol] = new
    return True


@helper
def _alike(search: _Search, states: int, old: int, symbol: int) -> int:
    """A state that the activity also leads to, or the most similar of a few; else `old`."""
    now, best, least = search.now, old, np.inf
    by_activity = _draw(search, wide(2))
    for _ in range(states if by_activity else 1 << _draw(search, wide(6))):
        state = search.states[_draw(search, states)]
        if by_activity:
            if now[_COUNT, state, symbol] and now[_TARGET, state, symbol] != old:
                return now[_TARGET, state, symbol]
        elif state and state != old:
            distance = _distance(search, old, state)
            if distance < least:
                best, least = state, distance
    return best


@inlined
def _distance(search: _Search, one: int, other: int) -> float:
    """The squared distance between two states' frequencies."""
    now, distance = search.now, 0.0
    scale, other_scale = 1 / max(search.size[one], 1), 1 / max(search.size[other], 1)
    for symbol in range(now.shape[2]):
        gap = scale * now[_COUNT, one, symbol] - other_scale * now[_COUNT, other, symbol]
        distance += gap * gap
    return distance


@helper
def _clone(search: _Search, states: int, first: int, more: int) -> int:
    """Copy a state and give its twin, if there is room.

    If `more` is 1, some states around it are copied too; if 2, those along a path from it.
    """
    now, twin, slots = search.now, search.twin, search.now.shape[1]
    if states == slots:
        return first
    for state in range(slots):
        twin[state] = state
    twin[first], made, state = search.states[states], 1, first
    most = _SPARE_STATES if more > 1 else _SPARE_STATES // 2
    wanted = 2 + _draw(search, 1 + _draw(search, most - 1)) if more else 1
    for _ in range(8 * wanted):  # a random walk
        if made == min(wanted, slots - states):
            break
        visit, symbol = _draw(search, search.size[state]), 0
        while visit >= now[_COUNT, state, symbol]:
            visit, symbol = visit - now[_COUNT, state, symbol], symbol + 1
        state = now[_TARGET, state, symbol] if symbol < now.shape[2] - 2 else first
        if twin[state] == state:
            twin[state], made = search.states[states + made], made + 1
        if more == 1 and not _draw(search, wide(3)):
            state = first
    closed = made > 1 or _draw(search, wide(2)) > 0  # whether a lone twin keeps its loops
    for state in range(slots):
        if twin[state] != state:
            for symbol in range(now.shape[2] - 2):
                target = now[_TARGET, state, symbol]
                now[_TARGET, twin[state], symbol] = twin[target] if closed else target
    return twin[first]


@helper
def _reroute(steps: Steps, search: _Search, arcs: int) -> tuple[int, int]:
    """Move the steps behind each changed arc, until they meet their old states again.

    Gives how many moved, and the work.
    """
    now, state, symbols = search.now, search.state, search.now.shape[2]
    moved = work = 0
    for arc in search.arcs[:arcs]:
        source, symbol = divmod(arc, symbols)
        if now[_TARGET, source, symbol] == search.kept[_TARGET, source, symbol]:
            continue
        uses = search.by_symbol[search.symbol_at[symbol] : search.symbol_at[symbol + 1]]
        work += len(uses) // 2
        for use in uses:
            step, stop = use + 1, search.stop[use] if state[use] == source else 0
            while step < stop:
                parent, work = steps.parent[step], work + 4
                new = _after(now, state[parent], steps.symbol[parent])
                if new == state[step]:
                    step = search.stop[step]
                    continue
                now[_COUNT, state[step], steps.symbol[step]] -= steps.cases[step]
                now[_COUNT, new, steps.symbol[step]] += steps.cases[step]
                if not search.is_moved[step]:
                    search.is_moved[step], search.moved[moved], moved = True, step, moved + 1
                state[step], step = new, step + 1
    for step in search.moved[:moved]:
        if step == steps.parent[step] + 1:
            old, new = now[_SUM, search.kept_state[step]], now[_SUM, state[step]]
            for symbol in range(symbols):
                old[symbol] -= steps.targets[step, symbol]
            for symbol in range(symbols):
                new[symbol] += steps.targets[step, symbol]
    return moved, work + moved * symbols // 4
