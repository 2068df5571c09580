"""Columns of text, worked on by distinct value."""

from collections.abc import Callable, Iterable
from typing import TypeVar

import numpy as np
import polars as pl

from casecast.support.arrays import Ints

_Column = TypeVar("_Column", pl.Series, pl.Expr)

_SAMPLE = 20_000
_INVISIBLE = {"\u00a0": " ", "\u202f": " ", "\u200b": "", "\ufeff": "", "\0": ""}


def private_categories() -> pl.Categorical:
    """A dictionary type that is freed with its columns, unlike Polars' shared one."""
    return pl.Categorical(pl.Categories.random())


def repeats(text: pl.Series) -> bool:
    """Whether a dictionary would make this column smaller, judged by its first rows."""
    sample = text.head(_SAMPLE)
    return 2 * sample.n_unique() <= len(sample)


def compact(column: pl.Series) -> pl.Series:
    if column.dtype == pl.String and repeats(column):
        return column.cast(private_categories())
    return column


def is_text(column: pl.Series) -> bool:
    return isinstance(column.dtype, pl.String | pl.Categorical)


def as_text(column: _Column, dtype: pl.DataType | None = None) -> _Column:
    """Any plain column as String or Categorical. Whole floats lose their `.0`.

    An expression does not know its `dtype`, so give it.
    """
    if isinstance(column, pl.Series):
        dtype = column.dtype
    if isinstance(dtype, pl.String | pl.Categorical):
        return column
    if dtype == pl.Duration:
        return column.dt.to_string("iso")
    if dtype is not None and dtype.is_float():
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return column.cast(pl.String)


def encode(text: pl.Series) -> tuple[Ints, pl.Series]:
    """Each row's index among the distinct values (-1 for null), and those by first appearance.

    >>> codes, values = encode(pl.Series(["b", None, "a", "b"]))
    >>> codes.tolist(), values.to_list()
    ([0, -1, 1, 0], ['b', 'a'])
    """
    if text.dtype == pl.String:
        text = text.cast(private_categories())
    text = text.rechunk()
    stored = text.to_physical().cast(pl.UInt32)
    if stored.null_count():
        stored = stored.fill_null(2**32 - 1)
    physical = stored.to_numpy().view(np.int32)
    first = np.full(physical.max(initial=0) + 2, len(text), np.int32)
    np.minimum.at(first, physical, np.arange(len(text), dtype=np.int32))
    rows = np.sort(first[:-1][first[:-1] < len(text)])
    number = np.full(len(first), -1, np.int32)
    number[physical[rows]] = np.arange(len(rows))
    return number.take(physical), text[rows].cast(pl.String)


def encode_names(column: pl.Series) -> tuple[Ints, pl.Series]:
    """`encode` for any plain column, with blank text as missing."""
    codes, names = encode(as_text(column))
    blank = (names.str.strip_chars() == "").to_numpy()
    if not blank.any():
        return codes, names
    number = np.append(np.where(blank, -1, np.cumsum(~blank) - 1), -1).astype(np.int32)
    return number[codes], names.filter(~blank)


def decode(codes: Ints, values: pl.Series) -> pl.Series:
    """The value at each index, and null for -1."""
    if codes.min(initial=0) >= 0:
        return values.rechunk()[codes]  # gathering from several chunks is several times slower
    return values.rechunk()[pl.Series(codes).cast(pl.UInt32, strict=False)]


def per_value(text: pl.Series, convert: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Convert a text column; a dictionary column's values are converted only once each."""
    if text.dtype == pl.String:
        return convert(text)
    codes, values = encode(text)
    converted = convert(values)
    if converted.equals(values, check_dtypes=True):
        return text
    return decode(codes, converted.cast(text.dtype) if is_text(converted) else converted)


def blank_to_null(text: pl.Series) -> pl.Series:
    empty = text == ""
    return text.set(empty.fill_null(False), None) if empty.any() else text


def tidy(text: pl.Series) -> pl.Series:
    """Without the differences that nobody sees: padding, no-break spaces, loose accents.

    >>> tidy(pl.Series([" Cafe\\u0301\\u00a0bar "])).to_list() == ["Caf\\u00e9 bar"]
    True
    """
    is_ascii = (text.str.len_bytes() == text.str.len_chars()).all()
    if not is_ascii or text.str.contains("\0", literal=True).any():
        text = text.str.replace_many(_INVISIBLE).str.normalize("NFC")
    return text.str.strip_chars()


def unique_names(names: Iterable[str]) -> list[str]:
    """Number the repeats of a name, without taking a name that is in use.

    >>> unique_names(["a", "a", "a (2)"])
    ['a', 'a (3)', 'a (2)']
    """
    result = list(names)
    taken, count = set(result), dict.fromkeys(result, 0)
    for index, name in enumerate(result):
        count[name] += 1
        if count[name] > 1:
            while f"{name} ({count[name]})" in taken:
                count[name] += 1
            result[index] = f"{name} ({count[name]})"
    return result
