"""What a log holds: its activities, direct successions and variants."""

import numpy as np
import polars as pl

from casecast.eventlog.durations import SECOND
from casecast.eventlog.events import DONE, NO_TIME
from casecast.eventlog.log import EventLog
from casecast.support.arrays import Ints


def names(log: EventLog, codes: pl.Expr) -> pl.Expr:
    """The activities that have these codes."""
    return pl.lit(pl.Series(log.activities, dtype=pl.String)).gather(codes)


def _times(times: Ints | None, count: int) -> pl.Series:
    if times is None:
        return pl.Series(dtype=pl.Int64).clear(count)
    series = pl.Series(times)
    return series.set(series == NO_TIME, None) if times.min(initial=0) == NO_TIME else series


def occurrences(log: EventLog) -> pl.DataFrame:
    """A row per `case` and `code` that it has, with the number of `events`."""
    width = max(len(log.activities), 1)
    pairs = pl.Series("pair", log.case_of_events() * width + log.codes).sort()
    runs = pairs.rle().struct.unnest()
    return runs.select(case=pl.col("value") // width, code=pl.col("value") % width, events="len")


def activity_counts(log: EventLog) -> pl.DataFrame:
    """Per activity, the most frequent first: `events`, `cases`, and those that repeat it.

    With start times, also how long it takes.
    """
    seen, size = occurrences(log), len(log.activities)
    codes, repeated = seen["code"].to_numpy(), seen["events"].to_numpy() > 1
    table = pl.DataFrame(
        {
            "activity": pl.Series(log.activities, dtype=pl.String),
            "events": np.bincount(log.codes, minlength=size),
            "cases": np.bincount(codes, minlength=size),
            "repeating_cases": np.bincount(codes[repeated], minlength=size),
        }
    )
    if log.starts is not None:
        work = _times(log.times, len(log.codes)) - _times(log.starts, len(log.codes))
        steps = pl.DataFrame({"code": log.codes, "work": work})
        steps = steps if log.stages is None else steps.filter(log.stages == DONE)
        took = steps.group_by("code").agg(
            median_work_seconds=pl.col("work").median() / SECOND,
            total_work_seconds=_total("work"),
        )
        took = took.select(pl.exclude("code"), activity=names(log, pl.col("code")))
        table = table.join(took, "activity", "left")
    return table.filter(pl.col("events") > 0).sort("events", "activity", descending=[True, False])


def successions(log: EventLog) -> pl.DataFrame:
    """A row per event that follows another: its `case`, both codes, and the microseconds between.

    `took` runs from end to end. With start times, `wait` runs from the end to the next start.
    """
    count = len(log.codes)
    ends = _times(log.times, count)
    columns = {"case": log.case_of_events(), "from": np.roll(log.codes, 1), "to": log.codes}
    steps = pl.DataFrame(columns).with_columns(took=ends - ends.shift())
    if log.starts is not None:  # a step without a start is taken for an instant
        begins = _times(log.starts, count).fill_null(ends)
        steps = steps.with_columns(wait=(begins - ends.shift()).clip(0))
    follows = np.ones(count, np.bool_)
    follows[log.first_events()] = False
    return steps.filter(follows)


def edge_counts(log: EventLog) -> pl.DataFrame:
    """Per direct succession, the most frequent first."""
    figures = {"median_seconds": pl.col("took").median() / SECOND, "total_seconds": _total("took")}
    if log.starts is not None:
        figures["median_wait_seconds"] = pl.col("wait").median() / SECOND
        figures["total_wait_seconds"] = _total("wait")
    size = len(log.activities)
    pair = pl.col("from").cast(pl.Int64) * size + pl.col("to")
    edges = successions(log).group_by(pair=pair).agg(count=pl.len().cast(pl.Int64), **figures)
    ends = {"from": names(log, pl.col("pair") // size), "to": names(log, pl.col("pair") % size)}
    edges = edges.select(**ends, count="count", **{name: name for name in figures})
    return edges.sort("count", "from", "to", descending=[True, False, False])


def _total(column: str) -> pl.Expr:
    """Summed as whole milliseconds, so that the order of the sum cannot show."""
    total = (pl.col(column) // 1_000).sum() / 1_000
    return pl.when(pl.col(column).count() > 0).then(total)


def variant_counts(log: EventLog) -> pl.DataFrame:
    """Per distinct sequence of `activities`, the most frequent first."""
    variants = log.variants
    steps = pl.Series(log.activities, dtype=pl.String).gather(variants.codes)
    numbers = np.repeat(np.arange(len(variants)), variants.lengths)
    traces = pl.DataFrame({"number": numbers, "activities": steps}).group_by("number").all()
    table = pl.DataFrame({"number": np.arange(len(variants)), "cases": variants.counts})
    table = table.join(traces, "number", "left").sort("cases", "number", descending=[True, False])
    return table.select(pl.col("activities").fill_null([]), "cases")
