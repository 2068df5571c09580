"""The rules at an automaton's places, and how they read."""

import re
from datetime import date, timedelta
from typing import NamedTuple

import numpy as np

from casecast.eventlog.log import EventLog, Prefixes
from casecast.features.prefix_features import CALENDAR, DAY, SECONDS, WEEKDAYS, Feature, Features
from casecast.support.arrays import Bools, Float32Array
from casecast.support.wording import counted

ABOVE, AT_MOST, AMONG, KNOWN = KINDS = "above", "at most", "among", "known"

_LARGEST = 1e30  # so that thresholds near any value fit single precision
_UNITS = (("day", DAY), ("hour", 3_600), ("minute", 60))
_IN_A_ROW = "events in a row with this "
_SINCE = ("events since ", "time since ")


class Test(NamedTuple):
    """A question about one feature. An unknown value answers no, if training met one here."""

    feature: Feature
    kind: str
    threshold: float = 0.0
    codes: tuple[int, ...] = ()  # of categories
    names: tuple[str, ...] = ()  # of those
    blanks: bool = False  # whether training met unknown values

    def answers(self, values: Float32Array) -> tuple[Bools, Bools]:
        """Which values say yes, and which no."""
        known = ~np.isnan(values)
        if self.kind == AMONG:
            yes = (values[:, None] == np.array(self.codes)).any(axis=1)
        elif self.kind == KNOWN:
            yes = known
        else:
            above = values > np.float32(self.threshold)
            yes = above if self.kind == ABOVE else known & ~above
        return yes, ~yes & (known | self.blanks)


class Condition(NamedTuple):
    test: Test
    holds: bool


class Rule(NamedTuple):
    """A leaf of a place's decision tree."""

    place: int
    conditions: tuple[Condition, ...]


def feature_matrix(features: Features, log: EventLog, rows: Prefixes) -> Float32Array:
    """The features, with whole days for dates and weekdays, as rules name them."""
    matrix = features.matrix(log, rows)
    np.clip(matrix, -_LARGEST, _LARGEST, out=matrix)
    days = [n for n, feature in enumerate(features.table) if _is_day(feature)]
    matrix[:, days] = np.floor(matrix[:, days])
    return matrix


def _is_day(feature: Feature) -> bool:
    return feature.unit == CALENDAR and feature.name.startswith(("date", "weekday"))


def describe(conditions: tuple[Condition, ...], activities: tuple[str, ...]) -> list[str]:
    """A rule's conditions in words, without those that a later one implies.

    >>> wait = Feature("wait before the last event", SECONDS)
    >>> long, longer = (Test(wait, ABOVE, days * DAY) for days in (1, 3.5))
    >>> describe((Condition(long, True), Condition(longer, True)), ())
    ['wait before the last event over 3 days 12 hours']
    """
    return [
        _words(condition, activities)
        for number, condition in enumerate(conditions)
        if not any(_implies(later, condition) for later in conditions[number + 1 :])
    ]


def _implies(later: Condition, earlier: Condition) -> bool:
    """A tree cuts only within what is left, so a later bound on the same side is the tighter."""
    if later.test.feature != earlier.test.feature or (later.test.blanks and not later.holds):
        return False
    if later.test.kind == AMONG or earlier.test.kind == KNOWN:
        return later.holds or earlier.test.kind == KNOWN
    return later.test.kind != KNOWN and _is_lower_bound(later) == _is_lower_bound(earlier)


def _is_lower_bound(condition: Condition) -> bool:
    return (condition.test.kind == ABOVE) == condition.holds


def _words(condition: Condition, activities: tuple[str, ...]) -> str:
    test, holds = condition
    name = test.feature.name
    if test.kind == AMONG:
        listed = " or ".join(filter(None, [", ".join(test.names[:-1]), *test.names[-1:]]))
        text = f"{name} is {'' if holds else 'not '}{listed}"
        return f"({text}, or unknown)" if test.blanks and not holds else text
    subject = _activity(test.feature, activities, *_SINCE)
    if test.kind == KNOWN and subject:
        return f"had {subject}" if holds else f"no {subject} yet"
    if test.kind == KNOWN:
        recorded = re.fullmatch("events since (.*) was recorded", name)
        return f"{recorded[1] if recorded else name} is {'known' if holds else 'unknown'}"
    above = _is_lower_bound(condition)
    if (done := _activity(test.feature, activities, "occurrences of ")) and not test.threshold:
        return f"had {done}" if above else f"no {done} yet"
    is_date = test.feature.column and test.feature.unit == SECONDS
    text = f"{'time until ' if is_date else ''}{name} {_bound(test, above)}"
    if name.startswith(_IN_A_ROW) and test.threshold == 1 and not test.feature.column:
        text = f"{'the' if above else 'not the'} same {name.removeprefix(_IN_A_ROW)} as before"
    if test.blanks and not holds:
        return f"({text}, or {'none yet' if subject else 'unknown'})"
    return text


def _activity(feature: Feature, activities: tuple[str, ...], *openings: str) -> str | None:
    """The activity that a feature's name gives after one of these openings."""
    rests = (feature.name.removeprefix(o) for o in openings if feature.name.startswith(o))
    return next((rest for rest in rests if rest in activities and not feature.column), None)


def _bound(test: Test, above: bool) -> str:
    feature, value = test.feature, test.threshold
    if feature.unit == CALENDAR:
        if feature.name.startswith("weekday"):
            text = WEEKDAYS[int(value) % 7]
        elif _is_day(feature):
            text = (date(1970, 1, 1) + timedelta(value)).isoformat()
        else:
            text = "{:02}:{:02}".format(*divmod(round(value * 60), 60))
        return f"{'after' if above else 'up to'} {text}"
    text = _duration(value) if feature.unit == SECONDS else f"{value:,.12g}"
    return f"{'over' if above else 'at most'} {text}"


def _duration(seconds: float) -> str:
    """In full, since a reader must be able to apply the rule."""
    parts, rest = [], abs(seconds)
    for name, size in _UNITS:
        count, rest = divmod(rest, size)
        parts += [counted(int(count), name)] * (count > 0)
    if rest or not parts:
        parts.append(f"{rest:g} second" + "s" * (rest != 1))
    return "minus " * (seconds < 0) + " ".join(parts)
