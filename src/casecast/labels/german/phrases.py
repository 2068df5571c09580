"""Objects, additions and adverbs: the words around an action."""

from casecast.labels.german.lexicon import fold
from casecast.labels.german.sentence import Part, Sentence
from casecast.labels.tags import ADDITION, CONNECTIVE, DES, MODIFIER, OBJECT, PREPOSITION, VO


def tag_phrases(label: Sentence, part: Part, *, may_be_object: bool = True) -> None:
    """Tag a stretch without verbs. The first phrase that has no preposition is the object."""
    items = label.items
    current, last_noun = OBJECT if may_be_object else ADDITION, None
    for index, at in enumerate(part):
        following = part[index + 1] if index + 1 < len(part) else None
        after_noun = last_noun == at - 1
        if small := label.small_item(at):
            # "Name und Adresse" is one object.
            joins = small == CONNECTIVE and last_noun is not None and following is not None
            items[at] = current if joins and not label.is_adverb(at + 1) else small
        elif label.is_in(at, "prepositions"):
            if after_noun and current == OBJECT and following and _stands_for_genitive(label, at):
                items[at] = OBJECT
            else:
                items[at], current, last_noun = PREPOSITION, ADDITION, None
        elif label.is_adverb(at) and not (index and items[at - 1] == PREPOSITION):
            grades = following is not None and label.words[following].is_adjective
            items[at] = current if grades and label.is_lower(at + 1) else MODIFIER
        else:
            is_article = label.is_in(at, "articles")
            if label.is_in(at, "datives") and current == OBJECT and last_noun is None:
                current = ADDITION if _has_two_nouns(label, part[index + 1 :]) else OBJECT
            elif after_noun and may_be_object and not label.is_in(at, "genitives"):
                if current == OBJECT and (is_article or _is_receiver(label, at - 1)):
                    for own in part[:index]:  # "Kunden die Rechnung senden"
                        items[own] = ADDITION if items[own] == OBJECT else items[own]
                elif current == ADDITION and OBJECT not in items and _may_start_object(label, at):
                    current = OBJECT  # "Im System Auftrag anlegen"
            items[at] = current
            if not (is_article or _is_attribute(label, at)):
                last_noun = at


def _is_attribute(label: Sentence, at: int) -> bool:
    word = label.words[at]
    return word.is_adjective and (label.is_lower(at) or not (word.noun or label.is_capital(at)))


def _is_receiver(label: Sentence, at: int) -> bool:
    gives = not label.lexicon.lists["giving"].isdisjoint(map(fold, label.verbs.values()))
    return gives and label.has_head(at, "parties")


def _may_start_object(label: Sentence, at: int) -> bool:
    """An unknown word is likelier the rest of a name: "an Service Desk"."""
    is_known = label.words[at].is_known and not label.keys[at - 1][0].isdigit()
    return label.style in (VO, DES) and is_known


def _has_two_nouns(label: Sentence, part: Part) -> bool:
    nouns = 0
    for at in part:
        if label.is_in(at, "prepositions") or label.is_in(at, "genitives"):
            break
        nouns += not (label.words[at].is_closed or label.is_adverb(at) or _is_attribute(label, at))
    return nouns > 1


def _stands_for_genitive(label: Sentence, at: int) -> bool:
    """ "von" before a plural, as in "Eingang von Zahlungen". A party is where something is from."""
    if label.keys[at] != "von" or label.style == DES:
        return False
    word = label.words[at + 1]
    return word.noun not in ("", word.key) and not label.has_head(at + 1, "parties")
