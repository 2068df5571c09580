"""From text to parsed labels."""

import gc
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise

import numpy as np

from casecast.errors import UsageError
from casecast.labels.parsed import ParsedLabels
from casecast.labels.tagging.components import assemble
from casecast.labels.tagging.storage import english_lexicon, load_tagger
from casecast.labels.tagging.tagger import Sentence, Sentences, Tagger, Tagging
from casecast.labels.tags import ACTION, NA
from casecast.labels.words import split_words
from casecast.support.arrays import Floats
from casecast.support.files import StrPath

_ABBREVIATION_LENGTH = 4
_UNKNOWN_ACTION = 0.3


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


def tag_labels(
    labels: Iterable[str],
    *,
    tagger: Tagger | StrPath = "default",
    groups: Iterable[Hashable] | None = None,
    context: bool = True,
) -> ParsedLabels:
    """The labels as one tagger reads them, whatever their language. See `parse_labels`."""
    model = load_tagger(tagger)
    with gc_paused():
        return _parse(*grouped_texts(labels, groups, context=context), model)


def grouped_texts(
    labels: Iterable[str], groups: Iterable[Hashable] | None, *, context: bool
) -> tuple[list[str], Sequence[Hashable]]:
    """The labels, and the group that each is read with."""
    texts = [labels] if isinstance(labels, str) else list(labels)
    names = [None] * len(texts) if groups is None else list(groups)
    if len(names) != len(texts):
        raise UsageError(f"There are {len(texts)} labels and {len(names)} `groups`; give one each.")
    return texts, names if context else range(len(texts))


def _parse(texts: list[str], names: Iterable[Hashable], model: Tagger) -> ParsedLabels:
    lexicon = model.lexicon
    split = [split_words(text, lexicon) for text in texts]

    # A label that a model repeats is tagged once, and is no evidence about itself.
    distinct: dict[tuple[Hashable, Sentence], int] = {}
    places = [
        distinct.setdefault((name, keys[codes:]), len(distinct)) if keys else -1
        for name, (_, keys, codes) in zip(names, split, strict=True)
    ]
    results: list[tuple[int, list[int], float, float]] = []
    if distinct:
        numbers: dict[Hashable, int] = {}
        group_ids = [numbers.setdefault(name, len(numbers)) for name, _ in distinct]
        sentences = Sentences.of([sentence for _, sentence in distinct])
        tagging = model.tag(sentences, np.array(group_ids))
        factor = _known_word_factor(sentences, tagging, model)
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
        assemble(text, words, *results[place], lexicon)
        for text, words, place in zip(texts, split, places, strict=True)
    )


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
    weight = np.where(sentences.letterless, 0, np.where(is_short, 0.25, 1))[sentences.words]
    known = np.array(is_known)[sentences.words]
    total = np.maximum(np.add.reduceat(weight, starts), 1e-9)
    coverage = np.add.reduceat(weight * known, starts) / total
    unknown_action = np.logical_or.reduceat((tagging.items == ACTION) & ~known, starts)
    return coverage * np.sqrt(coverage) * np.where(unknown_action, _UNKNOWN_ACTION, 1)
