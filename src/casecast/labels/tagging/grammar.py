"""The item of every word, once a label's style and actions are known.

The rule-based tagger finds those by rule, and the corpus reader takes them from the annotators.
"""

from collections.abc import Collection

from casecast.labels import lexicon as form
from casecast.labels.lexicon import Entry, Lexicon
from casecast.labels.tagging.tagger import Sentence
from casecast.labels.tags import (
    ACTION,
    ADDITION,
    CONNECTIVE,
    DES,
    MODIFIER,
    NA,
    NP,
    NUMBER,
    OBJECT,
    PREPOSITION,
    SYMBOL,
    VO,
)
from casecast.labels.words import DASHES, JOINERS, is_number, is_symbol

ASIDES = DASHES | set("([{:;")
"""Marks after which the main phrase does not go on."""


def main_phrase(words: Sentence, lexicon: Lexicon, start: int = 0) -> range:
    """The positions from `start` up to the first preposition or aside."""
    for position in range(start + 1, len(words)):
        if words[position] in ASIDES or form.LINK in lexicon.entry(words[position]).forms:
            return range(start, position)
    return range(start, len(words))


def coordinated_actions(words: Sentence, actions: list[int], lexicon: Lexicon) -> list[int]:
    """The actions of a verb-object label, with the verbs that "and" or the like joins to them."""
    found = set(actions)
    for position in range(actions[0] + 2, len(words)):
        joint, entry = words[position - 1], lexicon.entry(words[position])
        if form.VERB in entry.forms and (
            joint in JOINERS or form.CONJUNCTION in lexicon.entry(joint).forms
        ):
            has_object = position + 1 < len(words) and entry.verb_bias > "1"
            if position - 2 in found or has_object or form.NOUN not in entry.forms:
                found.add(position)
    return sorted(found)


def assign_items(
    words: Sentence, style: int, actions: Collection[int], lexicon: Lexicon
) -> list[int]:
    """Nouns are the object until a preposition or an aside starts the addition.

    "of" does not end an object, so "bill of exchange" stays whole.
    """
    entries = [lexicon.entry(word) for word in words]
    first = min(actions, default=0)
    has_subject = style == VO or (style == DES and _is_active(entries, first))
    noun = ADDITION if has_subject and first else OBJECT
    main_end = main_phrase(words, lexicon, first)[-1]
    items: list[int] = []
    for position, (word, entry) in enumerate(zip(words, entries, strict=True)):
        previous = items[-1] if items else None
        if position in actions or (previous == ACTION and form.PARTICLE in entry.forms):
            item = ACTION
            noun = ADDITION if style == NP else OBJECT
        elif is_symbol(word):
            item = SYMBOL
            noun = ADDITION if word in ASIDES and position > first else noun
        elif is_number(word):
            item = NUMBER
        elif form.CONJUNCTION in entry.forms:
            item = CONNECTIVE
        elif form.GENITIVE in entry.forms and previous in (ACTION, OBJECT):
            item = OBJECT if previous == OBJECT else PREPOSITION
            noun = noun if OBJECT in items else OBJECT
        elif form.LINK in entry.forms:
            item, noun = PREPOSITION, ADDITION
        elif style != NA and _is_modifier(entries, position, first, main_end, style):
            item = MODIFIER
        else:
            item = noun
        items.append(item)
    return items


def _is_active(entries: list[Entry], action: int) -> bool:
    """Whether the words before a descriptive label's action name who acts."""
    following = entries[action + 1 : action + 2]
    has_object = any(entry.forms and form.LINK not in entry.forms for entry in following)
    if form.PARTICIPLE in entries[action].forms:
        return has_object and any(form.ARTICLE in entry.forms for entry in following)
    return has_object or form.THIRD_PERSON in entries[action].forms


def _is_modifier(entries: list[Entry], position: int, action: int, last: int, style: int) -> bool:
    entry = entries[position]
    if action < position < last - 1 and form.PARTICIPLE in entries[position + 1].forms:
        return False  # "Open previously saved file"
    if form.AUXILIARY in entry.forms:
        return style == DES and position < action
    if entry.main_pos == form.ADJECTIVE and style not in (VO, DES):
        return position == 0 and action == 1
    return entry.forms == form.ADVERB and (position <= action + 1 or position == last)
