"""Spelling out a name's typos and abbreviations in the words of the log's other names."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice, product

from rapidfuzz import process
from rapidfuzz.distance import OSA

from casecast.labels import lexicon as form
from casecast.labels.german.lexicon import fold, german_lexicon
from casecast.labels.lexicon import Lexicon
from casecast.labels.spelling import missed_verb
from casecast.labels.usage import english_usage
from casecast.labels.words import is_acronym, split_words

_MOST_INITIALS = 4
_SHORTEST_CUT = 3
_SHORTEST_TYPO, _TWO_SLIPS = 4, 8
_SHORTEST_GERMAN_TYPO = 6
# Dictionaries list many short abbreviations, and rare words that look like them.
_LONGEST_LISTED = 4
_MAX_RESPELLINGS = 64


class Respeller:
    """Only a word that the dictionary lacks is respelt, so "Unlock" never becomes "Lock"."""

    def __init__(self, labels: Sequence[str], lexicon: Lexicon) -> None:
        self._labels, self._lexicon, self._usage = labels, lexicon, english_usage()
        self._words = defaultdict[str, set[str]](set)  # by their first letter
        self._phrases = defaultdict[str, set[str]](set)  # by their initials, and as one word
        for label in labels:
            _, keys, codes = split_words(label, lexicon)
            for at, key in enumerate(keys[codes:], codes):
                if self._is_word(key):
                    self._words[key[0]] |= {key, lexicon.verb(key) or key}
                for stop in range(at + 2, min(at + _MOST_INITIALS, len(keys)) + 1):
                    if all(map(self._is_word, words := keys[at:stop])):
                        initials = "".join(word[0] for word in words)
                        without_of = "".join(word[0] for word in words if word != "of")
                        for short in {initials, without_of, "".join(words)}:
                            self._phrases[short].add(" ".join(words))

        self._all_words = sorted(set().union(*self._words.values()))

    def respellings(self, label: str, *, is_german: bool) -> list[str]:
        spans, keys, codes = split_words(label, self._lexicon)
        options, done = [], 0
        for (start, end), key in zip(spans[codes:], keys[codes:], strict=True):
            has_dot = label.startswith(".", end)
            if is_german:
                meanings = self._german_meanings(key, has_dot)
            else:
                meanings = self._meanings(key, has_dot, is_acronym(label[start:end], label))
            if longer := sorted(set(meanings)):
                stop = end + has_dot
                options += [[label[done:start]], [*(f" {w} " for w in longer), label[start:stop]]]
                done = stop
        texts = ("".join(parts) + label[done:] for parts in product(*options))
        return [text for text in islice(texts, _MAX_RESPELLINGS) if text != label]

    def _meanings(self, key: str, has_dot: bool, in_capitals: bool) -> Iterator[str]:
        if len(key) < 2 or not key.isalpha():
            return
        is_word, words = self._is_word(key), self._words[key[0]] - {key}
        if in_capitals or not is_word:
            yield from self._phrases[key] or self._phrases[key.removesuffix("s")]
        if is_word and (verb := missed_verb(key, self._lexicon)):
            yield verb
        if is_word and not has_dot:
            return
        yield from (word for word in words if _is_short_for(key, word, in_capitals))
        if not in_capitals and key not in self._lexicon.entries:
            yield from self._corrections(key)

    def _german_meanings(self, key: str, has_dot: bool) -> Iterator[str]:
        """Compounds are never all listed, so an unknown word may differ by just one slip."""
        key = fold(key)
        may_be_typo = len(key) >= _SHORTEST_GERMAN_TYPO and not german_lexicon().knows(key)
        for word, text in self._german_words[key[0]].items() if has_dot or may_be_typo else ():
            is_cut = has_dot and _is_short_for(key, word, in_capitals=False)
            if is_cut or (may_be_typo and OSA.distance(key, word) == 1):
                yield text

    @cached_property
    def _german_words(self) -> dict[str, dict[str, str]]:
        """The log's known words as spelled, by their first letter and their folded form."""
        words = defaultdict[str, dict[str, str]](dict)
        for label in self._labels:
            spans, keys, _ = split_words(label, self._lexicon)
            for (start, end), key in zip(spans, map(fold, keys), strict=True):
                if key.isalpha() and german_lexicon().knows(key):
                    words[key[0]].setdefault(key, label[start:end])
        return words

    def _is_word(self, key: str) -> bool:
        entry = self._lexicon.entries.get(key)
        if key in self._usage.abbreviations or not key.isalpha():
            return False
        if key in self._usage.commands or key in self._usage.nouns or key in self._usage.words:
            return True
        if entry is None:
            return False
        is_common = bool(entry.verb_bias) or entry.main_pos not in (form.NOUN, form.PLURAL)
        return is_common or len(key) > _LONGEST_LISTED

    def _corrections(self, key: str) -> Iterator[str]:
        near = process.extract(
            key, self._all_words, scorer=OSA.distance, score_cutoff=2, limit=None
        )
        for word, slips, _ in near:
            # Two letters can be a prefix: "reregister".
            is_long = len(word) >= _TWO_SLIPS and word[0] == key[0] and not self._lexicon.knows(key)
            if len(word) >= _SHORTEST_TYPO and 0 < slips <= 1 + is_long:
                yield word


def _is_short_for(key: str, word: str, in_capitals: bool) -> bool:
    """The word's start, then some of its consonants. In capitals, those are likelier initials.

    >>> [_is_short_for(key, "manager", False) for key in ("man", "mgr", "mngr", "mage")]
    [True, True, True, False]
    """
    if not _SHORTEST_CUT <= len(key) < len(word):
        return False
    same = next((at for at, letter in enumerate(key) if letter != word[at]), len(key))
    rest = iter(word[same:])
    if in_capitals:
        return same == len(key)
    return all(letter not in "aeiou" and letter in rest for letter in key[same:])
