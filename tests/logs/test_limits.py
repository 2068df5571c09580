"""Inputs past each stated limit, read in a process with capped memory and time."""

import gzip
import subprocess
import sys
import zipfile

import polars as pl
import pytest
from logs.samples import attribute, event, xes

from casecast.support import limits

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's resource limits")

READ_ALL = """
import resource, sys, time
resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
from casecast import CasecastError, read_log
for path in sys.argv[1:]:
    try:
        print(read_log(path), flush=True)
    except CasecastError as error:
        print(type(error).__name__, error, flush=True)
"""


def sparse_file(path):
    with path.open("wb") as file:
        file.truncate(limits.MAX_FILE_BYTES + 1)


def too_many_rows(path):
    rows = pl.LazyFrame().select(case=pl.repeat(True, limits.MAX_EVENTS + 1))
    rows.sink_parquet(path, compression="uncompressed", statistics=False)


def far_cell(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("xl/workbook.xml", "")
        archive.writestr("xl/worksheets/sheet1.xml", '<c r="XFD1048576"><v>1</v></c>')


def keys(count):
    return "".join(attribute(f"k{n}", "x") for n in range(count))


def past(limit):
    return f"past the limit of {limit:,} "


LAUGHS = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
INPUTS = {
    "file size": (sparse_file, past(limits.MAX_FILE_BYTES)),
    "compression": (
        lambda: gzip.compress(b"<log>") + gzip.compress((b"<a/>" + b" " * 9999) * 1000) * 2000,
        past(limits.MAX_COMPRESSION_RATIO),
    ),
    "long row": (lambda: "case,activity\n1," + "a" * 2**25, past(limits.MAX_RECORD_BYTES)),
    "open quote": (lambda: 'case,activity\n1,"' + "a\n" * 2**24, past(limits.MAX_RECORD_BYTES)),
    "long tag": (lambda: xes(event("a" * 2**25)), past(limits.MAX_RECORD_BYTES)),
    "nesting": (lambda: xes("<a>" * 10**5 + "</a>" * 10**5), past(limits.MAX_NESTING)),
    "long entity": (
        lambda: f'<!DOCTYPE log [<!ENTITY e "{"a" * 10**4}">]>' + xes(event("&e;" * 10**5)),
        past(limits.MAX_ENTITY_LENGTH),
    ),
    "nested entities": (
        lambda: f'<!DOCTYPE log [<!ENTITY e0 "ha">{LAUGHS}]>' + xes(event("&e9;")),
        "more than plain text",
    ),
    "events": (too_many_rows, past(limits.MAX_EVENTS)),
    "trace length": (
        lambda: "case,activity\n" + "1,a\n" * (limits.MAX_TRACE_LENGTH + 1),
        past(limits.MAX_TRACE_LENGTH),
    ),
    "activities": (
        lambda: "case,activity\n" + "".join(f"1,{n}\n" for n in range(limits.MAX_ACTIVITIES + 1)),
        past(limits.MAX_ACTIVITIES),
    ),
    "columns": (lambda: "case,activity" + ",x" * limits.MAX_COLUMNS, past(limits.MAX_COLUMNS)),
    "keys": (lambda: xes(event("a", more=keys(limits.MAX_COLUMNS))), past(limits.MAX_COLUMNS)),
    "cells": (
        lambda: xes(event("a", more=keys(4000)) + "<event/>" * 300_000),
        past(limits.MAX_CELLS),
    ),
    "missing cells": (
        lambda: "case,activity" + ",x" * 1000 + "\n1,a" * 100_000 + "\n",
        past(limits.MAX_SHEET_CELLS),
    ),
    "worksheet": (far_cell, past(limits.MAX_SHEET_CELLS)),
    "longest trace allowed": (
        lambda: "case,activity\n" + "1,a\n" * limits.MAX_TRACE_LENGTH,
        f"{limits.MAX_TRACE_LENGTH} events",
    ),
}


def test_each_limit_holds_under_a_cap(tmp_path):
    paths = [tmp_path / name for name in INPUTS]
    for path, (make, _) in zip(paths, INPUTS.values(), strict=True):
        if make.__code__.co_argcount:
            make(path)
        else:
            data = make()
            path.write_bytes(data if isinstance(data, bytes) else data.encode())
    command = [sys.executable, "-c", READ_ALL, *paths]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120)
    for path in paths:
        path.unlink()
    assert result.returncode == 0, result.stdout + result.stderr
    for line, (name, (_, expected)) in zip(result.stdout.splitlines(), INPUTS.items(), strict=True):
        assert expected in line, name
