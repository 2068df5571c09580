"""`casecast info`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from casecast.cli.options import DEFAULT_READING, ReadOptions
from casecast.cli.output import print_json, print_table, printable
from casecast.cli.parameters import Log
from casecast.support.wording import as_flags

if TYPE_CHECKING:
    import polars as pl

    from casecast.eventlog.log import EventLog

_SHOWN = 10
_SHOWN_ENDINGS = 30


def info(log: Log, /, *, json: bool = False, reading: ReadOptions = DEFAULT_READING) -> None:
    """Show what was read from a log, and every guess made on the way.

    The table of last activities helps to choose `train --ends-with`: cases rarely go on after a
    true ending. Idle days count up to the log's last timestamp.

    Args:
        json: Print one JSON object, with every activity and attribute.
    """
    summary = _summary(reading.read(log))
    if json:
        print_json(summary)
    else:
        _print(summary)


def _summary(log: "EventLog") -> dict[str, Any]:
    import numpy as np

    from casecast.eventlog.events import NO_TIME
    from casecast.eventlog.open_cases import endings
    from casecast.eventlog.times import start_times, timestamp_text

    counts = np.bincount(log.codes, minlength=len(log.activities))
    first = last = None
    if log.times is not None and len(times := log.times[log.times != NO_TIME]):
        starts = start_times(log)
        first, last = (
            timestamp_text(log, int(starts[starts != NO_TIME].min())),
            timestamp_text(log, int(times.max())),
        )
    lengths = log.lengths if len(log) else np.zeros(1, np.int64)
    return {
        "cases": len(log),
        "events": len(log.codes),
        "activities": len(log.activities),
        "variants": len(log.variants.counts),
        "case_length": {
            "shortest": int(lengths.min()),
            "median": float(np.median(lengths)),
            "longest": int(lengths.max()),
        },
        "first_event": first,
        "last_event": last,
        "activity_counts": {
            log.activities[code]: int(counts[code]) for code in np.argsort(-counts, kind="stable")
        },
        "last_activities": endings(log).to_dicts(),
        "event_attributes": {column.name: _kind(column) for column in log.event_attributes},
        "case_attributes": {column.name: _kind(column) for column in log.case_attributes},
        "notes": [as_flags(text) for text in log.notes],
    }


def _kind(column: "pl.Series") -> str:
    if column.dtype.is_numeric():
        return "number"
    if column.dtype.is_temporal():
        return "time"
    return "boolean" if column.dtype.to_python() is bool else "text"


def _print(summary: dict[str, Any]) -> None:
    facts = {name: f"{summary[name]:,}" for name in ("cases", "events", "activities", "variants")}
    facts["case length"] = "{shortest:,} to {longest:,}, median {median:g}".format_map(
        summary["case_length"]
    )
    if summary["first_event"]:
        facts["period"] = f"{summary['first_event']} to {summary['last_event']}"
    for scope in ("event", "case"):
        names = [f"{name} ({kind})" for name, kind in summary[f"{scope}_attributes"].items()]
        if names:
            more = f" and {len(names) - _SHOWN} more" if len(names) > _SHOWN else ""
            facts[f"{scope} attributes"] = ", ".join(names[:_SHOWN]) + more
    width = max(map(len, facts))
    for name, value in facts.items():
        print(name.ljust(width), printable(value), sep="  ")
    rows = [(name, f"{count:,}") for name, count in summary["activity_counts"].items()]
    _print_first(("activity", "events"), rows, _SHOWN)
    endings = [
        (
            row["activity"],
            f"{row['cases']:,}",
            f"{row['goes_on']:.0%}",
            "-" if row["median_idle_days"] is None else f"{row['median_idle_days']:,.1f}",
        )
        for row in summary["last_activities"]
    ]
    header = ("last activity", "cases", "cases go on after it", "median idle days")
    _print_first(header, endings, _SHOWN_ENDINGS)


def _print_first(header: Sequence[str], rows: Sequence[Sequence[str]], most: int) -> None:
    if rows:
        print()
        print_table(header, rows[:most], align="<".ljust(len(header), ">"))
    if len(rows) > most:
        print(f"and {len(rows) - most:,} more; --json lists all")
