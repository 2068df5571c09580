"""Label analysis: Viterbi against hmmlearn, and labels a second."""

import numpy as np
from harness import DATA, TIMING, best_of, print_header, print_row
from hmmlearn.hmm import CategoricalHMM
from scipy.linalg import block_diag

from casecast import parse_labels
from casecast.labels.tagging.chain import Packing, viterbi
from casecast.labels.tagging.storage import english_lexicon, load_tagger
from casecast.labels.tagging.tagger import Sentences
from casecast.labels.tags import EXISTS, SHAPE
from casecast.labels.training.corpus import read_corpus


def decode(chain, scores, sentences):
    """The most likely tag of every word, as an index into the flattened style × item table."""
    paths = []
    for _, batch in sentences.batches():
        best, items = viterbi(chain, scores.take(batch.words, axis=2), Packing(batch.lengths))
        styles = best.argmax(axis=0)[batch.sentence_ids]
        paths.append(styles * SHAPE[1] + items[styles, np.arange(len(styles))])
    return np.concatenate(paths)


def peer_model(chain, scores):
    """The same 54 tags and matrices. hmmlearn has no end of a label, so both sides go without."""
    exists = EXISTS.ravel()
    emissions = np.exp(scores).reshape(EXISTS.size, -1)[exists]
    model = CategoricalHMM(exists.sum(), n_features=emissions.shape[1])
    model.startprob_ = np.exp(chain.start).ravel()[exists]
    model.transmat_ = block_diag(*np.exp(chain.step))[exists][:, exists]
    model.emissionprob_ = emissions
    return model


def normalised(logarithms):
    return logarithms - np.logaddexp.reduce(logarithms, axis=-1, keepdims=True)


def main():
    examples = read_corpus(DATA / "labels" / "leopold", english_lexicon())
    labels = list(dict.fromkeys(example.label.capitalize() for example in examples))
    sentences = Sentences.of(list(dict.fromkeys(example.words for example in examples)))
    print_header(*TIMING)

    hmm = load_tagger("hmm")
    chain = hmm.chain._replace(step=normalised(hmm.chain.step), end=np.zeros(SHAPE))
    scores = hmm.word_scores(sentences.vocabulary)
    scores[EXISTS] = normalised(scores[EXISTS])
    peer = peer_model(chain, scores)
    ours, path = best_of(lambda: decode(chain, scores, sentences))
    theirs, states = best_of(lambda: peer.predict(sentences.words[:, None], sentences.lengths))
    assert (path == np.flatnonzero(EXISTS)[states]).mean() > 0.999, "only ties may differ"
    size = f"{len(sentences.lengths):,} labels"
    print_row("Viterbi", size, f"{ours:.3f}", "hmmlearn", f"{theirs:.3f}", f"{theirs / ours:.1f}")

    for name in ("default", "hmm", "rules"):
        tagger = load_tagger(name)
        seconds, _ = best_of(lambda tagger=tagger: parse_labels(labels, tagger=tagger))
        job = f"`parse_labels`, {name} ({len(labels) / seconds:,.0f} labels a second)"
        print_row(job, f"{len(labels):,} distinct labels", f"{seconds:.3f}", "-", "-", "-")


if __name__ == "__main__":
    main()
