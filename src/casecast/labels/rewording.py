"""Rewording labels as verb and object."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from casecast.labels import lexicon as form
from casecast.labels.casing import Casing, Habit
from casecast.labels.lexicon import Lexicon
from casecast.labels.parsed import ParsedLabel, Word
from casecast.labels.parsing import parse_labels
from casecast.labels.tagger import Tagger

LEAST_CONFIDENCE = 0.6

_TENSES = {"is", "are", "was", "were", "has", "have", "had", "been", "being", "gets"}
# An order made of these would say something else than the label does.
_NEGATIONS = {"not", "no", "never", "cannot", "non", "nothing", "none", "if", "whether", "?"}
_STATES = {"be", "have", "exist", "occur", "happen", "arrive", "expire", "fail", "need", "lack"}
_MANNERS = {
    "manual": "manually",
    "automatic": "automatically",
    "periodic": "periodically",
    "electronic": "electronically",
    "direct": "directly",
}
_OPENERS, _SEPARATORS = set("([{"), set(":-–—,;")


class Rewording(NamedTuple):
    label: str | None
    """None if the label stays as it is."""
    obstacle: str = ""
    """Why it stays, unless it is verb-object already."""


class _Piece(NamedTuple):
    gap: str | None
    """What precedes it; None for a new joint."""
    text: str
    word: Word | None = None
    """None for a word that the label does not have in this form."""


class _ObstacleError(Exception):
    pass


def reword(
    labels: Sequence[ParsedLabel],
    groups: Sequence[Hashable],
    tagger: Tagger,
    names: Iterable[str] = (),
) -> list[Rewording]:
    """Reword what is sure. `groups` names each label's model, and `names` keep their capitals.

    A label that reads as verb-object by itself is never reworded, and a new label has to read so.
    No label can therefore change twice.
    """
    members = defaultdict(list)
    for parsed, group in zip(labels, groups, strict=True):
        members[group].append(parsed)
    kept = {word for name in names for word in name.split()}
    casings = {group: Casing(own, tagger.lexicon, kept) for group, own in members.items()}
    drafts = [
        _draft(parsed, casings[group], tagger.lexicon)
        for parsed, group in zip(labels, groups, strict=True)
    ]
    pairs = zip(labels, drafts, strict=True)
    texts = {text for old, new in pairs if new.label for text in (old.label, new.label)}
    alone = {p.label: p for p in parse_labels(sorted(texts), tagger=tagger, context=False)}
    for at, (parsed, draft) in enumerate(zip(labels, drafts, strict=True)):
        if draft.label and alone[parsed.label].style == "VO":
            drafts[at] = Rewording(None, "it may be verb-object already")
        elif draft.label and alone[draft.label].style != "VO":
            drafts[at] = Rewording(None, "the new wording would be ambiguous")
    return drafts


def _draft(parsed: ParsedLabel, casing: Casing, lexicon: Lexicon) -> Rewording:
    if parsed.style == "VO":
        return Rewording(None)
    if parsed.style == "NA":
        return Rewording(None, "it names no action")
    if parsed.confidence < LEAST_CONFIDENCE:
        return Rewording(None, "its reading is unsure")
    try:
        return Rewording(_Sentence(parsed, lexicon).written(casing))
    except _ObstacleError as obstacle:
        return Rewording(None, str(obstacle))


class _Sentence:
    """A label's words, cut at its actions."""

    def __init__(self, parsed: ParsedLabel, lexicon: Lexicon) -> None:
        self.parsed, self.lexicon = parsed, lexicon
        words = [word for word in parsed.words if word.role != "code"]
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
        beside = self.actions[0] if first else self.after[0] if self.after else _Piece(" ", "")
        is_spaced = any(sign.isspace() for sign in parsed.label[self.start : self.end])
        self.joint = (
            beside.gap or " " if is_spaced or not beside.text.isalpha() else beside.gap or ""
        )

    def written(self, casing: Casing) -> str:
        label = self.parsed.label
        own, habit = casing.habits(self.parsed)
        is_camel = not self.joint
        text = ""
        for piece in self._arranged():
            word = piece.word
            by_habit = word is None or word.start == self.start or own is Habit.TITLE
            is_letter = word is not None and len(word.text) == 1 and word.role != "object"
            is_letter |= word is not None and word.text.isupper() and word.text != "A"
            style = Habit.TITLE if is_camel and text else own if is_camel else habit
            if text:
                text += self.joint if piece.gap is None else piece.gap
            text += casing.write(
                piece.text, style, first=not text, capital_is_habit=by_habit and not is_letter
            )
        return label[: self.start] + text + label[self.end :]

    def _arranged(self) -> list[_Piece]:
        keys = {piece.text.lower() for piece in (*self.before, *self.after[:1])}
        if keys & _NEGATIONS or "?" in self.parsed.label or any(k.endswith("n't") for k in keys):
            raise _ObstacleError("it is a negation, a condition or a question")
        verbs = self._verbs()
        before, after = list(self.before), list(self.after)
        while before and before[-1].text in _SEPARATORS:
            before.pop()
        before = [piece for piece in before if piece.text.lower() not in _TENSES]
        if any(form.AUXILIARY in self._forms(piece) for piece in before):
            raise _ObstacleError("it says what is still to happen")
        actor = [] if any(p.text.lower() == "by" for p in before) else _with_role(before, "actor")
        before = [piece for piece in before if piece not in actor]
        manner = self._take_manner(before, has_object=bool(self.parsed.objects))

        if after and after[0].text.lower() == "of":
            if before and len(_with_role(before, "modifier")) < len(before):
                raise _ObstacleError("it has an object on both sides of the action")
            after.pop(0)
            if after and self.lexicon.entry(after[0].text.lower()).usual == form.ARTICLE:
                before.insert(0, after.pop(0)._replace(gap=None))
                before[1:] = _joined(before[1:])
            after = _joined(after)
        elif before and after and _with_role(after[:1], "object"):
            raise _ObstacleError("it has an object on both sides of the action")
        if not (self.parsed.objects or after or manner):
            raise _ObstacleError("it names no object")
        if _depth(before) or (before and not before[0].text[0].isalnum()):
            raise _ObstacleError("its brackets are in the way")

        rest = _joined(before) + after if before else after
        if rest and not before and rest[0].text[0].isalnum():
            rest = _joined(rest)
        asides = _OPENERS | _SEPARATORS | {"."}
        cut = next(
            (at for at, p in enumerate(rest) if at >= len(before) and p.text in asides), len(rest)
        )
        if actor:
            while self.lexicon.entry(actor[0].text.lower()).usual == form.ARTICLE and actor[1:]:
                actor.pop(0)
            actor = [_Piece(" ", "("), actor[0]._replace(gap=""), *actor[1:], _Piece("", ")")]
        return [*verbs, *rest[:cut], *manner, *rest[cut:], *actor]

    def _verbs(self) -> list[_Piece]:
        verbs: list[_Piece] = []
        for piece in self.actions:
            assert piece.word
            key = re.sub(r"[-\u00ad]\s+|\u00ad", "", piece.text.lower())
            if piece.word.role not in ("action", "connective", "symbol"):
                raise _ObstacleError("it has several clauses")
            if piece.word.role != "action" or self.lexicon.entry(key).usual.isupper():
                verbs.append(piece._replace(text=key, word=None))
                continue
            verb = self.lexicon.verb(key)
            if not verb or verb in _STATES:
                raise _ObstacleError("it names a state, not an action")
            if key not in self.lexicon.entries and verb[:2] != key[:2]:
                raise _ObstacleError("its action is part of a longer word")
            british = re.sub(r"(?<=[iy])ze$", "se", verb)
            verbs.append(
                _Piece(
                    piece.gap,
                    british if key.startswith(british[:-1]) and key != "analysis" else verb,
                )
            )
        if self.lexicon.entry(verbs[0].text).usual.isupper():
            raise _ObstacleError("it names a state, not an action")
        return verbs

    def _take_manner(self, before: list[_Piece], *, has_object: bool) -> list[_Piece]:
        """Remove the words that say how the action is done, and give them as adverbs."""
        manner = []
        for piece in _with_role(before, "modifier"):
            key = piece.text.lower()
            if key in _MANNERS or self.lexicon.entry(key).usual == form.ADVERB:
                manner.append(_Piece(None, _MANNERS.get(key, key)))
                before.remove(piece)
            elif not has_object or piece != before[0]:
                raise _ObstacleError(f"{piece.text!r} would lose its meaning")
        return manner

    def _forms(self, piece: _Piece) -> str:
        return self.lexicon.entry(piece.text.lower()).forms


def _with_role(pieces: Sequence[_Piece], role: str) -> list[_Piece]:
    return [piece for piece in pieces if piece.word and piece.word.role == role]


def _joined(pieces: Sequence[_Piece]) -> list[_Piece]:
    return [piece if at else piece._replace(gap=None) for at, piece in enumerate(pieces)]


def _depth(pieces: Sequence[_Piece]) -> int:
    return sum((piece.text in _OPENERS) - (piece.text in ")]}") for piece in pieces)
