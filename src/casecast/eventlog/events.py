"""The columns that hold a log's cases and events."""

from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from casecast.support.arrays import Bools, Ints, offsets_of

NO_TIME = np.iinfo(np.int64).min  # an event without a timestamp, in a log that has some
DONE, UNDER_WAY, UNDATED = range(3)  # an event's stage; an undated one has a placeholder for a time


class ExportTime(NamedTuple):
    """Up to when a log shows what happened."""

    time: int
    later: int = 0  # stray events after it
    is_clear: bool = True  # otherwise those may be real, and only the user can tell


@dataclass(frozen=True, eq=False, repr=False)
class Events:
    """Events are stored case by case, each case in its order of time."""

    activities: tuple[str, ...]  # sorted when read; an activity's code is its index
    codes: Ints  # int32; case c is codes[offsets[c]:offsets[c + 1]]
    offsets: Ints  # int64
    case_ids: pl.Series  # text
    finished: Bools  # per case; an open case has no END
    times: Ints | None = None  # int64 microseconds since 1970 in UTC, or NO_TIME
    utc_offsets: Ints | None = None  # int32 seconds east of UTC; None when the source has no zones
    starts: Ints | None = None  # like `times`, which are then the ends of steps
    stages: Ints | None = None  # int8; None if all are DONE. A step UNDER_WAY is timed at its start
    exported: ExportTime | None = None  # of the whole file, so a part of the cases keeps it
    # A row per event and per case, or no columns at all.
    event_attributes: pl.DataFrame = field(default_factory=pl.DataFrame)
    case_attributes: pl.DataFrame = field(default_factory=pl.DataFrame)
    notes: tuple[str, ...] = ()  # every guess and change made while reading
    reading: Mapping[str, Any] = field(default_factory=dict)  # the keywords it was read with
    formats: Mapping[str, Any] = field(default_factory=dict)  # how each attribute was written
    is_marked: bool = False  # `finished` is settled, even if it holds for every case
    is_cut: bool = False  # at a past time, so its open cases were not open when it was exported
    # Whether each column leaks the future, as judged on the export that this log is part of.
    column_verdicts: Mapping[str, str] = field(default_factory=dict)
    filters: tuple[str, ...] = ()  # what each kept, in words
    whole: Self | None = None  # the log before them, whose other cases still fill the queues

    @property
    def unfiltered(self) -> Self:
        return self if self.whole is None else self.whole

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def lengths(self) -> Ints:
        return np.diff(self.offsets)

    def first_events(self) -> Ints:
        """Of the cases that have any."""
        return self.offsets[:-1][self.lengths > 0]

    def case_of_events(self) -> Ints:
        return np.repeat(np.arange(len(self)), self.lengths)

    def events_of(self, activities: Container[str]) -> Bools:
        return np.array([name in activities for name in self.activities], np.bool_)[self.codes]

    def count_per_case(self, marked: Bools) -> Ints:
        return np.diff(offsets_of(marked)[self.offsets])
