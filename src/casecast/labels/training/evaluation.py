"""The experiments of Leopold et al. (2019), Section 5, for any tagger."""

import random
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from typing import NamedTuple

from casecast.errors import InputError, UsageError
from casecast.labels.lexicon import Lexicon
from casecast.labels.tagging.hmm import HmmTagger
from casecast.labels.tagging.parsing import tag_labels
from casecast.labels.tagging.storage import english_lexicon, load_tagger
from casecast.labels.tagging.tagger import Tagger
from casecast.labels.training.examples import Example
from casecast.labels.training.fitting import TRAINABLE, fit, read_corpora
from casecast.labels.training.scoring import (
    TOTAL,
    Outcome,
    Scores,
    score_label,
    summarise,
    weighted_total,
)
from casecast.support.files import StrPath

EXPERIMENTS = ("rows", "distinct", "unseen", "unaugmented")


class Result(NamedTuple):
    """Scores by style and in `total`: over all labels, and for each collection."""

    overall: dict[str, Scores]
    collections: dict[str, dict[str, Scores]]


def evaluate_tagger(
    corpus: StrPath | Iterable[StrPath],
    *,
    tagger: Tagger | StrPath = "default",
    experiments: Collection[str] = EXPERIMENTS,
    folds: int = 10,
    english: bool = True,
    context: bool = True,
    seed: int = 0,
    progress: Callable[[int, int], None] | None = None,
) -> dict[str, Result]:
    """Results by experiment.

    `default` and `hmm` are trained afresh for each test part, and see nothing of its annotation:
    `rows` and `distinct` cross-validate by row and by distinct label, `unseen` tests on each
    collection after training on the others, and `unaugmented` is `rows` without augmentation.
    Any other tagger is scored as it is, under the name `fixed`.
    """
    experiments = [experiments] if isinstance(experiments, str) else experiments
    if unknown := sorted(set(experiments) - set(EXPERIMENTS)):
        raise UsageError(
            f"There is no experiment {unknown[0]!r}; choose `experiments` from "
            f"{', '.join(EXPERIMENTS)}."
        )
    if folds < 2:
        raise UsageError(f"Cross-validation needs two folds or more, but `folds` is {folds}.")
    fixed = None if tagger in TRAINABLE else load_tagger(tagger)
    lexicon = fixed.lexicon if fixed else english_lexicon() if english else Lexicon()
    examples = read_corpora(corpus, lexicon)
    scored = [index for index, example in enumerate(examples) if example.family is not None]
    if not scored:
        raise InputError("No label has a style to score against; tag some labels.")
    if fixed:
        return {"fixed": _result(examples, score_part(fixed, examples, scored, context=context))}

    plan = {
        name: parts
        for name in EXPERIMENTS
        if name in experiments and len(parts := held_out_parts(examples, name, folds, seed)) > 1
    }
    if not plan:
        raise InputError("The corpus cannot be split; give more labels, or several collections.")
    results, done = {}, 0
    for name, parts in plan.items():
        outcomes: dict[int, Outcome] = {}
        units = [_unit(example, index, name) for index, example in enumerate(examples)]
        for part in parts:
            if progress:
                progress(done, sum(map(len, plan.values())))
            held_out = {units[index] for index in part}
            training = [own for index, own in enumerate(examples) if units[index] not in held_out]
            model = fit(training, lexicon, str(tagger), augment=name != "unaugmented", seed=seed)
            outcomes |= score_part(model, examples, part, context=context)
            done += 1
        results[name] = _result(examples, outcomes)
    if "unseen" in results:
        # As in Table 7, the total weights each collection's score by its size.
        overall, collections = results["unseen"]
        totals = [own[TOTAL] for own in collections.values()]
        overall[TOTAL] = weighted_total(totals, overall[TOTAL])
    return results


def held_out_parts(
    examples: Sequence[Example], experiment: str, folds: int, seed: int
) -> list[list[int]]:
    """The labels of each test part. Folds are stratified by style and collection."""
    units: defaultdict[Hashable, list[int]] = defaultdict(list)
    for index, example in enumerate(examples):
        if example.family is not None:
            units[_unit(example, index, experiment)].append(index)
    members = list(units.values())
    if experiment == "unseen":
        return members
    random.Random(seed).shuffle(members)
    members.sort(key=lambda unit: (examples[unit[0]].family, examples[unit[0]].collection))
    return [
        [index for unit in members[fold::folds] for index in unit]
        for fold in range(min(folds, len(members)))
    ]


def score_part(
    tagger: Tagger, examples: Sequence[Example], part: Sequence[int], *, context: bool
) -> dict[int, Outcome]:
    """Parse the labels at `part`, each among the texts of its model's other labels."""
    context &= not isinstance(tagger, HmmTagger)  # it reads each label alone anyway
    models = [(example.collection, example.model) for example in examples]
    tested = {models[index] for index in part}
    read = [index for index, model in enumerate(models) if model in tested] if context else part
    groups = [models[index] if context else index for index in read]
    parsed = tag_labels([examples[index].label for index in read], groups, tagger)
    by_index = dict(zip(read, parsed, strict=True))
    return {index: score_label(examples[index], by_index[index], tagger.lexicon) for index in part}


def _unit(example: Example, index: int, experiment: str) -> Hashable:
    """What must not be on both sides of a split."""
    return {"distinct": example.words, "unseen": example.collection}.get(experiment, index)


def _result(examples: Sequence[Example], outcomes: dict[int, Outcome]) -> Result:
    collections = defaultdict(list)
    for index, outcome in outcomes.items():
        collections[examples[index].collection].append(outcome)
    return Result(
        summarise(list(outcomes.values())),
        {name: summarise(collections[name]) for name in sorted(collections, key=str.lower)},
    )
