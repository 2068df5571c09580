from collections import Counter, defaultdict
from dataclasses import replace
from itertools import takewhile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from casecast.eventlog.log import EventLog, Prefixes
from casecast.features.blocks import whole_block
from casecast.predictors.context import predictor
from casecast.predictors.context.histories import ALL, VIEWS, history_keys
from casecast.predictors.context.predictor import ContextPredictor
from casecast.predictors.context.table import HistoryTable

logs = st.lists(st.text("abc", max_size=9), min_size=1, max_size=12).map(EventLog.from_traces)


def seen_through(view, prefix):
    """A view's definition, spelled out."""
    repeats = 0
    if prefix and view.repeats:
        run = len(list(takewhile(prefix[-1].__eq__, reversed(prefix))))
        repeats = run if view.repeats == 1 else prefix.count(prefix[-1])
    backwards = prefix[::-1]
    return (
        backwards if view.recent == ALL else backwards[: view.recent],
        tuple(dict.fromkeys(backwards))[: view.distinct],
        ((), frozenset(prefix), tuple(sorted(prefix)))[view.done],
        repeats,
        tuple(sorted(backwards[: view.window])),
    )


def keys_of(log):
    return history_keys(whole_block(log, log.rows()), np.array(VIEWS), len(log.activities))


def ask(model, prefix):
    question = EventLog.from_traces([prefix]), Prefixes(np.array([0]), np.array([len(prefix)]))
    chances = dict(zip((*model.activities_, "END"), model.predict(*question)[0], strict=True))
    return chances, model.explain(*question)[0]


@given(logs)
def test_prefixes_have_one_key_exactly_when_they_look_alike(log):
    prefixes = [trace[:n] for trace in log.traces() for n in range(len(trace) + 1)]
    for view, keys in zip(VIEWS, keys_of(log).tolist(), strict=True):
        looks = [seen_through(view, prefix) for prefix in prefixes]
        assert len(set(keys)) == len(set(looks)) == len(set(zip(keys, looks, strict=True)))


@given(logs)
def test_the_table_counts_like_a_dictionary_also_with_a_fold_held_out(log):
    rows, keys = log.rows(), keys_of(log)
    targets, fold = log.targets(rows), rows.case % 3
    table, matches = HistoryTable.of(keys, targets, rows.case, len(log.activities) + 1)
    assert np.array_equal(matches, table.match(keys))

    def check(counted):
        followed, cases = defaultdict(Counter), defaultdict(set)
        for row in counted:
            for key in keys[:, row].tolist():
                followed[key][targets[row]] += 1
                cases[key].add(rows.case[row])
        for history, key in enumerate(table.keys.tolist()):
            own = slice(*table.followed.offsets[history : history + 2])
            counts = Counter(
                dict(zip(table.followed.outcomes[own], table.followed.counts[own], strict=True))
            )
            assert +counts == followed[key]
            assert table.cases[history] == len(cases[key])
            assert table.followed.totals[history] == counts.total()
            assert table.followed.squares[history] == sum(count**2 for count in counts.values())

    for held in table.holding_out(matches, targets, rows.case, fold):
        check(np.setdiff1d(np.arange(len(targets)), held))
    check(range(len(targets)))


def test_a_dependency_is_found_across_any_amount_of_noise():
    rng = np.random.default_rng(0)
    traces = [
        [first, *rng.choice(list("xyz"), rng.integers(15, 25)), "close", last]
        for first, last in [("web", "post"), ("phone", "fetch")] * 100
    ]
    model = ContextPredictor().fit(EventLog.from_traces(traces))
    chances, reason = ask(model, ["phone", *"xyz" * 10, "close"])
    assert chances["fetch"] > 0.95
    assert "phone" in reason


def test_a_forecast_names_its_history_and_counts_its_cases():
    model = ContextPredictor().fit(EventLog.from_traces(["ab"] * 30 + ["ac"] * 10 + ["d"] * 5))
    chances, reason = ask(model, "a")
    assert chances["b"] == pytest.approx(0.75, abs=0.02)
    assert reason.endswith(": 40 cases, then b 75% of the time")
    assert min(chances.values()) > 0


def test_the_model_keeps_no_history_that_only_one_case_had():
    common = ["ab"] * 5
    lone = EventLog.from_traces([*common, "zyx"])
    table = ContextPredictor().fit(lone).mixture_.table
    assert table.cases.min() == 5


def test_open_cases_teach_no_end():
    log = EventLog.from_traces(["ab"] * 50 + ["abc"] * 10)
    model = ContextPredictor().fit(replace(log, finished=log.lengths == 3))
    assert ask(model, "ab")[0]["c"] > 0.9


def test_a_large_log_is_sampled_and_says_so(monkeypatch):
    monkeypatch.setattr(predictor, "MAX_STEPS", 90)
    model = ContextPredictor().fit(EventLog.from_traces(["ab"] * 100))
    assert model.summary_.endswith("a sample of 30 of 100 cases")


def test_views_that_tie_within_rounding_give_the_first_as_the_reason():
    log = EventLog.from_traces(["ab"] * 10)
    model = ContextPredictor().fit(log)
    coefficients = np.zeros_like(model.mixture_.coefficients)
    coefficients[[1, 2], 0] = 5, 5 + 1e-12
    model.mixture_ = model.mixture_._replace(coefficients=coefficients)
    assert ask(model, "ab")[1].startswith("after b:")
