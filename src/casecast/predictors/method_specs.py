"""Turning what the user named (methods, models, miners, predictors) into things to fit."""

import copy
import inspect
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pkgutil import resolve_name
from typing import Any, cast

from casecast.errors import InputError, UsageError
from casecast.eventlog.log import EventLog
from casecast.models.binding import bind
from casecast.models.foreign import from_pm4py
from casecast.models.petri import ProcessModel
from casecast.predictors import catalog
from casecast.predictors.catalog import METHOD_SETS, TRAINED_NET, UNIFORM, UNIFORM_NET
from casecast.predictors.protocol import Predictor
from casecast.predictors.restricted import restricted
from casecast.predictors.settings import parse_method, split_methods

OWN, CLASSIFIER = "own", "scikit-learn"
Miner = Callable[[EventLog], ProcessModel]
Method = str | Miner | ProcessModel | Predictor | Callable[[], Predictor]
Methods = Method | Iterable[Method] | Mapping[str, Method]


@dataclass(frozen=True)
class MethodSpec:
    """One row of the ranking. `make` takes a seed, and gives a net's miner or else a predictor."""

    name: str
    family: str
    make: Callable[[int], Any]
    fit_key: str  # methods with the same value use one discovered net
    built_in: bool = False
    may_have_seen_test: bool = False
    method: catalog.Method | None = None  # if it is one of ours, under whatever name
    preset: str = ""  # the settings that a set gave it, which its name does not show

    @property
    def is_net(self) -> bool:
        return self.family in (TRAINED_NET, UNIFORM_NET)

    @property
    def is_slow(self) -> bool:
        return self.method is not None and self.method.recipe.slow

    def predictor(self, seed: int, miner: Miner | None = None) -> Predictor:
        """A new, unfitted predictor. A net may be given another miner in place of its own."""
        if not self.is_net:
            return self.make(seed)
        return catalog.net_predictor(miner or self.make(seed), trained=self.family == TRAINED_NET)


def method_specs(
    methods: Methods, nets: Mapping[str, ProcessModel], settings: Mapping[str, Any] = {}
) -> list[MethodSpec]:
    """`methods` is a comma-separated string, a list of names and objects, or a mapping of names.

    `settings` say which attributes may be read.
    """
    named: Iterable[tuple[str | None, Any]]
    if isinstance(methods, str):
        named = [(None, name) for name in split_methods(methods)]
    elif isinstance(methods, Mapping):
        named = methods.items()
    else:
        methods = from_pm4py(methods)
        # A pipeline or a forest can be iterated too.
        several = isinstance(methods, Iterable) and not hasattr(methods, "fit")
        named = [(None, item) for item in (cast(Any, methods) if several else [methods])]
    found: list[MethodSpec] = []
    for name, method in [*named, *nets.items()]:
        for spec in _resolve(name, method, settings):
            if not (spec.built_in and any(c.name == spec.name and c.built_in for c in found)):
                found.append(spec)
    if repeated := [name for name, count in Counter(c.name for c in found).items() if count > 1]:
        raise UsageError(
            f"Two methods are called {repeated[0]!r}; name each, as in methods={{'mine': ...}}."
        )
    return found


def single_spec(method: Method, settings: Mapping[str, Any] = {}) -> MethodSpec:
    """One method. Of a given model's two rows in a comparison, this is the trained one."""
    specs = method_specs(method if isinstance(method, str) else [method], {}, settings)
    specs = [s for s in specs if not (s.may_have_seen_test and s.family == UNIFORM_NET)]
    if len(specs) != 1:
        raise UsageError(f"`method` names {len(specs)} methods; give one, such as auto.")
    return specs[0]


def names_code(method: str) -> bool:
    """Whether a method is written as `module:name`, so that loading it runs the user's code."""
    return ":" in method.partition("(")[0]


def _resolve(name: str | None, method: Any, settings: Mapping[str, Any]) -> list[MethodSpec]:
    if isinstance(method, str):
        text = method.strip()
        if names_code(text):
            return _own(name or text, _imported(text), settings)
        members = METHOD_SETS.get(text.lower())
        if members is None:
            return [_built_in(name, text, settings)]
        presets = catalog.PAPER_SETTINGS if text.lower() == "paper" else {}
        return [_member(m, presets.get(m.removesuffix(UNIFORM), ""), settings) for m in members]
    plain = method.func if isinstance(method, partial) else method
    return _own(name or getattr(plain, "__name__", None) or type(plain).__name__, method, settings)


