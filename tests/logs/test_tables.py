import csv
import gzip
import io
from datetime import date, datetime, time, timedelta, timezone

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from logs.samples import CSV, content

from casecast.errors import CasecastError, InputError
from casecast.formats.events import delimited
from casecast.formats.logs import read_log

HEADER, BODY = CSV.split("\n", 1)


def test_the_plain_file(read):
    assert content(read(CSV)) == {
        "cases": ["A", "B"],
        "traces": [("order", "pay"), ("order",)],
        "times": [1709366400000000, 1710410400000000, 1709285400000000],
        "offsets": None,
        "events": {"cost": [7.0, 1234.5, None]},
        "case attributes": {},
    }


SAVED = {
    "semicolons and decimal commas": CSV.replace(",", ";").replace("1234.5", "1.234,5"),
    "tabs": CSV.replace(",", "\t"),
    "bom": "\ufeff" + CSV,
    "crlf": CSV.replace("\n", "\r\n"),
    "cr": CSV.replace("\n", "\r"),
    "no last line end": CSV.rstrip(),
    "blank rows": "\n\n" + CSV.replace("\n", "\n,,,\n\n  \n"),
    "title": "Orders, 2024\nCase,all\n\n" + CSV,
    "padded title": "Orders,,,\n" + CSV,
    "separator hint": "sep=;\n" + CSV.replace(",", ";"),
    "index": "".join(f"{n or ''},{line}\n" for n, line in enumerate(CSV.splitlines())),
    "padding": CSV.replace(",", " ,\u00a0"),
    "padded quotes": CSV.replace(",pay,", ', "pay" ,'),
    "trailing separators": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "omitted last cell": CSV.replace(",\n", "\n"),
    "joined files": CSV.replace("A,order", f"\ufeff{HEADER}\nA,order"),
    "wrapped header": '"Case\nID",activity,timestamp,cost\n' + BODY,
    "date and time apart": "case,activity,date,time,cost\n" + BODY.replace("T", ","),
    "unusual time column": "case,activity,when,cost\n" + BODY,
    "pm4py": "case:concept:name,concept:name,time:timestamp,cost\n" + BODY,
    "Disco": "Case ID,Activity,Complete Timestamp,cost\n" + BODY,
    "Celonis": "_CASE_KEY,ACTIVITY_EN,EVENTTIME,cost\n" + BODY,
    "Apromore": "Case_ID,Activity,End_Time,cost\n" + BODY,
    "bupaR": "CASE_concept_name,activity_id,timestamp,cost\n" + BODY,
    "SAP": "case,activity,date,time,cost\n"
    + BODY.replace("T", ",").replace("-", "").replace(":", ""),
    "text formulas": CSV.replace("A,", '="A",').replace("B,", '"=""B""",'),
    "gzip": gzip.compress(CSV.encode()),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_people_save_it(read, name):
    assert content(read(SAVED[name])) == content(read(CSV))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        (HEADER, "no rows"),
        ("a\n1\n", "only one column"),
        ("x,y\n1,2\n", r"no case column.*'x', 'y'.*`case`"),
        ("case,Case ID,activity\n1,2,a\n", r"'case', 'Case ID'.*`case`"),
        ("case,activity,activity\n1,a,b\n", "`activity`"),
        ("case,activity,timestamp,end\n1,a,2024-01-01,2024-01-02\n", "`timestamp`"),
        ("case,activity,date,End date\n1,a,2024-01-01,2024-01-02\n", "'End date', 'date'"),
        ("case,activity,ERDAT,CPUTM\n1,a,2024-01-01,10:00:00\n", r"`timestamp='ERDAT\+CPUTM'`"),
        ("case,activity\n1.23457E+15,a\n", "a spreadsheet has rounded"),
        (b"\x28\xb5\x2f\xfd", "not with gzip"),
        ("case,activity,x;case;activity\n1,a,x;1;b\n", "`separator`"),
        ('title\ncase,activity\n1,"a\nb"\n\n,c\n', "line 6: the event has no case"),
        (CSV.replace("pay", " "), "line 2: the event has no activity"),
        (CSV.replace("2024-03-01T09:30:00", ""), "line 3: the event has no time"),
        (CSV.replace("03-02", "02-30"), "line 4: .*unreadable time, '2024-02-30"),
        (CSV.replace("1234.5", "1234,5"), "line 2: the row has 5 cells"),
        (CSV.replace("B,order", 'B,"order'), "line 3: a quote is never closed"),
        ("case,activity,x\n1,a,b\n1,a", "truncated"),
        (gzip.compress(CSV.encode())[:-9], "truncated"),
        (CSV.replace("pay", "prüfen").encode("cp1252"), "`encoding`"),
        (CSV.encode("utf-32"), "`encoding`"),
        (CSV.encode("utf-16-le"), "`encoding`"),
        ("ocel:eid,ocel:activity\n1,a\n", "object-centric"),
        ('{"objectTypes": [], "events": []}', "object-centric"),
        (b"PAR1 and then nothing", "damaged Parquet"),
        (b"PK\x03\x04 and then nothing", "truncated or damaged"),
    ],
)
def test_a_defect_is_named(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize(
    "option",
    ["case", "activity", "timestamp", "timestamp_format", "separator", "encoding", "lifecycle"],
)
def test_a_wrong_option_is_named(read, option):
    with pytest.raises(CasecastError, match="'wrong'"):
        read(CSV, **{option: "wrong"})


def test_options_override_the_guesses(read):
    text = "x:y:timestamp\n1:zwölf:2024-01-02\n1:b:2024-01-01\n".encode("utf-16")
    log = read(text, case="X", activity="y", timestamp="none", separator=":", encoding="utf-16")
    assert list(log.traces()) == [("zwölf", "b")]


@pytest.mark.parametrize(
    ("header", "first", "second", "timestamp"),
    [
        ("time,Completed", "2024-01-02,yes", "2024-01-01,no", None),
        ("Date,Duration", "2024-01-02,00:10:00", "2024-01-01,00:20:00", None),
        ("time:timestamp,dateFinished", "2024-01-02,2024-02-01", "2024-01-01,2024-02-02", None),
        ("created", "1706709909", "1706709900", None),
        ("ERDAT,ERZET", "2024-01-01,10:00", "2024-01-01,09:00", "erdat+erzet"),
    ],
)
def test_the_time_is_told_from_its_lookalikes(read, header, first, second, timestamp):
    log = read(f"case,activity,{header}\n1,b,{first}\n1,a,{second}\n", timestamp=timestamp)
    assert list(log.traces()) == [("a", "b")]


@pytest.mark.parametrize(
    ("header", "events"),
    [("activity_instance_id,status", 1), ("n,registration_type", 1), ("n,status", 2)],
)
def test_a_status_is_a_lifecycle_only_as_bupar_writes_it(read, header, events):
    assert len(read(f"case,activity,{header}\n1,a,1,start\n1,a,1,complete\n").codes) == events


def test_a_frames_rarer_types():
    frame = pl.DataFrame(
        {"case": 1, "activity": "a", "took": timedelta(minutes=1), "at": time(9), "items": [[1]]}
    )
    assert content(read_log(frame))["events"] == {"took": [60.0], "at": ["09:00:00"]}


def test_bad_rows_are_dropped_on_request_and_counted(read):
    log = read(CSV + ",a,2024-01-01,\nC,a,never,\nC,a,later,\n", drop_bad_rows=True)
    assert content(log) == content(read(CSV))
    assert "Dropped 1 row with no case, from line 5." in log.notes
    assert "Dropped 2 rows with an unreadable time, from line 6." in log.notes


def test_identifiers_stay_text(read):
    ids = ["NA", "null", "007", "7", "7.0", "1e5", "100000", "1" * 20, "1" * 19 + "2"]
    log = read("case,activity,resource\n" + "".join(f"{id},{id},112\n" for id in ids))
    assert log.case_ids.to_list() == ids
    assert log.activities == tuple(sorted(ids))
    assert log.event_attributes["resource"][0] == "112"


def test_loose_accents_make_no_second_activity(read):
    assert read("case,activity\n1,pr\u00fcfen\n1,pru\u0308fen\n").activities == ("prüfen",)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1", "-2", "NA"], [1, -2, None]),
        (["1,5", "2"], [1.5, 2.0]),
        (["1,234.5", "1e-3"], [1234.5, 0.001]),
        (["(3.5)", "2-", "−1", "$4"], [-3.5, -2.0, -1.0, 4.0]),
        (["$4", "€4"], ["$4", "€4"]),
        (["1,234", "5"], ["1,234", "5"]),
        (["007", "7"], ["007", "7"]),
        (["1.2.10", "1.3.11"], ["1.2.10", "1.3.11"]),
        (["TRUE", "false"], [True, False]),
        (["13/01/2024", "01/02/2024"], [datetime(2024, 1, 13), datetime(2024, 2, 1)]),
        (["01/02/2024"], ["01/02/2024"]),
        (['5" disk', '"Big" order', "x"], ['5" disk', '"Big" order', "x"]),
    ],
)
def test_attribute_types(read, cells, values):
    rows = "".join(f"1\ta\t2024-01-01\t{cell}\n" for cell in cells)
    assert read("case\tactivity\ttime\tx\n" + rows).event_attributes["x"].to_list() == values


