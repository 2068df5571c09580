"""A model's habit of capitals, and writing words in it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from enum import Enum

from casecast.labels.lexicon import Lexicon
from casecast.labels.parsed import ParsedLabel

_CLEAR_SHARE = 0.7
_CLEAR_COUNT = 2


class Habit(Enum):
    SENTENCE = "Create invoice"
    TITLE = "Create Invoice"
    LOWER = "create invoice"
    UPPER = "CREATE INVOICE"


def habit_of(parsed: ParsedLabel, lexicon: Lexicon) -> Habit | None:
    """None if the label does not tell, as with "Check ERP"."""
    words = [word.text for word in parsed.words if word.role != "code" and word.text[0].isalpha()]
    if not words:
        return None
    if all(map(str.isupper, words)):
        return Habit.UPPER
    if words[0][0].islower():
        return Habit.LOWER
    plain = [word for word in words[1:] if not word.isupper() and not is_minor(word, lexicon)]
    # A capital in an unknown word may mark a name.
    plain = [word for word in plain if word.islower() or lexicon.knows(word.lower())]
    if not plain:
        return None
    return Habit.TITLE if 2 * sum(w[0].isupper() for w in plain) > len(plain) else Habit.SENTENCE


def is_minor(word: str, lexicon: Lexicon) -> bool:
    """Whether a title leaves the word in lower case."""
    return lexicon.entry(word.lower()).usual.isupper()


class Casing:
    """The habits of one model's labels. `names` keep their spelling."""

    def __init__(
        self, labels: Sequence[ParsedLabel], lexicon: Lexicon, names: Iterable[str] = ()
    ) -> None:
        self._lexicon = lexicon
        self._own = {parsed.label: habit_of(parsed, lexicon) for parsed in labels}
        self._habits = Counter(habit for habit in self._own.values() if habit)
        self._names = set(names)

    def habits(self, parsed: ParsedLabel) -> tuple[Habit, Habit]:
        """The label's own habit, and the one to write it in: that of the others, if it is clear."""
        own = self._own[parsed.label]
        others = self._habits - Counter([own] if own else [])
        usual, count = (others.most_common(1) or [(Habit.SENTENCE, 0)])[0]
        if own is None:
            return Habit.SENTENCE, Habit.SENTENCE if usual is Habit.UPPER else usual
        # In capitals, nothing tells an acronym from a word.
        is_clear = count >= max(_CLEAR_COUNT, _CLEAR_SHARE * others.total())
        return own, usual if is_clear and own is not Habit.UPPER else own

    def write(self, word: str, habit: Habit, *, first: bool, capital_is_habit: bool) -> str:
        """Acronyms and names stay as they are."""
        if habit is Habit.UPPER:
            return word.upper()
        has_inner_capital = any(sign.isupper() for part in word.split("-") for sign in part[1:])
        if has_inner_capital or word in self._names or (len(word) == 1 and word not in "Aa"):
            return word
        is_minor_word = is_minor(word, self._lexicon)
        if (first and habit is not Habit.LOWER) or (habit is Habit.TITLE and not is_minor_word):
            return word[0].upper() + word[1:]
        is_plain = self._lexicon.knows("".join(word.lower().split()).removesuffix("'s"))
        return word.lower() if capital_is_habit and is_plain else word
