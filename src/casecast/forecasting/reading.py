"""Reading tomorrow's export the way the training log was read."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from casecast.errors import InputError, UsageError
from casecast.files import StrPath
from casecast.formats.events.columns import candidates
from casecast.formats.events.text import as_text
from casecast.formats.logs import read_log
from casecast.formats.mappings import read_mapping
from casecast.formats.renaming import map_activities
from casecast.log import EventLog

_MEANING = ("lifecycle", "map", "group_by")  # these decide what an activity is, in any file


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


def read_alike(source: StrPath | Any, trained: Mapping[str, Any], **given: Any) -> EventLog:
    """`read_log` with the options of training, except those that are given.

    Options about the file's form are dropped if the file has another form. A given `map` adds to
    the one of training.
    """
    remembered = {name: value for name, value in trained.items() if name not in given}
    added = given.pop("map", None) or {}
    added = added if isinstance(added, Mapping) else read_mapping(added)
    mapping = {**trained.get("map", {}), **added}
    group_by = given.pop("group_by", remembered.pop("group_by", None))
    remembered.pop("map", None)
    attempts = (
        # UTF-8 first: it refuses text in other encodings, while they would garble it.
        {name: value for name, value in remembered.items() if name != "encoding"},
        remembered,
        {name: value for name, value in remembered.items() if name in _MEANING},
    )
    error = None
    for number, options in enumerate(attempts):
        if options in attempts[:number]:
            continue
        try:
            log = read_log(source, **options, **given)
            break
        except (InputError, UsageError) as caught:
            error = caught if number < 2 else error
    else:
        assert error is not None
        raise error
    if number == 2:
        note = "The log differs in form from the training log, so its columns were guessed."
        log = replace(log, notes=(note, *log.notes))
    if mapping:
        log = map_activities(log, mapping)
    if group_by:
        from casecast.labels.grouping import group_activities  # loads the tagger

        log = group_activities(log, by=group_by)
    return log
