"""New logs and single cases are read as the training log was."""

from datetime import date, datetime

import numpy as np
import polars as pl
import pytest
from forecasting_support import ENDINGS, assert_refused, lines, tickets
from polars.testing import assert_frame_equal

import casecast as cc
from casecast.errors import InputError, UsageError

STEPS = pl.DataFrame({"case": "1", "activity": ["a", "b"]})
TIMES = pl.Series(["2024-01-01 09:30", "2024-01-02 10:45"])
FORMS = {
    "an unusual name": {"When": TIMES},
    "a date and a clock": {"Date": TIMES.str.head(10), "Time": TIMES.str.tail(5)},
    "milliseconds": {"timestamp": pl.Series(["1701011200000", "1701011300000"])},
}


def trained(frame, **options):
    return cc.train(cc.read_log(frame, **options), "markov1")


@pytest.mark.parametrize("form", FORMS)
def test_rows_of_the_training_log_keep_their_times_as_events(form):
    frame = STEPS.with_columns(**FORMS[form])
    given = trained(frame).log_of([frame.to_dicts()])
    assert given.times.tolist() == cc.read_log(frame).times.tolist()


def test_a_new_column_does_not_take_the_place_of_the_guessed_time():
    frame = STEPS.with_columns(When=TIMES)
    log = trained(frame).read_log(frame.with_columns(Date=pl.lit("2025-01-01")))
    assert log.times.tolist() == cc.read_log(frame).times.tolist()


@pytest.mark.parametrize("role", ["case", "activity", "timestamp"])
def test_an_empty_cell_does_not_give_the_role_to_another_column(role):
    frame = STEPS.with_columns(timestamp=TIMES).with_columns(own=pl.col(role))
    model = trained(frame, **{role: "own"})
    with pytest.raises(InputError, match="row 2"):
        model.read_log(frame.with_columns(own=pl.Series([frame["own"][0], None])))


def test_dropping_bad_rows_does_not_hide_another_order_of_day_and_month():
    def dated(*dates):
        return STEPS.with_columns(date=pl.Series(dates))

    model = trained(dated("02/01/2024", "13/01/2024"), drop_bad_rows=True)
    log = model.read_log(dated("01/02/2024", "01/13/2024"))
    assert log.times.tolist() == cc.read_log(dated("2024-01-02", "2024-01-13")).times.tolist()
    assert model.read_log(dated("02/01/2024", "03/01/2024")).times[0] == log.times[0]


def test_only_the_absent_column_is_guessed():
    frame = STEPS.with_columns(kind=pl.Series(["x", "y"]), When=TIMES)
    model = trained(frame, activity="kind")
    log = model.read_log(frame.rename({"When": "timestamp"}))
    assert list(log.traces()) == [("x", "y")]
    assert "lacks 'When'" in log.notes[0]
    with pytest.raises(UsageError, match="no column 'kind'"):
        model.read_log(frame.drop("kind", "activity"))


def test_a_frame_is_not_taken_for_a_case(model):
    frame = pytest.importorskip("pandas").DataFrame(STEPS.to_dicts())
    with pytest.raises(InputError, match="not a frame"):
        model.predict_proba(frame)


@pytest.mark.parametrize(
    ("options", "before", "after"),
    [
        ({"encoding": "cp1252"}, {"encoding": "cp1252"}, {"encoding": "cp1252"}),
        ({"encoding": "cp1252"}, {"encoding": "cp1252"}, {}),
        ({"encoding": "utf-16-le"}, {"encoding": "utf-16-le"}, {"encoding": "utf-16-le"}),
        ({"separator": "~"}, {"separator": "~"}, {"separator": "~"}),
        ({"separator": ";"}, {"separator": ";"}, {}),
        ({"timestamp_format": "%d.%m.%Y"}, {"day": "02.01.2024"}, {"day": "02.01.2024"}),
        ({"timestamp_format": "%d.%m.%Y"}, {"day": "02.01.2024"}, {}),
        ({}, {"day": "13/01/2024"}, {"day": "02/01/2024"}),
        ({}, {"day": "13/01/2024"}, {}),
    ],
)
def test_saved_settings_apply_unless_the_file_differs(options, before, after, tmp_path):
    def saved(encoding="utf-8", separator=",", day="2024-01-02"):
        text = f"case,activity,date\n1,Prüfung,{day}\n".replace(",", separator)
        (tmp_path / "log.csv").write_text(text, encoding)
        return tmp_path / "log.csv"

    log = trained(saved(**before), **options).read_log(saved(**after))
    assert log.to_polars().rows() == [("1", "Prüfung", datetime(2024, 1, 2))]


