"""XES (IEEE 1849) as events."""

import io
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from casecast.errors import InputError
from casecast.eventlog.roles import ACTIVITY, CASE, TIMESTAMP, candidates, case_attribute
from casecast.formats.events.assembly import RawLog, check_table_size
from casecast.formats.events.columns import joined_series, role_columns
from casecast.formats.events.layout import object_centric
from casecast.formats.events.settings import Settings
from casecast.formats.events.tags import Elements, read_elements
from casecast.support.arrays import Ints, offsets_of, ranges
from casecast.support.text import (
    blank_to_null,
    decode,
    encode,
    private_categories,
    unique_names,
)
from casecast.support.wording import counted, listed, quoted

_TYPES = ("string", "date", "int", "float", "boolean", "id", "list", "container")
_KINDS = (*_TYPES, "values", "trace", "event", "ocel")
_VALUES, _TRACE, _EVENT, _OCEL, _OTHER = range(len(_TYPES), len(_KINDS) + 1)
_KIND_OF = {name: kind for kind, name in enumerate(_KINDS[:-1])} | {
    **dict.fromkeys(("events", "objects", "object-types", "event-types"), _OCEL),
    "long": _TYPES.index("int"),
    "double": _TYPES.index("float"),
}


class _Level(NamedTuple):
    """The elements at one depth."""

    rows: Ints  # in the table of distinct tags
    scopes: Ints  # _TRACE or _EVENT for those and their attributes, else _OTHER
    owners: Ints  # the number of that trace or event
    paths: Ints  # the attribute's name, or -1


def read_xes(
    stream: io.BufferedReader, source: str, encoding: str, settings: Settings, unnamed: str = ""
) -> RawLog:
    elements = read_elements(stream, source, encoding)
    document = _Document(elements, source)
    events, event_types = document.columns(_EVENT, len(document.cases))
    traces, case_types = document.columns(_TRACE, document.trace_count)
    notes, cases, lines = document.notes, document.cases, elements.event_lines
    keys = [CASE, *traces, *(f"case:{key}" for key in traces), *events, *elements.classifiers]
    settings = settings.for_columns(keys, notes)
    case_ids = _case_ids(traces, document.trace_count, settings, source, notes, unnamed)
    activities = _activities(events, elements.classifiers, len(cases), settings, source, notes)
    wanted = settings.timestamp
    if wanted is None or not len(cases):
        times = events.pop(TIMESTAMP, None)
    elif wanted.lower() == "none" and wanted not in events:
        times = None
    else:
        times = events.pop(_key("timestamp", wanted, events, source))
    return RawLog(
        source=source,
        locate=lambda event: f"line {lines[event]}",
        cases=cases,
        case_ids=case_ids,
        activities=activities,
        times=times,
        may_lack_time=True,
        event_columns=events,
        case_columns=traces,
        event_types=event_types,
        case_types=case_types,
        notes=notes,
    )


