"""The generations: score, keep the elite, select, cross and mutate."""

from collections.abc import Callable
from random import Random
from statistics import fmean, pstdev
from typing import NamedTuple

from casecast.discovery.cases import finished_cases
from casecast.discovery.evolutionary.editing import normalise
from casecast.discovery.evolutionary.guidance import Mutator
from casecast.discovery.evolutionary.quality import MAX_STATES, Moves, Quality, evaluate
from casecast.discovery.evolutionary.sample import Sample, Size, draw
from casecast.discovery.evolutionary.variation import Variation
from casecast.discovery.parameters import check_counts, check_fractions, check_weights
from casecast.errors import LimitError
from casecast.eventlog.dfg import check_activities
from casecast.formats.logs import LogLike
from casecast.models.tree import TAU, ProcessTree

GENERATIONS = 100
VARIANTS = 60

_RETRIES = 10
_LEAST_WEIGHT = 0.1  # in the selection, of a tree far below the mean


class _Candidate(NamedTuple):
    tree: ProcessTree
    quality: float = 0.0
    moves: Moves | None = None  # None until it is scored, and if it cannot be


def discover_evolutionary(
    log: LogLike,
    *,
    seed: int = 0,
    generations: int = GENERATIONS,
    variants: Size = VARIANTS,
    population: int = 20,
    elite: int = 5,
    crossover: float = 0.25,
    guided: float = 0.75,
    weights: tuple[float, float, float, float] = (10, 5, 1, 1),
    max_nodes: int = 120,
    progress: Callable[[int, int], None] | None = None,
) -> ProcessTree:
    """Evolve a process tree. The log and the parameters fix the result; the clock plays no part.

    Args:
        seed: Fixes the sample and every random step.
        generations: How many to breed. The original miner takes 1,000.
        variants: How many variants, at most, candidates are scored on, or "all".
        population: Trees per generation.
        elite: How many of the best trees survive unchanged.
        crossover: The chance that two selected trees swap subtrees.
        guided: The chance that a mutation follows the tree's alignments.
        weights: Of fitness, precision, generalisation and simplicity.
        max_nodes: The size of the largest tree.
        progress: Called with the generations bred so far and their total.

    >>> from casecast import EventLog
    >>> discover_evolutionary(EventLog.from_traces(["abc", "ac"] * 50), generations=10)
    →('a', ×('b', τ), 'c')
    """
    check_counts(0, seed=seed, generations=generations)
    check_counts(1, variants=1 if variants == "all" else variants, elite=elite)
    check_counts(elite + 1, population=population)
    check_counts(2, max_nodes=max_nodes)
    check_fractions(crossover=crossover, guided=guided)
    check_weights(len(Quality._fields), weights=weights)
    log = finished_cases(log)
    check_activities(log)
    if not len(log) or not (sample := Sample(log, variants, seed)).log.activities:
        return TAU
    variation = Variation(sample, Random(int(seed)), max_nodes)

    def score(tree: ProcessTree) -> _Candidate:
        if (found := evaluate(tree, sample)) is None:
            return _Candidate(tree)
        # Rounded, so that equal qualities tie however they were summed.
        return _Candidate(tree, round(fmean(found.quality, weights), 9), found.moves)

    initial = dict.fromkeys(variation.from_trace() for _ in range(population))
    ranked = _rank(list(map(score, initial)))
    if ranked[0].moves is None:
        raise LimitError(
            f"The cases are too long to align within {MAX_STATES:,} states; choose another miner."
        )
    tried = {candidate.tree for candidate in ranked}
    for generation in range(generations):
        if progress is not None:
            progress(generation, generations)
        if ranked[0].quality == 1:
            break
        parents = _select(ranked, population - elite, variation, crossover)
        children = [_mutate(parent, variation, guided, tried) for parent in parents]
        ranked = _rank(ranked[:elite] + [score(child) for child in children if child is not None])
    return normalise(ranked[0].tree)


def describe_budget(
    log: LogLike, *, seed: int = 0, generations: int = GENERATIONS, variants: Size = VARIANTS
) -> str:
    """What `discover_evolutionary` spends with these keywords, to be shown beside its score.

    >>> from casecast import EventLog
    >>> describe_budget(EventLog.from_traces(["ab", "b"]), generations=1000)
    '1,000 generations on 2 of 2 variants'
    """
    log = finished_cases(log)
    drawn = len(draw(log, variants, seed)[0])
    return f"{generations:,} generations on {drawn:,} of {len(log.variants):,} variants"


def _rank(candidates: list[_Candidate]) -> list[_Candidate]:
    return sorted(candidates, key=lambda candidate: -candidate.quality)


def _select(
    ranked: list[_Candidate], count: int, variation: Variation, crossover: float
) -> list[_Candidate]:
    """Draw by sigma scaling, then let neighbours in the draw swap subtrees."""
    qualities = [candidate.quality for candidate in ranked]
    mean, sigma = fmean(qualities), pstdev(qualities) or 1
    scaled = [1 + (quality - mean) / (2 * sigma) for quality in qualities]
    # The weight is 0, give or take rounding, where the worst fifth tie and so do the rest.
    weights = [weight if weight > 1e-6 else _LEAST_WEIGHT for weight in scaled]
    chosen = variation.random.choices(ranked, weights, k=count)
    for index in range(0, count - 1, 2):
        if variation.random.random() < crossover:
            crossed = variation.cross(chosen[index].tree, chosen[index + 1].tree)
            chosen[index : index + 2] = map(_Candidate, crossed)
    return chosen


def _mutate(
    parent: _Candidate, variation: Variation, guided: float, tried: set[ProcessTree]
) -> ProcessTree | None:
    """A mutant that is small enough and was never scored, if a few attempts find one."""
    for _ in range(_RETRIES):
        if parent.moves is not None and variation.random.random() < guided:
            child = Mutator(parent.tree, parent.moves, variation.sample, variation.random).mutate()
        else:
            child = variation.mutate(parent.tree)
        if child not in tried and sum(1 for _ in child.walk()) <= variation.max_nodes:
            tried.add(child)
            return child
    return None
