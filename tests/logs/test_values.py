"""Values stay what they were, and no row is lost in silence."""

import subprocess
import sys
import uuid
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal

import polars as pl
import pytest

import casecast as cc
from casecast.errors import InputError
from casecast.formats.events import excel
from casecast.formats.logs import read_without_attributes
from casecast.formats.shares import plan_shares

openpyxl = pytest.importorskip("openpyxl")
pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")

NOON = datetime(2024, 5, 20, 12)


def times(log):
    return log.to_polars()["time:timestamp"].to_list()


@pytest.mark.parametrize("space", [" ", "\u00a0", "\u202f", ""])
def test_spanish_halves_of_the_day(read, space):
    rows = f"1,a,20/05/2024 12:30:00 a.{space}m.\n1,b,20/05/2024 4:05:00{space}p.{space}m.\n"
    log = read("case,activity,time\n" + rows)
    assert times(log) == [datetime(2024, 5, 20, 0, 30), datetime(2024, 5, 20, 16, 5)]
    assert times(read("case,activity,date,time\n" + rows.replace("2024 ", "2024,"))) == times(log)


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_a_byte_order_mark_names_utf16(read, encoding):
    assert read("\ufeffcase\tactivity\r\n1\tŻądanie\r\n".encode(encoding)).activities == (
        "Żądanie",
    )


def xes(**columns):
    traces = (
        f'<trace><string key="concept:name" value="{case}"/><event>'
        '<string key="concept:name" value="a"/><date key="time:timestamp" value="2024-01-01"/>'
        + "".join(f'<string key="{k}" value="{v}"/>' for k, v in zip(columns, row, strict=True))
        + "</event></trace>"
        for case, row in enumerate(zip(*columns.values(), strict=True))
    )
    return f"<log>{''.join(traces)}</log>"


def test_xes_strings_stay_as_written(read, tmp_path):
    columns = {
        "release": ["2.50", "2.5"],
        "call": ["+3312", "+3313"],
        "part": ["8-", "(9)"],
        "mark": ["NA", "2"],
        "flag": ["True", "false"],
        "day": ["20/05/2024", "21/05/2024"],
    }
    cc.write_log(read(xes(**columns)), tmp_path / "out.xes")
    assert cc.read_log(tmp_path / "out.xes").event_attributes.to_dict(as_series=False) == columns


def test_models_still_learn_from_strings_that_are_amounts(read):
    from casecast.forecasting.reading import Column

    log = read(
        xes(
            amount=[str(50 * n) for n in range(30)],
            due=[f"2024-05-{n % 3 + 1:02}" for n in range(30)],
            clause=[f"1.{n}" for n in range(30)],
            grade=["1", "2", "3"] * 10,
        )
    )
    kinds = [Column.of(log, name).kind for name in log.event_attributes.columns]
    assert kinds == ["number", "date", "category", "category"]


@pytest.mark.parametrize(
    ("first", "dtype"),
    [
        *((date, pl.Datetime) for date in ("NULL", "Sunday, 3 March 2024")),
        *((date, pl.Datetime) for date in ("März 3, 2024", "1. März 2024", "3 août 2024")),
        ("task-2024-03", pl.Categorical),
    ],
)
def test_an_attributes_first_date_may_have_any_word(read, first, dtype):
    log = read(f'case,activity,due\n1,a,"{first}"\n1,b,4 March 2024\n', timestamp="none")
    assert log.event_attributes["due"].dtype == dtype


def test_strings_that_are_dates_can_finish_a_case(read):
    log = read(xes(closed=["02/01/2023", "NULL", "13/01/2023"]))
    assert cc.CaseRule(finished="closed").mark(log).finished.tolist() == [True, False, True]


@pytest.mark.parametrize("separator", "\t;,")
@pytest.mark.parametrize("when", ["|2024-05-20 10:00", ""])
def test_rows_between_stray_quotes_are_not_lost(read, separator, when):
    rows = [
        "case|activity|remark" + "|time" * bool(when),
        "1|a|fine",
        '1|b|"asap',
        "2|a|ok",
        '2|b|19"',
    ]
    text = "\n".join([rows[0], *(row + when for row in rows[1:])]).replace("|", separator)
    with pytest.raises(InputError, match="line 3: a quote opens a cell that swallows"):
        read(text)
    with pytest.raises(InputError, match="line 5: a quote opens"):
        read(text.replace("\n", "\r\r\n"))


