"""A condition in SQL, such as `amount > 5000`, as a test of a log's cases."""

import re

import numpy as np
import polars as pl

from casecast.errors import UsageError
from casecast.eventlog.attributes import attribute_named, column_names, find_column
from casecast.eventlog.durations import SECOND
from casecast.eventlog.events import NO_TIME
from casecast.eventlog.log import EventLog
from casecast.eventlog.roles import candidates, plain
from casecast.support.arrays import Bools
from casecast.support.names import unknown_name
from casecast.support.text import is_text
from casecast.support.wording import listed, quoted

_ROLES = ("case", "activity", "timestamp")
# A quote after a letter or another quote could open a text with other rules for its end.
_QUOTED = re.compile(r"""(?<![\w&'"])(?!'''|\"\"\")('(?:[^']|'')*+'|"(?:[^"]|"")*+")""")
_UNKNOWN_SYNTAX = re.compile(r"[^\w\s()<>=!~+*/%|.,:-]|--|/\*")
# Only a query can name a table, and so a file.
_QUERY = re.compile(r"\bselect\b|\(\s*(from|with|table|values)\b|\bread_\w+\s*\(", re.IGNORECASE)
_DATE = re.compile(r"(?:\b(?:date|timestamp)\s+)?('\d{4}-\d\d-\d\d(?:[ T][\d:.]+)?')", re.I)
_POLARS_ERRORS = (pl.exceptions.PolarsError, pl.exceptions.PanicException)
_EXAMPLE = "write a condition such as amount > 5000 AND \"Sales region\" = 'north'"
_MAX_LENGTH = 100_000
_MAX_OPERATORS = 500  # Polars walks an expression by recursion


class Condition:
    """One SQL expression. It sees the log's columns and nothing else."""

    def __init__(self, text: str) -> None:
        if not isinstance(text, str) or len(text) > _MAX_LENGTH:
            raise UsageError(f"`where` takes a text of at most {_MAX_LENGTH:,} characters.")
        self.text, bare = text, _QUOTED.sub(" _ ", text)
        if odd := _UNKNOWN_SYNTAX.search(bare):
            raise UsageError(f"`where` has a stray {odd[0]}; {_EXAMPLE}.")
        if _QUERY.search(bare):
            raise UsageError(f"`where` takes no query; {_EXAMPLE}.")
        if len(re.findall(r"(?i)[(<>=~+*/%|:-]|\b(?:and|or|not|is|like)\b", bare)) > _MAX_OPERATORS:
            raise UsageError(f"`where` has more than {_MAX_OPERATORS} operators; use IN (a, b).")
        try:
            pl.sql_expr(text)
            # Outside brackets, a word after the condition would pass for its alias.
            self.expression = pl.sql_expr(f"({text})")
        except _POLARS_ERRORS as error:
            raise UsageError(f"Cannot read `where` ({_cause(error)}); {_EXAMPLE}.") from None
        self.names = list(dict.fromkeys(self.expression.meta.root_names()))
        if not self.names:
            raise UsageError(f"`where` names no column; {_EXAMPLE}.")

    def cases(self, log: EventLog, *, is_partition: bool = False) -> Bools:
        """Which cases have an event that matches."""
        found = {name: _column(log, name) for name in self.names}
        if all(per_case for _, per_case in found.values()):
            matches, is_row_wise = self._matches(log, {n: c for n, (c, _) in found.items()})
            if is_row_wise:
                return matches
        case = log.case_of_events()
        columns = {
            name: column.gather(case) if per_case else column
            for name, (column, per_case) in found.items()
        }
        matches, is_row_wise = self._matches(log, columns)
        if is_partition and not is_row_wise:
            raise UsageError(
                "`where` compares events with each other, which partitions do not allow; "
                "read it whole."
            )
        matching = np.zeros(len(log), np.bool_)
        matching[case[matches]] = True
        return matching

    def values(self, log: EventLog) -> str:
        """What the columns that it names hold."""
        return "; ".join(_values(name, _column(log, name)[0]) for name in self.names)

    def _matches(self, log: EventLog, columns: dict[str, pl.Series]) -> tuple[Bools, bool]:
        """Which rows match, and whether each was judged on its own."""
        frame, expression = pl.LazyFrame(columns), self.expression
        try:
            try:
                result = frame.select(expression).collect()
            except _POLARS_ERRORS:  # LIKE needs plain text, and dates are not compared with text
                frame = frame.cast({n: pl.String for n, c in columns.items() if is_text(c)})
                dated = any(column.dtype.is_temporal() for column in columns.values())
                text = _DATE.sub(r"TIMESTAMP \1", self.text) if dated else self.text
                expression = pl.sql_expr(text)
                result = frame.select(expression).collect()
            is_row_wise = expression.meta.is_row_separable(schema=frame.collect_schema())
        except _POLARS_ERRORS as error:
            raise UsageError(
                f"Cannot apply `where` ({_cause(error)}): {self.values(log)}. Write text and "
                "dates in single quotes, as in '2024-01-31', and numbers without."
            ) from None
        if result.dtypes != [pl.Boolean] or result.height != len(columns[self.names[0]]):
            raise UsageError(f"`where` is not true or false for each event; {_EXAMPLE}.")
        return result.to_series().fill_null(False).to_numpy(), is_row_wise


def _cause(error: BaseException) -> str:
    return re.split(r"\n| \(| at Line", str(error))[0][:200].replace("`", "")


def _column(log: EventLog, name: str) -> tuple[pl.Series, bool]:
    """A column, with times on the log's own clock, and whether it has a row per case."""
    if attribute := attribute_named(log, name):
        column, per_case = find_column(log, attribute)
        if getattr(column.dtype, "time_zone", None) is None:
            return column, per_case
        instants = column.dt.epoch("us")
    elif _names_role(log, name, "case"):
        return log.case_ids, True
    elif _names_role(log, name, "activity"):
        return pl.Series(log.activities, dtype=pl.Categorical).gather(log.codes), False
    elif log.times is not None and _names_role(log, name, "timestamp"):
        instants, per_case = pl.Series(log.times).replace(NO_TIME, None), False
    else:
        roles = _ROLES if log.times is not None else _ROLES[:-1]
        error = unknown_name(name, [*roles, *column_names(log)], "column")
        raise UsageError(f"{error} In `where`, text stands in single quotes.")
    if log.utc_offsets is not None and len(offsets := log.utc_offsets):
        offsets = offsets.take(log.offsets[:-1], mode="clip") if per_case else offsets
        instants = instants + pl.Series(offsets.astype(np.int64) * SECOND)
    return instants.cast(pl.Datetime("us")), per_case


def _names_role(log: EventLog, name: str, role: str) -> bool:
    """A role answers to its own word, and to the name that its column had in the file."""
    if plain(name) in (role, plain(log.reading.get(role) or role)):
        return True
    if role == "timestamp":  # any other name of this column is in `reading`
        return plain(name) == "timetimestamp"
    return bool(candidates(role, [name]))


def _values(name: str, column: pl.Series) -> str:
    if not column.count():
        return f"{quoted(name)} is empty"
    if column.dtype.is_numeric() or column.dtype.is_temporal():
        return f"{quoted(name)} runs from {column.min()!s} to {column.max()!s}"
    counts = column.drop_nulls().cast(pl.String).alias("value").value_counts()
    values = counts.sort("count", "value", descending=[True, False])["value"]
    return f"{quoted(name)} holds {'the text ' * is_text(column)}{listed(values)}"