@pytest.mark.parametrize(("cost", "items"), [("36.5", 3.194), ("36,5", "3.194")])
def test_a_point_is_not_trusted_beside_decimal_commas(read, cost, items):
    log = read(f"case\tactivity\tcost\titems\n1\ta\t{cost}\t3.194\n")
    assert log.event_attributes.row(0) == (36.5, items)
    assert any("two readings" in note for note in log.notes) == isinstance(items, str)


def test_the_end_orders_events_and_the_start_is_kept(read):
    log = read("case,activity,start,end\n1,a,2024-01-01,2024-01-09\n1,b,2024-01-02,2024-01-03\n")
    assert list(log.traces()) == [("b", "a")]
    assert log.event_attributes["start"].dt.day().to_list() == [2, 1]


def test_case_columns_go_to_the_case_unless_they_change(read):
    log = read("case,activity,case:size,case:state\n1,a,,new\n1,b,5,old\n2,a,6,new\n")
    assert log.case_attributes.to_dict(as_series=False) == {"size": [5, 6]}
    assert log.event_attributes.columns == ["case:state"]


@given(st.lists(st.text('ab",;\n', max_size=5).map("x{}x".format), min_size=1), st.integers(1, 20))
def test_blocks_may_end_anywhere(tmp_path_factory, names, block):
    text = io.StringIO()
    padding = [("0", "a")] * 3
    csv.writer(text).writerows([("case", "activity"), *padding, *(("1", name) for name in names)])
    path = tmp_path_factory.getbasetemp() / "blocks.csv"
    path.write_text(text.getvalue(), newline="")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "_BLOCK", block)
        patch.setattr(delimited, "_HEAD_CHARACTERS", 20)
        assert list(read_log(path).traces())[1] == tuple(names)


