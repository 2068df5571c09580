"""The hidden Markov model of Leopold et al. (2019), Section 4."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from casecast.labels import lexicon as form
from casecast.labels.lexicon import UNKNOWN, Entry, Lexicon
from casecast.labels.tagging.chain import IMPOSSIBLE, Chain, Reals
from casecast.labels.tagging.tagger import Readings, Sentences, Tagger, Tagging
from casecast.labels.tags import ACTION, ADDITION, DES, EXISTS, ING, NP, OBJECT, OF, SHAPE, VO
from casecast.support.arrays import Floats, Ints

_STEP_SMOOTHING = 0.02
_UNLISTED_SHARE = 0.3
_RARE_WORD = 0.05

# Tags in one pool emit much the same words: an item in any style, business and addition objects,
# and the actions that are nouns.
_POOLS = np.tile(np.arange(SHAPE[1]), (SHAPE[0], 1))
_POOLS[:, ADDITION] = OBJECT
_POOLS[[VO, ING, DES], ACTION] = SHAPE[1] + np.arange(3)
_SAME_POOL = np.equal.outer(_POOLS.ravel(), _POOLS.ravel()).astype(float)


class HmmTagger(Tagger):
    """Holds counts, from which the smoothed probabilities follow.

    `transitions` counts starts, steps and ends. `emissions` is style × item × word.
    """

    def __init__(
        self,
        lexicon: Lexicon,
        words: Sequence[str],
        transitions: Chain,
        emissions: Reals,
        *,
        augment: bool,
    ) -> None:
        self.lexicon, self.augment = lexicon, augment
        self.transitions, self.emissions = transitions, emissions
        self.vocabulary: dict[str, int] = {word: index for index, word in enumerate(words)}
        self.chain = _transition_probabilities(transitions)
        own = emissions.reshape(EXISTS.size, -1)
        # Witten-Bell: the more different words a tag has had, the likelier is a new one.
        self._levels = [
            (
                counts,
                counts.sum(axis=1, keepdims=True),
                1 + np.minimum(counts, 1).sum(axis=1, keepdims=True),
            )
            for counts in (_SAME_POOL @ own, own)
        ]
        kinds = Counter(lexicon.entries.values() if augment else ())
        listed = {entry: _dictionary_counts(entry) for entry in kinds}
        totals = sum((listed[entry] * count for entry, count in kinds.items()), np.zeros(SHAPE))
        evenly = np.where(totals > 0, _UNLISTED_SHARE, 1)
        # One more word stands for all that were never seen.
        size = 1 + len(words)
        if augment:
            size += len(lexicon.entries) - sum(word in lexicon.entries for word in words)
        self._unlisted = (evenly / size).ravel()
        self._listed = {
            entry: self._unlisted + ((1 - evenly) * counts / np.maximum(totals, 1e-9)).ravel()
            for entry, counts in listed.items()
        }

    def emission_probabilities(self, words: Sequence[str]) -> Floats:
        """P(word | tag), as style × item × word.

        A tag's counts are smoothed with its pool's, and those with the dictionary's and with an
        equal share for every word.
        """
        entries = (self.lexicon.entries.get(word, UNKNOWN) for word in words)
        shares = np.stack([self._listed.get(entry, self._unlisted) for entry in entries], axis=1)
        index = np.array([self.vocabulary.get(word, -1) for word in words])
        for counts, total, kinds in self._levels:
            shares *= kinds
            shares[:, index >= 0] += counts[:, index[index >= 0]]
            shares /= total + kinds
        return shares.reshape(*SHAPE, -1)

    def word_scores(self, words: Sequence[str]) -> Reals:
        scores = np.log(self.emission_probabilities(words))
        return np.where(EXISTS[:, :, None], scores, IMPOSSIBLE)

    def tag(self, sentences: Sentences, groups: Ints) -> Tagging:
        """The most likely tag sequence of each sentence. As in the paper, context is not used."""
        scores = self.word_scores(sentences.vocabulary)
        batches = [
            Readings.of(self.chain, scores.take(batch.words, axis=2), batch)
            for batch in sentences.batches()
        ]
        return Readings.joined(batches).most_likely(sentences)

    def to_state(self) -> dict[str, Any]:
        return {
            "words": list(self.vocabulary),
            "transitions": self.transitions,
            "emissions": self.emissions,
            "augment": self.augment,
        }

    @classmethod
    def from_state(cls, state: Mapping[str, Any], lexicon: Lexicon) -> Self:
        transitions = Chain(*state["transitions"])
        return cls(
            lexicon, state["words"], transitions, state["emissions"], augment=state["augment"]
        )


def _transition_probabilities(counts: Chain) -> Chain:
    start = counts.start + _STEP_SMOOTHING * EXISTS
    step = counts.step + _STEP_SMOOTHING * EXISTS[:, None, :]
    end = counts.end + _STEP_SMOOTHING
    leaving = step.sum(axis=2) + end
    shares = start / start.sum(), step / leaving[:, :, None], end / leaving
    return Chain(*(np.log(np.maximum(share, 1e-100)) for share in shares))


def _dictionary_counts(entry: Entry) -> Floats:
    """Section 4.4: what a dictionary word adds to the counts. Rare words add less."""
    counts = np.zeros(SHAPE)
    counts[VO, ACTION] = form.VERB in entry.forms
    counts[:, [OBJECT, ADDITION]] = form.NOUN in entry.forms or form.PLURAL in entry.forms
    counts[DES, ACTION] = form.THIRD_PERSON in entry.forms or form.PARTICIPLE in entry.forms
    counts[ING, ACTION] = form.GERUND in entry.forms
    counts[[NP, OF], ACTION] = form.GERUND in entry.forms or form.ACTION_NOUN in entry.forms
    return counts * (1 if entry.lean else _RARE_WORD)
