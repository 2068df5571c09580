from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from casecast.errors import InputError, UsageError
from casecast.eventlog.events import NO_TIME
from casecast.eventlog.spellings import begins_like_date
from casecast.eventlog.timestamps import parse_time, parse_times


def microseconds(time):
    aware = time if time.tzinfo else time.replace(tzinfo=UTC)
    return (aware - datetime(1970, 1, 1, tzinfo=UTC)) // timedelta(microseconds=1)


SPELLINGS = {
    "2024-01-31T14:05:09.123456789Z": "2024-01-31T14:05:09.123456Z",
    "2024-01-31 14:05:09,5 +0530": "2024-01-31T14:05:09.5+05:30",
    "2024-01-31 14:05:09-03": "2024-01-31T14:05:09-03:00",
    "2024-01-31 14:05:09 UTC": "2024-01-31T14:05:09Z",
    "2024-01-31 14:05:09 +0100 CET": "2024-01-31T14:05:09+01:00",
    "2024-01-31T14:05+01:00[Europe/Berlin]": "2024-01-31T14:05+01:00",
    "2024-01-31T14": "2024-01-31T14:00",
    "2024-01-31T24:00:00": "2024-02-01",
    "2024/1/31 2:05": "2024-01-31T02:05",
    "20240131": "2024-01-31",
    "20240131140509": "2024-01-31T14:05:09",
    "20240131T1405Z": "2024-01-31T14:05Z",
    "31.01.2024 14:05": "2024-01-31T14:05",
    "31-01-2024:14.05": "2024-01-31T14:05",
    "1/31/24 12:05 AM": "2024-01-31T00:05",
    "1/31/2024, 2:05:09\u202fp.m.": "2024-01-31T14:05:09",
    "31/12/99": "1999-12-31",
    "05/05/2024": "2024-05-05",
    "01-FEB-24 02.05.09.000000 PM": "2024-02-01T14:05:09",
    "01FEB2024:14:05:09": "2024-02-01T14:05:09",
    "February 1st, 2024 at 2pm": "2024-02-01T14:00",
    "2024年1月31日 14:05": "2024-01-31T14:05",
    "1. März 2024": "2024-03-01",
    "Wed, 31 Jan 2024 14:05:09 GMT": "2024-01-31T14:05:09Z",
    "Wed Jan 31 14:05:09 CET 2024": "2024-01-31T14:05:09+01:00",
    "Wed Jan 31 2024 14:05:09 GMT+0100 (Central European Time)": "2024-01-31T14:05:09+01:00",
    "1706709909": "2024-01-31T14:05:09Z",
    "1706709909.25": "2024-01-31T14:05:09.25Z",
    "1706709909123": "2024-01-31T14:05:09.123Z",
    "1706709909123456": "2024-01-31T14:05:09.123456Z",
    "1706709909123456999": "2024-01-31T14:05:09.123456Z",
    "45322,586909722": "2024-01-31T14:05:09",
}


@pytest.mark.parametrize("text", SPELLINGS)
def test_spellings(text):
    time = datetime.fromisoformat(SPELLINGS[text])
    offset = time.utcoffset().total_seconds() if time.tzinfo else None
    assert parse_time(text) == (microseconds(time), offset)


@pytest.mark.parametrize(
    "text",
    [
        *("", "soon", "2023-02-29", "2024-13-01", "2024-01-31T25:00", "2024-01-31T14:5", "14:05"),
        *("2024-01-31 14:05 XYZ", "2024-01-31 14:05+25:00", "1.7E+09", "31/01/202", "01/02/2024"),
        *("0001-01-01T00:00:00", "31 Foo 2024", "17"),
    ],
)
def test_what_is_no_time_is_refused(text):
    with pytest.raises(UsageError):
        parse_time(text)


@pytest.mark.parametrize(
    "column",
    [
        ["01/02/2024", "03/04/2024"],
        ["01.02.24", "03.04.24"],
        ["13/01/2024", "01/13/2024"],
        ["24-01-15", "24-02-28"],
        ["24-01-15 10:00:00", "24-02-28 10:00:00"],
        ["2024-02-01", "13/01/2024"],
        ["1", "2"],
    ],
)
def test_an_ambiguous_column_asks_for_the_format(column):
    with pytest.raises(InputError, match="`timestamp_format"):
        parse_times(pl.Series(column))


def test_one_late_value_decides_the_whole_column():
    times = parse_times(pl.Series(["01/02/2024"] * 5000 + ["01/13/2024"]))
    assert times.instants[0] == microseconds(datetime(2024, 1, 2))


