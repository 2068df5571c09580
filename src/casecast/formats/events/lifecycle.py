"""Start and complete events: which to keep, or how to tell them apart by name."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
import polars as pl

from casecast.errors import InputError
from casecast.eventlog.events import NO_TIME
from casecast.eventlog.roles import LIFECYCLE, candidates
from casecast.support.arrays import Bools, Ints
from casecast.support.text import as_text, encode
from casecast.support.wording import counted, listed, quoted

_START = ("start", "started", "begin", "open.running", "open.running.inprogress")
_COMPLETE = (
    *("complete", "completed", "end", "ended", "finish", "finished"),
    *("closed.completed", "closed.completed.success", "closed.completed.failed"),
    "",  # in XES, an event without a value is complete
)


class Choice(NamedTuple):
    mode: str = "all"  # never auto
    column: str = ""
    spellings: tuple[str, ...] = ()  # each stage as it is first written


def choose(
    mode: str,
    names: Iterable[str],
    activity: str,
    values: Callable[[str], pl.Series],
    pairs: Callable[[str], bool],
    notes: list[str],
) -> Choice:
    """Settle the mode. `values` gives a column, and `pairs` says whether it `has_pairs`.

    `activity` names the columns or keys that make the activity. A stage among them is wanted.
    """
    found = candidates("lifecycle", names)
    if mode == "auto" and set(found) & set(re.split("[+ ']", activity)):
        return Choice()
    if mode == "all" or not found:
        if mode in ("complete", "combine"):
            notes.append(f"There are no lifecycle values, so `lifecycle={mode!r}` does nothing.")
        return Choice()
    column = LIFECYCLE if LIFECYCLE in found else found[0]
    if len(found) > 1:
        notes.append(f"Lifecycle values are read from {quoted(column)}.")
    codes, written = _stages(values(column))
    first: dict[str, str] = {}
    for stage in written if (codes < 0).any() else written[:-1]:
        first.setdefault(stage.lower(), stage)
    spellings = tuple(filter(None, first.values()))
    if mode == "combine":
        return Choice(mode, column, spellings)
    if set(first) <= set(_COMPLETE):
        return Choice()
    if mode == "complete":
        if set(first).isdisjoint(_COMPLETE):
            raise InputError(
                f"No event is complete (the lifecycle values are {listed(spellings)}); "
                "use `lifecycle='all'` or combine."
            )
    elif set(first).isdisjoint(_START) or not pairs(column):
        notes.append(
            f"Kept all events: their lifecycle values ({listed(spellings, 5)}) do not pair a "
            "start with a complete. `lifecycle='combine'` adds them to the activity names."
        )
        return Choice()
    else:
        notes.append(
            "The log pairs start and complete events, so only complete events are kept. "
            "`lifecycle='all'` keeps every event."
        )
    return Choice("complete", column)


def is_start(stage: str) -> bool:
    return stage.strip().lower() in _START


def is_complete(stage: str) -> bool:
    return stage.strip().lower() in _COMPLETE


def has_pairs(column: pl.Series, cases: Ints, codes: Ints) -> bool:
    """Whether some case both starts and completes one activity."""
    work = pl.Series(cases.astype(np.int64) << 32 | codes)
    started, completed = (
        work.filter(marks & (cases >= 0) & (codes >= 0)) for marks in starts_and_completes(column)
    )
    return completed.is_in(started.implode()).any()


def combine(
    column: pl.Series, spellings: tuple[str, ...], codes: Ints, activities: pl.Series
) -> tuple[Ints, pl.Series]:
    """Activities named `name+stage`, as ProM names them."""
    stages, written = _stages(column)
    suffix = {"": ""} | {stage.lower(): f"+{stage}" for stage in spellings}
    suffixes, width = pl.Series([suffix[stage.lower()] for stage in written]), len(written)
    pairs, codes = np.unique(codes.astype(np.int64) * width + stages % width, return_inverse=True)
    merged, combined = encode(activities.gather(pairs // width) + suffixes.gather(pairs % width))
    return merged[codes], combined


def complete_events(
    column: pl.Series, codes: Ints, activities: pl.Series, notes: list[str]
) -> Bools:
    complete = _marked(column, is_complete)
    notes.append(f"Kept {counted(complete.sum(), 'complete event')} of {len(complete):,}.")
    before, after = (np.bincount(c, minlength=len(activities)) for c in (codes, codes[complete]))
    if lost := sorted(activities.filter((before > 0) & (after == 0))):
        notes.append(f"Left out, as they never complete: {listed(lost)}.")
    return complete


def starts_and_completes(column: pl.Series) -> tuple[Bools, Bools]:
    return _marked(column, is_start), _marked(column, is_complete)


def paired_starts(
    started: Bools, done: Bools, cases: Ints, codes: Ints, instants: Ints
) -> tuple[Ints, Bools]:
    """Per event, the index of the start that it goes with or -1, and whether it is under way.

    A start is under way if its activity has no later event, and its case no later complete.

    >>> started, zeros = np.array([True, False, False, True]), np.zeros(4, np.int32)
    >>> [part.tolist() for part in paired_starts(started, ~started, zeros, zeros, np.arange(4))]
    [[0, 0, -1, 3], [False, False, False, True]]
    """
    work = cases.astype(np.int64) << 32 | codes
    order = np.lexsort((instants, work))
    is_first = np.diff(work[order], prepend=-1) != 0
    begins = started[order] | is_first | np.roll(done[order], 1)
    opening = order[np.maximum.accumulate(np.where(begins, np.arange(len(order)), 0))]
    starts, is_last = np.empty_like(order), np.empty_like(started)
    starts[order], is_last[order] = np.where(started[opening], opening, -1), np.roll(is_first, -1)
    latest = np.full(cases.max(initial=0) + 1, NO_TIME)
    np.maximum.at(latest, cases[done], instants[done])
    return starts, started & is_last & (instants > latest[cases])


def _stages(column: pl.Series) -> tuple[Ints, list[str]]:
    """Each event's index among the written stages. The last of those, at -1, is empty."""
    codes, values = encode(as_text(column))
    return codes, [*values.str.strip_chars(), ""]


def _marked(column: pl.Series, test: Callable[[str], bool]) -> Bools:
    codes, written = _stages(column)
    return np.array(list(map(test, written)))[codes]
