"""Every command as a whole process: start-up, first-run compilation and peak memory included.

The peer is the shortest script that does the same job, where there is one.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import DATA, PROCESS_TIMING, print_header, print_row

PEER_LIMIT = 30
LOGS = {"Helpdesk": ("helpdesk", "Closed"), "fines": ("road_traffic_fines", "Payment")}
FIRST_RUNS = ("demo", "discover", "check", "train", "predict --all-cases", "predict --risk-of")

READ = "import r4pm, sys; log = r4pm.import_item('EventLog', sys.argv[1])"
PM4PY = "import pm4py, sys; log = pm4py.read_xes(sys.argv[1], show_progress_bar=False); "
PEERS = {
    "r4pm": READ,
    "r4pm to CSV": "import r4pm, sys; r4pm.df.import_xes(sys.argv[1])[0].write_csv('peer.csv')",
    "r4pm, alignments only": READ
    + "; b = r4pm.bindings; net = r4pm.petri_net.import_pnml('net.pnml')"
    + "; b.align_variants(net, b.log_to_activity_projection(log))",
    "pm4py IMf": PM4PY
    + "pm4py.write_pnml(*pm4py.discover_petri_net_inductive(log, noise_threshold=0.2), 'p.pnml')",
    "pm4py, fitness and precision": PM4PY
    + "net = pm4py.read_pnml('net.pnml')"
    + "; pm4py.fitness_alignments(log, *net); pm4py.precision_alignments(log, *net)",
    "pm4py's filter": PM4PY
    + "pm4py.filter_event_attribute_values(log, 'concept:name', sys.argv[2:], level='case')",
    "pm4py's graphs and variants": PM4PY
    + "pm4py.discover_dfg(log); pm4py.discover_performance_dfg(log); pm4py.get_variants(log)",
    "importing pm4py": "import pm4py",
}


def log_commands(log, last):
    """Each command's name, its words, and its peers."""
    risk, rule = ("--risk-of", last, "--within", "30d"), ("--ends-with", last)
    yield "info", ("info", log), "r4pm"
    yield "info --with", ("info", log, "--with", last), "pm4py's filter"
    yield "convert", ("convert", log, "-o", "out.csv"), "r4pm to CSV"
    yield "explore", ("explore", log), "pm4py's graphs and variants"
    yield "discover", ("discover", log, "-o", "net.pnml"), "pm4py IMf"
    checkers = "r4pm, alignments only", "pm4py, fitness and precision"
    yield "check", ("check", log, "net.pnml"), *checkers
    yield from {
        "explore --report": ("explore", log, "--report", "page.html"),
        "discover -o FILE.svg": ("discover", log, "-o", "net.svg"),
        "discover --miner automaton": ("discover", log, "--miner", "automaton", "-o", "a.pnml"),
        "discover --miner etm": ("discover", log, "--miner", "etm", "-o", "etm.pnml"),
        "compare --repeats 1": ("compare", log, "--repeats", "1"),
        "train --method imf20": ("train", log, "--method", "imf20", "-o", "net"),
        "export": ("export", "net", "-o", "net.slpn"),
        "train": ("train", log, *rule, "-o", "model"),
        "sample": ("sample", "model", "-o", "sample.csv"),
        "predict --all-cases": ("predict", "model", log, "--all-cases", "-o", "out.csv"),
        "predict --risk-of": ("predict", "model", log, *risk, "--top", "20"),
        "backtest": ("backtest", log, *rule, *risk),
    }.items()


def other_commands():
    models = DATA / "collections" / "sap-reference-model.epml"
    corpus, log = DATA / "labels" / "leopold", DATA / "logs" / "receipt.xes.gz"
    yield "", "--help", ("--help",), "importing pm4py"
    yield "one label", "labels parse", ("labels", "parse", "Delivery of goods"), "importing pm4py"
    for name in ("lint", "fix"):
        yield "604 SAP models", f"labels {name}", ("labels", name, models)
    yield "Receipt", "labels merge", ("labels", "merge", log)
    hmm = "--tagger", "hmm"
    yield "the corpus", "labels train --tagger hmm", ("labels", "train", corpus, *hmm, "-o", "hmm")
    yield "the corpus", "labels evaluate --tagger hmm", ("labels", "evaluate", corpus, *hmm)
    yield "BPIC 2012, already downloaded", "fetch", ("fetch", "bpic2012", "--folder", log.parent)
    yield "", "demo", ("demo",)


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
    while len(runs) < 3 and sum(seconds for seconds, _ in runs) < 4:
        runs.append(measure(words, folder, limit))
    return min(runs)


def first_run(folder, *commands):
    """The seconds of some commands, one after the other, beginning with empty caches."""
    with tempfile.TemporaryDirectory() as empty:
        cold = dict.fromkeys(("NUMBA_CACHE_DIR", "XDG_CACHE_HOME"), empty)
        return sum(measure(("-m", "casecast", *words), folder, **cold)[0] for words in commands)


def rows(folder, given, what, name, words, *peers):
    first = f"{first_run(folder, words):.1f}" if name in FIRST_RUNS and what != "fines" else ""
    seconds, memory = quickest(("-m", "casecast", *words), folder)
    for peer in peers or [None]:
        against = "", "", ""
        if peer is not None:
            theirs, _ = quickest(("-c", PEERS[peer], *given), folder, PEER_LIMIT)
            bound, theirs = (">", PEER_LIMIT) if theirs > PEER_LIMIT else ("", theirs)
            against = peer, f"{bound}{theirs:.2f}", f"{bound}{theirs / seconds:.1f}"
        print_row(f"`casecast {name}`", what, f"{seconds:.2f}", *against, f"{memory:.0f}", first)


def main(folder):
    for words in ("compile", "demo"):  # these fill the caches: a long job is run only once
        measure(("-m", "casecast", words), folder)
    print_header(*PROCESS_TIMING)
    for command in other_commands():
        rows(folder, (), *command)
    for what, (stem, last) in LOGS.items():
        log = DATA / "logs" / f"{stem}.xes.gz"
        for command in log_commands(log, last):
            rows(folder, (log, last), what, *command)
    log = DATA / "logs" / "helpdesk.xes.gz"
    for name, commands in {
        "`casecast compile`": [["compile"]],
        "`casecast train`, then `predict`": [("train", log, "-o", "m"), ("predict", "m", log)],
    }.items():
        what = "Helpdesk" * (len(commands) > 1)
        print_row(name, what, *[""] * 5, f"{first_run(folder, *commands):.1f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
