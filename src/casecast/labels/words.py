"""Cutting a label into words, as models and logs spell them."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from casecast.errors import LimitError, UsageError
from casecast.labels.lexicon import PREFIX, Lexicon

MAX_LABEL_LENGTH = 100_000
DASHES = frozenset("-–—")
JOINERS = frozenset(",/&+")
"""Marks that stand for "and" or "or"."""
_LONGEST_ACRONYM = 5

# `\w` leaves out combining marks, the soft hyphen and the vowel signs of Asian scripts.
_LETTERS = r"(?:[^\W_]+|[\u00ad\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0e7f])++"
_HYPHEN = r"[-\u2010\u2011\u00ad]"
_BREAK = r"[ \t]*[\r\n\u2028]\s*"
_JOINT = rf"{_HYPHEN}(?:{_BREAK})?|(?<=\u00ad){_BREAK}|['’]|(?<=\d)[.,](?=\d)"
_WORD = re.compile(rf"{_LETTERS}(?:(?:{_JOINT}){_LETTERS})*+|[^\s_\u200b-\u200d\ufe0f\ufeff]")
_BROKEN = re.compile(_HYPHEN + _BREAK)
_PLAIN_MARKS = str.maketrans({"\u2010": "-", "\u2011": "-", "\u00ad": None, "’": "'"})
# In a word's shape: "create|Order" and "PO|Item", but not "eMail" or "RFQs".
_HUMP = re.compile(r"(?<=aa|Aa|a0)(?=A)|(?<=AA)(?=Aaa)")
_PLAIN_WORD = re.compile(r"\S+")
_PLAIN_LABEL = re.compile(r"(?:(?:[A-ZÄÖÜ]?[a-zäöüß]++|[A-ZÄÖÜ]++)(?:\s++|\Z))++")
# "T02", "3.1", "A1." and the "W" of "W_Call", with the punctuation that follows them.
_NUMBERING = (
    r"[\[(]?(?:\d+_[A-Z]+_\d+|[^\W\d_]{0,4}-?\d\d+|[^\W\d_]?\d(?=[-.:)\]_])|\d|[^\W\d_](?=_))"
    r"(?:[-._]\d+)*+[a-z]?(?=[\s_]|[.:)\]](?!\d))[-\s_.:)\]]++"
)
_BULLET = r"""[^\w\[({<"'“‘]++"""
_BRACKETED = r"\[[^\]]{1,40}\][-\s:]*+"
_CODE = re.compile(rf"(?:{_BULLET})?(?:{_NUMBERING}|{_BRACKETED})?(?=[^\W_])")


class Words(NamedTuple):
    spans: list[tuple[int, int]]
    keys: tuple[str, ...]
    """The words in lower case and without line breaks, as taggers and lexicons know them."""
    codes: int
    """How many words at the start are a code, which taggers do not see."""


def is_symbol(word: str) -> bool:
    return len(word) == 1 and not word.isalnum()


def is_number(word: str) -> bool:
    return word[0].isdigit() and word.replace(".", "").replace(",", "").isdigit()


def is_acronym(word: str, label: str) -> bool:
    """ "RFQs" is one, unless the whole label is in capitals."""
    word = word.removesuffix("s")
    return word.isupper() and len(word) <= _LONGEST_ACRONYM and not label.isupper()


def find_term(words: Sequence[str], term: Sequence[str]) -> int | None:
    """Where the term's words first follow each other."""
    starts = (at for at, word in enumerate(words) if word == term[0])
    return next((at for at in starts if tuple(words[at : at + len(term)]) == tuple(term)), None)


def split_words(label: str, lexicon: Lexicon) -> Words:
    """Find the words. Each punctuation mark is a word; spaces and underscores are not.

    >>> split_words("T02 createPurchaseOrder", Lexicon())[1:]
    (('t02', 'create', 'purchase', 'order'), 1)
    """
    if not isinstance(label, str):
        raise UsageError(f"A label must be text, not {label!r}; leave out missing values.")
    if len(label) > MAX_LABEL_LENGTH:
        raise LimitError(
            f"A label of {len(label):,} characters is past the limit of {MAX_LABEL_LENGTH:,}; "
            "give one label a line."
        )
    if _PLAIN_LABEL.fullmatch(label):
        spans = list(map(re.Match.span, _PLAIN_WORD.finditer(label)))
        return Words(spans, tuple(label.lower().split()), 0)
    spans, keys = [], []
    whole = label.strip()
    for match in _WORD.finditer(label):
        text = match[0]
        if _PLAIN_LABEL.fullmatch(text):
            spans.append(match.span())
            keys.append(text.lower())
            continue
        for start, end in _parts(text, lexicon, alone=text == whole):
            spans.append((match.start() + start, match.start() + end))
            keys.append(_key(text[start:end], lexicon))
    code = _CODE.match(label)
    codes = sum(end <= code.end() for _, end in spans) if code else 0
    return Words(spans, tuple(keys), codes)


def _parts(text: str, lexicon: Lexicon, *, alone: bool) -> list[tuple[int, int]]:
    """Cut camelCase, and kebab-case if that is the whole label."""
    if alone and "-" in text[1:] and _key(text, lexicon) not in lexicon.entries:
        pieces = [piece.span() for piece in re.finditer(r"[^-\s]+", text)]
        if all(_is_whole_word(text[start:end].lower(), lexicon) for start, end in pieces):
            return pieces
    if text.islower() or text.isupper():
        return [(0, len(text))]
    shape = "".join(
        "A" if char.isupper() else "a" if char.islower() else "0" if char.isdigit() else "-"
        for char in text
    )
    return list(pairwise([0, *(hump.start() for hump in _HUMP.finditer(shape)), len(text)]))


def _is_whole_word(key: str, lexicon: Lexicon) -> bool:
    return key in lexicon.entries and PREFIX not in lexicon.entries[key].forms


def _key(text: str, lexicon: Lexicon) -> str:
    key = unicodedata.normalize("NFKC", text).lower().strip() or text
    joined = _BROKEN.sub("", key)
    if joined != key:
        # A hyphen at the end of a line may belong to the word or only to the line break.
        hyphenated = _BROKEN.sub("-", key)
        is_one_word = "\u00ad" in key or joined in lexicon.entries
        key = joined if is_one_word and hyphenated not in lexicon.entries else hyphenated
    return key.translate(_PLAIN_MARKS) or text


def spaced(text: str | None) -> str:
    """The text on one line, with single spaces."""
    return " ".join((text or "").split())
