"""Which language each label is in."""

import re
from collections.abc import Hashable, Sequence
from enum import IntEnum
from functools import cache, partial
from typing import Literal, get_args

from casecast.errors import UsageError
from casecast.labels import lexicon as form
from casecast.labels.german.lexicon import german_lexicon
from casecast.labels.german.parsing import split_german
from casecast.labels.lexicon import Lexicon
from casecast.labels.tagging.storage import english_lexicon, is_shipped
from casecast.labels.tagging.tagger import Tagger

Language = Literal["auto", "en", "de"]
LANGUAGES: tuple[Language, ...] = get_args(Language)

# Shorter words are as often abbreviations.
_SHORTEST = 4
_LONG = 7
_MOST_VOTES = 60  # labels that are asked about their group's language
_GERMAN_ENDING = re.compile(r".{3,}(?:en|ern|eln|ung|iert)|ge.{3,}t")
_LONG_WORD = re.compile(r"[A-Z]?[^\W\d_A-Z]{3,}|[A-ZÄÖÜ]{4,}")
_ENGLISH_LINKS = {"the", "of", "to", "for", "and", "with", "from", "is", "are", "by", "or", "not"}
_GERMAN_LINKS = {"der", "des", "dem", "und", "im", "vom", "von", "zum", "zur", "auf", "mit", "ist"}
# French and Dutch share the most words with English and German.
_FOREIGN_LINKS = {
    "à", "au", "aux", "avec", "dans", "de", "des", "du", "la", "le", "les", "une",
    "aan", "bij", "een", "het", "naar", "voor",
}  # fmt: skip
_DUTCH_VERB = re.compile(r"[a-z]{3,}en")
_FRENCH_VERB = re.compile(r"\w{3,}[ei]r")
_GERMAN_SPELLING = re.compile(r"[äöüß]|ung|sch|ck|tz|ieren|e[lr]n$")
_DOUBLED_END = re.compile(r"(.)\1$")


class _Sign(IntEnum):
    """What one label says about its language."""

    ENGLISH = -2
    OTHER = -1
    """Words of another language, or English ones that German borrows."""
    NONE = 0
    GERMAN_WORDS = 1
    GERMAN = 2


def language_for(tagger: Tagger, language: Language) -> Language:
    """A team's own tagger reads every label, unless German is asked for."""
    if language not in LANGUAGES:
        raise UsageError(f"`language` cannot be {language!r}; choose auto, en or de.")
    return "en" if language == "auto" and not is_shipped(tagger) else language


