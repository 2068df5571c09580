"""Exports as systems produce them: their order, joined columns, wide tables and repeated rows."""

import zipfile
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from logs.samples import attribute, content, event, xes

import casecast as cc
from casecast.errors import InputError, UsageError
from casecast.formats.logs import read_log

STEPS = ("Register", "Check+sign", "Approve", "Ship", "Bill")
ROLES = ("case", "activity", "timestamp")


def traces(log):
    return dict(zip(log.case_ids, log.traces(), strict=True))


def table(*rows, header="case,activity,timestamp"):
    return "\n".join((header, *rows)) + "\n"


def random_events(seed):
    """Cases that skip steps, with many equal times, some of them just after midnight."""
    random, rows = np.random.default_rng(seed), []
    for number in range(30):
        time = datetime(2024, 1, 13) + timedelta(days=int(random.integers(60)), minutes=5)
        for position, step in enumerate(STEPS):
            if position == 0 or random.random() < 0.8:
                rows.append((str(number // 3), str(number % 3), step, time, position))
                time += timedelta(
                    seconds=int(random.integers(1, 400_000)) * (random.random() < 0.6)
                )
    names = ["document", "item", "activity", "timestamp", "position"]
    return pl.DataFrame(rows, names, orient="row").with_columns(
        case=pl.format("{}+{}", "document", "item")
    )


def saved(frame, path, **options):
    frame.write_csv(path, **{"datetime_format": "%Y-%m-%d %H:%M:%S", **options})
    return path


def newest_first(events, folder):
    return read_log(saved(events.select(ROLES).reverse(), folder / "log.csv"))


def newest_first_across_cases(events, folder):
    return newest_first(events.sort("timestamp", maintain_order=True), folder)


def newest_first_in_each_case(events, folder):
    rows = events.sort("case", "position", descending=[False, True])
    return read_log(saved(rows.select(ROLES), folder / "log.csv"))


def sorted_by_a_spreadsheet(events, folder):
    rows = events.sort("timestamp", descending=True, maintain_order=True)
    return read_log(saved(rows.select(ROLES), folder / "log.csv"))


def unsorted(events, folder):
    """Ties stay in their order, and nothing else does."""
    rows = events.sort(pl.struct("case", "timestamp").hash(1), "position")
    return read_log(saved(rows.select(ROLES), folder / "log.csv"))


def celonis(events, folder):
    rows = events.sample(fraction=1, shuffle=True, seed=0)
    rows = rows.select(
        _CASE_KEY="case",
        ACTIVITY_EN="activity",
        EVENTTIME="timestamp",
        _SORTING=pl.col("position") * 5,
    )
    return read_log(saved(rows, folder / "log.csv"))


def order_column(events, folder):
    rows = events.select(*ROLES, line=pl.format("row {}", pl.col("position") * 5))
    return read_log(rows.sample(fraction=1, shuffle=True, seed=0), order="line")


def sap(events, folder):
    time = pl.col("timestamp").dt
    clock = time.to_string("%H%M%S").cast(int)
    rows = events.select(
        "document", "item", "activity", ERDAT=time.to_string("%Y%m%d"), ERZET=clock
    )
    return read_log(saved(rows, folder / "log.csv", separator=";"), case="document+item")


def wide(events, folder):
    rows = events.pivot("activity", index=["document", "item"], values="timestamp")
    path = saved(rows.select("document", "item", *STEPS), folder / "log.csv")
    return read_log(path, wide=True, case=["document", "item"])


def lifecycles(events, folder):
    stages = pl.DataFrame({"lifecycle": ["Open.Running", "Closed.Completed"]})
    return read_log(events.select(ROLES).join(stages, how="cross", maintain_order="left"))


def repeated_rows(events, folder):
    rows = pl.concat([events, events.sample(40, seed=0)]).select(ROLES)
    return read_log(saved(rows, folder / "log.csv"), drop_duplicates=True)


def overlapping_exports(events, folder):
    """Three, which are not named in order of time, and each of which is written differently."""
    rows = events.select(ROLES).sort("timestamp", maintain_order=True)
    third = len(rows) // 3
    saved(rows[: third + 9].reverse(), folder / "jan.csv")
    second = rows[third : 2 * third + 9].select(
        Timestamp="timestamp", Activity="activity", CaseID="case"
    )
    saved(second, folder / "feb.csv", separator=";", datetime_format="%d.%m.%Y %H:%M:%S")
    saved(rows[2 * third :], folder / "mar.tsv", separator="\t", datetime_format="%m/%d/%Y %r")
    return read_log(folder)


def archive_of_xes(events, folder):
    with zipfile.ZipFile(folder / "logs.zip", "w") as archive:
        for number, part in enumerate(events.select(ROLES).iter_slices(50)):
            cc.write_log(part, folder / "part.xes.gz")
            archive.write(folder / "part.xes.gz", f"export/part{number + 9}.xes.gz")
    return read_log(folder / "logs.zip")


def pattern_of_workbooks(events, folder):
    openpyxl = pytest.importorskip("openpyxl")
    for number, part in enumerate(events.select(ROLES).iter_slices(70)):
        book = openpyxl.Workbook()
        for row in (ROLES, *part.rows()):
            book.active.append(row)
        book.save(folder / f"part{number}.xlsx")
    return read_log(folder / "part*.xlsx")


SHAPES = (
    *(newest_first, newest_first_across_cases, newest_first_in_each_case, sorted_by_a_spreadsheet),
    *(unsorted, celonis, order_column, sap, wide, lifecycles, repeated_rows),
    *(overlapping_exports, archive_of_xes, pattern_of_workbooks),
)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_of_a_log_gives_its_traces_and_times(shape, seed, tmp_path):
    events = random_events(seed)
    rows = shape(events, tmp_path).to_polars()
    found = rows.select(
        case="case:concept:name", activity="concept:name", timestamp="time:timestamp"
    )
    assert sorted(found.rows(), key=lambda row: row[0]) == sorted(
        events.select(ROLES).rows(), key=lambda row: row[0]
    )


def test_sepsis_reversed_keeps_every_case_in_order(data):
    log = read_log(next((data / "logs").glob("sepsis.*")))
    assert traces(read_log(log.to_polars().reverse())) == traces(log)


NEWEST_FIRST = table("1,d,2024-05-09", "1,c,2024-05-09", "1,b,2024-05-02", "1,a,2024-05-02")


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        (NEWEST_FIRST, {}, "abcd"),
        (NEWEST_FIRST, {"order": "none"}, "badc"),
        (table("1,b,2024-05-02", "1,a,2024-05-02"), {"order": "reverse"}, "ab"),
        (table("1,c,2024-05-09", "1,a,2024-05-02", "1,b,2024-05-02"), {}, "abc"),  # one stray row
        (table(*(f"{day},{a},2024-05-0{day}" for day in (3, 2, 1) for a in "ab")), {}, "ab"),
        (table("1,c,", "1,b,10", "1,a,9", header="case,activity,n"), {"order": "N"}, "abc"),
    ],
)
def test_ties(read, text, options, expected):
    assert set(read(text, **options).traces()) == {tuple(expected)}


def test_time_comes_before_the_order_column(read):
    text = table("1,b,2024-05-02,1", "1,a,2024-05-01,2", header="case,activity,timestamp,_SORTING")
    assert traces(read(text)) == {"1": ("a", "b")}
    with pytest.raises(UsageError, match=r"no event column 'seq'.*'_SORTING'"):
        read(text, order="seq")


@pytest.mark.parametrize(
    ("header", "clocks", "options", "expected"),
    [
        ("UDATE,UTIME", ("000700", "091500"), {}, ("00:07", "09:15")),
        ("UDATE,UTIME", ("700.0", '"91,500"'), {}, ("00:07", "09:15")),
        ("UDATE,UTIME", ("0", "700"), {}, ("00:00", "00:07")),
        ("Day,Clock", ("700", "91500"), {"timestamp": "Day+Clock"}, ("00:07", "09:15")),
        ("Day,Clock", ("0700", "1430"), {"timestamp": ["Day", "Clock"]}, ("07:00", "14:30")),
        (
            "Day,Clock",
            ("700", "91500"),
            {"timestamp": "Day+Clock", "timestamp_format": "%Y%m%d %H%M%S"},
            ("00:07", "09:15"),
        ),
    ],
)
def test_clocks_of_digits(read, header, clocks, options, expected):
    log = read(
        table(*(f"1,a,20240502,{c}" for c in clocks), header=f"case,activity,{header}"), **options
    )
    assert log.times.tolist() == [
        np.datetime64(f"2024-05-02T{t}", "us").astype(int) for t in expected
    ]


@pytest.mark.parametrize(
    ("clocks", "options"),
    [(("130000", "94500"), {}), (("1:00 PM", "9:45 AM"), {"timestamp": "Booked"})],
)
def test_a_clock_of_an_unrelated_name_orders_the_ties(read, clocks, options):
    rows = (f"1,{name},22.05.2024,{clock}" for name, clock in zip("ba", clocks, strict=True))
    assert traces(read(table(*rows, header="case,activity,Booked,Entry time"), **options)) == {
        "1": ("a", "b")
    }


def test_a_clock_is_not_taken_for_a_day_number(read):
    with pytest.raises(InputError, match=r"timestamp='Booked\+Time'"):
        read(table("1,a,22.05.2024,71500", header="case,activity,Booked,Time"))


def test_different_pairs_stay_different(read):
    pairs = [
        ("a+b", "c"),
        ("a", "b+c"),
        ('"a', 'b"+c'),
        ("a", None),
        (None, "a"),
        ("1", "11"),
        ("11", "1"),
    ]
    frame = pl.DataFrame(pairs, ["x", "y"], orient="row").with_columns(u="x", v="y")
    log = read_log(frame, case=["x", "y"], activity="u+v")
    assert len(log) == len(log.activities) == len(pairs)
    with pytest.raises(UsageError, match="no column 'z'"):
        read_log(frame, case="x+z", activity="u")
    with pytest.raises(InputError, match="line 3: the event has no case"):
        read(table("1,2,a", ",,a", header="x,y,activity"), case="x+y")


def test_joined_columns_find_their_header_and_its_repeats(read):
    log = read("Report,of,May\nx,y,u,v\n1,2,a,b\nx,y,u,v\n1,2,a,c\n", case="x+y", activity="u+v")
    assert traces(log) == {"1+2": ("a+b", "a+c")}


def test_xes_joins_attributes_and_a_lifecycle_in_the_name_needs_no_note(read):
    keys = attribute("concept:name", "7") + attribute("plant", "Ulm")
    classifier = '<classifier name="Both" keys="concept:name lifecycle:transition"/>'
    classifier += '<classifier name="Both" scope="trace" keys="concept:name"/>'
    text = xes(keys + event("a", "start") + event("a", "complete"), head=classifier)
    for activity in ("Both", "concept:name+lifecycle:transition"):
        log = read(text, case="plant+concept:name", activity=activity)
        assert (traces(log), log.notes[1:]) == ({"Ulm+7": ("a+start", "a+complete")}, ())


@pytest.mark.parametrize("stages", [("start", "end"), ("Open.Running", "Closed.Completed")])
def test_lifecycles_pair_and_a_model_keeps_to_that(read, stages):
    rows = (f"1,{name},{stage}" for name in "ab" for stage in stages)
    log = read(table(*rows, header="case,activity,lifecycle"))
    assert traces(log) == {"1": ("a", "b")}
    model = cc.train(log, "markov1")
    assert model.reading["lifecycle"] == "complete"
    events = [{"activity": "a", "lifecycle": stage} for stage in stages]
    assert list(model.log_of([events]).traces()) == [("a",)]


def test_repeated_rows_are_counted_and_dropped_on_request(read):
    rows = ("1,a,2024-05-01,x", "1,a,2024-05-01,y", "2,a,2024-05-01,x", "1,a,2024-05-01,x")
    text = table(*rows, header="case,activity,timestamp,team")
    assert len(read(text).codes) == 4
    assert any("1 repeated row," in note for note in read(text).notes)
    assert content(read(text, drop_duplicates=True))["events"] == {"team": ["x", "y", "x"]}
    assert not any("repeated" in n for n in read("case,activity\n1,a\n1,b\n1,a\n").notes)


WIDE = table(
    "7,north,01.05.2024,01.05.2024,14.05.2024,20.05.2024",
    "8,south,02.05.2024,NULL,01.01.1900,21.05.2024",
    "9,south,,,,22.05.2024",
    header="Ticket no,Region,Opened,Assigned,Closed,Due date",
)


def test_a_wide_table_has_an_event_for_each_date_that_has_come(read):
    log = read(WIDE, wide=True)
    assert traces(log) == {"7": ("Opened", "Assigned", "Closed"), "8": ("Opened",)}
    assert log.case_attributes.row(1) == ("south", datetime(2024, 5, 21))
    assert "Left out 1 case without a date." in log.notes
    assert traces(read(WIDE, wide=True, activity="Closed,Opened"))["7"] == ("Opened", "Closed")


@pytest.mark.parametrize(
    "none", ["1900-01-01", "12/30/1899", "19000101", "1753-01-01T00:00:00", "1970-01-01"]
)
def test_a_wide_tables_placeholder_may_be_spelt_unlike_its_dates(read, none):
    text = table(f"1,14.05.2024,{none}", "2,15.05.2024,16.05.2024", header="case,Opened,Closed")
    assert list(read(text, wide=True).traces()) == [("Opened",), ("Opened", "Closed")]


def test_a_wide_table_may_really_be_of_1900(read):
    text = table("1,1899-12-12,1900-01-01", "2,1900-03-01,1900-05-02", header="case,Sent,Filed")
    assert set(read(text, wide=True).traces()) == {("Sent", "Filed")}


def test_equal_dates_in_a_wide_table_follow_the_other_cases_also_for_a_model(read, tmp_path):
    rows = ("1,2024-05-02,2024-05-01,2024-05-03", "2,2024-05-01,2024-05-01,2024-05-01")
    log = read(table(*rows, header="case,Approved,Created,Shipped"), wide=True)
    assert set(log.traces()) == {("Created", "Approved", "Shipped")}
    today = reloaded(log, tmp_path).log_of([[{"Approved": "2024-06-01", "Created": "2024-06-01"}]])
    assert list(today.traces()) == [("Created", "Approved")]


def test_snapshots_of_a_wide_table_are_one_log(tmp_path):
    (tmp_path / "1.csv").write_text("case,Opened,Closed\n1,2024-05-01,\n")
    (tmp_path / "2.csv").write_text("case;Opened;Closed\n1;2024-05-01;2024-05-03\n")
    assert traces(read_log(tmp_path, wide=True)) == {"1": ("Opened", "Closed")}


def test_a_wide_table_joins_dates_and_clocks(read):
    rows = ("1,2024-05-01,09:00,2024-05-01,00:00", "2,2024-05-03,,,")
    text = table(*rows, header="case,B date,B time,A date,A time")
    assert traces(read(text, wide=True)) == {"1": ("A date", "B date"), "2": ("B date",)}


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (
            WIDE.replace("02.05.2024", "soon") + "6,,13.05.2024,,,\n",
            {},
            "line 3, column 'Opened'.*'soon'",
        ),
        ("case,colour\n1,red\n", {}, "no column of dates"),
        (NEWEST_FIRST, {}, "leave out `wide`"),
        (WIDE, {"timestamp": "Opened"}, "leave out `timestamp`"),
        (xes(event("a")), {}, "leave out `wide`"),
    ],
)
def test_wide_tables_that_are_refused(read, text, options, message):
    with pytest.raises(cc.CasecastError, match=message):
        read(text, wide=True, **options)


