"""Discovery beside pm4py and Ebi, at a million events and beyond, and from the command line.

`python benchmarks/discovery.py [scale] [peers] [command] [large]`; `large` runs only when named.
Each miner starts from its library's own log in memory, with nothing derived from it yet.
"""

import contextlib
import io
import multiprocessing
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from harness import DATA, PAPER_LOGS, best_of, best_of_limited, print_header, print_row

import casecast as cc
from casecast.arrays import offsets_of, ranges
from casecast.catalog import MINERS

ILP_LIMIT = 10  # seconds for pm4py


def read(name):
    return cc.read_log(DATA / "logs" / f"{PAPER_LOGS[name]}.xes.gz")


def ours(miner, log):
    discover = MINERS[miner].load()
    discover(log)  # loads the compiled code
    return lambda: discover(replace(log))  # a copy has no cached variants


def pm4py_jobs(log):
    """Per miner, a job on a data frame and a job on pm4py's own log."""
    import pandas as pd

    with contextlib.redirect_stderr(io.StringIO()), contextlib.redirect_stdout(io.StringIO()):
        import pm4py
    frame = pd.DataFrame(
        {
            "case:concept:name": np.repeat(np.arange(len(log)), log.lengths).astype(str),
            "concept:name": np.array(log.activities)[log.codes],
            "time:timestamp": pd.to_datetime(np.arange(len(log.codes)), unit="s", utc=True),
        }
    )
    miners = {
        "im": pm4py.discover_process_tree_inductive,
        "imf20": partial(pm4py.discover_process_tree_inductive, noise_threshold=0.2),
        "heuristics": partial(pm4py.discover_petri_net_heuristics, dependency_threshold=0.9),
        "split": pm4py.discover_bpmn_split_miner,
        "ilp": pm4py.discover_petri_net_ilp,
    }
    forms = frame, pm4py.convert_to_event_log(frame)
    return {name: [partial(miner, form) for form in forms] for name, miner in miners.items()}


def pm4py_ilp(name):
    sys.stderr = io.StringIO()  # its progress bar would break the table
    job = pm4py_jobs(read(name))["ilp"][0]
    return lambda: len(job()[0].places)


def ebi_jobs(log):
    """Ebi gets the variants already counted, in its own text format: its quickest input."""
    import ebi

    lines = ["finite stochastic language", len(log.variants)]
    for variant, count in enumerate(log.variants.counts):
        trace = [log.activities[code] for code in log.variants.trace(variant)]
        lines += [f"{count}/{len(log)}", len(trace), *trace]
    text = "".join(f"{line}\n" for line in lines)
    return {
        "im": partial(ebi.discover_non_stochastic_inductive_miner, text),
        "imf20": partial(ebi.discover_non_stochastic_inductive_miner_infrequent, text, "1/5"),
    }


def quickest(on_frame, on_log):
    """The form of pm4py's input matters only for jobs that are short."""
    seconds = best_of(on_frame, patience=0.3)[0]
    return seconds if seconds > 2 else min(seconds, best_of(on_log, patience=0.3)[0])


def peers():
    print_header("job", "input", "casecast s", "peer", "peer s", "ratio")
    for name in PAPER_LOGS:
        log = read(name)
        python, rust = pm4py_jobs(log), ebi_jobs(log)
        for miner, jobs in python.items():
            own = best_of(ours(miner, log), runs=20, patience=0.5)[0]
            if miner == "ilp":
                times = {"pm4py": best_of_limited(pm4py_ilp, name, limit=ILP_LIMIT)[0]}
            else:
                times = {"pm4py": quickest(*jobs)}
            if miner in rust:
                times["Ebi"] = best_of(rust[miner], patience=0.3)[0]
            for peer, seconds in times.items():
                bound, seconds = ("", seconds) if seconds else ("> ", ILP_LIMIT)
                ratio = f"{bound}{seconds / own:.1f}"
                print_row(miner, name, f"{own:.4f}", peer, f"{bound}{seconds:.4f}", ratio)


def varied_log(events):
    """Simulated orders in which three events in ten are noise, so that most cases are distinct."""
    random, orders = np.random.default_rng(0), cc.simulate_orders()
    cases = random.integers(len(orders), size=int(events / orders.lengths.mean()))
    lengths = orders.lengths[cases]
    codes = orders.codes[ranges(orders.offsets[cases], lengths)]
    noisy = random.random(len(codes)) < 0.3
    codes[noisy] = random.integers(40, size=noisy.sum())
    names = tuple(f"step {code:02}" for code in range(40))
    ids = pl.Series(np.arange(len(cases))).cast(pl.String)
    return cc.EventLog(names, codes, offsets_of(lengths), ids, np.ones(len(cases), np.bool_))


def measure(events):
    cc.discover_inductive(varied_log(10_000), noise=0.2)
    log, start = varied_log(events), time.process_time()
    cc.discover_inductive(log, noise=0.2)
    seconds, peak = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak *= 1 if sys.platform == "darwin" else 1024
    return f"{len(log.codes):,}", f"{len(log.variants):,}", f"{seconds:.2f}", f"{peak / 1e9:.2f}"


def scale():
    print_header("job", "events", "variants", "CPU s", "peak memory GB")
    for events in (1_000_000, 10_000_000):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            print_row("imf20", *pool.submit(measure, events).result())


def command():
    print_header("job", "input", "seconds, start-up and reading included")
    with tempfile.TemporaryDirectory() as folder:
        start = [sys.executable, "-m", "casecast", "discover", DATA / "logs" / "sepsis.xes.gz"]
        for miner in ("imf20", "heuristics", "split", "ilp"):
            words = [*start, "--miner", miner, "-o", Path(folder) / "net.pnml"]
            job = partial(subprocess.run, words, check=True, capture_output=True)
            print_row(f"discover --miner {miner}", "Sepsis", f"{best_of(job)[0]:.2f}")


def large():
    """Every miner on every public log: a few minutes, nearly all of them ETM's."""
    print_header("input", "activities", *MINERS)
    for path in sorted((DATA / "logs").glob("*.gz")):
        log, cells = cc.read_log(path), []
        for miner in MINERS.values():
            start, outcome = time.process_time(), ""
            try:
                miner.load()(replace(log))
            except cc.CasecastError:
                outcome = "refused in "
            cells.append(f"{outcome}{time.process_time() - start:.2f}")
        print_row(path.name.split(".")[0], len(log.activities), *cells)


if __name__ == "__main__":
    # A child inherits its parent's peak memory, so `scale` comes first.
    for part in (scale, peers, command, large):
        if part.__name__ in (sys.argv[1:] or ("peers", "scale", "command")):
            part()
            print()
