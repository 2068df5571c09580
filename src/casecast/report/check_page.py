"""The page of `check`."""

from collections.abc import Sequence

import numpy as np

from casecast.conformance.alignments import Outcome
from casecast.conformance.checking import Conformance
from casecast.evaluation.checkpoint import input_hash
from casecast.models.bpmn import Bpmn
from casecast.report.page import check_report, write_page
from casecast.report.paths import aligned_paths
from casecast.report.pictures import element_ids, page_picture
from casecast.support.files import StrPath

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

    The page has no case ids; `show_cases` adds an example case to each listed path.
    """
    check_report(path)
    aligned = result.alignments
    log, net = aligned.log, aligned.net
    cases = np.repeat(log.variants.counts, np.diff(aligned.offsets))
    # A log move has transition -1, and so is counted in a first bin that is dropped.
    fired, skipped = (
        np.bincount(aligned.transitions + 1, weights, len(net.transitions) + 1)[1:]
        for weights in (cases, cases * (aligned.events < 0))
    )
    frequencies = {t.id: count for t, count in zip(net.transitions, fired, strict=True)}
    drawn = result.model if isinstance(result.model, Bpmn) else net
    ids = element_ids(net)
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
        unreachable=bool((aligned.outcomes == Outcome.UNREACHABLE).any()),
        unmodelled=sorted({*log.activities} - {*net.labels}),
        unlogged=sorted({*net.labels} - {*log.activities}),
        deviations=result.deviations.to_dicts(),
        paths=aligned_paths(aligned, MAX_PATHS, least_cost=1, show_cases=show_cases),
        picture=page_picture(drawn, "model", frequencies=frequencies if fired.any() else None),
        often_missing=[
            ids[transition.id]
            for transition, times, misses in zip(net.transitions, fired, skipped, strict=True)
            if transition.label is not None and 10 * misses >= times > 0
        ],
    )
