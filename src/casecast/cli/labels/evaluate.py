"""`casecast labels evaluate`."""

from collections.abc import Iterable, Mapping, Sequence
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
_RECOGNITION = ("labels", "precision", "recall", "F1")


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
    totals = {_TITLES[own]: result.overall[TOTAL] for own, result in results.items()}
    _table(
        "Summary",
        ("experiment", "labels", "style F1", "components", "zero derivation"),
        ((title, t.labels, t.f1, t.components, t.zero_derivation) for title, t in totals.items()),
    )
    _table(
        f"Style recognition (Table 4), {_TITLES[name]}",
        ("style", *_RECOGNITION),
        ((style, *scores[:4]) for style, scores in main.overall.items()),
    )
    _table(
        "Style recognition by collection (Table 5)",
        ("collection and style", *_RECOGNITION),
        (
            (f"{collection} {style}", *scores[:4])
            for collection, styles in main.collections.items()
            for style, scores in styles.items()
        ),
    )
    _table(
        "Component accuracy (Table 6)",
        ("style", "labels", "first action and object", "all words"),
        (
            (style, scores.component_labels, scores.components, scores.exact_components)
            for style, scores in main.overall.items()
        ),
    )
    _table(
        "Labels that start with a word that is both verb and noun (Figure 3)",
        ("collection", "labels", "resolved"),
        (
            (own, total.zero_derivation_labels, total.zero_derivation)
            for own, total in _totals(main)
        ),
    )
    if "unseen" in results:
        _table(
            "Unseen collections (Table 7)",
            ("collection", *_RECOGNITION),
            ((own, *total[:4]) for own, total in _totals(results["unseen"])),
        )
    if "rows" in results and "unaugmented" in results:
        without = results["unaugmented"].overall
        _table(
            "Effect of augmentation (Figure 4)",
            ("style", "F1", "without", "components", "without"),
            (
                (style, own.f1, without[style].f1, own.components, without[style].components)
                for style, own in main.overall.items()
            ),
        )


def _totals(result: Result) -> list[tuple[str, Scores]]:
    totals = [(name, scores[TOTAL]) for name, scores in result.collections.items()]
    return [*totals, (TOTAL, result.overall[TOTAL])]


def _table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    def cell(value: object) -> object:
        return "-" if value is None else f"{value:.3f}" if isinstance(value, float) else value

    print(title)
    print_table(header, ([*map(cell, row)] for row in rows), align="<" + ">" * (len(header) - 1))
    print()
