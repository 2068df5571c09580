"""The batched algorithms against enumeration, and the HMM against counts made by hand."""

from itertools import product

import numpy as np
import pytest

from casecast import parse_labels
from casecast.labels import train_tagger
from casecast.labels.lexicon import Lexicon
from casecast.labels.tagging.chain import Chain, ForwardBackward, Packing, viterbi
from casecast.labels.tagging.tagger import Sentences
from casecast.labels.tags import ACTION, EXISTS, NP, OBJECT, SHAPE, VO
from casecast.labels.training.corpus import read_corpus
from casecast.labels.training.examples import allowed_tags
from casecast.labels.training.hmm_training import train_hmm

LENGTHS = np.array([2, 1, 3, 2])


@pytest.fixture(params=range(3))
def problem(request):
    random = np.random.default_rng(request.param)
    chain = Chain(*(random.normal(size=shape) for shape in (SHAPE, (*SHAPE, SHAPE[1]), SHAPE)))
    return chain, 2 * random.normal(size=(*SHAPE, LENGTHS.sum()))


def every_tagging(chain, scores):
    """For each label: its words, all item sequences, and their scores as style × sequence."""
    for words in np.split(np.arange(LENGTHS.sum()), LENGTHS.cumsum()[:-1]):
        paths = np.array(list(product(range(SHAPE[1]), repeat=len(words))))
        steps = chain.step[:, paths[:, :-1], paths[:, 1:]].sum(axis=2)
        ends = chain.start[:, paths[:, 0]] + chain.end[:, paths[:, -1]]
        yield words, paths, ends + steps + scores[:, paths, words].sum(axis=2)


def test_viterbi_finds_the_best_tagging(problem):
    best, items = viterbi(*problem, Packing(LENGTHS))
    for label, (words, paths, totals) in enumerate(every_tagging(*problem)):
        assert best[:, label] == pytest.approx(totals.max(axis=1), abs=1e-9)
        assert (items[:, words] == paths[totals.argmax(axis=1)]).all()


def test_forward_backward_gives_the_sums_over_all_taggings(problem):
    forward = ForwardBackward(*problem, Packing(LENGTHS))
    tags, steps = np.zeros_like(problem[1]), np.zeros_like(problem[0].step)
    for label, (words, paths, totals) in enumerate(every_tagging(*problem)):
        assert forward.totals[:, label] == pytest.approx(np.log(np.exp(totals).sum(axis=1)))
        for path, posterior in zip(paths, np.exp(totals.T) / np.exp(totals).sum(), strict=True):
            tags[:, path, words] += posterior[:, None]
            np.add.at(steps, (slice(None), path[:-1], path[1:]), posterior[:, None])
    found_tags, found = forward.expectations(np.ones(len(LENGTHS)))
    assert found_tags == pytest.approx(tags, abs=1e-6)
    assert found.step == pytest.approx(steps, abs=1e-6)


def test_viterbi_agrees_with_hmmlearn(problem):
    hmm = pytest.importorskip("hmmlearn.hmm")
    chain, scores = problem
    start, step, emissions = (np.exp(part[0]) for part in (chain.start, chain.step, scores))
    start, step, emissions = (p / p.sum(axis=-1, keepdims=True) for p in (start, step, emissions))
    peer = hmm.CategoricalHMM(SHAPE[1], n_features=LENGTHS.sum())
    peer.startprob_, peer.transmat_, peer.emissionprob_ = start, step, emissions
    total, states = peer.decode(np.arange(LENGTHS.sum())[:, None], LENGTHS)
    chain.start[0], chain.step[0], chain.end[0] = np.log(start), np.log(step), 0
    scores[0] = np.log(emissions)
    best, items = viterbi(chain, scores, Packing(LENGTHS))
    assert (best[0].sum(), items[0].tolist()) == (pytest.approx(total), states.tolist())


TAGGED = "pay/A-VO rent/BO-VO\npay/A-VO gas/BO-VO bill/BO-VO\nrent/BO-NP payment/A-NP\n"


def test_tagged_labels_are_counted(write):
    hmm = train_tagger(write("c.txt", TAGGED), tagger="hmm", english=False)
    start, step, end = hmm.transitions
    assert (start[VO, ACTION], start[NP, OBJECT], start.sum()) == (2, 1, 3)
    assert (step[VO, ACTION, OBJECT], step[VO, OBJECT, OBJECT], step.sum()) == (2, 1, 4)
    assert (end[VO, OBJECT], end[NP, ACTION]) == (2, 1)
    assert hmm.emissions[VO, ACTION, hmm.vocabulary["pay"]] == 2


@pytest.mark.parametrize("augment", [False, True])
def test_smoothed_probabilities_sum_to_one(write, corpora, augment):
    words = train_tagger(corpora / "events.txt", tagger="hmm").lexicon.entries
    lexicon = Lexicon({word: words[word] for word in ("pay", "sign", "signed", "lease", "rent")})
    hmm = train_hmm(read_corpus(write("c.txt", TAGGED), lexicon), lexicon, augment=augment)
    known = {*hmm.vocabulary, *(lexicon.entries if augment else ())}
    emissions = hmm.emission_probabilities([*known, "unseen"])
    assert emissions.min() > 0
    assert emissions.sum(axis=2) == pytest.approx(1)
    start, step, end = (np.exp(part) for part in hmm.chain)
    assert start.sum() == pytest.approx(1)
    assert (step.sum(axis=2) + end)[EXISTS] == pytest.approx(1)


def test_baum_welch_raises_the_likelihood_and_learns_from_untagged_labels(write, monkeypatch):
    text = TAGGED * 3 + "settle rent\nsettle gas bill\nsettle/?-VO debt\ndebt payment\n"
    examples = read_corpus(write("c.txt", text), Lexicon())
    sentences = Sentences.of([example.words for example in examples])

    def likelihood(hmm):
        scores = hmm.word_scores(sentences.vocabulary)[:, :, sentences.words]
        scores[~allowed_tags(examples)] = -1e4
        totals = ForwardBackward(hmm.chain, scores, Packing(sentences.lengths)).totals
        return np.logaddexp.reduce(totals).sum()

    models = []
    for rounds in (0, 1, 5):
        monkeypatch.setattr("casecast.labels.training.hmm_training._ROUNDS", rounds)
        models.append(train_hmm(examples, Lexicon(), augment=True))
    assert likelihood(models[0]) < likelihood(models[1]) < likelihood(models[2])
    learned = models[2].emissions[:, :, models[2].vocabulary["settle"]]
    assert learned[VO, ACTION] > 0.9 * learned.sum() == pytest.approx(2.7, abs=0.05)


def test_the_dictionary_tells_unseen_words_apart(corpora):
    def styles(augment):
        hmm = train_tagger(corpora / "rentals.txt", tagger="hmm", augment=augment)
        labels = ["Verify passport", "Passport verification", "Verifying passport"]
        return [parsed.style for parsed in parse_labels(labels, tagger=hmm)]

    assert styles(True) == ["VO", "AN-NP", "AN-ING"]
    assert len(set(styles(False))) == 1
