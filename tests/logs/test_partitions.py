"""Folders of Parquet files, read whole and in partitions."""

import pickle
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest
from logs.samples import content

from casecast.errors import InputError, UsageError
from casecast.eventlog.events import NO_TIME
from casecast.eventlog.log import EventLog
from casecast.formats import partitions
from casecast.formats.events.parquet import ParquetFiles
from casecast.formats.logs import read_log, write_log
from casecast.formats.shares import plan_shares
from casecast.support.workers import Threads

ROWS = 18


def column(usual, last):
    """Only the last row tells how to read the others."""
    return [usual] * (ROWS - 1) + [last]


def events(**columns):
    cases = [f"0{n * 5 % 6}" for n in range(ROWS)]
    return pl.DataFrame({"case": cases, "activity": list("abc" * 5 + "aca"), **columns})


def write_parts(frame, folder, height=7):
    for number, part in enumerate(frame.iter_slices(height)):
        part.write_parquet(folder / f"part.{number}.parquet")


def assert_partitions_make_the_whole(path, count=4, **options):
    whole = read_log(path, **options)
    plan = pickle.loads(pickle.dumps(plan_shares(path, count, **options)))
    with plan.shuffled(Threads()) as pieces:
        parts = list(map(plan.from_pieces, pieces))
    assert content(plan.read(1).log) == content(parts[1].log)
    ids = pl.concat(part.log.case_ids for part in parts)
    order = np.argsort(np.concatenate([part.first_rows for part in parts]))
    assert ids.gather(order).to_list() == whole.case_ids.to_list()
    assert sum(len(part.log) > 0 for part in parts) > 1
    for log, _ in parts:
        expected = whole.take(np.flatnonzero(whole.case_ids.is_in(log.case_ids.implode())))
        assert content(log) == content(expected)
        assert log.event_attributes.schema == whole.event_attributes.schema
        assert log.case_attributes.schema == whole.case_attributes.schema
    return whole


TABLES = {
    "day order": events(time=column("01/02/2024", "01/13/2024"), due=column("03/04/2024", None)),
    "one offset": events(time=column("2024-01-01 10:00", "2024-01-01 09:00+02:00")),
    "epochs": events(time=list(range(1_700_000_000 + ROWS, 1_700_000_000, -1))),
    "typed times": events(time=[datetime(2024, 1, ROWS - n, tzinfo=UTC) for n in range(ROWS)]),
    "date and clock": events(date=column("1.2.2024", "13.1.2024"), time=column("10:00", "9:00")),
    "attribute types": events(
        room=column("7", "007"),
        cost=column("1.234", "2,5"),
        size=column("1", "1.5"),
        rare=column(None, "3"),
        paid=column("NA", "true"),
        user=column(3.0, 3.5),
        user_id=column(3, 4),
    ),
    "newest first": events(time=[f"2024-01-0{9 - n // 12}" for n in range(ROWS)]),
    "one case runs back": events(time=["2024-01-09", *["2024-01-01"] * 11, *["2024-01-05"] * 6]),
    "sorting": events(time=["2024-01-01"] * ROWS, _SORTING=[str(20 - n) for n in range(ROWS)]),
    "clock of digits": events(Day=["20240101"] * ROWS, Time=column(1430, 91500)),
    "roles": events(
        **{
            "case:state": column("new", "old"),
            "case:size": column(None, "5"),
            "task": column("a", "b"),
        }
    ),
    "one start event": events(
        lifecycle=["Start", *column("suspend", "COMPLETE")[6:], *["complete"] * 5]
    ),
    "a late pair": events(lifecycle=[*["start"] * 15, *["suspend"] * 2, None]),
    "no pair": events(lifecycle=column("start", "suspend")),
    "joined files": pl.concat([events(n=column("1", "2"))] * 2).with_columns(
        pl.when(pl.int_range(pl.len()) == ROWS).then(pl.lit(name)).otherwise(name).alias(name)
        for name in ("case", "activity", "n")
    ),
}


@pytest.mark.parametrize("name", TABLES)
def test_each_guess_is_made_from_the_whole(tmp_path, name, monkeypatch):
    monkeypatch.setattr(partitions, "PARTITION_EVENTS", 5)
    write_parts(TABLES[name], tmp_path)
    assert content(assert_partitions_make_the_whole(tmp_path)) == content(read_log(TABLES[name]))


