"""A label's scores have the same bits alone, in any batch and under every CPU kernel."""

import os
import platform
import subprocess
import sys
from itertools import product

import numpy as np
import pytest

from casecast import EventLog, parse_labels
from casecast.labels import load_tagger
from casecast.labels.merging.neighbours import Neighbours
from casecast.labels.tagging.arithmetic import EXP_LIMIT, exp, log
from casecast.labels.tagging.chain import CHAIN_SHAPES, Chain
from casecast.labels.tagging.crf import CrfTagger
from casecast.labels.tagging.storage import TAGGERS, english_lexicon
from casecast.labels.tagging.tagger import Sentences
from casecast.labels.tags import EXISTS, SHAPE

FIRST = ("sending", "order", "process", "creation of", "clerk checks", "xqz")
SECOND = ("", "order", "performance report", "invoice :", "the new claim form and")
THIRD = ("", "to inquirer", "approved", "review of the order ( 2 ) by a clerk")
SENTENCES = [tuple(" ".join(parts).split()) for parts in product(FIRST, SECOND, THIRD)]


def taggings(tagger, sentences, groups):
    """Each sentence's style, items and unrounded confidences."""
    batch = Sentences.of(sentences)
    styles, items, *confidences = load_tagger(tagger).tag(batch, np.array(groups))
    items = [own.tolist() for own in np.split(items, batch.offsets[1:-1])]
    return list(zip(styles.tolist(), items, *(own.tolist() for own in confidences), strict=True))


@pytest.mark.parametrize("tagger", TAGGERS)
def test_one_against_many(tagger):
    alone = [taggings(tagger, [words], [0])[0] for words in SENTENCES]
    many = SENTENCES * 12  # more words than one batch holds
    assert taggings(tagger, many, range(len(many))) == alone * 12


@pytest.mark.parametrize("tagger", TAGGERS)
@pytest.mark.parametrize("size", [1, 7])
def test_neither_other_groups_nor_the_order_count(tagger, size):
    groups = [SENTENCES[start : start + size] for start in range(0, 42, size)]
    apart = [own for group in groups for own in taggings(tagger, group, [0] * size)]
    numbers = [at // size if at < 42 else 42 for at in range(len(SENTENCES))]
    assert taggings(tagger, SENTENCES[::-1], numbers[::-1])[::-1][:42] == apart


def test_a_tie_goes_to_the_first_style_and_item():
    slots, weights = np.zeros(0, np.int32), np.zeros((0, EXISTS.size), np.int8)
    chain = Chain(*(np.zeros(shape, np.float32) for shape in CHAIN_SHAPES))
    priors = np.full(SHAPE[0], 1 / SHAPE[0])
    tagger = CrfTagger(english_lexicon(), [], slots, weights, chain, priors)
    # The four action-noun styles are the likeliest family, and nothing tells them apart.
    assert [word.tag for word in parse_labels(["Pay rent"], tagger=tagger)[0].words] == ["A-NP"] * 2


KERNEL_SCRIPT = """
import hashlib, pickle, sys
import numpy as np
from casecast.labels import load_tagger, train_tagger
from casecast.labels.tagging.tagger import Sentences
from casecast.labels.training.corpus import read_corpus

for kind in ("default", "hmm"):
    shipped = load_tagger(kind)
    sentences = Sentences.of([own.words for own in read_corpus(sys.argv[1], shipped.lexicon)])
    tagging = shipped.tag(sentences, np.arange(len(sentences.lengths)) // 5)
    trained = train_tagger(sys.argv[2], tagger=kind, english=False).to_state()
    print(*(hashlib.sha256(pickle.dumps(own)).hexdigest() for own in (tagging, trained)))
"""


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="names x86 kernels")
def test_the_oldest_kernels_tag_and_train_as_this_cpus_own(corpora):
    simd = " ".join(np.show_config("dicts")["SIMD Extensions"].get("found", ()))
    command = [sys.executable, "-c", KERNEL_SCRIPT, corpora / "rentals.txt"]
    own, oldest = (
        subprocess.check_output([*command, corpora / "german.txt"], env=os.environ | kernels)
        for kernels in ({}, {"OPENBLAS_CORETYPE": "Prescott", "NPY_DISABLE_CPU_FEATURES": simd})
    )
    assert own.split() == oldest.split() != []


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_exp_and_log_agree_with_numpys(dtype):
    values = np.linspace(-EXP_LIMIT, EXP_LIMIT, 100_003, dtype=dtype)
    np.testing.assert_allclose(exp(values), np.exp(values.astype(float)), rtol=4e-7)
    positive = np.exp(2 * values)
    np.testing.assert_allclose(log(positive), np.log(positive.astype(float)), rtol=0, atol=2e-10)
    assert (exp(np.zeros(1, dtype))[0], log(np.ones(1, dtype))[0]) == (1, 0)


def test_a_similarity_on_the_threshold_is_not_rounded_below_it():
    events = EventLog.from_traces(map(list, ["xa"] + ["ya"] * 2 + ["xb"] * 12 + ["zb"] * 13))
    a, b = map(events.activities.index, "ab")
    assert Neighbours(events, range(5)).similarity([a], [b]) == 0.4  # √(1 · 12) / √(3 · 25)