class _Document:
    """Which trace or event each attribute belongs to, worked out a depth at a time."""

    def __init__(self, elements: Elements, source: str) -> None:
        self.source, self.notes = source, list[str]()
        tags = elements.tags
        codes, names = encode(tags["name"])
        self.kinds = np.array([_KIND_OF.get(name, _OTHER) for name in names], np.int8)[codes]
        self.keys, keys = encode(tags["key"])
        self.names: list[str] = keys.to_list()
        self.key_count = len(keys)
        values = blank_to_null(tags["value"].rechunk())
        self.has_value = values.is_not_null().to_numpy() & (self.kinds < len(_TYPES))
        # The values by key, and each tag's place among those of its key.
        by_key, sizes = _grouped(self.keys + 1)
        self.values, self.bounds = values[by_key], offsets_of(sizes)[1:]
        self.places = np.empty(len(by_key), np.int32)
        self.places[by_key] = ranges(0, sizes)
        self.cases: Ints = np.zeros(0, np.int32)
        self.trace_count = 0
        if (self.kinds == _OCEL).any():
            raise object_centric(source)
        self.levels = list(self._walk(elements))
        found = self.kinds.take(elements.rows)
        counts = [np.count_nonzero(found == kind) for kind in (_TRACE, _EVENT)]
        if counts != [self.trace_count, len(self.cases)]:
            raise InputError(
                f"{source} has an event outside a trace, or a trace inside another element; "
                "export the log with every event directly in its trace."
            )

    def _walk(self, elements: Elements) -> Iterator[_Level]:
        above = np.flatnonzero(elements.depths == 1)
        rows = elements.rows[above]
        is_trace = self.kinds[rows] == _TRACE
        self.trace_count = int(is_trace.sum())
        scopes = np.where(is_trace, _TRACE, _OTHER).astype(np.int8)
        owners = np.cumsum(is_trace, dtype=np.int32) - 1
        level = _Level(rows, scopes, owners, np.full(len(rows), -1, np.int32))
        for depth in range(2, int(elements.depths.max()) + 1):
            here = np.flatnonzero(elements.depths == depth)
            first_children = np.flatnonzero(elements.depths[here - 1] < depth)
            parents = above.searchsorted(here[first_children] - 1)
            children = np.diff(first_children, append=len(here))
            scopes, owners, paths = (part[parents].repeat(children) for part in level[1:])
            rows, above = elements.rows[here], here
            kinds, keys = self.kinds.take(rows), self.keys.take(rows)
            is_attribute = (kinds < len(_TYPES)) & (keys >= 0) & (scopes != _OTHER)
            is_event = (kinds == _EVENT) & (scopes == _TRACE) & (depth == 2)
            scopes[~is_attribute & (kinds != _VALUES)] = _OTHER
            if depth == 2:
                self.cases = owners[is_event]
                scopes[is_event], owners[is_event] = _EVENT, np.arange(len(self.cases))
            nested = is_attribute & (paths >= 0)
            if nested.any():
                keys[nested] = self._nested_names(paths[nested], keys[nested])
            level = _Level(rows, scopes, owners, np.where(is_attribute, keys, paths))
            yield level

    def _nested_names(self, parents: Ints, keys: Ints) -> Ints:
        codes = parents.astype(np.int64) * self.key_count + keys
        pairs, index = np.unique(codes, return_inverse=True)
        first = len(self.names)
        check_table_size(self.source, 0, first - self.key_count + len(pairs))
        for parent, key in zip(*np.divmod(pairs, self.key_count), strict=True):
            self.names.append(f"{self.names[parent]}/{self.names[key]}")
        return first + index

    def columns(self, scope: int, count: int) -> tuple[dict[str, pl.Series], dict[str, str]]:
        """The attributes of all traces or events as text, and the types that are declared."""
        parts = []
        for level in self.levels:
            mine = level.scopes == scope
            mine[mine] = self.has_value.take(level.rows[mine])
            parts.append((level.rows[mine], level.owners[mine], level.paths[mine]))
        if not parts:
            return {}, {}
        rows, owners, paths = map(np.concatenate, zip(*parts, strict=True))
        order, sizes = _grouped(paths)
        used = np.flatnonzero(sizes)
        check_table_size(self.source, count, len(used))
        groups = np.split(order, np.cumsum(sizes[used]))
        names = unique_names(self.names[path] or "(no key)" for path in used)
        columns, types, repeated = {}, {}, []
        for name, path, group in zip(names, used, groups, strict=False):
            own, tags = owners[group], rows[group]
            kinds, key = self.kinds.take(tags), self.keys[tags[0]]
            values, places = self.values[slice(*self.bounds[key : key + 2])], self.places.take(tags)
            if (kinds == kinds[0]).all():
                types[name] = _TYPES[kinds[0]]
            if (twice := own[1:] == own[:-1]).any():
                if path >= self.key_count:  # the members of a list
                    members = pl.DataFrame({"owner": own, "value": values[places]})
                    lists = members.group_by("owner").agg(pl.col("value").str.join("; "))
                    values, own = lists["value"], lists["owner"].to_numpy()
                    places = np.arange(len(lists), dtype=np.int32)
                else:
                    repeated.append(name)
                    last = np.append(~twice, True)
                    own, places = own[last], places[last]
            index = np.full(count, -1, np.int32)
            index[own] = places
            if 2 * len(values) <= count:
                values = values.cast(private_categories())
            columns[name] = decode(index, values).alias(name)
        if repeated:
            self.notes.append(f"Kept the last value where one element repeats {listed(repeated)}.")
        return columns, types