def workbook(path, **sheets):
    book = pytest.importorskip("openpyxl").Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_excel_cells_keep_their_meaning(tmp_path):
    rows = [
        [],
        [None, "Orders"],
        [None, "Case", "Activity", "Timestamp", "Cost"],
        [None, 7, "pay", datetime(2024, 1, 2, 3, 4, 5, 678000), 0.125],
        [None, "007", "order", date(2024, 1, 2), 3],
        [None, 7, "order", datetime(2024, 1, 2, 3, 4, 5, 677000), None],
        [None, 123456789012345, "order", date(2024, 1, 2), 1e-12],
    ]
    log = read_log(workbook(tmp_path / "a.xlsx", About=[["Read me"]], Events=rows))
    assert log.case_ids.to_list() == ["7", "007", "123456789012345"]
    assert next(log.traces()) == ("order", "pay")
    assert log.times[1] == 1704164645678000
    assert log.event_attributes["Cost"].to_list()[:3] == [None, 0.125, 3.0]
    with pytest.raises(InputError, match="row 8: the event has no activity"):
        read_log(workbook(tmp_path / "b.xlsx", Events=[*rows, [None, 8]]))


def test_excel_sheets_and_separate_clock_cells(tmp_path):
    rows = [["Case", "Activity", "Date", "Time"], [1, "a", date(1970, 1, 2), time(0, 0, 1)]]
    path = workbook(tmp_path / "a.xlsx", Old=rows, New=rows)
    with pytest.raises(InputError, match="`sheet`"):
        read_log(path)
    assert read_log(path, sheet="new").times.tolist() == [86_401_000_000]