def find_german(
    labels: Sequence[str], groups: Sequence[Hashable], language: Language
) -> list[bool]:
    """Which labels are German: those of a mostly German group, and any that leaves no doubt.

    >>> labels = ["Ware buchen", "Auftrag anlegen", "Lieferschein", "Onboarding", "Create invoice"]
    >>> find_german(labels, [0] * 5, "auto")
    [True, True, True, True, False]
    """
    if language != "auto":
        return [language == "de"] * len(labels)
    english = english_lexicon()
    # What is no text is refused when it is split into words.
    texts = [label if isinstance(label, str) else "" for label in labels]
    # Most English labels stop here, and then the German lexicon is not even loaded.
    suspects = {text for text in set(texts) if _may_be_german(text, english)}
    if not suspects:
        return [False] * len(texts)
    sign = cache(partial(_sign, english=english))
    members = {
        group: set[str]() for text, group in zip(texts, groups, strict=True) if text in suspects
    }
    for text, group in zip(texts, groups, strict=True):
        if group in members:
            members[group].add(text)

    def is_mostly_german(own: set[str]) -> bool:
        sample = sorted(own)[:: 1 + len(own) // _MOST_VOTES]
        sample = [text for text in sample if text in suspects or _LONG_WORD.search(text)]
        if 2 * len(suspects.intersection(sample)) <= len(sample):
            return False
        return sum(max(-1, min(sign(text), 1)) if text in suspects else -1 for text in sample) > 0

    def is_german(text: str, in_german_group: bool) -> bool:
        if in_german_group:
            may_be_english = text not in suspects or _ENGLISH_LINKS & set(text.lower().split())
            return not may_be_english or sign(text) > _Sign.ENGLISH
        return text in suspects and _has_german_shape(text, english) and sign(text) == _Sign.GERMAN

    german = {group for group, own in members.items() if is_mostly_german(own)}
    return [is_german(text, group in german) for text, group in zip(texts, groups, strict=True)]


def is_foreign(label: str, english: Lexicon) -> bool:
    """Whether a label that is not German shows that it is not English either.

    >>> labels = ["Analyse des besoins", "Order verwerken", "Update Salesforce"]
    >>> [is_foreign(label, english_lexicon()) for label in labels]
    [True, True, False]
    """
    words = label.split() if label[1:2].islower() else label.lower().split()
    keys = [word.lower() for word in words]
    if len(words) < 2 or not _ENGLISH_LINKS.isdisjoint(keys):
        return False
    if not _FOREIGN_LINKS.isdisjoint(words[1:-1]):
        return True
    ends = (_FRENCH_VERB, keys[0]), (_DUTCH_VERB, keys[0]), (_DUTCH_VERB, words[-1])
    if any(verb.fullmatch(key) and not english.knows(key) for verb, key in ends):
        return True
    return all(key.isalpha() and not english.knows(key) for key in keys)


def _may_be_german(label: str, english: Lexicon) -> bool:
    """It has a German link, or the English lexicon lacks its last long word or half of them."""
    words = label.lower().split()
    if not _GERMAN_LINKS.isdisjoint(words):
        return True
    if all(map(english.entries.__contains__, words)):
        return False
    strange = [word.lower() not in english.entries for word in _LONG_WORD.findall(label)]
    return bool(strange) and (strange[-1] or 2 * sum(strange) >= len(strange))


def _has_german_shape(label: str, english: Lexicon) -> bool:
    """A quick test by umlauts, articles and endings, before the German lexicon is loaded."""
    words = label.lower().replace("_", " ").split()
    if not _ENGLISH_LINKS.isdisjoint(words) or sum(map(english.knows, words)) > 2:
        return False
    if re.search("[äöüß]| de[mrs] ", " ".join(words)):
        return True
    return bool(_GERMAN_ENDING.fullmatch(words[-1])) and words[-1] not in english.entries


def _sign(label: str, english: Lexicon) -> _Sign:
    """Weighs its German verbs, links and nouns against its English and unknown words."""
    spans, keys, codes = split_german(label, german_lexicon())
    texts = [label[start:end] for start, end in spans]
    words = [own for own in zip(keys[codes:], texts[codes:], strict=True) if own[0][0].isalpha()]
    if not words:
        return _Sign.NONE
    first = english.entries.get(words[0][0], form.UNKNOWN)
    commands = len(words) > 1 and form.VERB in first.forms
    commands &= first.verb_bias >= "1" or not german_lexicon().knows(words[0][0])
    kinds = [
        _kind(key, text, english, commands=commands, is_inner=0 < at < len(words) - 1)
        for at, (key, text) in enumerate(words)
    ]
    grammar, nouns, english_only, foreign = map(
        kinds.count, ("grammar", "noun", "english", "other")
    )
    grammar += bool(nouns) and "link" in kinds  # alone, it may be French or part of a name
    last = german_lexicon().read(words[-1][0])
    ends_in_verb = kinds[-1] == "grammar" and last.is_verb
    if any(key in _ENGLISH_LINKS for key, _ in words) and not ends_in_verb:
        return _Sign.ENGLISH
    if not _GERMAN_SPELLING.search(label.lower()):
        if any(key in _FOREIGN_LINKS and key != "des" for key, _ in words[1:-1]):
            return _Sign.OTHER
        if _has_small_noun(words):
            return _Sign.NONE
        if foreign and ends_in_verb and not nouns and _is_loan(last.key, english):
            return _Sign.NONE  # "Klant bellen", "Documenten scannen"
    if grammar and (ends_in_verb or grammar + nouns > english_only):
        if foreign:
            return _Sign.GERMAN_WORDS if grammar + nouns + ends_in_verb > foreign else _Sign.OTHER
        return _Sign.GERMAN if len(words) > 1 or len(last.key) >= _LONG else _Sign.GERMAN_WORDS
    if nouns and not (english_only or foreign or commands):
        return _Sign.GERMAN_WORDS
    is_command = commands and first.verb_bias >= "2"
    if not (grammar or nouns or foreign) and (english_only > 1 or is_command):
        return _Sign.ENGLISH
    return _Sign.OTHER


def _has_small_noun(words: Sequence[tuple[str, str]]) -> bool:
    """Its last word lacks the capital of a German noun: "Liste des clients"."""
    first, last = (german_lexicon().read(words[at][0]) for at in (0, -1))
    if not (words[0][1].istitle() and words[-1][1].islower()):
        return False
    is_command = first.imperative and not first.noun and len(first.key) >= _LONG
    is_noun = last.noun and not (last.is_verb or last.is_adverb or last.is_adjective)
    return bool(is_noun or words[-2][0] == "des") and not is_command


def _is_loan(verb: str, english: Lexicon) -> bool:
    """Whether the verb is from English, as "scannen" is. Dutch borrows the same ones."""
    return any(stem in english.entries for stem in (verb[:-2], _DOUBLED_END.sub(r"\1", verb[:-2])))


def _kind(key: str, text: str, english: Lexicon, *, commands: bool, is_inner: bool) -> str:
    """German "grammar", "link" or "noun"; "english"; "other"; or nothing if it tells nothing."""
    own = german_lexicon().read(key)
    if key in _GERMAN_LINKS:
        return "" if not is_inner else "link" if key in ("des", "von", "vom") else "grammar"
    if len(key) < _SHORTEST and key.isascii():
        return ""
    if key in english.entries or (key.endswith("ed") and own.participle):
        return "" if own.is_known else "english"
    if not own.is_known:
        return "english" if english.knows(key) else "other"
    is_command = own.imperative and (key.endswith("e") or not own.imperative.startswith(key))
    is_verb = own.infinitive or own.with_zu or own.participle or own.third_person or is_command
    # After an English verb it may be a name: "Call Jensen", "Open Bestellung".
    if commands and not (is_verb and (len(key) >= _LONG or not text.istitle())):
        return "noun"
    if is_verb or own.action or own.is_closed or (own.is_adverb and len(key) >= _LONG):
        return "grammar"
    return "noun" if len(key) > _SHORTEST or not key.isascii() else ""
