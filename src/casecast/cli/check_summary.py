"""Printing the result of `check`."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from casecast.cli.output import note, print_json, print_table, printable
from casecast.conformance.alignments import Outcome
from casecast.conformance.checking import Conformance
from casecast.conformance.deviations import WORDS
from casecast.conformance.soundness import Soundness
from casecast.support.wording import as_flags


def show_conformance(result: Conformance, *, cases: Sequence[str], top: int, json: bool) -> None:
    aligned, log = result.alignments, result.alignments.log
    for text in (*result.case_notes, *result.unaligned_notes):
        note(text)
    shown = [index for case in cases for index in (log.case_ids == case).arg_true()]
    if json:
        print_json(_as_json(result, shown, top))
        return
    fraction = result.fitting_cases / max(len(log), 1)
    at_least = "at least " * (aligned.unaligned > aligned.count(Outcome.UNREACHABLE))
    fitting = f"{at_least}{result.fitting_cases:,} ({fraction:.1%})"
    print(f"cases      {len(log):,}, of which {fitting} fit")
    if result.open_cases:
        so_far = len(result.cases.filter(open=True, status="fits"))
        print(f"open       {result.open_cases:,} of them, of which {so_far:,} fit so far")
    if result.unfinished_cases:
        print(f"unfinished {result.unfinished_cases:,} more fit as far as they go")
    print(f"cost       {_figure(result.total_cost, ',', result.cost_bounds)}")
    print(f"fitness    {_figure(result.fitness, '.4f', result.fitness_bounds)}")
    print(f"precision  {_figure(result.precision, '.4f')}")
    verdict = "yes" if result.sound else "no; " * (result.sound is False) + str(result.soundness)
    print(f"sound      {printable(verdict)}")
    if len(deviations := result.deviations.head(top)):
        print("\nCommonest deviations (extra: not allowed there; missing: needed there):")
        _print_deviations(deviations)
    if len(doubtful := result.if_finished.head(top)):
        print(
            "\nOnly if finished: these cases may still be running. Say which are finished with"
            "\n--ends-with or --finished, or give --all-finished."
        )
        _print_deviations(doubtful)
    for index in shown:
        _print_case(result, index)


def _print_deviations(deviations: pl.DataFrame) -> None:
    rows = deviations.select("deviation", "cases", "moves").iter_rows()
    lines = [(text, f"{cases:,}", f"{times:,}") for text, cases, times in rows]
    print_table(("deviation", "cases", "times"), lines, align="<>>")


def _print_case(result: Conformance, index: int) -> None:
    row = result.cases.row(index, named=True)
    verdict = "no alignment" if row["cost"] is None else f"cost {row['cost']}"
    state = ", open" if row["open"] else ", unfinished" * (row["status"] == "unfinished")
    print(f"\nCase {printable(row['case'])}: {verdict}{state}")
    moves = result.variant_moves.filter(variant=result.alignments.variants.of_case[index])
    for move in moves.filter(pl.col("kind") != "silent").iter_rows(named=True):
        doubt = " (only if finished)" * move["if_finished"]
        print(f"  {WORDS.get(move['kind'], ''):8}{printable(move['subject'])}{doubt}")


def _figure(value: float | None, style: str, bounds: tuple[float, float] | None = None) -> str:
    if value is None and bounds is not None:
        return f"between {bounds[0]:{style}} and {bounds[1]:{style}}"
    return "unknown" if value is None else format(value, style)


def _as_json(result: Conformance, shown: list[int], top: int) -> dict[str, Any]:
    answer: dict[str, Any] = {
        "total_cost": result.total_cost,
        "fitness": result.fitness,
        "cost_bounds": result.cost_bounds,
        "fitness_bounds": result.fitness_bounds,
        "precision": result.precision,
        "sound": result.sound,
        "witness": _witness(result.soundness),
        "cases": len(result.alignments),
        "fitting_cases": result.fitting_cases,
        "open_cases": result.open_cases,
        "unfinished_cases": result.unfinished_cases,
        "unaligned_cases": result.alignments.unaligned,
        "deviations": result.deviations.head(top).to_dicts(),
        "if_finished": result.if_finished.head(top).to_dicts(),
        "notes": [as_flags(text) for text in result.notes],
    }
    if shown:
        answer["alignments"] = [_case_json(result, index) for index in shown]
    return answer


def _case_json(result: Conformance, index: int) -> dict[str, Any]:
    row = result.cases.select("case", "cost", "status", "open").row(index, named=True)
    if row["cost"] is None:
        return row | {"moves": None}
    moves = result.moves.filter(case=row["case"]).select(
        pl.when(pl.col("kind") != "model").then("activity").name.keep(),
        "transition",
        pl.when(pl.col("kind") != "log").then("activity").alias("label"),
        *("kind", "deviation", "if_finished"),
    )
    return row | {"moves": moves.to_dicts()}


def _witness(soundness: Soundness) -> dict[str, Any] | None:
    if soundness.problem is None:
        return None
    return {
        "problem": soundness.problem,
        "text": str(soundness),
        "sequence": [transition.id for transition in soundness.sequence],
        "repeat_from": soundness.repeat_from,
        "places": soundness.places,
        "transition": soundness.transition and soundness.transition.id,
    }
