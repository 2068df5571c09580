"""A label's canonical form, whatever its style. Labels with the same one name the same step."""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from casecast.labels import lexicon as form
from casecast.labels.german.lexicon import fold
from casecast.labels.german.wording import term_stems, word_stems
from casecast.labels.lexicon import Lexicon
from casecast.labels.parsed import ParsedLabel, key_of
from casecast.labels.words import DASHES, find_term, split_words

# Verbs that processes use for one another. Near ones that name different steps, such as
# "accept" and "approve" or "reject" and "cancel", stay apart.
_SYNONYMS = (
    "approve authorize", "assess evaluate", "assign allocate", "calculate compute",
    "change modify amend alter", "check verify inspect examine", "create generate",
    "delete remove", "finish complete finalize", "notify inform", "purchase buy",
    "register record", "reject decline refuse deny", "select choose",
    "send dispatch transmit", "start begin", "stop terminate abort",
    "pruefen ueberpruefen kontrollieren checken", "erstellen erzeugen generieren anfertigen",
    "senden versenden schicken verschicken absenden abschicken zusenden", "genehmigen bewilligen",
    "informieren benachrichtigen", "loeschen entfernen", "berechnen errechnen kalkulieren",
    "starten beginnen", "waehlen auswaehlen", "zahlen bezahlen", "buchen verbuchen",
    "zuweisen zuordnen", "bewerten beurteilen", "ablehnen zurueckweisen",
)  # fmt: skip
_SYNONYM_OF = {verb: group.split()[0] for group in _SYNONYMS for verb in group.split()}

LIGHT_VERBS = frozenset({"do", "make", "perform", "execute", "conduct"})
"""They leave the action to a noun: "Perform credit check"."""

TENSES = frozenset(["is", "are", "was", "were", "has", "have", "had", "been", "being", "gets"])
"""Not "to be", "must" or "not", which change what is said."""

PREPOSITION_OF = {
    "agree": "on", "appeal": "to", "apply": "for", "ask": "for", "complain": "about",
    "decide": "on", "inquire": "about", "reply": "to", "request": "for", "respond": "to",
    "search": "for", "wait": "for",
}  # fmt: skip
"""A compound leaves it out: "Loan application" is "Apply for loan"."""

_DIRECTIONS = ("to", "from", "into", "by", "for", "before", "after", "with", "without")
_PUNCTUATION = frozenset(":;,.()[]{}\"'“”‘’/")
_BRITISH = re.compile(r"(?<=\w{3})is(?=ation|ed$|ing$)")
_PHRASAL_NOUN = re.compile(r"(\w{3,}?)-?(up|out|down)")
_SHORTEST_PIECE = 3

Stems = tuple[str, ...]


class Token(NamedTuple):
    key: str
    role: str


class CanonicalForm(NamedTuple):
    code: str
    """A numbered code, such as "t02"."""
    actions: tuple[str, ...]
    rest: tuple[str, ...]
    """The other words in the singular, in the order of a verb-object label without "of"."""


