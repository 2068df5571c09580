"""A log as XES."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import polars as pl

from casecast.errors import OutputError
from casecast.eventlog.events import UNDATED
from casecast.eventlog.frames import datetime_text, time_text
from casecast.eventlog.log import EventLog
from casecast.eventlog.roles import ACTIVITY, LIFECYCLE, candidates
from casecast.support.text import unique_names
from casecast.support.wording import quoted

_EVENTS_PER_WRITE = 100_000
_PLACEHOLDER = "9999-12-31T00:00:00"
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
    found = candidates("lifecycle", attributes.columns)
    if found and LIFECYCLE not in found:  # other tools know it only by this name
        attributes = attributes.rename({found[0]: LIFECYCLE})
    own = [(pl.Series(ACTIVITY, log.activities, pl.String).gather(log.codes), "string")]
    if log.times is not None:
        times = time_text(log)
        if log.stages is not None:  # XES has no other way to say that a time is yet to come
            zone = "" if log.utc_offsets is None else "+00:00"
            times = times.set(pl.Series(log.stages == UNDATED), _PLACEHOLDER + zone)
        own.append((times, "date"))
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
        return datetime_text(column), "date"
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
        opening = f'{indent}<{kind} key="{key.translate(str.maketrans(_ESCAPES))}" value="'
        lines.append(opening + text.str.replace_many(_ESCAPES) + '"/>\n')
    return pl.select(pl.concat_str(lines, ignore_nulls=True)).to_series()
