"""Activities and columns as users type them, and what a column says about a prefix."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches
from typing import Any

import numpy as np
import polars as pl

from casecast.errors import UsageError
from casecast.formats.events.columns import case_attribute
from casecast.formats.events.text import as_text, decode, listed, quoted
from casecast.log import EventLog, Rows
from casecast.prediction.columns import CASE_PREFIX, column_names, find_column

Names = str | Iterable[str]  # in one text, commas stand between the names


def names_of(names: Names | None) -> tuple[str, ...]:
    return () if names is None else (names,) if isinstance(names, str) else tuple(names)


def resolve_names(typed: Names, known: Collection[str], kind: str) -> tuple[str, ...]:
    """Known names from texts with commas between names. A name may itself hold commas.

    >>> resolve_names("Pay, then ship,  order", ["Order", "Pay, then ship"], "activity")
    ('Pay, then ship', 'Order')
    """
    found = []
    for text in names_of(typed):
        parts = text.split(",")
        while parts:
            for size in range(len(parts), 0, -1):
                if name := _lookup(",".join(parts[:size]), known):
                    found.append(name)
                    break
            else:
                if parts[0].strip():
                    raise unknown_name(parts[0].strip(), known, kind)
            parts = parts[size:]
    return tuple(dict.fromkeys(found))


def _lookup(text: str, known: Collection[str]) -> str | None:
    for spelling in (text, text.strip()):
        if spelling in known:
            return spelling
    alike = [name for name in known if name.casefold() == text.strip().casefold()]
    return alike[0] if len(alike) == 1 else None


def unknown_name(name: str, known: Collection[str], kind: str) -> UsageError:
    close = get_close_matches(name, list(known), 1)
    remedy = f"choose from {listed(known, 30)}" if known else "the log has none"
    remedy = f"did you mean {quoted(close[0])}?" if close else remedy + "."
    return UsageError(f"There is no {kind} {quoted(name)}; {remedy}")


def attribute_names(log: EventLog) -> dict[str, str]:
    """Each attribute's own name, by every name that it may have in a file."""
    names = {name: name for name in column_names(log)}
    return {CASE_PREFIX + name: name for name in log.case_attributes.columns} | names


def attribute_named(log: EventLog, typed: str) -> str | None:
    names = attribute_names(log)
    return names.get(_lookup(typed, names) or case_attribute(typed) or "")


def column_settings(
    log: EventLog, status: str | None, control_flow_only: bool, use: Names, ignore: Names
) -> dict[str, Any]:
    """A predictor's settings from what users type. `status` tells the finished cases."""
    names = attribute_names(log)
    used, ignored = (
        [names[name] for name in resolve_names(typed, names, "column")] for typed in (use, ignore)
    )
    if status in used:
        raise UsageError(
            f"{quoted(status)} says which cases are finished, which a forecast cannot know; take "
            "it out of --use-columns."
        )
    if both := [name for name in used if name in ignored]:
        raise UsageError(f"{quoted(both[0])} is both used and ignored; name it in one option.")
    if used and control_flow_only:
        raise UsageError("--control-flow-only reads no columns; leave out it or --use-columns.")
    return {
        "control_flow_only": control_flow_only,
        "use_columns": tuple(used),
        "ignore_columns": tuple(name for name in ignored if name != status),
    }


def values_at(log: EventLog, name: str, rows: Rows) -> pl.Series:
    """What an attribute last said in each prefix."""
    column, per_case = find_column(log, name)
    if per_case:
        return column.gather(rows.case)
    filled = np.append(-1, np.flatnonzero(column.is_not_null().to_numpy()))
    starts = log.offsets[rows.case]
    latest = filled[np.searchsorted(filled, starts + rows.position) - 1]
    return decode(np.where(latest < starts, -1, latest), column)


def dates_at(log: EventLog, name: str, rows: Rows) -> pl.Series:
    """`values_at`, as dates if all are written like 20240131, where SAP has 00000000 for none.

    Reading cannot tell these from numbers, but an option that asks for dates can.
    """
    values = values_at(log, name, rows)
    if values.dtype.is_temporal():
        return values
    text = as_text(values).cast(pl.String)
    compact = text.str.contains("^(?:(?:19|20|99)[0-9]{6}|0{8})$")
    if compact.any() and (compact | (text == "0")).all():
        return text.str.to_date("%Y%m%d", strict=False)
    return values