def _grouped(numbers: Ints) -> tuple[Ints, Ints]:
    """The positions in order of their numbers, and how often each number occurs."""
    sizes = np.bincount(numbers)
    # NumPy sorts short integers by radix, in linear time.
    return numbers.astype(np.min_scalar_type(len(sizes))).argsort(kind="stable"), sizes


def _key(role: str, wanted: str | None, columns: dict[str, pl.Series], source: str) -> str:
    """The attribute for a role. Several case or activity keys are joined into a new one."""

    def same(one: str, other: str) -> bool:
        return columns[one].cast(pl.String).equals(columns[other].cast(pl.String))

    noun = "trace attribute" if role == "case" else "event attribute"
    keys = role_columns(role, wanted, columns, same, source, noun)
    if len(keys) > 1 and role == "timestamp":
        raise InputError("XES has date and time in one attribute; give `timestamp` one key.")
    if len(keys) > 1:
        columns["+".join(keys)] = joined_series([columns[key] for key in keys])
    return "+".join(keys)


def _case_ids(
    traces: dict[str, pl.Series],
    count: int,
    settings: Settings,
    source: str,
    notes: list[str],
    prefix: str,
) -> pl.Series:
    key = ACTIVITY
    if settings.case is not None and count:
        wanted = "+".join(case_attribute(part) or part for part in settings.case.split("+"))
        key = _key("case", settings.case if settings.case in traces else wanted, traces, source)
    ids = traces.pop(key, pl.Series(dtype=pl.String).clear(count)).cast(pl.String)
    ids = ids.set((ids.str.strip_chars() == "").fill_null(False), None)
    if unnamed := ids.null_count():
        notes.append(f"Numbered {counted(unnamed, 'trace')} without a name.")
        ids = ids.fill_null(prefix + pl.int_range(1, count + 1, eager=True).cast(pl.String))
    if repeats := count - ids.n_unique():
        example = ids.filter(ids.is_duplicated())[0]
        notes.append(
            f"Traces with one name, such as {quoted(example)}, stay separate cases; "
            f"added a number to {counted(repeats, 'name')}."
        )
        ids = pl.Series(unique_names(ids))
    return ids


def _activities(
    events: dict[str, pl.Series],
    classifiers: dict[str, str],
    count: int,
    settings: Settings,
    source: str,
    notes: list[str],
) -> pl.Series:
    wanted = settings.activity
    if not count:
        return pl.Series(ACTIVITY, [], pl.String)
    if wanted is None and ACTIVITY in events:
        return events.pop(ACTIVITY)
    is_attribute = wanted is None or wanted in events
    if not is_attribute and (named := candidates("activity", classifiers, wanted)):
        # Keys are separated by spaces, but some tools do not quote a key that has one.
        keys = classifiers[named[0]]
        split = [a or b for a, b in re.findall(r"'([^']+)'|(\S+)", keys)]
        parts = [
            events[_key("activity", key, events, source)].cast(pl.String)
            for key in ([keys] if keys in events else split or [keys])
        ]
        return pl.select(pl.concat_str(parts, separator="+").alias(keys)).to_series()
    if wanted is None and not candidates("activity", events):
        raise InputError(
            f"No event in {source} has a concept:name, so it has no activities; name another "
            f"attribute with `activity` (it has {listed(events) or 'none'})."
        )
    key = _key("activity", wanted, events, source)
    if wanted is None:
        notes.append(f"No event has a concept:name, so activities are read from {quoted(key)}.")
    return events.pop(key)
