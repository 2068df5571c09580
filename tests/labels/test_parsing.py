import gc
import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from casecast import CasecastError, parse_labels
from casecast.labels import to_verb
from casecast.labels.tagging.storage import DATA, TAGGERS
from casecast.labels.tags import STYLES, TAGS

# Table 1, Figure 1 and Section 5.4 of Leopold et al. (2019).
PAPER = [
    ("Create invoice", "VO", "create", "invoice", None),
    ("Invoice creation", "AN-NP", "create", "invoice", None),
    ("Creating invoice", "AN-ING", "create", "invoice", None),
    ("Creation of invoice", "AN-OF", "create", "invoice", None),
    ("Invoice: Creation", "AN-IRR", "create", "invoice", None),
    ("Clerk creates invoice", "DES", "create", "invoice", None),
    ("Invoice", "NA", None, "invoice", None),
    ("Obtain process data from ERP system", "VO", "obtain", "process data", "from ERP system"),
    ("Collection of prior reports", "AN-OF", "collect", "prior reports", None),
    ("Process performance analysis", "AN-NP", "analyze", "process performance", None),
    (
        "Sending performance report to inquirer",
        "AN-ING",
        "send",
        "performance report",
        "to inquirer",
    ),
    ("Manual verification", "AN-NP", "verify", None, None),
    ("Check bill of exchange", "VO", "check", "bill of exchange", None),
    ("Bill of exchange presentation", "AN-NP", "present", "bill of exchange", None),
    ("Product delivery to client", "AN-NP", "deliver", "product", "to client"),
]
MISSES = {
    "default": [],
    "hmm": ["Invoice: Creation", "Bill of exchange presentation"],
    "rules": ["Invoice", "Manual verification", "Bill of exchange presentation"],
}


def parse(label, tagger="default"):
    return parse_labels([label], tagger=tagger)[0]


def components(parsed):
    return parsed.label, parsed.style, parsed.action, parsed.object, parsed.addition


@pytest.mark.parametrize("tagger", TAGGERS)
def test_the_papers_examples_but_for_the_known_misses(tagger):
    wrong = [row[0] for row in PAPER if components(parse(row[0], tagger)) != row]
    assert wrong == MISSES[tagger]


@pytest.mark.parametrize("tagger", ["default", "hmm"])
@pytest.mark.parametrize(
    ("label", "tags"),
    [
        ("Obtain process data from ERP system", "A-VO BO-VO BO-VO P-VO AO-VO AO-VO"),
        ("Process performance analysis", "BO-NP BO-NP A-NP"),
        ("Collection of prior reports", "A-OF P-OF BO-OF BO-OF"),
        ("Manual verification", "MOD-NP A-NP"),
    ],
)
def test_the_papers_tags(tagger, label, tags):
    assert [word.tag for word in parse(label, tagger).words] == tags.split()


@pytest.mark.parametrize(
    ("label", "actions", "objects"),
    [
        ("O_SENT_BACK", ["send back"], []),
        ("T02 Check confirmation", ["check"], ["confirmation"]),
        ("3.2.1 Review contract", ["review"], ["contract"]),
        ("ACT-104: Pay supplier", ["pay"], ["supplier"]),
        ("[Sales] Prepare quote", ["prepare"], ["quote"]),
        ("🚚 Ship order", ["ship"], ["order"]),
        ("createPurchaseOrder", ["create"], ["purchase order"]),
        ("OrderCreated", ["create"], ["order"]),
        ("check-credit-limit", ["check"], ["credit limit"]),
        ("CREATE_PO", ["create"], ["PO"]),
        ("Check\r\ninvoice", ["check"], ["invoice"]),
        ("Check in-\nvoice", ["check"], ["invoice"]),
        ("Send pre-\napproval letter", ["send"], ["pre-approval letter"]),
        ("Approve/reject request", ["approve", "reject"], ["request"]),
        ("Receive goods and check quality", ["receive", "check"], ["goods", "quality"]),
        ("Update name and address", ["update"], ["name and address"]),
        ("Hand over new laptop", ["hand over"], ["new laptop"]),
        ("Deprovision tablet", ["deprovision"], ["tablet"]),
        ("Put away cartons", ["put away"], ["cartons"]),
        ("Bring forward meeting", ["bring forward"], ["meeting"]),
        ("Photos uploaded", ["upload"], ["photos"]),
        ("Pro forma invoice", [], ["pro forma invoice"]),
        ("Director sign-off", ["sign off"], []),
        ("Monthly stock valuation", ["value"], ["stock"]),
        ("ERP: Document Archived", ["archive"], ["document"]),
        ("Error found", ["find"], ["error"]),
        ("Found a company", ["found"], ["company"]),
    ],
)
def test_labels_as_logs_spell_them(label, actions, objects):
    parsed = parse(label)
    assert (list(parsed.actions), list(parsed.objects)) == (actions, objects)


@pytest.mark.parametrize(
    ("label", "actor", "thing"),
    [
        ("Declaration APPROVED by SUPERVISOR", "supervisor", "declaration"),
        ("The clerk sends the invoice to the customer", "clerk", "invoice"),
    ],
)
def test_a_descriptive_label_names_its_actor(label, actor, thing):
    parsed = parse(label)
    assert (parsed.style, parsed.actor, parsed.object) == ("DES", actor, thing)


def test_results_convert_to_frames():
    parsed = parse_labels(["Print and send letter", ""], context=False)
    rows = parsed.to_polars().select("label", "action", "actions", "object").rows()
    assert rows == [
        ("Print and send letter", "print", ["print", "send"], "letter"),
        ("", None, [], None),
    ]
    assert parsed.to_pandas()["style"].tolist() == ["VO", "NA"]
    assert parse_labels([]).to_polars().schema == parsed.to_polars().schema


