"""What every tagger takes and gives."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from typing import NamedTuple, Self

import numpy as np

from casecast.labels.lexicon import Lexicon
from casecast.labels.tagging.arithmetic import Reals, exp, sum_groups
from casecast.labels.tagging.chain import IMPOSSIBLE, Chain, ForwardBackward, Packing, viterbi
from casecast.labels.tags import ACTION, FAMILY_OF, NA, SHAPE, SYMBOL
from casecast.labels.words import is_symbol
from casecast.support.arrays import Bools, Ints, offsets_of

Sentence = tuple[str, ...]
"""The keys of a label's words, without a leading code. Never empty."""

_WORDS_PER_BATCH = 8192
_NOT_SYMBOL = np.delete(np.arange(SHAPE[1]), SYMBOL)[:, None]


@dataclass(frozen=True, slots=True)
class Sentences:
    """Sentences laid end to end, each word as its index in `vocabulary`."""

    vocabulary: list[str]
    words: Ints
    offsets: Ints
    symbols: Bools
    """Which words of the vocabulary are punctuation marks or other symbols."""
    letterless: Bools

    @classmethod
    def of(cls, sentences: Sequence[Sentence]) -> Self:
        index: dict[str, int] = {}
        words = [index.setdefault(word, len(index)) for word in chain.from_iterable(sentences)]
        offsets = offsets_of(list(map(len, sentences)))
        letterless = [not any(map(str.isalpha, word)) for word in index]
        symbols = list(map(is_symbol, index))
        return cls(list(index), np.array(words), offsets, np.array(symbols), np.array(letterless))

    def __iter__(self) -> Iterator[Sentence]:
        words = [self.vocabulary[word] for word in self.words.tolist()]
        return (tuple(words[start:stop]) for start, stop in pairwise(self.offsets.tolist()))

    @property
    def lengths(self) -> Ints:
        return self.offsets[1:] - self.offsets[:-1]

    @property
    def sentence_ids(self) -> Ints:
        """The sentence of each word."""
        return np.repeat(np.arange(len(self.offsets) - 1), self.lengths)

    def batches(self, size: int = _WORDS_PER_BATCH) -> Iterator[tuple[slice, Self]]:
        """Runs of sentences with about `size` words, which bound the memory in use."""
        if len(self.words) <= size:
            yield slice(None), self
            return
        cuts = np.flatnonzero(np.diff(self.offsets[:-1] // size, prepend=-1)).tolist()
        for first, last in pairwise([*cuts, len(self.offsets) - 1]):
            offsets = self.offsets[first : last + 1]
            words = self.words[offsets[0] : offsets[-1]]
            yield slice(first, last), replace(self, words=words, offsets=offsets - offsets[0])


class Tagging(NamedTuple):
    styles: Ints
    items: Ints
    """An item for each word, with the sentences laid end to end."""
    confidence: Reals
    """The probability of each sentence's whole tagging."""
    style_confidence: Reals
    """The probability of its style, with the action-noun styles taken as one."""


class Tagger(ABC):
    """Tags the words of labels. A tagger never changes, so it is thread-safe."""

    lexicon: Lexicon
    vocabulary: Container[str] = frozenset()
    """The words that it was trained on."""

    @abstractmethod
    def tag(self, sentences: Sentences, groups: Ints) -> Tagging:
        """Tag one sentence or more. Those with the same group number are from one model or log."""


class BestPaths(NamedTuple):
    """The best tagging of each sentence in every style; the first axis is the style."""

    best: Reals
    totals: Reals
    items: Ints

    @classmethod
    def of(cls, chain: Chain, scores: Callable[[Sentences], Reals], sentences: Sentences) -> Self:
        batches = [cls._of_batch(chain, scores(batch), batch) for _, batch in sentences.batches()]
        return cls._make(np.concatenate(part, axis=1) for part in zip(*batches, strict=True))

    @classmethod
    def _of_batch(cls, chain: Chain, scores: Reals, sentences: Sentences) -> Self:
        """A symbol is a special character, an action has letters, and every style but NA has one.

        A tagging without an action gets one at every word where that costs least. `scores` is
        overwritten.
        """
        scores[:, _NOT_SYMBOL, sentences.symbols[sentences.words].nonzero()[0]] = IMPOSSIBLE
        scores[:, ACTION, sentences.letterless[sentences.words]] = IMPOSSIBLE
        packing = Packing(sentences.lengths)
        best, items = viterbi(chain, scores, packing)
        starts, sentence_ids = sentences.offsets[:-1], sentences.sentence_ids
        lacking = ~np.logical_or.reduceat(items == ACTION, starts, axis=1)
        lacking[NA] = False
        costs = np.take_along_axis(scores, items[:, None], axis=1)[:, 0] - scores[:, ACTION]
        least = np.minimum.reduceat(costs, starts, axis=1)
        items[lacking[:, sentence_ids] & (costs == least[:, sentence_ids])] = ACTION
        penalty = lacking * np.maximum(least, 0)
        return cls(best - penalty, ForwardBackward(chain, scores, packing).totals - penalty, items)

    def choose(self, styles: Ints, probabilities: Reals, sentences: Sentences) -> Tagging:
        """The tagging in the given styles, whose probabilities are style × sentence."""
        chosen = styles, np.arange(len(styles))
        within_style = exp(np.minimum(self.best - self.totals, 0)[chosen])
        return Tagging(
            styles,
            self.items[styles[sentences.sentence_ids], np.arange(len(sentences.words))],
            probabilities[chosen] * within_style,
            sum_groups(probabilities, FAMILY_OF)[FAMILY_OF][chosen],
        )
