"""`boosted` and `auto`, and what they promise along with `context`."""

from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize

from casecast import read_log, simulate_orders
from casecast.errors import InputError
from casecast.evaluation.metrics import errors
from casecast.eventlog.events import NO_TIME
from casecast.eventlog.log import EventLog, Prefixes
from casecast.features import trees
from casecast.features.columns import DATE, NUMBER, Column
from casecast.features.prefix_features import Features
from casecast.predictors.auto import blend
from casecast.predictors.boosted import encoder, growing
from casecast.predictors.boosted.predictor import NO_TIMES
from casecast.predictors.catalog import METHODS
from casecast.predictors.protocol import UNSEEN_ACTIVITY, UNSEEN_VALUE
from casecast.support.arrays import ranges

OURS = ("context", "boosted", "auto")


def claims(cases, seed):
    """A slow check or a strict clerk makes a rejection likely. Gives its true chances too."""
    rng, events, chances = np.random.default_rng(seed), [], []
    for case in range(cases):
        opened = datetime(2024, 1, 1) + timedelta(hours=rng.uniform(0, 5_000))
        wait, clerk = rng.uniform(1, 48), rng.choice(["ann", "bo", "cy"])
        score = rng.normal()
        chances.append(0.9 if wait > 30 or (clerk == "cy" and score > 0) else 0.1)
        verdict = "reject" if rng.random() < chances[-1] else "accept"
        steps = [("open", 0, "web", None), ("check", wait, clerk, score)]
        steps += [(verdict, 50, "boss", rng.normal()), ("file", 51, "web", None)]
        steps += [("archive", 52, "web", None)]
        for activity, hours, who, value in steps:
            due = opened - timedelta(days=int(rng.integers(9)))
            events.append((case, activity, opened + timedelta(hours=hours), who, value, due))
    names = ["case", "activity", "timestamp", "clerk", "score", "dated"]
    return read_log(pl.DataFrame(events, names, orient="row")), np.array(chances)


def after_check(log):
    return Prefixes(np.arange(len(log)), np.full(len(log), 2))


def fitted(method, log, **options):
    return METHODS[method].predictor(0, **options).fit(log)


def brier(model, log):
    log = log.recode(model.activities_)
    return errors(model.predict(log, log.rows()), log.targets(log.rows())).squared.mean()


@pytest.fixture(scope="module")
def models():
    log, _ = claims(1_200, seed=0)
    return {method: fitted(method, log) for method in OURS}


@pytest.fixture(scope="module")
def flow_only():
    return fitted("auto", simulate_orders(200), control_flow_only=True)


@pytest.fixture(scope="module")
def new_claims():
    return claims(400, seed=1)


def with_another_future(log, case, position, rng, *, deleted):
    """The log without all but one prefix, or with all of that scrambled."""
    kept = np.zeros(len(log.codes), np.bool_)
    kept[log.offsets[case] :][:position] = True
    if deleted:
        return replace(log.keep_events(kept), finished=np.zeros(len(log), np.bool_))
    order = np.where(kept, np.arange(len(kept)), rng.permutation(len(kept)))
    attributes = log.event_attributes[order]
    return replace(log, codes=log.codes[order], times=log.times[order], event_attributes=attributes)


def assert_blind_to_the_future(model, log, case, position, seed, deleted):
    other = with_another_future(log, case, position, np.random.default_rng(seed), deleted=deleted)
    row = Prefixes(np.array([case]), np.array([position]))
    expected = model.predict(log, log.rows())[log.offsets[case] + case + position]
    np.testing.assert_allclose(model.predict(other, row)[0], expected, rtol=1e-9)
    if not deleted:  # asked with the rest of its case, whose events are then at hand
        among_all = model.predict(other, other.rows())[log.offsets[case] + case + position]
        np.testing.assert_allclose(among_all, expected, rtol=1e-9)
        assert model.explain(other, row) == model.explain(log, row)


@pytest.mark.parametrize("method", OURS)
@given(st.integers(0, 9), st.integers(0, 5), st.integers(0, 99), st.booleans())
@settings(max_examples=30)
def test_a_forecast_is_blind_to_the_future(models, new_claims, method, case, at, seed, deleted):
    log = new_claims[0].take(np.arange(10))
    assert_blind_to_the_future(models[method], log, case, at, seed, deleted)


@given(st.integers(0, 4), st.integers(0, 30), st.booleans())
@settings(max_examples=15)
def test_so_is_a_blend_with_an_lstm(flow_only, case, position, deleted):
    log = simulate_orders(5, seed=3)
    assert_blind_to_the_future(flow_only, log, case, min(position, log.lengths[case]), 0, deleted)


