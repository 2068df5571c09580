"""What every benchmark shares: the data folder, timing, and a peer's time limit."""

import multiprocessing
import os
import time
from pathlib import Path

DATA = Path(os.environ.get("CASECAST_DATA", Path(__file__).parents[2] / "shared" / "data"))

os.environ["TQDM_DISABLE"] = "1"  # pm4py's progress bars would bury the tables

# The first paper's logs. Its BPI12 is BPIC 2012 with only the complete events.
PAPER_LOGS = {"Receipt": "receipt", "BPI12": "bpic2012", "Sepsis": "sepsis"}

# The headers of the tables that run.py joins into one.
TIMING = ("job", "input", "casecast s", "peer", "peer s", "ratio")
PROCESS_TIMING = (*TIMING, "MB", "first run s")


def best_of(job, *, runs=5, patience=2.0):
    """The quickest run's seconds and the result. Stops repeating after `patience` seconds."""
    times = []
    while len(times) < runs and sum(times) < patience:
        start = time.perf_counter()
        result = job()
        times.append(time.perf_counter() - start)
    return min(times), result


def best_of_limited(prepare, *arguments, limit):
    """`best_of(prepare(*arguments))` in a new process, or (None, None) past `limit` seconds.

    `prepare` is a module-level function; it does the untimed set-up and returns the job.
    """
    context = multiprocessing.get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_serve, args=(sender, prepare, arguments))
    process.start()
    sender.close()
    try:
        receiver.recv()
        return receiver.recv() if receiver.poll(limit) else (None, None)
    finally:
        process.kill()
        process.join()


def _serve(sender, prepare, arguments):
    job = prepare(*arguments)
    sender.send("ready")
    sender.send(best_of(job))


def print_row(*cells):
    """A Markdown table row, ready for the docs."""
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*names):
    print_row(*names)
    print_row(*["---"] * len(names))
