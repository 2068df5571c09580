"""Every command as a whole process: start-up, first-run compilation and peak memory included.

The peer is the shortest script that does the same job, where there is one.
`--first-run` adds runs with empty caches.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import DATA, print_header, print_row

PEER_LIMIT = 30
LOGS = {"small": ("helpdesk", "Closed"), "large": ("road_traffic_fines", "Payment")}

READ = "import r4pm, sys; log = r4pm.import_item('EventLog', sys.argv[1])"
PM4PY = "import pm4py, sys; log = pm4py.read_xes(sys.argv[1], show_progress_bar=False)"
PEERS = {
    "r4pm": READ,
    "r4pm to CSV": "import r4pm, sys; r4pm.df.import_xes(sys.argv[1])[0].write_csv('peer.csv')",
    "pm4py IMf": PM4PY
    + "; pm4py.write_pnml(*pm4py.discover_petri_net_inductive(log, noise_threshold=0.2), 'p.pnml')",
    "r4pm, alignments only": READ
    + "; b = r4pm.bindings; net = r4pm.petri_net.import_pnml('net.pnml')"
    + "; b.align_variants(net, b.log_to_activity_projection(log))",
    "importing pm4py": "import pm4py",
}


def log_commands(log, last):
    risk = "--risk-of", last, "--within", "30d"
    yield "info", ("info", log), "r4pm"
    yield "convert", ("convert", log, "-o", "out.csv"), "r4pm to CSV"
    yield "discover", ("discover", log, "-o", "net.pnml"), "pm4py IMf"
    yield "check", ("check", log, "net.pnml"), "r4pm, alignments only"
    for name, words in {
        "explore --report": ("explore", log, "--report", "page.html"),
        "compare --repeats 1": ("compare", log, "--repeats", "1"),
        "train --method context": ("train", log, "--method", "context", "-o", "model"),
        "train": ("train", log, "--ends-with", last, "-o", "model"),
        "predict --all-cases": ("predict", "model", log, "--all-cases", "-o", "out.csv"),
        "predict --risk-of": ("predict", "model", log, *risk, "--top", "20"),
        "backtest": ("backtest", log, "--ends-with", last, *risk),
    }.items():
        yield name, words, None


def other_commands():
    models = DATA / "collections" / "sap-reference-model.epml"
    yield "--help", "", ("--help",), "importing pm4py"
    yield "labels parse", "one label", ("labels", "parse", "Delivery of goods"), "importing pm4py"
    for name in ("lint", "fix"):
        yield f"labels {name}", "604 SAP models", ("labels", name, models), None
    yield "demo", "", ("demo",), None


def measure(words, folder, limit=None, **environment):
    """Seconds and peak megabytes; infinite seconds past the limit."""
    start = time.perf_counter()
    command = [sys.executable, *map(str, words)]
    command = ["timeout", str(limit), *command] if limit else command
    with (folder / "said").open("w+") as said:
        process = subprocess.Popen(
            command, cwd=folder, stdout=said, stderr=said, env=os.environ | environment
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds, status = time.perf_counter() - start, os.waitstatus_to_exitcode(status)
        said.seek(0)
        assert status in (0, 124) or (status == 1 and "lint" in words), said.read()
    return float("inf") if status == 124 else seconds, usage.ru_maxrss / 1e3


def quickest(words, folder, limit=None):
    runs = [measure(words, folder, limit)]
    while len(runs) < 4 and sum(seconds for seconds, _ in runs) < 8:
        runs.append(measure(words, folder, limit))
    return min(runs)


def row(name, what, words, peer, log, folder):
    first = ""
    if "--first-run" in sys.argv and not what.startswith("large"):
        with tempfile.TemporaryDirectory() as empty:
            cold = dict.fromkeys(("NUMBA_CACHE_DIR", "XDG_CACHE_HOME"), empty)
            first = f"{measure(('-m', 'casecast', *words), folder, **cold)[0]:.1f}"
    seconds, memory = quickest(("-m", "casecast", *words), folder)
    against = "none", "", ""
    if peer is not None:
        theirs, _ = quickest(("-c", PEERS[peer], log), folder, PEER_LIMIT)
        bound, theirs = (">", PEER_LIMIT) if theirs > PEER_LIMIT else ("", theirs)
        against = peer, f"{bound}{theirs:.2f}", f"{bound}{theirs / seconds:.1f}"
    print_row(f"`casecast {name}`", what, f"{seconds:.2f}", *against, f"{memory:.0f}", first)


def main(folder):
    measure(("-m", "casecast", "demo"), folder)  # fills the caches: a long job is run only once
    names = "job", "input", "casecast s", "peer", "peer s", "ratio"
    print_header(*names, "peak MB", "first run s")
    for name, what, words, peer in other_commands():
        row(name, what, words, peer, "", folder)
    for size, (stem, last) in LOGS.items():
        log = DATA / "logs" / f"{stem}.xes.gz"
        for name, words, peer in log_commands(log, last):
            row(name, f"{size}: {stem}", words, peer, log, folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
