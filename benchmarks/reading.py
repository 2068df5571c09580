"""Reading logs: XES beside pm4py and r4pm, and tables of one and ten million events.

`python benchmarks/reading.py [xes] [tables]`. Each reader runs in a process of its own.
"""

import gzip
import multiprocessing
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from harness import DATA, best_of_limited, print_header, print_row

from casecast.formats.logs import read_log


def ours(path):
    return lambda: len(read_log(path, lifecycle="all").codes)


def pm4py_python(path):
    import pm4py

    read = partial(pm4py.read_xes, path, variant="iterparse", show_progress_bar=False)
    return lambda: len(read())


def r4pm_rust(path):
    import r4pm

    return lambda: len(r4pm.df.import_xes(path)[0])


def xes(folder):
    plain = folder / "bpic2012.xes"
    plain.write_bytes(gzip.decompress((DATA / "logs" / "bpic2012.xes.gz").read_bytes()))
    others = [
        DATA / "logs" / f"{name}.xes.gz" for name in ("bpic2012", "bpic2020_permit", "sepsis")
    ]
    print_header("file", "events", "casecast s", "pm4py s", "r4pm s", "pm4py / ours", "ours / r4pm")
    for path in (plain, *others):
        runs = [best_of_limited(r, str(path), limit=90) for r in (ours, pm4py_python, r4pm_rust)]
        (own, python, rust), counts = zip(*runs, strict=True)
        assert len(set(counts)) == 1, f"the readers disagree or timed out: {counts}"
        seconds = (f"{value:.2f}" for value in (own, python, rust))
        print_row(path.name, f"{counts[0]:,}", *seconds, f"{python / own:.1f}", f"{own / rust:.2f}")


def write_tables(folder, events):
    """Interleaved cases of about ten events, with zones, text and numbers."""
    random = np.random.default_rng(0)

    def names(prefix, count):
        return prefix + pl.Series(random.integers(count, size=events)).cast(pl.String)

    times = pl.Series(np.sort(random.integers(1.6e12, 1.7e12, events))).cast(pl.Datetime("ms"))
    frame = pl.DataFrame(
        {
            "case_id": names("order-2024-", events // 10),
            "activity": names("Handle request step ", 40),
            "timestamp": times.dt.replace_time_zone("UTC").dt.convert_time_zone("Europe/Berlin"),
            "resource": names("Clerk ", 300),
            "channel": names("channel ", 5),
            "amount": random.integers(100_000, size=events) / 100,
        }
    )
    frame.write_parquet(folder / "log.parquet")
    frame.write_csv(folder / "log.csv", datetime_format="%Y-%m-%dT%H:%M:%S%.3f%:z")


def measure(path):
    start = time.perf_counter()
    events = len(read_log(path).codes)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return events, time.perf_counter() - start, peak * (1 if sys.platform == "darwin" else 1024)


def in_new_process(job, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(job, *arguments).result()


def tables(folder):
    print_header("file", "events", "MB", "seconds", "peak memory GB")
    for size in (1_000_000, 10_000_000):
        in_new_process(write_tables, folder, size)
        for path in (folder / "log.csv", folder / "log.parquet"):
            events, seconds, peak = in_new_process(measure, path)
            megabytes = path.stat().st_size // 10**6
            print_row(path.name, f"{events:,}", megabytes, f"{seconds:.2f}", f"{peak / 1e9:.2f}")


if __name__ == "__main__":
    for part in (xes, tables):
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            with tempfile.TemporaryDirectory() as scratch:
                part(Path(scratch))
            print()
