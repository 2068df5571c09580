import json
from collections import Counter

import pytest
from sklearn.metrics import precision_recall_fscore_support

from casecast import parse_labels
from casecast.labels import evaluate_tagger
from casecast.labels.tagging.storage import english_lexicon
from casecast.labels.training import evaluation
from casecast.labels.training.corpus import read_corpus
from casecast.labels.training.scoring import Outcome, score_label, summarise


def test_style_scores_agree_with_scikit_learn():
    gold = ["VO"] * 5 + ["AN"] * 3 + ["DES"] * 2 + ["NA"]
    found = ["VO", "VO", "VO", "AN", "NA", "AN", "AN", "VO", "DES", "VO", "AN"]
    total = summarise([Outcome(*pair, None, None, None) for pair in zip(gold, found, strict=True)])
    expected = precision_recall_fscore_support(gold, found, average="weighted")[:3]
    assert total["total"][1:4] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("row", "core", "exact"),
    [
        ("Payment of the rent,AN,payment,the rent", True, True),
        ("Send letter to tenant,VO,send,letter to tenant", True, False),
        ("Send second letter,VO,send,letter", False, False),
        ("Send letter,VO,letter,send", False, False),
        ("Send letter,AN,send,letter", False, False),
        ("Send letter,VO,post,letter", None, None),
        ("Send letter,VO,send,parcel", None, None),
    ],
)
def test_components(write, row, core, exact):
    lexicon = english_lexicon()
    (example,) = read_corpus(write("c.csv", f"label,style,action,object\n{row}"), lexicon)
    outcome = score_label(example, parse_labels([example.label])[0], lexicon)
    assert (outcome.components, outcome.exact_components) == (core, exact)


@pytest.mark.parametrize("experiment", ["rows", "distinct"])
def test_folds_are_stratified_and_cover_every_label_once(corpora, experiment):
    examples = read_corpus(corpora / "german.txt", english_lexicon())
    parts = evaluation.held_out_parts(examples, experiment, 4, 0)
    assert sorted(index for part in parts for index in part) == list(range(len(examples)))
    counts = [Counter(examples[index].family for index in part) for part in parts]
    for family in range(4):
        assert max(own[family] for own in counts) - min(own[family] for own in counts) <= 1


@pytest.mark.parametrize(("experiment", "unit"), [("distinct", "words"), ("unseen", "collection")])
def test_nothing_of_a_test_part_is_trained_on(corpora, monkeypatch, experiment, unit):
    fit, score, trained, overlaps = evaluation.fit, evaluation.score_part, [], []

    def watched_fit(examples, *arguments, **options):
        trained.append({getattr(example, unit) for example in examples})
        return fit(examples, *arguments, **options)

    def watched_score(tagger, examples, part, **options):
        overlaps.append(trained[-1] & {getattr(examples[index], unit) for index in part})
        return score(tagger, examples, part, **options)

    monkeypatch.setattr(evaluation, "fit", watched_fit)
    monkeypatch.setattr(evaluation, "score_part", watched_score)
    paths = [corpora / f"{name}.txt" for name in ("events", "events", "gateways")]
    evaluate_tagger(paths, tagger="hmm", experiments=[experiment], folds=2, english=False)
    assert overlaps == [set(), set()]


def test_the_command_prints_the_papers_tables(cli, corpora):
    paths = corpora / "events.txt", corpora / "rentals.txt"
    outcome = cli("labels", "evaluate", *paths, "--tagger", "hmm", "--folds", 2)
    assert outcome.status == 0
    for title in ("Table 4", "Table 5", "Table 6", "Table 7", "Figure 3", "Figure 4"):
        assert title in outcome.out


def test_a_fixed_tagger_is_scored_as_it_is(cli, write):
    path = write("c.txt", "Verify/A-VO rent/BO-VO\nVerify/BO-NA lease/BO-NA\n")
    outcome = cli("labels", "evaluate", path, "--tagger", "rules", "--json")
    scores = json.loads(outcome.out)["fixed"]["overall"]
    assert (scores["VO"]["precision"], scores["VO"]["recall"], scores["NA"]["f1"]) == (0.5, 1, 0)


@pytest.mark.parametrize(
    ("options", "message"),
    [(["--folds", 1], "two folds"), (["--experiments", "all"], "no experiment"), ([], "be split")],
)
def test_bad_options_are_named(cli, write, options, message):
    outcome = cli("labels", "evaluate", write("c.txt", "Pay/A-VO rent/BO-VO"), *options)
    assert outcome.status == 2
    assert message in outcome.err


def test_the_hmm_and_the_rules_reach_the_papers_figures(published, monkeypatch):
    corpus = "leopold"
    monkeypatch.setattr(evaluation, "read_corpora", lambda *_: published)
    unseen = evaluate_tagger(corpus, tagger="hmm", experiments=["unseen"])["unseen"]
    assert unseen.overall["total"].f1 > 0.85
    assert evaluate_tagger(corpus, tagger="rules")["fixed"].overall["total"].f1 > 0.90
