import csv
import gzip
import json
import os
import signal
import subprocess
import sys
from dataclasses import replace
from datetime import datetime

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from logs.samples import CSV, content

from casecast.errors import OutputError, UsageError
from casecast.eventlog.durations import DAY
from casecast.eventlog.events import DONE, NO_TIME, UNDATED
from casecast.eventlog.frames import log_frame
from casecast.eventlog.log import EventLog
from casecast.eventlog.placeholders import placeholders
from casecast.formats.logs import LOG_SUFFIXES, read_log, write_log
from casecast.formats.table_output import TABLE_SUFFIXES, read_table, write_table, write_tables

TEXT = st.text("ab7=+-@'\",;<&> \t\r\né\u0301\u00a0😀", min_size=1, max_size=5).filter(str.strip)
VALUES = {
    pl.Int64: st.integers(-(10**14), 10**14),
    pl.Float64: st.floats(-1e12, 1e12),
    pl.Boolean: st.booleans(),
    pl.Datetime("us"): st.datetimes(datetime(1900, 1, 1), datetime(2200, 1, 1)),
    pl.String: TEXT.map("x{}".format),
}


@st.composite
def logs(draw):
    def several(values, count, **options):
        return draw(st.lists(values, min_size=count, max_size=count, **options))

    def attributes(height):
        names = st.sampled_from(["Activity", "date", "=x", 'a "b"', "^.*$", "*"])
        types = draw(st.dictionaries(names, st.sampled_from(list(VALUES)), max_size=2))
        return pl.DataFrame(
            pl.Series(name, several(st.none() | VALUES[kind], height), kind)
            for name, kind in types.items()
        )

    log = EventLog.from_traces(draw(st.lists(st.lists(TEXT, max_size=3), max_size=4)))
    events = len(log.codes)
    if events and draw(st.booleans()):
        times = np.sort(several(st.integers(-(10**15), 4 * 10**15), events))
        times[placeholders(times, np.zeros(0, np.int64))] += 5 * DAY
        times.sort()
        zones = np.array(several(st.integers(-48, 56), events), np.int32) * 900
        if events > 1 and draw(st.booleans()):
            times[-1], zones[-1] = NO_TIME, 0
        log = replace(log, times=times, utc_offsets=zones if draw(st.booleans()) else None)
    return replace(
        log,
        case_ids=pl.Series("case", several(TEXT, len(log), unique=True), pl.String),
        event_attributes=attributes(events),
        case_attributes=attributes(len(log)),
    )


@pytest.mark.parametrize("suffix", [suffix for suffix in LOG_SUFFIXES if ".gz" not in suffix])
@settings(max_examples=25)
@given(log=logs())
def test_a_written_log_reads_back_the_same(tmp_path_factory, suffix, log):
    path = tmp_path_factory.getbasetemp() / f"round{suffix}"
    write_log(log, path)
    assert content(read_log(path)) == content(log)


@pytest.mark.parametrize("name", ["log.xes", "log.csv"])
def test_gzip_holds_the_plain_file(read, tmp_path, name):
    for path in (plain := tmp_path / name, packed := tmp_path / f"{name}.gz"):
        write_log(read(CSV), path)
    assert gzip.decompress(packed.read_bytes()) == plain.read_bytes()


def test_names_that_look_like_formulas_come_back(tmp_path):
    for name in ("=1+1", "'=1", '="007"', "\r@a", "a\r\nb", "a\r"):
        write_log(EventLog.from_traces([[name]]), tmp_path / "log.csv")
        assert read_log(tmp_path / "log.csv").activities == (name,)


@given(logs())
def test_a_logs_frame_reads_back_the_same(log):
    assert content(read_log(log_frame(log))) == content(log)


@pytest.mark.parametrize("suffix", TABLE_SUFFIXES)
@settings(max_examples=20)
@given(name=TEXT, cells=st.lists(TEXT, min_size=1))
def test_a_written_table_reads_back_the_same(tmp_path_factory, suffix, name, cells):
    path = tmp_path_factory.getbasetemp() / f"table{suffix}"
    write_table(pl.DataFrame({name: cells}), path)
    assert read_table(path).to_dict(as_series=False) == {name: cells}


@pytest.mark.parametrize("suffix", TABLE_SUFFIXES)
def test_batches_make_one_table(tmp_path, suffix):
    frame = pl.DataFrame({"name": ["a", "=b", "c"]})
    write_tables(iter([frame[:0], frame[:2], frame[:0], frame[2:]]), tmp_path / f"t{suffix}")
    assert read_table(tmp_path / f"t{suffix}").equals(frame)
    assert len(list(tmp_path.iterdir())) == 1


def test_formulas_stay_text_and_numbers_stay_numbers(tmp_path):
    frame = pl.DataFrame({"=h": ["=1+1", " @x", "-a"], "n": [-1, 2, 3]}).cast(
        {"=h": pl.Categorical}
    )
    write_table(frame, tmp_path / "t.csv")
    rows = list(csv.reader((tmp_path / "t.csv").read_text().splitlines()))
    assert rows == [["'=h", "n"], ["'=1+1", "-1"], ["' @x", "2"], ["'-a", "3"]]


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "log.xes"
    path.write_text("old")
    with pytest.raises(OutputError, match="control character"):
        write_log(EventLog.from_traces([["a\x01"]]), path)
    with pytest.raises(UsageError, match=r"\.parquet"):
        write_log(EventLog.from_traces([["a"]]), tmp_path / "log.doc")
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("log.xes", "old")]


def python(code, *arguments, **environment):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    result = subprocess.run(command, env=os.environ | environment, capture_output=True, timeout=120)
    assert result.returncode == 0, result.stderr.decode()
    return result.stdout


