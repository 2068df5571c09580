"""A log as a table, and as XES."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import polars as pl

from casecast.errors import OutputError
from casecast.formats.events import columns as roles
from casecast.formats.events.columns import ACTIVITY, CASE, LIFECYCLE, TIMESTAMP
from casecast.formats.events.spellings import MICROSECONDS
from casecast.formats.events.text import decode, is_text, per_value, quoted, tidy, unique_names
from casecast.log import NO_TIME, EventLog

_ISO = "%Y-%m-%dT%H:%M:%S%.f"
_EVENTS_PER_WRITE = 100_000
_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;"} | {
    character: f"&#{ord(character)};" for character in "\t\n\r"
}
_NOT_XML = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x{fffe}\x{ffff}]"
_EXTENSIONS = {
    "concept": "Concept",
    "time": "Time",
    "lifecycle": "Lifecycle",
    "org": "Organizational",
}


def log_frame(log: EventLog, *, times_as_text: bool = False) -> pl.DataFrame:
    """A row per event under pm4py's column names, which `read_log` turns back into the log.

    Times are in UTC if the log has zones, with `casecast:utc_offset` in seconds unless all are 0;
    as text, each carries its own offset. `casecast:row` is added only if the log has empty cases,
    events without a time, or names that a reader would otherwise tidy or mistake.

    >>> log_frame(EventLog.from_traces([["order", "pay"]])).rows()
    [('1', 'order'), ('1', 'pay')]
    """
    heights = np.maximum(log.lengths, 1)  # an empty case gets a row of its own
    cases = np.repeat(np.arange(len(log)), heights)
    is_event = np.repeat(log.lengths > 0, heights)
    events = np.where(is_event, np.cumsum(is_event) - 1, -1)
    own = [pl.Series(ACTIVITY, log.activities, pl.String).gather(log.codes)]
    if log.times is not None:
        own.append(_time_text(log) if times_as_text else _instants(log))
        if not times_as_text and log.utc_offsets is not None and log.utc_offsets.any():
            own.append(pl.Series(roles.UTC_OFFSET, log.utc_offsets))
    columns = [
        log.case_ids.gather(cases).alias(CASE),
        *(decode(events, column) for column in (*own, *log.event_attributes)),
        *(column.gather(cases).alias(f"case:{column.name}") for column in log.case_attributes),
    ]
    untimed = np.append(log.times == NO_TIME, False)[events] if log.times is not None else False
    if not is_event.all() or np.any(untimed) or _could_be_misread(log):
        kinds = pl.Series(roles.ROW_KIND, [roles.EMPTY_CASE, roles.EVENT, roles.UNTIMED_EVENT])
        columns.append(kinds.gather(is_event.astype(np.int32) + untimed))
    if times_as_text:
        columns = [_datetime_text(c) if c.dtype == pl.Datetime else c for c in columns]
    names = unique_names(column.name for column in columns)
    return pl.DataFrame(dict(zip(names, columns, strict=True)))


def _could_be_misread(log: EventLog) -> bool:
    names = log.event_attributes.columns
    if log.times is None and names:  # an attribute might be taken for the time
        return True
    if not len(log) or ACTIVITY in log.activities:  # a bare or a repeated header
        return True
    usual = {"case": CASE, "activity": ACTIVITY, "timestamp": TIMESTAMP}
    if any(len(roles.candidates(role, [name, *names])) > 1 for role, name in usual.items()):
        return True
    texts = [
        log.case_ids,
        pl.Series([*log.activities, *names, *log.case_attributes.columns], dtype=pl.String),
    ]
    texts += [c for c in (*log.event_attributes, *log.case_attributes) if is_text(c)]
    return any(per_value(text, _is_untidy).any() for text in texts)


def _is_untidy(text: pl.Series) -> pl.Series:
    return (text != tidy(text)) | text.str.contains("\r", literal=True)


def _instants(log: EventLog) -> pl.Series:
    times = pl.Series(TIMESTAMP, log.times)
    zone = None if log.utc_offsets is None else "UTC"
    return times.set(times == NO_TIME, None).cast(pl.Datetime("us", zone))


def _time_text(log: EventLog) -> pl.Series:
    if log.utc_offsets is None:
        return _datetime_text(_instants(log))
    # ISO offsets have no seconds; the few historic zones that do keep their instant.
    minutes, index = np.unique(log.utc_offsets // 60, return_inverse=True)
    zones = [f"{'-' if m < 0 else '+'}{abs(m) // 60:02}:{abs(m) % 60:02}" for m in minutes.tolist()]
    local = (
        _instants(log).to_physical() + pl.Series(minutes[index]).cast(pl.Int64) * 60 * MICROSECONDS
    )
    return _datetime_text(local.cast(pl.Datetime("us"))) + pl.Series(zones, dtype=pl.String).gather(
        index
    )


def _datetime_text(column: pl.Series) -> pl.Series:
    return column.dt.to_string(_ISO + ("%:z" if getattr(column.dtype, "time_zone", None) else ""))


def xes_text(log: EventLog) -> Iterator[str]:
    """The document, in pieces of bounded size."""
    yield '<?xml version="1.0" encoding="UTF-8"?>\n'
    yield '<log xes.version="1849-2016" xmlns="http://www.xes-standard.org/">\n'
    for prefix, name in _EXTENSIONS.items():
        uri = f"http://www.xes-standard.org/{prefix}.xesext"
        yield f'\t<extension name="{name}" prefix="{prefix}" uri="{uri}"/>\n'
    _, firsts = np.unique(log.offsets[:-1] // _EVENTS_PER_WRITE, return_index=True)
    for first, last in pairwise([*firsts, len(log)]):
        yield _traces(log.take(np.arange(first, last)))
    yield "</log>\n"


def _traces(log: EventLog) -> str:
    attributes = log.event_attributes
    found = roles.candidates("lifecycle", attributes.columns)
    if found and LIFECYCLE not in found:  # other tools know it only by this name
        attributes = attributes.rename({found[0]: LIFECYCLE})
    own = [(pl.Series(ACTIVITY, log.activities, pl.String).gather(log.codes), "string")]
    if log.times is not None:
        own.append((_time_text(log), "date"))
    events = _elements(own, attributes, "\t\t\t")
    traces = _elements([(log.case_ids.alias(ACTIVITY), "string")], log.case_attributes, "\t\t")
    closings = pl.repeat("\t</trace>\n", len(log), eager=True)
    parts = pl.concat(
        ["\t<trace>\n" + traces, "\t\t<event>\n" + events + "\t\t</event>\n", closings]
    )
    cases = np.arange(len(log))
    order = np.argsort(np.concatenate((cases, np.repeat(cases, log.lengths), cases)), kind="stable")
    return parts.gather(order).str.join("").item()


def _as_xes(column: pl.Series) -> tuple[pl.Series, str]:
    if column.dtype == pl.Datetime:
        return _datetime_text(column), "date"
    text = column.cast(pl.String)
    if column.dtype.is_float():
        return text.str.replace("inf", "INF", literal=True), "float"
    if column.dtype.is_integer():
        return text, "int"
    return text, "boolean" if column.dtype == pl.Boolean else "string"


def _elements(own: list[tuple[pl.Series, str]], attributes: pl.DataFrame, indent: str) -> pl.Series:
    """Each row's attribute elements as one text."""
    columns = [*own, *map(_as_xes, attributes)]
    keys = unique_names(text.name for text, _ in columns)
    lines = []
    for key, (text, kind) in zip(keys, columns, strict=True):
        checked = pl.concat([text, pl.Series([key])])
        if len(illegal := checked.filter(checked.str.contains(_NOT_XML))):
            raise OutputError(
                f"XML cannot hold the control character in {quoted(illegal[0])}; "
                "write CSV or Parquet."
            )
        value = text.str.replace_many(_ESCAPES)
        lines.append(
            f'{indent}<{kind} key="{key.translate(str.maketrans(_ESCAPES))}" value="'
            + value
            + '"/>\n'
        )
    return pl.select(pl.concat_str(lines, ignore_nulls=True)).to_series()
