"""Optimal alignments of whole traces and of prefixes (Tax et al., Section 4.1)."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum, auto
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from casecast.conformance import search
from casecast.conformance.batch import NO_BOUND
from casecast.conformance.engine import Engine
from casecast.conformance.jobs import Job
from casecast.conformance.search import Query
from casecast.errors import InputError, LimitError, UsageError
from casecast.eventlog.log import EventLog
from casecast.eventlog.variants import Variants
from casecast.formats.logs import LogLike, as_log
from casecast.models.binding import bind
from casecast.models.petri import Marking, PetriNet, ProcessModel, as_net
from casecast.support.arrays import Bools, Ints, ranges
from casecast.support.display import ShownAsHtml, Tabular
from casecast.support.names import Names
from casecast.support.workers import Threads, Workers

MAX_STATES = 2_000_000
MAX_MOVE_COST = 100_000
_MOST_STATES = 2**29  # the heap has 30 bits for a state's number


class Outcome(IntEnum):
    OPTIMAL = search.FOUND
    CUT_OFF = search.CUT_OFF  # every alignment costs more than `max_cost`
    UNREACHABLE = search.UNREACHABLE  # the net cannot reach its final marking
    OVER_BUDGET = search.OVER_BUDGET
    UNDECIDED = auto()  # a cheaper prefix alignment ends where the net may never finish


@dataclass(frozen=True)
class MoveCosts:
    """What a log move and a visible model move cost. Other moves are free."""

    log: int = 1
    model: int = 1

    def __post_init__(self) -> None:
        for cost in (self.log, self.model):
            if not isinstance(cost, int | np.integer) or not 1 <= cost <= MAX_MOVE_COST:
                raise UsageError(
                    f"A move cannot cost {cost!r}; give a whole number from 1 to {MAX_MOVE_COST:,}."
                )


UNIT_COSTS = MoveCosts()


class Move(NamedTuple):
    activity: str | None  # the event's; None in a model move
    transition: str | None  # the transition's id; None in a log move
    label: str | None  # the transition's; None when it is silent

    @property
    def kind(self) -> str:
        """One of "sync", "log", "model" and "silent"."""
        if self.activity is not None:
            return "log" if self.transition is None else "sync"
        return "silent" if self.label is None else "model"


@dataclass(frozen=True)
class Alignment(ShownAsHtml):
    cost: int
    moves: tuple[Move, ...]
    marking: Marking  # after the last move


@dataclass(frozen=True, eq=False, repr=False)
class Alignments(Tabular):
    """An alignment per variant of a log; `alignments[case]` gives one case's, by its index."""

    log: EventLog
    net: PetriNet
    outcomes: Ints  # an Outcome per variant
    costs: Ints  # per variant; 0, with no moves, unless it is OPTIMAL
    offsets: Ints  # variant v's moves are offsets[v]:offsets[v + 1] of the next two
    events: Ints  # the move's position in the trace; -1 in a model move
    transitions: Ints  # the move's index in `net.transitions`; -1 in a log move
    variants: Variants  # the log's, but open cases are apart if they were aligned as prefixes
    is_prefix: Bools  # per variant
    bounds: Ints  # per variant: what its search proved, as in `variant_bounds`

    def __len__(self) -> int:
        return len(self.log)

    def __repr__(self) -> str:
        return f"Alignments({len(self)} cases, cost {self.total_cost}, {self.unaligned} unaligned)"

    @cached_property
    def unaligned(self) -> int:
        """How many cases have no alignment; `outcomes` says why."""
        return len(self) - self.count(Outcome.OPTIMAL)

    @property
    def total_cost(self) -> int | None:
        """The sum over cases, or None if any case has no alignment."""
        return None if self.unaligned else int(self.costs @ self.variants.counts)

    @cached_property
    def variant_bounds(self) -> Ints:
        """Per variant, the least and the most that it can cost; NO_BOUND if no run was found."""
        is_exact = self.outcomes == Outcome.OPTIMAL
        return np.where(is_exact[:, None], self.costs[:, None], self.bounds)

    @cached_property
    def move_variants(self) -> Ints:
        """Per move, its variant."""
        return np.repeat(np.arange(len(self.variants)), np.diff(self.offsets))

    @cached_property
    def is_missing(self) -> Bools:
        """Per move, whether it is a visible model move."""
        visible = np.array([*(t.label is not None for t in self.net.transitions), False])
        return (self.events < 0) & visible[self.transitions]

    def count(self, outcome: Outcome) -> int:
        """How many cases have it."""
        return int(self.variants.counts[self.outcomes == outcome].sum())

    def __getitem__(self, case: int) -> Alignment | None:
        return self.of_variant(self.variants.of_case[case])

    def of_variant(self, variant: int) -> Alignment | None:
        if self.outcomes[variant] != Outcome.OPTIMAL:
            return None
        span = slice(self.offsets[variant], self.offsets[variant + 1])
        trace = [self.log.activities[code] for code in self.variants.trace(variant)]
        moves, marking = [], self.net.initial
        for event, number in zip(self.events[span], self.transitions[span], strict=True):
            activity = trace[event] if event >= 0 else None
            if number < 0:
                moves.append(Move(activity, None, None))
            else:
                transition = self.net.transitions[number]
                moves.append(Move(activity, transition.id, transition.label))
                marking = self.net.fire(marking, transition)
        return Alignment(int(self.costs[variant]), tuple(moves), marking)

    def to_polars(self) -> pl.DataFrame:
        """A row per case and move: case, step, kind (see `Move`), activity and transition."""
        return self.per_case(self.variant_moves)

    def per_case(self, variant_moves: pl.DataFrame) -> pl.DataFrame:
        """Rows like those of `variant_moves`, repeated for each case, with its id and the step."""
        variant = self.variants.of_case
        counts = np.diff(self.offsets)[variant]
        moves = variant_moves[ranges(self.offsets[variant], counts)].drop("variant")
        case = self.log.case_ids.gather(np.repeat(np.arange(len(self)), counts))
        return pl.DataFrame({"case": case, "step": ranges(1, counts)}).hstack(moves)

    @cached_property
    def variant_moves(self) -> pl.DataFrame:
        """A row per variant and move."""
        variants, events, transitions = self.variants, self.events, self.net.transitions
        variant = self.move_variants
        # Index -1 picks the extra last entry of each of these.
        codes = np.append(variants.codes, -1)
        names = pl.Series([*self.log.activities, None], dtype=pl.String)
        labels = pl.Series([*(t.label for t in transitions), None], dtype=pl.String)
        ids = pl.Series([*(t.id for t in transitions), None], dtype=pl.String)
        name = names.gather(codes[np.where(events < 0, -1, variants.offsets[variant] + events)])
        kind = np.select([self.is_missing, events < 0, self.transitions >= 0], [0, 1, 2], 3)
        columns = {
            "variant": variant,
            "kind": pl.Series(["model", "silent", "sync", "log"]).gather(kind),
            "activity": name.fill_null(labels.gather(self.transitions)),
            "transition": ids.gather(self.transitions),
        }
        return pl.DataFrame(columns)


