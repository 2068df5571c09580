"""Labels with a verb. It stands last, second or first, and its form tells the style."""

import re
from itertools import pairwise

from casecast.labels.german.lexicon import fold, uninflected
from casecast.labels.german.phrases import tag_phrases
from casecast.labels.german.sentence import DOUBTFUL, LIKELY, Part, Sentence
from casecast.labels.tags import ACTION, ADDITION, DES, MODIFIER, NUMBER, OBJECT, VO

_VERB_SHAPE = re.compile(r"\w{3,}(?:en|ern|eln)")
_ACCUSATIVES = ("die", "das", "den", "ein", "eine", "einen")
# Before a verb, these are words of their own.
_LOOSE_PARTICLES = ("teil", "wieder", "ein", "zu")


def tag_verbal(label: Sentence, part: Part) -> bool:
    """Whether the part has a verb. If not, nothing is tagged."""
    rules = (_with_auxiliary, _question, _verb_second, _verb_last, _verb_first, _unknown_verb)
    return any(rule(label, part) for rule in rules)


def _with_auxiliary(label: Sentence, part: Part) -> bool:
    """ "Rechnung ist geprüft", "Kunde hat Rechnung bezahlt"."""
    helpers = [at for at in part if label.is_in(at, "auxiliaries")]
    if not helpers or (helpers == part[-1:] and label.keys[part[-1]] == "haben"):
        return False
    for at in _clause_ends(label, [at for at in part if at not in helpers]):
        word = label.words[at]
        if not label.is_noun(at) and (at > helpers[0] or helpers[0] == part[-1]):
            _add_verb(label, at, word.participle or word.with_zu or word.infinitive)
    first = label.keys[helpers[0]]
    if not label.verbs:
        label.verbs[helpers.pop(0)] = "haben" if first.startswith("ha") else "sein"
    for at in helpers:
        label.items[at] = MODIFIER
    is_passive = first.startswith(("is", "si", "wa", "we", "wir", "wu"))
    is_passive |= label.keys[part[-1]] == "werden"
    _tag_clause(label, part, DES, subject_end=0 if is_passive or not helpers else helpers[0])
    return True


def _question(label: Sentence, part: Part) -> bool:
    """ "Liegt Genehmigung vor?"."""
    first = label.words[part[0]]
    if label.keys[-1] != "?" or not first.third_person or first.noun or first.participle:
        return False
    label.verbs[part[0]] = first.third_person
    _join_final_particles(label, part)
    _tag_clause(label, part, DES)
    return True


def _verb_second(label: Sentence, part: Part) -> bool:
    """ "Kunde sendet Antrag", "Ware trifft ein"."""
    for index, at in enumerate(part[1:], 1):
        word, rest = label.words[at], part[index + 1 :]
        if not word.third_person or label.words[at - 1].is_closed or label.is_capital(at):
            continue
        if word.noun and not (label.is_lower(at) or (rest and label.has_head(at - 1, "parties"))):
            continue
        if word.participle and not _opens_object(label, rest):
            continue
        ends_in_verb = rest and label.is_infinitive(rest[-1]) and label.is_lower(rest[-1])
        if ends_in_verb and (word.is_adverb or word.participle):
            continue  # "Ware getrennt lagern"
        label.verbs[at] = word.third_person
        for joiner, other in pairwise(rest):
            if label.is_joiner(joiner) and not label.is_noun(other):
                _add_verb(label, other, label.words[other].third_person)
        _join_final_particles(label, part)
        _tag_clause(label, part, DES, subject_end=at)
        return True
    return False


def _opens_object(label: Sentence, rest: Part) -> bool:
    """What follows tells "Chef genehmigt Urlaub" from "Urlaub genehmigt vom Chef"."""
    if not rest:
        return False
    if label.is_joiner(rest[0]):
        return len(rest) > 2 and bool(label.words[rest[1]].third_person)
    return not label.is_in(rest[0], "prepositions") or label.is_in(rest[-1], "particles")