def _member(name: str, preset: str, settings: Mapping[str, Any]) -> MethodSpec:
    """A method of a set keeps its plain name."""
    spec = _built_in(None, f"{name}({preset})" if preset else name, settings)
    return replace(spec, name=name, preset=preset)


def _built_in(name: str | None, text: str, settings: Mapping[str, Any]) -> MethodSpec:
    method = catalog.find_method(text)
    head, opened, rest = text.partition("(")
    key = head.strip().lower() + opened + rest
    make = method.miner if method.is_net else partial(method.predictor, **settings)
    fit_key, built_in = key.replace(UNIFORM, ""), name in (None, key)
    return MethodSpec(name or key, method.family, make, fit_key, built_in, method=method)


def _imported(text: str) -> Any:
    target, settings = parse_method(text)
    try:
        thing = resolve_name(target)
        if not settings:
            return thing
        if isinstance(thing, type):
            return thing(**settings)
        inspect.signature(thing).bind_partial(**settings)
        return partial(thing, **settings)
    except (Exception, SystemExit) as error:  # importing runs the user's code
        cause = f"{type(error).__name__}: {error}"
        raise UsageError(
            f"Cannot load {text} ({cause}); write it as module:name or module:name(setting=1)."
        ) from error


def _own(name: str, thing: Any, settings: Mapping[str, Any]) -> list[MethodSpec]:
    fit_key, thing = f"own {name}", from_pm4py(thing)
    if _is_estimator(thing):
        from casecast.predictors.classifier import ClassifierPredictor

        if isinstance(thing, type) and not _makes_predictors(thing):
            raise UsageError(f"{name} needs settings; give an instance of it.")
        make = partial(ClassifierPredictor, thing() if isinstance(thing, type) else thing, settings)
        make()  # refuses a regressor at once
        return [MethodSpec(name, CLASSIFIER, make, fit_key)]
    if isinstance(thing, ProcessModel) and not isinstance(thing, type):
        miner = partial(_given, thing)
        return [
            MethodSpec(name + suffix, family, lambda _: miner, fit_key, may_have_seen_test=True)
            for suffix, family in (("", TRAINED_NET), (UNIFORM, UNIFORM_NET))
        ]
    if isinstance(thing, Predictor) and not isinstance(thing, type):
        return [MethodSpec(name, OWN, lambda _: restricted(_copy(thing), settings), fit_key)]
    if not callable(thing):
        raise UsageError(
            f"{name} is no method; give a miner (log to model), a model, a classifier, or a"
            " predictor with fit(log) and predict(log, rows)."
        )
    if _makes_predictors(thing):
        return [MethodSpec(name, OWN, lambda _: restricted(thing(), settings), fit_key)]
    if isinstance(thing, type):
        raise UsageError(f"{name} needs settings; give an instance of it.")
    return [MethodSpec(name, TRAINED_NET, lambda _: partial(_mined, thing), fit_key)]


def _is_estimator(thing: Any) -> bool:
    """Of scikit-learn's kind. A predictor may have its base class, but is asked about rows."""
    if not hasattr(thing, "get_params") or not hasattr(thing, "predict"):
        return hasattr(thing, "get_params")  # some gain `predict` only when they are fitted
    parameters = inspect.signature(thing.predict).parameters.values()
    needed = [p for p in parameters if p.default is p.empty and p.kind is p.POSITIONAL_OR_KEYWORD]
    return sum(p.name != "self" for p in needed) < 2


def _mined(miner: Miner, log: EventLog) -> ProcessModel:
    return from_pm4py(miner(log))


def _copy(predictor: Predictor) -> Predictor:
    try:
        return copy.deepcopy(predictor)
    except TypeError as error:
        raise UsageError(
            f"Training fits a copy of your predictor, and cannot make one ({error}); create "
            "such parts in fit, or define __deepcopy__."
        ) from None


def _makes_predictors(thing: Callable[..., Any]) -> bool:
    """Whether it can be called with nothing, like a predictor's class, and is no miner."""
    signature = inspect.signature(thing)
    try:
        signature.bind()
    except TypeError:
        return False
    return isinstance(thing, type) or "log" not in signature.parameters


def _given(model: ProcessModel, log: EventLog) -> ProcessModel:
    model = bind(model, log.activities)
    if not set(model.to_net().labels) & set(log.activities):
        raise InputError("None of the model's labels is an activity of the log; check their names.")
    return model
