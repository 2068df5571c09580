"""Petri nets as predictors (Tax et al., Section 4.1): align the prefix, walk from its marking."""

from collections.abc import Callable, Iterable
from typing import NamedTuple, Self

import numpy as np

from casecast.conformance.alignments import (
    UNIT_COSTS,
    Outcome,
    cheapest_run,
    make_query,
    run_variants,
)
from casecast.conformance.engine import Engine
from casecast.conformance.jobs import Job, MarkingList
from casecast.conformance.net_arrays import SILENT, keys_before, marking_key
from casecast.conformance.soundness import DEAD_TRANSITION, soundness
from casecast.errors import UsageError
from casecast.eventlog.log import EventLog, Prefixes
from casecast.models.petri import PetriNet, ProcessModel, Transition
from casecast.models.tree import ProcessTree
from casecast.predictors.context_counts import POSITIVE
from casecast.predictors.forward import NO_STATE, forward, states_of, trained_chain
from casecast.predictors.protocol import Forecasts, ReportsFallbacks
from casecast.predictors.walks import Policy, explore, next_activities
from casecast.support.arrays import Bools, Floats, Ints, offsets_of
from casecast.support.limits import check_limit
from casecast.support.state import State, saved_array

MAX_TRANSITIONS = 5_000
MAX_STATES = 100_000  # per trace, beyond which its alignment goes on greedily
# Too many, for `_budget`: traces that hold this many events, and this fraction of all.
_MOST_HARD_EVENTS, _MOST_HARD_FRACTION, _FEW_STATES = 10_000, 1 / 3, 4_096
_RUN_STATES = 5 * MAX_STATES  # to show that the net can finish
_CLOSING_STATES = 1_000  # for the silent moves after a case's last event
_PROBED_CASES, _RETRIED_CASES = 50, 8
_TIE = 1e-10  # chances that differ by at most this fraction are equal

DEAD_END = "dead end"
SEARCH_BUDGET = "search budget"
SAMPLED = "sampled"
UNSEEN_MARKING = "unseen marking"


class ChoiceCounts(NamedTuple):
    """How often a marking made a choice in training, sorted by marking key and then choice."""

    key: Ints
    choice: Ints  # a transition's index, or their number for ending the case
    cases: Ints


_NO_COUNTS = ChoiceCounts(*np.zeros((3, 0), np.int64))


