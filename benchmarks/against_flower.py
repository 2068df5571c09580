"""Each trained net beside the trained flower: squared error per prediction, on one split.

python benchmarks/against_flower.py [LOG ...]
"""

import sys

from harness import DATA, print_header, print_row

import casecast as cc

MINERS = ("flower", "im", "imf20", "imf50", "heuristics", "split", "ilp", "etm")
COMPLETE_ONLY = ("receipt", "bpic2012", "sepsis", "helpdesk")

if __name__ == "__main__":
    print_header("log", *MINERS)
    for path in sorted((DATA / "logs").glob("*.gz"), key=lambda path: path.stat().st_size):
        if (name := path.name.partition(".")[0]) in (sys.argv[1:] or [name]):
            log = cc.read_log(path, lifecycle="complete" if name in COMPLETE_ONLY else "auto")
            runs = cc.compare(log, MINERS, repeats=1, all_finished=True).runs
            cells = {r.method: "refused" if r.error else f"{r.squared_error:.3f}" for r in runs}
            print_row(name, *(cells[miner] for miner in MINERS))
