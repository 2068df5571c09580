"""Aligning a log in which some cases are still running."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from casecast.conformance.alignments import (
    Alignments,
    Outcome,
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

_FIRST_PASS_STATES = 20_000
_GROWTH = 10


def align_so_far(
    log: EventLog, model: ProcessModel, engine: Engine, max_states: int, workers: Workers
) -> Alignments:
    """Finished cases in full and open ones as prefixes, with a model that can finish."""
    ended = np.flatnonzero(log.finished)
    some = log if len(ended) == len(log) else log.take(ended)
    job = run_variants(some, engine, make_query(max_states=max_states), workers)
    whole = alignments_of(some, engine, job)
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

    cases, states = np.flatnonzero(~log.finished), min(max_states, _FIRST_PASS_STATES)
    while len(cases):
        some = log.take(cases)
        query = make_query(max_states=states, prefixes=True)._replace(check_finishing=not sound)
        job = run_variants(some, engine.trimmed, query, workers)
        proven = job.results.proven > some.variants.lengths
        greedy = np.where(job.results.outcome == Outcome.OPTIMAL, job.results.cost, NO_BOUND)
        lower = job.results.lower
        if not (sound or proven.all()):
            # Whether a marking can finish may stay unknown. Not asking gives a lower bound.
            free = query._replace(check_finishing=False)
            lower = np.maximum(
                lower, run_variants(some, engine.trimmed, free, workers).results.lower
            )
            proven |= greedy <= lower
        outcomes = np.where(proven, Outcome.OPTIMAL, Outcome.OVER_BUDGET)
        bounds = np.column_stack((lower, greedy))
        yield cases, replace(alignments_of(some, engine, job), outcomes=outcomes, bounds=bounds)
        in_reach = some.variants.lengths < job.results.proven * (max_states / states)
        cases = cases[(~proven & in_reach & (states < max_states))[some.variants.of_case]]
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


def only_unfinished(alignments: Alignments, *, sound: bool) -> Bools:
    """The variants that do not fit, but that some run of the model begins with."""
    variants, log, size = alignments.variants, alignments.log, len(alignments.variants)
    variant = np.repeat(np.arange(size), np.diff(alignments.offsets))
    labelled = np.array([*(t.label is not None for t in alignments.net.transitions), True])
    deviates = (alignments.events < 0) & labelled[alignments.transitions]
    deviates = (deviates & ~could_come_later(alignments)) | (alignments.transitions < 0)
    found = (alignments.costs > 0) & (np.bincount(variant, deviates, size) == 0)

    # Where stopping early is far from the end, a cheapest alignment takes another way.
    labels = set(alignments.net.labels)
    foreign = np.array([name not in labels for name in log.activities], np.bool_)[variants.codes]
    modelled = np.diff(offsets_of(foreign)[variants.offsets]) == 0
    cases = np.flatnonzero(((alignments.costs > 0) & modelled & ~found)[variants.of_case])
    if len(cases):
        some = log.take(cases)
        query = make_query(max_cost=0, max_states=_FIRST_PASS_STATES, prefixes=True)
        query = query._replace(fewest_silent=False, check_finishing=not sound)
        results = run_variants(some, Engine(alignments.net), query).results
        fits = (results.outcome == Outcome.OPTIMAL) & (results.cost == 0)
        found[variants.of_case[cases]] = fits[some.variants.of_case]
    return found


def could_come_later(alignments: Alignments) -> Bools:
    """Per move, whether it is a model move that no event waits for.

    Such a move could stand after the last event, wherever among concurrent ones an aligner put it.
    """
    transitions, offsets = alignments.net.transitions, alignments.offsets.tolist()
    found = np.zeros(len(alignments.events), np.bool_)
    for variant in np.flatnonzero(alignments.costs).tolist():
        start, stop = offsets[variant : variant + 2]
        fired, read = (
            part[start:stop].tolist() for part in (alignments.transitions, alignments.events)
        )
        awaited = [0] * len(alignments.net.places)  # tokens
        for move in reversed(range(stop - start)):
            if fired[move] < 0:
                continue
            transition = transitions[fired[move]]
            if read[move] < 0 and not any(awaited[place] for place, _ in transition.outputs):
                found[start + move] = True
                continue
            for place, weight in transition.outputs:
                awaited[place] = max(0, awaited[place] - weight)
            for place, weight in transition.inputs:
                awaited[place] += weight
    return found
