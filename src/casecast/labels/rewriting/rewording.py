"""Rewording labels as verb and object."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import pairwise, takewhile
from typing import NamedTuple

from casecast.labels import lexicon as form
from casecast.labels.canonical import TENSES, split_phrasal
from casecast.labels.lexicon import Entry, Lexicon
from casecast.labels.parsed import CONFIDENT, ParsedLabel, Word, key_of, without_code
from casecast.labels.rewriting.casing import Casing, LetterCase
from casecast.labels.rewriting.safety import MANNERS, SafetyCheck
from casecast.labels.tagging.parsing import ParseCache
from casecast.labels.usage import english_usage
from casecast.labels.words import DASHES, spaced

# Doubt about a label's tags is often about words that stay where they are.
_SURE_TAGS, _CERTAIN = 0.45, 0.9

# A command made of these would say something else than the label does.
_NEGATIONS = {"not", "no", "never", "cannot", "non", "nothing", "none", "if", "whether", "?"}
_STATES = {
    "be", "have", "exist", "occur", "happen", "arrive", "expire", "fail", "need", "lack",
    "exceed", "miss", "require",
}  # fmt: skip
_DEGREES = {"almost", "already", "hardly", "nearly", "still"}  # they describe a state
_QUALIFIERS = {
    "additional", "collective", "final", "individual", "initial", "mass", "overall", "self",
}  # fmt: skip
_INTRANSITIVE = {"agree", "apply", "complain", "inquire", "meet", "reply", "respond", "wait"}
_OPENERS, _SEPARATORS = set("([{"), DASHES | set(":,;")
_ASIDES = _OPENERS | _SEPARATORS | {"."}


class Rewording(NamedTuple):
    label: str | None
    """None if the label stays as it is."""
    obstacle: str = ""
    """Why it stays, unless it is verb-object already."""
    safe: bool = False
    """Whether there is evidence that the new label says the same."""


class _Piece(NamedTuple):
    gap: str | None
    """What precedes it; None for a new joint."""
    text: str
    word: Word | None = None
    """None for a word that the label does not have in this form."""


class _ObstacleError(Exception):
    """Says why a label cannot be turned round."""


class Rewriter:
    """`names` keep their capitals, and `verbs` are the team's own."""

    def __init__(self, parses: ParseCache, names: Iterable[str], verbs: Iterable[str]) -> None:
        self._parses, self._lexicon = parses, parses.tagger.lexicon
        self._names = {word for name in names for word in name.split()}
        self._verbs = {verb.lower() for verb in verbs}
        self._drafts: dict[tuple[ParsedLabel, tuple[LetterCase, LetterCase]], Rewording] = {}

    def reword(self, labels: Sequence[ParsedLabel], groups: Sequence[Hashable]) -> list[Rewording]:
        """Reword what is sure. `groups` names each label's model.

        A label that may be verb-object by itself is not reworded, and a new label has to read so.
        """
        members, lexicon = defaultdict(list), self._lexicon
        for parsed, group in zip(labels, groups, strict=True):
            members[group].append(parsed)
        casings = {group: Casing(own, lexicon, self._names) for group, own in members.items()}
        drafts = []
        for parsed, group in zip(labels, groups, strict=True):
            key = parsed, casings[group].letter_cases(parsed)
            if key not in self._drafts:  # collections repeat their labels often
                self._drafts[key] = _draft(parsed, casings[group], lexicon, self._verbs)
            drafts.append(self._drafts[key])
        pairs = list(zip(labels, drafts, strict=True))
        texts = (text for old, new in pairs if new.label for text in (old.label, new.label))
        alone = self._parses.alone(texts)
        for at, (old, new) in enumerate(pairs):
            if not new.label:
                continue
            if _may_command(alone[old.label], lexicon) and not _is_noun_first(old, new, lexicon):
                drafts[at] = Rewording(None, "it may be verb-object already")
            elif not _may_command(alone[new.label], lexicon):
                drafts[at] = Rewording(None, "the new wording would be ambiguous")
        return drafts


def _is_noun_first(parsed: ParsedLabel, draft: Rewording, lexicon: Lexicon) -> bool:
    """ "Card activation": a known pair whose first word is hardly ever a verb."""
    first = without_code(parsed)[0].text.lower()
    usage = english_usage()
    is_command = first in usage.commands and first not in usage.nominals
    is_noun = lexicon.entry(first).verb_bias <= "1" or not is_command
    is_noun |= spaced(parsed.label).lower() in usage.phrases
    return draft.safe and parsed.style == "AN-NP" and is_noun


def _may_command(alone: ParsedLabel, lexicon: Lexicon) -> bool:
    """Whether the label, read by itself, may well start with its verb."""
    first = next((word.text.lower() for word in without_code(alone)), "")
    forms = lexicon.entry(first).forms
    least = CONFIDENT if _opens_with_of(alone) else _CERTAIN
    is_other = alone.style != "NA" and alone.style_confidence >= least and forms != form.VERB
    return alone.style == "VO" or (form.VERB in forms and not is_other)


