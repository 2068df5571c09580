"""How a label's components follow from its tags."""

from collections.abc import Sequence
from functools import partial

from casecast.labels import lexicon as form
from casecast.labels.lexicon import UNKNOWN, Lexicon
from casecast.labels.parsed import ParsedLabel, Word
from casecast.labels.tags import (
    ACTION,
    ADDITION,
    CONNECTIVE,
    DES,
    MODIFIER,
    NUMBER,
    OBJECT,
    PREPOSITION,
    ROLES,
    STYLES,
    SYMBOL,
    TAGS,
    VO,
)
from casecast.labels.words import Words

_OPENERS = {")": "(", "]": "[", "}": "{", '"': '"', "”": "“"}
_QUOTES = ('"', "“")
# Twice as fast as calling `Word`.
_new_word = partial(tuple.__new__, Word)


def assemble(
    label: str,
    words: Words,
    style: int,
    items: Sequence[int],
    confidence: float,
    style_confidence: float,
    lexicon: Lexicon,
) -> ParsedLabel:
    """Put a label's components together. `items` has no entries for a leading code."""
    spans, keys, codes = words
    if style == DES:
        items = _with_subject(items, keys[codes:], lexicon)
    roles = [ROLES[item] for item in items]
    if codes:
        roles = ["code"] * codes + roles
        items = [NUMBER if key[0].isalnum() else SYMBOL for key in keys[:codes]] + list(items)
    actions, objects, additions, actors, modifiers = [], [], [], [], []
    for item, start, stop in _runs(items, keys, codes, style, lexicon):
        if item == ACTION:
            actions.append(_verb(keys[start:stop], style, lexicon))
        elif item == OBJECT:
            objects.append(_phrase(label, words, start, stop, lexicon))
        elif item == MODIFIER:
            modifiers.append(_phrase(label, words, start, stop, lexicon))
        elif who := _actor(items, keys, start, stop, style, lexicon):
            actors.append(_phrase(label, words, who.start, who.stop, lexicon))
            roles[who.start : who.stop] = [
                "actor" if items[at] == ADDITION else roles[at] for at in who
            ]
        else:
            additions.append(_phrase(label, words, start, stop, lexicon))
    tags = TAGS[style]
    tagged = [
        _new_word((label[start:end], role, tags[item], start, end))
        for (start, end), role, item in zip(spans, roles, items, strict=True)
    ]
    return ParsedLabel(
        label,
        STYLES[style],
        tuple(actions),
        tuple(objects),
        " ".join(additions) or None,
        " ".join(actors) or None,
        " ".join(modifiers) or None,
        confidence,
        style_confidence,
        tuple(tagged),
    )


def _with_subject(items: Sequence[int], keys: Sequence[str], lexicon: Lexicon) -> Sequence[int]:
    """Of two objects around a third-person verb, the first is who acts.

    A chain of tags looks back one word, so an HMM cannot tell this by itself.
    """
    verb = items.index(ACTION) if ACTION in items else 0
    if form.THIRD_PERSON not in lexicon.entry(keys[verb]).forms or OBJECT not in items[verb:]:
        return items
    return [*(ADDITION if item == OBJECT else item for item in items[:verb]), *items[verb:]]


def _runs(
    items: Sequence[int], keys: Sequence[str], codes: int, style: int, lexicon: Lexicon
) -> list[list[int]]:
    """The item, start and stop of each stretch of words that makes one component."""
    runs: list[list[int]] = []
    current = [-1, 0, 0]
    for position, item in enumerate(items[codes:], codes):
        follows = position == current[2]
        if item == PREPOSITION:
            onward = position + 1
            onward += onward < len(keys) and keys[onward] in _QUOTES
            if onward < len(items) and items[onward] == OBJECT:
                continue  # the "of" of "Creation of invoice"
            item = ADDITION
            if style == DES and any(_is_agent(keys[at], lexicon) for at in (position, current[1])):
                current = [-1, 0, 0]  # who acts stays apart from the rest
        elif item == NUMBER and follows and current[0] in (OBJECT, ADDITION):
            item = current[0]
        elif item == NUMBER and position + 1 < len(items) and items[position + 1] == OBJECT:
            item = OBJECT
        elif item in (CONNECTIVE, SYMBOL, NUMBER):
            continue
        if item == current[0] and (
            item != ACTION or (follows and _continues_verb(keys[position], lexicon))
        ):
            current[2] = position + 1
        else:
            current = [item, position, position + 1]
            runs.append(current)
    return runs


def _continues_verb(key: str, lexicon: Lexicon) -> bool:
    entry = lexicon.entry(key)
    return entry.is_function_word or form.PHRASAL in entry.forms


def _is_agent(key: str, lexicon: Lexicon) -> bool:
    return form.AGENT in lexicon.entry(key).forms


def _actor(
    items: Sequence[int], keys: Sequence[str], start: int, stop: int, style: int, lexicon: Lexicon
) -> range | None:
    """Table 2 has no tag for who acts: it is an addition object before the verb, or after "by"."""
    if style != DES:
        return None
    if _is_agent(keys[start], lexicon):
        return range(start + 1, stop)
    is_subject = (
        items[start] == ADDITION and stop < len(items) and items[stop] in (ACTION, MODIFIER)
    )
    return range(start, stop) if is_subject and OBJECT not in items[:start] else None


def _verb(keys: Sequence[str], style: int, lexicon: Lexicon) -> str:
    first = keys[0]
    forms = lexicon.entries.get(first, UNKNOWN).forms
    # "Found company" is not a form of "find".
    is_base = style == VO and form.VERB in forms and form.PARTICIPLE in forms
    verb = first if is_base else lexicon.verb(first) or first
    return " ".join((verb, *keys[1:])) if len(keys) > 1 else verb


def _phrase(label: str, words: Words, start: int, stop: int, lexicon: Lexicon) -> str:
    spans, keys, _ = words
    if stop - start > 1 and lexicon.entries.get(keys[start], UNKNOWN).main_pos == form.ARTICLE:
        start += 1
    # A quote or bracket inside the phrase keeps its partner at the edge.
    if start and keys[start - 1] in _OPENERS.values():
        inside = (key for key in keys[start:stop] if key in _OPENERS or key == keys[start - 1])
        start -= _OPENERS.get(next(inside, "")) == keys[start - 1]
    if stop < len(keys) and _OPENERS.get(keys[stop]) in keys[start:stop]:
        stop += keys[stop] != '"' or keys[start:stop].count('"') % 2
    spelled, plain = label[spans[start][0] : spans[stop - 1][1]], " ".join(keys[start:stop])
    if spelled in (plain, plain.capitalize()):
        return plain
    text = ""
    for position in range(start, stop):
        key, (begin, end) = keys[position], spans[position]
        if text and (begin > spans[position - 1][1] or (text[-1].isalnum() and key[0].isalnum())):
            text += " "
        rest = label[begin + 1 : end]
        keep = not rest.islower() and _is_acronym(label, label[begin:end], key, lexicon)
        text += label[begin:end] if keep else key
    return text


def _is_acronym(label: str, text: str, key: str, lexicon: Lexicon) -> bool:
    """ "ERP" and "IT" are, and the shouted "SUPERVISOR" is not."""
    if text.lower() != key or (len(key) > 1 and text.istitle() and not text.isupper()):
        return False
    return not lexicon.knows(key) or (len(key) <= 3 and not label.isupper())
