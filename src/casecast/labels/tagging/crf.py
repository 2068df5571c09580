"""The default tagger: a conditional random field over the paper's tags, read in context."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np

from casecast.labels.lexicon import Lexicon
from casecast.labels.tagging.chain import IMPOSSIBLE, Chain, Reals
from casecast.labels.tagging.context import style_probabilities
from casecast.labels.tagging.features import SLOT_BITS, Codes, describe, extract
from casecast.labels.tagging.tagger import (
    Readings,
    Sentences,
    Tagger,
    Tagging,
    family_probabilities,
)
from casecast.labels.tags import EXISTS, SHAPE
from casecast.support.arrays import Ints

WEIGHT_UNIT = 1 / 64
"""Weights are whole multiples of this, held in one byte each."""


class CrfTagger(Tagger):
    """`weights` has a row of tag weights for each of the feature `slots`."""

    def __init__(
        self,
        lexicon: Lexicon,
        words: Iterable[str],
        slots: Ints,
        weights: Ints,
        chain: Chain,
        style_shares: Reals,
    ) -> None:
        self.lexicon, self.chain, self.style_shares = lexicon, chain, style_shares
        self.vocabulary: frozenset[str] = frozenset(words)
        self.slots, self.weights = slots, weights
        # Features that training never saw share a first row of zeros.
        self._row_of_slot = np.zeros(1 << SLOT_BITS, dtype=np.int32)
        self._row_of_slot[slots] = np.arange(1, len(slots) + 1)
        self._rows = np.concatenate((np.zeros((1, EXISTS.size), weights.dtype), weights))

    def word_scores(self, traits: Codes, sentences: Sentences) -> Reals:
        """Style × item × word. A label's own features count towards its first word."""
        by_word, by_label = (
            self._rows.take(self._row_of_slot.take(slots), axis=0).sum(axis=0, dtype=np.int16)
            for slots in extract(traits, sentences)
        )
        by_word[sentences.offsets[:-1]] += by_label
        scores = by_word.T.astype(np.float32, order="C").reshape(*SHAPE, -1)
        scores *= WEIGHT_UNIT
        scores[~EXISTS] = IMPOSSIBLE
        return scores

    def tag(self, sentences: Sentences, groups: Ints) -> Tagging:
        """The likeliest of the four styles, its likeliest sub-style, and the best tags in that."""
        traits = describe(sentences.vocabulary, self.lexicon)
        readings = Readings.joined(
            [
                Readings.of(self.chain, self.word_scores(traits, part), part)
                for part in sentences.batches()
            ]
        )
        probabilities = style_probabilities(readings, sentences, groups, self.style_shares)
        families = family_probabilities(probabilities)
        styles = (probabilities * (families >= families.max(axis=0) - 1e-9)).argmax(axis=0)
        return readings.choose(styles, probabilities, sentences)

    def to_state(self) -> dict[str, Any]:
        return {
            "words": sorted(self.vocabulary),
            "slots": self.slots,
            "weights": self.weights,
            "chain": self.chain,
            "style_shares": self.style_shares,
        }

    @classmethod
    def from_state(cls, state: Mapping[str, Any], lexicon: Lexicon) -> Self:
        chain, shares = Chain(*state["chain"]), state["style_shares"]
        return cls(lexicon, state["words"], state["slots"], state["weights"], chain, shares)