class Normalizer:
    """`preferred` maps a team's discouraged terms to the ones that it uses instead."""

    def __init__(self, lexicon: Lexicon, preferred: Mapping[str, str] | None = None) -> None:
        self.lexicon, self._terms = lexicon, preferred or {}
        # The dictionary lacks the plurals of a team's own words, such as "RFQs".
        terms = (term for pair in self._terms.items() for term in pair)
        self._singulars = {
            f"{key}s": key
            for term in terms
            for key in split_words(term, lexicon).keys[-1:]
            if not lexicon.entry(f"{key}s").verb_bias
        }
        self._english_terms = {self.stems(old): self.stems(new) for old, new in self._terms.items()}

    @cached_property
    def _german_terms(self) -> dict[Stems, Stems]:
        return {term_stems(old): term_stems(new) for old, new in self._terms.items()}

    def canonical(self, parsed: ParsedLabel) -> CanonicalForm:
        code, is_german = _numbered_code(parsed), parsed.language == "de"
        actions, rest = _german_parts(parsed) if is_german else self._english_parts(parsed)
        terms = self._german_terms if is_german else self._english_terms
        return CanonicalForm(code, _with_terms(actions, terms), _with_terms(rest, terms))

    def _english_parts(self, parsed: ParsedLabel) -> tuple[list[str], list[str]]:
        """Only the position of the action is taken from the tagger, which seldom errs in that."""
        tokens = self._tokens(parsed)
        actions, rest, subject = list[str](), list[str](), list[str]()
        object_acts = self._has_active_subject(parsed, tokens)
        actor_roles = ("actor", "object") if object_acts else ("actor",)
        for at, (key, role) in enumerate(tokens):
            before = tokens[at - 1].role if at else ""
            after = tokens[at + 1].role if at + 1 < len(tokens) else ""
            if role == "action" or (role == "connective" and before == after == "action"):
                actions.append(self.lexicon.verb(key) or key)
            elif actions and form.PARTICLE in self.lexicon.entry(key).forms:
                actions.append(key)
            elif role in actor_roles and not actions and "by" not in rest:
                subject.append(self.singular(key))
            elif not (key == "of" and before == "action"):
                rest.append(self.singular(key))
        rest += ["by", *subject] if subject else []
        return actions, self._without_of(rest)

    def stem_bag(self, parsed: ParsedLabel) -> tuple[str, ...]:
        """The label's stems in no order, with synonyms as one. It needs no tags to be right."""
        if parsed.language == "de":  # where the tags are sure, so the order counts
            _, actions, rest = without_synonyms(self.canonical(parsed))
            return *actions, *rest
        keys = [key for key, _ in self._tokens(parsed) if key not in ("of", "by")]
        stems = list(_with_terms([self._lemma(key) for key in keys], self._english_terms))
        for at in range(len(stems) - 1, 0, -1):
            if stems[at] == PREPOSITION_OF.get(stems[at - 1]):
                del stems[at]
        if sum(self.lexicon.verb(stem) is not None for stem in stems) > 1:
            stems = [stem for stem in stems if stem not in LIGHT_VERBS] or stems
        return tuple(sorted(_SYNONYM_OF.get(stem, stem) for stem in stems))

    def directions(self, canonical: CanonicalForm) -> dict[str, str]:
        """The word after "to", "from" and the like."""
        pairs = zip(canonical.rest, canonical.rest[1:], strict=False)
        return {link: self._lemma(word) for link, word in pairs if link in _DIRECTIONS}

    def stems(self, term: str) -> tuple[str, ...]:
        return tuple(map(self._stem, split_words(term, self.lexicon).keys))

    def _stem(self, key: str) -> str:
        """The word without its inflection."""
        is_inflected = {form.PARTICIPLE, form.GERUND} & set(self.lexicon.entry(key).forms)
        return (is_inflected and self.lexicon.verb(key)) or self.singular(key)

    def singular(self, key: str) -> str:
        key = key.removesuffix("'s")
        entries = self.lexicon.entries
        if key in self._singulars:
            return self._singulars[key]
        if key in entries and {form.PLURAL, form.THIRD_PERSON} & set(entries[key].forms):
            options = (key.removesuffix("s"), key.removesuffix("es"), re.sub("ies$", "y", key))
            key = next((word for word in options if word != key and word in entries), key)
        american = _BRITISH.sub("iz", key)
        return american if american in entries else key

    def _has_active_subject(self, parsed: ParsedLabel, tokens: Sequence[Token]) -> bool:
        """A party before an active verb does the action: "Supplier pays" is not "Pay supplier"."""
        verb = next((at for at, token in enumerate(tokens) if token.role == "action"), 0)
        if parsed.style != "DES" or not verb or tokens[verb].key in TENSES:
            return False
        subject, action = (self.lexicon.entry(tokens[at].key) for at in (verb - 1, verb))
        return subject.is_party and form.THIRD_PERSON in action.forms

    def _lemma(self, key: str) -> str:
        if key.endswith("ly") and self.lexicon.entry(key).main_pos == form.ADVERB:
            options = (key[:-2], key.removesuffix("ally"))
            key = next((word for word in options if word in self.lexicon.entries), key)
        singular = self.singular(key)
        return self.lexicon.verb(singular) or singular

    def _without_of(self, words: Sequence[str]) -> list[str]:
        """ "Confirmation of receipt" as "receipt confirmation"."""
        result: list[str] = []
        start = at = 0
        for word in words:
            if word == "of":
                at = start
            elif form.LINK in self.lexicon.entry(word).forms:
                result.append(word)
                start = at = len(result)
            else:
                result.insert(at, word)
                at += 1
        return result

    def _tokens(self, parsed: ParsedLabel) -> list[Token]:
        """The words that carry meaning."""
        label, tokens, is_numbered = parsed.label, [], _numbered_code(parsed)
        keys = split_words(label, self.lexicon).keys
        for at, (key, word) in enumerate(zip(keys, parsed.words, strict=True)):
            is_last = at + 1 == len(keys)
            is_letter = key == "a" and (word.role == "code" or (at > 0 and word.text == "A"))
            is_article = self.lexicon.entry(key).main_pos == form.ARTICLE and not is_letter
            is_dash = key in DASHES and not is_last and not keys[at + 1][0].isdigit()
            is_dash = is_dash and (label[word.start - 1].isspace() or label[word.end].isalpha())
            if (is_numbered and word.role == "code") or key in _PUNCTUATION or is_dash:
                continue
            if (is_article and not is_last) or (key in TENSES and word.role != "action"):
                continue
            if phrasal := split_phrasal(key, self.lexicon):
                tokens += [Token(piece, word.role) for piece in phrasal]
                continue
            *front, head = self._pieces("and" if key == "&" else key)
            role = "modifier" if word.role == "action" else word.role
            tokens += [*(Token(piece, role) for piece in front), Token(head, word.role)]
        return tokens

    def _pieces(self, key: str) -> list[str]:
        """ "partlysubmitted" is not "submitted", and "e-mail" is "email"."""
        entries, joined = self.lexicon.entries, key.replace("-", "")
        if joined in entries or not joined.isalpha():
            return [joined if joined in entries else key]
        if "-" in key:
            return key.split("-")
        if self.lexicon.knows(key):
            for cut in range(2, len(key) - _SHORTEST_PIECE):
                if key[:cut] in entries and key[cut:] in entries:
                    return [key[:cut], key[cut:]]
        return [key]


