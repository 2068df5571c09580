"""What a German label says whatever its style, and its wording as object and verb."""

import re
from collections.abc import Mapping

from casecast.labels.german.lexicon import fold, german_lexicon, spelled_like
from casecast.labels.german.parsing import split_german
from casecast.labels.parsed import ParsedLabel, Word

_TENSES = {
    "ist",
    "sind",
    "war",
    "wird",
    "werden",
    "wurde",
    "wurden",
    "worden",
    "hat",
    "haben",
    "bitte",
    "sie",
}
"""Not "muss", "zu" or "nicht", which change what is said."""
_PUNCTUATION = frozenset(":;,.()[]\"'„“”‚‘’-–—|")
_LINE_BREAK = re.compile(r"[-\u00ad]\s+|\u00ad")


def key_of(word: Word) -> str:
    return _LINE_BREAK.sub("", word.text).lower()


def stem(key: str) -> str:
    """The folded word without its inflection."""
    own = german_lexicon().read(key)
    if own.noun or not own.is_adjective:
        return own.noun or own.key
    return re.sub("e[mnrs]?$", "", own.key)


def singular(key: str) -> str:
    """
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
    for word, following in zip(words, (*words[1:], None), strict=True):
        key = key_of(word)
        is_of = (
            key in ("von", "vom")
            and word.tag == "P-OF"
            and following
            and following.role == "object"
        )
        is_article = fold(key) in lexicon.lists["articles"] and key.startswith(("d", "ein"))
        if word.role == "action" or key in _PUNCTUATION or key in _TENSES or is_article or is_of:
            continue
        if word.role == "object" and following and following.role == "action":
            whole = lexicon.read(parsed.label[word.start : following.end].lower()).action
            key = whole.object if whole and whole.object else key
        found.append(("und" if key == "&" else stem(key), word))
    return sorted(found, key=lambda pair: pair[1].role != "object")


def meaning(
    parsed: ParsedLabel, preferred: Mapping[str, str]
) -> tuple[str, tuple[str, ...], tuple[str, ...]]:
    """The numbered code, the actions and the other words, with a glossary's `preferred` terms."""
    stems = word_stems(parsed)
    code = [key for key, word in stems if word.role == "code"]
    is_numbered = any(char.isdigit() for key in code for char in key)
    rest = [
        f"by {key}" if word.role == "actor" else key
        for key, word in stems
        if not (is_numbered and word.role == "code")
    ]
    terms = {term_stems(old): term_stems(new) for old, new in preferred.items()}
    actions = [key for verb in parsed.actions for key in terms.get((fold(verb),), [fold(verb)])]
    for old, new in terms.items():
        for at in reversed(range(len(rest))):
            if tuple(rest[at : at + len(old)]) == old:
                rest[at : at + len(old)] = new
    return " ".join(code) if is_numbered else "", tuple(actions), tuple(rest)


def as_object_and_verb(parsed: ParsedLabel) -> str | None:
    """ "Rechnung prüfen" for "Rechnungsprüfung". Only where no word needs another ending."""
    roles = [word.role for word in parsed.words if word.role != "code"]
    shapes = (["object", "action"], ["action", "object"], ["action", "preposition", "object"])
    if not parsed.style.startswith("AN") or roles not in shapes or "_" in parsed.label:
        return None
    assert parsed.action and parsed.object
    words, noun = parsed.words[-len(roles) :], parsed.object
    is_dative = key_of(words[1]) == "von" and re.search("(?<!ung)en$|[lr]n$", noun)
    lexicon, text = german_lexicon(), words[roles.index("object")].text
    if is_dative or " " in parsed.action or parsed.action in lexicon.lists["happenings"]:
        return None
    if text.lower().endswith("en") and lexicon.has_head(fold(noun), "parties"):
        noun = text.lower()  # "Kunden beraten"
    same = next((n for n, (a, b) in enumerate(zip(text.lower(), noun.lower())) if a != b), None)  # noqa: B905
    same = min(len(text), len(noun)) if same is None else same
    label = f"{text[0].upper()}{text[1:same]}{noun[max(same, 1) :]} {parsed.action}"
    return parsed.label[: words[0].start] + (label.upper() if parsed.label.isupper() else label)
