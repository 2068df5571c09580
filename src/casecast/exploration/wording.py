"""An exploration's figures in words, for the terminal and the page alike."""

from typing import NamedTuple

import polars as pl

from casecast.eventlog.durations import SECOND, duration_text
from casecast.support.wording import percent

HAS, REPEATS, TAKES, DURATION = "has", "repeats", "takes", "duration"  # the figures of a group


class GroupValue(NamedTuple):
    group: str
    cases: int
    text: str
    fraction: float  # of the largest value
    beyond_noise: bool


class Finding(NamedTuple):
    title: str
    values: list[GroupValue]
    lowest: GroupValue
    highest: GroupValue


def time_text(seconds: float | None) -> str:
    return "not yet known" if seconds is None else duration_text(seconds * SECOND)


def findings(differences: pl.DataFrame, most: int) -> list[Finding]:
    """The first figures in which some group differs beyond noise."""
    keys, found = ("figure", "activity", "to"), []
    real = differences.filter(pl.col("beyond_noise").any().over(keys))
    for (figure, activity, target), rows in real.group_by(keys, maintain_order=True):
        title = {
            HAS: f"Cases with {activity}",
            REPEATS: f"Cases that repeat {activity}",
            TAKES: f"Median time from {activity} to {target}",
            DURATION: "Median duration",
        }[figure]
        known = rows["value"].drop_nulls().to_list()
        spell, top = percent if figure in (HAS, REPEATS) else time_text, max(known, default=0) or 1
        columns = rows["group", "cases", "value", "beyond_noise"]
        values = [
            GroupValue(group, cases, spell(value), 1 if value is None else value / top, is_real)
            for group, cases, value, is_real in columns.rows()
        ]
        # A small group's extreme may be chance, so the range rests on the sure and the large ones.
        middle = sorted(value.cases for value in values)[(len(values) - 1) // 2]
        sure = [value for value in values if value.beyond_noise or value.cases >= middle]
        ends = sorted(sure, key=lambda value: value.fraction)
        found.append(Finding(title, values, ends[0], ends[-1]))
        if len(found) == most:
            break
    return found
