"""Reading logs: start-up, XES and CSV beside peers, and one and ten million events.

`python benchmarks/reading.py [start] [xes] [tables] [scale]`. Each reader runs in a process of its own.
"""

import multiprocessing
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from harness import DATA, best_of, best_of_limited, print_header, print_row

from casecast.formats.logs import read_log
from casecast.formats.shares import plan_shares

PEER_LIMIT = 30
SHARES = 8


def ours(path):
    return lambda: len(read_log(path, lifecycle="all").codes)


def pm4py_python(path):
    import pm4py

    read = partial(pm4py.read_xes, path, variant="iterparse", show_progress_bar=False)
    return lambda: len(read())


def r4pm_rust(path):
    import r4pm

    return lambda: len(r4pm.df.import_xes(path)[0])


def pm4py_table(path):
    import pandas as pd
    import pm4py

    def read():
        frame = pd.read_csv(path)
        frame["timestamp"] = pd.to_datetime(frame["timestamp"], format="ISO8601", utc=True)
        return len(pm4py.format_dataframe(frame, "case_id", "activity", "timestamp"))

    return read


def side_by_side(job, path, peers):
    own, events = best_of_limited(ours, str(path), limit=PEER_LIMIT)
    for name, peer in peers.items():
        seconds, count = best_of_limited(peer, str(path), limit=PEER_LIMIT)
        assert count in (events, None), f"{name} read {count} events, not {events}"
        more, seconds = ("", seconds) if seconds else ("over ", PEER_LIMIT)
        theirs, ratio = f"{more}{seconds:.2f}", f"{more}{seconds / own:.2f}"
        print_row(job, f"{path.name}, {events:,} events", f"{own:.2f}", name, theirs, ratio)


def start(folder):
    def seconds(*words):
        run = partial(subprocess.run, [sys.executable, *words], check=True, capture_output=True)
        return best_of(run)[0]

    path = DATA / "formats" / "xes" / "running-example.xes"
    own = seconds("-m", "casecast", "info", path)
    peer = seconds("-c", "import pm4py, sys; pm4py.read_xes(sys.argv[1])", path)
    cells = f"{own:.2f}", "pm4py", f"{peer:.2f}", f"{peer / own:.2f}"
    print_row("`info`, with start-up", path.name, *cells)


def xes(folder):
    peers = {"pm4py's own parser": pm4py_python, "r4pm": r4pm_rust}
    for name in ("bpic2012", "sepsis"):
        side_by_side("read XES", DATA / "logs" / f"{name}.xes.gz", peers)


def tables(folder):
    write_tables(folder, 300_000)
    side_by_side("read CSV", folder / "log.csv", {"pandas and pm4py": pm4py_table})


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


def whole(path):
    return len(read_log(path).codes)


def one_share(path):
    return len(plan_shares(path, SHARES).read(0).log.codes)


def measure(read, path):
    wall, cpu = time.perf_counter(), time.process_time()
    events = read(path)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    if sys.platform == "linux":  # there, the figure above starts at the parent's peak
        status = Path("/proc/self/status").read_text()
        peak = 1024 * int(status.partition("VmHWM:")[2].split()[0])
    return f"{events:,}", f"{wall:.2f}", f"{cpu:.2f}", f"{peak / 1e9:.2f}"


def in_new_process(job, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(job, *arguments).result()


def scale(folder):
    print()
    print_header("job", "events", "seconds", "CPU seconds", "peak memory GB")
    jobs = {
        "read CSV": (whole, folder / "log.csv"),
        "read Parquet": (whole, folder / "log.parquet"),
        f"plan {SHARES} shares of Parquet and read one": (one_share, folder / "log.parquet"),
    }
    for size in (1_000_000, 10_000_000):
        in_new_process(write_tables, folder, size)
        for name, job in jobs.items():
            print_row(name, *in_new_process(measure, *job))


if __name__ == "__main__":
    print_header("job", "input", "casecast s", "peer", "peer s", "ratio")
    for part in (start, xes, tables, scale):
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            with tempfile.TemporaryDirectory() as scratch:
                part(Path(scratch))
