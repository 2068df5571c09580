"""The order of a case's events that have the same time: by a column, or as the file runs."""

from collections.abc import Collection
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from casecast.eventlog.events import NO_TIME
from casecast.eventlog.roles import candidates
from casecast.eventlog.timestamps import parse_times
from casecast.formats.events.columns import require
from casecast.formats.events.settings import Settings
from casecast.support.arrays import Bools, Ints
from casecast.support.text import decode, encode, is_text
from casecast.support.wording import quoted

FIRST_ROWS = 50_000  # these decide which way a file runs
KEPT, REVERSED, UNCLEAR = "kept", "reversed", "unclear"
LOPSIDED = 10  # evidence counts if it is this many times that against it
_TIED_PAIRS = 20
_LEAST_VOTES = 5
_MAJORITY = 3  # concurrent activities vote both ways
_TURN = "`order='reverse'` turns them round."
_NOTES = {
    KEPT: f"Rows run newest first, but equal times do not, and keep their order; {_TURN}",
    UNCLEAR: "Cases run newest first, but each has only one time, so its rows keep their order; "
    + _TURN,
    REVERSED: "Rows run newest first, so equal times are read from the bottom up; "
    "`order='none'` keeps their order.",
}


class Direction(NamedTuple):
    """How the files of a log run."""

    newest_first: Bools  # per file
    ties: str | None = None  # in those files; None if there is no such file


def order_column(
    names: Collection[str], guess: str | None, settings: Settings, source: str, notes: list[str]
) -> str | None:
    """The column that orders ties. `guess` is the one to use unless another is asked for."""
    wanted = settings.order
    if wanted is not None and wanted not in names and wanted.lower() in ("none", "reverse"):
        return None
    if wanted is not None and ("order" not in settings.saved or candidates("order", names, wanted)):
        return require("order", wanted, names, lambda *_: False, source, "event column")
    if wanted is not None:
        notes.append(f"The log lacks {quoted(wanted)}, which ordered the training log's ties.")
    if guess is not None:
        notes.append(f"Events with the same time are ordered by {quoted(guess)}.")
    return guess


def sorted_by(column: pl.Series) -> Ints:
    """The rows in rising order, with `step 9` before `step 10`. Blanks come last."""
    if is_text(column):
        codes, text = encode(column)
        column = decode(codes, _sort_keys(text))
    rows = pl.arg_sort_by("key", nulls_last=True, maintain_order=True)
    return column.to_frame("key").select(rows).to_series().to_numpy().astype(np.int64)


def _sort_keys(text: pl.Series) -> pl.Series:
    for dtype in (pl.Int128, pl.Float64):
        if not (numbers := text.cast(dtype, strict=False)).null_count():
            return numbers.rank("dense")
    if text.str.contains(r"^[0-9]{1,2}:[0-9]{2}").all():
        return pl.Series(parse_times("2000-01-01 " + text).instants)
    padded = text.str.replace_all("[0-9]+", "0" * 20 + "$0")
    return padded.str.replace_all("0*([0-9]{20})", "$1").rank("dense")


