"""Where a model meets a log: which pool is meant, and which steps leave events."""

from collections.abc import Collection
from dataclasses import replace

from casecast.errors import CasecastError, InputError, UsageError
from casecast.models.bpmn import Bpmn, Kind, Pool, Pools
from casecast.models.flowgraph import EVENTS, one_line
from casecast.models.petri import ProcessModel, as_net
from casecast.models.tree import TAU, ProcessTree
from casecast.support.names import Names, names_of, resolve_names


def bind(model: ProcessModel, activities: Collection[str], silent: Names = ()) -> ProcessModel:
    """The model as it applies to a log with these activities. Binding it again changes nothing.

    Of several pools, it is the one whose tasks match best. A diagram's named event is a step if
    the log has that activity and no task has the name, and so is a sub-process whose tasks the log
    lacks. The steps named in `silent` leave no event.

    >>> from casecast.models.tree import Operator, leaf, node
    >>> bind(node(Operator.SEQUENCE, leaf("order"), leaf("think")), ["order"], "think")
    →('order', τ)
    """
    (model,) = silenced([model], silent)
    if isinstance(model, Pools):
        model = _matching_pool(model, {*activities})
    if isinstance(model, Bpmn):
        model = _collapsed(_spaced_as_in_log(model, activities), {*activities})
        recorded = (model.names(*EVENTS) - model.names(Kind.TASK)).intersection(activities)
        if recorded != model.recorded:
            return replace(model, recorded=frozenset(recorded))
    return model


def _spaced_as_in_log(diagram: Bpmn, activities: Collection[str]) -> Bpmn:
    """Reading drops the line breaks in a diagram's names, but an engine's log keeps them."""
    names = diagram.names(Kind.TASK, Kind.SUBPROCESS, *EVENTS)
    unmatched = names - diagram.silent - {*activities}
    spelt = {one_line(name): name for name in sorted({*activities} - names)}
    if not (respelt := {name: spelt[name] for name in unmatched if name in spelt}):
        return diagram
    nodes = (replace(node, name=respelt.get(node.name or "", node.name)) for node in diagram.nodes)
    return replace(diagram, nodes=tuple(nodes))


def _collapsed(diagram: Bpmn, activities: set[str]) -> Bpmn:
    """A sub-process is one task if the log records it, and none of its own tasks."""
    named = (activities - diagram.names(Kind.TASK)) & diagram.names(Kind.SUBPROCESS)
    for node in diagram.nodes:
        if node.kind is Kind.SUBPROCESS and node.name in named:
            graph, inside = diagram.graph(), diagram.inside({node.id})
            tasks = (graph.nodes[id] for id in inside if graph.nodes[id].kind is Kind.TASK)
            if node.id in graph.nodes and activities.isdisjoint(task.name for task in tasks):
                for id in inside:
                    graph.remove(id)
                graph.edit(node.id, kind=Kind.TASK)
                nodes, flows = tuple(graph.nodes.values()), tuple(graph.flows.values())
                diagram = replace(diagram, nodes=nodes, flows=flows)
    return diagram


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
        return {name for pool in model.pools for name in pool.tasks | pool.others}
    if isinstance(model, Bpmn):
        return model.names(Kind.TASK, Kind.SUBPROCESS, *EVENTS)
    return as_net(model).labels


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
    """What was decided while mining, reading or binding it."""
    return model.notes if isinstance(model, Bpmn | ProcessTree) else ()


def _structure(pool: Pool) -> object:
    """Equal for a pool and its copy."""
    steps = pool.diagram.to_net().transitions if isinstance(pool.diagram, Bpmn) else ()
    return tuple((step.label, step.inputs, step.outputs) for step in steps)


def _matching_pool(pools: Pools, activities: set[str]) -> Bpmn:
    names = activities | {*map(one_line, activities)}

    def match(pool: Pool) -> tuple[int, int, int]:
        known = len(names & (pool.tasks | pool.others))
        return known, len(names & pool.tasks), -len(pool.tasks - names)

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
