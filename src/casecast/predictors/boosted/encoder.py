"""From rows to what a learner sees: each row's candidates, their priors and binned features.

The prior is a context model that also matches times and attributes. Training rows get theirs
from the other folds' cases, so a learner finds it as reliable as it will be on new cases.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from casecast.eventlog.censoring import mature_prefixes
from casecast.eventlog.log import EventLog, Prefixes
from casecast.features.bins import Binner, Bytes
from casecast.features.blocks import Block, whole_block
from casecast.features.columns import CATEGORY
from casecast.features.prefix_features import NUMBER, Feature, Features, Observations
from casecast.predictors.boosted.attribute_contexts import AttributeContexts, context_keys
from casecast.predictors.boosted.pairs import OWN_PAST, Pairs, candidates, own_past
from casecast.predictors.boosted.rates import RATES, rates
from casecast.predictors.context.histories import VIEWS, history_keys, saved_views
from casecast.predictors.context.mixture import Mixture
from casecast.support.arrays import Bools, Float32Array, Floats, Ints
from casecast.support.state import State
from casecast.support.workers import Threads, in_order

FOLDS = 10
MAX_PAIRS = 400_000  # past this, a learner sees a sample of the cases
_SPARE = 1.2  # one fold only estimates how many cases fill MAX_PAIRS, so more are prepared
_CELLS = 1 << 16  # of priors in one thread at once

_CANDIDATE = (Feature("candidate", CATEGORY), Feature("prior", NUMBER), *OWN_PAST, *RATES)
_CATEGORICAL = np.array([feature.unit == CATEGORY for feature in _CANDIDATE])
PAIR_FEATURES = len(_CANDIDATE)  # these come first, and then the row's
CORE_FEATURES = 2  # the candidate and its prior, which feature sampling and dropout never skip


class Examples(NamedTuple):
    """What a learner trains on. Row r, a prefix, owns pairs `offsets[r]` to `offsets[r + 1]`."""

    offsets: Ints
    binned: Bytes  # pairs × features
    log_prior: Floats  # per pair
    rest: Floats  # per row, the prior of all outcomes that are no candidates
    happened: Bools  # per pair, whether its candidate came next
    binner: Binner
    fold: Ints  # per row
    rows: Prefixes
    outcome: Ints  # per pair


class FeatureBatch(NamedTuple):
    """A block's rows, ready to be scored."""

    observed: Observations
    matches: Ints
    priors: Floats  # rows × outcomes
    pairs: Pairs
    pair_values: Float32Array
    row_values: Float32Array
    binned: Bytes