def _verb_last(label: Sentence, part: Part) -> bool:
    """ "Rechnung prüfen", "Rechnung geprüft", "Auftrag anlegen in SAP"."""
    if _opens_with_command(label, part):
        return False
    style = None
    for at in _clause_ends(label, part):
        word = label.words[at]
        is_nominalised = at == part[0] and any(label.opens_genitive(n, part) for n in part[1:4])
        if label.is_noun(at) or is_nominalised:
            continue
        is_state = label.is_in(at, "states") or not label.is_infinitive(at)
        if word.participle and at > 1 and label.keys[at - 2] == "fuer":
            is_state |= label.is_adverb(at - 1)  # "für vollständig befunden"
        if _add_verb(label, at, word.participle if is_state else word.infinitive or word.with_zu):
            style = DES if is_state else VO
    if style is None:
        return False
    if len(label.verbs) > 1 and label.verbs[last := max(label.verbs)] == "lassen":
        label.items[last] = MODIFIER
        del label.verbs[last]
    _tag_clause(label, part, style)
    return True


def _clause_ends(label: Sentence, part: Part) -> Part:
    """The places where a verb can close its clause."""
    ends = []
    has_last_verb = bool(part) and label.is_infinitive(part[-1]) and not label.is_noun(part[-1])
    for index, (at, following) in enumerate(pairwise(part)):
        word = label.words[at]
        if label.is_joiner(following):
            # Not the first noun of "Fragen und Antworten sammeln".
            other = part[min(index + 2, len(part) - 1)]
            is_verb = label.is_lower(other) or other == part[-1] or not label.words[other].noun
            closes = index > 0 or (label.words[other].is_verb and is_verb)
        elif label.is_in(following, "prepositions") or label.small_item(following) == NUMBER:
            closes = (label.is_lower(at) and label.keys[following] != "zu") or not has_last_verb
        elif has_last_verb:
            closes = label.keys[following] == "lassen"
        else:  # "Antrag prüfen Teamleiter", "Antrag prüfen manuell"
            is_verb = index > 0 and bool(word.infinitive) and not word.is_adjective
            closes = is_verb and (label.is_lower(at) or label.is_adverb(following))
        if closes:
            ends.append(at)
    return ends + part[-1:]


def _opens_with_command(label: Sentence, part: Part) -> bool:
    """Whether an imperative comes first, so that "ANFRAGEN" is a noun in "PRUEFE ANFRAGEN"."""
    first, last = label.words[part[0]], part[-1]
    if not first.imperative or first.noun or first.is_adjective or first.is_adverb:
        return False
    is_verb = label.is_infinitive(last) and (label.is_lower(last) or not label.words[last].noun)
    return not is_verb


def _verb_first(label: Sentence, part: Part) -> bool:
    """ "Prüfe Rechnung", "Lege Auftrag an", "Erfassen Rechnung"."""
    first, *rest = [at for at in part if label.keys[at] != "bitte"] or part
    word = label.words[first]
    if not (word.imperative or label.is_infinitive(first)):
        return False
    has_particle = bool(rest) and label.is_in(rest[-1], "particles")
    if not has_particle and _opens_noun_phrase(label, first, rest):
        return False
    label.verbs[first] = word.imperative or word.infinitive or word.with_zu
    for joiner, at in pairwise(rest):
        other = label.words[at]
        if label.is_joiner(joiner) and (label.is_lower(at) or not other.noun):
            _add_verb(label, at, other.imperative if word.imperative else other.infinitive)
    _join_final_particles(label, part)
    _tag_clause(label, part, VO)
    return True


