"""Training a tagger on corpus files."""

import math
import os
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal

from casecast.errors import InputError, UsageError
from casecast.labels.lexicon import Lexicon
from casecast.labels.tagging.crf import CrfTagger
from casecast.labels.tagging.hmm import HmmTagger
from casecast.labels.tagging.storage import DATA, english_lexicon, load_tagger
from casecast.labels.tagging.tagger import Tagger
from casecast.labels.tags import ANY_STYLE, NA, VO, bits
from casecast.labels.training.augmentation import reworded
from casecast.labels.training.corpus import read_corpus
from casecast.labels.training.examples import Example
from casecast.labels.training.hmm_training import train_hmm
from casecast.support.files import StrPath

TRAINABLE = ("default", "hmm")

_REWORDED_WEIGHT = 0.3
_DERIVED_WEIGHT = 0.17
# A corpus's own labels in the rare styles must hold their ground against the many added ones.
_OWN_WEIGHT = 2
_OWN_WEIGHTS = {bits(VO): 1, bits(NA): 4}


def train_tagger(
    corpus: StrPath | Iterable[StrPath],
    *,
    tagger: Literal["default", "hmm"] | None = None,
    base: Tagger | StrPath | None = None,
    english: bool = True,
    augment: bool = True,
    seed: int = 0,
) -> Tagger:
    """Fit a `default` or `hmm` tagger to one corpus or several.

    `base` is a tagger, its name or its file, to go on from; the result has its kind and lexicon.
    Without `english`, no lexicon is used. `augment` adds the dictionary to an HMM's counts, and
    reworded and bundled labels to the default tagger's corpus.
    """
    start = None if base is None else load_tagger(base)
    if start and not english and start.lexicon.entries:
        raise UsageError("The base tagger is English; train another language without `base`.")
    lexicon = start.lexicon if start else english_lexicon() if english else Lexicon()
    tagger = tagger or ("hmm" if isinstance(start, HmmTagger) else "default")
    examples = read_corpora(corpus, lexicon)
    return fit(examples, lexicon, tagger, base=start, augment=augment, seed=seed)


def read_corpora(corpus: StrPath | Iterable[StrPath], lexicon: Lexicon) -> list[Example]:
    paths = [corpus] if isinstance(corpus, str | os.PathLike) else corpus
    return [example for path in paths for example in read_corpus(path, lexicon)]


def fit(
    examples: Sequence[Example],
    lexicon: Lexicon,
    kind: str,
    *,
    base: Tagger | None = None,
    augment: bool = True,
    seed: int = 0,
) -> Tagger:
    if kind not in TRAINABLE:
        raise UsageError(f"{kind!r} cannot be trained; give `tagger='default'` or `tagger='hmm'`.")
    if seed < 0:
        raise UsageError(f"`seed` is negative ({seed}); give 0 or more.")
    if not (base and kind == "hmm") and all(example.styles == ANY_STYLE for example in examples):
        raise InputError("No label has a tag or style; tag words as in Create/A-VO invoice/BO-VO.")
    if verbs := dict(pair for example in examples for pair in example.verbs):
        lexicon = Lexicon(lexicon.entries, {**lexicon.verbs, **verbs})
    if kind == "hmm" and (base is None or isinstance(base, HmmTagger)):
        return train_hmm(examples, lexicon, augment=augment, base=base)
    if kind == "default" and (base is None or isinstance(base, CrfTagger)):
        from casecast.labels.training.crf_training import train_crf  # loads SciPy and Numba

        weights = _weighted(examples)
        if augment and lexicon.entries:
            weights = _augmented(weights, lexicon, seed, afresh=base is None)
        return train_crf(weights, lexicon, base=base, seed=seed)
    raise UsageError(f"`base` is not a {kind} tagger; give one of the same kind as `tagger`.")


def _weighted(examples: Sequence[Example]) -> dict[Example, float]:
    """Distinct labels. One that a corpus repeats counts more, but not in proportion."""
    counts = Counter(Example("", own.words, own.styles, own.items) for own in examples)
    return {example: math.sqrt(count) for example, count in counts.items()}


def _augmented(
    weights: dict[Example, float], lexicon: Lexicon, seed: int, *, afresh: bool
) -> dict[Example, float]:
    """With reworded and bundled labels. A base tagger only needs reminding of the written ones."""
    written = read_corpus(DATA / "model_labelled.txt", lexicon)
    extras: list[tuple[Iterable[Example], float]]
    extras = [(reworded(list(weights), lexicon, seed), _REWORDED_WEIGHT)]
    if afresh:
        taught = read_corpus(DATA / "teacher_labelled.txt.gz", lexicon)
        extras += [(reworded(written, lexicon, seed), _DERIVED_WEIGHT), (taught, _DERIVED_WEIGHT)]
    seen = {example.words for example in weights}
    augmented = {
        own: weight * _OWN_WEIGHTS.get(own.styles, _OWN_WEIGHT) for own, weight in weights.items()
    }
    for extra, weight in (*extras, (written, 1.0)):
        augmented |= {example: weight for example in extra if example.words not in seen}
    return augmented
