"""Start and complete events: which to keep, or how to tell them apart by name."""

import numpy as np
import polars as pl

from casecast.arrays import Bools, Ints
from casecast.errors import InputError, UsageError
from casecast.formats.events.text import as_text, counted, encode, listed, quoted

MODES = ("auto", "complete", "all", "combine")
_START, _COMPLETE = ("start", "started"), ("complete", "completed")


def check_mode(mode: str) -> None:
    if mode not in MODES:
        raise UsageError(f"Unknown lifecycle mode {quoted(mode)}; use one of {', '.join(MODES)}.")


def _stages(column: pl.Series) -> tuple[Ints, list[str]]:
    """Each event's stage, or -1. Spellings that differ only in case take the first one's."""
    codes, values = encode(as_text(column))
    values = values.str.strip_chars()
    merged, _ = encode(values.str.to_lowercase().replace("", None))
    _, first = np.unique(merged[merged >= 0], return_index=True)
    return np.append(merged, -1).astype(np.int32)[codes], values.filter(merged >= 0)[
        first
    ].to_list()


def combine(column: pl.Series, codes: Ints, activities: pl.Series) -> tuple[Ints, pl.Series]:
    """Activities named `name+stage`, as ProM names them."""
    stages, names = _stages(column)
    width = len(names) + 1
    pairs, codes = np.unique(codes.astype(np.int64) * width + stages + 1, return_inverse=True)
    suffixes = pl.Series(["", *(f"+{name}" for name in names)])
    merged, combined = encode(activities.gather(pairs // width) + suffixes.gather(pairs % width))
    return merged[codes], combined


def select(
    column: pl.Series, mode: str, cases: Ints, codes: Ints, activities: pl.Series, notes: list[str]
) -> Bools | None:
    """The events to keep under `auto` or `complete`, or None for all.

    An event without a lifecycle value counts as complete, as it does in XES.
    """
    stages, names = _stages(column)
    complete = np.array([*(name.lower() in _COMPLETE for name in names), True])[stages]
    if complete.all():
        return None
    if mode == "auto":
        start = np.array([*(name.lower() in _START for name in names), False])[stages]
        work = cases.astype(np.int64) * len(activities) + codes
        if not pl.Series(work[complete]).is_in(pl.Series(work[start]).implode()).any():
            notes.append(
                f"Kept all events: their lifecycle values ({listed(names, 5)}) do not pair a "
                "start with a complete. --lifecycle combine adds them to the activity names."
            )
            return None
    elif not complete.any():
        raise InputError(
            f"No event is complete (the lifecycle values are {listed(names)}); "
            "use --lifecycle all or combine."
        )
    reason = "The log pairs start and complete events, so kept" if mode == "auto" else "Kept"
    notes.append(
        f"{reason} only the {counted(complete.sum(), 'complete event')} of {len(complete):,}. "
        "--lifecycle all keeps every event."
    )
    before, after = (np.bincount(c, minlength=len(activities)) for c in (codes, codes[complete]))
    if lost := sorted(activities.filter((before > 0) & (after == 0))):
        notes.append(f"Left out, as they never complete: {listed(lost)}.")
    return complete
