"""Edits of process trees. A node is named by its index in `walk()`; a loop has two children."""

from collections.abc import Callable

from casecast.models.tree import TAU, Operator, ProcessTree, node


def join(operator: Operator, first: ProcessTree, *others: ProcessTree) -> ProcessTree:
    """The operator over any number of children, in a form that every model file can hold."""
    if not others:
        return first
    if operator is Operator.INTERLEAVING:
        rest = join(Operator.SEQUENCE, *others)
        orders = node(Operator.SEQUENCE, first, rest), node(Operator.SEQUENCE, rest, first)
        return node(Operator.CHOICE, *orders)
    if operator is Operator.LOOP:  # body, redo, and then the way out
        return join(Operator.SEQUENCE, node(operator, first, others[0]), *others[1:])
    return node(operator, first, *others)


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
        children = *old.children[:position], *new, *old.children[position + 1 :]
        index, new = parent, (ProcessTree(old.operator, children),) if children[1:] else children
    return new[0] if new else TAU


def rewrite_block(
    tree: ProcessTree, first: int, last: int, rewrite: Callable[[ProcessTree], ProcessTree]
) -> ProcessTree:
    """Rewrite the smallest subtree, or stretch of a sequence, that holds two leaves."""
    parents = parents_of(nodes := list(tree.walk()))
    low, high = left, right = sorted((first, last))
    while low != high:
        if low < high:
            right, high = high, parents[high]
        else:
            left, low = low, parents[low]
    if nodes[low].operator is not Operator.SEQUENCE:
        return replace(tree, low, rewrite(nodes[low]))
    steps = nodes[low].children
    start, stop = parents[:left].count(low), parents[:right].count(low) + 1
    block = rewrite(join(Operator.SEQUENCE, *steps[start:stop]))
    return replace(tree, low, join(Operator.SEQUENCE, *steps[:start], block, *steps[stop:]))


def normalise(tree: ProcessTree) -> ProcessTree:
    """The same language, without needless nesting or τ, and with unordered children sorted."""

    def rebuild(part: ProcessTree, children: list[ProcessTree]) -> ProcessTree:
        if part.operator is None:
            return part
        flat = [
            piece
            for child in children
            for piece in (child.children if _repeats(child, part) else (child,))
        ]
        if all(child is TAU for child in flat):
            return TAU
        if part.operator in (Operator.SEQUENCE, Operator.PARALLEL):
            flat = [child for child in flat if child is not TAU]
        if part.operator is Operator.CHOICE:
            flat = list(dict.fromkeys(flat))
        if part.operator not in (Operator.SEQUENCE, Operator.LOOP):
            flat.sort(key=repr)
        return join(part.operator, *flat)

    return tree.fold(rebuild)


def _repeats(child: ProcessTree, parent: ProcessTree) -> bool:
    """Whether the child's children could stand directly under the parent."""
    return child.operator is parent.operator is not Operator.LOOP


def useless_nodes(nodes: list[ProcessTree], parents: list[int]) -> list[bool]:
    """Per node, whether it adds nothing to the language, or only repeats a loop."""
    useless, has_content = [False] * len(nodes), [False] * len(nodes)
    for index in reversed(range(len(nodes))):
        part, parent = nodes[index], parents[index]
        if part.operator is not None:
            useless[index] = (
                not has_content[index]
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
    parents = parents_of(nodes := list(tree.walk()))
    if index and nodes[index] is TAU and useless_nodes(nodes, parents)[parents[index]]:
        index = parents[index]  # on its own, this τ may matter
    part, parent = nodes[index], nodes[parents[index]]
    if part.operator is None:
        return replace(tree, index)
    if all(inner.label is None for inner in part.walk()):
        return replace(tree, index, TAU)
    if index and _repeats(part, parent):
        return replace(tree, index, *part.children)
    return replace(tree, index, next(child for child in part.children if child is not TAU))
