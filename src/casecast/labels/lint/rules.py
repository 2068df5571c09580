"""The rules that judge one label."""

import re
from collections.abc import Iterator
from functools import cache, partial
from typing import NamedTuple

from casecast.labels import lexicon as form
from casecast.labels.lexicon import Lexicon
from casecast.labels.lint.glossary import Terms
from casecast.labels.lint.results import RULES
from casecast.labels.lint.settings import Glossary
from casecast.labels.parsed import CONFIDENT, ParsedLabel, key_of
from casecast.labels.rewriting.rewording import Rewording
from casecast.labels.sources import Kind, Node
from casecast.labels.spelling import correction
from casecast.labels.words import spaced, split_words

_INTRANSITIVE = {"wait", "login", "logout", "logon", "logoff", "pause", "sleep", "leave", "arrive"}
_INTRANSITIVE |= {"log in", "log out", "log on", "log off", "sign in", "sign out", "sign up"}
_INTRANSITIVE |= {"check in", "check out", "checkout", "retire", "resign", "travel"}
_PRONOUNS = {"it", "them", "this", "that", "everything", "something", "all", "stuff", "things"}
_QUESTION_WORDS = {"what", "which", "who", "when", "where", "why", "how", "do", "does", "did"}
_BESIDE_OBJECT = ("action", "code", "symbol", "connective")
# "Start" and "End of process" only repeat what the event's shape says.
_ENDS = {"start", "end", "begin", "stop", "finish", "event", "process", "of"}
_STATE_OPENERS = {"no", "not", "too", "need", "time"}
_STATE_WORDS = {"ok", "over", "due", "ready", "complete", "exist", "ends", "starts", "overdue"}
PLACEHOLDER = re.compile(
    r"(?:(?:new|untitled|unnamed|my|user|service|manual|script|call)[ _]?)?"
    r"(?:task|activity|(?:sub[- ]?)?process|function|step|event|gateway)"
    r"(?:[ #-]*\d+|_(?=[a-z]*\d)\w+| [a-z])?"
    r"|untitled|unnamed|(?:todo|tbd|fixme|lorem ipsum)\b.*|to do|xxx+|\?\?+|\.\.\.|…|asdf\w*",
    re.IGNORECASE,
)
_NAMELESS = {
    Kind.ACTIVITY: 'Name it with a verb and an object, as in "Check order".',
    Kind.EVENT: 'Name it after what has happened, as in "Order received".',
    Kind.DECISION: "Ask a question, or name each branch.",
}


class Violation(NamedTuple):
    rule: str
    suggestion: str
    replacement: str | None = None
    safe: bool = False


UNSURE = Violation("unsure", RULES["unsure"].help)


