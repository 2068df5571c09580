"""New trees from old ones: crossover, random mutation, and mutation guided by alignments."""

from dataclasses import dataclass
from functools import reduce
from random import Random

import numpy as np

from casecast.discovery.evolutionary.editing import (
    normalise,
    parents_of,
    replace,
    useless_nodes,
    without_useless,
)
from casecast.discovery.evolutionary.quality import Moves
from casecast.discovery.evolutionary.sample import Sample
from casecast.tree import TAU, Operator, ProcessTree, leaf, node

_OPERATORS = tuple(Operator)


@dataclass(frozen=True)
class Breeder:
    sample: Sample
    random: Random
    max_nodes: int

    def from_trace(self) -> ProcessTree:
        """The sequence of one case's activities."""
        (trace,) = self.random.choices(self.sample.traces, self.sample.weights.tolist())
        steps = [leaf(activity) for activity in trace[: self.max_nodes // 2]] or [TAU]
        return steps[0] if len(steps) == 1 else node(Operator.SEQUENCE, *steps)

    def cross(self, first: ProcessTree, second: ProcessTree) -> list[ProcessTree]:
        (here, ours), (there, theirs) = self._pick(first), self._pick(second)
        return [replace(first, here, theirs), replace(second, there, ours)]

    def mutate(self, tree: ProcessTree) -> ProcessTree:
        mutations = {
            self._add: 1,
            self._remove: 1,
            self._change: 1,
            lambda _: self.from_trace(): 0.25,
            normalise: 0.1,
            self._remove_useless: 0.1,
        }
        return self.random.choices(list(mutations), list(mutations.values()))[0](tree)

    def guide(self, tree: ProcessTree, moves: Moves) -> ProcessTree:
        """Rebuild a random node from what the tree's alignments show around it."""
        index, part = self._pick(tree)
        if part.operator is None:
            new = self._repair(part, index, moves)
        elif part.operator is Operator.LOOP:
            body, redo = part.children
            redo_index = index + 1 + sum(1 for _ in body.walk())
            repaired = self._repair(body, index + 1, moves), self._repair(redo, redo_index, moves)
            new = node(Operator.LOOP, *repaired)
        else:
            new = reduce(self.sample.combine, self.random.sample(part.children, len(part.children)))
        return normalise(replace(tree, index, new))

    def _repair(self, part: ProcessTree, index: int, moves: Moves) -> ProcessTree:
        if part.operator is not None:
            return part
        own = np.flatnonzero(moves.leaf == index)
        beside = np.concatenate((own - 1, own + 1)).clip(0, len(moves.leaf) - 1)
        beside = beside[
            (moves.leaf[beside] < 0) & (moves.variant[beside] == moves.variant[np.tile(own, 2)])
        ]
        if len(beside):
            weights = self.sample.weights[moves.variant[beside]].tolist()
            (code,) = self.random.choices(moves.activity[beside].tolist(), weights)
            activity = self.sample.log.activities[code]
            if activity == part.label:
                return node(Operator.LOOP, part, TAU)
            return self.sample.combine(part, leaf(activity))
        skipped = moves.activity[own] < 0
        if skipped.all():
            return TAU
        return node(Operator.CHOICE, part, TAU) if skipped.any() else part

    def _pick(self, tree: ProcessTree) -> tuple[int, ProcessTree]:
        return self.random.choice(list(enumerate(tree.walk())))

    def _any_leaf(self) -> ProcessTree:
        label = self.random.choice([*self.sample.log.activities, None])
        return TAU if label is None else leaf(label)

    def _add(self, tree: ProcessTree) -> ProcessTree:
        index, part = self._pick(tree)
        operator, children = part.operator, list(part.children)
        if operator in (None, Operator.LOOP) or self.random.random() < 0.5:
            operator, children = self.random.choice(_OPERATORS), [part]
        children.insert(self.random.randint(0, len(children)), self._any_leaf())
        return replace(tree, index, ProcessTree(operator, tuple(children)))

    def _remove(self, tree: ProcessTree) -> ProcessTree:
        return replace(tree, self._pick(tree)[0])

    def _change(self, tree: ProcessTree) -> ProcessTree:
        index, part = self._pick(tree)
        if part.operator is None:
            return replace(tree, index, self._any_leaf())
        operator, children = self.random.choice(_OPERATORS), part.children
        if operator is part.operator:
            return replace(tree, index, node(operator, *reversed(children)))
        if operator is Operator.LOOP and len(children) > 2:
            # Body and redo, and then the way out.
            loop = node(operator, *children[:2])
            return replace(tree, index, node(Operator.SEQUENCE, loop, *children[2:]))
        return replace(tree, index, node(operator, *children))

    def _remove_useless(self, tree: ProcessTree) -> ProcessTree:
        nodes = list(tree.walk())
        useless = np.flatnonzero(useless_nodes(nodes, parents_of(nodes))).tolist()
        return without_useless(tree, self.random.choice(useless)) if useless else tree
