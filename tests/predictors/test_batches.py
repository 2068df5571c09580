"""One against many: a prefix gets the same forecast alone as among others."""

import numpy as np
import pytest
from neural_support import random_weights

import casecast as cc
from casecast.eventlog.log import Prefixes
from casecast.predictors.catalog import METHODS, MINERS
from casecast.predictors.neural import training

ORDERS = cc.simulate_orders(70)
# Optional, repeated and concurrent steps give a net silent cycles, and many outcomes that tie.
_RNG = np.random.default_rng(0)
SHUFFLED = cc.EventLog.from_traces(_RNG.choice(list("abcde"), _RNG.integers(6)) for _ in range(40))


def assert_alone_as_in_a_batch(predictor, log):
    rows = log.rows()
    together = predictor.predict(log, rows)
    for row in range(0, len(together), len(together) // 40):
        case, position = log.take(rows.case[[row]]), rows.position[[row]]
        prefix = case.keep_events(np.arange(len(case.codes)) < position) if position else case
        alone = predictor.predict(prefix, Prefixes(np.array([0]), position))[0]
        np.testing.assert_allclose(alone, together[row], rtol=0, atol=1e-12)
        ranks = (np.argsort(-each, kind="stable").tolist() for each in (alone, together[row]))
        assert next(ranks) == next(ranks)


@pytest.fixture(autouse=True)
def short_training(monkeypatch):
    monkeypatch.setattr(training, "train", random_weights)
    monkeypatch.setitem(MINERS["etm"].settings, "generations", 3)


@pytest.mark.parametrize("name", METHODS)
def test_every_method_ranks_the_outcomes_alike(name):
    for log in (SHUFFLED, ORDERS):
        learned = log.take(np.arange(30)).recode(log.activities)
        assert_alone_as_in_a_batch(METHODS[name].predictor().fit(learned), log)


def test_so_does_auto_with_its_lstm():
    predictor = METHODS["auto"].predictor(control_flow_only=True).fit(ORDERS)
    assert predictor.lstm_
    assert_alone_as_in_a_batch(predictor, ORDERS)


def test_a_network_keeps_a_tie_between_outcomes():
    predictor = METHODS["gru"].predictor().fit(SHUFFLED)
    output, bias = predictor.weights_["output"], predictor.weights_["output_bias"]
    output[:, -1], bias[-1] = output[:, 0] * (1 + 1e-15), bias[0]
    probabilities = predictor.predict(SHUFFLED, SHUFFLED.rows())
    assert np.array_equal(probabilities[:, 0], probabilities[:, -1])
