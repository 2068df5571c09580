"""Every speed benchmark, one after the other, as one table with the worst ratio first.

Standard error has every input's own row.

python benchmarks/run.py [NAME ...]
"""

import math
import os
import platform
import re
import subprocess
import sys
from collections import defaultdict
from itertools import pairwise
from pathlib import Path

from harness import PROCESS_TIMING, TIMING, print_header, print_row

SCRIPTS = (
    *("commands", "reading", "exploring", "discovery", "alignments", "neural", "predictors"),
    *("forecasts", "labels", "lint", "server", "trees", "scale"),
)


def ratio(cells):
    number = re.search(r"\d[\d,.]*", cells[5])
    return float(number[0].replace(",", "")) if number else math.inf


def folded(rows):
    """One line for a job and peer: two inputs side by side, or of more the worst."""
    if len(rows) <= 2 or ratio(rows[0]) == math.inf:
        columns = zip(*rows, strict=True)
        cells = [" / ".join(filter(None, column)) for column in columns]
        return [rows[0][0], *cells[1:3], rows[0][3], *cells[4:]]
    worst, best = min(rows, key=ratio), max(rows, key=ratio)
    lost = sum(ratio(row) < 1 for row in rows)
    what = f"{worst[1]}, the worst of {len(rows)}" + f" ({lost} lost)" * bool(lost)
    return [worst[0], what, *worst[2:5], f"{worst[5]} to {best[5]}", *worst[6:]]


def output_of(name):
    print(f"{name} ...", file=sys.stderr)
    script = [sys.executable, Path(__file__).with_name(f"{name}.py")]
    output = subprocess.run(script, check=True, stdout=subprocess.PIPE, text=True).stdout
    print(output, file=sys.stderr)  # so that a later failure loses nothing
    return output


def cells_of(line):
    return [cell.strip() for cell in line.strip()[1:-1].split("|")]


def timed(cells):
    """A row at full width, with a loss in bold, and empty cells where there is no peer."""
    cells = cells + [""] * (len(PROCESS_TIMING) - len(cells))
    if ratio(cells) == math.inf:
        cells[3:6] = [""] * 3
    elif ratio(cells) < 1:
        cells[5] = f"**{cells[5]}**"
    return cells


def show(outputs):
    jobs, other, is_timing = defaultdict(list), [], False
    for line, below in pairwise([*"\n".join(outputs).splitlines(), ""]):
        if is_header := below.startswith("| ---"):
            is_timing = tuple(cells_of(line)) in (TIMING, PROCESS_TIMING)
        if not (is_timing and line.startswith("|")):
            other.append(line)
        elif not (is_header or line.startswith("| ---")):
            cells = timed(cells_of(line))
            jobs[cells[0], cells[3]].append(cells)
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}\n")
    print_header(*PROCESS_TIMING)
    for rows in sorted(jobs.values(), key=lambda rows: min(map(ratio, rows))):
        print_row(*folded(rows))
    print("", *other, sep="\n")


if __name__ == "__main__":
    show([output_of(name) for name in sys.argv[1:] or SCRIPTS])
