"""Mutation guided by a tree's alignments."""

from dataclasses import dataclass
from functools import cached_property, partial, reduce
from random import Random

import numpy as np

from casecast.discovery.evolutionary.editing import join, normalise, replace, rewrite_block
from casecast.discovery.evolutionary.quality import Moves
from casecast.discovery.evolutionary.regrouping import regroup
from casecast.discovery.evolutionary.sample import Sample
from casecast.models.tree import TAU, Operator, ProcessTree, leaf
from casecast.support.arrays import Ints

_REGROUPED = 10  # activities under a node, at most, that are joined afresh

# The chances of the kinds of mutation, where they apply.
_FROM_DEVIATION = 0.7  # the others start from a random node, as the original's all do
_REGROUP_ALL, _REGROUP_NODE = 0.15, 0.5
_REPEAT_BLOCK = 0.25  # for extra events that the case also has in step with the tree
_BYPASS_GAP, _BYPASS_BY_EVENT = 0.7, 0.5  # skip a gap, not one leaf; by an extra event, not by τ
_REUSE_LEAF, _REUSE_BY_LOOP = 0.6, 0.5  # for an extra event whose activity is in the tree

_optional = partial(join, Operator.CHOICE, TAU)


def _repeatable(block: ProcessTree) -> ProcessTree:
    return join(Operator.LOOP, block, TAU)


@dataclass(frozen=True)
class Mutator:
    tree: ProcessTree
    moves: Moves
    sample: Sample
    random: Random

    @cached_property
    def nodes(self) -> list[ProcessTree]:
        return list(self.tree.walk())

    def mutate(self) -> ProcessTree:
        deviations = np.flatnonzero(self.moves.cost)
        if len(deviations) and self.random.random() < _FROM_DEVIATION:
            return normalise(self._fix_deviation(self._draw(deviations)))
        activities = self.sample.log.activities
        if len(activities) <= _REGROUPED and self.random.random() < _REGROUP_ALL:
            return normalise(regroup(activities, self.sample, self.random))
        index = self.random.randrange(len(self.nodes))
        return normalise(replace(self.tree, index, self._rebuild(index)))

    def _draw(self, deviations: Ints) -> int:
        return self.random.choices(deviations.tolist(), self.moves.cost[deviations].tolist())[0]

    def _event(self, move: int) -> ProcessTree:
        return leaf(self.sample.log.activities[self.moves.activity[move]])

    def _rebuild(self, index: int) -> ProcessTree:
        part = self.nodes[index]
        if part.operator is None:
            return self._repair(index)
        activities = sorted({inner.label for inner in part.walk() if inner.label is not None})
        if 1 < len(activities) <= _REGROUPED and self.random.random() < _REGROUP_NODE:
            return regroup(activities, self.sample, self.random)
        if part.operator is Operator.LOOP:
            redo = index + 1 + sum(1 for _ in part.children[0].walk())
            return join(Operator.LOOP, self._repair(index + 1), self._repair(redo))
        return reduce(self.sample.combine, self.random.sample(part.children, len(part.children)))

    def _repair(self, index: int) -> ProcessTree:
        """Let a leaf take in a log move beside it, or else be skipped where it was."""
        part, moves = self.nodes[index], self.moves
        if part.operator is not None:
            return part
        own = np.flatnonzero(moves.leaf == index)
        beside = np.concatenate((own - 1, own + 1)).clip(0, len(moves.leaf) - 1)
        same_case = moves.variant[beside] == moves.variant[np.tile(own, 2)]
        if len(beside := beside[same_case & (moves.leaf[beside] < 0)]):
            event = self._event(self._draw(beside))
            return _repeatable(part) if event == part else self.sample.combine(part, event)
        skipped = moves.activity[own] < 0
        if skipped.all():
            return TAU
        return _optional(part) if skipped.any() else part

    def _fix_deviation(self, move: int) -> ProcessTree:
        """Change the block around one deviating move so that its case fits better there."""
        moves = self.moves
        case = np.flatnonzero(moves.variant == moves.variant[move])
        matched = case[(moves.leaf[case] >= 0) & (moves.activity[case] >= 0)]
        before, after = matched[matched < move][-1:], matched[matched > move][:1]
        gap = case[(case > before.max(initial=-1)) & (case < after.min(initial=case[-1] + 1))]
        if moves.leaf[move] >= 0:
            return self._bypass(gap[moves.cost[gap] > 0], move)
        fraction = self.sample.weights[moves.variant[move]] / self.sample.weights.sum()
        if not len(matched) or self.random.random() < fraction / 2:  # give the case its own branch
            events = map(self._event, case[moves.activity[case] >= 0])
            return join(Operator.CHOICE, self.tree, join(Operator.SEQUENCE, *events))
        extra = moves.activity[gap[moves.leaf[gap] < 0]]
        again = moves.leaf[matched[np.isin(moves.activity[matched], extra)]]
        if len(again) > 1 and self.random.random() < _REPEAT_BLOCK:
            return rewrite_block(self.tree, int(again.min()), int(again.max()), _repeatable)
        anchor = self.random.choice([*before, *after])
        return self._admit(self._event(move), moves.leaf[anchor], follows=anchor < move)

    def _bypass(self, gap: Ints, move: int) -> ProcessTree:
        """Offer a way around the leaves that a case skipped between two matched events."""
        skipped = self.moves.leaf[gap if self.random.random() < _BYPASS_GAP else [move]]
        skipped, instead = skipped[skipped >= 0], gap[self.moves.leaf[gap] < 0]
        by_event = len(instead) and self.random.random() < _BYPASS_BY_EVENT
        bypass = partial(join, Operator.CHOICE, self._event(instead[0]) if by_event else TAU)
        return rewrite_block(self.tree, int(skipped.min()), int(skipped.max()), bypass)

    def _admit(self, event: ProcessTree, anchor: int, *, follows: bool) -> ProcessTree:
        """Make room for an event beside a leaf: repeat a block, move a leaf, or add one."""
        duplicates = [index for index, part in enumerate(self.nodes) if part.label == event.label]
        if duplicates and self.random.random() < _REUSE_LEAF:
            duplicate = min(duplicates, key=lambda index: abs(index - anchor))
            if duplicate == anchor or self.random.random() < _REUSE_BY_LOOP:
                return rewrite_block(self.tree, duplicate, anchor, _repeatable)
            side = self.random.choice((event, self._some(event)))
            concurrent = partial(join, Operator.PARALLEL, side)
            return rewrite_block(replace(self.tree, duplicate, TAU), duplicate, anchor, concurrent)
        steps = self.nodes[anchor], self._some(event)
        return replace(self.tree, anchor, join(Operator.SEQUENCE, *steps[:: 1 if follows else -1]))

    def _some(self, event: ProcessTree) -> ProcessTree:
        """The event at most once, or any number of times."""
        return self.random.choice((_optional(event), join(Operator.LOOP, TAU, event)))
