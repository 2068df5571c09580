"""Giving an export's activities the names that they had in training."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

from casecast.eventlog.log import EventLog
from casecast.formats.mappings import read_mapping
from casecast.formats.renaming import map_activities, renamed


class Renaming(NamedTuple):
    """A name that training met becomes what it became there. Others are mapped, then grouped."""

    trained: Mapping[str, str]  # none in a file of format 1
    mapping: Mapping[str, str]  # that of training, with `added`
    added: Mapping[str, str]
    group_by: str | None
    format_1: bool

    @classmethod
    def of(cls, saved: Mapping[str, Any], given: Mapping[str, Any]) -> Self:
        """From the keywords of reading. A given `map` adds to the one of training."""
        added = given.get("map") or {}
        added = added if isinstance(added, Mapping) else read_mapping(added)
        mapping, group_by = saved.get("map", {}), given.get("group_by", saved.get("group_by"))
        names = saved.get("names", {}) if group_by == saved.get("group_by") else {}
        trained = {old: str(new) for old, new in names.items() if mapping.get(old) not in added}
        return cls(trained, {**mapping, **added}, added, group_by, "formats" not in saved)

    def apply(self, log: EventLog) -> EventLog:
        if not (self.mapping or self.group_by):
            return log
        result = plain = EventLog.from_traces([log.activities])
        if self.mapping:
            result = map_activities(result, self.mapping)
        if self.group_by:
            from casecast.labels.merging.grouping import grouped  # loads the tagger

            result = grouped(result, self.group_by, format_1=self.format_1)
        [keys], [otherwise] = map_activities(plain, self.added).traces(), result.traces()
        names = list(map(self.trained.get, keys, otherwise))
        return renamed(log, names, result.notes, map=self.mapping, group_by=self.group_by)

    def is_pending(self, log: EventLog) -> bool:
        """Whether a log that was read without the model still has its names from before."""
        is_mapped = not self.group_by and self.mapping.items() <= log.reading.get("map", {}).items()
        return bool(self.trained) and not (is_mapped or log.reading.get("group_by"))

    def names(self, activities: Sequence[str]) -> dict[str, str]:
        """Each activity's new name."""
        [new] = self.apply(EventLog.from_traces([activities])).traces()
        return dict(zip(activities, new, strict=True))
