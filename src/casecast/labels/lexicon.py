"""What a dictionary knows about words. All that the taggers know of a language is in here."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from casecast.support.state import State, saved_array

# The letters of `Entry.forms`. Open classes:
VERB, THIRD_PERSON, PARTICIPLE, GERUND = "vsdg"
NOUN, PLURAL, ACTION_NOUN, ADJECTIVE, ADVERB = "npzar"
# Closed classes. A LINK starts an addition: a preposition, or a word such as "when".
# After a verb, a PARTICLE is always part of it and a PHRASAL word may be.
LINK, GENITIVE, AGENT, CONJUNCTION, ARTICLE, AUXILIARY, PARTICLE, PHRASAL, PREFIX = "LGBCDXTHF"

_LONGEST_WORD = 40
_SHORTEST_HEAD = 4


class Entry(NamedTuple):
    forms: str = ""
    """A letter for everything that the word can be."""
    main_pos: str = ""
    """The letter of its most frequent use."""
    verb_bias: str = ""
    """From "0", nearly always a noun, to "4", nearly always a verb; empty without counts."""
    sense: str = ""
    """The broad class of its first meaning as a noun, such as "act" or "person"."""

    @property
    def is_function_word(self) -> bool:
        return self.main_pos.isupper()

    @property
    def is_party(self) -> bool:
        return self.sense in ("person", "group")


UNKNOWN = Entry()


class Lexicon:
    """Entries and base verbs by lower-case word. An empty lexicon suits any language."""

    def __init__(
        self, entries: Mapping[str, Entry] | None = None, verbs: Mapping[str, str] | None = None
    ) -> None:
        self.entries = entries or {}
        self.verbs = verbs or {}

    def entry(self, word: str) -> Entry:
        """The word's entry or, for a compound such as "preapproved", that of its last part."""
        return self.entries.get(word) or self.entries.get(self._split(word)[1], UNKNOWN)

    def knows(self, word: str) -> bool:
        return self.entry(word) is not UNKNOWN

    def verb(self, word: str) -> str | None:
        """The base verb behind a verb form or an action noun, if there is one."""
        if word in self.verbs:
            return self.verbs[word]
        if word in self.entries:
            return word if VERB in self.entries[word].forms else None
        front, head = self._split(word)
        verb = self.verb(head) if head else None
        if verb is None or self.entries.get(front.rstrip("-"), UNKNOWN).main_pos == ADVERB:
            return verb
        return front + verb

    def _split(self, word: str) -> tuple[str, str]:
        """A word that is not listed, as a front and a listed head; both empty if it has none."""
        front, hyphen, head = word.rpartition("-")
        if hyphen and head in self.entries:
            return front + hyphen, head
        if len(word) <= _LONGEST_WORD:
            for cut in range(2, len(word) - _SHORTEST_HEAD + 1):
                if word[cut:] in self.entries:
                    first = self.entries.get(word[:cut], UNKNOWN)
                    # Rare short words would make a compound of almost any foreign word.
                    if PREFIX in first.forms or (cut >= _SHORTEST_HEAD and first.verb_bias):
                        return word[:cut], word[cut:]
        return "", ""

    def to_state(self) -> State:
        kinds = {entry: index for index, entry in enumerate(sorted(set(self.entries.values())))}
        return {
            "words": "\n".join(self.entries),
            "kinds": list(kinds),
            "kind_of_word": np.array([kinds[entry] for entry in self.entries.values()], np.int32),
            "forms": "\n".join(self.verbs),
            "verbs": "\n".join(self.verbs.values()),
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        kinds = [Entry(*kind) for kind in state["kinds"]]
        indices = saved_array(state["kind_of_word"], np.int32, None, within=range(len(kinds)))
        if not all(isinstance(field, str) for kind in kinds for field in kind):
            raise ValueError("a saved entry is not text")
        entries = map(kinds.__getitem__, indices.tolist())
        return cls(
            dict(zip(state["words"].splitlines(), entries, strict=True)),
            dict(zip(state["forms"].splitlines(), state["verbs"].splitlines(), strict=True)),
        )


def saved_words(words: Any) -> list[str]:
    """A saved vocabulary, if it is a list of distinct words."""
    if words != list(dict.fromkeys(map(str, words))):
        raise ValueError("a saved vocabulary is not a list of distinct words")
    return words
