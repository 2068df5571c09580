"""How results look in a notebook. The classes reach this through support/display.py."""

from casecast.conformance.alignments import Alignment, Alignments, Outcome
from casecast.conformance.checking import Conformance
from casecast.conformance.deviations import WORDS
from casecast.evaluation.results import Comparison
from casecast.eventlog.log import EventLog
from casecast.exploration.explore import Exploration
from casecast.labels.lint.results import LintResult
from casecast.labels.parsed import ParsedLabel
from casecast.models.petri import ProcessModel
from casecast.report.answer import ranked_rows, scored
from casecast.report.map_picture import map_svg
from casecast.report.page import fragment
from casecast.report.paths import Path, Step, common_paths, commonest
from casecast.report.pictures import page_picture

_PATHS = 5
_DEVIATIONS = 10
_LABELS = 50


def as_svg(model: ProcessModel) -> str | None:
    """None, for the notebook to show plain text, if the model cannot be drawn."""
    svg = page_picture(model, "model").svg
    return svg and str(svg)


def as_html(value: object) -> str:
    match value:
        case EventLog():
            return fragment("log", log=value, paths=common_paths(value, _PATHS))
        case Alignment():
            return fragment("alignment", cost=value.cost, moves=_steps(value))
        case Alignments():
            return fragment("alignments", aligned=value, paths=_aligned_paths(value))
        case Conformance():
            deviations = value.deviations.head(_DEVIATIONS).to_dicts()
            return fragment("conformance", result=value, deviations=deviations)
        case Comparison():
            return _comparison(value)
        case Exploration():
            return map_svg(value)
        case ParsedLabel():
            return as_html([value])
        case list():
            return fragment("labels", parsed=value[:_LABELS], total=len(value))
        case LintResult():
            return fragment("findings", listed=value.findings[:_LABELS], total=len(value.findings))
    raise TypeError(f"A {type(value).__name__} has no display.")


def _steps(alignment: Alignment) -> list[Step]:
    named = ((m.kind, m.label if m.activity is None else m.activity) for m in alignment.moves)
    return [(WORDS.get(kind, ""), activity) for kind, activity in named if activity is not None]


def _aligned_paths(alignments: Alignments) -> list[Path]:
    variants = alignments.variants
    return [
        Path(int(variants.counts[variant]), _steps(alignment), alignment.cost)
        for variant in commonest(variants, alignments.outcomes == Outcome.OPTIMAL, _PATHS)
        if (alignment := alignments.of_variant(variant))
    ]


def _comparison(comparison: Comparison) -> str:
    from casecast.report.charts import ranking_chart

    tables = {name: ranked_rows(comparison, name) for name in comparison.logs}
    charts = {name: ranking_chart(scored(rows)) for name, rows in tables.items() if scored(rows)}
    return fragment("comparison", design=comparison.design, tables=tables, charts=charts)
