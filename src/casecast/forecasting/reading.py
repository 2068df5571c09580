"""Reading tomorrow's export the way the training log was read."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import polars as pl

from casecast.eventlog.log import EventLog
from casecast.eventlog.roles import candidates
from casecast.formats.events.settings import ReadKeywords, Settings
from casecast.formats.mappings import read_mapping
from casecast.formats.renaming import map_activities
from casecast.support.files import StrPath
from casecast.support.text import as_text

_RENAMING = ("map", "group_by")


class ModelReadKeywords(ReadKeywords, total=False):
    """The keywords of `read_log`, and the renaming that the commands do after it."""

    map: Mapping[str, str] | StrPath | None
    group_by: str | None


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
    def of(cls, saved: Mapping[str, Any], given: Mapping[str, Any]) -> Self:
        added = given.get("map") or {}
        added = added if isinstance(added, Mapping) else read_mapping(added)
        group_by = given.get("group_by", saved.get("group_by"))
        return cls({**saved.get("map", {}), **added}, group_by)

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


def read_settings(saved: Mapping[str, Any], given: Mapping[str, Any]) -> Settings:
    """The settings of training, except those that are given."""
    options = {name: value for name, value in {**saved, **given}.items() if name not in _RENAMING}
    return Settings(**options, saved=frozenset(saved.keys() - given.keys()))