def without_synonyms(canonical: CanonicalForm) -> CanonicalForm:
    """The form with one verb for all its synonyms."""
    return canonical._replace(
        actions=tuple(_SYNONYM_OF.get(verb, verb) for verb in canonical.actions)
    )


def split_phrasal(key: str, lexicon: Lexicon) -> tuple[str, ...]:
    """The verb and the particle of a noun such as "setup"; nothing for any other word."""
    if " " in (verb := lexicon.verb(key) or ""):
        return tuple(verb.split())
    found = _PHRASAL_NOUN.fullmatch(key)
    return found.groups() if found and form.VERB in lexicon.entry(found[1]).forms else ()


def _numbered_code(parsed: ParsedLabel) -> str:
    """ "t02" for "T02 Check order". A code without a digit counts as a word: "A_Accepted"."""
    code = " ".join(key_of(w) for w in parsed.words if w.role == "code" and w.text[0].isalnum())
    return code if any(map(str.isdigit, code)) else ""


def _german_parts(parsed: ParsedLabel) -> tuple[list[str], list[str]]:
    is_numbered = _numbered_code(parsed)
    rest = [
        f"by {key}" if word.role == "actor" else key
        for key, word in word_stems(parsed)
        if not (is_numbered and word.role == "code")
    ]
    return list(map(fold, parsed.actions)), rest


def _with_terms(words: Sequence[str], terms: Mapping[Stems, Stems]) -> Stems:
    """The words with each term replaced. One may be part of the other: "order", "sales order"."""
    found = tuple(words)
    for old, new in terms.items():
        spellings, at = sorted((old, new), key=len, reverse=True), 0
        while find_term(found[at:], old) is not None:
            if term := next((own for own in spellings if found[at : at + len(own)] == own), ()):
                found = (*found[:at], *new, *found[at + len(term) :])
            at += len(new) if term else 1
    return found
