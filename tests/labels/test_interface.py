"""Python takes frames and names keywords; the command line names flags."""

import json
from functools import partial

import polars as pl
import pytest

import casecast as cc
from casecast.labels import evaluate_tagger, train_tagger

EVENTS = {"case": ["1", "2", "3"], "activity": ["Send invoice", "Send invoice", "Invoice sent"]}


@pytest.mark.parametrize("convert", [pl.DataFrame.lazy, pl.DataFrame.clone, pl.DataFrame.to_pandas])
def test_merging_takes_a_frame(convert):
    frame = convert(pl.DataFrame(EVENTS))
    assert [merge[:2] for merge in cc.propose_merges(frame)] == [("Invoice sent", "Send invoice")]
    assert cc.group_activities(frame, "object").activities == ("Invoice",)


def test_one_name_is_not_a_list_of_letters(corpora):
    assert [own.label for own in cc.lint_names("Order creation").findings] == ["Order creation"]
    results = evaluate_tagger(
        corpora / "german.txt", tagger="hmm", experiments="rows", folds=2, english=False
    )
    assert list(results) == ["rows"]


def test_a_list_in_another_encoding(cli, write):
    path = write("labels.txt", "Creation of invoice in £", "latin-1")
    assert "`encoding`" in cc.lint_labels(path).problems[0].message
    assert cc.lint_labels(path, encoding="latin-1").findings[0].label == "Creation of invoice in £"
    (run,) = json.loads(cli("labels", "lint", path, "--sarif").out)["runs"]
    (notification,) = run["invocations"][0]["toolExecutionNotifications"]
    assert "--encoding" in notification["message"]["text"]


def test_lint_reads_logs_as_it_is_told(write):
    path = write("log.csv", "case,activity,Step\n1,Pay rent,Order creation\n")
    result = cc.lint_labels(path, read_log=partial(cc.read_log, activity="Step"))
    assert [finding.label for finding in result.findings] == ["Order creation"]
    with pytest.raises(cc.CasecastError, match="`threshold`"):
        result.fails("fatal")


def test_each_interface_says_how_it_rewords_a_log(cli, write):
    path = write("log.csv", "case,activity\n1,Order creation\n")
    with pytest.raises(cc.CasecastError, match="verb_object=True, then map_activities"):
        cc.fix_labels(path)
    assert "--verb-object` and pass it to --map" in cli("labels", "fix", path).err


@pytest.mark.parametrize(
    ("options", "keyword"),
    [({"seed": -1}, "`seed`"), ({"base": "rules"}, "`base`"), ({"tagger": "rules"}, "`tagger=")],
)
def test_training_errors_name_keywords(corpora, options, keyword):
    with pytest.raises(cc.CasecastError, match=keyword):
        train_tagger(corpora / "rentals.txt", **options)