def test_frames_and_parquet_folders(read, tmp_path):
    expected = content(read(CSV))
    frame = pl.read_csv(CSV.encode(), try_parse_dates=True)
    (tmp_path / "parts").mkdir()
    frame[:2].write_parquet(tmp_path / "parts" / "[1].parquet")
    frame[2:].write_parquet(tmp_path / "parts" / "[2].parquet")
    coded = frame.cast({"case": pl.Categorical, "activity": pl.Enum(["pay", "order"])})
    pandas = frame.to_pandas()
    for source in (
        frame,
        frame.lazy(),
        coded,
        tmp_path / "parts",
        pandas,
        pandas.set_index("case"),
    ):
        assert content(read_log(source)) == expected


def test_pandas_keeps_local_time_and_mixed_identifiers():
    pandas = pytest.importorskip("pandas")
    india, berlin = (timezone(timedelta(hours=hours)) for hours in (5.5, 1))
    for zones in ([india, india], [india, berlin]):
        times = [datetime(2024, 1, 1, tzinfo=zone) for zone in zones]
        log = read_log(pandas.DataFrame({"case": [7, "007"], "activity": 1.0, "time": times}))
        assert (log.case_ids.to_list(), log.activities) == (["7", "007"], ("1",))
        assert log.times.tolist() == [time.timestamp() * 1e6 for time in times]
        assert log.utc_offsets.tolist() == [time.utcoffset().seconds for time in times]


def test_pandas_periods_and_intervals_are_read_as_they_print(tmp_path):
    pd = pytest.importorskip("pandas")
    days = pd.PeriodIndex(["2024-01-02", "2024-01-01"], freq="D")
    frame = pd.DataFrame({"case": "1", "activity": ["b", "a"], "date": days})
    log = read_log(frame.assign(size=pd.cut([1, 7], [0, 5, 10])))
    assert list(log.traces()) == [("a", "b")]
    assert log.event_attributes["size"].to_list() == ["(5, 10]", "(0, 5]"]
    pytest.importorskip("pyarrow")
    frame.to_parquet(tmp_path / "log.parquet")
    assert "no plain values: 'date'" in read_log(tmp_path / "log.parquet").notes[0]


@pytest.mark.parametrize("name", ["created_at", "completed_at", "Start date"])
def test_a_date_of_the_case_is_not_taken_for_the_events_time(name, read):
    text = f"case,activity,{name},changed\n1,b,2024-01-01,2024-01-03\n1,a,2024-01-01,2024-01-02\n"
    with pytest.raises(InputError, match="never changes within a case, and 'changed'"):
        read(text)
    assert list(read(text, timestamp="changed").traces()) == [("a", "b")]
    assert list(read(text, timestamp=name).traces()) == [("b", "a")]
    assert list(read(text.replace("01-03", "01-02")).traces()) == [("b", "a")]


def test_the_first_of_several_defects_is_named(read, monkeypatch):
    """Though later blocks are scanned while earlier ones are still read."""
    monkeypatch.setattr(delimited, "_BLOCK", 8)
    monkeypatch.setattr(delimited, "_HEAD_CHARACTERS", 20)
    with pytest.raises(InputError, match="line 8: the row has 3 cells"):
        read("case,activity\n" + "1,a\n" * 6 + "1,a,b\n" + "1,a\n" * 3 + '1,"a\n')
