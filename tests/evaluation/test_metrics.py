import numpy as np
import pytest
from sklearn.metrics import brier_score_loss, log_loss

from casecast.evaluation.metrics import bootstrap_interval, errors


def test_scores_match_scikit_learn():
    rng = np.random.default_rng(0)
    probabilities, targets = rng.dirichlet(np.ones(4), 200), rng.integers(4, size=200)
    scores = errors(probabilities, targets)
    assert scores.squared.mean() == pytest.approx(brier_score_loss(targets, probabilities))
    assert scores.log_loss.mean() == pytest.approx(log_loss(targets, probabilities))
    assert scores.correct.mean() == np.mean(probabilities.argmax(axis=1) == targets)


def test_an_unseen_target_is_clipped_and_ties_share_the_credit():
    scores = errors(np.array([[0.5, 0.5], [0.5, 0.5]]), np.array([-1, 1]))
    assert scores.clipped.tolist() == [True, False]
    assert scores.log_loss[0] == pytest.approx(np.log(1e6))
    assert scores.correct.tolist() == [0, 0.5]


def test_the_bootstrap_matches_the_normal_interval_of_a_mean():
    values = np.random.default_rng(0).normal(5, 2, (1, 400))
    low, high = bootstrap_interval(values, np.ones_like(values), seed=0)
    margin = 1.96 * values.std() / 20
    assert (values.mean() - low, high - values.mean()) == pytest.approx((margin, margin), rel=0.1)
