"""Tags from a label's style, action, object and modifier, left open where those do not say."""

from functools import lru_cache
from itertools import pairwise

from casecast.labels import lexicon as form
from casecast.labels.lexicon import Lexicon
from casecast.labels.tagging.grammar import assign_items, coordinated_actions, main_phrase
from casecast.labels.tagging.tagger import Sentence
from casecast.labels.tags import (
    ACTION,
    ADDITION,
    ANY_ITEM,
    CONNECTIVE,
    DES,
    ING,
    IRR,
    MODIFIER,
    NA,
    NP,
    OBJECT,
    OF,
    PREPOSITION,
    VO,
    bits,
)
from casecast.labels.words import is_symbol, split_words

ACTION_NOUN = bits(NP, ING, OF, IRR)
CACHED_TEXTS = 1 << 16
"""A corpus repeats its words, actions and objects, and each experiment scores them again."""

_FUNCTION_WORD = frozenset(
    (form.LINK, form.CONJUNCTION, form.ARTICLE, form.AUXILIARY, form.PARTICLE)
)


@lru_cache(CACHED_TEXTS)
def content_words(text: str, lexicon: Lexicon) -> tuple[str, ...]:
    """The words of a text without punctuation and function words."""
    return tuple(
        word
        for word in split_words(text, lexicon).keys
        if not is_symbol(word) and _FUNCTION_WORD.isdisjoint(lexicon.entry(word).forms)
    )


def derive_tags(
    words: Sentence, styles: int, action: str, object: str, modifier: str, lexicon: Lexicon
) -> tuple[int, tuple[int, ...]]:
    """The styles and, for each word, the items that agree with the annotation, as bits."""
    actions = [] if styles == bits(NA) else _find_actions(words, styles, action, lexicon)
    if styles in (ACTION_NOUN, bits(NP)) and actions:
        by_structure = _action_noun_style(words, actions, lexicon)
        styles = by_structure if styles == ACTION_NOUN or by_structure == bits(OF) else styles
    if styles.bit_count() > 1 or not (actions or styles == bits(NA)):
        return styles, tuple(
            bits(ACTION) if at in actions else ANY_ITEM for at in range(len(words))
        )

    style = styles.bit_length() - 1
    if style == VO:
        # Annotators often name only the first of several actions.
        actions = coordinated_actions(words, actions, lexicon)
    expected = assign_items(words, style, actions, lexicon)
    objects = set(split_words(object, lexicon).keys)
    modifiers = set(split_words(modifier, lexicon).keys)
    trusted = bool(objects) and objects <= set(words)
    items = []
    in_addition = in_genitive = False
    for position, (word, item) in enumerate(zip(words, expected, strict=True)):
        forms = lexicon.entry(word).forms
        in_addition = item != ACTION and (in_addition or item == PREPOSITION)
        in_genitive |= item == OBJECT and form.GENITIVE in forms
        options = bits(item)
        is_joined = position and expected[position - 1] == CONNECTIVE
        if style == VO and item == OBJECT and form.VERB in forms and is_joined:
            options |= bits(ACTION)
        if item in (OBJECT, ADDITION, MODIFIER) and style != NA:
            if word in modifiers:
                options = bits(MODIFIER)
            elif item == MODIFIER and word in objects and form.NOUN in forms:
                options = bits(OBJECT)  # "Overhead calculation"
            elif style == NP and not objects and position < actions[0] and form.ADJECTIVE in forms:
                options = bits(MODIFIER)  # "Manual booking"
            elif item == OBJECT and word not in objects:
                # Annotators disagree on whether an article or "of ..." belongs to the object.
                if not (in_genitive or form.ARTICLE in forms):
                    options = bits(ADDITION, MODIFIER) | (0 if trusted else bits(OBJECT))
            elif item == ADDITION and word in objects and not in_addition:
                # They also often leave an addition in the object, so a preposition outranks them.
                options = bits(OBJECT) if OBJECT not in expected else bits(OBJECT, ADDITION)
        if style == VO and {position - 1, position} <= set(actions) and form.GERUND in forms:
            options = bits(OBJECT)  # "Continue processing" is one action
        if style in (NP, DES) and position < actions[0] and word in objects and in_addition:
            options = bits(OBJECT)  # "Request for quotation approved"
        items.append(options)
    return styles, tuple(items)


def _find_actions(words: Sentence, styles: int, action: str, lexicon: Lexicon) -> list[int]:
    found: list[int] = []
    verbs = [lexicon.verb(word) or word for word in words]
    named = split_words(action, lexicon).keys
    for wanted in content_words(action, lexicon) or named[:1]:
        verb = lexicon.verb(wanted) or wanted
        places = [at for at in range(len(words)) if verbs[at] == verb and at not in found]
        if styles == bits(NP) and places:
            # "Plan data planning": the action closes the main phrase.
            end = main_phrase(words, lexicon).stop
            places = [at for at in reversed(places) if at < end] or places
        found += places[:1]
    # The "in" of "fill in"
    found += [
        at + 1
        for at in found
        if styles in (bits(VO), bits(DES), bits(ING))
        and at + 1 < len(words)
        and (words[at], words[at + 1]) in pairwise(named)
        and form.PHRASAL in lexicon.entry(words[at + 1]).forms
    ]
    return sorted(found)


def _action_noun_style(words: Sentence, actions: list[int], lexicon: Lexicon) -> int:
    """The sub-style, by Table 1's structures."""
    last = actions[-1]
    following = lexicon.entry(words[last + 1]).forms if last + 1 < len(words) else ""
    if form.GENITIVE in following:
        return bits(OF)
    if main_phrase(words, lexicon).stop == last + 1:
        return bits(NP)
    if actions[0] == 0 and form.GERUND in lexicon.entry(words[0]).forms:
        return bits(ING)
    return bits(IRR)
