"""The table of forecasts: its columns, its order, and its form as JSON."""

import polars as pl

from casecast.support.text import unique_names

NEXT = "next:"
PATH_SEPARATOR = " > "

_OWN_COLUMNS = (
    *("case", "position", "last_activity", "idle_days", "risk", "reason", "remaining_days"),
    *("remaining_low", "remaining_high", "finishes", "path", "next_reason", "next", "end"),
)


def kept_titles(names: list[str]) -> list[str]:
    """Titles for columns of the log that cannot be taken for the table's own."""
    free = [f"({name})" if name.startswith(NEXT) else name for name in names]
    return unique_names([*_OWN_COLUMNS, *free])[len(_OWN_COLUMNS) :]


def ranked(table: pl.DataFrame, top: int | None = None) -> pl.DataFrame:
    """The highest risk first, and the longest idle among equals."""
    order = table.sort("risk", "idle_days", "case", descending=[True, True, False], nulls_last=True)
    return order if top is None else order.head(top)


def json_lines(table: pl.DataFrame) -> str:
    """An object a line, with the next activities' columns gathered under "next"."""
    chances = [name for name in table.columns if name.startswith(NEXT)]
    gathered = table.select(pl.nth(range(table.width - 1 - len(chances), table.width - 1)))
    gathered.columns = [name.removeprefix(NEXT) for name in chances]
    rest = table[:, : table.width - 1 - len(chances)]
    return rest.hstack([gathered.to_struct("next"), table["end"]]).write_ndjson()
