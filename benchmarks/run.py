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
    **{
        name: []
        for name in ("reading", "exploring", "discovery", "alignments", "neural", "predictors")
    },
    **{name: [] for name in ("forecasts", "labels", "lint", "server", "report", "scale")},
}
COLUMNS = ("job", "input", "casecast s", "peer", "peer s", "ratio", "aim", "MB", "first run s")

# The ratio to reach, by the first pattern that a row's job, input and peer match.
AIMS = {
    r"read XES bpic2012.* r4pm": 0.5,
    r"read XES bpic2012|heuristics|Viterbi": 5,
    r"(im|imf20|split|ilp) .* pm4py": 10,
    r"explore: counts": 10,
    r"align": 3,
    r"fitness": 50,
    r"a whole LSTM|.* the budget": 1,
    r"fit `context`": 20,
    r"fit `auto`": 0.33,
    r".* an empty route": 0.5,
    r"": 2,
}


def ratio(cells):
    number = re.search(r"\d[\d,.]*", cells[5])
    return float(number[0].replace(",", "")) if number else math.inf


def judged(cells):
    job, what, ours, peer, theirs, found, *rest = cells + [""] * (len(COLUMNS) - 1 - len(cells))
    if ratio(cells) == math.inf:
        return job, what, ours, "", "", "", "", *rest
    aim = next(aim for pattern, aim in AIMS.items() if re.match(pattern, f"{job} {what} {peer}"))
    verdict = f"**{aim}, missed**" if ratio(cells) < aim else aim
    return job, what, ours, peer, theirs, found, verdict, *rest


def output_of(name):
    print(f"{name} ...", file=sys.stderr)
    script = [sys.executable, Path(__file__).with_name(f"{name}.py"), *SCRIPTS[name]]
    output = subprocess.run(script, check=True, stdout=subprocess.PIPE, text=True).stdout
    print(output, file=sys.stderr)  # so that a later failure loses nothing
    return output


def show(outputs):
    timings, other, is_timing = [], [], False
    for line in "\n".join(outputs).splitlines():
        cells = [cell.strip() for cell in line.strip()[1:-1].split("|")]
        if cells[0] == "job":
            is_timing = cells[5:6] == ["ratio"]
        if not (is_timing and line.startswith("|")):
            other.append(line)
        elif cells[0] not in ("job", "---"):
            timings.append(cells)
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}\n")
    print_header(*COLUMNS)
    for cells in sorted(timings, key=ratio):
        print_row(*judged(cells))
    print("", *other, sep="\n")


if __name__ == "__main__":
    show([output_of(name) for name in sys.argv[1:] or SCRIPTS])
