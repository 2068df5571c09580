"""Whether a label says the same once it is turned round. The tagger alone cannot tell."""

import re
from collections.abc import Container, Sequence
from itertools import takewhile

from casecast.labels import lexicon as form
from casecast.labels.canonical import TENSES, Normalizer
from casecast.labels.lexicon import Lexicon
from casecast.labels.parsed import ParsedLabel
from casecast.labels.spelling import missed_verb
from casecast.labels.usage import english_usage
from casecast.labels.words import split_words

MANNERS = {
    "manual": "manually",
    "automatic": "automatically",
    "periodic": "periodically",
    "electronic": "electronically",
    "direct": "directly",
}
# People give these verdicts at least as often as they get them.
_VERDICTS = {
    "accept", "acknowledge", "approve", "authorize", "check", "confirm", "decide", "refuse",
    "reject", "request", "review", "sign",
}  # fmt: skip
_LONGEST_ACRONYM = 5
_PHRASAL_NOUN = re.compile(r"(\w{3,}?)-?(?:up|out|down|off|back|over)")


class Reading:
    """A label that has an action but is not verb-object. `verbs` are the team's own."""

    def __init__(self, parsed: ParsedLabel, lexicon: Lexicon, verbs: Container[str]) -> None:
        self.parsed, self.lexicon, self.usage = parsed, lexicon, english_usage()
        self._verbs, self._singular = verbs, Normalizer(lexicon).singular
        _, keys, codes = split_words(parsed.label, lexicon)
        self.keys, self.words = keys[codes:], parsed.words[codes:]
        acting = [at for at, word in enumerate(self.words) if word.role == "action"]
        self.actions = self.keys[acting[0] : acting[-1] + 1]
        self.before, self.after = self.keys[: acting[0]], self.keys[acting[-1] + 1 :]

    def obstacle(self) -> str:
        """Why the label must stay; empty if a new wording can be suggested."""
        text = f" {' '.join(self.keys)} "
        outside = " ".join(self.before), " ".join(self.after)
        for term in self.usage.terms:
            if f" {term} " in text and not any(term in part for part in outside):
                return f"{term!r} belongs to a fixed term"
        if not self.usage.mishaps.isdisjoint(self.parsed.actions):
            return "it names a mishap, not work to do"
        if not self.before:
            return ""
        first, last = self.before[0], self.before[-1]
        if first.isalpha() or first.replace("-", "").isalpha():
            if self._is_unknown(first) or missed_verb(first, self.lexicon):
                return f"{self.words[0].text!r} may be a verb that is new or misspelt"
            phrasal = first not in self.usage.nouns and _PHRASAL_NOUN.fullmatch(first)
            if phrasal and self.lexicon.verb(phrasal[1]):
                return "it may be verb-object already"
        is_verdict = not (_VERDICTS - {"check"}).isdisjoint(self.parsed.actions)
        if self.parsed.style != "DES" and is_verdict and last in self.usage.departments:
            return f"{last!r} may be who acts"
        if self.parsed.style == "DES" or self._takes(last):
            return ""
        if self._is_party(last):
            return f"{last!r} may be who acts"
        if len(self.before) == 1 and last in self.usage.means:
            return f"{last!r} may say how it is done"
        return ""

    def is_safe(self) -> bool:
        """Whether the words themselves show which is the action and which its object."""
        verbs = self.parsed.actions
        if not all(verb in self.usage.objects or verb in self._verbs for verb in verbs):
            return False
        joints = {"and", "or", "/", "+", ",", ";"} | set(re.findall(r"\s(&)", self.parsed.label))
        if joints & {*self.before, *self.after}:
            return False  # what it joins is open
        moved = {word.text.lower() for word in self.words if word.role == "modifier"} & set(MANNERS)
        before = [key for key in self.before if key not in TENSES and key not in moved]
        if self.parsed.style == "DES":
            return self._is_safe_sentence(before)
        if not self.usage.bare_nouns.issuperset(set(self.actions) & set(verbs)):
            return False
        if not before:
            return self._is_safe_in_order()
        if self._phrase(self.after) or self.after[:1] == ("of",):
            return False  # "Invoice approval process"
        # "Request approval" is likely an order, and "Request creation" is not.
        is_made = set(verbs) <= {"create", "generate"}
        if before[0] in self.usage.commands and before[-1] != ":" and not is_made:
            return False
        return self._is_object(before[:-1] if before[-1] == ":" else before)

    def _is_safe_in_order(self) -> bool:
        """ "Creation of invoice" and "Creating invoice", whose words keep their order."""
        if self.after[:1] == ("of",):
            phrase = self._phrase(self.after[1:])
            if not phrase or self.lexicon.entry(phrase[-1]).main_pos == form.PARTICIPLE:
                return False  # "Confirmation of order received"
            if "notify" in self.parsed.actions:  # "of" may give the topic
                return self._takes(phrase[-1])
            return not self._is_party(phrase[-1]) or self._takes(phrase[-1])
        phrase = self._phrase(self.after)
        if not phrase or not self.actions[0].endswith("ing"):
            return False
        if self.lexicon.entry(phrase[0]).main_pos == form.ARTICLE:
            return True
        return self.usage.gerunds.issuperset(self.parsed.actions) and self._takes(phrase[-1])

    def _is_safe_sentence(self, before: list[str]) -> bool:
        if not before:
            return False
        if phrase := self._phrase(self.after):  # "Clerk checks invoice"
            is_active = form.THIRD_PERSON in self.lexicon.entry(self.actions[0]).forms
            return is_active and self._is_party(before[-1]) and self._takes(phrase[-1])
        is_passive = form.PARTICIPLE in self.lexicon.entry(self.actions[0]).forms
        if not is_passive or not self.usage.outcomes.isdisjoint(self.parsed.actions):
            return False
        # "Customer registered" may be active.
        return not self._is_party(before[-1]) and self._is_object(before)

    def _is_object(self, keys: Sequence[str]) -> bool:
        """A noun that the verb takes, after nouns only: "final" may be about the action."""
        *front, head = keys
        for key in front:
            entry = self.lexicon.entry(key)
            is_noun = entry.main_pos in (form.NOUN, form.PLURAL, form.ARTICLE)
            is_noun |= form.NOUN in entry.forms and entry.main_pos == form.VERB and key != front[0]
            if key in self.usage.means or entry.sense == "time":
                return False
            if not (is_noun or key in self.usage.qualities or key in self.usage.nouns):
                return False
            is_verdict = not _VERDICTS.isdisjoint(self.parsed.actions)
            if self._is_party(key) and (is_verdict or key not in self.usage.parties):
                return False  # "Manager invoice approval"
        return self._takes(head)

    def _phrase(self, keys: Sequence[str]) -> list[str]:
        """The words up to a preposition or a bracket."""
        return list(
            takewhile(
                lambda k: k not in ("(", "[") and form.LINK not in self.lexicon.entry(k).forms, keys
            )
        )

    def _takes(self, key: str) -> bool:
        nouns, sense = {key, self._singular(key)}, self.lexicon.entry(self._singular(key)).sense
        is_thing = (
            key in self.lexicon.entries and form.ADJECTIVE not in self.lexicon.entry(key).forms
        )
        # "Patch configuration" may be an order.
        is_thing &= key != self.keys[0] or form.VERB not in self.lexicon.entry(key).forms
        is_thing &= nouns.isdisjoint(self.usage.means) and nouns.isdisjoint(self.usage.departments)
        return all(
            not nouns.isdisjoint(self.usage.objects.get(verb, ()))
            or (is_thing and sense in self.usage.senses.get(verb, ()))
            or (verb in self._verbs and key in self.usage.nouns - self.usage.parties)
            for verb in self.parsed.actions
        )

    def _is_party(self, key: str) -> bool:
        noun = self._singular(key)
        if noun in self.usage.nouns:  # the dictionary has "data" as a group
            return noun in self.usage.parties
        return self.lexicon.entry(noun).is_party or key in self.usage.departments

    def _is_unknown(self, key: str) -> bool:
        if key in self.lexicon.entries or key in self.usage.nouns or key in self.usage.words:
            return False
        text = self.words[0].text.removesuffix("s")
        return not (
            text.isupper() and len(text) <= _LONGEST_ACRONYM and not self.parsed.label.isupper()
        )