def find_direction(
    cases: Ints, codes: Ints, instants: Ints | None, files: Ints | None, settings: Settings
) -> Direction:
    """Which files run newest first, and whether their ties do too.

    Time must run back in nearly every step of a case, so a file that is merely unsorted does not.
    """
    if files is None:
        cases, codes = cases[:FIRST_ROWS], codes[:FIRST_ROWS]
        files = np.zeros(len(cases), np.int32)
    count, order = int(files.max(initial=0)) + 1, (settings.order or "").lower()
    if order == "reverse":
        return Direction(np.ones(count, np.bool_), REVERSED)
    neither = Direction(np.zeros(count, np.bool_))
    if instants is None or order == "none":
        return neither
    rows = np.flatnonzero((instants[: len(cases)] != NO_TIME) & (cases >= 0) & (codes >= 0))
    in_file = np.diff(instants[rows])[np.diff(files[rows]) == 0]
    if not (in_file < 0).any() and (np.diff(cases[rows]) >= 0).all():  # the usual clean file
        return neither
    rows = rows[np.argsort(cases[rows], kind="stable")]
    above, below = rows[:-1], rows[1:]
    is_step = (cases[above] == cases[below]) & (files[above] == files[below])
    above, below = above[is_step], below[is_step]
    gaps = instants[below] - instants[above]
    back, forward = (
        np.bincount(files[above[way]], minlength=count) for way in (gaps < 0, gaps > 0)
    )
    falling = back >= LOPSIDED * forward
    steps = back[falling].sum()
    if not (in_file > 0).any():  # sorted across cases too
        steps = max(steps, (in_file < 0).sum())
    # One step back may be one misplaced row, unless equal times stand on both its sides.
    flanked = ((gaps[1:-1] < 0) & (below[:-2] == above[1:-1]) & (below[1:-1] == above[2:])).any()
    saved = None if settings.ties == UNCLEAR else settings.ties
    if steps < (1 if saved or flanked else 2) or not len(gaps):
        return neither
    if not (back.any() or saved):  # the date may be the case's own, with its steps in order
        return Direction(falling, UNCLEAR)
    tied = (gaps == 0) & falling[files[above]] & (codes[above] != codes[below])
    pairs = np.stack([codes[above[tied]], codes[below[tied]]], axis=1)
    ties = _tie_order(pairs, cases[rows], codes[rows], instants[rows])
    return Direction(falling, ties or saved or REVERSED)


def _tie_order(pairs: Ints, cases: Ints, codes: Ints, instants: Ints) -> str | None:
    """A spreadsheet that sorts newest first leaves ties oldest first. Other cases show if it did.

    `pairs` are the activities of tied neighbours. Each votes if, where their first times in a case
    differ, nearly always the same one is the earlier.
    """
    never = np.iinfo(np.int64).max

    def first_times(activity: int) -> Ints:
        times = np.full(cases.max() + 1, never)
        np.minimum.at(times, cases[codes == activity], instants[codes == activity])
        return times

    pairs, counts = np.unique(pairs, axis=0, return_counts=True)
    votes = {KEPT: 0, REVERSED: 0}
    for pair in np.argsort(-counts, kind="stable")[:_TIED_PAIRS]:
        upper, lower = map(first_times, pairs[pair])
        both = (upper != never) & (lower != never)
        earlier = {KEPT: (both & (upper < lower)).sum(), REVERSED: (both & (upper > lower)).sum()}
        if winner := _winner(earlier, 1, LOPSIDED):
            votes[winner] += min(counts[pair], earlier[winner])
    return _winner(votes, _LEAST_VOTES, _MAJORITY)


def _winner(votes: dict[str, int], least: int, ratio: int) -> str | None:
    loser, winner = sorted(votes, key=votes.__getitem__)
    return winner if votes[winner] >= max(least, ratio * votes[loser]) else None


def oldest_first(
    events: Ints, instants: Ints | None, files: Ints | None, direction: Direction, notes: list[str]
) -> Ints:
    """The events with ties in their true order: files in order of time, each read forwards."""
    if direction.ties in _NOTES:
        notes.append(_NOTES[direction.ties])
    turned = direction.newest_first & (direction.ties == REVERSED)
    if files is None:
        return events[::-1] if turned[0] else events
    parts = np.split(events, files[events].searchsorted(np.arange(1, len(turned))))
    parts = [part[::-1] if turn else part for part, turn in zip(parts, turned, strict=True)]

    def period(part: Ints) -> tuple[int, int]:
        times = np.zeros(0, np.int64) if instants is None else instants[part]
        times = times[times != NO_TIME]
        return (times.min(), times.max()) if len(times) else (0, 0)

    # Files that were cut by case instead cover much the same period, and stay in order of name.
    periods = list(map(period, parts))
    by_time = sorted(range(len(parts)), key=periods.__getitem__)
    for (start, end), (next_start, next_end) in pairwise(periods[file] for file in by_time):
        if next_end < end or 2 * (end - next_start) > next_end - start:
            return np.concatenate(parts)
    return np.concatenate([parts[file] for file in by_time])
