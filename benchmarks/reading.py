"""Reading logs: start-up, XES and CSV beside peers.

`python benchmarks/reading.py [start] [xes] [tables]`. Each reader runs in a process of its own.
"""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from harness import DATA, TIMING, best_of, best_of_limited, print_header, print_row
from scale import write_logs

from casecast.formats.logs import read_log

PEER_LIMIT = 30


def ours(path):
    return lambda: len(read_log(path, lifecycle="all").codes)


def pm4py_python(path):
    import pm4py

    read = partial(pm4py.read_xes, path, variant="iterparse", show_progress_bar=False)
    return lambda: len(read())


def r4pm_rust(path):
    import r4pm

    return lambda: len(r4pm.df.import_xes(path)[0])


def pm4py_table(path):
    import pandas as pd
    import pm4py

    def read():
        frame = pd.read_csv(path)
        frame["timestamp"] = pd.to_datetime(frame["timestamp"], format="ISO8601", utc=True)
        return len(pm4py.format_dataframe(frame, "case_id", "activity", "timestamp"))

    return read


def side_by_side(job, path, peers):
    own, events = best_of_limited(ours, str(path), limit=PEER_LIMIT)
    for name, peer in peers.items():
        seconds, count = best_of_limited(peer, str(path), limit=PEER_LIMIT)
        assert count in (events, None), f"{name} read {count} events, not {events}"
        more, seconds = ("", seconds) if seconds else ("over ", PEER_LIMIT)
        theirs, ratio = f"{more}{seconds:.2f}", f"{more}{seconds / own:.2f}"
        print_row(job, f"{path.name}, {events:,} events", f"{own:.2f}", name, theirs, ratio)


def start(folder):
    def seconds(*words):
        run = partial(subprocess.run, [sys.executable, *words], check=True, capture_output=True)
        return best_of(run)[0]

    path = DATA / "formats" / "xes" / "running-example.xes"
    own = seconds("-m", "casecast", "info", path)
    peer = seconds("-c", "import pm4py, sys; pm4py.read_xes(sys.argv[1])", path)
    cells = f"{own:.2f}", "pm4py", f"{peer:.2f}", f"{peer / own:.2f}"
    print_row("`info`, with start-up", path.name, *cells)


def xes(folder):
    peers = {"pm4py's own parser": pm4py_python, "r4pm": r4pm_rust}
    for name in ("bpic2012", "sepsis"):
        side_by_side("read XES", DATA / "logs" / f"{name}.xes.gz", peers)
    for name in ("road_traffic_fines", "receipt"):  # the largest and the smallest
        side_by_side("read XES", DATA / "logs" / f"{name}.xes.gz", {"r4pm": r4pm_rust})


def tables(folder):
    write_logs(folder, 300_000)
    side_by_side("read CSV", folder / "log.csv", {"pandas and pm4py": pm4py_table})


if __name__ == "__main__":
    print_header(*TIMING)
    for part in (start, xes, tables):
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            with tempfile.TemporaryDirectory() as scratch:
                part(Path(scratch))
