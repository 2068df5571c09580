"""Classifiers, prefix tables, and the checks on a user's own predictor."""

from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    StackingClassifier,
)
from sklearn.linear_model import LinearRegression, RidgeClassifier
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

import casecast as cc
from casecast.eventlog.prefixes import last_codes
from casecast.predictors.markov import MarkovPredictor

LOG = cc.simulate_orders(80)
TARGETS = ("next_activity", "remaining_days")


def results(methods, log=LOG, **options):
    table = cc.compare(log, methods, repeats=1, **options).table
    return {row["method"]: row for row in table.to_dicts()}


def test_a_table_by_hand():
    day = [datetime(2024, 1, 1) + timedelta(days) for days in range(6)]
    events = {
        "case": ["1", "1", "1", "2", "2"],
        "activity": ["order", "END", "pay", "order", "END"],
        "timestamp": [day[0], day[1], day[4], day[2], day[5]],
        "hour": ["x", "y", "x", "y", "z"],
    }
    table = cc.prefix_table(
        pl.DataFrame(events), use_columns="hour", rule=cc.CaseRule(ends_with="pay")
    )
    assert table.select("case", "last activity", "hour_", "previous hour", *TARGETS).rows() == [
        ("1", None, None, None, "order", None),
        ("1", "order", "x", None, "END", 4.0),
        ("1", "END", "y", "x", "pay", 3.0),
        ("1", "pay", "x", "y", "END_", 0.0),
        ("2", None, None, None, "order", None),
        ("2", "order", "y", None, "END", None),
    ]


def test_features_stay_the_same_without_the_future():
    train, test = cc.split_log(LOG)
    rows = cc.Prefixes(np.arange(len(test)), np.full(len(test), 2))
    cut = test.keep_events(np.concatenate([np.arange(n) < 2 for n in test.lengths]))
    whole, blind = (cc.prefix_table(log, rows, like=train) for log in (test, cut))
    assert whole.drop(TARGETS).equals(blind.drop(TARGETS))
    assert whole.schema == cc.prefix_table(train).schema


@pytest.mark.parametrize("options", [{"seed": 3}, {"split": "temporal"}, {"folds": 4}], ids=str)
def test_the_split_is_that_of_compare(options):
    train, test = cc.split_log(LOG, **options)
    run = cc.compare(LOG, "markov1", **options).runs[0]
    assert len(cc.prefix_table(test, like=train)) == run.predictions
    assert MarkovPredictor(1).fit(train).predict(test, test.rows()) == pytest.approx(
        run.predictor.predict(test, test.rows())
    )


def test_a_tree_on_the_last_activity_is_a_markov_model():
    last = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["last activity"]))
    found = results({"tree": make_pipeline(last, DecisionTreeClassifier()), "markov": "markov1"})
    assert found["tree"]["brier"] == pytest.approx(found["markov"]["brier"])


def test_classifiers_of_every_kind_beat_the_flower():
    traces = [*LOG.traces(), *((f"rare {n}",) for n in range(4))]
    boosting = HistGradientBoostingClassifier(max_iter=5, early_stopping=True)
    stack = StackingClassifier([("bayes", MultinomialNB())], MultinomialNB(), cv=2)
    for log, methods in (
        (LOG, [MultinomialNB, RidgeClassifier(), RandomForestClassifier(5), stack]),
        (cc.EventLog.from_traces(traces), [boosting]),
    ):
        *ours, flower = results([*methods, "flower"], log).values()
        assert flower["method"] == "flower"
        assert all(row["error"] is None and row["uses_attributes"] == (log is LOG) for row in ours)
    with pytest.raises(cc.CasecastError, match="no classifier"):
        cc.compare(LOG, LinearRegression())


def test_a_classifier_is_seeded_and_answers_bare_names_from_control_flow():
    forest, case = RandomForestClassifier(5), next(LOG.traces())[:2]
    plain = cc.train(LOG, forest, control_flow_only=True).predict_proba(case)
    assert cc.train(LOG, forest).predict_proba(case) == plain
    assert not hasattr(forest, "classes_")


class Lookup:
    """What followed a key in training."""

    def __init__(self, key, noise=0.0):
        self.key, self.noise, self.rng = key, noise, np.random.default_rng(0)

    def fit(self, log):
        self.counts = np.full((64, len(log.activities) + 1), 0.01)
        np.add.at(self.counts, (self.key(log, log.rows()), log.targets(log.rows())), 1)
        return self

    def predict(self, log, rows):
        counts = self.counts[self.key(log, rows)]
        counts *= 1 + self.noise * self.rng.random(counts.shape)
        return counts / counts.sum(axis=1, keepdims=True)


def off_by_one(log, rows):
    return log.codes[np.minimum(log.offsets[rows.case] + rows.position, len(log.codes) - 1)]


def steps_left(log, rows):
    return np.minimum(log.lengths[rows.case] - rows.position, 9)


def masked(log, rows):
    last = log.codes[log.offsets[rows.case] + np.maximum(rows.position - 1, 0)]
    return np.where(rows.position > 0, last, -1)


def weekday(log, rows):
    if log.times is None:
        return np.zeros_like(rows.case)
    days = log.times[log.offsets[rows.case] + rows.position - 1] // 86_400_000_000
    return np.where(rows.position > 0, days % 7, 7)


@pytest.mark.parametrize("noise", [0, 0.2])
def test_a_predictor_that_reads_the_future_is_not_ranked(noise):
    keys = off_by_one, steps_left, last_codes, masked
    found = results({key.__name__: Lookup(key, noise) for key in keys})
    assert "reads the future" in found["off_by_one"]["error"]
    assert "reads the future" in found["steps_left"]["error"]
    for honest in (found["last_codes"], found["masked"]):
        assert (honest["error"], honest["uses_attributes"]) == (None, False)


def test_reading_times_is_marked_and_can_be_switched_off():
    methods = {"own": Lookup(weekday)}
    assert results(methods)["own"]["uses_attributes"]
    plain = results(methods, control_flow_only=True)["own"]
    assert not plain["uses_attributes"]
    assert plain["brier"] == results(methods, replace(LOG, times=None))["own"]["brier"]


def test_ignored_columns_are_hidden():
    seen = set()

    def key(log, rows):
        seen.update(log.event_attributes.columns, log.case_attributes.columns)
        return last_codes(log, rows)

    results(Lookup(key), ignore_columns="amount")
    model = cc.train(LOG, Lookup(key), ignore_columns="amount")
    assert (model.name, model.predictor.noise) == ("Lookup", 0)
    assert seen == {"org:resource"}
