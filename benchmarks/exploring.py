"""`explore` beside pm4py's frequency and performance graphs, each from its own log in memory."""

import contextlib
import io
from dataclasses import replace

from harness import DATA, TIMING, best_of, print_header, print_row

import casecast as cc

LOGS = ("sepsis", "bpic2020_permit", "bpic2012", "road_traffic_fines")
FRAMES = ("variants", "durations", "timeline", "waiting", "groups", "differences")


def ours(log, frames):
    def job():
        result = cc.explore(replace(log))  # a copy has no variants yet
        return [getattr(result, name) for name in ("activities", "edges", *frames)]

    return job


def main():
    with contextlib.redirect_stderr(io.StringIO()), contextlib.redirect_stdout(io.StringIO()):
        import pm4py
    print_header(*TIMING)
    for name in LOGS:
        log = cc.read_log(DATA / "logs" / f"{name}.xes.gz")
        frame = log.to_polars()[:, :3].to_pandas()
        theirs, _ = best_of(
            lambda frame=frame: (pm4py.discover_dfg(frame), pm4py.discover_performance_dfg(frame))
        )
        seconds, _ = best_of(ours(log, ()))
        figures = f"{seconds:.3g}", "pm4py", f"{theirs:.3g}", f"{theirs / seconds:.3g}"
        print_row("explore: counts and times", name, *figures)
        print_row("explore: every frame", name, f"{best_of(ours(log, FRAMES))[0]:.3g}", "", "", "")


if __name__ == "__main__":
    main()
