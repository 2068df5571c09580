"""What a log holds at each step of a model, apart from what alignments add to it."""

import numpy as np

from casecast.conformance.alignments import (
    Alignments,
    Outcome,
    align_variants,
    cheapest_run,
    make_query,
)
from casecast.conformance.alternatives import alternatives
from casecast.conformance.counts import ObservedCounts
from casecast.conformance.engine import Engine
from casecast.conformance.prefixes import align_so_far
from casecast.formats.logs import LogLike, as_log
from casecast.models.binding import bind
from casecast.models.petri import ProcessModel, as_net
from casecast.support.arrays import Bools
from casecast.support.workers import Threads

_CASE_STATES = 100_000
_RUN_STATES = 500_000  # to show that the net can finish
_GREEDY_STATES = 4_096  # per case, if it cannot


def observed_counts(log: LogLike, model: ProcessModel) -> ObservedCounts:
    """Count a log's events at the steps of a model, with the missing and extra steps apart.

    An open case does not lack the steps that are still to come.

    >>> from casecast import EventLog
    >>> from casecast.models.tree import Operator, leaf, node
    >>> model = node(Operator.SEQUENCE, leaf("order"), leaf("pay"))
    >>> counts = observed_counts(EventLog.from_traces([["order", "pay"], ["order", "fax"]]), model)
    >>> counts.events, counts.missing, counts.unmodelled
    ({'n1': 2, 'n2': 1}, {'n1': 0, 'n2': 1}, {'fax': 1})
    """
    log = as_log(log)
    model = bind(model, log.activities)
    engine = Engine(as_net(model))
    if cheapest_run(engine, max_states=_RUN_STATES)[0] == Outcome.OPTIMAL:
        return counts_from(align_so_far(log, model, engine, _CASE_STATES, Threads()))
    engine = Engine(engine.net, ignore_final=True)
    query = make_query(max_states=_GREEDY_STATES, prefixes=True, check_finishing=False)
    return counts_from(align_variants(log, engine, query))


def counts_from(aligned: Alignments, *, leave_out: Bools | None = None) -> ObservedCounts:
    """`leave_out` marks moves that count as no deviation."""
    log, net, variants, moves = aligned.log, aligned.net, aligned.variants, aligned.transitions
    activities, fires, reads = len(log.activities), moves >= 0, aligned.events >= 0
    variant = aligned.move_variants
    cases = variants.counts[variant] * (True if leave_out is None else ~leave_out)
    passes, synced, missing, either = np.zeros((4, len(net.transitions)), np.int64)
    for total, some in ((passes, fires), (synced, fires & reads), (missing, ~reads)):
        np.add.at(total, moves[some], cases[some])
    for move, options in alternatives(aligned).items():
        missing[moves[move]] -= cases[move]
        either[list(options)] += cases[move]
    unexplained = variants.offsets[variant[~fires]] + aligned.events[~fires]
    extra_of = np.bincount(variants.codes[unexplained], cases[~fires], activities)

    visible = {t.id: number for number, t in enumerate(net.transitions) if t.label is not None}
    events = {id: int(synced[number]) for id, number in visible.items()}
    steps: dict[str | None, list[str]] = {}
    for transition in net.transitions:
        steps.setdefault(transition.label, []).append(transition.id)
    extra, unmodelled = dict.fromkeys(visible, 0), {}
    for code, total in enumerate(np.bincount(log.codes, minlength=activities).tolist()):
        if ids := steps.get(log.activities[code]):
            busiest = max(ids, key=events.__getitem__)
            events[busiest] += total - sum(events[id] for id in ids)
            extra[busiest] = int(extra_of[code])
        elif total:
            unmodelled[log.activities[code]] = total
    return ObservedCounts(
        events=events,
        extra=extra,
        missing={id: int(missing[number]) for id, number in visible.items()},
        missing_one_of={id: int(either[number]) for id, number in visible.items()},
        passes={t.id: count for t, count in zip(net.transitions, passes.tolist(), strict=True)},
        unmodelled=dict(sorted(unmodelled.items(), key=lambda item: (-item[1], item[0]))),
        unaligned=aligned.unaligned,
        activities=log.activities,
    )