def _opens_with_of(parsed: ParsedLabel) -> bool:
    """As in "Review of contract", where the other words' tags make no difference."""
    words = without_code(parsed)
    is_noun = parsed.style == "AN-OF" and len(parsed.actions) == 1 and words[0].role == "action"
    return is_noun and len(words) > 2 and words[1].text.lower() == "of"


def _draft(parsed: ParsedLabel, casing: Casing, lexicon: Lexicon, verbs: set[str]) -> Rewording:
    if parsed.style == "VO":
        return Rewording(None)
    if parsed.style == "NA":
        return Rewording(None, "it names no action")
    is_sure = parsed.confidence >= _SURE_TAGS and parsed.style_confidence >= CONFIDENT
    is_sure |= _opens_with_of(parsed) and parsed.style_confidence >= _SURE_TAGS
    try:
        label = _Sentence(parsed, lexicon).written(casing)
        safety = SafetyCheck(parsed, lexicon, verbs)
        cause = safety.obstacle()
        draft = Rewording(None, cause) if cause else Rewording(label, safe=safety.is_safe())
    except _ObstacleError as obstacle:
        draft = Rewording(None, str(obstacle))
    # A verb with an object that it is known to take settles the tagger's doubt.
    if is_sure or (draft.safe and parsed.style == "AN-NP"):
        return draft
    return Rewording(None, "its reading is unsure")


