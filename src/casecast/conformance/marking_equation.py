"""What the marking equation proves about the runs that reach the final marking.

Each proof is a weight per place, from the dual of a linear program. The weights are rounded and
checked in whole numbers, so the solver's tolerances can only weaken a proof, never falsify it.
"""

from collections import deque
from dataclasses import replace
from typing import Any

import numpy as np

from casecast.conformance.net_arrays import SILENT, NetArrays
from casecast.conformance.search import SCALE, Potentials, Query
from casecast.models.petri import PetriNet, Transition
from casecast.support.arrays import Bools, Ints

_MAX_WEIGHT = 100  # of a token, in moves
_DENSE_CELLS = 50_000  # a larger incidence matrix stays sparse
_TOLERANCE = 1e-9
_PROBE_ROUNDS, _PROBED_ROWS = 4, 8_000  # a row per transition and question


def conserves_tokens(net: PetriNet) -> bool:
    """Whether every transition keeps the tokens' weight, if each split divides it evenly.

    This holds in block-structured nets, so they need no linear program.
    """
    weight = {place: 1.0 for place, tokens in enumerate(net.initial) if tokens}
    waiting: dict[int, list[Transition]] = {}
    pending = deque(net.transitions)
    while pending:
        transition, rest, unweighed = pending.popleft(), 0.0, 0
        for place, tokens in transition.inputs:
            if place not in weight:
                waiting.setdefault(place, []).append(transition)
                break
            rest += tokens * weight[place]
        else:
            for place, tokens in transition.outputs:
                if place in weight:
                    rest -= tokens * weight[place]
                else:
                    unweighed += tokens
            if (rest < _TOLERANCE) if unweighed else (abs(rest) > _TOLERANCE):
                return False
            for place, _ in transition.outputs if unweighed else ():
                if place not in weight:
                    weight[place] = rest / unweighed
                    pending += waiting.pop(place, ())
    return True


def _incidence(net: NetArrays) -> Any:
    """The tokens that each transition, a row, adds to each place."""
    from scipy.sparse import csr_array

    shape = len(net.label), len(net.place_key)
    places, tokens = net.changes.T
    return csr_array((tokens, places, net.changes_at), shape, np.int64, copy=True)


