"""Whether a label says the same once it is turned round. The tagger alone cannot tell."""

import re
from collections.abc import Container, Sequence

from casecast.labels import lexicon as form
from casecast.labels.canonical import TENSES, Normalizer
from casecast.labels.lexicon import Lexicon
from casecast.labels.parsed import ParsedLabel
from casecast.labels.spelling import missed_verb
from casecast.labels.usage import english_usage
from casecast.labels.words import is_acronym, split_words

MANNERS = {
    "manual": "manually",
    "automatic": "automatically",
    "periodic": "periodically",
    "electronic": "electronically",
    "direct": "directly",
}
# People give these verdicts at least as often as they get them.
_VERDICTS = {
    "accept", "acknowledge", "approve", "authorize", "check", "confirm", "decide", "decline",
    "deny", "refuse", "reject", "request", "review", "sign",
}  # fmt: skip
_THINGS = {"agreement", "case", "data", "document", "particular", "result"}
# After "of" and without an article, these often end a term of law: "Retention of title".
_LEGAL = {
    "authority", "benefit", "care", "debt", "duty", "interest", "law", "liability", "power",
    "premium", "right", "risk", "title", "trust",
}  # fmt: skip
_FORMS = {"certificate", "form", "letter"}
_SHORTEST_PART, _LONGEST_COMPOUND = 4, 20
# No plural: "Order confirmations" are papers.
_ACTION_NOUN = re.compile(r"(ion|ment|al|[ae]nce|ing|sis|very|sure|age)$")
_PHRASAL_NOUN = re.compile(r"(\w{3,}?)-?(?:up|out|down|off|back|over)")


