"""A team's own words, in reading labels and in rewording them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from casecast.labels import lexicon as form
from casecast.labels.canonical import Normalizer
from casecast.labels.lexicon import Entry, Lexicon
from casecast.labels.lint.settings import Glossary
from casecast.labels.parsed import ParsedLabel
from casecast.labels.tagging.tagger import Sentence, Sentences, Tagger, Tagging
from casecast.labels.tags import ACTION, OBJECT, VO
from casecast.labels.words import find_term, spaced, split_words
from casecast.support.arrays import Ints


def with_glossary(tagger: Tagger, glossary: Glossary) -> Tagger:
    return _TeamTagger(tagger, glossary) if glossary.verbs or glossary.names else tagger


class _TeamTagger(Tagger):
    """Shows the tagger a plain verb for each of the team's, and a plain noun for each name."""

    def __init__(self, tagger: Tagger, glossary: Glossary) -> None:
        self._tagger, self.vocabulary = tagger, tagger.vocabulary
        self._verbs, self._names = (
            sorted((split_words(term, tagger.lexicon).keys for term in terms), key=len)[::-1]
            for terms in (glossary.verbs, glossary.names)
        )
        entries, verbs = dict(tagger.lexicon.entries), dict(tagger.lexicon.verbs)
        self._stand_ins = {}
        for verb, *_ in self._verbs:
            stem = verb.removesuffix("e")
            for word, letter, plain in (
                (verb, form.VERB, verb),
                (f"{stem}ing", form.GERUND, "verifying"),
                (f"{stem}ed", form.PARTICIPLE, "verified"),
            ):
                if word not in entries:
                    entries[word], verbs[word] = Entry(letter, letter), verb
                    self._stand_ins[word] = plain
            verbs[verb] = verb
        for word in (word for name in self._names for word in name):
            entries.setdefault(word, Entry(form.NOUN, form.NOUN))
        self.lexicon = Lexicon(entries, verbs)

    def tag(self, sentences: Sentences, groups: Ints) -> Tagging:
        plain, lengths = zip(*map(self._plain, sentences), strict=True)
        tagging = self._tagger.tag(Sentences.of(plain), groups)
        for at, length in enumerate(lengths):
            if length:
                items = tagging.items[sentences.offsets[at] : sentences.offsets[at + 1]]
                if tagging.styles[at] != VO:
                    items[items == ACTION] = OBJECT
                items[:length] = ACTION
                tagging.styles[at], tagging.style_confidence[at] = VO, 1
        return tagging

    def _plain(self, sentence: Sentence) -> tuple[Sentence, int]:
        """The stand-in, and how many words at its start are a verb of the team's."""
        words = [self._stand_ins.get(word, word) for word in sentence]
        length = next((len(verb) for verb in self._verbs if sentence[: len(verb)] == verb), 0)
        if sentence[length : length + 1] == ("of",):  # "Review of contract"
            length = 0
        for name in self._names:
            if (at := find_term(sentence, name)) is not None:
                words[at : at + len(name)] = ["product"] * len(name)
        if length:
            words[0] = "verify"
        return tuple(words), length


class TermUse(NamedTuple):
    used: str
    preferred: str
    label: str | None
    """The label with the preferred term, if that can take the other's place."""
    safe: bool


class Terms:
    """Finds the terms that a glossary discourages, in the singular or the plural."""

    def __init__(self, lexicon: Lexicon, glossary: Glossary) -> None:
        self._lexicon, self._normalizer = lexicon, Normalizer(lexicon, glossary.preferred)
        stems = self._normalizer.stems
        self._terms = {stems(old): (new, stems(new)) for old, new in glossary.preferred.items()}
        self._names = list(map(stems, glossary.names))

    def uses(self, parsed: ParsedLabel) -> Iterator[TermUse]:
        if not self._terms:
            return
        stems = list(self._normalizer.stems(parsed.label))
        for name in self._names:
            if (at := find_term(stems, name)) is not None:
                stems[at : at + len(name)] = [""] * len(name)
        for term, (preferred, wanted) in self._terms.items():
            # "order" may be discouraged in favour of "purchase order".
            if (at := find_term(stems, term)) is not None and find_term(stems, wanted) is None:
                yield self._use(parsed, at, at + len(term), preferred)

    def _use(self, parsed: ParsedLabel, start: int, stop: int, preferred: str) -> TermUse:
        label, words = parsed.label, parsed.words
        front, back = label[: words[start].start], label[words[stop - 1].end :]
        used, last = label[len(front) : words[stop - 1].end], words[stop - 1].text.lower()
        following = words[stop] if stop < len(words) else None
        if words[start].role == "action":
            if parsed.style != "VO" or last != self._normalizer.stems(last)[0]:
                return TermUse(spaced(used), preferred, None, False)
            safe = self._lexicon.entry(preferred.split()[0].lower()).main_pos == form.VERB
        else:
            is_other_form = last.endswith(("ed", "ing")) != preferred.endswith(("ed", "ing"))
            if is_other_form or last.endswith("'s"):
                return TermUse(spaced(used), preferred, None, False)
            if self._is_plural(last) and not self._is_plural(preferred.split()[-1].lower()):
                preferred = _plural(preferred)
            # "Bill of lading" and "bill run" may be terms of their own.
            safe = not following or (following.role != "object" and following.text.lower() != "of")
        new = preferred
        if label.isupper():
            new = new.upper()
        elif used[0].isupper() and (not used[:2].isupper() or not start):
            is_title = start > 0 and used.istitle()
            parts = new.split() if is_title else [new]
            new = " ".join(part[0].upper() + part[1:] for part in parts)
        article = "n" if new[0].lower() in "aeiou" and not new.lower().startswith("us") else ""
        front = re.sub(r"\b(a)n?(\s+)$", rf"\1{article}\2", front)
        is_spaced = not (front[-1:].isalnum() or front[-1:] == "_" or back[:1] == "_")
        return TermUse(spaced(used), preferred, front + new + back, safe and is_spaced)

    def _is_plural(self, key: str) -> bool:
        return key.endswith("s") and not self._normalizer.singular(key).endswith("s")


def _plural(term: str) -> str:
    """The term with its head noun in the plural.

    >>> _plural("inquiry"), _plural("tax"), _plural("bill of lading"), _plural("RFQ")
    ('inquiries', 'taxes', 'bills of lading', 'RFQs')
    """
    head, link, rest = (*re.split(r"( (?:of|for) )", term, maxsplit=1), "", "")[:3]
    if head in ("staff", "personnel", "data", "information", "equipment", "software"):
        return term
    if re.search("[^aeiou]y$", head):
        return f"{head[:-1]}ies{link}{rest}"
    return head + ("es" if head.endswith(("s", "x", "ch", "sh")) else "s") + link + rest
