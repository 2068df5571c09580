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
from casecast.labels.tags import ANY_STYLE
from casecast.labels.training.augmentation import reworded
from casecast.labels.training.corpus import read_corpus
from casecast.labels.training.examples import Example
from casecast.labels.training.hmm_training import train_hmm
from casecast.support.files import StrPath

TRAINABLE = ("default", "hmm")

_REWORDED_WEIGHT = 0.3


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
        from casecast.labels.training.crf_training import train_crf  # loads SciPy

        return train_crf(_weighted(examples, lexicon, augment, seed), lexicon, base=base, seed=seed)
    raise UsageError(f"`base` is not a {kind} tagger; give one of the same kind as `tagger`.")


def _weighted(
    examples: Sequence[Example], lexicon: Lexicon, augment: bool, seed: int
) -> dict[Example, float]:
    """Distinct labels. One that a corpus repeats counts more, but not in proportion."""
    counts = Counter(Example("", own.words, own.styles, own.items) for own in examples)
    weights = {example: math.sqrt(count) for example, count in counts.items()}
    if augment and lexicon.entries:
        seen = {example.words for example in counts}
        bundled = read_corpus(DATA / "model_labelled.txt", lexicon)
        for extra, weight in (
            (reworded([*counts, *bundled], lexicon, seed), _REWORDED_WEIGHT),
            (bundled, 1.0),
        ):
            weights |= {example: weight for example in extra if example.words not in seen}
    return weights
