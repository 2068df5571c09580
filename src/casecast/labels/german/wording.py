"""The stems of a German label's words, and its wording as object and verb."""

import re
from itertools import zip_longest
from os.path import commonprefix

from casecast.labels.german.lexicon import fold, german_lexicon, spelled_like, uninflected
from casecast.labels.german.parsing import split_german
from casecast.labels.parsed import ParsedLabel, Word, key_of, without_code

_TENSES = {
    "ist", "sind", "war", "wird", "werden", "wurde", "wurden", "worden", "hat", "haben", "bitte",
    "sie",
}  # fmt: skip
"""Not "muss", "zu" or "nicht", which change what is said."""
_PUNCTUATION = frozenset(":;,.()[]\"'„“”‚‘’-–—|")


def stem(key: str) -> str:
    """The folded word without its inflection."""
    own = german_lexicon().read(key)
    if own.noun or not own.is_adjective:
        return own.noun or own.key
    return uninflected(own.key)


def singular(key: str) -> str:
    """The noun's singular, with its umlauts.

    >>> singular("aufträge"), singular("prüfungen")
    ('auftrag', 'prüfung')
    """
    noun = german_lexicon().read(key).noun
    return spelled_like(key, noun) if noun else key


def term_stems(term: str) -> tuple[str, ...]:
    """A verb stays as it is: "buchen" is no form of "Buche"."""
    lexicon = german_lexicon()
    is_verb = term.islower() and lexicon.read(term).infinitive
    return (fold(is_verb),) if is_verb else tuple(map(stem, split_german(term, lexicon).keys))


def word_stems(parsed: ParsedLabel) -> list[tuple[str, Word]]:
    """The words that carry meaning, other than the actions; objects first."""
    lexicon, words, found = german_lexicon(), parsed.words, []
    for word, following in zip_longest(words, words[1:]):
        key = key_of(word)
        before_object = following and following.role == "object"
        is_of = key in ("von", "vom") and word.tag == "P-OF" and before_object
        is_article = fold(key) in lexicon.lists["articles"] and key.startswith(("d", "ein"))
        if word.role == "action" or key in _PUNCTUATION or key in _TENSES or is_article or is_of:
            continue
        if word.role == "object" and following and following.role == "action":
            whole = lexicon.read(parsed.label[word.start : following.end].lower()).action
            key = whole.object if whole and whole.object else key
        found.append(("und" if key == "&" else stem(key), word))
    return sorted(found, key=lambda pair: pair[1].role != "object")


def as_object_and_verb(parsed: ParsedLabel) -> str | None:
    """ "Rechnung prüfen" for "Rechnungsprüfung". Only where no word needs another ending."""
    words = without_code(parsed)
    roles = [word.role for word in words]
    shapes = (["object", "action"], ["action", "object"], ["action", "preposition", "object"])
    if not parsed.style.startswith("AN") or roles not in shapes or "_" in parsed.label:
        return None
    assert parsed.action and parsed.object
    noun = parsed.object
    is_dative = key_of(words[1]) == "von" and re.search("(?<!ung)en$|[lr]n$", noun)
    lexicon, text = german_lexicon(), words[roles.index("object")].text
    if is_dative or " " in parsed.action or parsed.action in lexicon.lists["happenings"]:
        return None
    if text.lower().endswith("en") and lexicon.has_head(fold(noun), "parties"):
        noun = text.lower()  # "Kunden beraten"
    same = len(commonprefix((text.lower(), noun.lower())))  # noqa: RUF071 (these are no paths)
    label = f"{text[0].upper()}{text[1:same]}{noun[max(same, 1) :]} {parsed.action}"
    return parsed.label[: words[0].start] + (label.upper() if parsed.label.isupper() else label)