@pytest.mark.parametrize("remark", ["Hi,\nred,green,blue,pink\nbye", "Hi\nyes, no, or, maybe"])
def test_a_remark_of_several_lines_is_one_cell(read, remark):
    log = read(f'case,activity,time,remark\n1,a,2024-05-20,"{remark}"\n1,b,2024-05-21,x\n')
    assert log.event_attributes["remark"].to_list() == [remark, "x"]


@pytest.fixture
def workbook(tmp_path):
    def save(epoch=None, **sheets):
        book = openpyxl.Workbook()
        book.epoch = epoch or book.epoch
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "log.xlsx")
        return tmp_path / "log.xlsx"

    return save


@pytest.mark.parametrize("epoch", [None, datetime(1904, 1, 1)])
@pytest.mark.parametrize("title", [[], [[], [None, "Report"], []]])
def test_excel_keeps_durations_and_digits(workbook, epoch, title):
    short, long = timedelta(minutes=45), timedelta(hours=50)
    header = ("case", "activity", "Day", "Hour", "effort", "pause", "rate", "share", "bell", "room")
    rows = [
        (7, "b", date(2024, 5, 20), time(9, 15), short, long, 2.5e-12, "n/a", time(8), "007"),
        (7, "a", date(2024, 5, 20), time(0), long, "n/a", 0.1234567890123, 3e-11, time(17, 30), 7),
    ]
    path = workbook(epoch, Log=title + [(None,) * bool(title) + row for row in (header, *rows)])
    log = cc.read_log(path, timestamp="Day+Hour")
    assert times(log) == [datetime(2024, 5, 20), datetime(2024, 5, 20, 9, 15)]
    assert log.case_ids.to_list() == ["7"]
    assert log.event_attributes.rows() == [
        (180_000, None, 0.1234567890123, 3e-11, "17:30:00", "7"),
        (2_700, 180_000, 2.5e-12, None, "08:00:00", "007"),
    ]


def test_an_excel_number_has_no_thousands_mark(workbook):
    rows = [("case", "activity", "fee", "weight"), (1, "a", "3,5", 1.125), (1, "b", "4,25", 2.375)]
    assert cc.read_log(workbook(Log=rows)).event_attributes.rows() == [(3.5, 1.125), (4.25, 2.375)]


def test_rows_go_on_in_later_sheets(workbook, monkeypatch):
    header, first = ("case", "activity", "time", "remark"), (1, "a", NOON, "x")
    more = [(1, "b", NOON + timedelta(1), "y"), (2, "a", NOON)]
    others = {"Costs": [("a", 5), ("b", 7)], "About": [("Made", "by", NOON)]}
    log = cc.read_log(workbook(One=[header, first], Two=more, Three=[(3, "a", NOON)], **others))
    assert list(log.traces()) == [("a", "b"), ("a",), ("a",)]
    assert "Its rows go on in 'Two', 'Three'." in log.notes
    with pytest.raises(InputError, match="row 3 of 'Two': the event has no case"):
        cc.read_log(workbook(One=[header, first], Two=[*more, (None, "a", NOON)]))
    path = workbook(One=[header, first], Two=[header, *more])
    with pytest.raises(InputError, match="logs on the sheets 'One', 'Two'"):
        cc.read_log(path)
    monkeypatch.setattr(excel, "_FULL_SHEETS", (2,))
    assert len(cc.read_log(path).codes) == 3


@pytest.fixture
def parquet(tmp_path):
    def save(**columns):
        table = pa.table({"case": ["1", "1"], "activity": ["a", "b"]} | columns)
        pq.write_table(table, tmp_path / "log[1].parquet")
        return tmp_path / "log[1].parquet"

    return save