@pytest.mark.parametrize("saved", ["%d/%m/%Y %H:%M", "day-first"])
@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (["01/03/2024 10:00", "02/03/2024"], ["2024-03-01 10:00", "2024-03-02 00:00"]),
        (["03/01/2024 10:00", "03/14/2024 10:00"], ["2024-03-01 10:00", "2024-03-14 10:00"]),
        (["pending"] * 150 + ["01/03/2024 10:00"], ["2024-03-01 10:00"]),
        (["1709287200"], ["2024-03-01 10:00"]),
    ],
)
def test_a_saved_date_format_gives_way_only_to_a_better_reading(saved, written, meant):
    def dated(dates):
        return pl.DataFrame({"case": "1", "activity": "a", "date": dates})

    model = trained(dated(["02/01/2024 09:00"]), timestamp_format=saved, drop_bad_rows=True)
    assert model.read_log(dated(written)).times.tolist() == cc.read_log(dated(meant)).times.tolist()


def test_a_saved_sheet_is_read_while_it_holds_a_log(tmp_path):
    def workbook(**sheets):
        book = pytest.importorskip("openpyxl").Workbook()
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "log.xlsx")
        return tmp_path / "log.xlsx"

    a, b = ([("case", "activity"), (1, name)] for name in "ab")
    model = trained(workbook(Mar=b, Jan=a), sheet="jan")
    assert model.read_log(workbook(Mar=b, Jan=a)).activities == ("a",)
    for sheets in ({"Mar": b}, {"Jan": [("See March",)], "Mar": b}):
        log = model.read_log(workbook(**sheets))
        assert log.activities == ("b",) and "the sheet 'Mar'" in log.notes[0]


def test_a_model_trained_on_a_table_reads_xes(tmp_path):
    frame = pl.DataFrame({"ref": "1", "what": ["a", "b"], "When": TIMES})
    model = trained(frame, case="ref", activity="what")
    cc.write_log(model.read_log(frame), tmp_path / "log.xes")
    assert_frame_equal(
        model.read_log(tmp_path / "log.xes").to_polars(), model.read_log(frame).to_polars()
    )


def test_a_bad_cell_is_named_under_saved_settings():
    model = trained(STEPS.with_columns(date=pl.Series(["02/01/2024", "13/01/2024"])))
    bad = STEPS.with_columns(date=pl.Series(["02/01/2024", "soon"]))
    with pytest.raises(InputError, match="row 2: the event has an unreadable time, 'soon'"):
        model.read_log(bad)


def test_options_of_predict_replace_saved_ones_with_their_defaults(cli, tmp_path):
    log, model = tmp_path / "log.csv", tmp_path / "model"
    log.write_text("case,activity,lifecycle\n1,a,start\n1,a,complete\n,b,complete\n")
    saved = "--lifecycle", "all", "--drop-bad-rows"
    assert cli("train", log, "--method", "markov1", *saved, "-o", model).status == 0
    assert lines(cli("predict", model, log, "--json"))[0]["position"] == 2
    assert lines(cli("predict", model, log, "--json", "--lifecycle", "auto"))[0]["position"] == 1
    assert_refused(cli("predict", model, log, "--no-drop-bad-rows"), "line 4")


def test_predict_takes_the_rule_as_the_command_does(model, export):
    parts = {"ends_with": f"{ENDINGS},Send invoice", "dormant_after": "5d"}
    table = model.predict(export, **parts)
    assert_frame_equal(table, model.predict(export, rule=cc.CaseRule(**parts)))
    assert len(table) < len(model.predict(export))


def test_moments_and_deadlines_may_be_of_other_types(model, export):
    table = model.predict(
        export, as_of=np.datetime64("2025-10-01"), deadline=np.timedelta64(3, "D")
    )
    assert_frame_equal(table, model.predict(export, as_of="2025-10-01", deadline="3d"))
    with pytest.raises(UsageError, match="like 30d"):
        model.predict(export, deadline=30)
    one = cc.backtest(
        tickets(60, 100), risk_of="Close", ends_with="Close", mornings=date(2024, 3, 1)
    )
    assert one["morning"].to_list() == ["2024-03-01T00:00:00", "all"]


def test_a_parquet_log_can_be_asked_for_paths(model, export, tmp_path):
    cc.write_log(export, tmp_path / "log.parquet")
    table = model.predict_parquet(tmp_path / "log.parquet", path=True)
    assert_frame_equal(table, model.predict(export, path=True))


@pytest.mark.parametrize("as_of", [None, "2024-01-03"])
def test_a_case_that_has_only_started_is_forecast(tmp_path, as_of):
    rows = [("1", "start", 1), ("1", "complete", 2), ("2", "start", 8)]
    rows += [("3", "start", 2), ("3", "complete", 9)]
    frame = pl.DataFrame(
        [(case, "a", stage, date(2024, 1, day)) for case, stage, day in rows],
        ["case", "activity", "lifecycle", "timestamp"],
        orient="row",
    )
    frame.write_parquet(tmp_path / "log.parquet")
    log = cc.read_log(frame)
    assert "Left out 1 case without a complete event." in log.notes
    model = cc.train(log, "markov1")
    assert model.predict_proba([])[cc.END] == 0
    asked = {"as_of": as_of, "hindsight": True, "all_cases": True}
    table = model.predict(frame, **asked)
    assert table["case"].to_list() == (["1", "3"] if as_of else ["1", "2", "3"])
    assert_frame_equal(model.predict_parquet(tmp_path / "log.parquet", **asked), table)
