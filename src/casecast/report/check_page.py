"""The page of `check`."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from casecast.conformance.alignments import Outcome
from casecast.conformance.checking import Conformance
from casecast.conformance.deviations import WORDS
from casecast.conformance.observed import counts_from
from casecast.evaluation.checkpoint import input_hash
from casecast.models.bpmn import Bpmn
from casecast.models.tree import ProcessTree
from casecast.report.page import check_report, write_page
from casecast.report.paths import Path, Step, commonest
from casecast.report.pictures import page_picture
from casecast.support.files import StrPath
from casecast.support.graphviz import visible

MAX_PATHS = 20


def write_check_report(
    result: Conformance,
    path: StrPath,
    *,
    log_name: str = "the log",
    model_name: str = "the model",
    command: Sequence[str] | None = None,
    show_cases: bool = False,
) -> None:
    """Write one offline page with the verdict, the deviations and the model.

    The page has no case ids, unless `show_cases` lets each deviation open all of its cases.
    """
    check_report(path)
    aligned = result.alignments
    log, net = aligned.log, aligned.net
    in_doubt = result.variant_moves["if_finished"].to_numpy()
    counts = counts_from(aligned, leave_out=in_doubt)
    drawn = result.model if isinstance(result.model, Bpmn | ProcessTree) else net
    sure, doubtful = result.tally(if_finished=False), result.tally(if_finished=True)
    variants = [*sure["variants"], *doubtful["variants"]]
    write_page(
        "check.html",
        path,
        command=command,
        result=result,
        log=log,
        net=net,
        log_name=log_name,
        model_name=model_name,
        hash=input_hash(log),
        unreachable=bool(aligned.count(Outcome.UNREACHABLE)),
        unmodelled=sorted({*log.activities} - {*net.labels}),
        unlogged=sorted({*net.labels} - {*log.activities}),
        deviations=sure.drop("variants").to_dicts(),
        doubtful=doubtful.drop("variants").to_dicts(),
        paths=_paths(result, show_cases),
        listed=_case_lists(result, variants) if show_cases else None,
        picture=page_picture(drawn, "model", counts=counts if len(log) else None, cases=len(log)),
    )


def _steps(result: Conformance, variants: Sequence[int]) -> dict[int, list[Step]]:
    moves = result.variant_moves.filter(
        pl.col("variant").is_in(variants), pl.col("kind") != "silent"
    )
    steps: dict[int, list[Step]] = {variant: [] for variant in variants}
    for variant, kind, name, doubt in moves["variant", "kind", "subject", "if_finished"].rows():
        steps[variant].append((WORDS.get(kind, "") + " if finished" * doubt, name))
    return steps


def _paths(result: Conformance, show_cases: bool) -> list[Path]:
    aligned, variants = result.alignments, result.alignments.variants
    deviates = np.zeros(len(variants), np.bool_)
    deviates[variants.of_case] = result.cases["status"].eq_missing("deviates")
    paths = []
    for variant, steps in _steps(result, commonest(variants, deviates, MAX_PATHS)).items():
        example = aligned.log.case_ids[int(np.argmax(variants.of_case == variant))]
        cases, cost = int(variants.counts[variant]), int(aligned.costs[variant])
        paths.append(Path(cases, steps, cost, example if show_cases else None))
    return paths


def _case_lists(result: Conformance, deviations: Sequence[pl.Series]) -> dict[str, object]:
    """For the page's script. Each id and each name stands once, however many rows have it."""
    aligned = result.alignments
    cases = np.flatnonzero(aligned.costs[aligned.variants.of_case] > 0)
    number: dict[Step, int] = {}
    paths = {
        variant: [number.setdefault(step, len(number)) for step in steps]
        for variant, steps in _steps(result, np.flatnonzero(aligned.costs > 0).tolist()).items()
    }
    return {
        "ids": aligned.log.case_ids.gather(cases).to_list(),
        "variants": aligned.variants.of_case[cases].tolist(),
        "paths": paths,
        "steps": [(kind, visible(name)) for kind, name in number],
        "deviations": [variants.to_list() for variants in deviations],
    }
