"""PTML, ProM's format for process trees."""

from graphlib import CycleError, TopologicalSorter
from itertools import count

from lxml import etree

from casecast.errors import InputError
from casecast.formats.xml import MAX_MODEL_NODES, Element, by_id, fault, serialise, tag, xml_text
from casecast.models.tree import TAU, Operator, ProcessTree, leaf, node
from casecast.support.limits import check_limit

_TASKS = ("manualTask", "automaticTask")
_TAGS = {
    Operator.SEQUENCE: "sequence",
    Operator.CHOICE: "xor",
    Operator.PARALLEL: "and",
    Operator.LOOP: "xorLoop",
    Operator.OR: "or",
}
# A deferred choice differs from an exclusive one in who decides, not in what can happen.
_OPERATORS = {name: operator for operator, name in _TAGS.items()} | {
    "interleaved": Operator.INTERLEAVING,
    "def": Operator.CHOICE,
    "defLoop": Operator.LOOP,
}


def read_ptml(root: Element) -> ProcessTree:
    trees = root.findall("{*}processTree")
    if len(trees) != 1:
        raise fault(root, f"the file holds {len(trees)} process trees; save exactly one in it.")
    # pm4py lists a task again for each further parent.
    tasks = {(tag(e), e.get("id"), e.get("name")): e for e in trees[0] if tag(e) in _TASKS}
    operators = [e for e in trees[0] if tag(e) not in (*_TASKS, "parentsNode")]
    elements = by_id([*operators, *tasks.values()])
    top = trees[0].get("root", "")
    if top not in elements:
        raise fault(trees[0], f"the root {top!r} is not a node; export the tree again.")
    children: dict[str, list[str]] = {id: [] for id in elements}
    for edge in trees[0].iterchildren("{*}parentsNode"):
        parent, child = edge.get("sourceId", ""), edge.get("targetId", "")
        for id in (parent, child):
            if id not in elements:
                raise fault(edge, f"an edge names {id!r}, which is not a node; reconnect it.")
        children[parent].append(child)
    try:
        order = list(TopologicalSorter(children).static_order())
    except CycleError as error:
        id = error.args[1][0]
        raise fault(elements[id], f"the node {id!r} is below itself; remove that edge.") from None
    placed = {top}.union(*children.values())
    built: dict[str, ProcessTree] = {}
    sizes: dict[str, int] = {}  # a node with several parents counts under each
    for id in order:
        if id not in placed:
            raise fault(elements[id], f"the node {id!r} is not under the root; connect it.")
        sizes[id] = 1 + sum(sizes[child] for child in children[id])
        check_limit(sizes[id], MAX_MODEL_NODES, "the tree", "nodes", "simplify it")
        built[id] = _build(elements[id], [built[child] for child in children[id]])
    return built[top]


def _build(element: Element, children: list[ProcessTree]) -> ProcessTree:
    name = tag(element)
    if name in _TASKS:
        if children:
            raise fault(element, "a task has children; only an operator may have them.")
        label = element.get("name")
        return leaf(label) if label and name == "manualTask" else TAU
    if name not in _OPERATORS:
        raise fault(element, f"<{name}> nodes are not supported; use {', '.join(_OPERATORS)}.")
    if not children:
        raise fault(element, f"the <{name}> has no children; remove it.")
    if _OPERATORS[name] is not Operator.LOOP:
        return node(_OPERATORS[name], *children)
    if len(children) not in (2, 3):
        raise fault(element, "a loop needs a body, a way back and at most one exit; repair it.")
    loop = node(Operator.LOOP, *children[:2])
    return loop if children[2:] in ([], [TAU]) else node(Operator.SEQUENCE, loop, children[2])


def write_ptml(tree: ProcessTree) -> bytes:
    root = etree.Element("ptml")
    # ProM takes only UUIDs as ids.
    ids = (f"00000000-0000-4000-8000-{number:012x}" for number in count())
    body = etree.SubElement(root, "processTree", id=next(ids), name="")
    edges = []
    pending: list[tuple[ProcessTree, str | None]] = [(tree.fold(_with_ternary_loops), None)]
    while pending:
        (current, parent), id = pending.pop(), next(ids)
        if current.operator is not None:
            name = _TAGS[current.operator]
        else:
            name = "automaticTask" if current.label is None else "manualTask"
        etree.SubElement(body, name, id=id, name=xml_text(current.label or ""))
        if parent is None:
            body.set("root", id)
        else:
            edges.append((parent, id))
        pending += [(child, id) for child in reversed(current.children)]
    for parent, child in edges:
        etree.SubElement(body, "parentsNode", id=next(ids), sourceId=parent, targetId=child)
    return serialise(root)


def _with_ternary_loops(tree: ProcessTree, children: list[ProcessTree]) -> ProcessTree:
    """A PTML loop has one body, one way back and one exit."""
    if tree.operator is Operator.INTERLEAVING:
        raise InputError("PTML has no standard interleaving operator; write the tree as .pnml.")
    if tree.operator is not Operator.LOOP:
        return ProcessTree(tree.operator, tuple(children), tree.label)
    body, *back = children
    if not back:
        return body
    redo = back[0] if len(back) == 1 else node(Operator.CHOICE, *back)
    return node(Operator.LOOP, body, redo, TAU)
