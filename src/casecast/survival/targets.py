"""What the prefixes in a leaf should agree on: remaining time, idle time, and what comes."""

import numpy as np

from casecast.eventlog.censoring import ENDS
from casecast.support.arrays import Bools, Floats, Ints
from casecast.survival.suffixes import Suffixes

_ACTIVITIES = 32  # the commonest ones shape the trees
_COMPONENTS = 6  # a tree's cost grows with its targets
_GRID = 2**10  # sums of multiples of 1 / _GRID are exact, in any order and on any CPU
_JITTER = 1e-4


def split_targets(suffixes: Suffixes, rows: Ints) -> Floats:
    counts = np.bincount(suffixes.steps[suffixes.steps >= 0])
    steps = [*np.argsort(-counts, kind="stable")[:_ACTIVITIES].tolist(), ENDS]
    comes_next: list[Bools] = [suffixes.steps[rows] == step for step in steps]
    comes_later = [suffixes.next_row(step)[1][rows] for step in steps]
    flow = _principal_components(np.array(comes_next + comes_later, np.float64))
    remaining, idle = _ranks(suffixes.until(ENDS)[rows]), _ranks(suffixes.idle[rows])
    return _on_grid(np.column_stack((1.5 * remaining, 0.7 * idle, flow)))


def _principal_components(indicators: Floats) -> Floats:
    """Rows × components, with a total variance of one. Both matrix products are exact."""
    means = indicators.mean(axis=1)
    covariance = indicators @ indicators.T / indicators.shape[1] - np.outer(means, means)
    # Among equal eigenvalues, as of parallel activities, LAPACK would choose by rounding errors.
    covariance += np.diag(_JITTER * np.random.default_rng(0).random(len(means)))
    axes = _on_grid(np.linalg.eigh(covariance).eigenvectors[:, -_COMPONENTS:])
    axes *= np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(axes.shape[1])])
    components = indicators.T @ axes
    components -= components.mean(axis=0)
    return components / max(np.sqrt(components.var(axis=0).sum()), 1e-9)


def _on_grid(values: Floats) -> Floats:
    return np.rint(values * _GRID) / _GRID


def _ranks(values: Floats | Ints) -> Floats:
    """Mid-ranks with a variance of about one."""
    ordered = np.sort(values)
    middle = ordered.searchsorted(values) + ordered.searchsorted(values, "right")
    return (middle / (2 * len(values)) - 0.5) * np.sqrt(12)