def align(
    log: LogLike,
    model: ProcessModel,
    *,
    silent: Names = (),
    costs: MoveCosts = UNIT_COSTS,
    max_cost: int | None = None,
    max_states: int = MAX_STATES,
    threads: int | None = None,
) -> Alignments:
    """Explain each case by a cheapest run of the model from its initial to its final marking.

    Ties break the same way on every run. A case gets no alignment, and is counted in
    `unaligned`, when all cost more than `max_cost`, when the search passes `max_states` states
    for it or plainly would, or when the final marking cannot be reached. The steps in `silent`
    leave no event.

    >>> from casecast.models.tree import Operator, leaf, node
    >>> model = node(Operator.SEQUENCE, leaf("order"), leaf("pay"))
    >>> alignments = align(EventLog.from_traces([["order", "pay"], ["order", "fax"]]), model)
    >>> alignments.total_cost, [move.kind for move in alignments[1].moves]
    (2, ['sync', 'log', 'model'])
    """
    query = make_query(costs, max_cost=max_cost, max_states=max_states)
    log = as_log(log)
    engine = Engine(as_net(bind(model, log.activities, silent)))
    return align_variants(log, engine, query, Threads(threads))


def align_prefix(
    model: ProcessModel,
    prefix: Sequence[str],
    *,
    costs: MoveCosts = UNIT_COSTS,
    max_cost: int | None = None,
    max_states: int = MAX_STATES,
) -> Alignment | None:
    """Explain a running case at minimum cost, or give None if that is above `max_cost`.

    The final marking stays reachable. Among the cheapest, the alignment has the fewest silent
    moves, with transitions tried in the net's order; it never ends in a model move.

    >>> from casecast.models.tree import Operator, leaf, node
    >>> align_prefix(node(Operator.SEQUENCE, leaf("order"), leaf("pay")), ["order", "fax"]).cost
    1
    """
    query = make_query(costs, max_states=max_states, prefixes=True)
    log, engine = EventLog.from_traces([prefix]), Engine(as_net(bind(model, prefix)))
    finishes, _ = cheapest_run(engine, max_states=max_states)
    if finishes == Outcome.UNREACHABLE:
        raise InputError("The net cannot reach its final marking; check both of its markings.")
    job = run_variants(log, engine.trimmed, query)
    if finishes != Outcome.OPTIMAL or job.results.proven[0] <= len(prefix):
        raise LimitError(
            "The search could not prove an alignment of the prefix cheapest and able to finish;"
            f" raise `max_states` above {max_states:,}, or check that the net is bounded."
        )
    cut_off = max_cost is not None and job.results.cost[0] > max_cost
    return None if cut_off else alignments_of(log, engine, job)[0]


