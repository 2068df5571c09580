"""The page of `predict`. Unlike the other pages, it names cases."""

from collections.abc import Mapping, Sequence

import polars as pl

from casecast.forecasting.tables import CHANCES, DAYS, DUE, END_TEXT, NEXT, likeliest_steps
from casecast.report.page import write_page
from casecast.support.files import StrPath

MAX_LISTED_CASES = 2_000
MAX_FINDABLE_CASES = 200_000  # of the others, the search still knows the id, place and risk

_EXPECTED_STEPS = 8
_KEPT_COLUMNS = 2  # more of the log's own columns would not fit beside the answers
_HEADINGS = {
    "case": "Case",
    "risk": "Risk",
    "deadline_risk": "Deadline risk",
    DUE: "Days until due",
    "position": "Events",
    "last_activity": "Last step",
    "idle_days": "Idle days",
    "remaining_days": "Days left",
    "finishes": "Ever finishes",
}
_DETAILS = {
    "reason": "",
    "deadline_reason": "Deadline",
    "path": "Likeliest path",
    "next_reason": "Why that next step",
}
_UNLISTED = ("remaining_low", "remaining_high", "next_step", "next_chance")


def write_forecast_report(
    table: pl.DataFrame,
    path: StrPath,
    *,
    title: str = "Open cases",
    facts: Mapping[str, object] | None = None,
    notes: Sequence[str] = (),
    reading: Sequence[str] = (),
    ranked: int | None = None,
    command: Sequence[str] | None = None,
) -> None:
    """Write a model's `predict` table, in its own order, as a page that sorts and searches.

    `facts` are shown above the list: what the risk is of, say, and as of when. So are the `notes`
    of `predict`, and on request those on `reading`. `ranked` is the number of cases that the
    table is the top of.
    """
    outcomes = [name for name in table.columns if name.startswith(NEXT)] + ["end"]
    steps = [name.removeprefix(NEXT) for name in outcomes[:-1]] + [END_TEXT]
    listed = likeliest_steps(table.head(MAX_LISTED_CASES))
    kept = [name for name in listed.columns if name not in (*_HEADINGS, *_DETAILS, *_UNLISTED)]
    one_each = table["case"].n_unique() == len(table)
    has_risk = "risk" in table.columns
    shown = [name for name in _HEADINGS if name in table.columns]
    if one_each and "last_activity" in shown:
        shown.remove("position")
    expected = zip(steps, table.select(outcomes).sum().row(0), strict=True)
    by_deadline = DUE in table.columns and "deadline_risk" not in table.columns
    overdue = (table[DUE] < 0).fill_null(False) if by_deadline else None
    savable = table if overdue is None else table.filter(~overdue)
    others = table[MAX_LISTED_CASES:MAX_FINDABLE_CASES] if one_each else table.clear()
    ranked = max(ranked or 0, len(table))
    write_page(
        "forecast.html",
        path,
        command=command,
        title=title,
        given=facts or {},
        notes=notes,
        reading=reading,
        total=len(table),
        ranked=ranked,
        one_each=one_each,
        risks=savable["risk"].drop_nulls() if has_risk else None,
        overdue=0 if overdue is None else overdue.sum(),
        expected=sorted(expected, key=lambda pair: -round(pair[1], 6))[:_EXPECTED_STEPS],
        columns={name: _HEADINGS.get(name, name) for name in shown + kept[:_KEPT_COLUMNS]},
        details={name: name for name in kept[_KEPT_COLUMNS:]}
        | {name: heading for name, heading in _DETAILS.items() if name in table.columns},
        chances=CHANCES,
        days=DAYS,
        numeric=[name for name in listed.columns if listed.schema[name].is_numeric()],
        rows=listed.to_dicts(),
        others={
            "ids": others["case"].to_list(),
            "risks": (others["risk"] * 100).round().cast(pl.Int8).to_list() if has_risk else [],
            "complete": one_each and len(table) <= MAX_FINDABLE_CASES,
            "total": ranked,
        },
    )
