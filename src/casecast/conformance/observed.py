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
from casecast.conformance.counts import ObservedCounts
from casecast.conformance.engine import Engine
from casecast.eventlog.log import EventLog
from casecast.formats.logs import LogLike, as_log
from casecast.models.petri import PetriNet, ProcessModel, as_net
from casecast.support.arrays import Ints

_FEW_STATES, _MANY_STATES = 4_096, 100_000  # per case
_RUN_STATES = 500_000  # to show that the net can finish
_RETRIED = 32  # variants at a time; once most of them fail, the rest are not tried again


def observed_counts(log: LogLike, model: ProcessModel) -> ObservedCounts:
    """Count a log's events at the steps of a model, with the skipped and extra steps apart.

    An open case has not skipped the steps that are still to come.

    >>> from casecast.models.tree import Operator, leaf, node
    >>> model = node(Operator.SEQUENCE, leaf("order"), leaf("pay"))
    >>> counts = observed_counts(EventLog.from_traces([["order", "pay"], ["order", "fax"]]), model)
    >>> counts.events, counts.skipped, counts.unmodelled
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


def counts_from(log: EventLog, net: PetriNet, parts: Sequence[Alignments]) -> ObservedCounts:
    """`parts` align each case of the log at most once."""
    size, activities = len(net.transitions), len(log.activities)
    passes, skipped, extra_of = (np.zeros(n, np.int64) for n in (size, size, activities))
    for part in parts:
        variants, fires, reads = part.log.variants, part.transitions >= 0, part.events >= 0
        variant = np.repeat(np.arange(len(variants)), np.diff(part.offsets))
        cases = variants.counts[variant]
        np.add.at(passes, part.transitions[fires], cases[fires])
        np.add.at(skipped, part.transitions[~reads], cases[~reads])
        unexplained: Ints = variants.offsets[variant[~fires]] + part.events[~fires]
        np.add.at(extra_of, variants.codes[unexplained], cases[~fires])

    visible = {t.id: number for number, t in enumerate(net.transitions) if t.label is not None}
    events = {id: int(passes[number] - skipped[number]) for id, number in visible.items()}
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
        skipped={id: int(skipped[number]) for id, number in visible.items()},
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
