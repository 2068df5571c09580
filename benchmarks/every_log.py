"""Every miner on every public log: seconds to mine, forecast and check, or the refusal.

python benchmarks/every_log.py [LOG ...]
"""

import resource
import sys
import time

from harness import DATA, print_header, print_row

import casecast as cc
from casecast.predictors.catalog import MINERS


def timed(job, *arguments, **options):
    start = time.perf_counter()
    return job(*arguments, **options), time.perf_counter() - start


def cell(log, miner):
    try:
        model, mining = timed(miner.load(), log)
    except cc.CasecastError:
        return "refused"
    scored, scoring = timed(cc.compare, log, [], net=model, repeats=1)
    refused = scored.table["error"].drop_nulls()
    assert all("limit" in error for error in refused), refused[0]
    verdict, checking = timed(lambda: repr(cc.check(log, model)))
    forecasts = "refused" if len(refused) else f"{scoring:.0f}"
    text = f"{mining:.0f} / {forecasts} / {checking:.0f}" + "?" * ("None" in verdict)
    print(text, file=sys.stderr)
    return text


if __name__ == "__main__":
    print("Seconds to mine / forecast, trained and uniform / check; ? marks an unknown figure.")
    print_header("log", *MINERS, "peak GB so far")
    for path in sorted((DATA / "logs").glob("*.gz"), key=lambda path: path.stat().st_size):
        if (name := path.name.partition(".")[0]) in (sys.argv[1:] or [name]):
            log = cc.read_log(path)
            cells = [cell(log, miner) for miner in MINERS.values()]
            print_row(name, *cells, f"{resource.getrusage(0).ru_maxrss / 1e6:.1f}")