class SafetyCheck:
    """For a label that has an action but is not verb-object. `verbs` are the team's own."""

    def __init__(self, parsed: ParsedLabel, lexicon: Lexicon, verbs: Container[str]) -> None:
        self.parsed, self.lexicon, self.usage = parsed, lexicon, english_usage()
        self._verbs, self._singular = verbs, Normalizer(lexicon).singular
        _, keys, codes = split_words(parsed.label, lexicon)
        self.keys, self.words = keys[codes:], parsed.words[codes:]
        acting = [at for at, word in enumerate(self.words) if word.role == "action"]
        self.actions = self.keys[acting[0] : acting[-1] + 1]
        self.before, self.after = self.keys[: acting[0]], self.keys[acting[-1] + 1 :]
        # The actions as the label has them, unless they are a sentence's verbs.
        self._nouns = [
            key
            for key in (self.keys[at] for at in acting if parsed.style != "DES")
            if not lexicon.entry(key).is_function_word
        ]
        self._is_verdict = not _VERDICTS.isdisjoint(parsed.actions)

    def obstacle(self) -> str:
        """Why the label must stay; empty if a new wording can be suggested."""
        text = f" {' '.join(self.keys)} "
        outside = " ".join(self.before), " ".join(self.after)
        terms = [term for term in self.usage.terms if f" {term} " in text]
        if cut := [term for term in terms if not any(term in part for part in outside)]:
            return f"{min(cut)!r} belongs to a fixed term"
        if not self.usage.mishaps.isdisjoint(self.parsed.actions):
            return "it names a mishap, not work to do"
        if not self.before:
            return ""
        first, last = self.before[0], self.before[-1]
        if first.replace("-", "").isalpha():
            if self._is_unknown(first) or missed_verb(first, self.lexicon):
                return f"{self.words[0].text!r} may be a verb that is new or misspelt"
            if self._is_phrasal(first) or self._is_compound_verb(first):
                return "it may be verb-object already"
        is_verdict = not (_VERDICTS - {"check"}).isdisjoint(self.parsed.actions)
        if self.parsed.style != "DES" and is_verdict and last in self.usage.departments:
            return f"{last!r} may be who acts"
        if self.parsed.style == "DES" or self._takes(last):
            return ""
        if len(self.before) == 1 and self._says_how(last):
            return f"{last!r} may say how it is done"
        return f"{last!r} may be who acts" if self._is_party(last) else ""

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
        if not all(map(self._is_action_noun, self._nouns)):
            return False
        if not before:
            return self._is_safe_in_order()
        if self._phrase(self.after) or self.after[:1] == ("of",):
            return False  # "Invoice approval process"
        if before[-1] == ":":
            return len(before) > 1 and self._is_object(before[:-1])
        return not self._may_command(before) and self._is_object(before)

    def _is_action_noun(self, key: str) -> bool:
        if key in self.usage.narrow:
            return bool(self.usage.narrow[key])
        return bool(_ACTION_NOUN.search(key)) and key not in self.parsed.actions

    def _may_command(self, before: Sequence[str]) -> bool:
        """ "Request approval" is likely an order, and "Request creation" is not."""
        first, usage = before[0], self.usage
        if usage.routines.issuperset(self.parsed.actions) or self._compound(before[:2]):
            return False
        if " ".join((*before, *self.actions)) in usage.phrases:
            return False
        if first in usage.openers:
            return True
        is_thing = any(not _THINGS.isdisjoint(usage.classes.get(key, ())) for key in self._nouns)
        is_verb = self.lexicon.entry(first).verb_bias > "1"
        if first in usage.commands and first not in usage.nominals:
            return is_thing or (is_verb and len(before) > 1)
        return is_verb and self._singular(first) not in usage.nouns and first not in usage.qualities

    def _is_safe_in_order(self) -> bool:
        """ "Creation of invoice" and "Creating invoice", whose words keep their order."""
        if self.after[:1] == ("of",):
            phrase = self._phrase(self.after[1:])
            if not phrase or self.lexicon.entry(phrase[-1]).main_pos == form.PARTICIPLE:
                return False  # "Confirmation of order received"
            head = self._compound(phrase[-2:]) or phrase[-1]
            # "Of" may give who acts, as in "Approval of CAB", or the topic of a notification.
            is_name = self._is_acronym(head) or not self.lexicon.knows(phrase[-1])
            may_act = self._is_verdict and (is_name or head in self.usage.means)
            is_open = may_act or self._is_party(head) or "notify" in self.parsed.actions
            is_open |= len(phrase) > 1 and head in _FORMS  # "Change of address form"
            is_open |= len(phrase) == 1 and self._singular(head) in _LEGAL
            return not is_open or self._takes(head)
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
        """A noun that the verb takes, after words that can only describe that noun."""
        *front, head = keys
        if compound := self._compound(keys[-2:]):
            front, head = front[:-1], compound
        elif self._compound(front[:2]):
            front = front[2:]
        return self._takes(head) and all(self._describes(key, head) for key in front)

    def _describes(self, key: str, head: str) -> bool:
        """Whether the word can only describe `head`; the "final" of an approval may not."""
        usage, entry, noun = self.usage, self.lexicon.entry(key), self._singular(key)
        if key in usage.qualities or entry.main_pos == form.ARTICLE:
            return not (self._is_verdict and key in usage.departments)  # "Legal contract review"
        if key in usage.manners:
            return False
        if "attribute" not in self._kinds(head):
            if key in usage.means:
                return False
            if self._is_party(key):
                may_act = self._is_verdict or "pay" in self.parsed.actions
                return not may_act and "party" in usage.classes.get(noun, ())
        if noun in usage.nouns or key in usage.means or key in usage.aspects:
            return True
        is_noun = entry.main_pos in (form.NOUN, form.PLURAL)
        is_noun |= form.NOUN in entry.forms and entry.main_pos == form.VERB
        is_noun |= entry.main_pos == form.GERUND and self.lexicon.verb(key) not in usage.commands
        is_noun &= form.ADJECTIVE not in entry.forms  # "Individual time confirmation"
        return is_noun and entry.sense != "time" and not self._is_acronym(key)

    def _compound(self, keys: Sequence[str]) -> str | None:
        if len(keys) < 2:
            return None
        compound = f"{keys[0]} {self._singular(keys[1])}"
        return compound if compound in self.usage.classes else None

    def _phrase(self, keys: Sequence[str]) -> list[str]:
        """The words up to a preposition or a bracket."""
        ends = (key in ("(", "[") or form.LINK in self.lexicon.entry(key).forms for key in keys)
        return list(keys[: next((at for at, is_end in enumerate(ends) if is_end), None)])

    def _takes(self, key: str) -> bool:
        """Whether every action of the label takes the noun as its object."""
        usage, kinds, noun = self.usage, self._kinds(key), self._singular(key)
        narrow = [usage.narrow[word] for word in self._nouns if word in usage.narrow]
        is_own = all(verb in self._verbs for verb in self.parsed.actions)
        if is_own and not narrow and noun in usage.classes and not self._is_party(key):
            return not self._says_how(key)
        pairs = [usage.objects.get(verb, []) for verb in self.parsed.actions]
        if narrow:
            if any(kinds.isdisjoint(taken) for taken in narrow):
                return False
            if len(narrow) == len(pairs):  # "Registry check" is a check against the registry
                return not any(
                    noun in refused and taken & kinds for own in pairs for taken, refused in own
                )
        return all(
            any(noun not in refused and taken & kinds for taken, refused in own) for own in pairs
        )

    def _kinds(self, key: str) -> set[str]:
        """The noun itself and its classes: those listed for it, or else WordNet's."""
        usage, noun = self.usage, self._singular(key)
        if key in usage.manners:
            return {noun}
        if listed := usage.classes.get(noun) or usage.classes.get(key):
            return {noun, *listed}
        entry = self.lexicon.entries.get(noun, form.UNKNOWN)
        is_noun = entry.main_pos == form.NOUN and not {form.ADJECTIVE, form.GERUND} & {*entry.forms}
        is_other = self._says_how(key) or not usage.departments.isdisjoint((key, noun))
        # "Regulator" is a device first, and may be who acts.
        is_other |= noun.endswith(("er", "or")) and not entry.is_party
        is_plain = is_noun and not is_other and not self._is_acronym(key)
        return {noun, f"noun.{entry.sense}"} if is_plain else {noun}

    def _says_how(self, key: str) -> bool:
        lists = self.usage.manners, self.usage.means, self.usage.aspects
        return any(key in words or self._singular(key) in words for words in lists)

    def _is_party(self, key: str) -> bool:
        noun = self._singular(key)
        if noun in self.usage.classes:  # the dictionary has "data" as a group
            return "party" in self.usage.classes[noun]
        return self.lexicon.entry(noun).is_party or key in self.usage.departments

    def _is_unknown(self, key: str) -> bool:
        listed = self.lexicon.entries, self.usage.nouns, self.usage.words
        return not any(key in words for words in listed) and not self._is_acronym(key)

    def _is_phrasal(self, key: str) -> bool:
        """Whether the word may be a verb with its particle: "rollback", but not "layout"."""
        parts = key not in self.usage.nouns and _PHRASAL_NOUN.fullmatch(key)
        return " " in (self.lexicon.verb(key) or "") or bool(parts and self.lexicon.verb(parts[1]))

    def _is_compound_verb(self, key: str) -> bool:
        """A noun and a verb make a verb long before a dictionary says so: "timestamp"."""
        nouns, commands = self.usage.nouns, self.usage.commands
        cuts = range(_SHORTEST_PART, min(len(key), _LONGEST_COMPOUND) - _SHORTEST_PART + 1)
        is_compound = any(self.lexicon.knows(key[:n]) and key[n:] in commands for n in cuts)
        return is_compound and key not in nouns and len(self.before) == 1

    def _is_acronym(self, key: str) -> bool:
        text = self.words[self.keys.index(key)].text if key in self.keys else ""
        return is_acronym(text, self.parsed.label)
