from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from casecast.errors import UsageError
from casecast.eventlog.log import END, EventLog, Prefixes
from casecast.predictors import markov
from casecast.predictors.context_tree import ContextTree
from casecast.predictors.markov import AkomPredictor, MarkovPredictor, squared_errors_by_order


def logs(alphabet):
    def build(cases):
        log = EventLog.from_traces([list(trace) for trace, _ in cases])
        return replace(log, finished=np.array([finished for _, finished in cases]))

    case = st.tuples(st.text(alphabet, max_size=8), st.booleans())
    return st.lists(case, min_size=1, max_size=12).map(build)


def suffixes(prefix, order):
    history = (None, *prefix)
    return [history[len(history) - k :] for k in range(min(order, len(history)) + 1)]


def by_definition(train, order, log, rows):
    counts = defaultdict(Counter)
    for trace, finished in zip(train.traces(), train.finished, strict=True):
        for position, outcome in enumerate((*trace, END) if finished else trace):
            for context in suffixes(trace[:position], order):
                counts[context][outcome] += 1
    outcomes, traces = (*train.activities, END), list(log.traces())
    result = np.ones((len(rows.case), len(outcomes)))
    for row, (case, position) in enumerate(zip(*rows, strict=True)):
        for context in suffixes(traces[case][:position], order):
            if context in counts:
                result[row] = [counts[context][outcome] for outcome in outcomes]
    return result / result.sum(axis=1, keepdims=True)


@given(logs("bcd"), logs("abcde"), st.integers(0, 10))
def test_forecasts_follow_the_definition(train, log, order):
    model = MarkovPredictor(order).fit(train)
    for rows in (log.rows(), Prefixes(np.arange(len(log)), log.lengths)):
        expected = by_definition(train, order, log, rows)
        np.testing.assert_allclose(model.predict(log, rows), expected, atol=1e-12)


@given(logs("abc"), logs("abc"))
def test_errors_by_order_equal_those_of_separate_models(train, log):
    train, log = train.recode(("a", "b", "c")), log.recode(("a", "b", "c"))
    if not len(train.rows().case):
        return
    rows = log.rows()
    truth = np.eye(4)[log.targets(rows)]
    errors = squared_errors_by_order(ContextTree.of(train, order=5), log)
    for order in range(6):
        expected = ((by_definition(train, order, log, rows) - truth) ** 2).sum()
        assert errors[min(order, len(errors) - 1)] == pytest.approx(expected, abs=1e-9)


def test_akom_finds_the_distance_of_a_dependency_and_refits_on_all_cases():
    log = EventLog.from_traces([list("axyzb"), list("cxyzd")] * 20)
    model = AkomPredictor().fit(log)
    assert model.summary_ == "order 4"
    assert model.tree_.counts.totals[0] == len(log.rows().case)


def test_akom_keeps_a_low_order_on_noise():
    rng = np.random.default_rng(0)
    traces = [rng.choice(list("abcd"), rng.geometric(0.1)) for _ in range(200)]
    assert AkomPredictor().fit(EventLog.from_traces(traces)).order_ == 1


@given(logs("ab"))
def test_akom_fits_any_small_log(log):
    model = AkomPredictor().fit(log)
    expected = by_definition(log, model.order_, log, log.rows())
    np.testing.assert_allclose(model.predict(log, log.rows()), expected, atol=1e-12)


def test_akom_takes_the_lower_of_two_orders_that_only_rounding_parts(monkeypatch):
    errors = np.array([9.0, 7.0, 5.0, np.nextafter(5.0, 0), 6.0])
    monkeypatch.setattr(markov, "squared_errors_by_order", lambda *_: errors)
    assert AkomPredictor().fit(EventLog.from_traces(["abc"] * 5)).order_ == 2


@pytest.mark.parametrize("model", [MarkovPredictor(2), AkomPredictor(seed=3)])
def test_state_gives_the_same_forecasts(model):
    log = EventLog.from_traces([list("abc"), list("abb"), list("cab")] * 3)
    restored = type(model).from_state(model.fit(log).to_state())
    np.testing.assert_array_equal(restored.predict(log, log.rows()), model.predict(log, log.rows()))


def test_a_negative_order_is_refused():
    with pytest.raises(UsageError, match="0 to 100"):
        MarkovPredictor(-1)
