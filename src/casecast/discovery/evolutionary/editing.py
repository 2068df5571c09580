"""Edits of process trees. A node is named by its index in `walk()`; a loop has two children."""

from casecast.tree import TAU, Operator, ProcessTree

_UNORDERED = (Operator.CHOICE, Operator.PARALLEL, Operator.OR, Operator.INTERLEAVING)


def parents_of(nodes: list[ProcessTree]) -> list[int]:
    """Each node's parent, given all of `walk()`; -1 for the root."""
    parents, pending = [], [-1]
    for index, tree in enumerate(nodes):
        parents.append(pending.pop())
        pending += [index] * len(tree.children)
    return parents


def replace(tree: ProcessTree, index: int, *new: ProcessTree) -> ProcessTree:
    """The tree with these subtrees, or none, in the place of one node."""
    parents = parents_of(nodes := list(tree.walk()))
    while index:
        parent = parents[index]
        position, old = parents[parent:index].count(parent), nodes[parent]
        if old.operator is Operator.LOOP and not new:
            new = (TAU,)
        children = (*old.children[:position], *new, *old.children[position + 1 :])
        index, new = (
            parent,
            children if len(children) < 2 else (ProcessTree(old.operator, children),),
        )
    return new[0] if new else TAU


def normalise(tree: ProcessTree) -> ProcessTree:
    """The same language, with needless nesting flattened and unordered children sorted."""

    def rebuild(part: ProcessTree, children: list[ProcessTree]) -> ProcessTree:
        if part.operator is None:
            return part
        if len(children) == 1:
            return children[0]
        flat = [
            piece
            for child in children
            for piece in (child.children if _repeats(child, part) else (child,))
        ]
        if part.operator in _UNORDERED:
            flat.sort(key=repr)
        return ProcessTree(part.operator, tuple(flat))

    return tree.fold(rebuild)


def _repeats(child: ProcessTree, parent: ProcessTree) -> bool:
    """Whether the child's children could stand directly under the parent."""
    associative = parent.operator not in (Operator.LOOP, Operator.INTERLEAVING)
    return associative and child.operator is parent.operator


def useless_nodes(nodes: list[ProcessTree], parents: list[int]) -> list[bool]:
    """Per node, whether it adds nothing to the language."""
    useless, has_content = [False] * len(nodes), [False] * len(nodes)
    for index in reversed(range(len(nodes))):
        part, parent = nodes[index], parents[index]
        if part.operator is not None:
            useless[index] = (
                len(part.children) == 1
                or not has_content[index]
                or (parent >= 0 and _repeats(part, nodes[parent]))
                or _only_repeats_a_loop(part)
            )
        if parent >= 0 and (part.label is not None or has_content[index]):
            has_content[parent] = True

    has_skip = set()
    for index, (part, parent) in enumerate(zip(nodes, parents, strict=True)):
        if part is TAU and parent >= 0:
            operator = nodes[parent].operator
            skips = operator in (Operator.CHOICE, Operator.OR) and parent not in has_skip
            useless[index] = useless[parent] or not (skips or operator is Operator.LOOP)
            has_skip.add(parent)
    return useless


def _only_repeats_a_loop(tree: ProcessTree) -> bool:
    return (
        tree.operator is Operator.LOOP
        and any(child is TAU for child in tree.children)
        and any(child.operator is Operator.LOOP for child in tree.children)
    )


def without_useless(tree: ProcessTree, index: int) -> ProcessTree:
    """The tree with one of its `useless_nodes` taken out."""
    nodes = list(tree.walk())
    part, parent = nodes[index], nodes[parents_of(nodes)[index]]
    if part.operator is None:
        return replace(tree, index)
    if all(inner.label is None for inner in part.walk()):
        return replace(tree, index, TAU)
    if index and _repeats(part, parent):
        return replace(tree, index, *part.children)
    return replace(tree, index, next(child for child in part.children if child is not TAU))
