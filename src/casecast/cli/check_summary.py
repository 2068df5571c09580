"""Printing the result of `check`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from casecast.cli.output import note, print_json, print_table, printable
from casecast.conformance.alignments import Alignment, Outcome
from casecast.conformance.checking import Conformance
from casecast.conformance.soundness import Soundness

_MOVES = {"sync": "", "log": "extra", "model": "missing"}


def show_conformance(result: Conformance, *, cases: Sequence[str], top: int, json: bool) -> None:
    log, unaligned = result.alignments.log, result.alignments.unaligned
    unreachable = np.any(result.alignments.outcomes == Outcome.UNREACHABLE)
    if unreachable:
        note("The model cannot reach its final marking, so no case has an alignment.")
    elif unaligned:
        note(
            f"{unaligned:,} of {len(log):,} cases passed the search budget, so their cost is only"
            " bounded; raise --max-states to narrow it."
        )
    shown = [
        (case, result.alignments[index])
        for case in cases
        for index in (log.case_ids == case).arg_true()
    ]
    if json:
        print_json(_as_json(result, shown, top))
        return
    fraction = result.fitting_cases / max(len(log), 1)
    fitting = "at least " * bool(unaligned and not unreachable) + f"{result.fitting_cases:,}"
    print(f"cases      {len(log):,}, of which {fitting} ({fraction:.1%}) fit")
    print(f"cost       {_figure(result.total_cost, ',', result.cost_bounds)}")
    print(f"fitness    {_figure(result.fitness, '.4f', result.fitness_bounds)}")
    print(f"precision  {_figure(result.precision, '.4f')}")
    verdict = "yes" if result.sound else "no; " * (result.sound is False) + str(result.soundness)
    print(f"sound      {printable(verdict)}")
    if len(deviations := result.deviations.head(top)):
        print("\nCommonest deviations (extra: not allowed there; missing: skipped):")
        lines = [(kind, name, f"{n:,}", f"{m:,}") for kind, name, n, m in deviations.iter_rows()]
        print_table(deviations.columns, lines, align="<<>>")
    for case, alignment in shown:
        cost = "no alignment" if alignment is None else f"cost {alignment.cost}"
        print(f"\nCase {printable(case)}: {cost}")
        for move in alignment.moves if alignment else ():
            if move.kind in _MOVES:
                name = move.label if move.activity is None else move.activity
                print(f"  {_MOVES[move.kind]:8}{printable(name)}")


def _figure(value: float | None, style: str, bounds: tuple[float, float] | None = None) -> str:
    if value is None and bounds is not None:
        return f"between {bounds[0]:{style}} and {bounds[1]:{style}}"
    return "unknown" if value is None else format(value, style)


def _as_json(
    result: Conformance, shown: list[tuple[str, Alignment | None]], top: int
) -> dict[str, Any]:
    answer = {
        "total_cost": result.total_cost,
        "fitness": result.fitness,
        "cost_bounds": result.cost_bounds,
        "fitness_bounds": result.fitness_bounds,
        "precision": result.precision,
        "sound": result.sound,
        "witness": _witness(result.soundness),
        "cases": len(result.alignments),
        "fitting_cases": result.fitting_cases,
        "unaligned_cases": result.alignments.unaligned,
        "deviations": result.deviations.head(top).to_dicts(),
    }
    alignments = [
        {
            "case": case,
            "cost": found and found.cost,
            "moves": found and [{"kind": move.kind, **move._asdict()} for move in found.moves],
        }
        for case, found in shown
    ]
    return answer | ({"alignments": alignments} if shown else {})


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
