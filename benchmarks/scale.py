"""One and ten million simulated events: time, peak memory, and how the time grows.

`python benchmarks/scale.py [JOB ...] [--events N ...] [--folder KEEP]`. Each job runs in a new
process, and its time leaves out Python's start-up. `predict` needs the model that `train` saves.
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
from casecast.formats.shares import plan_shares
from casecast.support.arrays import ranges

ENDINGS = "Archive order,Order rejected,Cancel order,Hand over to debt collection"
NOISE = 0.3
SHARES = 8
FILTERS = {"from_": "2025-02-01", "without": "Cancel order", "where": "amount > 100"}


def write_logs(folder, events):
    """A year of orders as CSV and Parquet, in order of time; the latest cases are still open.

    Three in ten of a case's events, never its last, are random, so most cases are distinct.
    """
    random, orders = np.random.default_rng(0), cc.simulate_orders(5_000)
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
            "case_id": "order-2025-" + pl.Series(case).cast(pl.String),
            "activity": names.gather(codes),
            "timestamp": times.dt.convert_time_zone("Europe/Berlin"),
            "resource": orders.event_attributes["org:resource"].gather(rows),
            "amount": random.lognormal(5.5, 0.9, len(cases)).round(2)[case],
        }
    )
    frame = frame.sort("timestamp", maintain_order=True).head(events)
    folder.mkdir(parents=True, exist_ok=True)
    frame.write_csv(folder / "log.csv", datetime_format="%Y-%m-%dT%H:%M:%S%.3f%:z")
    frame.write_parquet(folder / "log.parquet")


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


def share(folder):
    """plan eight shares of Parquet and read one"""
    return lambda: plan_shares(folder / "log.parquet", SHARES).read(0)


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


def predict(folder, *more):
    """`predict --all-cases`, from Parquet"""
    options = "--all-cases", "-o", folder / "forecasts.parquet", *more
    return command("predict", folder / "model.casecast", folder / "log.parquet", *options)


def cluster(folder):
    """the same on two Dask workers; CPU and memory are the caller's"""
    from distributed import LocalCluster

    workers = LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None)
    job = predict(folder, "--cluster", workers.scheduler_address)
    return lambda: (job(), workers.close())


READING = (csv, csv_filtered, parquet, parquet_filtered, share)
JOBS = {job.__name__: job for job in (*READING, imf, discover, explore, train, predict, cluster)}


def measure(prepare, folder):
    job = prepare(folder)
    wall, cpu = time.perf_counter(), time.process_time()
    job()
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return wall, cpu, peak * (1 if sys.platform == "darwin" else 1024)


def in_new_process(job, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(job, *arguments).result()


def main(jobs, sizes, root):
    for events in sizes:
        if not (root / str(events) / "log.parquet").exists():
            in_new_process(write_logs, root / str(events), events)
    print_header("job", "events", "seconds", "CPU seconds", "peak memory GB", "growth", "in CPU")
    for job in jobs:
        first = None
        for events in sizes:
            wall, cpu, peak = in_new_process(measure, job, root / str(events))
            growth = (f"{wall / first[0]:.1f}", f"{cpu / first[1]:.1f}") if first else ("", "")
            first = first or (wall, cpu)
            figures = f"{wall:.2f}", f"{cpu:.2f}", f"{peak / 1e9:.2f}"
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
