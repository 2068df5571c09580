"""Millions of simulated events: time, bytes read, peak memory, and how the time grows.

`python benchmarks/scale.py [JOB ...] [--events N ...] [--folder KEEP]`. Each job runs in a new
process, and its time leaves out Python's start-up. `predict` needs the model that `train` saves.
The jobs `threads` and `cluster` never hold the log, so they also take `--events 100000000`.
"""

import argparse
import contextlib
import io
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
from harness import print_header, print_row

import casecast as cc
from casecast.cli import run
from casecast.formats.logs import read_log
from casecast.support.arrays import ranges

ENDINGS = "Archive order,Order rejected,Cancel order,Hand over to debt collection"
NOISE = 0.3
BATCH = 2_000_000  # events that are simulated at a time
FILTERS = {"from_": "2025-02-01", "without": "Cancel order", "where": "amount > 100"}


def simulated(events, seed=0):
    """A year of orders, in order of time; the latest cases are still open.

    Three in ten of a case's events, never its last, are random, so most cases are distinct.
    """
    random, orders = np.random.default_rng(seed), cc.simulate_orders(5_000)
    cases = random.integers(len(orders), size=int(1.1 * events / orders.lengths.mean()))
    lengths = orders.lengths[cases]
    rows, case = ranges(orders.offsets[cases], lengths), np.repeat(np.arange(len(cases)), lengths)
    codes = orders.codes[rows]
    noisy = (random.random(len(rows)) < NOISE) & (case == np.append(case[1:], -1))
    codes[noisy] = len(orders.activities) + random.integers(24, size=noisy.sum())
    names = pl.Series([*orders.activities, *(f"Extra step {number}" for number in range(24))])
    delays = random.integers(3_600_000, size=len(cases)) * 1_000
    times = pl.Series(orders.times[rows] + delays[case]).cast(pl.Datetime("us", "UTC"))
    frame = pl.DataFrame(
        {
            "case_id": f"order-{2025 + seed}-" + pl.Series(case).cast(pl.String),
            "activity": names.gather(codes),
            "timestamp": times.dt.convert_time_zone("Europe/Berlin"),
            "resource": orders.event_attributes["org:resource"].gather(rows),
            "amount": random.lognormal(5.5, 0.9, len(cases)).round(2)[case],
        }
    )
    return frame.sort("timestamp", maintain_order=True).head(events)


def write_logs(folder, events):
    frame = simulated(events)
    folder.mkdir(parents=True, exist_ok=True)
    frame.write_csv(folder / "log.csv", datetime_format="%Y-%m-%dT%H:%M:%S%.3f%:z")
    frame.write_parquet(folder / "log.parquet")


def write_parts(folder, events):
    """A folder in order of quarter, so that cases span files, and a model of a small such log."""
    (folder / "parts").mkdir(parents=True)
    for seed, start in enumerate(range(0, events, BATCH)):
        frame = simulated(min(BATCH, events - start), seed)
        for quarter, part in enumerate(frame.iter_slices(-(-len(frame) // 4))):
            part.write_parquet(folder / "parts" / f"{quarter}-{seed}.parquet")
    cc.train(simulated(100_000), "context", ends_with=ENDINGS).save(folder / "small.casecast")


def command(*words):
    def job():
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(said):
            status = run([str(word) for word in words])
        assert status == 0, said.getvalue()

    said = io.StringIO()
    return job


def csv(folder):
    """read CSV"""
    return partial(read_log, folder / "log.csv")


def parquet(folder):
    """read Parquet"""
    return partial(read_log, folder / "log.parquet")


def csv_filtered(folder):
    """read CSV, with a period, an activity and a condition as filters"""
    return partial(read_log, folder / "log.csv", **FILTERS)


def parquet_filtered(folder):
    """read Parquet, with those filters"""
    return partial(read_log, folder / "log.parquet", **FILTERS)


def imf(folder):
    """IMf on the log in memory"""
    cc.discover_inductive(cc.simulate_orders(50), noise=0.2)  # loads the compiled code
    return partial(cc.discover_inductive, read_log(folder / "log.parquet"), noise=0.2)


def discover(folder):
    """`discover --miner imf20`, from Parquet"""
    return command("discover", folder / "log.parquet", "-o", folder / "net.pnml")


def explore(folder):
    """`explore --report`, from Parquet"""
    return command("explore", folder / "log.parquet", "--report", folder / "page.html")


def train(folder):
    """`train --method context`, from Parquet"""
    options = "--method", "context", "--ends-with", ENDINGS, "-o", folder / "model.casecast"
    return command("train", folder / "log.parquet", *options)


def predict(folder):
    """`predict --all-cases`, from Parquet"""
    options = "--all-cases", "-o", folder / "forecasts.parquet"
    return command("predict", folder / "model.casecast", folder / "log.parquet", *options)


def threads(folder):
    """`predict_parquet`, in threads"""
    return partial(cc.load(folder / "small.casecast").predict_parquet, folder / "parts")


def cluster(folder):
    """`predict_parquet`, on two Dask workers of 4 GB; summed over them and the caller"""
    from distributed import Client

    workers = {"n_workers": 2, "threads_per_worker": 1, "memory_limit": "4GB"}
    client = Client(host="127.0.0.1", dashboard_address=None, **workers)
    job = partial(threads(folder), cluster=client)
    job.usage = lambda: usage() + sum(client.run(usage).values())
    job.close = client.shutdown
    return job


READING, PARTITIONED = (csv, csv_filtered, parquet, parquet_filtered), (threads, cluster)
JOBS = {
    job.__name__: job for job in (*READING, imf, discover, explore, train, predict, *PARTITIONED)
}


def usage():
    """This process's CPU seconds, bytes read from files (Linux only) and peak memory so far."""
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    counters = Path("/proc/self/io")
    read = int(counters.read_text().split()[1]) if counters.exists() else np.nan
    return np.array([time.process_time(), read, peak * (1 if sys.platform == "darwin" else 1024)])


def measure(prepare, folder):
    job = prepare(folder)
    used = getattr(job, "usage", usage)
    before, start = used(), time.perf_counter()
    job()
    wall, (cpu, read, peak) = time.perf_counter() - start, used()
    getattr(job, "close", tuple)()
    return wall, cpu - before[0], read - before[1], peak


def in_new_process(job, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(job, *arguments).result()


def main(jobs, sizes, root):
    for events in sizes:
        folder = root / str(events)
        if set(jobs) - set(PARTITIONED) and not (folder / "log.parquet").exists():
            in_new_process(write_logs, folder, events)
        if set(jobs) & set(PARTITIONED) and not (folder / "parts").exists():
            in_new_process(write_parts, folder, events)
    figures = "seconds", "CPU seconds", "GB read", "peak memory GB"
    print_header("job", "events", *figures, "growth", "in CPU")
    for job in jobs:
        first = None
        for events in sizes:
            wall, cpu, read, peak = in_new_process(measure, job, root / str(events))
            growth = (f"{wall / first[0]:.1f}", f"{cpu / first[1]:.1f}") if first else ("", "")
            first = first or (wall, cpu)
            figures = f"{wall:.2f}", f"{cpu:.2f}", f"{read / 1e9:.2f}", f"{peak / 1e9:.2f}"
            print_row(job.__doc__, f"{events:,}", *figures, *growth)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=", ".join(JOBS))
    parser.add_argument("--events", nargs="+", type=int, default=(1_000_000, 10_000_000))
    parser.add_argument("--folder", type=Path, help="keep the logs here, to use them again")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        chosen = [JOBS[name] for name in given.jobs or JOBS]
        main(chosen, given.events, given.folder or Path(scratch))
