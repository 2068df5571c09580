"""Where a model meets a log: which pool is meant, and which steps leave events."""

from collections.abc import Collection
from dataclasses import replace

from casecast.errors import CasecastError, InputError, UsageError
from casecast.models.bpmn import Bpmn, Kind, Pool, Pools
from casecast.models.flowgraph import EVENTS
from casecast.models.petri import ProcessModel, as_net
from casecast.models.tree import TAU, ProcessTree
from casecast.support.names import Names, names_of, resolve_names


def bind(model: ProcessModel, activities: Collection[str], silent: Names = ()) -> ProcessModel:
    """The model as it applies to a log with these activities. Binding it again changes nothing.

    Of several pools, it is the one whose tasks match best. A diagram's named event is a step if
    the log has that activity and no task has the name. The steps named in `silent` leave no event.

    >>> from casecast.models.tree import Operator, leaf, node
    >>> bind(node(Operator.SEQUENCE, leaf("order"), leaf("think")), ["order"], "think")
    →('order', τ)
    """
    (model,) = silenced([model], silent)
    if isinstance(model, Pools):
        model = _matching_pool(model, set(activities))
    if isinstance(model, Bpmn):
        recorded = (model.names(*EVENTS) - model.names(Kind.TASK)).intersection(activities)
        if recorded != model.recorded:
            return replace(model, recorded=frozenset(recorded))
    return model


def silenced(models: Collection[ProcessModel], silent: Names) -> list[ProcessModel]:
    """The models with these steps silent. Each name must be of a step in one of them."""
    if not names_of(silent):
        return list(models)
    if not models:
        raise UsageError("`silent` names steps of a model; give one with `net`.")
    known = sorted({name for model in models for name in _step_names(model)})
    hidden = frozenset(resolve_names(silent, known, "step"))
    return [_hiding(model, hidden) for model in models]


def _step_names(model: ProcessModel) -> Collection[str]:
    if isinstance(model, Pools):
        return {name for pool in model.pools for name in pool.tasks | pool.events}
    return model.names(Kind.TASK, *EVENTS) if isinstance(model, Bpmn) else as_net(model).labels


def _hiding(model: ProcessModel, hidden: frozenset[str]) -> ProcessModel:
    if isinstance(model, Pools | Bpmn):
        return replace(model, silent=model.silent | hidden)
    if isinstance(model, ProcessTree):
        return model.fold(
            lambda tree, below: TAU if tree.label in hidden else replace(tree, children=(*below,))
        )
    net = as_net(model)
    steps = (replace(t, label=None) if t.label in hidden else t for t in net.transitions)
    return replace(net, transitions=tuple(steps))


def notes_on(model: ProcessModel | None) -> tuple[str, ...]:
    """What was decided while reading and binding it."""
    return model.notes if isinstance(model, Bpmn) else ()


def _structure(pool: Pool) -> object:
    """Equal for a pool and its copy."""
    steps = pool.diagram.to_net().transitions if isinstance(pool.diagram, Bpmn) else ()
    return tuple((step.label, step.inputs, step.outputs) for step in steps)


def _matching_pool(pools: Pools, activities: set[str]) -> Bpmn:
    def match(pool: Pool) -> tuple[int, int, int]:
        known = len(activities & (pool.tasks | pool.events))
        return known, len(activities & pool.tasks), -len(pool.tasks - activities)

    best = max(pools.pools, key=match)
    if not match(best)[0]:
        raise InputError(
            f"None of the model's several pools has an activity of the log: {pools}; check the"
            " names, or choose one with `pool`."
        )
    if isinstance(best.diagram, CasecastError):
        raise best.diagram
    twins = [
        pool for pool in pools.pools if pool.tasks == best.tasks and match(pool) == match(best)
    ]
    if len(set(map(_structure, twins))) > 1:
        raise InputError(
            f"Several pools have the same tasks: {Pools(tuple(twins))}; choose one with `pool`."
        )
    others = ", ".join(
        f"{pool.name!r} has {match(pool)[0]:,}" for pool in pools.pools if pool is not best
    )
    note = (
        f"Using the pool {best.name!r}, which has {match(best)[0]:,} of the log's"
        f" {len(activities):,} activities ({others}); `pool` chooses another."
    )
    return replace(best.diagram, silent=pools.silent, notes=(note, *best.diagram.notes))
