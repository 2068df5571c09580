"""The letter case that a model's labels use, and writing words in it."""

from collections import Counter
from collections.abc import Sequence
from enum import Enum

from casecast.labels.lexicon import Lexicon
from casecast.labels.parsed import ParsedLabel, without_code

# A model has a clear letter case if this many of its other labels have it.
_CLEAR_FRACTION, _CLEAR_COUNT = 0.7, 2


class LetterCase(Enum):
    SENTENCE = "Create invoice"
    TITLE = "Create Invoice"
    LOWER = "create invoice"
    UPPER = "CREATE INVOICE"


def letter_case_of(parsed: ParsedLabel, lexicon: Lexicon) -> LetterCase | None:
    """None if the label does not tell, as with "Check ERP"."""
    words = [word.text for word in without_code(parsed) if word.text[0].isalpha()]
    if not words:
        return None
    if all(map(str.isupper, words)):
        return LetterCase.UPPER
    if words[0][0].islower():
        return LetterCase.LOWER
    plain = [w for w in words[1:] if not (w.isupper() or lexicon.entry(w.lower()).is_function_word)]
    # A capital in an unknown word may mark a name.
    plain = [word for word in plain if word.islower() or lexicon.knows(word.lower())]
    if not plain:
        return None
    capitals = sum(word[0].isupper() for word in plain)
    return LetterCase.TITLE if 2 * capitals > len(plain) else LetterCase.SENTENCE


class Casing:
    """The letter cases of one model's labels. `names` keep their spelling."""

    def __init__(self, labels: Sequence[ParsedLabel], lexicon: Lexicon, names: set[str]) -> None:
        self._lexicon, self._names = lexicon, names
        self._own = {parsed.label: letter_case_of(parsed, lexicon) for parsed in labels}
        counts = Counter(filter(None, self._own.values()))
        self._cases = {own: _letter_cases(own, counts) for own in set(self._own.values())}

    def letter_cases(self, parsed: ParsedLabel) -> tuple[LetterCase, LetterCase]:
        """The label's own case, and the one to write it in: that of the others, if it is clear."""
        return self._cases[self._own[parsed.label]]

    def write(
        self, word: str, letter_case: LetterCase, *, first: bool, capital_by_convention: bool
    ) -> str:
        """Acronyms and names stay as they are."""
        if letter_case is LetterCase.UPPER:
            return word.upper()
        has_inner_capital = any(char.isupper() for part in word.split("-") for char in part[1:])
        if has_inner_capital or word in self._names or (len(word) == 1 and word not in "Aa"):
            return word
        is_minor = self._lexicon.entry(word.lower()).is_function_word
        is_title_word = letter_case is LetterCase.TITLE and not is_minor
        if is_title_word or (first and letter_case is not LetterCase.LOWER):
            return word[0].upper() + word[1:]
        is_plain = self._lexicon.knows("".join(word.lower().split()).removesuffix("'s"))
        return word.lower() if capital_by_convention and is_plain else word


def _letter_cases(
    own: LetterCase | None, counts: Counter[LetterCase]
) -> tuple[LetterCase, LetterCase]:
    others = counts - Counter([own] if own else [])
    usual, count = (others.most_common(1) or [(LetterCase.SENTENCE, 0)])[0]
    if own is None:
        return LetterCase.SENTENCE, LetterCase.SENTENCE if usual is LetterCase.UPPER else usual
    is_clear = count >= max(_CLEAR_COUNT, _CLEAR_FRACTION * others.total())
    # In capitals, nothing tells an acronym from a word.
    return own, usual if is_clear and own is not LetterCase.UPPER else own
