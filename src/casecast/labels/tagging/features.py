"""The CRF's features, hashed to slots with NumPy for a whole batch at once.

Saved weights refer to these slots, so any change here needs a new `VERSION`, and older taggers
keep the features of theirs.
"""

from collections.abc import Sequence
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from casecast.labels import lexicon as form
from casecast.labels.lexicon import Lexicon
from casecast.labels.tagging.grammar import ASIDES
from casecast.labels.tagging.tagger import Sentences
from casecast.labels.words import DASHES, is_number, is_symbol
from casecast.support.arrays import Ints

VERSION = 2
SLOT_BITS = 22

Hashes = NDArray[np.uint64]
_MIX = np.uint64(0x9E3779B97F4A7C15)
_CONTENT, _BREAK, _JOINT = range(3)
_HEADING_MARKS = DASHES | {":"}
_LONGEST_HEADING = 3
_LONGEST_ACRONYM = 4


def word_attributes(vocabulary: Sequence[str], lexicon: Lexicon) -> Hashes:
    """Each word's attributes as numbers: attribute × word, with a last column for "no word"."""
    rows = []
    for word in vocabulary:
        forms, main_pos, verb_bias, sense = lexicon.entry(word)
        shape = (
            "symbol" if is_symbol(word)
            else "number" if is_number(word)
            else "code" if any(map(str.isdigit, word))
            else "hyphen" if "-" in word
            else "word" if forms and len(word) > 2
            else str(min(len(word), 5))
        )  # fmt: skip
        closed = shape == "symbol" or main_pos.isupper()
        attributes = (
            word,
            lexicon.verb(word) or word,
            word[-3:],
            word[-2:],
            forms or shape,
            word if closed else main_pos + verb_bias or shape,
            word if closed else main_pos or shape,
            sense + "z" * (form.ACTION_NOUN in forms),
            shape,
        )
        role = (
            _BREAK if word in ASIDES or form.LINK in forms
            else _JOINT if shape == "symbol" or form.CONJUNCTION in forms
            else _CONTENT
        )  # fmt: skip
        hashes = [crc32(attribute.encode("utf-8", "replace")) for attribute in attributes]
        is_acronym = not forms and len(word) <= _LONGEST_ACRONYM
        is_prefix = is_acronym or main_pos in (form.ADVERB, form.PREFIX)
        flags = form.GENITIVE in forms, form.PHRASAL in forms, word in _HEADING_MARKS, is_prefix
        rows.append([*hashes, role, *flags])
    return np.array([*rows, [0] * 9 + [_BREAK, 0, 0, 0, 0]], dtype=np.uint64).T.copy()


class _WordColumns:
    """The attributes of one word per position or label."""

    def __init__(self, attributes: Hashes, words: Ints) -> None:
        columns = attributes.take(words, axis=1)
        self.word, self.verb, self.suffix, self.ending, self.forms = columns[:5]
        self.verb_bias, self.main_pos, self.sense, self.shape, self.role = columns[5:10]
        self.of, self.phrasal, self.ends_heading, self.is_prefix = columns[10:]