def test_parquet_with_a_fixed_offset(parquet, tmp_path):
    local = NOON.replace(tzinfo=timezone(-timedelta(hours=3, minutes=30)))
    path = parquet(
        timestamp=pa.array([local] * 2, pa.timestamp("ns", "-03:30")),
        due=pa.array([local, None], pa.timestamp("ms", "+05:45")),
    )
    # In a process of its own, which has not been told yet to accept such zones.
    command = [sys.executable, "-m", "casecast", "convert", path, "-o", tmp_path / "out.csv"]
    assert "panic" not in subprocess.run(command, capture_output=True, text=True, check=True).stderr
    for log in (cc.read_log(tmp_path / "out.csv"), plan_shares(path, 1).read(0).log):
        assert times(log) == [datetime(2024, 5, 20, 15, 30, tzinfo=UTC)] * 2
        assert log.utc_offsets.tolist() == [-12_600] * 2
        assert log.event_attributes["due"].to_list() == [local, None]


def test_bytes_are_text_or_ids(parquet):
    key = uuid.UUID("123e4567-e89b-42d3-a456-426614174000")
    path = parquet(
        case=pa.array([key.bytes] * 2, pa.uuid()),
        activity=[b"sixteen letters!", "受付 é 😀".encode()],
        digest=[b"\xed\xa0\x80", None],
    )
    for source in (path, pl.read_parquet(path, glob=False), pq.read_table(path).to_pandas()):
        log = cc.read_log(source)
        assert log.case_ids.to_list() == [str(key)]
        assert list(log.traces()) == [("sixteen letters!", "受付 é 😀")]
        assert log.event_attributes["digest"].to_list() == ["eda080", None]


def test_decimals_keep_their_digits_or_are_named(parquet):
    huge = pa.array([Decimal(1), Decimal(2)], pa.decimal256(60, 3))
    ids = pa.array([Decimal(10**20 + 1), Decimal(10**20 + 2)], pa.decimal128(38, 0))
    log = cc.read_log(parquet(total=huge, invoice_id=ids))
    assert "'total' (Decimal(precision=60, scale=3))" in log.notes[0]
    assert log.event_attributes.rows() == [(str(10**20 + 1),), (str(10**20 + 2),)]
    with pytest.raises(InputError, match=r"'case' of the type Decimal\(precision=60"):
        cc.read_log(parquet(case=huge))


@pytest.mark.parametrize(
    "dtype",
    [
        *(pa.float16(), pa.uint64(), pa.time32("s"), pa.time64("ns"), pa.date64(), pa.null()),
        *(pa.duration("s"), pa.binary(3), pa.large_binary(), pa.json_(), pa.decimal32(5, 2)),
        *(pa.timestamp("s", "+02:00"), pa.timestamp("us", "Asia/Kolkata"), pa.decimal256(20, 2)),
        *(pa.map_(pa.string(), pa.int8()), pa.dictionary(pa.int8(), pa.binary())),
    ],
    ids=str,
)
def test_a_valid_parquet_file_is_read(parquet, dtype):
    assert list(cc.read_log(parquet(extra=pa.nulls(2, dtype))).traces()) == [("a", "b")]


def test_reading_without_attributes_changes_nothing_else(tmp_path):
    (path := tmp_path / "log.csv").write_text(
        "case,activity,time,lifecycle,_SORTING,cost,case:size\n"
        "1,b,2024-05-01,complete,3,1.5,2.5\n"
        "1,a,2024-05-01,start,1,2.5,2.5\n"
        "1,a,2024-05-01,complete,2,3.5,2.5\n"
        "1,a,2024-05-01,complete,2,3.5,2.5\n"
        "2,a,2024-05-02,complete,1,ask,big\n"
        "3,a,2024-05-02,complete,1,1.5,3.5\n"
    )
    whole, bare = cc.read_log(path), read_without_attributes(path)
    assert list(bare.traces()) == list(whole.traces()) == [("a", "a", "b"), ("a",), ("a",)]
    assert bare.notes == whole.notes
    assert sum("stays text" in note or "repeated row" in note for note in bare.notes) == 3
    assert bare.event_attributes.width == bare.case_attributes.width == 0
