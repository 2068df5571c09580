"""The page of `check`."""

from collections.abc import Sequence

from casecast.conformance.alignments import Outcome
from casecast.conformance.checking import Conformance
from casecast.conformance.observed import counts_from
from casecast.evaluation.checkpoint import input_hash
from casecast.models.bpmn import Bpmn
from casecast.models.tree import ProcessTree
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
    counts = counts_from(log, net, [aligned])
    drawn = result.model if isinstance(result.model, Bpmn | ProcessTree) else net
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
        picture=page_picture(drawn, "model", counts=counts if len(log) else None),
        often_missing=[
            ids[id] for id, misses in counts.skipped.items() if 10 * misses >= counts.passes[id] > 0
        ],
    )