@given(st.integers(0, 7), st.integers(0, 30), st.integers(0, 99))
def test_so_is_every_feature_whether_or_not_a_tree_uses_it(case, position, seed):
    log = simulate_orders(8)
    position = min(position, log.lengths[case])
    other = with_another_future(log, case, position, np.random.default_rng(seed), deleted=False)
    features, row = (
        Features.of(log, ["org:resource", "amount"]),
        log.offsets[case] + case + position,
    )
    one, another = (features.matrix(each, each.rows())[row] for each in (log, other))
    np.testing.assert_array_equal(one, another)


def test_features_have_the_values_that_their_names_say():
    times = [datetime(2024, 5, 3, hour) for hour in (9, 11, 11, 15)]  # a Friday
    columns = {"activity": list("abba"), "timestamp": times, "sum": [5.0, None, 8.0, None]}
    log = read_log(pl.DataFrame({"case": ["1"] * 4, **columns}))
    features = Features.of(log, ["sum"])
    row = features.matrix(log, Prefixes(np.array([0]), np.array([3])))[0]
    expected = {
        "repeats of the last activity in a row": 2,
        "occurrences of a": 1,
        "events since a": 2,
        "wait before the last event": 0,
        "latest wait above zero": 7_200,
        "time since a": 7_200,
        "events at the same time": 2,
        "hour": 11,
        "weekday": 4 + 11 / 24,
        "sum": 8,
        "change in sum": 3,
    }
    names = [feature.name for feature in features.table]
    assert {name: row[names.index(name)] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize("method", ["boosted", "auto"])
def test_times_and_attributes_give_the_true_chances(models, new_claims, method):
    log, truth = new_claims
    model = models[method]
    chances = model.predict(log, after_check(log))[:, model.activities_.index("reject")]
    assert np.abs(chances - truth).mean() < 0.1  # 0.4 from the activities alone
    for level in (0.1, 0.9):
        assert chances[truth == level].mean() == pytest.approx(level, abs=0.07)


def test_reasons_name_what_decided(models, new_claims):
    log, _ = new_claims
    texts = models["boosted"].explain(log, after_check(log))
    checks = log.event_attributes[log.offsets[:-1] + 1]
    quick = np.diff(log.times)[log.offsets[:-1]] < 24 * 3_600e6
    strict = np.flatnonzero(
        quick & ((checks["clerk"] == "cy") & (checks["score"] > 0.5)).to_numpy()
    )
    assert len(strict) > 10
    verdicts = [texts[case] for case in strict if texts[case].startswith("reject ")]
    assert len(verdicts) > 0.8 * len(strict)
    assert all("score (" in text.partition("raised by")[2] for text in verdicts)


def test_control_flow_only_reads_nothing_else_and_keeps_up_with_context(flow_only):
    log = simulate_orders(300, seed=1)
    bare = EventLog.from_traces(log.traces())
    assert np.array_equal(flow_only.predict(log, log.rows()), flow_only.predict(bare, bare.rows()))
    assert not flow_only.uses_attributes
    assert "LSTM" in flow_only.summary_
    assert brier(flow_only, log) < 1.03 * brier(fitted("context", simulate_orders(200)), log)


def test_state_and_seed_give_the_same_forecasts(models, flow_only, new_claims):
    orders = simulate_orders(30)
    for model, log in [*((each, new_claims[0]) for each in models.values()), (flow_only, orders)]:
        loaded = type(model).from_state(model.to_state())
        assert np.array_equal(loaded.predict(log, log.rows()), model.predict(log, log.rows()))
    refitted = fitted("auto", new_claims[0]).fit(orders).predict(orders, orders.rows())
    assert np.array_equal(refitted, fitted("auto", orders).predict(orders, orders.rows()))


def test_what_training_never_saw_gives_a_distribution_and_is_reported(models, new_claims):
    log, model = new_claims[0].take(np.arange(3)), models["auto"]
    clerks = log.event_attributes["clerk"].clone().scatter(6, "dee")
    log = replace(
        log,
        activities=(*log.activities, "fax"),
        codes=np.where(np.arange(15) == 1, len(log.activities), log.codes),
        times=np.where(np.arange(15) >= 10, NO_TIME, log.times),
        event_attributes=log.event_attributes.with_columns(clerks),
    )
    chances, fallbacks = model.forecast(log, after_check(log))
    np.testing.assert_allclose(chances.sum(axis=1), 1)
    cases = {reason: np.flatnonzero(marked).tolist() for reason, marked in fallbacks.items()}
    assert cases == {UNSEEN_ACTIVITY: [0], UNSEEN_VALUE: [1], NO_TIMES: [2]}
    assert all(model.explain(log, after_check(log)))


def test_a_missing_column_is_named(models, new_claims):
    log = new_claims[0]
    with pytest.raises(InputError, match="clerk"):
        models["auto"].predict(
            replace(log, event_attributes=log.event_attributes.drop("clerk")), log.rows()
        )


@pytest.mark.parametrize("method", OURS)
@given(st.lists(st.text("abc", max_size=5), min_size=1, max_size=8), st.booleans())
@settings(max_examples=25)
def test_any_small_log_fits(method, traces, finished):
    log = EventLog.from_traces(traces)
    model = fitted(method, replace(log, finished=log.finished & finished))
    chances = model.predict(log, log.rows())
    assert chances.min() >= 0
    np.testing.assert_allclose(chances.sum(axis=1), 1)
    assert all(model.explain(log, log.rows()))


def test_thirty_cases_are_enough_for_auto():
    few, test = simulate_orders(30), simulate_orders(300, seed=1)
    test = test.keep_events(np.isin(test.activities, few.activities)[test.codes])
    assert brier(fitted("auto", few), test) < 1.02 * brier(fitted("context", few), test)


def test_six_hundred_activities_and_a_sample_of_cases(monkeypatch):
    monkeypatch.setattr(encoder, "MAX_PAIRS", 5_000)
    rng = np.random.default_rng(0)
    walks = (rng.integers(600, size=(900, 1)) + rng.integers(1, 3, (900, 12)).cumsum(axis=1)) % 600
    log = EventLog.from_traces(walks.astype(str).tolist())
    log = replace(log, times=ranges(0, log.lengths) * 1_000_000)
    model, test = fitted("auto", log.take(np.arange(800))), log.take(np.arange(800, 900))
    assert "trees grown on a sample of" in model.summary_
    assert brier(model, test) < 0.6  # 1/2 at each step and 1 at the start, at best


@given(st.integers(0, 999), st.booleans())
def test_a_tree_finds_the_split_that_brute_force_finds(seed, categorical):
    rng = np.random.default_rng(seed)
    binned, gradients = rng.integers(1, 6, (80, 3)).astype(np.uint8), rng.integers(-8, 9, 80) / 8
    packed = (gradients * growing.SCALE).astype(np.int64) * 2**32 + growing.SCALE
    growth = growing.TreeSettings(
        leaves=2, learning_rate=1.0, l2=0.0, min_hessian=1.0, smoothing=0.0
    )
    pairs, features = np.arange(80, dtype=np.uint32), np.arange(3, dtype=np.uint32)
    tree = growing.grow(
        binned, pairs, packed, features, np.full(3, 6), np.full(3, categorical), growth
    )
    scores = np.zeros(80)
    trees.add_scores(tree, binned, scores)

    subsets = range(1, 31) if categorical else (1, 3, 7, 15)
    sides = [(bits >> (column - 1)) % 2 == 1 for column in binned.T for bits in subsets]
    best = min(sum(gradients[part].var() * part.sum() for part in (side, ~side)) for side in sides)
    assert np.square(gradients + scores).sum() == pytest.approx(best, rel=1e-5)


def test_the_blend_is_the_optimum_that_scipy_finds():
    rng = np.random.default_rng(0)
    members, rest = rng.normal(size=(2, 900)), np.full(300, 0.1)
    odds = np.column_stack((np.exp(members[0]).reshape(300, 3), rest))
    happened = rng.multinomial(1, odds / odds.sum(axis=1, keepdims=True))[:, :3] == 1
    blank = encoder.Examples(*[None] * len(encoder.Examples._fields))
    examples = blank._replace(offsets=np.arange(301) * 3, rest=rest, happened=happened.ravel())

    def loss(weights):
        scores = (weights[:2] @ members + weights[2]).reshape(300, 3)
        prior = blend.PRIOR_PRECISION / 2 * np.square(weights - [0.5, 0.5, 0]).sum()
        return np.log(np.exp(scores).sum(axis=1) + rest).sum() - scores[happened].sum() + prior

    found = blend.blend_weights(examples, np.ones(300, np.bool_), members, (0.5, 0.5))
    np.testing.assert_allclose(found, minimize(loss, np.zeros(3)).x, atol=1e-3)


def test_a_column_that_now_holds_text_is_read_cell_by_cell():
    column = Column("dated", DATE, np.empty(0, np.int64))
    values, unseen = column.read(pl.Series(["1970-01-02", "soon", None]))
    np.testing.assert_array_equal(values, [86_400, np.nan, np.nan])
    assert unseen.tolist() == [False, True, False]


@pytest.mark.parametrize(
    ("kind", "texts"),
    [
        (DATE, [f"13/01/{1700 + n}" for n in range(300)]),
        (NUMBER, [f"{n},5" for n in range(300)]),
    ],
)
def test_a_cell_is_read_alike_among_any_number_of_others(kind, texts):
    column = Column("value", kind, np.empty(0, np.int64))
    values, unseen = column.read(pl.Series([*texts, "01/02/2024"]))
    assert np.flatnonzero(unseen).tolist() == [300]
    assert values[299] == column.read(pl.Series(texts[-1:]))[0][0]
