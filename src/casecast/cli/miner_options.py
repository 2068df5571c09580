"""The miners' parameters as flags. A flag has the name of its miner's keyword."""

import inspect
from dataclasses import asdict, dataclass
from functools import partial
from typing import Annotated, Any, Literal

from cyclopts import Group, Parameter

from casecast.errors import UsageError
from casecast.predictors.catalog import MINERS, find_miner

_INDUCTIVE = Parameter(group=Group.create_ordered("Inductive Miner (im, imf20, imf50)"))
_HEURISTICS = Parameter(group=Group.create_ordered("Heuristics Miner (heuristics)"))
_SPLIT = Parameter(group=Group.create_ordered("Split Miner (split)"))
_ILP = Parameter(group=Group.create_ordered("ILP Miner (ilp)"))
_EVOLUTIONARY = Parameter(group=Group.create_ordered("Evolutionary Tree Miner (etm)"))
_AUTOMATON = Parameter(group=Group.create_ordered("Automaton (automaton)"))
_SWITCH = Parameter(negative=None, negative_bool="no-")


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class MinerOptions:
    """What is left out keeps the miner's default.

    Args:
        noise: Where no cut is found, ignore edges rarer than this fraction of their source's
            strongest.
        concurrent_activity: Set an activity in parallel with the rest if removing it exposes a cut.
            Default: on.
        dependency: The least dependency measure of an edge; ilp takes it too. Default: 0.9.
        self_loop: The least measure of an activity that directly repeats. Default: 0.9.
        short_loop: The least measure of two activities that alternate. Default: 0.9.
        relative_to_best: How far an edge's measure may lie below the best of its source. Default:
            0.05.
        long_distance: Add long-distance dependencies of at least this measure. Default: none.
        min_count: How often an edge must be seen to pass a threshold. Default: 1.
        all_connected: Put every activity on a path from start to end. Default: on.
        epsilon: Two activities are concurrent if their two orders differ by less than this
            fraction. Default: 0.1.
        eta: Keep edges more frequent than this quantile of the strongest ones; 0 keeps all.
            Default: 0.4.
        parallel_self_loops: Let activities that directly repeat be concurrent with others. Default:
            off.
        alpha: How much rare behaviour to keep; at 1 the net replays every case. Without it 0.5,
            or 0.2 on a log where that passes the miner's limits.
        keep_filtered: Let the activities that the filter removed happen at any time. Default: on.
        generations: How many to breed; the original miner takes 1000. Default: 100.
        variants: How many variants to score candidates on, or `all`. Default: 60.
        population: Trees per generation. Default: 20.
        elite: How many of the best trees survive unchanged. Default: 5.
        crossover: The chance that two selected trees swap subtrees. Default: 0.25.
        guided: The chance that a mutation follows the tree's alignments. Default: 0.75.
        weights: Four numbers, for fitness, precision, generalisation and simplicity. Default: 10 5
            1 1.
        max_nodes: The size of the largest tree. Default: 120.
        max_places: The most places; fewer give a smaller diagram and worse forecasts. Default: 60.
    """

    noise: Annotated[float | None, _INDUCTIVE] = None
    concurrent_activity: Annotated[bool | None, _INDUCTIVE, _SWITCH] = None
    dependency: Annotated[float | None, _HEURISTICS] = None
    self_loop: Annotated[float | None, _HEURISTICS] = None
    short_loop: Annotated[float | None, _HEURISTICS] = None
    relative_to_best: Annotated[float | None, _HEURISTICS] = None
    long_distance: Annotated[float | None, _HEURISTICS] = None
    min_count: Annotated[int | None, _HEURISTICS] = None
    all_connected: Annotated[bool | None, _HEURISTICS, _SWITCH] = None
    epsilon: Annotated[float | None, _SPLIT] = None
    eta: Annotated[float | None, _SPLIT] = None
    parallel_self_loops: Annotated[bool | None, _SPLIT, _SWITCH] = None
    alpha: Annotated[float | None, _ILP] = None
    keep_filtered: Annotated[bool | None, _ILP, _SWITCH] = None
    generations: Annotated[int | None, _EVOLUTIONARY] = None
    variants: Annotated[int | Literal["all"] | None, _EVOLUTIONARY] = None
    population: Annotated[int | None, _EVOLUTIONARY] = None
    elite: Annotated[int | None, _EVOLUTIONARY] = None
    crossover: Annotated[float | None, _EVOLUTIONARY] = None
    guided: Annotated[float | None, _EVOLUTIONARY] = None
    weights: Annotated[tuple[float, float, float, float] | None, _EVOLUTIONARY] = None
    max_nodes: Annotated[int | None, _EVOLUTIONARY] = None
    max_places: Annotated[int | None, _AUTOMATON] = None

    def load(self, miner: str, seed: int, **more: Any) -> "partial[Any]":
        """The named miner with these parameters. Another miner's parameter is refused."""
        given = {name: value for name, value in asdict(self).items() if value is not None}
        given |= {name: value for name, value in more.items() if value}
        discover = find_miner(miner).load(seed)
        for name in given:
            if not _takes(discover, name):
                owners = [key for key, recipe in MINERS.items() if _takes(recipe.load(), name)]
                raise UsageError(
                    f"--{name.replace('_', '-')} is no parameter of {miner};"
                    f" leave it out, or choose --miner {' or '.join(owners)}."
                )
        return partial(discover, **given)


def _takes(discover: "partial[Any]", keyword: str) -> bool:
    return keyword in inspect.signature(discover).parameters


DEFAULT_MINER_OPTIONS = MinerOptions()
