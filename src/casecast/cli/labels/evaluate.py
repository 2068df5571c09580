"""`casecast labels evaluate`."""

from collections.abc import Iterable, Mapping, Sequence
from operator import attrgetter
from pathlib import Path

from casecast.cli.output import note, print_json, print_table, progress_bar
from casecast.cli.parameters import Seed
from casecast.errors import UsageError
from casecast.labels.training.evaluation import EXPERIMENTS, Result, evaluate_tagger
from casecast.labels.training.scoring import TOTAL, Scores

_TITLES = {
    "rows": "cross-validation by row",
    "distinct": "cross-validation by distinct label",
    "unseen": "trained on the other collections",
    "unaugmented": "by row, without augmentation",
    "fixed": "the tagger as it is",
}
# Each table's headings, with the field of `Scores` under each.
_SUMMARY = {"labels": "labels", "style F1": "f1", "components": "components"}
_SUMMARY |= {"zero derivation": "zero_derivation"}
_RECOGNITION = {"labels": "labels", "precision": "precision", "recall": "recall", "F1": "f1"}
_COMPONENTS = {"labels": "component_labels", "first action and object": "components"}
_COMPONENTS |= {"all words": "exact_components"}
_ZERO_DERIVATION = {"labels": "zero_derivation_labels", "resolved": "zero_derivation"}


def evaluate(
    *corpus: Path,
    tagger: str = "default",
    experiments: str = ",".join(EXPERIMENTS),
    folds: int = 10,
    no_lexicon: bool = False,
    no_context: bool = False,
    seed: Seed = 0,
    json: bool = False,
) -> None:
    """Score a tagger on annotated labels, as in Tables 4 to 7 of Leopold et al. (2019).

    Args:
        corpus: Tagged .txt files, .csv tables of styles and components, or the published corpus's
            folder.
        tagger: default and hmm are trained afresh for each fold; rules or a saved file is scored as
            it is.
        experiments: Which to run: folds by row, folds by distinct label, unseen collections, no
            augmentation.
        folds: The number of stratified folds.
        no_lexicon: Leave out the English lexicon, for another language.
        no_context: Read each label alone, not with the others of its model.
        json: Print every score as JSON.
    """
    if not corpus:
        raise UsageError("Name a corpus file with annotated labels.")
    wanted = [name.strip().lower() for name in experiments.split(",")]
    with progress_bar("Training and scoring") as progress:
        results = evaluate_tagger(
            corpus,
            tagger=tagger,
            experiments=wanted,
            folds=folds,
            english=not no_lexicon,
            context=not no_context,
            seed=seed,
            progress=progress,
        )
    if "fixed" not in results and "unseen" in wanted and "unseen" not in results:
        note("The corpus has one collection, so none can be left unseen.")
    if json:
        print_json({name: _as_json(result) for name, result in results.items()})
    else:
        _print_tables(results)


def _as_json(result: Result) -> dict[str, object]:
    def by_style(scores: Mapping[str, Scores]) -> dict[str, object]:
        return {style: own._asdict() for style, own in scores.items()}

    collections = {name: by_style(scores) for name, scores in result.collections.items()}
    return {"overall": by_style(result.overall), "collections": collections}


def _print_tables(results: Mapping[str, Result]) -> None:
    name, main = next(iter(results.items()))
    summary = {_TITLES[own]: result.overall[TOTAL] for own, result in results.items()}
    _table("Summary", "experiment", summary, _SUMMARY)
    _table(f"Style recognition (Table 4), {_TITLES[name]}", "style", main.overall, _RECOGNITION)
    styles = {
        f"{collection} {style}": scores
        for collection, own in main.collections.items()
        for style, scores in own.items()
    }
    title = "Style recognition by collection (Table 5)"
    _table(title, "collection and style", styles, _RECOGNITION)
    _table("Component accuracy (Table 6)", "style", main.overall, _COMPONENTS)
    title = "Labels that start with a word that is both verb and noun (Figure 3)"
    _table(title, "collection", _totals(main), _ZERO_DERIVATION)
    if unseen := results.get("unseen"):
        _table("Unseen collections (Table 7)", "collection", _totals(unseen), _RECOGNITION)
    if "rows" in results and "unaugmented" in results:
        without = results["unaugmented"].overall
        rows = (
            (style, own.f1, without[style].f1, own.components, without[style].components)
            for style, own in main.overall.items()
        )
        header = "style", "F1", "without", "components", "without"
        _print("Effect of augmentation (Figure 4)", header, rows)


def _totals(result: Result) -> dict[str, Scores]:
    totals = {name: scores[TOTAL] for name, scores in result.collections.items()}
    return totals | {"all collections" if TOTAL in totals else TOTAL: result.overall[TOTAL]}


def _table(title: str, first: str, scores: Mapping[str, Scores], columns: dict[str, str]) -> None:
    rows = ((name, *attrgetter(*columns.values())(own)) for name, own in scores.items())
    _print(title, (first, *columns), rows)


def _print(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    def cell(value: object) -> object:
        return "-" if value is None else f"{value:.3f}" if isinstance(value, float) else value

    print(title)
    print_table(header, ([*map(cell, row)] for row in rows), align="<" + ">" * (len(header) - 1))
    print()
