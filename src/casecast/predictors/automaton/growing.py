"""Growing a small decision tree at each place, and keeping those that pay on validation cases."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from casecast.eventlog.attributes import find_column
from casecast.eventlog.censoring import mature_prefixes
from casecast.eventlog.log import EventLog
from casecast.eventlog.sampling import cut_cases, deal_folds, sample_cases
from casecast.features.bins import BINS, Binner, Bytes
from casecast.features.columns import DATE
from casecast.features.prefix_features import ACTIVITY, Features
from casecast.predictors.automaton.cuts import LEAST_EVENTS, best_cut, round_threshold
from casecast.predictors.automaton.model import NO_ARROW, Automaton
from casecast.predictors.automaton.rules import (
    ABOVE,
    AMONG,
    AT_MOST,
    KNOWN,
    Condition,
    Rule,
    Test,
    feature_matrix,
)
from casecast.predictors.automaton.validation import FOLDS, highest_good_penalty, penalty_unit
from casecast.support.arrays import Bools, Float32Array, Floats, Ints, tied
from casecast.support.text import as_text

MAX_LEAVES = 4
MAX_TESTS = 40
MAX_STEPS = 300_000  # past this many prefixes, rules are learned from a sample of the cases
PARENT_EVENTS = 4  # pseudo-counts that pull a leaf's chances towards its parent's
EVEN_EVENTS = 0.25  # and that are spread evenly, or a rare step would shrink to nothing by depth

_PENALTIES = (12, 3)  # of a test, in squared error
_UNREADABLE = ("second of the hour",)


class _Leaf(NamedTuple):
    rows: Ints  # that it learns from
    held: Ints  # validation rows
    counts: Ints
    chances: Floats
    conditions: tuple[Condition, ...] = ()


class _Tree(NamedTuple):
    """A tree after one more test."""

    gain: float  # in squared error over the bare place, on the rows that it learns from
    leaves: list[_Leaf]


class _Place:
    """The prefixes that stand at one place. Its outcomes are its arrows and then other steps."""

    def __init__(
        self, log: EventLog, features: Features, matrix: Float32Array, outcome: Ints, size: int
    ) -> None:
        self.log, self.features, self.matrix = log, features, matrix
        self.outcome, self.size = outcome, size
        self.binner = Binner.of(matrix, features.categorical)
        self.binned: Bytes = self.binner.apply(matrix)
        # A rule finds its feature by name, so of two with one name it can use only the first.
        usable = [
            features.index[feature] == n and feature.name not in _UNREADABLE
            for n, feature in enumerate(features.table)
        ]
        self.usable = np.flatnonzero(usable & (self.binner.sizes > 1))

    def grow(self, held: Bools, chances: Floats | None = None) -> Iterator[_Tree]:
        """The place without a test, and then the tree after each further test, the best first.

        Only the final trees, which have no `held` rows, get rounded thresholds and conditions.
        """
        rows = np.flatnonzero(~held)
        counts = np.bincount(self.outcome[rows], minlength=self.size)
        chances = counts / max(len(rows), 1) if chances is None else chances
        tree = _Tree(0.0, [_Leaf(rows, np.flatnonzero(held), counts, chances)])
        yield tree
        cuts = [self._cut(tree.leaves[0])]
        while (best := max(cuts, key=lambda cut: cut[0]))[0] > 0:
            at, (gain, feature, bins) = [cut is best for cut in cuts].index(True), best
            leaf = tree.leaves[at]
            if held.any():
                halves = self._halves(leaf, bins[self.binned[:, feature]], None)
            else:
                test = self._test(leaf.rows, feature, bins)
                halves = self._halves(leaf, test.answers(self.matrix[:, feature])[0], test)
            if not all(len(half.rows) for half in halves):  # rounding left nothing to tell apart
                cuts[at] = (0.0, feature, bins)
                continue
            tree = _Tree(tree.gain + gain, [*tree.leaves[:at], *halves, *tree.leaves[at + 1 :]])
            yield tree
            if len(tree.leaves) == MAX_LEAVES:
                return
            cuts[at : at + 1] = map(self._cut, halves)

    def errors(self, tree: _Tree) -> Floats:
        """Per validation row its squared error, but for a constant; 0 for other rows."""
        errors = np.zeros(len(self.outcome))
        for leaf in tree.leaves:
            errors[leaf.held] = (leaf.chances**2).sum() - 2 * leaf.chances[self.outcome[leaf.held]]
        return errors

    def _cut(self, leaf: _Leaf) -> tuple[float, int, Bools]:
        bins = np.zeros(BINS, np.bool_)
        if len(leaf.rows) < 2 * LEAST_EVENTS or leaf.counts.max() == len(leaf.rows):
            return 0.0, 0, bins
        arrays = self.binned, self.usable, leaf.rows, self.outcome, leaf.counts
        return *best_cut(self.binner, *arrays, bins), bins

    def _halves(self, leaf: _Leaf, yes: Bools, test: Test | None) -> list[_Leaf]:
        halves, possible = [], leaf.chances > 0
        prior = PARENT_EVENTS * leaf.chances + EVEN_EVENTS * possible / possible.sum()
        for holds in (True, False):
            rows, held = leaf.rows[yes[leaf.rows] == holds], leaf.held[yes[leaf.held] == holds]
            counts = np.bincount(self.outcome[rows], minlength=self.size)
            chances = (counts + prior) / (len(rows) + PARENT_EVENTS + EVEN_EVENTS)
            conditions = (*leaf.conditions, Condition(test, holds)) if test else ()
            halves.append(_Leaf(rows, held, counts, chances, conditions))
        return halves

    def _test(self, rows: Ints, number: int, bins: Bools) -> Test:
        """The cut, as a person can apply it."""
        feature, values = self.features.table[number], self.matrix[rows, number]
        test = Test(feature, KNOWN, blanks=bool(np.isnan(values).any()))
        last = int(np.flatnonzero(bins)[-1])
        if self.features.categorical[number] and not bins[0]:
            codes = tuple((np.flatnonzero(bins) - 1).tolist())
            return test._replace(kind=AMONG, codes=codes, names=self._names(number, codes))
        if not last:
            return test
        test = test._replace(kind=ABOVE if bins[0] else AT_MOST)
        edge = float(self.binner.edges[number, last - 1])
        return round_threshold(test, edge, values, self.outcome[rows], self.size)

    def _names(self, number: int, codes: tuple[int, ...]) -> tuple[str, ...]:
        features = self.features
        if features.table[number].unit == ACTIVITY:
            return tuple(features.activities[features.ranks.tolist().index(c)] for c in codes)
        name = next(feature.column for feature in features.table[number::-1] if feature.column)
        texts = as_text(find_column(self.log, name)[0]).unique().sort()
        ranks = next(column for column in features.columns if column.name == name).read(texts)[0]
        return tuple(texts[int(np.argmax(ranks == code))] for code in codes)


def add_rules(automaton: Automaton, log: EventLog, features: Features, seed: int) -> Automaton:
    """Choose the penalty of a test by cross-validation, then keep the tests that gain most."""
    log, _ = sample_cases(cut_cases(log, MAX_STEPS)[0], MAX_STEPS, seed)
    rows = mature_prefixes(log) if features.timed else log.rows()
    place, outcome = automaton.locate(log, rows).place, log.targets(rows)
    matrix, fold = feature_matrix(features, log, rows), deal_folds(len(log), FOLDS, seed)[rows.case]
    forecasts = automaton.forecasts
    error = (forecasts**2).sum(axis=1)[place] - 2 * forecasts[place, outcome] + 1
    penalties = np.array(_PENALTIES) * penalty_unit(round(error.sum(), 3))

    trees: dict[int, list[_Tree]] = {}
    errors = np.zeros((len(penalties), len(place)))
    for number, targets in enumerate(automaton.targets):
        here, arrows = np.flatnonzero(place == number), np.flatnonzero(targets != NO_ARROW)
        if error[here].sum().round(6) <= penalties[-1]:
            continue
        column = np.full(len(targets), len(arrows))
        column[arrows] = np.arange(len(arrows))
        at = _Place(log, features, matrix[here], column[outcome[here]], len(arrows) + 1)
        held_out = np.zeros((MAX_LEAVES, len(here)))  # by the number of tests
        for part in np.unique(fold[here]):
            grown = list(at.grow(fold[here] == part))
            each = np.array([at.errors(tree) for tree in grown])
            held_out += each[np.minimum(np.arange(MAX_LEAVES), len(grown) - 1)]
            errors[:, here] += each[[_best_size(grown, penalty) for penalty in penalties]]
        chances = automaton.chances[number, [*arrows, -1]]
        grown = list(at.grow(np.zeros(len(here), np.bool_), chances))
        pays = (held_out.sum(axis=1) - held_out[0].sum()).round(6) < 0
        trees[number] = [tree for tests, tree in enumerate(grown) if pays[tests] or not tests]
    by_case = np.array([np.bincount(rows.case, row, len(log)) for row in errors], np.float64)
    penalty = penalties[highest_good_penalty(by_case)]
    return _with_trees(automaton, _select(trees, penalty), features)


def _best_size(trees: list[_Tree], penalty: float) -> int:
    return int(tied([tree.gain - penalty * len(tree.leaves) for tree in trees]).argmax())


def _select(trees: dict[int, list[_Tree]], penalty: float) -> dict[int, _Tree]:
    """Enlarge the tree that gains most per further test, while that is above the penalty."""
    chosen, room = {place: grown[0] for place, grown in trees.items()}, MAX_TESTS
    while True:
        offers = [
            ((tree.gain - chosen[place].gain) / tests, tests, place, tree)
            for place, grown in trees.items()
            for tree in grown
            if 0 < (tests := len(tree.leaves) - len(chosen[place].leaves)) <= room
        ]
        best = max(offers, key=lambda offer: offer[0], default=None)
        if best is None or best[0] <= penalty:
            return {place: tree for place, tree in chosen.items() if len(tree.leaves) > 1}
        _, tests, place, chosen[place] = best
        room -= tests


def _with_trees(automaton: Automaton, trees: dict[int, _Tree], features: Features) -> Automaton:
    """The rules come in the order of their trees' gains."""
    places = sorted(trees, key=lambda place: -trees[place].gain)
    leaves = [(place, leaf) for place in places for leaf in _in_order(trees[place].leaves)]
    if not leaves:
        return automaton
    room = ((0, len(leaves)), (0, 0))
    counts, chances = np.pad(automaton.counts, room), np.pad(automaton.chances, room)
    for row, (place, leaf) in enumerate(leaves, len(automaton.targets)):
        columns = [*np.flatnonzero(automaton.targets[place] != NO_ARROW), -1]
        counts[row, columns], chances[row, columns] = leaf.counts, leaf.chances
    rules = tuple(Rule(place, leaf.conditions) for place, leaf in leaves)
    return replace(
        automaton, counts=counts, chances=chances, rules=rules, features=_needed(features, rules)
    )


def _in_order(leaves: list[_Leaf], depth: int = 0) -> list[_Leaf]:
    """At each test the smaller side first, so that the leaves read as a short if-else list."""
    if len(leaves) == 1:
        return leaves
    sides = [
        [leaf for leaf in leaves if leaf.conditions[depth].holds == holds]
        for holds in (True, False)
    ]
    return [leaf for side in sorted(sides, key=len) for leaf in _in_order(side, depth + 1)]


def _needed(features: Features, rules: tuple[Rule, ...]) -> Features:
    """Without the times and columns that no rule reads, which a later log then need not have."""
    tested = {test.feature for rule in rules for test, _ in rule.conditions}
    for column in features.columns:
        fewer = replace(features, columns=tuple(c for c in features.columns if c is not column))
        features = fewer if tested <= {*fewer.table} else features
    untimed = replace(features, timed=False)
    dated = any(column.kind == DATE for column in features.columns)  # read against the event's time
    return untimed if tested <= {*untimed.table} and not dated else features
