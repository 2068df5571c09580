"""A German label while it is being tagged, and what a word's neighbours say about it."""

from collections.abc import Sequence

from casecast.labels.german.lexicon import GermanLexicon, Readings
from casecast.labels.tags import ADDITION, CONNECTIVE, NA, NUMBER, SYMBOL
from casecast.labels.words import JOINERS, is_number, is_symbol

SURE, LIKELY, DOUBTFUL = 0.95, 0.75, 0.3
"""The confidences that the rules give."""

Part = list[int]
"""The places of a stretch of words."""


class Sentence:
    """The rules fill in `style`, `items`, `verbs` and `compounds`."""

    def __init__(
        self, texts: Sequence[str], words: Sequence[Readings], lexicon: GermanLexicon
    ) -> None:
        self.texts, self.words, self.lexicon = texts, words, lexicon
        self.keys = [word.key for word in words]
        self.style, self.confidence = NA, SURE
        self.items = [SYMBOL if is_symbol(key) else ADDITION for key in self.keys]
        self.verbs: dict[int, str] = {}
        """The infinitive for the place of each action."""
        self.compounds: list[int] = []
        """The places of action nouns whose first part is to be cut off."""
        # Capitals tell nouns from verbs only in a label that has both kinds of word.
        self.is_cased = any(t[0].islower() for t in texts) and any(t.istitle() for t in texts)

    def is_in(self, at: int, name: str) -> bool:
        """Whether the word is in this list of the lexicon."""
        return self.keys[at] in self.lexicon.lists[name]

    def has_head(self, at: int, name: str) -> bool:
        return self.lexicon.has_head(self.words[at].noun or self.keys[at], name)

    def small_item(self, at: int) -> int:
        """The item of a connective, a mark or a number; 0 for other words."""
        if self.is_in(at, "connectives"):
            return CONNECTIVE
        return SYMBOL if is_symbol(self.keys[at]) else NUMBER if is_number(self.keys[at]) else 0

    def is_joiner(self, at: int) -> bool:
        return self.keys[at] in JOINERS or self.is_in(at, "connectives")

    def is_lower(self, at: int) -> bool:
        """Whether the word is in lower case among capitalised ones, and so no noun."""
        return self.is_cased and self.texts[at].islower()

    def is_capital(self, at: int) -> bool:
        """Whether the word has a capital after the label's start, as nouns do."""
        return self.is_cased and at > 0 and self.texts[at][0].isupper()

    def is_infinitive(self, at: int) -> bool:
        return bool(self.words[at].infinitive or self.words[at].with_zu)

    def is_adverb(self, at: int) -> bool:
        word = self.words[at]
        if word.is_closed or (word.is_adjective and not word.participle):
            return False
        if not (word.is_adverb or word.participle):
            return False
        if self.is_lower(at) or self.is_in(at, "adverbs"):
            return True
        # The lexicon's adjectives include some irregular plurals.
        is_plain = word.participle or not word.key.endswith(("en", "a", "e", "s"))
        return bool(is_plain and not (word.noun or word.infinitive or self.is_capital(at)))

    def is_noun(self, at: int) -> bool:
        """Whether a word that is spelled like a verb is something else here."""
        word = self.words[at]
        if at and self.keys[at - 1] in ("auf", "als") and word.participle and not word.infinitive:
            return True  # "Setze Status auf erledigt"
        if self.is_lower(at):
            return False
        has_capital = at == 0 or self.is_cased
        if self.is_in(at, "never_verbs") or (has_capital and self.is_in(at, "nouns")):
            return True
        if word.noun and has_capital and not word.infinitive:
            return True
        if self.follows_determiner(at):
            return True
        verbs_before = (self.is_lower(own) and self.words[own].is_verb for own in range(at))
        return bool(word.noun) and self.is_capital(at) and any(verbs_before)

    def follows_determiner(self, at: int) -> bool:
        if not at or self.is_lower(at) or self.keys[at - 1] == "zu":
            return False
        if self.is_in(at - 1, "articles") or self.is_in(at - 1, "prepositions"):
            return True
        before = self.words[at - 1]
        return before.is_adjective and not before.noun and not self.is_capital(at - 1)

    def opens_genitive(self, at: int, part: Part) -> bool:
        """Whether the word opens a genitive, as "der", "von" and "offener" do after "Prüfung"."""
        key, word = self.keys[at], self.words[at]
        if at == part[-1]:
            return False
        if self.is_in(at, "genitives") or key == "von":
            return True
        if key == "vom":
            return not self.has_head(at + 1, "parties")
        if not (at and word.is_adjective and key.endswith("er")) or self.words[at - 1].is_closed:
            return False
        return self.is_lower(at) or not (word.noun or self.is_cased)
