"""The one table of method names. Nothing heavy is imported until a method is used."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import partial
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from casecast.errors import UsageError
from casecast.predictors.settings import naming_settings, parse_method
from casecast.support.limits import whole_number

if TYPE_CHECKING:
    from casecast.eventlog.log import EventLog
    from casecast.models.petri import ProcessModel
    from casecast.predictors.protocol import Predictor

TRAINED_NET, UNIFORM_NET, MARKOV, NEURAL = "net, trained", "net, uniform", "Markov", "neural"
OURS = "casecast"
UNIFORM = "-uniform"
MIN_PLACES, MAX_PLACES = 3, 500  # of an automaton
# Keywords that a method's name or the whole run fixes.
_NO_SETTINGS = ("log", "cell", "seed", "progress", "use_columns", "ignore_columns")


@dataclass(frozen=True)
class Recipe:
    """A function or class of this package, by name, with the keywords that it is given."""

    target: str
    settings: Mapping[str, Any] = field(default_factory=dict)
    seeded: bool = False
    slow: bool = False  # takes seconds even on a small log, so a comparison starts it first

    def load(self, seed: int = 0) -> "partial[Any]":
        seeds = {"seed": seed} if self.seeded else {}
        return partial(resolve_name(f"casecast.{self.target}"), **self.settings, **seeds)

    @property
    def defaults(self) -> dict[str, Any]:
        """The settings that users may give, with their present values."""
        parameters = inspect.signature(self.load()).parameters
        return {name: p.default for name, p in parameters.items() if name not in _NO_SETTINGS}

    def given(self, name: str, settings: Mapping[str, Any]) -> "Recipe":
        """With these settings, which are checked at once. `name` is for messages."""
        if not settings:
            return self
        defaults, recipe = self.defaults, replace(self, settings={**self.settings, **settings})
        if unknown := [key for key in settings if key not in defaults]:
            choices = f"choose from {', '.join(defaults)}" if defaults else "it takes none"
            raise UsageError(f"{name} has no setting {unknown[0]!r}; {choices}.")
        with naming_settings(name, defaults):
            for key, value in settings.items():
                if (is_switch := isinstance(defaults[key], bool)) != isinstance(value, bool):
                    wanted = "true or false" if is_switch else "a number"
                    raise UsageError(f"`{key}` is {value!r}; give {wanted}.")
            if isinstance((make := recipe.load()).func, type):
                make()
            else:  # a miner checks its settings first, and has nothing to do on an empty log
                from casecast.eventlog.log import EventLog

                make(EventLog.from_traces([]))
        return recipe


_PAPER_MINERS = {
    "flower": Recipe("discovery.flower:discover_flower"),
    "im": Recipe("discovery.inductive.miner:discover_inductive"),
    "imf20": Recipe("discovery.inductive.miner:discover_inductive", {"noise": 0.2}),
    "imf50": Recipe("discovery.inductive.miner:discover_inductive", {"noise": 0.5}),
    "heuristics": Recipe("discovery.heuristics:discover_heuristics"),
    "split": Recipe("discovery.split.miner:discover_split"),
    "ilp": Recipe("discovery.ilp.miner:discover_ilp"),
    "etm": Recipe("discovery.evolutionary.miner:discover_evolutionary", seeded=True, slow=True),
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
    name: str = ""  # without settings; `find_method` fills it in

    @property
    def is_net(self) -> bool:
        return self.family in (TRAINED_NET, UNIFORM_NET)

    def miner(self, seed: int = 0) -> "Callable[[EventLog], ProcessModel]":
        return partial(self._mine, seed)

    def _mine(self, seed: int, log: "EventLog") -> "ProcessModel":
        with naming_settings(self.name, self.recipe.defaults):
            return self.recipe.load(seed)(log)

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
        if self.is_net:
            return net_predictor(self.miner(seed), trained=self.family == TRAINED_NET)
        make, own = self.recipe.load(seed), self.recipe.settings
        if max_places is not None and "max_places" in self.recipe.defaults:
            make = partial(make, max_places=own.get("max_places", max_places))
        if not self.reads_attributes:
            return make()
        return make(
            control_flow_only=control_flow_only or own.get("control_flow_only", False),
            use_columns=use_columns,
            ignore_columns=ignore_columns,
        )


def net_predictor(miner: "Callable[[EventLog], ProcessModel]", *, trained: bool) -> "Predictor":
    from casecast.predictors.nets import PetriNetPredictor

    return PetriNetPredictor(miner, trained=trained)


def _predictor(target: str, *, slow: bool = True, **settings: str | int) -> Recipe:
    return Recipe(f"predictors.{target}", settings, seeded=True, slow=slow)


def _network(cell: str, layers: int) -> Method:
    return Method(NEURAL, _predictor("neural.predictor:NeuralPredictor", cell=cell, layers=layers))


_PAPER = {
    **{name: Method(TRAINED_NET, miner) for name, miner in _PAPER_MINERS.items()},
    **{name + UNIFORM: Method(UNIFORM_NET, miner) for name, miner in _PAPER_MINERS.items()},
    "markov1": Method(MARKOV, Recipe("predictors.markov:MarkovPredictor", {"order": 1})),
    "markov2": Method(MARKOV, Recipe("predictors.markov:MarkovPredictor", {"order": 2})),
    "akom": Method(MARKOV, _predictor("markov:AkomPredictor", slow=False)),
    **{cell: _network(cell, 1) for cell in ("rnn", "lstm", "gru")},
    **{f"{cell}3": _network(cell, 3) for cell in ("rnn", "lstm", "gru")},
}

METHODS = {
    **_PAPER,
    "automaton": Method(OURS, _predictor("automaton.predictor:AutomatonPredictor"), True),
    "context": Method(OURS, _predictor("context.predictor:ContextPredictor", slow=False)),
    "boosted": Method(OURS, _predictor("boosted.predictor:BoostedPredictor"), True),
    "auto": Method(OURS, _predictor("auto.predictor:AutoPredictor"), True),
}

# Names that read better before settings.
_ALIASES = {"imf": "imf20", "imf" + UNIFORM: "imf20" + UNIFORM, "markov": "markov1"}

METHOD_SETS = {
    "quick": (
        *("flower", "imf20", "imf20-uniform", "markov1", "akom", "gru"),
        *("automaton", "context", "auto"),
    ),
    "paper": tuple(_PAPER),
    "all": tuple(METHODS),
}
# What the set `paper` changes to match the tools of Tax et al., where that is not the default.
PAPER_SETTINGS = {"ilp": "keep_filtered=false"}


def size_setting(max_places: int | None) -> dict[str, int]:
    """`max_places`, checked, as a keyword for `Method.predictor`; nothing if it is None."""
    if max_places is None:
        return {}
    return {"max_places": whole_number(max_places, "max_places", MIN_PLACES, MAX_PLACES)}


def check_size_is_used(max_places: int | None, methods: Iterable[str | None]) -> None:
    if max_places is not None and "automaton" not in methods:
        raise UsageError(
            "`max_places` concerns only automaton; choose it, or leave the option out."
        )


def find_miner(text: str) -> Recipe:
    name, settings = parse_method(text)
    name = known_name(name, [*MINERS, "imf"], "miner")
    return MINERS[_ALIASES.get(name, name)].given(name, settings)


def find_method(text: str) -> Method:
    """A method with its settings.

    >>> find_method("markov(order=3)").predictor().order
    3
    """
    name, settings = parse_method(text)
    name = known_name(name, [*METHODS, *_ALIASES, *METHOD_SETS], "method")
    if name in METHOD_SETS:
        raise UsageError(f"{name} is a set of methods; give settings to each method by its name.")
    method = METHODS[_ALIASES.get(name, name)]
    return replace(method, name=name, recipe=method.recipe.given(name, settings))


def method_named(text: str) -> Method | None:
    """The row of the table that a name stands for, whatever its settings."""
    head, _, rest = text.partition("(")
    name = head.strip() + rest.rpartition(")")[2].strip()
    return METHODS.get(_ALIASES.get(name, name))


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
