"""The one table of method names. Nothing heavy is imported until a method is used."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import partial
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from casecast.errors import UsageError
from casecast.support.limits import whole_number

if TYPE_CHECKING:
    from casecast.eventlog.log import EventLog
    from casecast.models.petri import ProcessModel
    from casecast.predictors.protocol import Predictor

TRAINED_NET, UNIFORM_NET, MARKOV, NEURAL = "net, trained", "net, uniform", "Markov", "neural"
OURS = "casecast"
UNIFORM = "-uniform"
MIN_PLACES, MAX_PLACES = 3, 500  # of an automaton


@dataclass(frozen=True)
class Recipe:
    """A function or class of this package, by name, with the keywords that it is given."""

    target: str
    settings: Mapping[str, Any] = field(default_factory=dict)
    seeded: bool = False

    def load(self, seed: int = 0) -> "partial[Any]":
        seeds = {"seed": seed} if self.seeded else {}
        return partial(resolve_name(f"casecast.{self.target}"), **self.settings, **seeds)


_PAPER_MINERS = {
    "flower": Recipe("discovery.flower:discover_flower"),
    "im": Recipe("discovery.inductive.miner:discover_inductive"),
    "imf20": Recipe("discovery.inductive.miner:discover_inductive", {"noise": 0.2}),
    "imf50": Recipe("discovery.inductive.miner:discover_inductive", {"noise": 0.5}),
    "heuristics": Recipe("discovery.heuristics:discover_heuristics"),
    "split": Recipe("discovery.split.miner:discover_split"),
    "ilp": Recipe("discovery.ilp.miner:discover_ilp"),
    "etm": Recipe("discovery.evolutionary.miner:discover_evolutionary", seeded=True),
}
MINERS = {
    **_PAPER_MINERS,
    "automaton": Recipe("predictors.automaton.miner:discover_automaton", seeded=True),
}


@dataclass(frozen=True)
class Method:
    """A way to forecast. A net's recipe is its miner; any other recipe is the predictor."""

    family: str
    recipe: Recipe
    reads_attributes: bool = False

    @property
    def is_net(self) -> bool:
        return self.family in (TRAINED_NET, UNIFORM_NET)

    def predictor(
        self,
        seed: int = 0,
        *,
        control_flow_only: bool = False,
        use_columns: Sequence[str] = (),
        ignore_columns: Sequence[str] = (),
        max_places: int | None = None,
    ) -> "Predictor":
        """A new, unfitted predictor. A method that has no use for a keyword ignores it."""
        make = self.recipe.load(seed)
        if max_places is not None and self is METHODS["automaton"]:
            make = partial(make, max_places=max_places)
        if self.is_net:
            return net_predictor(make, trained=self.family == TRAINED_NET)
        if not self.reads_attributes:
            return make()
        return make(
            control_flow_only=control_flow_only,
            use_columns=use_columns,
            ignore_columns=ignore_columns,
        )


def net_predictor(miner: "Callable[[EventLog], ProcessModel]", *, trained: bool) -> "Predictor":
    from casecast.predictors.nets import PetriNetPredictor

    return PetriNetPredictor(miner, trained=trained)


def _predictor(target: str, **settings: str | int) -> Recipe:
    return Recipe(f"predictors.{target}", settings, seeded=True)


def _network(cell: str, layers: int) -> Method:
    return Method(NEURAL, _predictor("neural.predictor:NeuralPredictor", cell=cell, layers=layers))


_PAPER = {
    **{name: Method(TRAINED_NET, miner) for name, miner in _PAPER_MINERS.items()},
    **{name + UNIFORM: Method(UNIFORM_NET, miner) for name, miner in _PAPER_MINERS.items()},
    "markov1": Method(MARKOV, Recipe("predictors.markov:MarkovPredictor", {"order": 1})),
    "markov2": Method(MARKOV, Recipe("predictors.markov:MarkovPredictor", {"order": 2})),
    "akom": Method(MARKOV, _predictor("markov:AkomPredictor")),
    **{cell: _network(cell, 1) for cell in ("rnn", "lstm", "gru")},
    **{f"{cell}3": _network(cell, 3) for cell in ("rnn", "lstm", "gru")},
}

METHODS = {
    **_PAPER,
    "automaton": Method(OURS, _predictor("automaton.predictor:AutomatonPredictor"), True),
    "context": Method(OURS, _predictor("context.predictor:ContextPredictor")),
    "boosted": Method(OURS, _predictor("boosted.predictor:BoostedPredictor"), True),
    "auto": Method(OURS, _predictor("auto.predictor:AutoPredictor"), True),
}

METHOD_SETS = {
    "quick": (
        *("flower", "imf20", "imf20-uniform", "markov1", "akom", "gru"),
        *("automaton", "context", "auto"),
    ),
    "paper": tuple(_PAPER),
    "all": tuple(METHODS),
}


def size_setting(max_places: int | None) -> dict[str, int]:
    """The keyword for `Method.predictor`, if it is given."""
    if max_places is None:
        return {}
    return {"max_places": whole_number(max_places, "max_places", MIN_PLACES, MAX_PLACES)}


def check_size_is_used(max_places: int | None, methods: Iterable[str | None]) -> None:
    if max_places is not None and "automaton" not in methods:
        raise UsageError(
            "`max_places` concerns only automaton; choose it, or leave the option out."
        )


def find_miner(name: str) -> Recipe:
    return MINERS[known_name(name, MINERS, "miner")]


def known_name(name: str, names: Iterable[str], kind: str) -> str:
    """The name as the table spells it.

    >>> known_name(" IMf20", MINERS, "miner")
    'imf20'
    """
    choices, typed = list(names), name.strip().lower()
    if typed in choices:
        return typed
    guess = "".join(
        f"did you mean {close!r}? Or " for close in get_close_matches(typed, choices, 1)
    )
    raise UsageError(f"Unknown {kind} {name!r}; {guess}choose from {', '.join(choices)}.")