FULL_DISK = """
import resource, sys
from casecast import CasecastError, EventLog
from casecast.formats.logs import LOG_SUFFIXES, write_log
log = EventLog.from_traces([[str(n)] for n in range(5000)])
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
for suffix in LOG_SUFFIXES:
    try:
        write_log(log, f"{sys.argv[1]}/log{suffix}")
    except CasecastError as error:
        print(error)
"""


def test_a_full_disk_leaves_no_partial_file(tmp_path):
    pytest.importorskip("resource")
    assert python(FULL_DISK, tmp_path).count(b"free space") == len(LOG_SUFFIXES)
    assert not list(tmp_path.iterdir())


EVERY_OUTPUT = """
import hashlib, pathlib, sys
from casecast.cli import run
from casecast.formats.logs import LOG_SUFFIXES
for suffix in LOG_SUFFIXES:
    output = pathlib.Path(sys.argv[1] + suffix)
    assert run(["convert", sys.argv[1], "-o", str(output)]) == 0
    print(hashlib.sha256(output.read_bytes()).hexdigest())
    assert run(["info", str(output), "--json"]) == 0
assert not {"numba", "jax"} & set(sys.modules)
"""


def test_outputs_do_not_depend_on_the_environment(tmp_path):
    path = tmp_path / "log"
    path.write_bytes(CSV.replace("pay", "prüfen").replace("-03-", " Mar ").encode())
    first = python(EVERY_OUTPUT, path, PYTHONHASHSEED="1", LC_ALL="C.UTF-8", TZ="UTC")
    other = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0", "TZ": "NZST-12NZDT"}
    assert python(EVERY_OUTPUT, path, PYTHONHASHSEED="2", **other) == first


def test_info(cli, tmp_path):
    (tmp_path / "log.csv").write_text(CSV)
    status, out, err = cli("info", tmp_path / "log.csv", "--json")
    summary = json.loads(out)
    assert [summary[key] for key in ("cases", "events", "activities", "variants")] == [2, 3, 2, 2]
    assert status == 0
    assert "note: Sorted the events of 1 case by time." in err
    assert "2024-03-01T09:30:00 to 2024-03-14T10:00:00" in cli("info", tmp_path / "log.csv").out


def test_bad_input_gets_one_line_and_status_2(cli, tmp_path):
    path = tmp_path / "log.csv"
    path.write_text(CSV)
    (tmp_path / "empty").mkdir()
    for arguments in (
        ("info", tmp_path / "missing.csv"),
        ("info", tmp_path / "empty"),
        ("info", path, "--case", "nope"),
        ("convert", path, "-o", path),
    ):
        status, out, err = cli(*arguments)
        assert (status, out, err.count("\n")) == (2, "", 1)
    assert path.read_text() == CSV


def test_an_output_never_replaces_an_input(cli, tmp_path):
    path, folder = tmp_path / "log.csv", tmp_path / "parts"
    path.write_text(CSV)
    (tmp_path / "link.csv").symlink_to(path)
    folder.mkdir()
    assert cli("convert", path, "-o", folder / "0.parquet").status == 0
    assert "also an input" in cli("convert", path, "-o", tmp_path / "link.csv").err
    assert "input folder" in cli("convert", folder, "-o", folder / "0.parquet").err


@pytest.mark.parametrize("suffix", LOG_SUFFIXES)
def test_an_interrupted_write_leaves_the_old_file(tmp_path, monkeypatch, suffix):
    path = tmp_path / f"log{suffix}"
    path.write_text("old")
    monkeypatch.setattr(os, "fsync", lambda _: signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        write_log(EventLog.from_traces([["a"]]), path)
    assert [(file, file.read_text()) for file in tmp_path.iterdir()] == [(path, "old")]


def test_a_closed_pipe_is_no_traceback(tmp_path):
    (tmp_path / "log.csv").write_text(CSV)
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "casecast", "info", tmp_path / "log.csv"]
    result = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert result.returncode == 141
    assert all(line.startswith("note: ") for line in result.stderr.splitlines())


def test_convert_keeps_start_events(cli, tmp_path):
    (tmp_path / "log.csv").write_text("case,activity,lifecycle\n1,a,start\n1,a,complete\n")
    assert cli("convert", tmp_path / "log.csv", "-o", tmp_path / "log.xes").status == 0
    assert len(read_log(tmp_path / "log.xes", lifecycle="all").codes) == 2
    assert (tmp_path / "log.xes").read_text().count("lifecycle:transition") == 2


def test_converting_does_not_replace_the_mapping(cli, tmp_path):
    log, names = tmp_path / "log.csv", tmp_path / "names.csv"
    log.write_text(CSV)
    names.write_text("activity,merge_into\npay,settle\n")
    assert "also an input" in cli("convert", log, "--map", names, "-o", names).err
    assert names.read_text().endswith("settle\n")


@pytest.mark.parametrize("suffix", [".xes", ".csv", ".parquet"])
@pytest.mark.parametrize("zone", ["", "+01:00"])
def test_a_placeholder_time_stays_one(read, tmp_path, suffix, zone):
    """An ordinary event without a time has happened, and would close its case."""
    rows = ["1,Open,2024-05-01", "1,Close,9999-12-31", "2,Open,2024-05-02", "2,Close,1900-01-01"]
    log = read("case,activity,time\n" + "".join(f"{row} 00:00:00{zone}\n" for row in rows))
    write_log(log, tmp_path / f"out{suffix}")
    again = read_log(tmp_path / f"out{suffix}")
    assert again.stages.tolist() == [DONE, UNDATED, DONE, UNDATED]
    assert again.times.tolist() == log.times.tolist()
