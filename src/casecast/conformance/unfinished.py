"""Without a rule for open cases: the deviations that are none if a case is still running."""

from typing import NamedTuple

import numpy as np

from casecast.conformance.alignments import Alignments, Outcome, make_query, run_variants
from casecast.conformance.engine import Engine
from casecast.conformance.prefixes import FIRST_PASS_STATES
from casecast.support.arrays import Bools, offsets_of


class Unfinished(NamedTuple):
    variants: Bools  # those that do not fit, but that some run of the model begins with
    to_come: Bools  # per move: a missing step that the case may yet take


def unfinished(alignments: Alignments, *, sound: bool) -> Unfinished:
    variants, log, variant = alignments.variants, alignments.log, alignments.move_variants
    later, is_extra = _could_come_later(alignments), alignments.transitions < 0
    deviates = np.bincount(variant, is_extra | (alignments.is_missing & ~later), len(variants)) > 0
    found = (alignments.costs > 0) & ~deviates

    # Where stopping early is far from the end, a cheapest alignment takes another way.
    labels = set(alignments.net.labels)
    foreign = np.array([name not in labels for name in log.activities], np.bool_)[variants.codes]
    modelled = np.diff(offsets_of(foreign)[variants.offsets]) == 0
    if len(cases := np.flatnonzero((deviates & modelled)[variants.of_case])):
        some = log.take(cases)
        query = make_query(max_cost=0, max_states=FIRST_PASS_STATES, prefixes=True)
        query = query._replace(fewest_silent=False, check_finishing=not sound)
        results = run_variants(some, Engine(alignments.net), query).results
        fits = (results.outcome == Outcome.OPTIMAL) & (results.cost == 0)
        found[variants.of_case[cases]] = fits[some.variants.of_case]

    is_last = alignments.events == variants.lengths[variant] - 1
    ends_on_extra = np.bincount(variant, is_extra & is_last, len(variants)) > 0
    return Unfinished(found, later & ~ends_on_extra[variant])


def _could_come_later(alignments: Alignments) -> Bools:
    """Per move, whether it is a missing step that no event waits for.

    Such a move could stand after the last event, wherever among concurrent ones an aligner put it.
    """
    transitions, missing = alignments.net.transitions, np.flatnonzero(alignments.is_missing)
    variants, firsts = np.unique(alignments.move_variants[missing], return_index=True)
    found = np.zeros(len(alignments.events), np.bool_)
    for start, stop in zip(missing[firsts], alignments.offsets[variants + 1], strict=True):
        fired, read = alignments.transitions[start:stop], alignments.events[start:stop]
        awaited = [0] * len(alignments.net.places)  # tokens
        moves = zip(range(start, stop), fired.tolist(), read.tolist(), strict=True)
        for move, number, event in reversed([*moves]):
            if number < 0:
                continue
            transition = transitions[number]
            if event < 0 and not any(awaited[place] for place, _ in transition.outputs):
                found[move] = transition.label is not None
                continue
            for place, weight in transition.outputs:
                awaited[place] = max(0, awaited[place] - weight)
            for place, weight in transition.inputs:
                awaited[place] += weight
    return found
