"""What a comparison means on one log: the method to use, and the price of a readable one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from casecast.evaluation.results import MIN_TEST_CASES, Comparison, Gap
from casecast.models.petri import PetriNet
from casecast.predictors.automaton.arrows import LEAST_TRANSITIONS
from casecast.predictors.catalog import METHODS, TRAINED_NET, UNIFORM, UNIFORM_NET, method_named
from casecast.report.remarks import description, remarks

Row = dict[str, Any]

READABLE_TRANSITIONS = 100  # of a net that is drawn whole; an automaton's picture folds some away
ENOUGH_TEST_CASES = 30  # with fewer, even a perfect score allows errors in a tenth of cases

# A family keeps its colour from report to report; users' own methods get the last.
_FAMILIES = tuple(dict.fromkeys(method.family for method in METHODS.values()))


@dataclass(frozen=True)
class Answer:
    best: Row
    rivals: int  # the other methods that were tested fairly
    tied: Sequence[Row]  # the others within the noise of the best, quickest first
    ahead: Sequence[Row]  # better still, but they may have seen the test cases
    readable: Row | None  # the best small net that says something about the order of steps
    net: PetriNet | None  # of that method
    too_large: Sequence[Row]  # the nets that score better, or all if none is readable
    rival: Row | None  # the best method that reads no more than the readable one does
    cost: Gap | None  # the readable one's Brier score minus that rival's
    flower: Row | None  # the flower, if it beats that net
    too_few: bool  # test cases to tell any two methods apart
    few_cases: int | None  # how many were tested, if too few to promise an accuracy


def ranked_rows(comparison: Comparison, log: str) -> list[Row]:
    """The log's rows of the table, best first, with what a page needs to show them."""
    rows = comparison.table.filter(pl.col("log") == log).to_dicts()
    for row in rows:
        family, method = row["family"], method_named(row["method"])
        row["colour"] = _FAMILIES.index(family) if family in _FAMILIES else len(_FAMILIES)
        row["is_net"] = family in (TRAINED_NET, UNIFORM_NET)
        row["built_in"] = bool(method and method.family == family and not row["may_have_seen_test"])
        row["description"] = description(row)
        row["remarks"] = remarks(row) if row["error"] is None else []
    return rows


def scored(rows: Sequence[Row]) -> list[Row]:
    return [row for row in rows if row["error"] is None]


def family_leaders(rows: Sequence[Row]) -> list[Row]:
    """The best method of each family, best first."""
    leaders: dict[int, Row] = {}
    for row in rows:
        leaders.setdefault(row["colour"], row)
    return list(leaders.values())


def is_flower(row: Row) -> bool:
    return row["built_in"] and row["method"].removesuffix(UNIFORM) == "flower"


def answer(
    comparison: Comparison, log: str, rows: Sequence[Row], nets: Mapping[str, PetriNet]
) -> Answer:
    """`rows` are scored, and `nets` holds each method's, if it has one.

    A given model is recommended only if nothing was fairly tested.
    """
    fair = [row for row in rows if not row["may_have_seen_test"]] or list(rows)
    best = fair[0]

    def gap(row: Row, other: Row = best) -> Gap:
        return comparison.gap(row["method"], other["method"], log)

    def ties(row: Row) -> bool:
        return row["tied_with_best"] if best is rows[0] else gap(row).within_noise

    def is_small(row: Row) -> bool:
        most = READABLE_TRANSITIONS if row["is_net"] else LEAST_TRANSITIONS
        return len(nets[row["method"]].transitions) <= most

    ranked = [*fair, *(row for row in rows if row not in fair)]
    drawn = [row for row in ranked if row["method"] in nets and not is_flower(row)]
    readable = next(filter(is_small, drawn), None)
    rival = readable and next(
        row for row in ranked if readable["uses_attributes"] or not row["uses_attributes"]
    )
    better = rows[: rows.index(readable)] if readable else []
    tested = gap(best).cases
    return Answer(
        best=best,
        rivals=len(fair) - 1,
        tied=sorted(filter(ties, fair[1:]), key=lambda row: row["fit_seconds"]),
        ahead=rows[: rows.index(best)],
        readable=readable,
        net=nets[readable["method"]] if readable else None,
        too_large=drawn[: drawn.index(readable)] if readable else drawn,
        rival=rival,
        cost=gap(readable, rival) if readable and rival else None,
        flower=next(filter(is_flower, better), None),
        too_few=tested < MIN_TEST_CASES,
        few_cases=tested if tested < ENOUGH_TEST_CASES else None,
    )