def reloaded(log, folder):
    cc.train(log, "markov1").save(folder / "model")
    return cc.load(folder / "model")


def test_a_model_reads_files_and_events_in_the_shape_of_training(tmp_path):
    names = ["doc", "item", "field", "value", "Day", "Clock", "seq"]
    rows = [(1, 10, "state", 2, 20240502, 93000, 1), (1, 10, "owner", None, 20240502, 93000, 2)]
    options = {"case": names[:2], "activity": names[2:4], "timestamp": names[4:6], "order": "seq"}
    model = reloaded(read_log(pl.DataFrame(rows, names, orient="row"), **options), tmp_path)
    today = pl.DataFrame(rows[::-1], names, orient="row").with_columns(Clock=1430)
    for log in (model.read_log(today), model.log_of([today.to_dicts()])):
        assert list(log.traces()) == [("state+2", "owner+")]
        assert log.times[0] == np.datetime64("2024-05-02T00:14:30", "us").astype(int)


def test_a_model_of_a_wide_table_takes_rows_and_events(read, tmp_path):
    log = read(WIDE, wide=True)
    model = reloaded(log, tmp_path)
    row = {"Ticket no": "3", "Opened": "03.06.2024", "Assigned": "04.06.2024", "Closed": None}
    for today in (model.read_log(pl.DataFrame([row])), model.log_of([[row]])):
        assert list(today.traces()) == [("Opened", "Assigned")]
        assert today.times[0] == np.datetime64("2024-06-03", "us").astype(int)
    assert traces(model.read_log(log.to_polars())) == traces(log)


def test_a_model_remembers_that_exports_run_newest_first(read, tmp_path):
    model = reloaded(read(NEWEST_FIRST), tmp_path)
    rows = [("5", "c", "2024-06-09"), ("5", "b", "2024-06-02"), ("5", "a", "2024-06-02")]
    for ordered in (rows, rows[::-1]):
        today = pl.DataFrame(ordered, ROLES, orient="row")
        for log in (model.read_log(today), model.log_of([today.to_dicts()])):
            assert list(log.traces()) == [("a", "b", "c")]
