"""From text to parsed labels."""

import gc
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import pairwise

import numpy as np

from casecast.labels.parsed import ParsedLabel, ParsedLabels
from casecast.labels.tagging.components import assemble
from casecast.labels.tagging.storage import english_lexicon
from casecast.labels.tagging.tagger import Sentence, Sentences, Tagger, Tagging
from casecast.labels.tags import ACTION, NA
from casecast.labels.words import split_words
from casecast.support.arrays import Floats

_ABBREVIATION_LENGTH = 4
_SHORT_WORD_WEIGHT, _UNKNOWN_ACTION = 0.25, 0.3


@contextmanager
def gc_paused() -> Iterator[None]:
    """Results hold no cycles, yet searching them for some would take a third of the time."""
    was_running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_running:
            gc.enable()


@gc_paused()
def tag_labels(labels: Sequence[str], groups: Iterable[Hashable], tagger: Tagger) -> ParsedLabels:
    """The labels as one tagger reads them, each among those of its group, whatever the language."""
    lexicon = tagger.lexicon
    split = [split_words(label, lexicon) for label in labels]

    # A label that a model repeats is tagged once, and is no evidence about itself.
    distinct: dict[tuple[Hashable, Sentence], int] = {}
    places = [
        distinct.setdefault((name, keys[codes:]), len(distinct)) if keys else -1
        for name, (_, keys, codes) in zip(groups, split, strict=True)
    ]
    results: list[tuple[int, list[int], float, float]] = []
    if distinct:
        numbers: dict[Hashable, int] = {}
        group_ids = [numbers.setdefault(name, len(numbers)) for name, _ in distinct]
        sentences = Sentences.of([sentence for _, sentence in distinct])
        tagging = tagger.tag(sentences, np.array(group_ids))
        factor = _known_word_factor(sentences, tagging, tagger)
        items = tagging.items.tolist()
        results += zip(
            tagging.styles.tolist(),
            [items[start:stop] for start, stop in pairwise(sentences.offsets.tolist())],
            (tagging.confidence * factor).round(3).tolist(),
            (tagging.style_confidence * factor).round(3).tolist(),
            strict=True,
        )
    results.append((NA, [], 0.0, 0.0))
    return ParsedLabels(
        assemble(label, words, *results[place], lexicon)
        for label, words, place in zip(labels, split, places, strict=True)
    )


class ParseCache:
    """Labels as a tagger reads them without context, each tagged only once."""

    def __init__(self, tagger: Tagger) -> None:
        self.tagger, self._parses = tagger, dict[str, ParsedLabel]()

    def alone(self, labels: Iterable[str]) -> Mapping[str, ParsedLabel]:
        """The parses of these labels, among others."""
        new = [label for label in dict.fromkeys(labels) if label not in self._parses]
        self._parses.update(zip(new, tag_labels(new, range(len(new)), self.tagger), strict=True))
        return self._parses


def to_verb(word: str) -> str | None:
    """The English base verb behind a verb form or an action noun; None if there is none.

    >>> to_verb("Analysis"), to_verb("analysed"), to_verb("sent"), to_verb("customer")
    ('analyze', 'analyze', 'send', None)
    """
    return english_lexicon().verb(word.lower())


def _known_word_factor(sentences: Sentences, tagging: Tagging, tagger: Tagger) -> Floats:
    """From 0 to 1. A tagger's probabilities mean little for words of another language.

    A short unknown word is likely an abbreviation, and a short known one may be chance, so both
    count less.
    """
    vocabulary, starts = sentences.vocabulary, sentences.offsets[:-1]
    is_known = [word in tagger.vocabulary or tagger.lexicon.knows(word) for word in vocabulary]
    is_short = [
        len(word) < _ABBREVIATION_LENGTH + (not known) and word.isascii()
        for word, known in zip(vocabulary, is_known, strict=True)
    ]
    weight = np.where(sentences.letterless, 0, np.where(is_short, _SHORT_WORD_WEIGHT, 1))
    weight = weight[sentences.words]
    known = np.array(is_known)[sentences.words]
    total = np.maximum(np.add.reduceat(weight, starts), 1e-9)
    coverage = np.add.reduceat(weight * known, starts) / total
    unknown_action = np.logical_or.reduceat((tagging.items == ACTION) & ~known, starts)
    return coverage * np.sqrt(coverage) * np.where(unknown_action, _UNKNOWN_ACTION, 1)
