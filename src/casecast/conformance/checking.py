"""`check`: how well a model and a log agree, and whether the model is sound."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from casecast.conformance.alignments import (
    MAX_STATES,
    Alignments,
    Outcome,
    alignments_of,
    cheapest_run,
    make_query,
    run_variants,
)
from casecast.conformance.engine import Engine
from casecast.conformance.precision import precision
from casecast.conformance.soundness import Soundness, soundness
from casecast.formats.logs import LogLike, as_log
from casecast.models.petri import ProcessModel, as_net
from casecast.support.display import Tabular
from casecast.support.workers import open_workers


@dataclass(frozen=True, eq=False, repr=False)
class Conformance(Tabular):
    """Each value is computed when first asked for. One that passed its budget is None."""

    model: ProcessModel
    alignments: Alignments
    cheapest_run: int | None  # the fewest visible transitions that finish the net

    def __repr__(self) -> str:
        names = ("total_cost", "fitness", "precision", "sound")
        return f"Conformance({', '.join(f'{name}={getattr(self, name)}' for name in names)})"

    @property
    def total_cost(self) -> int | None:
        return self.alignments.total_cost

    @property
    def fitness(self) -> float | None:
        """1 − Σ cost / Σ (trace length + cheapest model run), over cases."""
        bounds = self.fitness_bounds
        return None if bounds is None or self.total_cost is None else bounds[0]

    @property
    def cost_bounds(self) -> tuple[int, int] | None:
        """The least and the most that `total_cost` can be, also where a case passed its budget."""
        if self.cheapest_run is None:
            return None
        variants = self.alignments.log.variants
        worst = (variants.lengths + self.cheapest_run)[:, None]
        least, most = variants.counts @ np.minimum(self.alignments.variant_bounds, worst)
        return int(least), int(most)

    @property
    def fitness_bounds(self) -> tuple[float, float] | None:
        """The least and the most that `fitness` can be."""
        if self.cost_bounds is None or self.cheapest_run is None:
            return None
        log, (least, most) = self.alignments.log, self.cost_bounds
        worst = max(1, len(log.codes) + len(log) * self.cheapest_run)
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
        fits = (self.alignments.outcomes == Outcome.OPTIMAL) & (self.alignments.costs == 0)
        return int(self.alignments.log.variants.counts[fits].sum())

    @cached_property
    def cases(self) -> pl.DataFrame:
        """A row per case: case, events, cost and fitness, the last two null without alignment."""
        log, variant = self.alignments.log, self.alignments.log.variants.of_case
        aligned = pl.Series(self.alignments.outcomes[variant] == Outcome.OPTIMAL)
        cost = pl.when(aligned).then(pl.Series(self.alignments.costs[variant]))
        worst = (pl.col("events") + pl.lit(self.cheapest_run, pl.Int64)).clip(1)
        frame = pl.DataFrame({"case": log.case_ids, "events": log.lengths})
        return frame.with_columns(cost=cost, fitness=1 - cost / worst)

    @cached_property
    def deviations(self) -> pl.DataFrame:
        """Commonest first: kind, activity, cases and moves.

        An `extra` event is one that the model cannot explain (a log move), and a `missing` one
        is a step of the model that the case lacks (a model move).
        """
        weight = pl.Series(self.alignments.log.variants.counts)
        return (
            self.alignments.variant_moves.filter(pl.col("kind").is_in(["log", "model"]))
            .group_by("variant", "kind", "activity")
            .len()
            .with_columns(cases=pl.lit(weight).gather(pl.col("variant")))
            .group_by(pl.col("kind").replace({"log": "extra", "model": "missing"}), "activity")
            .agg(pl.col("cases").sum(), moves=(pl.col("cases") * pl.col("len")).sum())
            .sort("cases", "moves", "kind", "activity", descending=[True, True, False, False])
        )

    def to_polars(self) -> pl.DataFrame:
        return self.cases


def check(
    log: LogLike,
    model: ProcessModel,
    *,
    max_states: int = MAX_STATES,
    threads: int | None = None,
    cluster: Any = None,
) -> Conformance:
    """Align a log with a model at unit costs, searching at most `max_states` states per case.

    `cluster` distributes the variants over a Dask cluster, given by its address or a client.

    >>> from casecast.models.tree import Operator, leaf, node
    >>> from casecast import EventLog
    >>> model = node(Operator.SEQUENCE, leaf("order"), leaf("pay"))
    >>> check(EventLog.from_traces([["order", "pay"], ["order", "fax"]]), model)
    Conformance(total_cost=2, fitness=0.75, precision=1.0, sound=True)
    """
    query = make_query(max_states=max_states)
    log, engine = as_log(log), Engine(as_net(model))
    finishes, shortest = cheapest_run(engine, max_states=max(max_states, MAX_STATES))
    with open_workers(cluster, threads) as workers:
        alignments = alignments_of(log, engine, run_variants(log, engine, query, workers))
    return Conformance(model, alignments, shortest if finishes == Outcome.OPTIMAL else None)