@dataclass(frozen=True, eq=False)
class Encoder:
    features: Features
    views: Ints
    contexts: AttributeContexts
    mixture: Mixture
    binner: Binner

    @classmethod
    def learn(cls, log: EventLog, features: Features, seed: int) -> tuple[Self, Examples, int]:
        """Also gives the examples for a learner, and the number of cases that they come from."""
        rows = mature_prefixes(log) if features.timed else log.rows()
        outcomes = len(log.activities) + 1
        block, targets = whole_block(log, rows), log.targets(rows)
        observed = features.observe(log, block)
        row_values = features.of_block(block, observed)
        views, contexts = np.array(VIEWS), AttributeContexts.of(features)
        keys = context_keys(contexts, history_keys(block, views, outcomes - 1), row_values)
        mixture, matches = Mixture.of(keys, targets, rows.case, outcomes, seed)
        del keys

        place = np.random.default_rng(seed + 1).permutation(len(log))[rows.case]  # of its case
        fold = place % FOLDS
        held_out = mixture.table.holding_out(matches, targets, rows.case, fold)
        kept, pairs, ratios, cases = _held_out_pairs(
            mixture, matches, _kinds(views, contexts), held_out, place, len(log)
        )
        block, row_values = block.take(kept), row_values[kept]
        pair_values = _pair_values(features, block, observed, pairs, ratios)
        binners = Binner.of(pair_values, _CATEGORICAL), Binner.of(row_values, features.categorical)
        fields: Any = zip(*binners, strict=True)
        binner = Binner._make(map(np.concatenate, fields))
        examples = Examples(
            offsets=pairs.offsets,
            binned=_binned(binner, pairs, pair_values, row_values),
            log_prior=np.log(pairs.prior),
            rest=np.maximum(1 - np.bincount(pairs.row, pairs.prior, len(kept)), 1e-12),
            happened=pairs.outcome == targets[kept][pairs.row],
            binner=binner,
            fold=fold[kept],
            rows=Prefixes(block.case, block.position),
            outcome=pairs.outcome,
        )
        return cls(features, views, contexts, mixture, binner), examples, cases

    @cached_property
    def table(self) -> list[Feature]:
        """The features in the order of `binned`."""
        return [*_CANDIDATE, *self.features.table]

    def encode(self, log: EventLog, block: Block) -> FeatureBatch:
        observed = self.features.observe(log, block)
        row_values = self.features.of_block(block, observed)
        histories = history_keys(block, self.views, len(self.features.activities))
        matches = self.mixture.table.match(context_keys(self.contexts, histories, row_values))
        priors = self.mixture.probabilities(matches)
        pairs = candidates(priors)
        ratios = rates(self.mixture.table, matches, _kinds(self.views, self.contexts), pairs)
        pair_values = _pair_values(self.features, block, observed, pairs, ratios)
        binned = _binned(self.binner, pairs, pair_values, row_values)
        return FeatureBatch(observed, matches, priors, pairs, pair_values, row_values, binned)

    def to_state(self) -> State:
        return {
            "features": self.features.to_state(),
            "views": self.views,
            "situations": self.contexts._asdict(),
            "mixture": self.mixture.to_state(),
            "bins": self.binner.to_state(),
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        features, views = Features.from_state(state["features"]), saved_views(state["views"])
        saved, outcomes = state["situations"], len(features.activities) + 1
        contexts = AttributeContexts.from_state(saved, len(views), len(features.table))
        return cls(
            features,
            views,
            contexts,
            Mixture.from_state(state["mixture"], len(views) + len(contexts.views), outcomes),
            Binner.from_state(state["bins"], np.append(_CATEGORICAL, features.categorical)),
        )


def _held_out_pairs(
    mixture: Mixture, matches: Ints, kinds: Ints, folds: Iterable[Ints], place: Ints, cases: int
) -> tuple[Ints, Pairs, Float32Array, int]:
    """The rows that have pairs, those pairs and their rates, for the first cases by `place`.

    Also gives how many cases it took to reach `MAX_PAIRS`.
    """

    def paired(some: Ints) -> tuple[Pairs, Float32Array]:
        matched = matches.take(some, axis=1)
        pairs = candidates(mixture.probabilities(matched))
        return pairs, rates(mixture.table, matched, kinds, pairs)

    rows, parts = [np.empty(0, np.int64)], [candidates(np.empty((0, mixture.outcomes)))]
    ratios = [np.empty((0, len(RATES)), np.float32)]
    for number, held in enumerate(folds):
        if number == 1:  # the first fold shows about how many cases will do
            found = FOLDS * sum(len(part.prior) for part in parts)
            cases = min(cases, int(cases * _SPARE * MAX_PAIRS / (found + 1)) + FOLDS)
        held = held[place[held] < cases]
        batches = np.array_split(held, len(held) * mixture.outcomes // _CELLS + 1)
        for some, ratio in in_order(Threads(), paired, [(batch,) for batch in batches]):
            parts.append(some)
            ratios.append(ratio)
        rows.append(held)
    row, pairs = np.concatenate(rows), Pairs.joined(parts)
    order, sizes = np.argsort(row), np.diff(pairs.offsets)
    per_case = np.bincount(place[row], sizes, cases)
    cases = min(cases, int(np.cumsum(per_case).searchsorted(MAX_PAIRS)) + 1)
    kept = order[((place[row] < cases) & (sizes > 0))[order]]
    pairs, taken = pairs.take(kept)
    return row[kept], pairs, np.concatenate(ratios)[taken], cases


def _kinds(views: Ints, contexts: AttributeContexts) -> Ints:
    return np.concatenate((np.zeros(len(views), np.int64), contexts.kinds))


def _pair_values(
    features: Features, block: Block, observed: Observations, pairs: Pairs, ratios: Float32Array
) -> Float32Array:
    end = len(features.activities)
    values = np.empty((len(pairs.prior), PAIR_FEATURES), np.float32)
    values[:, 0] = np.where(pairs.outcome == end, 0, features.ranks[pairs.outcome] + 1)
    values[:, 1] = pairs.prior
    values[:, CORE_FEATURES : -len(RATES)] = own_past(block, observed.seconds, end + 1, pairs)
    values[:, -len(RATES) :] = ratios
    return values


def _binned(
    binner: Binner, pairs: Pairs, pair_values: Float32Array, row_values: Float32Array
) -> Bytes:
    of_rows = binner.apply(row_values, PAIR_FEATURES)[pairs.row]
    return np.hstack((binner.apply(pair_values), of_rows))
