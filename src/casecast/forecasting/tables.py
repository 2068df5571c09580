"""The table of forecasts: its columns, its order, and its form as JSON."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from casecast.support.arrays import Floats, tied
from casecast.support.text import unique_names

NEXT = "next:"
PATH_SEPARATOR = " > "
END_TEXT = "(end of the case)"
DUE = "due_days"  # below 0 once a case is overdue

CHANCES = ("risk", "deadline_risk", "finishes", "next_chance")
DAYS = ("idle_days", DUE, "remaining_days", "remaining_low", "remaining_high")
TEXTS = ("path", "reason", "deadline_reason", "next_reason")
_OWN_COLUMNS = (
    *("case", "position", "last_activity", "next", "next_step", "end"),
    *(*CHANCES, *DAYS, *TEXTS),
)


def kept_titles(names: list[str]) -> list[str]:
    """Titles for columns of the log that cannot be taken for the table's own."""
    free = [f"({name})" if name.startswith(NEXT) else name for name in names]
    return unique_names([*_OWN_COLUMNS, *free])[len(_OWN_COLUMNS) :]


def with_next_steps(
    answers: pl.DataFrame, chances: Floats, activities: Sequence[str]
) -> pl.DataFrame:
    names = [*(NEXT + name for name in activities), "end"]
    return answers.hstack(pl.DataFrame(chances, names, orient="row"))


def ranked(table: pl.DataFrame, top: int | None = None) -> pl.DataFrame:
    """The highest risk first, and the longest idle among equals.

    Under a deadline alone, cases that can still be saved come first, the soonest due among equals.
    The overdue follow, and then any that have no risk.
    """
    keys = [-pl.col("risk"), -pl.col("idle_days"), pl.col("case")]
    if DUE in table.columns and "deadline_risk" not in table.columns:
        overdue = (pl.col(DUE) < 0).fill_null(False)
        keys = [pl.col("risk").is_null(), overdue, keys[0], pl.col(DUE).abs(), *keys[1:]]
    order = table.sort(keys, nulls_last=True)
    return order if top is None else order.head(top)


def likeliest_steps(table: pl.DataFrame) -> pl.DataFrame:
    """The table with each row's likeliest next step and its chance, instead of every step's."""
    outcomes = [*(name for name in table.columns if name.startswith(NEXT)), "end"]
    names = pl.Series([*(name.removeprefix(NEXT) for name in outcomes[:-1]), END_TEXT])
    chances = table[:, table.width - len(outcomes) :].to_numpy()
    best = tied(chances).argmax(axis=1)
    return table[:, : table.width - len(outcomes)].with_columns(
        next_step=names.gather(best), next_chance=pl.Series(chances[np.arange(len(best)), best])
    )


def rounded(table: pl.DataFrame) -> pl.DataFrame:
    """The answers with as many digits as a person needs. The log's own columns stay."""

    def days(name: str) -> pl.Expr:
        value = pl.col(name)
        return pl.when(value.abs() < 1).then(value.round_sig_figs(2)).otherwise(value.round(1))

    return table.with_columns(
        *(pl.col(name).round(3) for name in CHANCES if name in table.columns),
        *(days(name) for name in DAYS if name in table.columns),
    )


def json_lines(table: pl.DataFrame) -> str:
    """An object a line, with the next activities' columns as one object, "next"."""
    names = [name.removeprefix(NEXT) for name in table.columns if name.startswith(NEXT)]
    first = table.width - 1 - len(names)
    steps = table[:, first:-1].to_struct("next").struct.rename_fields(names)
    return table[:, :first].hstack([steps, table["end"]]).write_ndjson()
