"""Labels whose action is a noun: "Rechnungsprüfung", "Prüfung der Rechnung", "Prüfung Rechnung"."""

from casecast.labels.german.phrases import tag_phrases
from casecast.labels.german.sentence import LIKELY, Part, Sentence
from casecast.labels.tags import ACTION, IRR, MODIFIER, NP, OBJECT, OF, PREPOSITION


def tag_nominal(label: Sentence, part: Part) -> bool:
    """Whether the part's first phrase has an action noun. If not, nothing is tagged."""
    links = (
        index
        for index, at in enumerate(part)
        if index and (label.is_in(at, "prepositions") or label.opens_genitive(at, part))
    )
    cut = next(links, len(part))
    head, rest = part[:cut], part[cut:]
    has_genitive = bool(rest) and label.opens_genitive(rest[0], part)
    nouns = [at for at in head if _may_be_noun(label, at, head)]
    actions = _actions(label, nouns, head, rest, has_genitive=has_genitive)
    if not actions:
        return False
    for at in head:
        if at in actions:
            label.verbs[at], label.items[at] = _verb(label, at, has_object=True), ACTION
        elif at < actions[-1]:
            label.items[at] = label.small_item(at) or MODIFIER
    if nouns[0] < actions[0]:
        tag_phrases(label, [at for at in head if at < actions[0]])
    after = [at for at in head if at > actions[-1]]
    if has_genitive and not after and OBJECT not in label.items:
        label.style = OF
        if label.words[rest[0]].is_closed:
            label.items[rest.pop(0)] = PREPOSITION
        tag_phrases(label, rest)
        return True
    label.compounds = [at for at in actions if (noun := label.words[at].action) and noun.cut]
    had_object = has_object(label)
    tag_phrases(label, after + rest, may_be_object=bool(after) and not had_object)
    label.style = IRR if has_object(label) and not had_object else NP
    if label.style == IRR or label.has_head(actions[0], "documents"):
        label.confidence = LIKELY
    return True


def has_object(label: Sentence) -> bool:
    inside = (label.words[at].action for at in label.compounds)
    return OBJECT in label.items or any(noun and noun.object for noun in inside)


def _actions(label: Sentence, nouns: Part, head: Part, rest: Part, *, has_genitive: bool) -> Part:
    """The nouns that are actions: all that "und" joins, or else the one that is no object."""
    found = [
        at for at in nouns if _verb(label, at, has_object=bool(rest) or at == nouns[0] != nouns[-1])
    ]
    if not found or any(label.is_joiner(at) for at in head if found[0] < at < found[-1]):
        return found
    first, last = found[0], found[-1]
    is_document = label.has_head(first, "documents")
    if is_document and first > head[0] and label.keys[first - 1].startswith(("neu", "offen")):
        return [] if first == last and not has_genitive else [last]  # "Neue Bestellung"
    is_thing = is_document or not _verb(label, first, has_object=False)
    takes_last = has_genitive or (is_thing and not label.has_head(last, "documents"))
    return [last if takes_last else first]


def _may_be_noun(label: Sentence, at: int, head: Part) -> bool:
    word = label.words[at]
    if label.small_item(at) or word.is_closed or label.is_adverb(at):
        return False
    return bool(word.action or word.infinitive) or not word.is_adjective or at == head[-1]


def _verb(label: Sentence, at: int, *, has_object: bool) -> str:
    word = label.words[at]
    if word.action:
        return word.action.verb if has_object or not word.action.needs_object else ""
    is_thing = label.is_in(at, "nouns") and word.key not in ("schreiben", "treffen")
    is_neuter = at > 0 and label.keys[at - 1].endswith(("es", "das"))  # "Manuelles Prüfen"
    return word.infinitive if (has_object or is_neuter) and not is_thing else ""