def test_a_value_against_the_columns_format_is_not_read_the_other_way():
    for column in (["13/01/2024", "14/01/2024", "01/15/2024"], ["45322", "45323", "1706709909"]):
        assert parse_times(pl.Series(column)).instants[2] == NO_TIME


@pytest.mark.parametrize(
    ("text", "format", "expected"),
    [
        ("01/02/03", "day-first", "2003-02-01"),
        ("01/02/03", "month-first", "2003-01-02"),
        ("01/02/03", "year-first", "2001-02-03"),
        ("17", "epoch-s", "1970-01-01T00:00:17"),
        ("01/02/2024", "%d/%m/%Y", "2024-02-01"),
        ("01/02/24 10:00", "%m/%d/%y %H:%M", "2024-01-02T10:00"),
        ("2024-19-12 1:02:03.5+01:00", "%Y-%d-%m %H:%M:%S.%f%z", "2024-12-19T01:02:03.5+01:00"),
    ],
)
def test_a_given_format(text, format, expected):
    assert parse_time(text, format)[0] == microseconds(datetime.fromisoformat(expected))


ZONES = st.integers(-48, 56).map(lambda quarters: timezone(timedelta(minutes=15 * quarters)))


@given(
    st.lists(st.datetimes(datetime(1900, 1, 1), datetime(2200, 1, 1), timezones=ZONES), min_size=1),
    st.sampled_from(["%Y-%m-%dT%H:%M:%S.%f%z", "%d %b %Y %I:%M:%S.%f %p %z", None]),
)
def test_agrees_with_the_standard_library(values, pattern):
    times = parse_times(pl.Series([v.strftime(pattern) if pattern else str(v) for v in values]))
    assert times.instants.tolist() == list(map(microseconds, values))
    assert times.offsets.tolist() == [value.utcoffset().total_seconds() for value in values]


def rows(*times):
    return "case,activity,time\n" + "".join(f"1,{n},{time}\n" for n, time in enumerate(times))


def test_order_is_by_instant_then_as_in_the_file(read):
    log = read(rows("2024-01-01T10:00Z", "2024-01-01T11:00+02:00", "2024-01-01T09:00Z"))
    assert list(log.traces()) == [("1", "2", "0")]
    assert log.utc_offsets.tolist() == [7200, 0, 0]


def test_the_log_remembers_the_order_of_day_and_month(read):
    reading = read(rows("01/13/2024")).reading
    assert read(rows("01/02/1970"), **reading).times.tolist() == [86_400_000_000]


def test_a_missing_offset_is_not_guessed_among_several(read):
    with pytest.raises(InputError, match="UTC offset"):
        read(rows("2024-01-01T10:00Z", "2024-01-01T11:00+02:00", "2024-01-01T09:00"))


def test_the_hour_that_comes_twice_keeps_the_files_order(read):
    log = read(rows("2024-10-27 02:40", "2024-10-27 02:10", "2024-10-27 03:00"))
    assert list(log.traces()) == [("0", "1", "2")]
    assert log.times[0] == log.times[1] < log.times[2]
    newest_first = rows("2024-10-27 02:40", "2024-10-27 02:30", "2024-10-27 02:10")
    assert list(read(newest_first).traces()) == [("2", "1", "0")]
    assert list(read(rows("2024-10-20 02:40", "2024-10-20 02:10")).traces()) == [("1", "0")]


@pytest.mark.parametrize("zone", ["Europe/Berlin", "Australia/Lord_Howe"])
def test_a_long_column_has_the_offsets_of_its_zone(zone):
    times = pl.Series(1_700_000_000_000 + np.arange(90_000) * 401_000).cast(pl.Datetime("ms", zone))
    offsets = (times.dt.base_utc_offset() + times.dt.dst_offset()).dt.total_seconds()
    found = parse_times(times)
    assert found.offsets.tolist() == offsets.to_list() and offsets.n_unique() == 2
    assert found.instants.tolist() == times.dt.epoch("us").to_list()


@pytest.mark.parametrize("usual", ["2024-01-31", "2024-01-31 14:05", "2024-01-31T14:05:09.250"])
def test_iso_times_may_differ_in_length(usual):
    texts = [usual] * 3 + ["2024-02-01", "2024-02-01 08:00", "2024-02-01 08:00:01.5"]
    expected = np.array(texts, "datetime64[us]").astype(np.int64)
    assert parse_times(pl.Series(texts)).instants.tolist() == expected.tolist()


@pytest.mark.parametrize("text", ["task-42933", "st_step 86794", "Übung 12"])
def test_an_id_is_told_from_a_date_by_its_first_word(text):
    assert not begins_like_date(text)
