"""What `--report` adds to `casecast compare` on Sepsis: at most 20% of its time, and under 3 MB.

Each run is a new process, so loading the chart library and the tagger counts against the report.
"""

import multiprocessing
import os
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import DATA, print_header, print_row

RUNS = 3


def clocks():
    """Wall seconds, and CPU seconds with those of Graphviz's processes."""
    return time.perf_counter(), sum(os.times()[:4])


def run(_):
    start = clocks()
    import casecast as cc

    comparison = cc.compare(cc.read_log(DATA / "logs" / "sepsis.xes.gz"))
    assert comparison.table["error"].is_null().all()
    compared = clocks()
    with TemporaryDirectory() as folder:
        cc.write_comparison_report(comparison, path := Path(folder) / "report.html")
        laps = [(b - a, c - b) for a, b, c in zip(start, compared, clocks(), strict=True)]
        return laps, path.stat().st_size


def main():
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        results = pool.map(run, range(RUNS), chunksize=1)
    print_header("job", "input", "clock", "comparison (s)", "report (s)", "added", "size")
    for number, clock in enumerate(("wall", "CPU")):
        compare, report = map(min, zip(*(laps[number] for laps, _ in results), strict=True))
        figures = f"{compare:.2f}", f"{report:.2f}", f"{report / compare:.0%}"
        print_row("compare --report", "Sepsis", clock, *figures, f"{results[0][1] / 1e6:.2f} MB")


if __name__ == "__main__":
    main()