def _opens_noun_phrase(label: Sentence, first: int, rest: Part) -> bool:
    """Whether a first word that could command is a noun or an adjective: "Pflege der Daten"."""
    word = label.words[first]
    if not rest:
        return bool(word.noun or word.is_adjective or word.is_adverb or label.is_noun(first))
    if label.keys[rest[0]] in _ACCUSATIVES:
        return False
    is_bare_stem = bool(word.noun) and fold(word.imperative) in (f"{word.key}en", f"{word.key}n")
    is_bare_stem &= not word.key.endswith("e")
    if is_bare_stem or word.is_adverb or label.is_in(first, "nouns"):
        return True
    is_adjective = uninflected(word.key) in label.lexicon.lists["adjectives"]
    if label.is_in(first, "no_commands") or (word.imperative and is_adjective):
        return True
    if word.action and (label.is_in(rest[0], "prepositions") or label.is_joiner(rest[0])):
        return True
    after = next((n for n in rest if not (label.is_joiner(n) or label.is_infinitive(n))), None)
    is_nominal = bool(word.noun or word.infinitive)
    return is_nominal and after is not None and label.opens_genitive(after, rest)


def _unknown_verb(label: Sentence, part: Part) -> bool:
    """A new loanword still has the shape and the place of a verb."""
    at = part[-1]
    key = label.keys[at]
    if len(part) < 2 or label.follows_determiner(at) or not _VERB_SHAPE.fullmatch(key):
        return False
    is_regular = key.endswith("ieren")
    may_be_noun = label.words[at].is_known or (label.is_cased and not is_regular)
    if may_be_noun and not label.is_lower(at):
        return False
    label.verbs[at] = label.texts[at].lower()
    _tag_clause(label, part, VO)
    label.confidence = LIKELY if is_regular else DOUBTFUL
    return True


def _add_verb(label: Sentence, at: int, verb: str) -> bool:
    if verb:
        label.verbs[at] = verb
    return bool(verb)


def _join_final_particles(label: Sentence, part: Part) -> None:
    """Join each separated particle to its verb: "Lege Auftrag an und gib ihn frei"."""
    for at, following in pairwise([*part, -1]):
        if label.is_in(at, "particles") and not label.is_capital(at) and at > min(label.verbs):
            is_last = following < 0 or label.is_joiner(following)
            if is_last or label.is_in(following, "prepositions"):
                verb = max(own for own in label.verbs if own < at)
                label.verbs[verb] = label.lexicon.with_particle(label.keys[at], label.verbs[verb])
                label.items[at] = ACTION


def _join_words_before(label: Sentence, at: int) -> None:
    """Add an idiom or a particle to the verb: "in Betrieb nehmen", "zurück senden"."""
    keys, items, verb = label.keys, label.items, label.verbs[at]
    if at and keys[at - 1] == "zu" and label.is_infinitive(at):
        items[at - 1] = MODIFIER
    start = at - (at > 0 and keys[at - 1] == "zu")
    for length in (2, 1):
        words = (*keys[max(start - length, 0) : start], fold(verb))
        if start >= length and words in label.lexicon.idioms:
            label.verbs[at] = label.lexicon.idioms[words]
            items[start - length : start] = [ACTION] * length
            return
    before = start - 1
    if before < 0 or not label.is_in(before, "particles") or keys[before] in _LOOSE_PARTICLES:
        return
    is_final = label.is_infinitive(at) or not label.is_in(before, "prepositions")
    if is_final and items[before] != ACTION and not label.is_capital(before) and before > 0:
        label.verbs[at], items[before] = label.lexicon.with_particle(keys[before], verb), ACTION


def _tag_clause(label: Sentence, part: Part, style: int, subject_end: int = 0) -> None:
    """Tag the words around the verbs. What stands before `subject_end` may be who acts."""
    label.style, items = style, label.items
    for at in label.verbs:
        items[at] = ACTION
        _join_words_before(label, at)
    stretches = [Part()]
    for at in part:
        if items[at] in (ACTION, MODIFIER):
            stretches.append([])
        else:
            stretches[-1].append(at)
    for stretch in stretches:
        tag_phrases(label, stretch)
    subject = [at for at in part if at < subject_end and items[at] == OBJECT]
    if subject and (OBJECT in items[subject_end:] or label.has_head(subject[-1], "parties")):
        for at in subject:
            items[at] = ADDITION
