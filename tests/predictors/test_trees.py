"""The trees and the binner that boosting and the survival forest have in common."""

import numpy as np
import pytest
from sklearn.tree import ExtraTreeRegressor

from casecast import simulate_orders
from casecast.eventlog.log import Prefixes
from casecast.features import bins
from casecast.features.bins import Binner
from casecast.features.trees import Trees, contributions, leaves_of
from casecast.predictors.boosted.predictor import BoostedPredictor
from casecast.survival import trees as survival
from casecast.survival.model import SurvivalModel
from casecast.survival.targets import _principal_components

CATEGORICAL = np.array([True, False, False])


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    columns = rng.integers(100, size=900), rng.normal(size=900), rng.integers(3, size=900)
    matrix = np.column_stack(columns).astype(np.float32)
    target = matrix[:, 0] % 2 + matrix[:, 1]
    matrix[rng.random(matrix.shape) < 0.1] = np.nan
    return matrix, target.astype(np.float64)


@pytest.fixture(scope="module")
def orders():
    return simulate_orders(150)


@pytest.fixture(scope="module")
def model(orders):
    return SurvivalModel.fit(orders, int(orders.times.max()), ["org:resource"])


@pytest.fixture(scope="module")
def boosted(orders):
    return BoostedPredictor().fit(orders)


def test_rows_reach_the_leaves_that_scikit_learn_finds(data):
    binned, target = Binner.of(data[0], CATEGORICAL, data[1]).apply(data[0]), data[1]
    trees = survival.grow_trees(binned, target, [np.arange(900)] * 2, seed=0)
    leaves = leaves_of(trees, trees.roots, binned)
    for own, state in zip(leaves.T, np.random.SeedSequence(0).generate_state(2), strict=True):
        peer = ExtraTreeRegressor(min_samples_leaf=5, max_features=0.5, random_state=state)
        assert np.array_equal(own, peer.fit(binned, target).apply(binned))

    values = np.random.default_rng(0).random(len(trees.value))
    moved = contributions(trees._replace(value=values), binned).sum(axis=1)
    in_leaves = values[leaves + trees.roots].sum(axis=1)
    np.testing.assert_allclose(moved, in_leaves - values[trees.roots].sum(), atol=1e-9)


@pytest.mark.filterwarnings("error")
def test_a_saved_binner_gives_the_same_bins_even_on_an_edge(data):
    binner = Binner.of(data[0], CATEGORICAL, data[1])
    on_edges = np.column_stack((np.arange(63), binner.edges[1], np.arange(63) / 2))
    matrix = np.vstack((data[0], on_edges), dtype=np.float32)
    expected = binner.apply(matrix)
    for _ in range(2):
        binner = survival.binner_from_state(survival.binner_to_state(binner), CATEGORICAL)
        assert np.array_equal(binner.apply(matrix), expected)


def test_a_target_puts_categories_in_the_order_of_their_means():
    codes = np.array([0, 1, 2, np.nan] * 20, np.float32)[:, None]
    binner = Binner.of(codes, np.array([True]), np.array([5.0, -1, 9, 0] * 20))
    assert binner.apply(codes[:4]).ravel().tolist() == [3, 1, 4, 2]


def test_cases_of_one_length_do_not_hide_steps_from_the_binner(monkeypatch):
    monkeypatch.setattr(bins, "SAMPLE", 100)
    positions = (np.arange(396, dtype=np.float32) % 4)[:, None]
    binned = Binner.of(positions, np.array([False])).apply(positions)
    assert binned[:4].ravel().tolist() == [1, 2, 3, 4]


def stump(**changes):
    state = {
        "roots": np.array([0]),
        "feature": np.array([1, 0, 0], np.uint16),
        "left": np.array([1, 0, 0], np.uint16),
        "goes_right": np.zeros((3, 32), np.uint8),
        "value": np.zeros(3, np.float32),
    }
    return state | {name: np.array(value, state[name].dtype) for name, value in changes.items()}


@pytest.mark.parametrize(
    "changes",
    [
        {"roots": [10**6]},
        {"roots": [-1]},
        {"roots": [0, 3]},
        {"roots": [0, 2]},
        {"feature": [2, 0, 0]},
        {"feature": [1, 0]},
        {"left": [2, 0, 0]},
        {"left": [1, 1, 0]},
        {"left": [2**16 - 1, 0, 0]},
        {"goes_right": [[0] * 31] * 3},
        {"value": [0, 0]},
        {"value": [0, np.nan, 0]},
    ],
    ids=lambda changes: next(iter(changes)),
)
def test_trees_that_would_lead_a_kernel_astray_are_refused(changes):
    assert Trees.from_state(stump(), features=2).sizes.tolist() == [3]
    with pytest.raises(ValueError, match=r"saved|tree"):
        Trees.from_state(stump(**changes), features=2)


def test_equal_eigenvalues_leave_no_choice_to_rounding_errors(monkeypatch):
    indicators, eigh = np.tile(np.eye(12), 5), np.linalg.eigh
    expected = _principal_components(indicators)

    def another_lapack(matrix):
        found = eigh(matrix + np.random.default_rng(1).normal(0, 1e-16, matrix.shape))
        return found._replace(eigenvectors=-found.eigenvectors)

    monkeypatch.setattr(np.linalg, "eigh", another_lapack)
    assert np.array_equal(_principal_components(indicators), expected)


def test_a_prefix_gets_the_same_answers_alone_as_in_a_batch(boosted, model):
    log = simulate_orders(25, seed=1)

    def answers(rows):
        forecasts = model.forecast(log, rows, rows.position * 10**10, running=True)
        risks = forecasts.chance(["Cancel order"], np.full(len(rows.case), 1e12))
        median, paths = forecasts.remaining().median, forecasts.paths()
        return boosted.predict(log, rows), boosted.explain(log, rows), risks, median, paths

    rows = log.rows()
    together = answers(rows)
    for row in range(0, len(rows.case), 3):
        alone = answers(Prefixes(rows.case[[row]], rows.position[[row]]))
        for one, many in zip(alone, together, strict=True):
            assert np.array_equal(one[0], many[row])
