from types import SimpleNamespace

import numpy as np
import pytest

from casecast.predictors.auto.blend import blend_weights


def drawn(rows, weights):
    """Rows of two candidates and a rest, whose outcome follows these weights and constant."""
    rng = np.random.default_rng(0)
    members, rest = rng.normal(size=(2, 2 * rows)), np.ones(rows)
    logits = np.column_stack(((weights[:2] @ members + weights[2]).reshape(-1, 2), np.log(rest)))
    outcome = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    happened = (outcome[:, None] == np.arange(2)).ravel()
    return SimpleNamespace(offsets=2 * np.arange(rows + 1), happened=happened, rest=rest), members


def test_many_rows_reveal_the_weights_and_none_leave_the_prior():
    truth = np.array([1.2, -0.3, 0.4])
    examples, members = drawn(20_000, truth)
    rows = np.ones(20_000, np.bool_)
    assert blend_weights(examples, rows, members, (0.5, 0.5)) == pytest.approx(truth, abs=0.05)
    assert blend_weights(examples, ~rows, members, (0.5, 0.5)).tolist() == [0.5, 0.5, 0]


def test_the_last_bits_of_the_scores_change_no_weight():
    examples, members = drawn(2_000, np.array([1.2, -0.3, 0.4]))
    rows = np.ones(2_000, np.bool_)
    both = [blend_weights(examples, rows, members * by, (0.5, 0.5)) for by in (1, 1 + 1e-14)]
    assert np.array_equal(*both)
