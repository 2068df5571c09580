"""The rules that judge one German label."""

import re
from collections.abc import Iterator

from casecast.labels.german.lexicon import fold, german_lexicon
from casecast.labels.german.wording import as_object_and_verb, term_stems, word_stems
from casecast.labels.lint.rules import PLACEHOLDER, UNSURE, Violation
from casecast.labels.lint.settings import VAGUE_VERBS, Glossary
from casecast.labels.parsed import CONFIDENT, ParsedLabel, key_of
from casecast.labels.sources import Kind, Node
from casecast.labels.spelling import one_edit_away
from casecast.labels.words import find_term, spaced

_PLACEHOLDER = re.compile(
    r"(?:(?:neue[rs]?|unbenannte[rs]?) )?"
    r"(?:aufgabe|aktivit(?:ä|ae)t|(?:unter|teil)?prozess|funktion|schritt|ereignis)(?:[ #_-]*\d+)?"
    r"|unbenannt|platzhalter",
    re.IGNORECASE,
)
_ENDS = {"start", "ende", "beginn", "stopp", "prozess", "prozessstart", "prozessende"}
_STATE_OPENERS = {"kein", "keine", "nicht", "bedarf"}
_QUESTION_WORDS = {"was", "wer", "wie", "wo", "wann", "warum", "welche", "welcher", "welches", "ob"}
_PRONOUNS = {"es", "alles", "etwas", "das", "dies", "sie"}
_SHORTEST_TYPO = 6


class GermanChecker:
    """The rules of `RuleChecker`. A new wording is never safe, and only verbs count as typos."""

    def __init__(self, glossary: Glossary) -> None:
        self._lexicon = german_lexicon()
        is_built_in = glossary.vague_verbs == VAGUE_VERBS
        vague = self._lexicon.lists["vague"] if is_built_in else map(fold, glossary.vague_verbs)
        self._vague = set(vague) - set(map(fold, glossary.verbs))
        self._terms = [(term_stems(a), a, term_stems(b), b) for a, b in glossary.preferred.items()]

    def style(self, parsed: ParsedLabel) -> str | None:
        return parsed.style if parsed.style_confidence >= CONFIDENT else None

    def violations(self, node: Node, parsed: ParsedLabel) -> Iterator[Violation]:
        name = spaced(parsed.label)
        if PLACEHOLDER.fullmatch(name) or _PLACEHOLDER.fullmatch(name):
            yield Violation("placeholder", 'Name it after what happens, as in "Auftrag prüfen".')
            return
        if typo := self._typo(parsed):
            yield typo
        elif node.kind is Kind.ACTIVITY:
            yield from self._activity(parsed)
        elif node.kind is Kind.EVENT and node.needs_wording and not self._is_state(parsed):
            advice = 'Say what has happened, as in "Auftrag eingegangen".'
            yield Violation("event-not-state", advice) if self.style(parsed) else UNSURE
        elif node.kind is Kind.DECISION and node.needs_wording and not self._is_question(parsed):
            advice = 'Ask a question, as in "Auftrag vollständig?", or name each branch.'
            yield Violation("decision-not-question", advice)
        stems = [key for key, _ in word_stems(parsed)] if self._terms else []
        stems += map(fold, parsed.actions)
        for old, used, new, preferred in self._terms:
            if find_term(stems, old) is not None and find_term(stems, new) is None:
                yield Violation("glossary", f'Write "{preferred}" for "{used}".')

    def _activity(self, parsed: ParsedLabel) -> Iterator[Violation]:
        style = self.style(parsed)
        if style is None:
            yield UNSURE
        elif style == "NA":
            yield Violation("no-action", 'End with a verb that says what is done, as in "prüfen".')
        elif style == "VO" or self._has_twin_forms(parsed):
            yield from self._command(parsed)
        elif (new := as_object_and_verb(parsed)) and not self._vague_verb(parsed):
            yield Violation("not-verb-object", spaced(new), new)
        else:
            is_work = parsed.action not in ("sein", "haben", *self._lexicon.lists["happenings"])
            is_plain = is_work and not self._vague_verb(parsed)
            verb = f'the verb "{parsed.action}"' if is_plain else "a verb"
            yield Violation("not-verb-object", f"Name the object, then {verb}.")

    def _command(self, parsed: ParsedLabel) -> Iterator[Violation]:
        rest = [w for w in parsed.words if w.role in ("object", "addition", "number")]
        needs_object = fold(parsed.actions[0]) not in self._lexicon.lists["intransitive"]
        if needs_object and all(key_of(word) in _PRONOUNS for word in rest):
            yield Violation("no-object", f'Name what "{parsed.action}" is done to.')
        if vague := self._vague_verb(parsed):
            yield Violation("vague-verb", f'Replace "{vague}" by a verb that says what is done.')
        if len(verbs := dict.fromkeys(parsed.actions)) > 1:
            yield Violation("two-actions", f"Make a task of each: {', '.join(verbs)}.")

    def _vague_verb(self, parsed: ParsedLabel) -> str | None:
        return next((verb for verb in parsed.actions if fold(verb) in self._vague), None)

    def _has_twin_forms(self, parsed: ParsedLabel) -> bool:
        """ "Ware erhalten" is both a command and a state."""
        last = self._lexicon.read(key_of(parsed.words[-1]))
        is_plain = all(word.role != "modifier" for word in parsed.words)
        return is_plain and bool(last.infinitive) and last.infinitive == last.participle

    def _is_state(self, parsed: ParsedLabel) -> bool:
        """A sentence, or an adjective after its noun: "Ware verfügbar"."""
        keys = [key_of(word) for word in parsed.words if word.role not in ("code", "symbol")]
        if parsed.style == "DES" or set(keys) <= _ENDS or keys[0] in _STATE_OPENERS:
            return True
        return self._has_twin_forms(parsed) or self._lexicon.read(keys[-1]).is_adverb

    def _is_question(self, parsed: ParsedLabel) -> bool:
        first = "".join(key_of(word) for word in parsed.words[:1])
        opens = first in _QUESTION_WORDS or fold(first) in self._lexicon.lists["auxiliaries"]
        return opens or "?" in parsed.label

    def _typo(self, parsed: ParsedLabel) -> Violation | None:
        """A last word in lower case, after known ones, that is one slip away from one verb."""
        keys = [key_of(word) for word in parsed.words if word.role in ("object", "action")]
        if self.style(parsed) or len(keys) < 2 or not all(map(self._lexicon.knows, keys[:-1])):
            return None
        text = parsed.words[-1].text
        if len(text) < _SHORTEST_TYPO or not text.islower() or self._lexicon.read(text).is_verb:
            return None
        # A slip seldom brings in a new letter.
        edits = (edit for edit in one_edit_away(fold(text)) if set(edit) >= set(fold(text)))
        verbs = set(map(self._lexicon.as_infinitive, edits))
        if len(verbs := verbs - {""}) != 1:
            return None
        return Violation("typo", f'Is "{text}" meant to be "{verbs.pop()}"?')