class RuleChecker:
    """The rules for English. It remembers what it finds, as collections repeat their labels."""

    def __init__(self, lexicon: Lexicon, glossary: Glossary) -> None:
        self.lexicon, self._terms = lexicon, Terms(lexicon, glossary)
        terms = (*glossary.preferred, *glossary.preferred.values())
        self._own_words = {word.removesuffix("s") for t in terms for word in t.lower().split()}
        self._correction = cache(partial(correction, lexicon=lexicon))
        self._typos, self._event = cache(self._find_typos), cache(self._judge_event)
        precise = {verb.lower() for verb in glossary.verbs}
        self._vague = {verb.lower() for verb in glossary.vague_verbs} - precise

    def violations(
        self, node: Node, parsed: ParsedLabel | None, reworded: Rewording
    ) -> Iterator[Violation]:
        """`parsed` is None without a label; `reworded` is the label as verb and object."""
        if parsed is None:
            if node.needs_name:
                yield Violation("no-name", _NAMELESS[node.kind])
            elif node.is_boundary:
                yield Violation("unnamed-boundary-event", "Name it after its trigger.")
            return
        if PLACEHOLDER.fullmatch(spaced(parsed.label)):
            yield Violation("placeholder", _NAMELESS[node.kind])
            return
        typos = self._typos(parsed.label, is_activity=node.kind is Kind.ACTIVITY)
        yield from typos.values()
        if node.kind is Kind.ACTIVITY:
            if 0 not in typos:  # a misspelt verb hides the style
                yield from self._activity(parsed, reworded)
        elif node.kind is Kind.EVENT and node.needs_wording:
            yield from self._event(parsed)
        elif node.needs_wording and not self._is_question(parsed):
            yield Violation("decision-not-question", RULES["decision-not-question"].help)
        for used, preferred, label, safe in self._terms.uses(parsed):
            advice = f'Write "{preferred}" for "{used}".'
            yield Violation("glossary", advice, label, safe and node.kind is Kind.ACTIVITY)

    def style(self, parsed: ParsedLabel) -> str | None:
        """An activity's style, if it is sure enough to be judged."""
        if parsed.style_confidence >= CONFIDENT:
            return parsed.style
        # A misspelt word lowers the confidence, but the first word may still settle the matter.
        keys = _keys(parsed)
        if not keys or not self._is_english(keys):
            return None
        first = self.lexicon.entry(keys[0])
        if parsed.style == "VO":
            return "VO" if first.main_pos == form.VERB else None
        is_no_verb = first.forms and not {form.VERB, form.ADVERB} & set(first.forms)
        return parsed.style if is_no_verb else None

    def _activity(self, parsed: ParsedLabel, reworded: Rewording) -> Iterator[Violation]:
        style = parsed.style if reworded.safe else self.style(parsed)
        if style is None:
            yield UNSURE
            return
        if style == "NA":
            yield Violation("no-action", 'Start with a verb that says what is done, as in "Check".')
            return
        if reworded.label:
            new = reworded.label
            yield Violation("not-verb-object", spaced(new), new, reworded.safe)
        elif style != "VO":
            # Its action may be misread, so naming that verb would turn "Card stolen" round.
            yield Violation("not-verb-object", "Start with a verb, then name the object.")
        if parsed.style_confidence < CONFIDENT:
            return
        if style == "VO" and self._lacks_object(parsed):
            yield Violation("no-object", f"Say what to {parsed.action}.")
        if vague := self._vague_verb(parsed):
            yield Violation("vague-verb", f'Replace "{vague}" by a verb that says what is done.')
        if len(verbs := self._separate_actions(parsed)) > 1 and parsed.confidence >= CONFIDENT:
            yield Violation("two-actions", f"Make a task of each: {', '.join(verbs)}.")

    def _lacks_object(self, parsed: ParsedLabel) -> bool:
        keys = _keys(parsed)
        if " ".join(keys) in _INTRANSITIVE or parsed.action in _INTRANSITIVE:
            return False
        rest = [w.text.lower() for w in parsed.words if w.role not in _BESIDE_OBJECT]
        return all(key in _PRONOUNS or self.lexicon.entry(key).forms == form.ADVERB for key in rest)

    def _vague_verb(self, parsed: ParsedLabel) -> str | None:
        options = (*parsed.actions, " ".join(_keys(parsed)[:2]) if parsed.style == "VO" else "")
        return next((verb for verb in options if verb in self._vague), None)

    def _separate_actions(self, parsed: ParsedLabel) -> list[str]:
        """The actions, if "and", a comma or the like joins them."""
        roles = "".join(
            {"action": "A", "connective": "&", "symbol": "&"}.get(w.role, "-") for w in parsed.words
        )
        verbs = [verb for verb in parsed.actions if self.lexicon.verb(verb.split()[0])]
        return list(dict.fromkeys(verbs)) if re.search("A.*&A", roles) else []

    def _judge_event(self, parsed: ParsedLabel) -> list[Violation]:
        keys = _keys(parsed)
        if parsed.style == "DES" or set(keys) <= _ENDS or self._shows_state(keys):
            return []
        if parsed.style_confidence < CONFIDENT or not self._is_english(keys):
            return [UNSURE]
        return [Violation("event-not-state", 'Say what has happened, as in "Order received".')]

    def _shows_state(self, keys: list[str]) -> bool:
        """A finite verb, or a participle or an adjective that is not followed by its noun."""
        entries = [self.lexicon.entry(key) for key in keys]
        if keys[0] in _STATE_OPENERS or entries[0].main_pos == form.PARTICIPLE:
            return True
        for at in range(1, len(keys)):
            key, entry = keys[at], entries[at]
            is_finite = form.AUXILIARY in entry.forms or entry.main_pos == form.THIRD_PERSON
            if is_finite or key in _STATE_WORDS:
                return True
            following = entries[at + 1].main_pos if at + 1 < len(keys) else ""
            ends_phrase = following not in (form.NOUN, form.PLURAL, form.VERB, form.ADJECTIVE)
            is_past = form.PARTICIPLE in entry.forms or (key.endswith("ed") and not entry.forms)
            if ends_phrase and (is_past or entry.main_pos == form.ADJECTIVE):
                return True
        return False

    def _is_question(self, parsed: ParsedLabel) -> bool:
        first = "".join(_keys(parsed)[:1])
        opens = first in _QUESTION_WORDS or form.AUXILIARY in self.lexicon.entry(first).forms
        return opens or any(mark in parsed.label for mark in "?？¿؟")

    def _is_english(self, keys: list[str]) -> bool:
        return 3 * sum(map(self.lexicon.knows, keys)) >= 2 * len(keys)

    def _find_typos(self, label: str, *, is_activity: bool) -> dict[int, Violation]:
        """By their word's place after the code. Many unknown words hint at another language."""
        spans, keys, codes = split_words(label, self.lexicon)
        keys, typos = keys[codes:], {}
        plain = [
            (at, key, label[start:end])
            for at, (key, (start, end)) in enumerate(zip(keys, spans[codes:], strict=True))
            # Acronyms and abbreviations are in no dictionary.
            if key.isalpha() and (label[start + 1 : end].islower() or label.isupper())
            if not label.startswith(".", end)
        ]
        unknown = sum(not self.lexicon.knows(key) for _, key, _ in plain)
        for at, key, text in plain if 2 * unknown <= max(len(keys), 2) else ():
            if right := self._correction(key, first=is_activity and at == 0):
                # A line break may have cut a word in two.
                joins = ("".join(keys[start : start + 2]) for start in (max(at - 1, 0), at))
                is_piece = any(word != key and word in self.lexicon.entries for word in joins)
                if not is_piece and key.removesuffix("s") not in self._own_words:
                    typos[at] = Violation("typo", f'Is "{spaced(text)}" meant to be "{right}"?')
        return typos


def _keys(parsed: ParsedLabel) -> list[str]:
    return [key_of(word) for word in parsed.words if word.role not in ("code", "symbol", "number")]
