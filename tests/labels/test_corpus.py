from collections import Counter
from pathlib import Path

import pytest

from casecast import CasecastError
from casecast.labels.tagging.storage import DATA, english_lexicon
from casecast.labels.tags import ANY_ITEM, ANY_STYLE, FAMILIES, ITEMS, STYLES
from casecast.labels.training.corpus import read_corpus


def read(path):
    return read_corpus(path, english_lexicon())


def names(options, every, everything):
    chosen = "|".join(name for index, name in enumerate(every) if options >> index & 1)
    return "?" if options == everything else chosen


def spelled(example):
    items = " ".join(names(options, ITEMS, ANY_ITEM) for options in example.items)
    return f"{names(example.styles, STYLES, ANY_STYLE)}: {items}"


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("Pay/A-VO rent/BO-VO", "VO: A BO"),
        ("Pay/a-vo\t rent/bo-vo", "VO: A BO"),
        ("Pay/A-VO rent", "VO: A ?"),
        ("Pay rent", "?: ? ?"),
        ("Rent payment/?-AN", "AN-NP|AN-ING|AN-OF|AN-IRR: ? ?"),
        ("T02 Pay/A-VO rent/gas/BO-VO", "VO: A BO SC BO"),
        ("Mark/A-VO N/A", "VO: A ? ? ?"),
    ],
)
def test_tagged_text(write, line, expected):
    (example,) = read(write("c.txt", f"\ufeff# a comment\r\n{line}\r\n"))
    assert spelled(example) == expected


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ("Send letter to tenant;VO;send;letter;", "VO: A BO P AO"),
        ("Send letter to tenant;VO;send;letter to tenant;", "VO: A BO P AO"),
        ("Print and send letter;VO;print;letter;", "VO: A C A BO"),
        ("Check proof of income;VO;check;proof;", "VO: A BO BO BO"),
        ("Rent payment;AN;pay;rent;", "AN-NP: BO A"),
        ("Payment of rent;AN;payment;rent;", "AN-OF: A P BO"),
        ("Paying rent;AN;pay;rent;", "AN-ING: A BO"),
        ("Quick rent payment;AN_NP;pay;rent;quick", "AN-NP: MOD BO A"),
        ("Tenant pays rent;DES;pay;rent;", "DES: AO A BO"),
        ("Manual payment;AN_NP;pay;;", "AN-NP: MOD A"),
        ("Open previously signed lease;VO;open;previously signed lease;", "VO: A BO BO BO"),
        ("Rent;NA;;rent;", "NA: BO"),
        ("Pay rent;VO;transfer;rent;", "VO: ? ?"),
    ],
)
def test_tags_are_derived_from_components(write, row, expected):
    (example,) = read(write("c.csv", f"Label;Style;Action;Business Object;Modifier\n{row}\n"))
    assert spelled(example) == expected


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_tables_as_spreadsheets_save_them(write, separator, end):
    rows = ["label|style|action|object", '"Pay rent, gas"|vo|pay|rent', "|||", "Rent|NA"]
    path = write("c.csv", end.join(rows).replace("|", separator), "utf-8-sig")
    assert [(own.label, own.family) for own in read(path)] == [("Pay rent, gas", 0), ("Rent", 3)]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("c.txt", "\n# nothing\n", "holds no labels"),
        ("c.txt", "Rent\nPay/A-VO rent/BO-NP", "line 2: no one style"),
        ("c.txt", "Pay/A-NA", "no one style"),
        ("c.txt", "Pay/V-VO rent", "V-VO is not a tag"),
        ("c.txt", "Pay/A-VO rent/BO-VO.", "cannot read the tag"),
        ("c.txt", "Rent/BO payment/A", "cannot read the tag"),
        ("c.txt", "Payment/A-AN-NP", "cannot read the tag"),
        ("c.txt", "Miete prüfen", "save it as UTF-8"),
        ("c.csv", "name,kind\nPay rent,VO", "columns label and style"),
        ("c.csv", "label,style\nPay rent,verb", "line 2: 'verb' is not a style"),
    ],
)
def test_a_bad_corpus_is_refused_with_its_cause(write, name, text, message):
    with pytest.raises(CasecastError, match=message):
        read(write(name, text, "latin-1"))


def test_a_damaged_packed_corpus_is_refused(write):
    with pytest.raises(CasecastError, match="not UTF-8 text"):
        read(write("c.txt.gz", "Pay/A-VO"))


def test_the_published_corpus(published):
    examples = list(published)
    styles = Counter(FAMILIES[example.family] for example in examples)
    assert styles == {"VO": 11_500, "AN": 3_005, "DES": 402, "NA": 547}
    collections = Counter(example.collection for example in examples)
    assert collections == {"SAP": 2_433, "telecom": 8_134, "academic": 4_887}
    assert sum(example.fully_tagged for example in examples) > 0.95 * len(examples)
    # Bundled labels join the training of every fold, so none may be a test label.
    tests = Path(__file__).parents[2] / "benchmarks" / "data"
    examples += read(tests / "english_test.csv") + read(tests / "english_validation.csv")
    bundled = read(DATA / "model_labelled.txt") + read(DATA / "teacher_labelled.txt.gz")
    assert {own.words for own in bundled}.isdisjoint(own.words for own in examples)