def extract(attributes: Hashes, sentences: Sentences, version: int) -> tuple[Ints, Ints]:
    """The slots of every word's features (feature × word) and label's (feature × label)."""
    words, sentence_ids = sentences.words, sentences.sentence_ids
    starts, ends = sentences.offsets[:-1], sentences.offsets[1:]
    index = np.arange(len(words))
    position = index - starts[sentence_ids]

    def view(places: Ints, labels: Ints) -> _WordColumns:
        inside = (places >= starts[labels]) & (places < ends[labels])
        return _WordColumns(attributes, np.where(inside, words.take(places, mode="clip"), -1))

    this, before, after = (view(index + shift, sentence_ids) for shift in (0, -1, 1))
    two_before, two_after = view(index - 2, sentence_ids), view(index + 2, sentence_ids)
    breaks = (this.role == _BREAK) & (position > 0)
    last_break = np.maximum.accumulate(np.where(breaks, index, -1))
    # "of" goes on with whatever phrase it is in.
    last_opener = np.maximum.accumulate(np.where(breaks & (this.of == 0), index, -1))
    opener = view(last_opener, sentence_ids)
    opens_second = _codes(last_opener == starts[sentence_ids] + 1)
    in_main = last_break < starts[sentence_ids]
    lead = view(starts[sentence_ids], sentence_ids)
    # In the main phrase, after "of", in an addition, or after a possible particle ("Hand over").
    stage = np.where(
        last_opener >= starts[sentence_ids], 2 + opens_second * opener.phrasal, ~in_main
    )
    # First, second or later, and what kind of word follows.
    place = _codes(np.minimum(position, 2)) * 12 + after.role * 4 + stage
    word_features = [
        (place,),
        (this.word,),
        (this.forms,),
        (this.shape, place),
        (this.word, place),
        (this.verb, place),
        (this.suffix, place),
        (this.ending, place),
        (this.forms, place),
        (this.verb_bias, place),
        (this.sense, place),
        (stage, this.role),
        (before.word,),
        (after.word,),
        (before.word, this.word),
        (this.word, after.word),
        (before.main_pos, this.forms),
        (this.forms, after.main_pos),
        (before.role, this.verb_bias, after.role),
        (before.role, this.word),
        (before.sense, this.forms, after.role),
        (two_before.main_pos, before.main_pos, this.main_pos),
        (before.main_pos, this.main_pos, after.main_pos),
        (this.main_pos, after.main_pos, two_after.main_pos),
        (opener.word, this.role, opens_second),
        (opener.word, opens_second, lead.verb, this.role),
        (before.role, two_before.verb_bias, place, _codes(position == 2)),
        (lead.verb_bias, this.main_pos, place),
    ]

    labels = np.arange(len(starts))
    main_length = np.add.reduceat(in_main.astype(int), starts)
    first, second, third = (view(starts + shift, labels) for shift in range(3))
    head, link = view(starts + main_length - 1, labels), view(starts + main_length, labels)
    last = view(ends - 1, labels)
    size = _codes(np.minimum(main_length, 4))
    # A word alone is both first and head, and says something else than either.
    alone = _codes(main_length == 1)
    label_features = [
        (size, link.word),
        (first.word, alone),
        (first.forms, first.verb_bias, size),
        (first.word, second.main_pos),
        (first.word, head.sense),
        (first.word, head.word),
        (first.verb_bias, head.word),
        (first.verb_bias, head.suffix),
        (first.verb_bias, head.sense, alone),
        (first.verb_bias, head.forms, alone),
        (first.forms, head.forms, alone),
        (first.sense, head.sense, alone),
        (first.main_pos, second.main_pos, third.main_pos),
        (first.forms, second.forms),
        (head.word, alone),
        (head.forms, head.verb_bias, link.word),
        (last.forms, last.verb_bias),
        (np.add.reduceat(_hash([(this.word, _codes(position))], 0)[0], starts),),
    ]
    if version > 1:
        # The main phrase again, without what systems put in front: "ERP: Post invoice", "WF_START".
        has_heading = (link.ends_heading > 0) & (main_length <= _LONGEST_HEADING)
        has_heading &= starts + main_length + 1 < ends
        has_prefix = (first.is_prefix > 0) & (main_length > 1)
        body = starts + np.where(has_heading, main_length + 1, has_prefix)
        in_body = index >= body[sentence_ids]
        stops = np.where(breaks & (index > body[sentence_ids]), index, ends[sentence_ids])
        length = np.minimum.reduceat(stops, starts) - body
        heads = body + length - 1
        first, second, head = (view(places, labels) for places in (body, body + 1, heads))
        size, alone = _codes(np.minimum(length, 4)), _codes(length == 1)
        to_head = _codes(np.clip(heads[sentence_ids] - index, -1, 2) + 1)
        word_features += [
            (this.word, to_head),
            (this.suffix, to_head),
            (this.forms, to_head, head.forms[sentence_ids]),
            (this.sense, to_head, head.sense[sentence_ids]),
            (this.shape, to_head, _codes(in_body)),
            (this.phrasal, before.verb, after.role),
        ]
        label_features += [
            (first.word, alone),
            (first.word, head.word),
            (first.word, head.forms),
            (first.verb_bias, head.word),
            (first.verb_bias, second.forms, size),
            (first.forms, first.verb_bias, size),
            (first.forms, first.suffix, alone),
            (first.forms, head.forms, alone),
            (head.word, alone),
            (head.forms, head.suffix, alone),
        ]
    return _slots(word_features, 0), _slots(label_features, len(word_features))


def _codes(values: NDArray[np.generic]) -> Hashes:
    return values.astype(np.uint64)


def _hash(features: Sequence[tuple[Hashes, ...]], first_seed: int) -> Hashes:
    """A row for each feature. Those with equally many parts are hashed together, for speed."""
    hashes = np.empty((len(features), len(features[0][0])), dtype=np.uint64)
    for size in set(map(len, features)):
        rows = [row for row, parts in enumerate(features) if len(parts) == size]
        codes = _codes(np.array(rows) + first_seed + 1)[:, None] << np.uint64(33)
        for part in range(size):
            codes = np.array([features[row][part] for row in rows], dtype=np.uint64) + codes
            codes *= _MIX
            codes ^= codes >> np.uint64(32)
        hashes[rows] = codes
    return hashes


def _slots(features: Sequence[tuple[Hashes, ...]], first_seed: int) -> Ints:
    return (_hash(features, first_seed) * _MIX >> np.uint64(64 - SLOT_BITS)).astype(np.int32)
