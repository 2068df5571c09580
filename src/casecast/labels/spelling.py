"""Slips of the keyboard."""

import re
from string import ascii_lowercase

from casecast.labels import lexicon as form
from casecast.labels.lexicon import Lexicon
from casecast.labels.usage import english_usage

_SHORTEST, _LONGEST = 4, 24
# Short words have too many neighbours, so only the usual words of processes count for them.
_LONG = 6
_DOUBLED = re.compile(r"(.)\1")


def one_edit_away(word: str) -> set[str]:
    """With a letter left out, added, replaced or swapped with the next. The first one stays."""
    edits = set()
    for at in range(1, len(word) + 1 if len(word) <= _LONGEST else 0):
        front, back = word[:at], word[at:]
        edits |= {front + back[1:], front + back[1:2] + back[:1] + back[2:]}
        edits |= {front + letter + rest for letter in ascii_lowercase for rest in (back, back[1:])}
    return edits - {word}


def missed_verb(word: str, lexicon: Lexicon) -> str | None:
    """The verb that a word of the dictionary misses by a doubled letter: "asses"."""
    usage = english_usage()
    is_word = form.VERB in lexicon.entry(word).forms or word.removesuffix("s") in usage.nouns
    if is_word or len(word) > _LONGEST:
        return None
    doubled = {word[: at + 1] + word[at:] for at in range(len(word))}
    single = {word[: pair.start()] + word[pair.start() + 1 :] for pair in _DOUBLED.finditer(word)}
    return min((doubled | single) & usage.commands, default=None)


def correction(word: str, lexicon: Lexicon, *, first: bool) -> str | None:
    """The common word that one outside the dictionary is a slip for. A `first` word may command."""
    usage = english_usage()
    if len(word) < _SHORTEST or not (word.isascii() and word.isalpha()) or word in usage.nouns:
        return None
    if word in lexicon.entries:
        return missed_verb(word, lexicon) if first else None
    if word in usage.commands or lexicon.knows(word) or word.removesuffix("s") in lexicon.entries:
        return None
    is_agent = word.endswith("er") and (lexicon.verb(word[:-1]) or lexicon.verb(word[:-2]))
    if is_agent or any(word.removesuffix("s") in own for own in (usage.words, usage.abbreviations)):
        return None

    if word.endswith("ed") and word[:-2] in usage.commands:  # "payed"
        forms = (other for other, verb in lexicon.verbs.items() if verb == word[:-2])
        return next((f for f in forms if form.PARTICIPLE in lexicon.entry(f).forms), None)

    def rank(other: str) -> tuple[bool, ...]:
        is_usual = other.removesuffix("s") in usage.nouns or lexicon.verb(other) in usage.commands
        keeps_letters = set(other) == set(word)
        is_command = first and other in usage.commands
        return is_command, is_usual, keeps_letters, len(other) >= len(word), other in usage.nouns

    options = [
        other
        for other in sorted(one_edit_away(word) & lexicon.entries.keys())
        if rank(other)[1] or (len(word) >= _LONG and lexicon.entries[other].verb_bias)
    ]
    return max(options, key=rank, default=None)
