"""Dividing a log's cases into a few groups, by a column or by when they began."""

from collections.abc import Iterable
from itertools import compress
from typing import NamedTuple

import numpy as np
import polars as pl

from casecast.eventlog.attributes import find_column
from casecast.eventlog.events import NO_TIME
from casecast.eventlog.log import EventLog
from casecast.exploration.over_time import Lifetimes
from casecast.support.arrays import Ints
from casecast.support.text import as_text, decode, unique_names

QUARTER = "quarter"
MAX_GROUPS = 24

_BANDS = 4
_NONE, _OTHER = "(none)", "(other)"


class Groups(NamedTuple):
    names: list[str]
    of_case: Ints


def groups_of(log: EventLog, column: str | None) -> Groups:
    """By each case's first value, or without a column by its start."""
    if column is None:
        values = pl.Series(Lifetimes.of(log).starts).replace(NO_TIME, None).cast(pl.Datetime("us"))
    else:
        values = _first_values(log, column)
    if values.dtype == pl.Datetime:
        quarters = values.dt.truncate("1q")
        if quarters.n_unique() <= MAX_GROUPS:
            return _in_order(quarters, "%Y Q%q")
        return _in_order(values.dt.truncate("1y"), "%Y")
    if values.dtype.is_numeric() and values.n_unique() > MAX_GROUPS // 2:
        return _bands(values)
    text = as_text(values).cast(pl.String)
    if values.dtype.is_numeric():
        return _numbered(text, as_text(values.drop_nulls().unique().sort()).cast(pl.String))
    counts = text.drop_nulls().alias("value").value_counts(name="n")
    return _numbered(text, counts.sort("n", "value", descending=[True, False])["value"])


def _first_values(log: EventLog, column: str) -> pl.Series:
    values, per_case = find_column(log, column)
    if per_case:
        return values
    filled = np.append(np.flatnonzero(values.is_not_null().to_numpy()), len(values))
    first = filled[filled.searchsorted(log.offsets[:-1])]
    return decode(np.where(first < log.offsets[1:], first, -1), values)


def _in_order(periods: pl.Series, spelling: str) -> Groups:
    kept = periods.drop_nulls().unique().sort().tail(MAX_GROUPS)
    return _numbered(periods.to_physical(), kept.to_physical(), kept.dt.to_string(spelling))


def _bands(values: pl.Series) -> Groups:
    numbers = values.cast(pl.Float64).to_numpy()
    edges = np.nanquantile(numbers, np.arange(1, _BANDS) / _BANDS, method="lower")
    band = pl.Series(edges.searchsorted(numbers)).set(pl.Series(np.isnan(numbers)), None)
    ranges = pl.DataFrame({"band": band, "value": numbers}).drop_nulls().group_by("band")
    limits = ranges.agg(low=pl.col("value").min(), high=pl.col("value").max()).sort("band")
    names = [f"{low:,.10g}" + f" to {high:,.10g}" * (low < high) for _, low, high in limits.rows()]
    return _numbered(band, limits["band"], names)


def _numbered(values: pl.Series, ordered: pl.Series, names: Iterable[str] = ()) -> Groups:
    """Values past the first `MAX_GROUPS` form one group, and missing ones another."""
    kept = ordered.head(MAX_GROUPS).to_list()
    numbers = values.replace_strict(
        kept, range(len(kept)), default=len(kept), return_dtype=pl.Int64
    )
    of_case = np.where(values.is_null().to_numpy(), len(kept) + 1, numbers.to_numpy())
    occurs = np.bincount(of_case) > 0
    distinct = unique_names([*([*names] or kept), _OTHER, _NONE])
    return Groups([*compress(distinct, occurs)], (np.cumsum(occurs) - 1)[of_case])
