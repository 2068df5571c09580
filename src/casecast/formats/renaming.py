"""Giving a log's activities other names."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from casecast.errors import InputError
from casecast.eventlog.log import EventLog
from casecast.formats.logs import LogLike, as_log
from casecast.formats.mappings import read_mapping
from casecast.support.files import StrPath
from casecast.support.wording import counted, listed


def map_activities(log: LogLike, mapping: Mapping[str, str] | StrPath) -> EventLog:
    """The log with activities renamed, by a mapping or a mapping file. Every event stays.

    Activities that get the same name become one. A new name that is mapped too is followed to the
    end. The log's `notes` say what changed, and which names it does not have.

    >>> log = EventLog.from_traces([["order", "pay"], ["order", "payment"]])
    >>> list(map_activities(log, {"payment": "pay"}).traces())
    [('order', 'pay'), ('order', 'pay')]
    """
    log = as_log(log)
    pairs = mapping if isinstance(mapping, Mapping) else read_mapping(mapping)
    # Nobody sees, or can type, how many spaces or which line breaks a name has.
    loose = {_spaced(old): new for old, new in pairs.items()}
    spelled = {_spaced(name): name for name in log.activities}
    known = set(log.activities)

    def final(name: str) -> str:
        chain = {name: None}
        while (new := pairs.get(name, loose.get(_spaced(name), name))) != name:
            if new in chain:
                raise InputError(f"The mapping runs in a circle ({listed(chain)}); drop a row.")
            name, chain[new] = new, None
        return name if name in known or _spaced(name) in loose else spelled.get(_spaced(name), name)

    names = [final(name) for name in log.activities]
    changed = sum(new != old for new, old in zip(names, log.activities, strict=True))
    notes = [f"The mapping renamed {changed:,} of {len(names):,} activities."]
    present = spelled.keys() | set(map(_spaced, pairs.values()))
    if absent := [old for old in pairs if _spaced(old) not in present]:
        notes.append(f"The log lacks {counted(len(absent), 'mapped name')}: {listed(absent, 5)}.")
    return renamed(log, names, notes, map={**(log.reading.get("map") or {}), **pairs})


def renamed(log: EventLog, names: Sequence[str], notes: Sequence[str], **how: object) -> EventLog:
    """The log with a new name for each of its activities.

    To repeat this, a model remembers `how`, and what became of each name since the log was read.
    """
    activities = tuple(sorted(set(names)))
    code = {name: number for number, name in enumerate(activities)}
    table = np.array([code[name] for name in names], np.int32)
    new = dict(zip(log.activities, names, strict=True))
    earlier = {old: new.get(name, name) for old, name in log.reading.get("names", {}).items()}
    how["names"] = dict(zip(activities, activities, strict=True)) | new | earlier
    log = replace(log, notes=(*log.notes, *notes), reading={**log.reading, **how})
    whole = log.whole
    if whole is not None:
        whole = renamed(whole, [new.get(name, name) for name in whole.activities], ())
    return replace(log, activities=activities, codes=table[log.codes], whole=whole)


def _spaced(name: str) -> str:
    return " ".join(name.split())
