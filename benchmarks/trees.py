"""`check` on Inductive Miner's nets of every public log, and whether the search agrees.

The seconds are those of the whole command, on a second run. The search gets a small budget, and
its costs are compared on every variant that it finishes.

python benchmarks/trees.py [LOG ...]
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from harness import DATA, best_of, print_header, print_row

import casecast as cc
from casecast.conformance.alignments import Outcome, make_query, run_variants
from casecast.conformance.engine import Engine

SEARCH_STATES = 20_000


def checked(*files):
    command = [sys.executable, "-m", "casecast", "check", *files, "--json"]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def agreement(log, net):
    ours = cc.align(log, net).costs
    search = run_variants(log, Engine(net, blocks=False), make_query(max_states=SEARCH_STATES))
    finished = search.results.outcome == Outcome.OPTIMAL
    assert np.array_equal(ours[finished], search.results.cost[finished])
    return f"{finished.sum():,} of {len(ours):,}"


def row(path, log, noise, file):
    net = cc.discover_inductive(log, noise=noise).to_net()
    cc.write_model(net, file)
    seconds, found = best_of(lambda: checked(path, file), runs=2, patience=10)
    figures = (f"{found[name]:.4f}" for name in ("fitness", "precision"))
    agree = agreement(log, net)
    return len(net.transitions), found["total_cost"], *figures, f"{seconds:.1f}", agree


if __name__ == "__main__":
    print_header(
        "log", "miner", "transitions", "cost", "fitness", "precision", "s", "variants that agree"
    )
    with tempfile.TemporaryDirectory() as scratch:
        for path in sorted((DATA / "logs").glob("*.gz"), key=lambda path: path.stat().st_size):
            if (name := path.name.partition(".")[0]) in (sys.argv[1:] or [name]):
                log = cc.read_log(path)
                for miner, noise in (("im", 0), ("imf20", 0.2)):
                    print_row(name, miner, *row(path, log, noise, Path(scratch, "net.pnml")))
