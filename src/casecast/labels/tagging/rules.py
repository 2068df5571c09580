"""The rule-based baseline: word order and a dictionary, with no training.

A first word that can be verb or noun is settled by the model's other labels, or else by which
use is more frequent in general English.
"""

from collections import Counter

import numpy as np

from casecast.labels import lexicon as form
from casecast.labels.lexicon import Entry, Lexicon
from casecast.labels.tagging.grammar import assign_items, coordinated_actions, main_phrase
from casecast.labels.tagging.tagger import Sentence, Sentences, Tagger, Tagging
from casecast.labels.tags import DES, ING, IRR, NA, NP, OF, VO
from casecast.support.arrays import Ints

Reading = tuple[int, int]
"""A style and the position of its first action."""

# Rules have no probabilities. These mark a label with one reading, and one with two.
_CLEAR, _AMBIGUOUS = 0.9, 0.6


class RuleTagger(Tagger):
    def __init__(self, lexicon: Lexicon) -> None:
        self.lexicon = lexicon

    def tag(self, sentences: Sentences, groups: Ints) -> Tagging:
        options = [self._readings(words) for words in sentences]
        votes: Counter[int] = Counter()
        for group, readings in zip(groups.tolist(), options, strict=True):
            if len(readings) == 1:
                votes[group] += 1 if readings[0][0] == VO else -1
        styles, items = [], []
        for words, group, readings in zip(sentences, groups.tolist(), options, strict=True):
            verbal = (
                votes[group] > 0 if votes[group] else self.lexicon.entry(words[0]).verb_bias > "0"
            )
            style, first = readings[0 if verbal else -1]
            actions = [] if style == NA else [first]
            if style == VO:
                actions = coordinated_actions(words, actions, self.lexicon)
            styles.append(style)
            items += assign_items(words, style, actions, self.lexicon)
        confidence = np.array([_CLEAR if len(found) == 1 else _AMBIGUOUS for found in options])
        return Tagging(np.array(styles), np.array(items), confidence, confidence)

    def _readings(self, words: Sentence) -> list[Reading]:
        """One reading, or the verb-object reading and then the other."""
        entries = [self.lexicon.entry(word) for word in words]
        start = words.index(":") + 1 if ":" in words[:-1] else 0
        start += entries[start].forms == form.ADVERB and start + 1 < len(words)
        phrase = main_phrase(words, self.lexicon, start)
        other = self._other_reading(entries, phrase)
        if other[0] in (NP, ING, OF) and ":" in words[:start]:
            other = IRR, other[1]
        first = entries[start].forms
        if form.VERB not in first or other == (OF, start):
            return [other]
        has_article = len(phrase) > 1 and form.ARTICLE in entries[start + 1].forms
        if form.NOUN not in first or has_article or other[0] == NA or other[1] == start:
            return [(VO, start)]
        return [(VO, start), other]

    def _other_reading(self, entries: list[Entry], phrase: range) -> Reading:
        first, last = phrase[0], phrase[-1]
        following = entries[last + 1].forms if last + 1 < len(entries) else ""
        if form.GENITIVE in following and _names_action(entries[last]):
            return OF, last
        if form.GERUND in entries[first].forms and last > first:
            return ING, first
        if form.PARTICIPLE in entries[last].forms and form.VERB not in entries[last].forms:
            return DES, last
        for position in phrase[:-1]:
            after_person = position > first and entries[position - 1].is_party
            entry = entries[position]
            if form.THIRD_PERSON in entry.forms and (
                after_person or entry.main_pos == form.THIRD_PERSON
            ):
                return DES, position
        return (NP, last) if _names_action(entries[last]) else (NA, 0)


def _names_action(entry: Entry) -> bool:
    return form.ACTION_NOUN in entry.forms or form.GERUND in entry.forms