class _Sentence:
    """A label's words, cut at its actions."""

    def __init__(self, parsed: ParsedLabel, lexicon: Lexicon) -> None:
        self.parsed, self.lexicon = parsed, lexicon
        words = without_code(parsed)
        # Brackets around the whole label stay around it.
        if words[0].text + words[-1].text in ("[]", "()", '""') and len(words) > 2:
            words = words[1:-1]
        self.start, self.end = words[0].start, words[-1].end
        ends = [self.start, *(word.end for word in words)]
        pieces = [
            _Piece(parsed.label[end : word.start], word.text, word)
            for end, word in zip(ends, words, strict=False)
        ]
        acting = [at for at, word in enumerate(words) if word.role == "action"]
        if not acting:
            raise _ObstacleError("it names no action")
        first, last = acting[0], acting[-1] + 1
        self.before, self.actions, self.after = pieces[:first], pieces[first:last], pieces[last:]
        # What stood between the action and its object: a space, a line break, "_" or nothing.
        beside = self.actions[0] if first else self.after[0] if self.after else _Piece(" ", "")
        is_camel = parsed.label[self.start : self.end].isalnum() and len(words) > 1
        self.joint = "" if is_camel else beside.gap or " "

    def written(self, casing: Casing) -> str:
        own, letter_case = casing.letter_cases(self.parsed)
        letter_case = letter_case if self.joint.isspace() else own
        text = ""
        for gap, spelling, word in self._arranged():
            is_first = not text
            was_first = word is not None and word.start == self.start
            if word is None or is_first or was_first or letter_case is not own:
                # Only the letter case explains such a capital; any other marks a name.
                by_convention = word is None or was_first or own is LetterCase.TITLE
                spelling = casing.write(
                    spelling,
                    letter_case if self.joint or is_first else LetterCase.TITLE,
                    first=is_first,
                    capital_by_convention=by_convention,
                )
            text += ("" if is_first else self.joint if gap is None else gap) + spelling
        return self.parsed.label[: self.start] + text + self.parsed.label[self.end :]

    def _arranged(self) -> list[_Piece]:
        keys = {piece.text.lower() for piece in (*self.before, *self.after[:1])}
        is_denied = any(key.endswith("n't") for key in keys)
        is_denied |= any(verb.startswith("non") for verb in self.parsed.actions)  # "Non-payment"
        if is_denied or keys & _NEGATIONS or "?" in self.parsed.label:
            raise _ObstacleError("it is a negation, a condition or a question")
        if keys & _DEGREES:
            raise _ObstacleError("it names a state, not an action")
        verbs = self._verbs()
        before = [piece for piece in self.before if piece.text.lower() not in TENSES]
        while before and before[-1].text in _SEPARATORS:
            before.pop()
        if any(form.AUXILIARY in self._entry(piece).forms for piece in before):
            raise _ObstacleError("it says what is still to happen")
        actor, manner = self._take_actor(before), self._take_manner(before)
        if _depth(before) or (before and not before[0].text[0].isalnum()):
            raise _ObstacleError("its brackets are in the way")
        self._check_object(before)
        rest = self._object_first(before)
        # "Rejected" may be a state, and "Shipping" is work.
        if not (rest or manner) and (
            self.parsed.style == "DES" or self.parsed.confidence < _CERTAIN
        ):
            raise _ObstacleError("it names no object")
        asides = (at for at in range(len(before), len(rest)) if rest[at].text in _ASIDES)
        cut = next(asides, len(rest))
        return [*verbs, *rest[:cut], *manner, *rest[cut:], *actor]

    def _check_object(self, before: list[_Piece]) -> None:
        """The words before the action must make one object that can follow the verb."""
        if not before:
            return
        last = self._entry(before[-1])
        is_open = before[-1].text in "/&+" or last.main_pos in (form.CONJUNCTION, form.LINK)
        if is_open or any(piece.text == ":" for piece in before):
            raise _ObstacleError("it has several clauses")
        if last.forms == form.ADJECTIVE:
            raise _ObstacleError(f"{before[-1].text!r} would lose its meaning")
        # "Loan application" and "Customer reply" need a preposition that the label does not give.
        if self.parsed.style != "DES" and self.parsed.actions[-1] in _INTRANSITIVE:
            raise _ObstacleError("its verb takes no direct object")
        if self.parsed.style != "AN-NP":
            return
        # In "Billing address", nothing but its place marks the second word as the action.
        is_bare = form.VERB in self._entry(self.actions[0]).forms
        if is_bare and len(before) == 1 and form.GERUND in last.forms:
            raise _ObstacleError("it may name a thing, not an action")

    def _object_first(self, before: list[_Piece]) -> list[_Piece]:
        """What follows the new verb: the words before the action, then those after it."""
        after = self.after
        first = after[0].text.lower() if after else ""
        main = takewhile(lambda piece: form.LINK not in self._entry(piece).forms, after)
        has_verb = any(p.text.lower() in TENSES for p in main) or first in ("and", "or")
        has_verb |= form.AUXILIARY in self.lexicon.entry(first).forms
        if has_verb or (first == ":" and not before):
            raise _ObstacleError("it has several clauses")
        if len(before) == 1 and before[0].text.lower() in _QUALIFIERS:
            raise _ObstacleError(f"{before[0].text!r} would lose its meaning")
        if first == "of" and not before:
            return _joined(after[1:])
        is_topic = first == "of" and self.parsed.action in ("notify", "inform", "remind")
        if before and not is_topic and (first == "of" or _with_role(after[:1], "object")):
            raise _ObstacleError("it has words on both sides of the action")
        return _joined(before) + after

    def _verbs(self) -> list[_Piece]:
        verbs: list[_Piece] = []
        space = " " if self.joint.isspace() else None
        for previous, piece in pairwise([self.actions[0], *self.actions]):
            assert piece.word
            key = key_of(piece.word)
            if piece.word.role not in ("action", "connective", "symbol"):
                raise _ObstacleError("it has several clauses")
            if piece.word.role != "action" or self.lexicon.entry(key).is_function_word:
                verbs.append(piece._replace(text=key, word=None))
                continue
            if verbs and previous.word and previous.word.role == "action":
                raise _ObstacleError("it has several clauses")
            verb = self.lexicon.verb(key)
            if phrasal := split_phrasal(key, self.lexicon):
                verbs += [_Piece(piece.gap, phrasal[0]), _Piece(space, phrasal[1])]
                continue
            if not verb or verb in _STATES:
                raise _ObstacleError("it names a state, not an action")
            if key not in self.lexicon.entries and verb[:2] != key[:2]:
                raise _ObstacleError("its action is part of a longer word")
            british = re.sub(r"(?<=[iy])ze$", "se", verb)
            is_british = key.startswith(british[:-1]) and not key.endswith("sis")
            verbs.append(_Piece(piece.gap, british if is_british else verb))
            if verb == "dispose":
                verbs.append(_Piece(space, "of"))
        if self._entry(self.actions[0]).is_function_word:
            raise _ObstacleError("it names a state, not an action")
        return verbs

    def _take_actor(self, before: list[_Piece]) -> list[_Piece]:
        """Remove a sentence's subject, and give it in brackets."""
        actor = _with_role(before, "actor")
        if not actor or any(piece.text.lower() == "by" for piece in before):
            return []
        before[:] = [piece for piece in before if piece not in actor]
        if actor[1:] and self._entry(actor[0]).main_pos == form.ARTICLE:
            actor.pop(0)
        return [_Piece(" ", "("), actor[0]._replace(gap=""), *actor[1:], _Piece("", ")")]

    def _take_manner(self, before: list[_Piece]) -> list[_Piece]:
        """Remove the words that say how the action is done, and give them as adverbs."""
        manner = []
        for piece in _with_role(before, "modifier"):
            key = piece.text.lower()
            if key in MANNERS or self._entry(piece).main_pos == form.ADVERB:
                manner.append(_Piece(None, MANNERS.get(key, key)))
                before.remove(piece)
            elif not self.parsed.objects or _with_role(before[: before.index(piece)], "object"):
                raise _ObstacleError(f"{piece.text!r} would lose its meaning")
        return manner

    def _entry(self, piece: _Piece) -> Entry:
        return self.lexicon.entry(piece.text.lower())


def _with_role(pieces: Sequence[_Piece], role: str) -> list[_Piece]:
    return [piece for piece in pieces if piece.word and piece.word.role == role]


def _joined(pieces: Sequence[_Piece]) -> list[_Piece]:
    return [piece if at else piece._replace(gap=None) for at, piece in enumerate(pieces)]


def _depth(pieces: Sequence[_Piece]) -> int:
    return sum((piece.text in _OPENERS) - (piece.text in ")]}") for piece in pieces)
