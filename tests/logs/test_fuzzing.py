"""Damaged files give a log or a one-line casecast error, and nothing else."""

import gzip
import io
import os
import random
import zipfile

import pytest
from logs.samples import CSV

from casecast.errors import CasecastError
from casecast.formats.logs import read_log, write_log

ROUNDS = int(os.environ.get("CASECAST_FUZZ_ROUNDS", 60))
TOKENS = [
    *(bytes([byte]) for byte in b"\"',;\t\n\r<>&/ \0\xff-:.09TZ"),
    b"<!--",
    b"<event/>",
    b"9" * 20,
]
TABLE = """casecast:utc_offset,case:concept:name,concept:name,lifecycle,Date,Time,case:size,due
0,1,"a,b",start,13/01/24,1:00 PM,"1,5",1 Feb 2024
0,1,"a,b",complete,14/01/24,2:00 PM,"1,5",2 Feb 2024
"""


def damage(data, chance):
    data = bytearray(data)
    for _ in range(chance.randint(1, 3)):
        at, other = chance.randrange(len(data) + 1), chance.randrange(len(data) + 1)
        new = chance.choice(
            [b"", chance.choice(TOKENS), data[other : other + 30], chance.randbytes(1)]
        )
        data[at : at + chance.choice([0, 1, len(new), 10])] = new
    return bytes(data)


def damage_member(data, chance):
    source, result = zipfile.ZipFile(io.BytesIO(data)), io.BytesIO()
    target = chance.choice([name for name in source.namelist() if name.startswith("xl/w")])
    with zipfile.ZipFile(result, "w") as archive:
        for name in source.namelist():
            part = source.read(name)
            archive.writestr(name, damage(part, chance) if name == target else part)
    return result.getvalue()


def sample(kind, read, path):
    if kind.startswith("xlsx"):
        book = pytest.importorskip("openpyxl").Workbook()
        for line in CSV.splitlines():
            book.active.append(line.split(","))
        book.save(path)
        return path.read_bytes()
    if kind in ("xes", "parquet"):
        write_log(read(TABLE, lifecycle="all"), path)
        return path.read_bytes()
    return {
        "csv": CSV.encode(),
        "table": TABLE.encode(),
        "gz": gzip.compress(CSV.encode(), mtime=0),
    }[kind]


@pytest.mark.parametrize("kind", ["csv", "table", "gz", "xes", "parquet", "xlsx", "xlsx-part"])
def test_damaged_files(read, tmp_path, kind):
    path = tmp_path / f"log.{kind}"
    data, chance, refused = sample(kind, read, path), random.Random(0), 0
    for _ in range(ROUNDS):
        path.write_bytes((damage_member if kind == "xlsx-part" else damage)(data, chance))
        try:
            log = read_log(path, drop_bad_rows=chance.random() < 0.5)
        except CasecastError as error:
            assert "\n" not in str(error)
            refused += 1
        else:
            assert log.offsets[-1] == len(log.codes)
            assert log.event_attributes.height in (0, len(log.codes))
    assert refused
