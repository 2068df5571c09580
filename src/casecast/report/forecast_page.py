"""The page of `predict`. Unlike the other pages, it names cases."""

from collections.abc import Mapping, Sequence

import polars as pl

from casecast.forecasting.tables import NEXT
from casecast.report.page import write_page
from casecast.support.arrays import tied
from casecast.support.files import StrPath

MAX_LISTED_CASES = 2_000

_EXPECTED_STEPS = 8
_HEADINGS = {
    "case": "Case",
    "risk": "Risk",
    "position": "Events",
    "last_activity": "Last step",
    "idle_days": "Idle days",
    "reason": "Why",
    "remaining_days": "Days left",
    "finishes": "Finishes",
    "path": "Likeliest path",
    "next_reason": "Why that step",
}
_INTERVAL = ("remaining_low", "remaining_high")


def write_forecast_report(
    table: pl.DataFrame,
    path: StrPath,
    *,
    title: str = "Open cases",
    facts: Mapping[str, object] | None = None,
    command: Sequence[str] | None = None,
) -> None:
    """Write a model's `predict` table, in its own order, as a page that sorts and searches.

    `facts` are shown above the list: what the risk is of, say, and as of when.
    """
    outcomes = [name for name in table.columns if name.startswith(NEXT)] + ["end"]
    steps = [name.removeprefix(NEXT) for name in outcomes[:-1]] + [None]
    listed = table.head(MAX_LISTED_CASES)
    chances = listed.select(outcomes).to_numpy()
    rest = [name for name in table.columns if name not in (*outcomes, *_INTERVAL)]
    rows = listed.drop(outcomes).to_dicts()
    one_each = table["case"].n_unique() == len(table)
    expected = zip(steps, table.select(outcomes).sum().row(0), strict=True)
    write_page(
        "forecast.html",
        path,
        command=command,
        title=title,
        given={name: value for name, value in (facts or {}).items() if value is not None},
        total=len(table),
        one_each=one_each,
        risks=table["risk"].drop_nulls() if "risk" in rest else None,
        expected=sorted(expected, key=lambda pair: -round(pair[1], 6))[:_EXPECTED_STEPS],
        columns={
            name: _HEADINGS.get(name, name)
            for name in sorted(rest, key=lambda name: (name != "case", name != "risk"))
        },
        numeric=[name for name in rest if table.schema[name].is_numeric()],
        rows=[
            (row, steps[best], float(chance[best]))
            for row, chance, best in zip(rows, chances, tied(chances).argmax(axis=1), strict=True)
        ],
    )
