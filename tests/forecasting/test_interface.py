"""The Python interface: frames, keywords, rules and predictors of one's own."""

from datetime import timedelta
from importlib.util import find_spec

import numpy as np
import polars as pl
import pytest
from forecasting_support import ENDINGS, tickets
from polars.testing import assert_frame_equal

import casecast as cc
from casecast.errors import UsageError


class Frequencies:
    def fit(self, log):
        counts = np.bincount(log.targets(log.rows()), minlength=len(log.activities) + 1)
        self.rates_ = counts / counts.sum()
        return self

    def predict(self, log, rows):
        return np.tile(self.rates_, (len(rows.case), 1))


def test_a_frame_stands_for_its_log(tmp_path):
    log = tickets(60, 100)

    def results(given):
        cc.write_log(given, tmp_path / "log.csv")
        return [
            pl.read_csv(tmp_path / "log.csv"),
            cc.map_activities(given, {"Open": "New"}).to_polars(),
            cc.train(given, "markov1", ends_with="Close").predict(given, risk_of="Escalate"),
            cc.compare(given, "markov1").table.select("brier"),
            cc.compare({"one": given}, "markov1").table.select("brier"),
            cc.backtest(given, risk_of="Escalate", ends_with="Close", mornings=1),
        ]

    of_log = results(log)
    for frame in [log.to_polars(), *([log.to_pandas()] if find_spec("pandas") else [])]:
        for ours, expected in zip(results(frame), of_log, strict=True):
            assert_frame_equal(ours, expected)


def test_a_frame_is_forecast_under_the_columns_of_training():
    frame = pl.DataFrame({"ref": "1", "what": ["a", "b"], "activity": ["x", "y"]})
    model = cc.train(cc.read_log(frame, case="ref", activity="what"), "markov1")
    assert model.predict(frame.head(1))["next:b"].to_list() == [1.0]


def test_a_path_is_not_taken_for_a_log(model):
    for call in (cc.train, cc.compare, model.predict):
        with pytest.raises(UsageError, match="read_log"):
            call("orders.csv")


def test_a_misspelt_keyword_is_refused_by_name(model, export):
    with pytest.raises(TypeError, match=r"predict\(\).*'risk'"):
        model.predict(export, risk="Cancel order")


def test_errors_name_keywords_in_python_and_flags_in_commands(model, export, predict):
    with pytest.raises(UsageError, match=r"^`within` needs `risk_of`"):
        model.predict(export, within="3d")
    assert "error: --within needs --risk-of," in predict("--within", "3d").err


def test_a_rule_is_built_from_what_users_type():
    log = cc.EventLog.from_traces([["Open", "Close ticket"], ["Open", "Close"], ["ticket"]])
    assert cc.CaseRule(ends_with="Close ticket").mark(log).finished.tolist() == [True, False, False]
    with pytest.raises(UsageError, match="read_log"):
        cc.CaseRule(ends_with="Close").mark(log.to_polars())
    with pytest.raises(UsageError, match="did you mean 'Close ticket'"):
        cc.CaseRule(ends_with="Close tiket").mark(log)
    for wrong in ({"dormant_after": 30}, {"dormant_after": "soon"}, {"ends_with": [1]}):
        with pytest.raises(UsageError):
            cc.CaseRule(**wrong)


def test_a_rule_takes_a_length_of_time_as_text(model, export):
    table = model.predict(export, rule=cc.CaseRule(dormant_after="2d"), remaining_time=True)
    everything = model.predict(export, remaining_time=True)
    assert 0 < len(table) < len(everything)
    assert_frame_equal(table, everything.filter(pl.col("idle_days") <= 2))
    assert len(model.predict(export, dormant_after=timedelta(days=2))) == len(table)


@pytest.mark.parametrize("number", [20251001, np.int64(20251001), 20251001.0])
def test_a_number_is_no_timestamp(number, model, export):
    with pytest.raises(UsageError, match="`as_of` takes a date"):
        model.predict(export, as_of=number)
    with pytest.raises(UsageError, match="`as_of` takes a date"):
        cc.train(export, "markov1", as_of=number)


def test_numpy_integers_count_as_integers(tmp_path):
    log = tickets(60, 100)

    def results(two):
        model = cc.train(log, "context", ends_with="Close", seed=two)
        model.save(tmp_path / "model")
        compared = cc.compare(log, "akom", repeats=two, seed=two, threads=two)
        return [
            cc.backtest(log, risk_of="Close", ends_with="Close", mornings=two, top=two, seed=two),
            cc.load(tmp_path / "model").predict(log, risk_of="Close", top=two),
            compared.repeats.select("seed", "brier"),
            cc.simulate_orders(two, seed=two).to_polars(),
        ]

    for ours, expected in zip(results(np.int64(2)), results(2), strict=True):
        assert_frame_equal(ours, expected)
    with pytest.raises(UsageError, match=r"`mornings` is 2\.5"):
        cc.backtest(log, risk_of="Close", ends_with="Close", mornings=2.5)


def test_training_leaves_the_callers_predictor_alone():
    own = Frequencies()
    first = cc.train(cc.EventLog.from_traces([["a"]]), own)
    cc.train(cc.EventLog.from_traces([["a", "b", "c"]]), own)
    assert vars(own) == {}
    assert first.predict_proba([]) == {"a": 0.5, cc.END: 0.5}


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda chances: chances[:, :1], "shape"),
        (lambda chances: chances[0], "shape"),
        (lambda chances: [dict(enumerate(row)) for row in chances], "shape"),
        (lambda chances: chances * 2, "no distribution"),
        (lambda chances: chances * np.nan, "no distribution"),
    ],
)
def test_training_checks_what_a_predictor_gives(spoil, words):
    class Faulty(Frequencies):
        def predict(self, log, rows):
            return spoil(super().predict(log, rows))

    with pytest.raises(UsageError, match=words):
        cc.train(cc.EventLog.from_traces([["a", "b"]]), Faulty())


def test_a_predictor_that_cannot_be_copied_is_told_why():
    own = Frequencies()
    own.library = np
    with pytest.raises(UsageError, match="__deepcopy__"):
        cc.train(cc.EventLog.from_traces([["a"]]), own)


def test_compare_takes_the_rule_for_open_cases():
    log = cc.EventLog.from_traces([["a", "b"], ["a"]] * 20)
    assert cc.compare(log, "markov1").table["brier"].item() > 0.01
    assert cc.compare(log, "markov1", ends_with="B").table["brier"].item() == 0


def test_compare_checks_columns_as_train_does(export):
    for call in (cc.train, cc.compare):
        with pytest.raises(UsageError, match="did you mean 'org:resource'"):
            call(export, "boosted", ignore_columns="org:resorce", ends_with=ENDINGS)


def test_a_case_gets_the_same_answers_alone_as_in_a_batch(model, export):
    options = {"risk_of": "Send payment reminder", "remaining_time": True, "path": True}
    options |= {"reasons": True, "as_of": np.datetime64(int(export.times.max()), "us")}
    options["as_of"] = f"{options['as_of']}Z"
    batch = model.predict(export, **options).head(25)
    places = [export.case_ids.index_of(case) for case in batch["case"]]
    alone = pl.concat(model.predict(export.take(np.array([place])), **options) for place in places)
    assert_frame_equal(alone, batch, check_exact=True)
