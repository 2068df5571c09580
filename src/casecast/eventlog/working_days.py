"""Lengths of time in working days: Monday to Friday, without holidays."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np

from casecast.errors import UsageError
from casecast.eventlog.durations import DAY, MAX_DAYS
from casecast.support.arrays import Ints
from casecast.support.wording import counted

_TEXT = re.compile(r"([0-9.,]+)\s*(bd|wd|(business|work|working) ?days?)", re.IGNORECASE)


@dataclass(frozen=True)
class WorkingDays:
    count: int
    holidays: tuple[int, ...] = ()  # days since 1970

    @classmethod
    def parse(cls, value: object, option: str, holidays: tuple[int, ...] = ()) -> Self | None:
        """None if the value is no text like 5bd."""
        if not (found := _TEXT.fullmatch(str(value).strip())):
            return None
        if not found[1].isdecimal() or not 0 < float(found[1]) <= MAX_DAYS / 2:
            raise UsageError(f"{option} takes whole working days, like 5bd, not {value!r}.")
        return cls(int(found[1]), holidays)

    def __str__(self) -> str:
        return counted(self.count, "working day")

    @property
    def about(self) -> int:
        """In microseconds, without holidays."""
        return self.count * DAY * 7 // 5

    def after(self, clock: Ints) -> Ints:
        """The same time of day, so many working days later; from a day off, that day's end.

        >>> friday, saturday = np.array(["2024-03-01T09:00", "2024-03-02T09:00"], "datetime64[us]")
        >>> later = WorkingDays(1).after(np.array([friday, saturday]).astype(np.int64))
        >>> later.astype("datetime64[us]").astype("datetime64[m]").astype(str).tolist()
        ['2024-03-04T09:00', '2024-03-04T23:59']
        """
        calendar = np.busdaycalendar(holidays=np.array(self.holidays, "datetime64[D]"))
        days = (clock // DAY).astype("datetime64[D]")
        due = np.busday_offset(days, self.count, roll="backward", busdaycal=calendar)
        time_of_day = np.where(np.is_busday(days, busdaycal=calendar), clock % DAY, DAY - 1)
        return due.astype(np.int64) * DAY + time_of_day
