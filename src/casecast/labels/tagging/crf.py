"""The default tagger: a conditional random field over the paper's tags, read in context."""

from collections.abc import Iterable
from functools import partial
from typing import Self

import numpy as np

from casecast.labels.lexicon import Lexicon, saved_words
from casecast.labels.tagging.arithmetic import EXP_LIMIT, Reals, sum_groups
from casecast.labels.tagging.chain import IMPOSSIBLE, Chain
from casecast.labels.tagging.context import style_probabilities
from casecast.labels.tagging.features import SLOT_BITS, VERSION, Hashes, extract, word_attributes
from casecast.labels.tagging.tagger import BestPaths, Sentences, Tagger, Tagging
from casecast.labels.tags import EXISTS, FAMILY_OF, SHAPE
from casecast.support.arrays import Ints
from casecast.support.state import State, saved_array

WEIGHT_UNIT = 1 / 64
"""Weights are whole multiples of this, held in one byte each."""

_MIN_PRIOR = 1e-12


class CrfTagger(Tagger):
    """`weights` has a row of tag weights for each of the feature `slots` of its `version`."""

    def __init__(
        self,
        lexicon: Lexicon,
        words: Iterable[str],
        slots: Ints,
        weights: Ints,
        chain: Chain,
        style_priors: Reals,
        version: int = VERSION,
    ) -> None:
        self.lexicon, self.chain, self.style_priors = lexicon, chain, style_priors
        self.vocabulary: frozenset[str] = frozenset(words)
        self.slots, self.weights, self.version = slots, weights, version
        # Features that training never saw get a first row of zeros.
        self._row_of_slot = np.zeros(1 << SLOT_BITS, dtype=np.int32)
        self._row_of_slot[slots] = np.arange(1, len(slots) + 1)
        self._rows = np.concatenate((np.zeros((1, EXISTS.size), weights.dtype), weights))

    def word_scores(self, attributes: Hashes, sentences: Sentences) -> Reals:
        """Style × item × word. A label's own features count towards its first word."""
        by_word, by_label = (
            self._rows.take(self._row_of_slot.take(slots), axis=0).sum(axis=0, dtype=np.int16)
            for slots in extract(attributes, sentences, self.version)
        )
        by_word[sentences.offsets[:-1]] += by_label
        scores = by_word.T.astype(np.float32, order="C").reshape(*SHAPE, -1)
        scores *= WEIGHT_UNIT
        scores[~EXISTS] = IMPOSSIBLE
        return scores

    def tag(self, sentences: Sentences, groups: Ints) -> Tagging:
        """The likeliest of the four styles, its likeliest sub-style, and the best tags in that."""
        attributes = word_attributes(sentences.vocabulary, self.lexicon)
        paths = BestPaths.of(self.chain, partial(self.word_scores, attributes), sentences)
        probabilities = style_probabilities(
            paths, sentences, groups, self.style_priors, self.version
        )
        family = sum_groups(probabilities, FAMILY_OF).argmax(axis=0)
        styles = (probabilities * (FAMILY_OF[:, None] == family)).argmax(axis=0)
        return paths.choose(styles, probabilities, sentences)

    def to_state(self) -> State:
        return {
            "words": sorted(self.vocabulary),
            "slots": self.slots,
            "weights": self.weights,
            "chain": self.chain,
            "style_shares": self.style_priors,
            "version": self.version,
        }

    @classmethod
    def from_state(cls, state: State, lexicon: Lexicon) -> Self:
        slots = saved_array(state["slots"], np.int32, None, within=range(1 << SLOT_BITS))
        weights = saved_array(state["weights"], np.int8, len(slots), EXISTS.size)
        chain = Chain.from_state(state["chain"], np.float32, range(-EXP_LIMIT, EXP_LIMIT))
        priors = saved_array(state["style_shares"], np.float64, SHAPE[0], within=range(1))
        if priors.min() < _MIN_PRIOR:
            raise ValueError("a style has no prior")
        version = range(1, VERSION + 1).index(state.get("version", 1)) + 1  # or a ValueError
        return cls(lexicon, saved_words(state["words"]), slots, weights, chain, priors, version)
