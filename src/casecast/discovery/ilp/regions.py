"""The integer programs. A place is a row of x (who produces) followed by y (who consumes)."""

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp

from casecast.discovery.ilp.encodings import Encodings
from casecast.errors import LimitError
from casecast.support.arrays import Floats

MAX_WORK = 100_000_000  # coefficients, summed over the programs solved and their branches

_LEAST_BRANCH_WORK = 5_000  # a branch takes time however small its program is
_TOLERANCE = 1e-6


class Regions:
    """Finds the emptiest place that the retained prefixes can all pass and that cases leave empty.

    Few of the prefixes' constraints ever bind. The solver sees only those that a recent answer
    broke, and an answer counts once it breaks none, so it is optimal for all of them. The
    solver's variables are x - y and y, which halves the coefficients.
    """

    def __init__(self, encodings: Encodings) -> None:
        self._before, self._last = encodings.before, encodings.last
        self._size = size = len(encodings.nodes)
        self._unit = np.eye(size)
        tokens = np.einsum("i,ij", encodings.frequency, self._before)
        tokens += np.bincount(self._last, encodings.frequency, size)
        # One token outweighs all arcs together, and one arc all the noise. The noise makes the
        # optimum unique, or else the solver's rounding would choose among equal places.
        x, y = 1 + np.random.default_rng(0).random((2, size)) / (2 * size)
        self._cost = np.concatenate((tokens * (2 * size + 1) + x, x + y))

        traces = _independent_rows(self._before[self._last == size - 1] + self._unit[-1])
        self._emptied = np.hstack((traces, np.zeros_like(traces)))
        self._firsts = self._active = np.unique(self._last, return_index=True)[1]
        self._work = 0

    def place(self, producer: int, consumer: int) -> Floats:
        """One always exists: a token from start to end that both activities take and put back."""
        integral = False
        while True:
            solution = self._solve(producer, consumer, integral)
            whole = integral or np.allclose(solution, solution.round(), rtol=0, atol=_TOLERANCE)
            change, consumes = np.split(solution.round() if whole else solution, 2)
            slack = np.einsum("ij,j", self._before, change) - consumes[self._last]
            broken = np.setdiff1d(np.flatnonzero(slack < -_TOLERANCE), self._active)
            if len(broken):
                # Per activity, the prefix that lacks most tokens.
                broken = broken[np.argsort(slack[broken].round(6), kind="stable")]
                worst = broken[np.unique(self._last[broken], return_index=True)[1]]
                self._active = np.concatenate((self._active, worst))
            elif whole:
                recent = self._active[self._size :][-self._size :]
                self._active = np.concatenate((self._firsts, recent))
                return np.concatenate((change + consumes, consumes)) + 0.0  # no negative zeros
            else:
                integral = True

    def _solve(self, producer: int, consumer: int, integral: bool) -> Floats:
        unit = self._unit
        passes = np.hstack((self._before[self._active], -unit[self._last[self._active]]))
        self._work += passes.size
        branch_work = max(10 * passes.size, _LEAST_BRANCH_WORK)
        branches = max((MAX_WORK - self._work) // branch_work, 1)
        result = milp(
            self._cost,
            integrality=np.full(2 * self._size, integral),
            bounds=Bounds(np.concatenate((np.full(self._size, -1), unit[consumer])), 1),
            constraints=[
                LinearConstraint(passes, 0, np.inf),
                LinearConstraint(self._emptied, 0, 0),
                LinearConstraint(np.hstack((unit, unit)), unit[producer], 1),
            ],
            options={"mip_rel_gap": 0, "node_limit": branches},
        )
        self._work += branch_work * (result.mip_node_count or 0)
        if not result.success or self._work > MAX_WORK:
            raise LimitError(
                f"The ILP Miner passed its limit of {MAX_WORK:,} coefficients solved; "
                "lower `alpha` or choose another miner."
            )
        return result.x


def _independent_rows(matrix: Floats) -> Floats:
    """Gram-Schmidt, longest row first. LAPACK's pivots would break ties by the CPU's rounding."""
    rest, rows = matrix.copy(), []
    while (norms := np.einsum("ij,ij->i", rest, rest)).max() > _TOLERANCE**2:
        rows.append(row := np.argmax(norms > norms.max() * (1 - _TOLERANCE)))
        rest -= np.outer(rest @ rest[row], rest[row] / norms[row])
    return matrix[rows]


def without_redundant(places: Floats) -> Floats:
    """Drop each place that always holds a weighted sum of the others' tokens and never blocks."""
    produces, consumes = np.hsplit(places, 2)
    changes = produces - consumes
    keep = np.ones(len(places), np.bool_)
    for place in np.argsort(-places.sum(axis=1), kind="stable"):
        keep[place] = False
        keep[place] = not (
            keep.any()
            and milp(
                np.zeros(np.count_nonzero(keep)),
                constraints=[
                    LinearConstraint(changes[keep].T, changes[place], changes[place]),
                    LinearConstraint(consumes[keep].T, consumes[place], np.inf),
                ],
            ).success
        )
    return places[keep]
