"""How results look in a notebook. The classes reach this through casecast.display."""

from functools import singledispatch

from casecast.conformance.alignments import Alignment, Alignments
from casecast.conformance.checking import Conformance
from casecast.evaluation.results import Comparison
from casecast.eventlog.log import EventLog
from casecast.labels.lint.results import LintResult
from casecast.labels.parsed import ParsedLabel
from casecast.models.petri import ProcessModel
from casecast.report.answer import ranked_rows, scored
from casecast.report.figures import page_picture
from casecast.report.page import fragment
from casecast.report.paths import aligned_paths, common_paths, visible_moves

_PATHS = 5
_DEVIATIONS = 10
_LABELS = 50


def as_svg(model: ProcessModel) -> str | None:
    """None, for the notebook to show plain text, if the model cannot be drawn."""
    svg = page_picture(model, "model").svg
    return svg and str(svg)


@singledispatch
def as_html(value: object) -> str:
    raise TypeError(f"A {type(value).__name__} has no display.")


@as_html.register
def _log(log: EventLog) -> str:
    return fragment("log", log=log, paths=common_paths(log, _PATHS))


@as_html.register
def _alignment(alignment: Alignment) -> str:
    return fragment("alignment", cost=alignment.cost, moves=visible_moves(alignment))


@as_html.register
def _alignments(alignments: Alignments) -> str:
    return fragment("alignments", aligned=alignments, paths=aligned_paths(alignments, _PATHS))


@as_html.register
def _conformance(result: Conformance) -> str:
    deviations = result.deviations.head(_DEVIATIONS).to_dicts()
    return fragment("conformance", result=result, deviations=deviations)


@as_html.register
def _comparison(comparison: Comparison) -> str:
    from casecast.report.charts import ranking_chart

    tables = {name: ranked_rows(comparison, name) for name in comparison.logs}
    charts = {name: ranking_chart(scored(rows)) for name, rows in tables.items() if scored(rows)}
    return fragment("comparison", design=comparison.design, tables=tables, charts=charts)


@as_html.register
def _label(label: ParsedLabel) -> str:
    return _labels([label])


@as_html.register(list)
def _labels(labels: list[ParsedLabel]) -> str:
    return fragment("labels", parsed=labels[:_LABELS], total=len(labels))


@as_html.register
def _findings(result: LintResult) -> str:
    return fragment("findings", listed=result.findings[:_LABELS], total=len(result.findings))
