"""`check`: how well a model and a log agree, and whether the model is sound."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from casecast.conformance.alignments import (
    MAX_STATES,
    Alignments,
    Outcome,
    align_variants,
    cheapest_run,
    make_query,
)
from casecast.conformance.deviations import tally, worded_moves
from casecast.conformance.engine import Engine
from casecast.conformance.names import name_notes
from casecast.conformance.precision import precision
from casecast.conformance.prefixes import align_so_far
from casecast.conformance.soundness import Soundness, soundness
from casecast.conformance.unfinished import Unfinished, unfinished
from casecast.eventlog.durations import Duration
from casecast.eventlog.open_cases import CaseRule, marked
from casecast.formats.logs import LogLike, as_log
from casecast.models.binding import bind, notes_on
from casecast.models.bpmn import Bpmn
from casecast.models.petri import ProcessModel, as_net
from casecast.support.arrays import Bools, Ints
from casecast.support.display import Tabular
from casecast.support.names import Names
from casecast.support.wording import counted
from casecast.support.workers import open_workers

_UNALIGNED = {
    Outcome.UNREACHABLE: "The model cannot reach its final marking, so no case has an alignment.",
    Outcome.OVER_BUDGET: "The search passed its budget on {}, whose cost is only bounded; raise"
    " `max_states` to narrow it.",
    Outcome.UNDECIDED: "The cost of {} still open is only bounded, since it is unknown whether the"
    " model can finish from there. A sound model would settle it; a larger budget would not.",
}


@dataclass(frozen=True, eq=False, repr=False)
class Conformance(Tabular):
    """Each value is computed when first asked for. One that passed its budget is None."""

    model: ProcessModel
    alignments: Alignments
    cheapest_run: int | None  # the fewest visible transitions that finish the net
    knows_finished: bool = False  # otherwise a case that stops early may be running
    case_notes: tuple[str, ...] = ()  # what the rule for open cases made of the log

    def __repr__(self) -> str:
        names = ("total_cost", "fitness", "precision", "sound")
        return f"Conformance({', '.join(f'{name}={getattr(self, name)}' for name in names)})"

    @property
    def total_cost(self) -> int | None:
        return self.alignments.total_cost

    @property
    def fitness(self) -> float | None:
        """1 − Σ cost / Σ (trace length + cheapest model run), over cases.

        An open case has no run in its term, since it need not finish.
        """
        bounds = self.fitness_bounds
        return None if bounds is None or self.total_cost is None else bounds[0]

    @property
    def cost_bounds(self) -> tuple[int, int] | None:
        """The least and the most that `total_cost` can be, also where a case passed its budget."""
        if self.cheapest_run is None:
            return None
        bounds = np.minimum(self.alignments.variant_bounds, self._worst[:, None])
        least, most = self.alignments.variants.counts @ bounds
        return int(least), int(most)

    @property
    def fitness_bounds(self) -> tuple[float, float] | None:
        """The least and the most that `fitness` can be."""
        if self.cost_bounds is None:
            return None
        least, most = self.cost_bounds
        worst = max(1, int(self.alignments.variants.counts @ self._worst))
        return 1 - most / worst, 1 - least / worst

    @cached_property
    def precision(self) -> float | None:
        return precision(self.alignments)

    @cached_property
    def soundness(self) -> Soundness:
        return soundness(self.model)

    @property
    def sound(self) -> bool | None:
        return self.soundness.sound

    @property
    def fitting_cases(self) -> int:
        """Those that need no correction, open ones included."""
        return int(self.alignments.variants.counts[self._fits].sum())

    @property
    def open_cases(self) -> int:
        return int(np.sum(~self.alignments.log.finished))

    @property
    def unfinished_cases(self) -> int:
        """Without a rule for open cases: those that fit as far as they go, but stop early."""
        return int(self.alignments.variants.counts[self._stops_early].sum())

    @property
    def unaligned_notes(self) -> list[str]:
        """Why some cases have no alignment, and what helps."""
        counts = {outcome: self.alignments.count(outcome) for outcome in _UNALIGNED}
        return [_UNALIGNED[why].format(counted(n, "case")) for why, n in counts.items() if n]

    @property
    def notes(self) -> list[str]:
        """On open cases, on how the model was read, and on names that do not match."""
        names = name_notes(self.alignments.net.labels, self.alignments.log.activities)
        return [*self.case_notes, *notes_on(self.model), *names]

    @cached_property
    def cases(self) -> pl.DataFrame:
        """A row per case: case, events, cost, fitness, status and open.

        The status is "fits", "deviates" or "unfinished". It is null, as cost and fitness are,
        without an alignment.
        """
        log, variant = self.alignments.log, self.alignments.variants.of_case
        aligned = pl.Series(self.alignments.outcomes[variant] == Outcome.OPTIMAL)
        cost = pl.when(aligned).then(pl.Series(self.alignments.costs[variant]))
        worst = None if self.cheapest_run is None else pl.Series(self._worst[variant].clip(1))
        status = pl.Series(["deviates", "fits", "unfinished"])[self._fits + 2 * self._stops_early]
        return pl.DataFrame({"case": log.case_ids, "events": log.lengths}).with_columns(
            cost=cost,
            fitness=1 - cost / pl.lit(worst, pl.Int64),
            status=pl.when(aligned).then(status.gather(variant)),
            open=~log.finished,
        )

    @cached_property
    def deviations(self) -> pl.DataFrame:
        """Commonest first: kind, activity, cases, moves, deviation and one_of.

        An `extra` event is one that the model cannot explain (a log move), and a `missing` one
        is a step of the model that the case lacks (a model move). `deviation` says so in words.
        Where any of several activities would do, `one_of` lists them, and `activity` is the first.
        """
        return self.tally(if_finished=False).drop("variants")

    @cached_property
    def if_finished(self) -> pl.DataFrame:
        """Like `deviations`, but these are none if their cases are still running."""
        return self.tally(if_finished=True).drop("variants")

    @cached_property
    def moves(self) -> pl.DataFrame:
        """The rows of `alignments.to_polars()`, with deviation, if_finished, status and open.

        With a BPMN diagram, `transition` is the id of its element, and silent moves are left out.
        """
        moves = self.alignments.per_case(self.variant_moves.drop("subject", "one_of"))
        counts = np.diff(self.alignments.offsets)[self.alignments.variants.of_case]
        case = np.repeat(np.arange(len(counts)), counts)
        moves = moves.hstack(self.cases.select("status", "open")[case])
        if not isinstance(self.model, Bpmn):
            return moves
        elements = {t.id: t.element for t in self.alignments.net.transitions if t.element}
        return moves.filter(pl.col("kind") != "silent").with_columns(
            pl.col("transition").replace(elements), step=pl.int_range(1, pl.len() + 1).over("case")
        )

    def to_polars(self) -> pl.DataFrame:
        return self.cases

    def tally(self, *, if_finished: bool) -> pl.DataFrame:
        """`deviations` or `if_finished`, with the `variants` that have each."""
        return tally(self.alignments, self.variant_moves.filter(if_finished=if_finished))

    @cached_property
    def variant_moves(self) -> pl.DataFrame:
        return worded_moves(self.alignments, self._unfinished)

    @property
    def _fits(self) -> Bools:
        return (self.alignments.outcomes == Outcome.OPTIMAL) & (self.alignments.costs == 0)

    @property
    def _worst(self) -> Ints:
        """Per variant, the cost if no event were explained."""
        aligned = self.alignments
        return aligned.variants.lengths + (self.cheapest_run or 0) * ~aligned.is_prefix

    @property
    def _stops_early(self) -> Bools:
        return np.zeros_like(self._fits) if self._unfinished is None else self._unfinished.variants

    @cached_property
    def _unfinished(self) -> Unfinished | None:
        if self.knows_finished or not self.alignments.costs.any():
            return None
        return unfinished(self.alignments, sound=bool(self.sound))


def check(
    log: LogLike,
    model: ProcessModel,
    *,
    silent: Names = (),
    ends_with: Names = (),
    finished: str | None = None,
    finished_after: Names = (),
    all_finished: bool = False,
    dormant_after: Duration | None = None,
    max_states: int = MAX_STATES,
    threads: int | None = None,
    cluster: Any = None,
) -> Conformance:
    """Align a log with a model at unit costs, searching at most `max_states` states per case.

    Args:
        silent: steps of the model that leave no event.
        ends_with, finished, finished_after, all_finished, dormant_after: the rule for open cases,
            as in `train`. An open case gets a prefix alignment. Without a rule none is inferred:
            every case counts in full, and what it lacks at its end is listed in `if_finished`.
        cluster: distributes the variants over a Dask cluster, given by its address or a client.

    >>> from casecast.models.tree import Operator, leaf, node
    >>> from casecast import EventLog
    >>> model = node(Operator.SEQUENCE, leaf("order"), leaf("pay"))
    >>> check(EventLog.from_traces([["order", "pay"], ["order", "fax"]]), model)
    Conformance(total_cost=2, fitness=0.75, precision=1.0, sound=True)
    >>> check(EventLog.from_traces([["order", "pay"], ["order"]]), model, ends_with="pay").fitness
    1.0
    """
    query = make_query(max_states=max_states)
    rule = CaseRule(
        ends_with, finished, dormant_after, finished_after=finished_after, all_finished=all_finished
    )
    given = as_log(log)
    model = bind(model, given.activities, silent)
    engine = Engine(as_net(model))
    log = marked(given, rule, infer=False)
    if all_finished:
        log = replace(log, finished=np.ones(len(log), np.bool_))
    finishes, shortest = cheapest_run(engine, max_states=max(max_states, MAX_STATES))
    with open_workers(cluster, threads) as workers:
        if finishes == Outcome.UNREACHABLE:
            alignments = align_variants(log, engine, query, workers)
        else:
            alignments = align_so_far(log, model, engine, max_states, workers)
    return Conformance(
        model,
        alignments,
        shortest if finishes == Outcome.OPTIMAL else None,
        knows_finished=rule.tells_finished or all_finished or not log.finished.all(),
        case_notes=log.notes[len(given.notes) :],
    )
