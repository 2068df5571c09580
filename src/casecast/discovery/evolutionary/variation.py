"""New trees by chance: crossover and random mutation."""

from dataclasses import dataclass
from random import Random

import numpy as np

from casecast.discovery.evolutionary.editing import (
    join,
    normalise,
    parents_of,
    replace,
    useless_nodes,
    without_useless,
)
from casecast.discovery.evolutionary.sample import Sample
from casecast.models.tree import TAU, Operator, ProcessTree, leaf, node

_OPERATORS = tuple(Operator)


@dataclass(frozen=True)
class Variation:
    sample: Sample
    random: Random
    max_nodes: int

    def from_trace(self) -> ProcessTree:
        """The sequence of one case's activities."""
        (trace,) = self.random.choices(self.sample.traces, self.sample.weights.tolist())
        steps = [leaf(activity) for activity in trace[: self.max_nodes // 2]] or [TAU]
        return join(Operator.SEQUENCE, *steps)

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

    def _pick(self, tree: ProcessTree) -> tuple[int, ProcessTree]:
        return self.random.choice(list(enumerate(tree.walk())))

    def _any_leaf(self) -> ProcessTree:
        label = self.random.choice([*self.sample.log.activities, None])
        return TAU if label is None else leaf(label)

    def _add(self, tree: ProcessTree) -> ProcessTree:
        index, part = self._pick(tree)
        operator, children = part.operator, list(part.children)
        if operator is None or operator is Operator.LOOP or self.random.random() < 0.5:
            operator, children = self.random.choice(_OPERATORS), [part]
        children.insert(self.random.randint(0, len(children)), self._any_leaf())
        return replace(tree, index, join(operator, *children))

    def _remove(self, tree: ProcessTree) -> ProcessTree:
        return replace(tree, self._pick(tree)[0])

    def _change(self, tree: ProcessTree) -> ProcessTree:
        index, part = self._pick(tree)
        if part.operator is None:
            return replace(tree, index, self._any_leaf())
        operator, children = self.random.choice(_OPERATORS), part.children
        if operator is part.operator:
            return replace(tree, index, node(operator, *reversed(children)))
        return replace(tree, index, join(operator, *children))

    def _remove_useless(self, tree: ProcessTree) -> ProcessTree:
        nodes = list(tree.walk())
        useless = np.flatnonzero(useless_nodes(nodes, parents_of(nodes))).tolist()
        return without_useless(tree, self.random.choice(useless)) if useless else tree
