"""What a log holds at each step of a model, apart from what alignments add to it."""

from collections.abc import Iterator, Sequence

import numpy as np

from casecast.conformance.alignments import (
    Alignments,
    Outcome,
    alignments_of,
    cheapest_run,
    make_query,
    run_variants,
)
from casecast.conformance.alternatives import alternatives
from casecast.conformance.counts import ObservedCounts
from casecast.conformance.engine import Engine
from casecast.eventlog.log import EventLog
from casecast.formats.logs import LogLike, as_log
from casecast.models.petri import PetriNet, ProcessModel, as_net
from casecast.support.arrays import Bools, Ints

_FEW_STATES, _MANY_STATES = 4_096, 100_000  # per case
_RUN_STATES = 500_000  # to show that the net can finish
_RETRIED = 32  # variants at a time; once most of them fail, the rest are not tried again


def observed_counts(log: LogLike, model: ProcessModel) -> ObservedCounts:
    """Count a log's events at the steps of a model, with the missing and extra steps apart.

    An open case does not lack the steps that are still to come.

    >>> from casecast.models.tree import Operator, leaf, node
    >>> model = node(Operator.SEQUENCE, leaf("order"), leaf("pay"))
    >>> counts = observed_counts(EventLog.from_traces([["order", "pay"], ["order", "fax"]]), model)
    >>> counts.events, counts.missing, counts.unmodelled
    ({'n1': 2, 'n2': 1}, {'n1': 0, 'n2': 1}, {'fax': 1})
    """
    log, net = as_log(log), as_net(model)
    engine, finished = Engine(net), log.finished
    if cheapest_run(engine, max_states=_RUN_STATES)[0] != Outcome.OPTIMAL:
        engine, finished = Engine(net, ignore_final=True), np.zeros(len(log), np.bool_)
    parts = list(_whole_alignments(log.take(np.flatnonzero(finished)), engine))
    if not finished.all():
        running = log.take(np.flatnonzero(~finished))
        query = make_query(max_states=_FEW_STATES, prefixes=True)._replace(check_finishing=False)
        parts.append(alignments_of(running, engine, run_variants(running, engine, query)))
    return counts_from(log, net, parts)


def counts_from(
    log: EventLog, net: PetriNet, parts: Sequence[Alignments], *, leave_out: Bools | None = None
) -> ObservedCounts:
    """`parts` align each case of the log at most once. `leave_out` marks moves of a single one."""
    size, activities = len(net.transitions), len(log.activities)
    passes, synced, missing, either = np.zeros((4, size), np.int64)
    extra_of = np.zeros(activities, np.int64)
    code_of = {name: code for code, name in enumerate(log.activities)}
    for part in parts:
        variants, fires, reads = part.variants, part.transitions >= 0, part.events >= 0
        variant = np.repeat(np.arange(len(variants)), np.diff(part.offsets))
        cases = variants.counts[variant] * (True if leave_out is None else ~leave_out)
        np.add.at(passes, part.transitions[fires], cases[fires])
        np.add.at(synced, part.transitions[fires & reads], cases[fires & reads])
        np.add.at(missing, part.transitions[~reads], cases[~reads])
        for move, options in alternatives(part).items():
            missing[part.transitions[move]] -= cases[move]
            either[list(options)] += cases[move]
        unexplained: Ints = variants.offsets[variant[~fires]] + part.events[~fires]
        codes = np.array([code_of[name] for name in part.log.activities], np.int64)
        np.add.at(extra_of, codes[variants.codes[unexplained]], cases[~fires])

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
        unaligned=len(log) - sum(len(part) - part.unaligned for part in parts),
    )


def _whole_alignments(log: EventLog, engine: Engine) -> Iterator[Alignments]:
    """A quick pass, and then the hard variants, commonest first, while that mostly succeeds."""

    def aligned(part: EventLog, states: int) -> Alignments:
        job = run_variants(part, engine, make_query(max_states=states))
        return alignments_of(part, engine, job)

    if not len(log):
        return
    yield (quick := aligned(log, _FEW_STATES))
    hard = np.flatnonzero(quick.outcomes == Outcome.OVER_BUDGET)
    hard = hard[np.argsort(-log.variants.counts[hard], kind="stable")]
    for start in range(0, len(hard), _RETRIED):
        cases = np.flatnonzero(np.isin(log.variants.of_case, hard[start : start + _RETRIED]))
        yield (again := aligned(log.take(cases), _MANY_STATES))
        if 2 * np.sum(again.outcomes == Outcome.OVER_BUDGET) > _RETRIED:
            return