class PetriNetPredictor(ReportsFallbacks):
    """Forecasts from a discovered net, with a trained or a uniform choice in each marking.

    An unsound net is aligned without its final marking, in training and in forecasting: where
    runs leave stray tokens, keeping it reachable would push cases off their own path. If
    trained, it forecasts from all the markings that a prefix may be in (see `forward`). A walk that
    meets a deadlock or an endless silent cycle gives END. A label that the training log lacks is
    walked through like a silent transition.

    >>> from casecast.discovery.flower import discover_flower
    >>> log = EventLog.from_traces([["order", "order", "pay"]])
    >>> PetriNetPredictor(discover_flower).fit(log).predict(log, log.rows())[1].round(2).tolist()
    [0.5, 0.25, 0.25]
    """

    def __init__(
        self, discover: Callable[[EventLog], ProcessModel], *, trained: bool = True
    ) -> None:
        self.discover = discover
        self.trained = trained

    def fit(self, log: EventLog) -> Self:
        model = self.discover(log)
        if not isinstance(model, ProcessModel):
            kind = type(model).__name__
            raise UsageError(f"The miner returned a {kind}; return a casecast net, tree or BPMN.")
        self.activities_, self.net_ = log.activities, model.to_net()
        remedy = "use a miner that filters more, such as imf20"
        check_limit(len(self.net_.transitions), MAX_TRANSITIONS, "The net", "transitions", remedy)
        # A transition that never fires harms no run. Without a verdict, each prefix is checked.
        verdict = soundness(model)
        self.sound_ = bool(verdict.sound) or verdict.problem == DEAD_TRANSITION
        self._engine = Engine(self.net_)
        self.finishes_ = (
            self.sound_ or cheapest_run(self._engine, max_states=_RUN_STATES)[0] == Outcome.OPTIMAL
        )
        self.ignores_final_ = not self.sound_ and (verdict.sound is False or not self.finishes_)
        if self.ignores_final_:
            self._engine = Engine(self.net_, ignore_final=True)
        self.summary_ = f"{len(self.net_.places)} places, {len(self.net_.transitions)} transitions"
        if isinstance(model, ProcessTree) and model.notes:
            self.summary_ += "; mined past the search budget"

        # Settled here, so that a forecast never depends on the others in its batch.
        probe = log.take(np.arange(0, len(log), max(1, len(log) // _PROBED_CASES)))
        self.max_states_ = self._budget(probe, len(log.variants.codes))
        if self.max_states_ < MAX_STATES:
            self.summary_ += "; too hard to align optimally, so trained and asked greedily"
        self.counts_ = self._count(log) if self.trained else _NO_COUNTS
        self._weigh_runs(self.trained and self.ignores_final_)
        markings = self._align_prefixes(probe, self.max_states_).markings()
        chain = explore(self._engine.arrays, self._policy(_NO_COUNTS), markings)
        self.solvable_ = chain is not None  # else walks from unseen markings are sampled
        return self

    def forecast(self, log: EventLog, rows: Prefixes) -> Forecasts:
        asked, job, prefix, proven = self._align_rows(log, rows)
        markings, marking = _reached(job, prefix)
        seen = states_of(self.counts_.key, markings.key) != NO_STATE
        chances = np.zeros((len(seen), len(self.activities_) + 2))
        sampled = np.zeros(len(seen), np.bool_)
        parts = (seen, self.counts_, True), (~seen, _NO_COUNTS, self.solvable_)
        for part, counts, solve in parts:
            if part.any():
                starts = markings.take(np.flatnonzero(part))
                chances[part], sampled[part] = next_activities(
                    self._engine.arrays, self._policy(counts), starts, solve=solve
                )
        chances[:, -2] += chances[:, -1]  # a walk that gets stuck counts as END
        fallbacks = {
            DEAD_END: (chances[marking, -1] > 0) | (not self.finishes_),
            SEARCH_BUDGET: ~proven,
            SAMPLED: sampled[marking],
            UNSEEN_MARKING: ~seen[marking] & self.trained,
        }
        if self._chain is None:
            return Forecasts(_even_out_ties(chances[:, :-1])[marking], fallbacks)

        prefixes, first, row = np.unique(prefix, return_index=True, return_inverse=True)
        weighed = np.zeros((len(prefixes), len(self.activities_) + 1))
        slot = np.full_like(job.results.prefix_marking, -1)
        slot[prefixes] = np.arange(len(prefixes))
        events = self._outcomes(asked.activities)[asked.variants.codes]
        aligned = states_of(self._chain.key, job.results.prefix_marking)
        forward(self._chain, events, job.offsets, aligned, slot, weighed)
        lost = weighed.sum(axis=1) == 0
        weighed[lost] = chances[marking[first[lost]], :-1]
        fallbacks[UNSEEN_MARKING] &= lost[row]
        fallbacks[SAMPLED] &= lost[row]
        fallbacks[DEAD_END] &= lost[row] | (not self.finishes_)
        return Forecasts(_even_out_ties(weighed / weighed.sum(axis=1)[:, None])[row], fallbacks)

    def locate(self, log: EventLog, rows: Prefixes) -> tuple[MarkingList, Ints, Bools]:
        """The distinct markings, each row's index among them, and whether it is proven optimal."""
        _, job, prefix, proven = self._align_rows(log, rows)
        return *_reached(job, prefix), proven

    def _align_rows(self, log: EventLog, rows: Prefixes) -> tuple[EventLog, Job, Ints, Bools]:
        """The rows' cases, their alignments, each row's prefix in those, and if it is proven."""
        cases, case = np.unique(rows.case, return_inverse=True)
        asked = log if len(cases) == len(log) else log.take(cases)
        job = self._align_prefixes(asked, self.max_states_)
        variant = asked.variants.of_case[case]
        prefix = asked.variants.offsets[variant] + variant + rows.position
        return asked, job, prefix, rows.position < job.results.proven[variant]

    def frequencies(self) -> dict[str, int]:
        """How often each transition fired in training, by its id."""
        fired = np.bincount(self.counts_.choice, self.counts_.cases, len(self.net_.transitions) + 1)
        return {t.id: int(count) for t, count in zip(self.net_.transitions, fired, strict=False)}

    def probabilities(self) -> dict[str, float]:
        """Per transition, its fraction of the training firings that took a token from its inputs.

        This is the chance of a branch, averaged over markings; forecasts use each marking's own.
        """
        fired = self.frequencies()
        taken = [0] * len(self.net_.places)
        for transition in self.net_.transitions:
            for place in dict(transition.inputs):
                taken[place] += fired[transition.id]
        return {
            t.id: fired[t.id] / max(min((taken[p] for p, _ in t.inputs), default=fired[t.id]), 1)
            for t in self.net_.transitions
        }

    def _outcomes(self, labels: Iterable[str | None]) -> Ints:
        column: dict[str | None, int] = {name: i for i, name in enumerate(self.activities_)}
        return np.array([column.get(label, SILENT) for label in labels], np.int64)

    def _policy(self, counts: ChoiceCounts) -> Policy:
        outcomes = self._outcomes(transition.label for transition in self.net_.transitions)
        outcome = np.append(outcomes, len(self.activities_))
        return Policy(outcome, *counts, marking_key(self.net_.final))

    def _weigh_runs(self, wanted: bool) -> None:
        changes = self._engine.arrays.key_change
        self._chain = trained_chain(self._policy(self.counts_), changes) if wanted else None

    def _budget(self, probe: EventLog, events: int) -> int:
        """The search states per trace: `_FEW_STATES` if too many traces would exhaust MAX_STATES.

        A sample is aligned on the small budget, and a few of its failures on the large one.
        """
        if self._engine.blocks is not None:
            return MAX_STATES
        hard_events, most = float(events), max(_MOST_HARD_EVENTS, _MOST_HARD_FRACTION * events)
        for states in (_FEW_STATES, MAX_STATES):
            if hard_events > most:
                lengths = np.diff(probe.variants.offsets)
                failed = self._align_prefixes(probe, states).results.proven <= lengths
                hard_events *= lengths[failed].sum() / max(1, lengths.sum())
                probe = probe.take(np.flatnonzero(failed[probe.variants.of_case])[:_RETRIED_CASES])
        return _FEW_STATES if hard_events > most else MAX_STATES

    def _align_prefixes(self, log: EventLog, max_states: int) -> Job:
        # Saved predictors must spend their budget as they always did.
        query = make_query(UNIT_COSTS, max_states=max_states, prefixes=True)._replace(prunes=False)
        checked = query._replace(check_finishing=not (self.sound_ or self.ignores_final_))
        return run_variants(log, self._engine, checked)

    def _count(self, log: EventLog) -> ChoiceCounts:
        """Count choices in the full alignments of finished cases, or else in prefix alignments."""
        parts, pending = [], np.ones(len(log), np.bool_)
        fully = not self.ignores_final_ and self.max_states_ == MAX_STATES
        if fully:
            cases = np.flatnonzero(log.finished)
            finished = log.take(cases)
            query = make_query(UNIT_COSTS, max_states=MAX_STATES)
            job = run_variants(finished, self._engine, query)
            aligned = job.results.outcome == Outcome.OPTIMAL
            weights = finished.variants.counts * aligned
            parts.append(self._choices(job, weights, weights))
            pending[cases] = ~aligned[finished.variants.of_case]
        if pending.any():
            rest = log.take(np.flatnonzero(pending))
            ends = np.bincount(rest.variants.of_case, rest.finished).astype(np.int64)
            job = self._align_prefixes(rest, self.max_states_)
            if self.ignores_final_ and self.finishes_:
                parts.append(self._choices(job, rest.variants.counts, 0 * ends))
                parts.append(self._closing_choices(job, ends))
            else:
                parts.append(self._choices(job, rest.variants.counts, ends))
            if cases_past := int(ends.sum()) * fully:
                self.summary_ += f"; {cases_past:,} training cases past the search budget"
        key, choice, count = (np.concatenate(column) for column in zip(*parts, strict=True))
        order = np.lexsort((choice, key))
        key, choice = key[order], choice[order]
        first = np.flatnonzero(np.diff(key, prepend=key[:1] ^ 1) | np.diff(choice, prepend=0))
        return ChoiceCounts(key[first], choice[first], np.add.reduceat(count[order], first))

    def _choices(self, job: Job, cases: Ints, ends: Ints) -> ChoiceCounts:
        """Every firing weighted by its variant's cases, and every ending by its finished ones."""
        moves, offsets = job.moves()
        fires = moves[:, 1] >= 0
        run_ends = offsets_of(fires)[offsets]
        fired = moves[fires, 1].astype(np.int64)
        choice = np.insert(fired, run_ends[1:], len(self.net_.transitions))
        offsets = run_ends + np.arange(len(run_ends))
        count = np.repeat(cases, np.diff(offsets))
        count[offsets[1:] - 1] = ends
        key = self._keys(marking_key(self.net_.initial), choice, offsets)
        return ChoiceCounts(key[count > 0], choice[count > 0], count[count > 0])

    def _closing_choices(self, job: Job, ends: Ints) -> ChoiceCounts:
        """Finished cases move silently to the final marking if they can, and else end in place."""
        markings, last = _reached(job, job.offsets[1:] + np.arange(len(ends)))
        cases = np.bincount(last, ends).astype(np.int64)
        starts, cases = markings.take(np.flatnonzero(cases)), cases[cases > 0]
        silently = make_query(max_cost=0, max_states=_CLOSING_STATES)
        runs = Engine(self.net_).runs_to_final(starts, silently)
        choice = np.array([c for run in runs for c in (*run, len(self.net_.transitions))], np.int64)
        lengths = np.array([len(run) + 1 for run in runs], np.int64)
        key = np.repeat(starts.key, lengths) + self._keys(0, choice, offsets_of(lengths))
        return ChoiceCounts(key, choice, np.repeat(cases, lengths))

    def _keys(self, initial: int, choice: Ints, offsets: Ints) -> Ints:
        return keys_before(initial, np.append(self._engine.arrays.key_change, 0)[choice], offsets)

    def to_state(self) -> State:
        net = self.net_
        return {
            "activities": list(self.activities_),
            "places": list(net.places),
            "transitions": [
                [t.id, t.label, [*map(list, t.inputs)], [*map(list, t.outputs)]]
                for t in net.transitions
            ],
            "initial": list(net.initial),
            "final": list(net.final),
            "counts": self.counts_._asdict(),
            "trained": self.trained,
            "sound": self.sound_,
            "finishes": bool(self.finishes_),
            "ignores_final": self.ignores_final_,
            "weighs_runs": self._chain is not None,
            "by_blocks": self._engine.blocks is not None,
            "solvable": self.solvable_,
            "max_states": self.max_states_,
            "summary": self.summary_,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        transitions = tuple(
            Transition(id, label, tuple(map(tuple, inputs)), tuple(map(tuple, outputs)))
            for id, label, inputs, outputs in state["transitions"]
        )
        markings = tuple(state["initial"]), tuple(state["final"])
        net = PetriNet(tuple(state["places"]), transitions, *markings)
        predictor = cls(lambda _: net, trained=state["trained"])
        predictor.activities_, predictor.net_ = tuple(state["activities"]), net
        predictor.sound_, predictor.finishes_ = state["sound"], state["finishes"]
        # Format 1 kept the final marking of every net that could reach it.
        predictor.ignores_final_ = bool(state.get("ignores_final", not predictor.finishes_))
        predictor.solvable_, predictor.summary_ = state["solvable"], state["summary"]
        predictor.max_states_ = min(max(int(state["max_states"]), 1), MAX_STATES)
        predictor.counts_ = _saved_counts(state["counts"], len(transitions) + 1)
        # Format 1 searched in every net, which can break a tie another way.
        blocks = bool(state.get("by_blocks", False))
        predictor._engine = Engine(net, ignore_final=predictor.ignores_final_, blocks=blocks)
        predictor._weigh_runs(bool(state.get("weighs_runs", False)))
        return predictor


def _reached(job: Job, prefix: Ints) -> tuple[MarkingList, Ints]:
    """The distinct markings of these prefixes, and each prefix's index among them."""
    markings, keys = job.markings(), job.results.prefix_marking[prefix]
    used, marking = np.unique(np.searchsorted(markings.key, keys), return_inverse=True)
    return markings.take(used), marking


def _saved_counts(state: State, choices: int) -> ChoiceCounts:
    key = saved_array(state["key"], np.int64, None)
    choice = saved_array(state["choice"], np.int64, len(key), within=range(choices))
    # With a choice twice, a marking could have more of them than the walks have room for.
    if not np.where(key[1:] == key[:-1], choice[1:] > choice[:-1], key[1:] > key[:-1]).all():
        raise ValueError("the counts of choices are out of order")
    cases = saved_array(state["cases"], np.int64, len(key), within=POSITIVE)
    return ChoiceCounts(key, choice, cases)


def _even_out_ties(chances: Floats) -> Floats:
    """Make the outcomes of a row that tie equal. Rounding parts them, by CPU and by batch.

    >>> _even_out_ties(np.array([[0.1 + 0.2, 0.4, 0.3]])).tolist()
    [[0.3, 0.4, 0.3]]
    """
    order = np.arange(len(chances))[:, None], chances.argsort(axis=1)
    rising, even = chances[order], np.empty_like(chances)
    rising[:, 1:] *= rising[:, 1:] > rising[:, :-1] * (1 + _TIE)
    even[order] = np.maximum.accumulate(rising, axis=1)
    return even
