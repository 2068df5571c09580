"""Every speed benchmark, one after the other, as one table with the worst ratio first.

python benchmarks/run.py [NAME ...]
"""

import math
import os
import platform
import re
import subprocess
import sys
from pathlib import Path

from harness import print_header, print_row

SCRIPTS = {
    "commands": ["--first-run"],
    **{name: [] for name in ("reading", "discovery", "alignments", "neural", "predictors")},
    **{name: [] for name in ("forecasts", "labels", "lint", "server", "report", "scale")},
}
COLUMNS = ("job", "input", "casecast s", "peer", "peer s", "ratio", "peak MB", "first run s")


def ratio(cells):
    number = re.search(r"\d[\d,.]*", cells[5])
    return float(number[0].replace(",", "")) if number else math.inf


def main(names):
    timings, other = [], []
    for name in names:
        print(f"{name} ...", file=sys.stderr)
        script = [sys.executable, Path(__file__).with_name(f"{name}.py"), *SCRIPTS[name]]
        output = subprocess.run(script, check=True, stdout=subprocess.PIPE, text=True).stdout
        print(output, file=sys.stderr)  # so that a later failure loses nothing
        is_timing = False
        for line in output.splitlines():
            cells = [cell.strip() for cell in line.strip()[1:-1].split("|")]
            if cells[0] == "job":
                is_timing = cells[5:6] == ["ratio"]
            if not (is_timing and line.startswith("|")):
                other.append(line)
            elif cells[0] not in ("job", "---"):
                timings.append(cells + [""] * (len(COLUMNS) - len(cells)))
        other.append("")
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}\n")
    print_header(*COLUMNS)
    for cells in sorted(timings, key=ratio):
        print_row(*cells)
    print("", *other, sep="\n")


if __name__ == "__main__":
    main(sys.argv[1:] or SCRIPTS)