def cheapest_run(engine: Engine, *, max_states: int = MAX_STATES) -> tuple[Outcome, int]:
    """Whether the net can finish, and with how few visible transitions."""
    query = make_query(max_states=max_states)
    results = engine.run(np.empty(0, np.int32), np.zeros(2, np.int64), query, Threads(1)).results
    return Outcome(results.outcome[0]), int(results.cost[0])


def make_query(
    costs: MoveCosts = UNIT_COSTS,
    *,
    max_cost: int | None = None,
    max_states: int = MAX_STATES,
    prefixes: bool = False,
    check_finishing: bool = True,
) -> Query:
    if max_states < 1:
        raise UsageError(f"Cannot search {max_states} states; give `max_states` 1 or more.")
    if max_cost is not None and max_cost < 0:
        raise UsageError(f"No alignment costs {max_cost}; give `max_cost` 0 or more.")
    return Query(
        log_cost=int(costs.log),
        model_cost=int(costs.model),
        max_cost=NO_BOUND if max_cost is None else min(int(max_cost), NO_BOUND),
        max_states=min(int(max_states), _MOST_STATES),
        prefixes=prefixes,
        fewest_silent=prefixes,
        check_finishing=prefixes and check_finishing,
        prunes=True,
    )


def run_variants(
    log: EventLog, engine: Engine, query: Query, workers: Workers | None = None
) -> Job:
    labels = np.array([engine.code.get(activity, -1) for activity in log.activities], np.int32)
    return engine.run(labels[log.variants.codes], log.variants.offsets, query, workers or Threads())


def align_variants(
    log: EventLog, engine: Engine, query: Query, workers: Workers | None = None
) -> Alignments:
    return alignments_of(log, engine, run_variants(log, engine, query, workers))


def alignments_of(log: EventLog, engine: Engine, job: Job) -> Alignments:
    moves, offsets = job.moves()
    outcomes, costs = job.results.outcome, job.results.cost
    bounds = np.column_stack((job.results.lower, job.results.upper))
    steps = offsets, moves[:, 0], moves[:, 1]
    is_prefix = np.full(len(costs), len(job.results.prefix_marking) > 0)
    return Alignments(log, engine.net, outcomes, costs, *steps, log.variants, is_prefix, bounds)
