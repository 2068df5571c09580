"""Which column holds the case, the activity, the time and the lifecycle value."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import polars as pl

from casecast.errors import InputError, UsageError
from casecast.eventlog.roles import ACTIVITY, CASE, TIMESTAMP, candidates, parts_of
from casecast.formats.events.settings import Settings
from casecast.support.text import as_text
from casecast.support.wording import listed, quoted

_WEIGHTS = {"case": 2, "activity": 2, "timestamp": 1}
CASE_AND_ACTIVITY = _WEIGHTS["case"] + _WEIGHTS["activity"]


class HeaderMark(NamedTuple):
    """How much a row looks like a log's header."""

    roles: int  # the weights of those that its cells name
    cells: int  # that are filled


class Columns:
    """Questions about a table's columns."""

    def __init__(self, frame: pl.LazyFrame) -> None:
        self.frame = frame
        self.types = frame.collect_schema()
        self._numbers = {name: number for number, name in enumerate(self.types)}

    def __getitem__(self, name: str) -> pl.Expr:
        return pl.nth(self._numbers[name])  # `pl.col` takes some names for patterns

    def text(self, name: str) -> pl.Expr:
        return as_text(self[name], self.types[name])

    def select(self, *names: str) -> pl.LazyFrame:
        return self.frame.select(self[name] for name in names)

    def answer(self, question: pl.Expr) -> int:
        return self.frame.select(question).collect(engine="streaming").item()

    @cached_property
    def filled(self) -> set[str]:
        counts = self.frame.count().collect(engine="streaming").row(0, named=True)
        return {name for name, count in counts.items() if count}

    def sample(self, name: str) -> pl.Series:
        first = self.select(name).drop_nulls().head(100).collect(engine="streaming")
        return as_text(first.to_series()).cast(pl.String)

    def same(self, one: str, other: str) -> bool:
        texts = [self.text(name).cast(pl.String) for name in (one, other)]
        return bool(self.answer(texts[0].eq_missing(texts[1]).all()))

    def is_constant(self, name: str, within: str) -> bool:
        pairs = self.select(within, name).drop_nulls().unique()
        return bool(Columns(pairs).answer(pl.first().n_unique() == pl.len()))

    def is_header(self, case: str, activity: str) -> pl.Expr:
        """The header comes again where files were joined."""
        return self.text(activity).eq_missing(activity) & self.text(case).eq_missing(case)

    def with_joined(self, joined: Mapping[str, Sequence[str]]) -> "Columns":
        """The table with a further column for each group of its columns."""
        added = {name: joined_names(list(map(self.text, parts))) for name, parts in joined.items()}
        return Columns(self.frame.with_columns(**added)) if added else self


def joined_names(parts: Sequence[pl.Expr]) -> pl.Expr:
    """Texts with a plus between them, or null if all are. Quotes keep different pairs different.

    >>> pairs = pl.DataFrame({"a": ["x+y", "x", "x", None], "b": ["z", "y+z", None, None]})
    >>> pairs.select(joined_names([pl.col("a"), pl.col("b")])).to_series().to_list()
    ['"x+y"+z', 'x+"y+z"', 'x+', None]
    """

    def marked(text: pl.Expr) -> pl.Expr:
        in_quotes = '"' + text.str.replace_all('"', '""', literal=True) + '"'
        return pl.when(text.str.contains('[+]|^"')).then(in_quotes).otherwise(text)

    texts = [part.cast(pl.String).fill_null("") for part in parts]
    is_filled = pl.any_horizontal(text.str.strip_chars() != "" for text in texts)
    return pl.when(is_filled).then(pl.concat_str(map(marked, texts), separator="+"))


def joined_series(parts: Sequence[pl.Series]) -> pl.Series:
    joined = pl.select(joined_names([pl.lit(as_text(part)) for part in parts])).to_series()
    return joined.alias("+".join(part.name for part in parts))


def mostly(sample: pl.Series, pattern: str) -> bool:
    return 2 * sample.str.contains(pattern).sum() > len(sample)


def _header_score(cells: Sequence[str], settings: Settings) -> int:
    """The weights of the roles that a row's cells would fill, were it the header."""
    names = [cell.strip() for cell in cells if cell.strip()]
    if len(names) < 2:
        return 0
    return sum(
        weight
        for role, weight in _WEIGHTS.items()
        if parts_of(getattr(settings, role), names) or candidates(role, names)
    )


def find_header(rows: Sequence[Sequence[str]], settings: Settings) -> tuple[int, HeaderMark]:
    """The header's index among a table's first rows."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    widest = max(filled, default=0)
    # A line such as "Case,all" above the table is narrower than the rows below it.
    marks = [
        HeaderMark(score if score >= CASE_AND_ACTIVITY or 2 * count > widest else 0, count)
        for count, row in zip(filled, rows, strict=True)
        for score in [_header_score(row, settings)]
    ]
    best = max(marks, default=HeaderMark(0, 0))
    if not best.roles:
        return next((n for n, count in enumerate(filled) if 2 * count > widest), 0), best
    return next(n for n, mark in enumerate(marks) if mark.roles == best.roles), best


def choose(role: str, found: Sequence[str], same: Callable[[str, str], bool], source: str) -> str:
    """The one column for a role. Several are fine only if they hold the `same` values."""
    if not all(same(found[0], name) for name in found[1:]):
        raise InputError(
            f"{source} has several columns that could be the {role}: {listed(found)}; "
            f"choose one with `{role}`."
        )
    return next((name for name in found if name in (CASE, ACTIVITY, TIMESTAMP)), found[0])


def role_columns(
    role: str,
    wanted: str | None,
    names: Collection[str],
    same: Callable[[str, str], bool],
    source: str,
    noun: str = "column",
) -> list[str]:
    """The one column that fills a role, or those that `A+B` joins for it."""
    parts: Sequence[str | None] = [wanted]
    if wanted is not None and "+" in wanted:
        parts = parts_of(wanted, names) or wanted.split("+")
    return [require(role, part, names, same, source, noun) for part in parts]


def require(
    role: str,
    wanted: str | None,
    names: Collection[str],
    same: Callable[[str, str], bool],
    source: str,
    noun: str = "column",
) -> str:
    """The column for a role that must be filled."""
    if found := candidates(role, names, wanted):
        return choose(role, found, same, source)
    have = f"it has {listed(names, 30) or 'none'}"
    if wanted is not None:
        raise UsageError(
            f"{source} has no {noun} {quoted(wanted)} ({have}); give `{role}` one of its names."
        )
    may_be_wide = (role, noun) == ("activity", "column")
    wide = ", or give `wide` if each step has a date column" * may_be_wide
    raise InputError(
        f"{source} has no {role} {noun} of a usual name ({have}); name it with `{role}`{wide}."
    )
