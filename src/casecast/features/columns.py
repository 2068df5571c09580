"""Attribute columns as numbers, read in a new log the way they were in training."""

import zlib
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from casecast.eventlog.attributes import find_column
from casecast.eventlog.log import EventLog
from casecast.eventlog.roles import is_identifier
from casecast.formats.events import values as cells
from casecast.support.arrays import Bools, Floats, Ints
from casecast.support.state import State, saved_array
from casecast.support.text import as_text, encode, is_text

CATEGORY, NUMBER, DATE = "category", cells.NUMBER, cells.DATE
_CODES = 20  # so few different numbers in a text column are its categories
_FEW = 200  # values that a loop reads sooner than Polars


def kind_of(series: pl.Series) -> str:
    if series.dtype in (pl.Datetime, pl.Date):
        return DATE
    return NUMBER if series.dtype.is_numeric() or series.dtype == pl.Boolean else CATEGORY


def learned_kind(series: pl.Series) -> str:
    """`kind_of`, except that XES often declares amounts and dates as strings, which stay text.

    Text counts as a number only if there are many, and no two spell one number like 1.1 and 1.10.
    """
    if not is_text(series) or is_identifier(series.name):
        return kind_of(series)
    for part in (series.head(1000), series):  # the first usually settles it
        texts = cells.without_missing(part.unique().cast(pl.String)).drop_nulls()
        is_number = texts.str.contains(r"^-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?$").all()
        if not is_number and not texts.str.contains("^[0-9]{4}-[0-9]{2}-[0-9]{2}([T ]|$)").all():
            return CATEGORY
    if not is_number:
        return DATE
    if len(texts) <= _CODES:
        return CATEGORY
    fractions = texts.filter(texts.str.contains(".", literal=True))
    is_unclear = len(fractions) and fractions.str.contains(cells.TWO_READINGS).all()
    return CATEGORY if is_unclear or texts.cast(pl.Float64).n_unique() < len(texts) else NUMBER


@dataclass(frozen=True, eq=False)
class Column:
    """A number stays one, a date becomes seconds since 1970, and a category its rank by frequency.

    Categories are kept as checksums, so a saved model lists no names.
    """

    name: str
    kind: str
    checksums: Ints  # the commonest category first

    @classmethod
    def of(cls, log: EventLog, name: str) -> Self:
        series, _ = find_column(log, name)
        checksums = np.empty(0, np.int64)
        if (kind := learned_kind(series)) == CATEGORY:
            codes, texts = encode(as_text(series))
            every = np.array([_checksum(text) for text in texts], np.int64)
            checksums, merged = np.unique(every, return_inverse=True)
            counts = np.bincount(merged[codes[codes >= 0]], minlength=len(checksums))
            checksums = checksums[np.argsort(-counts, kind="stable")]
        return cls(name, kind, checksums)

    @cached_property
    def _ranks(self) -> dict[int, int]:
        return {checksum: rank for rank, checksum in enumerate(self.checksums.tolist())}

    def read(self, series: pl.Series) -> tuple[Floats, Bools]:
        """The values, NaN where there is none, and which of them are unlike any in training."""
        if self.kind == CATEGORY:
            values = self._categories(as_text(series))
            return values, values == len(self.checksums)
        if kind_of(series) != CATEGORY:
            return self._numbers(series), np.zeros(len(series), np.bool_)
        if not series.count():
            return np.full(len(series), np.nan), np.zeros(len(series), np.bool_)
        codes, texts = encode(as_text(series))
        format = cells.Format(self.kind, "." if self.kind == NUMBER else None, is_used=True)
        values = np.append(self._numbers(cells.read_cells(texts, format)), np.nan)[codes]
        return values, np.isnan(values) & (codes >= 0)

    def _numbers(self, series: pl.Series) -> Floats:
        if kind_of(series) != self.kind:
            return np.full(len(series), np.nan)
        if self.kind == DATE:
            series = series.dt.epoch("us") / 1e6
        values = series.to_numpy().astype(np.float64)
        values[np.isinf(values)] = np.nan
        return values

    def _categories(self, text: pl.Series) -> Floats:
        def ranks(texts: list[str | None]) -> Floats:
            rank, unseen = self._ranks.get, len(self.checksums)
            return np.array([rank(_checksum(t), unseen) if t else np.nan for t in texts], float)

        if len(text) <= _FEW:
            return ranks(text.to_list())
        codes, texts = encode(text)
        return ranks([*texts, None])[codes]

    def to_state(self) -> State:
        return {"name": self.name, "kind": self.kind, "checksums": self.checksums}

    @classmethod
    def from_state(cls, state: State) -> Self:
        if state["kind"] not in (CATEGORY, NUMBER, DATE):
            raise ValueError("a column is of no known kind")
        return cls(state["name"], state["kind"], saved_array(state["checksums"], np.int64, None))


def _checksum(text: str) -> int:
    # "True" and "true" must agree: a column of only those is read as Boolean.
    return zlib.crc32(text.casefold().encode())
