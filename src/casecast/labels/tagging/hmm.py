"""The hidden Markov model of Leopold et al. (2019), Section 4."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import Self

import numpy as np

from casecast.labels import lexicon as form
from casecast.labels.lexicon import UNKNOWN, Entry, Lexicon, saved_words
from casecast.labels.tagging.arithmetic import Reals, log, softmax, sum_groups, sum_rows
from casecast.labels.tagging.chain import IMPOSSIBLE, Chain
from casecast.labels.tagging.tagger import BestPaths, Sentences, Tagger, Tagging
from casecast.labels.tags import ACTION, ADDITION, DES, EXISTS, ING, NP, OBJECT, OF, SHAPE, VO
from casecast.support.arrays import Floats, Ints
from casecast.support.state import State, saved_array

_STEP_SMOOTHING = 0.02
_UNLISTED_MASS = 0.3
_RARE_WORD = 0.05
_COUNTS = range(1 << 53)
_NO_WORDS = Lexicon()

# Tags in one pool emit much the same words: an item in any style, business and addition objects,
# and the actions that are nouns.
_POOLS = np.tile(np.arange(SHAPE[1]), (SHAPE[0], 1))
_POOLS[:, ADDITION] = OBJECT
_POOLS[[VO, ING, DES], ACTION] = SHAPE[1] + np.arange(3)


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
            (counts, counts.sum(axis=1)[:, None], 1 + np.minimum(counts, 1).sum(axis=1)[:, None])
            for counts in (sum_groups(own, _POOLS.ravel())[_POOLS.ravel()], own)
        ]
        self._rows, self._listed, unlisted_mass = _dictionary(lexicon if augment else _NO_WORDS)
        # One more word stands for all that were never seen.
        size = 1 + len(words)
        if augment:
            size += len(lexicon.entries) - len(self.vocabulary.keys() & lexicon.entries.keys())
        self._unlisted = unlisted_mass / size

    def emission_probabilities(self, words: Sequence[str]) -> Floats:
        """P(word | tag), as style × item × word.

        A tag's counts are smoothed with its pool's, and those with the dictionary's and with a
        uniform distribution.
        """
        entries = (self.lexicon.entries.get(word, UNKNOWN) for word in words)
        rows = [self._rows.get(entry, -1) for entry in entries]
        probabilities = np.ascontiguousarray((self._unlisted + self._listed[rows]).T)
        index = np.array([self.vocabulary.get(word, -1) for word in words])
        seen = index >= 0
        for counts, total, types in self._levels:
            probabilities *= types
            probabilities[:, seen] += counts.take(index[seen], axis=1)
            probabilities /= total + types
        return probabilities.reshape(*SHAPE, -1)

    def word_scores(self, words: Sequence[str]) -> Reals:
        scores = log(self.emission_probabilities(words))
        return np.where(EXISTS[:, :, None], scores, IMPOSSIBLE)

    def tag(self, sentences: Sentences, groups: Ints) -> Tagging:
        """The most likely tag sequence of each sentence. As in the paper, context is not used."""
        scores = self.word_scores(sentences.vocabulary)
        paths = BestPaths.of(self.chain, lambda batch: scores.take(batch.words, axis=2), sentences)
        return paths.choose(paths.best.argmax(axis=0), softmax(paths.totals), sentences)

    def to_state(self) -> State:
        return {
            "words": list(self.vocabulary),
            "transitions": self.transitions,
            "emissions": self.emissions,
            "augment": self.augment,
        }

    @classmethod
    def from_state(cls, state: State, lexicon: Lexicon) -> Self:
        words = saved_words(state["words"])
        transitions = Chain.from_state(state["transitions"], np.float64, _COUNTS)
        emissions = saved_array(state["emissions"], np.float64, *SHAPE, len(words), within=_COUNTS)
        return cls(lexicon, words, transitions, emissions, augment=state["augment"])


def _transition_probabilities(counts: Chain) -> Chain:
    start = counts.start + _STEP_SMOOTHING * EXISTS
    step = counts.step + _STEP_SMOOTHING * EXISTS[:, None, :]
    end = counts.end + _STEP_SMOOTHING
    leaving = step.sum(axis=2) + end
    probabilities = start / start.sum(), step / leaving[:, :, None], end / leaving
    return Chain(*(log(np.maximum(part, 1e-100)) for part in probabilities))


@lru_cache(4)  # training makes a new tagger for each round and fold
def _dictionary(lexicon: Lexicon) -> tuple[dict[Entry, int], Floats, Floats]:
    """Each entry's row; P(word | tag) by row, the last for no entry; and each tag's mass left."""
    sizes = Counter(lexicon.entries.values())
    counts = np.array([_dictionary_counts(entry).ravel() for entry in (*sizes, UNKNOWN)])
    totals = sum_rows(counts * np.array([*sizes.values(), 0])[:, None])
    unlisted_mass = np.where(totals > 0, _UNLISTED_MASS, 1)
    probabilities = (1 - unlisted_mass) * counts / np.maximum(totals, 1e-9)
    return {entry: row for row, entry in enumerate(sizes)}, probabilities, unlisted_mass


def _dictionary_counts(entry: Entry) -> Floats:
    """Section 4.4: what a dictionary word adds to the counts. Rare words add less."""
    counts = np.zeros(SHAPE)
    counts[VO, ACTION] = form.VERB in entry.forms
    counts[:, [OBJECT, ADDITION]] = form.NOUN in entry.forms or form.PLURAL in entry.forms
    counts[DES, ACTION] = form.THIRD_PERSON in entry.forms or form.PARTICIPLE in entry.forms
    counts[ING, ACTION] = form.GERUND in entry.forms
    counts[[NP, OF], ACTION] = form.GERUND in entry.forms or form.ACTION_NOUN in entry.forms
    return counts * (1 if entry.verb_bias else _RARE_WORD)
