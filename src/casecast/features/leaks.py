"""Choosing the columns that a model reads: the safe and useful ones, and those that users name."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from casecast.errors import UsageError
from casecast.eventlog.attributes import CASE_PREFIX, attribute_names, column_names
from casecast.eventlog.log import EventLog
from casecast.eventlog.times import known_end
from casecast.features.binned_column import BinnedColumn
from casecast.features.column_gains import Suffixes
from casecast.features.verdicts import MIN_GAIN, SAFE, Guard, measured_cases
from casecast.support.names import Names, resolve_names, unknown_name
from casecast.support.wording import quoted
from casecast.support.workers import Threads, in_order

IGNORED = "ignored on request"
NO_GAIN = "tells nothing about what follows"
TOO_MANY = "other columns are fuller, and a model takes at most {}"
OTHERS_GAIN = "other columns that never change tell more, and a model takes at most {}"

MAX_COLUMNS, MAX_CONSTANT = 40, 12  # in all, and of those that never change within a case


def choose_columns(
    log: EventLog, use_columns: Sequence[str] = (), ignore_columns: Sequence[str] = ()
) -> tuple[tuple[str, ...], dict[str, str]]:
    """The columns to use, and the reason for leaving out each of the others.

    `use_columns` are used whatever the guard finds, beside those that it lets through. Which of
    the safe columns are worth using is decided on this log alone, even if it is part of an export.

    >>> from casecast import simulate_orders
    >>> used, left_out = choose_columns(simulate_orders(100))
    >>> used, list(left_out)
    (('org:resource',), ['amount'])
    """
    names = column_names(log)
    wanted, ignored = _known(use_columns, names), _known(ignore_columns, names)
    free = [name for name in names if name not in wanted | ignored]
    verdicts, guard = _verdicts(log, free)
    left_out = dict.fromkeys(ignored, IGNORED) | {n: v for n, v in verdicts.items() if v != SAFE}
    safe = [name for name in free if name not in left_out]
    gains = _constant_gains(log, safe, guard)
    ranked = sorted((name for name in gains if gains[name] >= MIN_GAIN), key=lambda n: -gains[n])
    left_out |= {name: NO_GAIN for name in gains if name not in ranked}
    left_out |= dict.fromkeys(ranked[MAX_CONSTANT:], OTHERS_GAIN.format(MAX_CONSTANT))
    changing = [name for name in safe if name not in gains]
    changing.sort(key=lambda name: log.event_attributes[name].null_count())
    spare = [*ranked[:MAX_CONSTANT], *changing][MAX_COLUMNS:]
    left_out |= dict.fromkeys(spare, TOO_MANY.format(MAX_COLUMNS))
    used = tuple(name for name in names if name not in left_out)
    return used, {name: left_out[name] for name in names if name in left_out}


def with_verdicts(log: EventLog, export: EventLog | None = None) -> EventLog:
    """The log with the guard's verdicts on the export that it is part of; by default, on itself.

    Only the cases that were open on the export's day are evidence. Those that are open in a part
    cut at a past day carry what was written afterwards, so judge first and then split or cut.
    """
    export = log if export is None else export
    return replace(log, column_verdicts=_verdicts(export, column_names(export))[0])


def _known(asked: Sequence[str], names: list[str]) -> set[str]:
    own = [name if name in names else name.removeprefix(CASE_PREFIX) for name in asked]
    if unknown := [name for name in own if name not in names]:
        raise unknown_name(unknown[0], names, "column")
    return set(own)


def _verdicts(log: EventLog, names: Sequence[str]) -> tuple[dict[str, str], Guard | None]:
    """Per column, why it is not safe, or `SAFE`; and the guard, if it had to judge them anew."""
    if all(name in log.column_verdicts for name in names):
        return {name: log.column_verdicts[name] for name in names}, None
    guard = Guard(log)
    verdicts = in_order(Threads(), guard.verdict, [(name,) for name in names])
    return dict(zip(names, verdicts, strict=True)), guard


def _constant_gains(log: EventLog, names: Sequence[str], guard: Guard | None) -> dict[str, float]:
    """The best gain on this log of each column that has one value per case."""
    if guard is not None:
        return {name: guard.constant_gains[name] for name in names if name in guard.constant_gains}
    if not names:
        return {}
    sample = log.take(np.flatnonzero(measured_cases(log, len(names))))
    suffixes = cache(lambda: Suffixes(sample, np.ones(len(sample), np.bool_), known_end(log)))
    columns = ((name, BinnedColumn.of(sample, name)) for name in names)
    return {name: suffixes().gains(column).best for name, column in columns if column.is_constant}


def column_settings(
    log: EventLog,
    status: str | None,
    control_flow_only: bool,
    use_columns: Names,
    ignore_columns: Names,
) -> dict[str, Any]:
    """A predictor's settings from what users type. `status` tells the finished cases."""
    names = attribute_names(log)
    used, ignored = (
        [names[name] for name in resolve_names(typed, names, "column")]
        for typed in (use_columns, ignore_columns)
    )
    if status in used:
        raise UsageError(
            f"{quoted(status)} says which cases are finished, which a forecast cannot know; take "
            "it out of `use_columns`."
        )
    if both := [name for name in used if name in ignored]:
        raise UsageError(f"{quoted(both[0])} is both used and ignored; name it in one option.")
    if used and control_flow_only:
        raise UsageError("`control_flow_only` reads no columns; leave out it or `use_columns`.")
    return {
        "control_flow_only": control_flow_only,
        "use_columns": tuple(used),
        "ignore_columns": tuple(name for name in ignored if name != status),
    }


def column_choice(
    log: EventLog, settings: Mapping[str, Any]
) -> tuple[tuple[str, ...], dict[str, str]]:
    """`choose_columns` under these `column_settings`."""
    if settings.get("control_flow_only"):
        return (), dict.fromkeys(column_names(log), IGNORED)
    return choose_columns(log, settings.get("use_columns", ()), settings.get("ignore_columns", ()))


def by_reason(left_out: Mapping[str, str]) -> dict[str, list[str]]:
    """The columns that were left out for each reason.

    >>> by_reason({"a": NO_GAIN, "b": IGNORED, "c": NO_GAIN})
    {'tells nothing about what follows': ['a', 'c'], 'ignored on request': ['b']}
    """
    groups: dict[str, list[str]] = {}
    for name, reason in left_out.items():
        groups.setdefault(reason, []).append(name)
    return groups
