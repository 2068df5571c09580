"""Aligning a log in which some cases are still running."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from casecast.conformance.alignments import (
    Alignments,
    Outcome,
    align_variants,
    alignments_of,
    make_query,
    run_variants,
)
from casecast.conformance.batch import NO_BOUND
from casecast.conformance.engine import Engine
from casecast.conformance.soundness import soundness
from casecast.eventlog.log import EventLog
from casecast.eventlog.variants import Variants
from casecast.models.petri import ProcessModel
from casecast.support.arrays import Bools, Ints, offsets_of, ranges
from casecast.support.workers import Workers

Part = tuple[Ints, Alignments]  # some cases of a log, and their alignments

FIRST_PASS_STATES = 20_000
_GROWTH = 10  # of the budget, from round to round


def align_so_far(
    log: EventLog, model: ProcessModel, engine: Engine, max_states: int, workers: Workers
) -> Alignments:
    """Finished cases in full and open ones as prefixes, with a model that can finish."""
    ended = np.flatnonzero(log.finished)
    some = log if len(ended) == len(log) else log.take(ended)
    whole = align_variants(some, engine, make_query(max_states=max_states), workers)
    if some is log:
        return whole
    running = _prefix_parts(log, engine, max_states, workers, sound=bool(soundness(model).sound))
    return _joined(log, [(ended, whole), *running])


def _prefix_parts(
    log: EventLog, engine: Engine, max_states: int, workers: Workers, *, sound: bool
) -> Iterator[Part]:
    """Prefix alignments of the open cases, with a net that can finish.

    The budget grows in rounds. A case drops out if, at its pace so far, even the whole budget
    would not get through its events.
    """
    cases, states = np.flatnonzero(~log.finished), min(max_states, FIRST_PASS_STATES)
    while len(cases):
        some = log.take(cases)
        query = make_query(max_states=states, prefixes=True, check_finishing=not sound)
        job = run_variants(some, engine.trimmed, query, workers)
        results, lengths = job.results, some.variants.lengths
        proven, cut_short, lower = results.proven > lengths, results.cut_short > 0, results.lower
        upper = np.where(results.outcome == Outcome.OPTIMAL, results.cost, NO_BOUND)
        if not (sound or proven.all()):
            # Whether a marking can finish may stay unknown. Not asking gives a lower bound.
            query = query._replace(check_finishing=False)
            free = run_variants(some, engine.trimmed, query, workers).results
            lower, cut_short = np.maximum(lower, free.lower), cut_short | (free.cut_short > 0)
            proven |= upper <= lower
        unproven = np.where(cut_short, Outcome.OVER_BUDGET, Outcome.UNDECIDED)
        outcomes = np.where(proven, Outcome.OPTIMAL, unproven)
        bounds = np.column_stack((lower, upper))
        yield cases, replace(alignments_of(some, engine, job), outcomes=outcomes, bounds=bounds)
        in_reach = (lengths < results.proven * (max_states / states)) & (states < max_states)
        cases = cases[(in_reach & (outcomes == Outcome.OVER_BUDGET))[some.variants.of_case]]
        states = min(max_states, _GROWTH * states)


def _joined(log: EventLog, parts: Sequence[Part]) -> Alignments:
    """The parts, which cover the log, as one. Of a case's alignments, the last counts."""

    def stacked(field: Callable[[Alignments], Ints | Bools]) -> Ints:
        return np.concatenate([field(part) for _, part in parts])

    variant, start = np.empty(len(log), np.int64), 0
    for cases, part in parts:
        variant[cases], start = start + part.variants.of_case, start + len(part.variants)
    used, example, of_case, counts = np.unique(
        variant, return_index=True, return_inverse=True, return_counts=True
    )
    lengths = log.lengths[example]
    codes = log.codes[ranges(log.offsets[example], lengths)]
    outcomes, sizes = stacked(lambda p: p.outcomes)[used], stacked(lambda p: np.diff(p.offsets))
    kept = sizes[used] * (outcomes == Outcome.OPTIMAL)
    moves = ranges(offsets_of(sizes)[used], kept)
    return Alignments(
        log=log,
        net=parts[0][1].net,
        outcomes=outcomes,
        costs=stacked(lambda part: part.costs)[used] * (outcomes == Outcome.OPTIMAL),
        offsets=offsets_of(kept),
        events=stacked(lambda part: part.events)[moves],
        transitions=stacked(lambda part: part.transitions)[moves],
        variants=Variants(codes, offsets_of(lengths), counts, of_case),
        is_prefix=stacked(lambda part: part.is_prefix)[used].astype(np.bool_),
        bounds=stacked(lambda part: part.variant_bounds)[used],
    )