def _solve(objective: Any, rows: Any, most: Any, bounds: Any) -> Any:
    """One program that repeats `rows` for several questions, which saves on setting up."""
    from scipy import sparse
    from scipy.optimize import linprog  # slow to import, and most nets do without

    rows = sparse.block_diag([rows.tocoo()] * (len(most) // rows.shape[0]))
    return linprog(objective, rows, most, bounds=bounds, method="highs-ds")


def trimmed(net: PetriNet, arrays: NetArrays) -> PetriNet:
    """The net, with transitions disabled that no run to the final marking can fire.

    In mined nets these are splits whose tokens could never all be joined again, and a search
    would spend its time behind them. Places and transitions keep their numbers.
    """
    if not net.transitions or conserves_tokens(net):
        return net
    usable = _usable(_incidence(arrays), np.subtract(net.final, net.initial))
    if usable.all():
        return net
    empty = max([*net.places, *(t.id for t in net.transitions)], key=len) + "'"
    # It needs that empty place, and has an output: `can_finish` prunes if no token can vanish.
    needs, leaves = ((len(net.places), 2),), ((len(net.places), 1),)
    transitions = tuple(
        transition if fires else replace(transition, inputs=needs, outputs=leaves)
        for transition, fires in zip(net.transitions, usable, strict=True)
    )
    return PetriNet((*net.places, empty), transitions, (*net.initial, 0), (*net.final, 0))


def _usable(incidence: Any, change: Ints) -> Bools:
    """Ask whether the splits can fire: all in one run, and then each doubtful one by itself."""
    usable, splits = np.ones(incidence.shape[0], np.bool_), incidence.sum(axis=1) > 0
    for _ in range(_PROBE_ROUNDS):
        rows = np.flatnonzero(usable)
        asked, left = splits[rows], incidence if usable.all() else incidence[rows]
        if _all_fire(left, change, asked):
            break
        dead, fires = _probe(left, change, asked[None])
        doubtful = np.flatnonzero(asked & ~fires & ~dead)[: _PROBED_ROWS // len(rows)]
        if len(doubtful):
            dead |= _probe(left, change, np.arange(len(rows)) == doubtful[:, None])[0]
        usable[rows[dead]] = False
        if not (dead.any() and splits[usable].any()):  # else the rest may have needed those
            break
    return usable


def _all_fire(incidence: Any, change: Ints, asked: Bools) -> bool:
    """Whether one solution fires them all. In a small net this takes a tenth of a program."""
    from scipy.optimize import nnls

    if len(asked) * len(change) > _DENSE_CELLS:
        return False
    dense = incidence.toarray().T
    try:
        return bool(nnls(dense, change - dense @ asked)[1] < 1e-6)
    except RuntimeError:  # it did not converge
        return False


def _probe(incidence: Any, change: Ints, asked: Bools) -> tuple[Bools, Bools]:
    """The transitions that cannot fire, and those that do in a solution of the equation.

    Each row of `asked` gets a solution that fires as many of its transitions as it can. If no
    transition lowers the tokens' weight, one that adds more than a whole run may is dead.
    """
    from scipy import sparse

    (count, transitions), places = asked.shape, len(change)
    most = np.hstack((np.full((count, places), _MAX_WEIGHT), asked))
    found = _solve(
        np.tile(np.append(change, np.ones(transitions)), count),
        -sparse.hstack((incidence, sparse.eye_array(transitions, format="csr"))),
        -1.0 * asked.ravel(),
        np.column_stack((-(most * (np.arange(most.shape[1]) < places)).ravel(), most.ravel())),
    )
    if not found.success:
        return np.zeros(transitions, np.bool_), np.zeros(transitions, np.bool_)
    weights = np.rint(SCALE * found.x.reshape(count, -1)[:, :places].T).astype(np.int64)
    gain = incidence @ weights
    dead = (gain > change @ weights) & (gain >= 0).all(axis=0)
    return dead.any(axis=1), (found.ineqlin.marginals.reshape(count, -1) < -0.999).any(axis=0)


class LowerBounds:
    """Bounds on what the rest of one trace costs, learned from states of its search.

    A program per state, as in Adriansyah's A*, would take a thousand times longer than the
    state. But the weights that solve one state's dual bound every other state too.
    """

    def __init__(self, net: NetArrays, trace: Ints, query: Query) -> None:
        self._net, self._trace, self._query = net, trace, query
        self._visible = np.flatnonzero(net.label != SILENT)
        self._labels = len(net.labelled_at) - 1
        self._model_costs = query.model_cost * (net.label != SILENT)
        # The first bound is zero, so that `greedy` always has one to add to.
        self.potentials = Potentials(
            np.zeros((1, len(net.place_key)), np.int64), np.zeros((1, len(trace) + 1), np.int64)
        )

    def learn(self, tokens: Ints, positions: Ints) -> None:
        """Add the best bounds for these markings, a row each, at these positions."""
        incidence, label = _incidence(self._net), self._net.label[self._visible]
        weights = self._solved(incidence, tokens, positions)
        gain = (incidence @ weights.T).T
        valid = (gain <= SCALE * self._model_costs).all(axis=1)
        # An event counts as a log move, or else as the weight that firing its label takes away.
        event = np.full((len(weights), self._labels + 1), SCALE * self._query.log_cost)
        np.minimum.at(event.T, label, -gain.T[self._visible])
        ahead = np.zeros((len(weights), len(self._trace) + 1), np.int64)
        ahead[:, :-1] = np.cumsum(event[:, self._trace[::-1]], axis=1)[:, ::-1]
        ahead += (weights @ self._net.final_tokens)[:, None]
        place = np.concatenate((self.potentials.place, weights[valid]))
        position = np.concatenate((self.potentials.position, ahead[valid]))
        self.potentials = Potentials(place, position)

    def _solved(self, incidence: Any, tokens: Ints, positions: Ints) -> Ints:
        """The distinct weights that solve these states' duals."""
        from scipy import sparse

        places, count, query = incidence.shape[1], len(positions), self._query
        synced = sparse.eye_array(self._labels, format="csr")[self._net.label[self._visible]]
        rows = sparse.block_array([[incidence, None], [incidence[self._visible], synced]])
        ahead = [np.bincount(self._trace[at:] + 1, None, self._labels + 1)[1:] for at in positions]
        most = _MAX_WEIGHT * max(query.log_cost, query.model_cost)
        bounds = np.repeat([(-most, most), (-np.inf, query.log_cost)], [places, self._labels], 0)
        found = _solve(
            -np.hstack((self._net.final_tokens - tokens, ahead)).ravel(),
            rows,
            np.tile(np.append(self._model_costs, np.zeros(len(self._visible))), count),
            np.tile(bounds, (count, 1)),
        )
        weights = found.x.reshape(count, -1)[:, :places] if found.success else tokens[:0]
        return np.unique(np.rint(SCALE * weights).astype(np.int64), axis=0)

    def greedy(self, per_event: float) -> Potentials:
        """No bounds any more: each event ahead is expected to cost this many log moves more."""
        ahead = np.arange(len(self._trace), -1, -1) * int(per_event * SCALE * self._query.log_cost)
        return replace(self.potentials, position=self.potentials.position + ahead)