def test_results_show_as_a_table_with_their_text_escaped():
    parsed = parse_labels(["Check <script> tag"])
    assert parsed._repr_html_() == parsed[0]._repr_html_()
    assert "<table" in parsed._repr_html_()
    assert "<script" not in parsed._repr_html_()


def test_words_keep_their_spelling():
    words = parse("T02 Check in-\nvoice PDF").words
    assert [word.text for word in words] == ["T02", "Check", "in-\nvoice", "PDF"]
    assert [word.role for word in words] == ["code", "action", "object", "object"]


@pytest.mark.parametrize(
    ("words", "verb"),
    [
        ("analysis analyse analyze analysed analyzing", "analyze"),
        ("authorisation authorization authorised", "authorize"),
        ("cancellation cancelled canceled", "cancel"),
        ("fulfilment fulfillment fulfil", "fulfill"),
        ("routing routed", "route"),
        ("setup set-up setups", "set up"),
        ("customer kitchen", None),
    ],
)
def test_a_verb_has_one_spelling(words, verb):
    assert set(map(to_verb, words.split())) == {verb}


VERBS = ["Send letter", "Approve budget", "Process refund", "Process claim", "Clean room"]
NOUNS = ["Process modeling", "Process improvement", "Budget approval", "Room inspection"]


def test_other_labels_settle_a_word_that_is_verb_and_noun():
    assert parse_labels(["Process documentation", *VERBS])[0].style == "VO"
    assert parse_labels(["Process documentation", *NOUNS])[0].style == "AN-NP"


def test_only_labels_of_the_same_group_count():
    labels = ["Process documentation", *NOUNS]
    alone = parse(labels[0])
    assert parse_labels(labels, groups=["a", *"bbbb"])[0] == alone
    assert parse_labels(labels, context=False)[0] == alone
    assert parse_labels([labels[0]] * 9)[0] == alone
    assert parse_labels(labels)[0] != alone


@pytest.mark.parametrize("tagger", TAGGERS)
def test_other_languages_get_low_confidence(tagger):
    foreign = ["Rechnung prüfen", "Vérifier la facture", "Order erstellen", "W_Nabellen offertes"]
    foreign += ["Enviar pedido al cliente", "Valider document", "检查订单", "Проверить счет"]
    assert (
        max(parsed.confidence for parsed in parse_labels(foreign, tagger=tagger, language="en"))
        < 0.4
    )
    assert parse("Approve the invoice", tagger).confidence >= 0.8


@pytest.mark.parametrize("tagger", TAGGERS)
@pytest.mark.parametrize("label", ["", " \n", "___", "😀", "👩‍💻🎉", "---", "123"])
def test_a_label_without_words_has_no_action(tagger, label):
    parsed = parse(label, tagger)
    assert (parsed.style, parsed.action, parsed.confidence) == ("NA", None, 0)


@pytest.mark.parametrize("tagger", TAGGERS)
def test_a_thousand_words(tagger):
    parsed = parse("Approve " + "the order of goods to " * 200, tagger)
    assert len(parsed.words) == 1001
    assert parsed.action in ("approve", "order")
    assert 0 <= parsed.confidence <= 1


PIECES = st.sampled_from(
    [*"_-\n .:/([])'7\u00ad\u0301İß😀", "Check", "order", "by", "of", "sent", "up", "T02", "the"]
)


@pytest.mark.parametrize("tagger", TAGGERS)
@given(st.lists(st.text(max_size=20) | st.lists(PIECES, max_size=12).map("".join), max_size=12))
def test_any_text_gives_a_consistent_result(tagger, labels):
    for label, parsed in zip(labels, parse_labels(labels, tagger=tagger), strict=True):
        assert all(word.text == label[word.start : word.end] != "" for word in parsed.words)
        edges = [edge for word in parsed.words for edge in (word.start, word.end)]
        assert edges == sorted(edges)
        assert {word.tag for word in parsed.words} <= set(TAGS[STYLES.index(parsed.style)])
        assert (parsed.action is None) == (parsed.style == "NA")
        assert 0 <= parsed.confidence <= parsed.style_confidence <= 1
        json.dumps(parsed.to_dict(), allow_nan=False)


def test_batches_do_not_change_results():
    labels = [f"{row[0]} {number}" for number in range(100) for row in PAPER]
    together = parse_labels(labels, context=False)
    assert [parsed.words for parsed in together[-20:]] == [parse(x).words for x in labels[-20:]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"labels": [None]}, "must be text"),
        ({"labels": ["a" * 100_001]}, "past the limit"),
        ({"labels": ["a"], "groups": [1, 2]}, "one each"),
        ({"labels": ["a"], "tagger": "bert"}, "no tagger bert"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(CasecastError, match=message):
        parse_labels(**arguments)
    assert gc.isenabled()


def test_parsing_loads_no_heavy_library():
    code = (
        "import sys, casecast; casecast.parse_labels(['Pay rent']);"
        "print({'numba', 'scipy', 'polars', 'jax'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_the_shipped_data_is_small():
    assert sum(path.stat().st_size for path in DATA.iterdir()) < 10_000_000


@pytest.mark.parametrize(
    ("label", "object"),
    [
        ('Send "Welcome" email', '"welcome" email'),
        ("Send “Welcome” email", "“welcome” email"),
        ('Creation of "urgent" ticket', '"urgent" ticket'),
        ('Print form "A1"', 'form "A1"'),
        ('Print "order form"', "order form"),
    ],
)
def test_quotes_in_an_object_stay_in_pairs(label, object):
    (parsed,) = parse_labels([label])
    assert (parsed.object, parsed.addition) == (object, None)