def test_options_and_empty_partitions(tmp_path):
    stages = column("complete", "COMPLETE")
    times = [None if n % 6 == 0 else "2024-01-01" for n in range(ROWS)]
    write_parts(events(lifecycle=stages, time=times), tmp_path)
    log = assert_partitions_make_the_whole(tmp_path, 12, lifecycle="combine", drop_bad_rows=True)
    assert (len(log), log.activities) == (5, ("a+complete", "b+complete", "c+complete"))


def test_joined_columns_order_and_repeated_rows_in_partitions(tmp_path):
    frame = events(item=[n % 2 for n in range(ROWS)], rank=[-n for n in range(ROWS)])
    write_parts(pl.concat([frame, frame.head(4)]), tmp_path)
    options = {"case": ["case", "item"], "activity": "activity+item", "order": "rank"}
    assert (
        len(assert_partitions_make_the_whole(tmp_path, drop_duplicates=True, **options).codes)
        == ROWS
    )
    with pytest.raises(UsageError, match="not read in partitions"):
        plan_shares(tmp_path, 2, wide=True)


def test_our_own_file_in_partitions(tmp_path):
    log = EventLog.from_traces([["a", "b"], [], ["b"], [], ["a"], ["c"]])
    log = replace(
        log, times=np.array([1, 2, NO_TIME, 3, 4]), utc_offsets=np.full(5, 3600, np.int32)
    )
    write_log(log, tmp_path / "log.parquet")
    assert content(assert_partitions_make_the_whole(tmp_path / "log.parquet")) == content(log)


def test_files_come_in_natural_order_and_may_differ_in_columns(tmp_path):
    pl.DataFrame({"activity": "b", "case": 1, "cost": 1.5}).write_parquet(tmp_path / "p10.parquet")
    pl.DataFrame({"case": 1, "activity": "a", "cost": 1}).write_parquet(tmp_path / "p2.parquet")
    pl.DataFrame({"case": "1", "activity": "c"}).write_parquet(tmp_path / "p11.parquet")
    (tmp_path / "._p2.parquet").write_text("what macOS leaves on a USB stick")
    log = read_log(tmp_path)
    assert list(log.traces()) == [("a", "b", "c")]
    assert log.event_attributes["cost"].to_list() == [1.0, 1.5, None]
    with (plan := plan_shares(tmp_path, 3)).shuffled(Threads()) as pieces:
        assert content(log) in [content(plan.from_pieces(part).log) for part in pieces]


def test_a_shuffle_reads_each_file_once_and_leaves_nothing(tmp_path, monkeypatch):
    write_parts(events(), tmp_path, height=3)
    plan, opened, scan = plan_shares(tmp_path, 3), [], ParquetFiles._scan
    monkeypatch.setattr(ParquetFiles, "_scan", lambda *given: opened.append(given) or scan(*given))
    with plan.shuffled(Threads()) as pieces:
        assert sum(len(plan.from_pieces(part).log.codes) for part in pieces) == ROWS
    assert sorted(file for _, file in opened) == plan.files.files
    assert not pieces[0][0].parent.exists()


def test_hive_folders_are_columns(tmp_path):
    for case in ("007", "7", "a%2Fb"):
        (tmp_path / f"case={case}").mkdir()
        pl.DataFrame({"activity": ["a"]}).write_parquet(tmp_path / f"case={case}" / "0.parquet")
    assert read_log(tmp_path).case_ids.to_list() == ["007", "7", "a/b"]


def test_a_defect_names_its_file(tmp_path):
    write_parts(events(time=column("2024-01-01", "never")), tmp_path)
    for read in (lambda: read_log(tmp_path), lambda: plan_shares(tmp_path, 1).read(0)):
        with pytest.raises(InputError, match=r"row 4 of part\.2\.parquet: .*'never'"):
            read()
    (tmp_path / "part.1.parquet").write_bytes(b"PAR1")
    with pytest.raises(InputError, match=r"part\.1\.parquet is truncated"):
        read_log(tmp_path)


def test_another_hash_function_is_refused(tmp_path):
    write_parts(events(), tmp_path)
    with pytest.raises(UsageError, match="hashes differently"):
        replace(plan_shares(tmp_path, 2), hash_check=0).read(0)
