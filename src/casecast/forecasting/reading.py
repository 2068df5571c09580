"""Reading tomorrow's export the way the training log was read."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, Self, TypeVar

import polars as pl

from casecast.errors import InputError, UsageError
from casecast.eventlog.log import EventLog
from casecast.eventlog.roles import candidates
from casecast.eventlog.timestamps import ORDERS
from casecast.formats.events.columns import AbsentColumnError, UnnamedColumnError
from casecast.formats.logs import read_log
from casecast.formats.mappings import read_mapping
from casecast.formats.renaming import map_activities
from casecast.support.files import StrPath
from casecast.support.text import as_text

T = TypeVar("T")

_RENAMING = ("map", "group_by")
_FORM = ("encoding", "separator", "sheet", "timestamp_format")
_OTHER_FORM = "The log differs in form from the training log, so its columns were guessed."


def reading_of(log: EventLog) -> dict[str, Any]:
    """The options that a log was read with, and what lifecycle `auto` decided.

    Running cases may not have paired a start with a complete yet, and would be read otherwise.
    """
    reading = {name: value for name, value in log.reading.items() if value}
    if reading.get("lifecycle") == "auto":
        del reading["lifecycle"]
        if found := candidates("lifecycle", log.event_attributes.columns):
            stages = as_text(log.event_attributes[found[0]]).unique().cast(pl.String)
            complete = stages.str.to_lowercase().str.starts_with("complete").all()
            reading["lifecycle"] = "complete" if complete else "all"
    return reading


class Renaming(NamedTuple):
    """How activities are renamed after reading. A given `map` adds to the one of training."""

    mapping: Mapping[str, str]
    group_by: str | None

    @classmethod
    def of(cls, trained: Mapping[str, Any], given: Mapping[str, Any]) -> Self:
        added = given.get("map") or {}
        added = added if isinstance(added, Mapping) else read_mapping(added)
        group_by = given.get("group_by", trained.get("group_by"))
        return cls({**trained.get("map", {}), **added}, group_by)

    def apply(self, log: EventLog) -> EventLog:
        if self.mapping:
            log = map_activities(log, self.mapping)
        if self.group_by:
            from casecast.labels.merging.grouping import group_activities  # loads the tagger

            log = group_activities(log, by=self.group_by)
        return log

    def names(self, activities: Sequence[str]) -> dict[str, str]:
        """Each activity's new name."""
        [new] = self.apply(EventLog.from_traces([activities])).traces()
        return dict(zip(activities, new, strict=True))


def read_alike(source: StrPath | Any, trained: Mapping[str, Any], **given: Any) -> EventLog:
    """`read_log` with the options of training, except those that are given."""
    renaming = Renaming.of(trained, given)
    log, notes = try_alike(partial(read_log, source), trained, given)
    return renaming.apply(replace(log, notes=(*notes, *log.notes)))


def try_alike(
    read: Callable[..., T], trained: Mapping[str, Any], given: Mapping[str, Any]
) -> tuple[T, list[str]]:
    """Call a reader; those options of training that fail on the file's form are dropped."""
    remembered = {k: v for k, v in trained.items() if k not in (*given, *_RENAMING)}
    drops_rows = {**remembered, **given}.get("drop_bad_rows")
    if drops_rows and remembered.get("timestamp_format") in ORDERS:
        # The wrong order would not fail, but drop some dates and swap day and month in the rest.
        with suppress(InputError, UsageError):
            return try_alike(read, {**trained, "timestamp_format": None}, given)
    read = partial(read, **{k: v for k, v in given.items() if k not in _RENAMING})
    # UTF-8 first: it refuses text in other encodings, while they would garble it.
    in_utf8 = {k: v for k, v in remembered.items() if k != "encoding"}
    meaning = {k: v for k, v in remembered.items() if k not in _FORM}
    if in_utf8 != remembered:
        with suppress(InputError, UsageError):
            return _with_present_columns(read, in_utf8)
    try:
        return _with_present_columns(read, remembered)
    except (InputError, UsageError):
        if meaning != in_utf8:
            with suppress(InputError, UsageError):
                return _with_present_columns(read, meaning)[0], [_OTHER_FORM]
        raise


def _with_present_columns(
    read: Callable[..., T], options: Mapping[str, Any]
) -> tuple[T, list[str]]:
    """Only an absent column is guessed anew: a bad cell must not give its role to another."""
    try:
        return read(**options), []
    except AbsentColumnError as absent:
        if absent.role in options:
            with suppress(UnnamedColumnError):
                rest = {k: v for k, v in options.items() if k != absent.role}
                return _with_present_columns(read, rest)[0], [_OTHER_FORM]
        raise
