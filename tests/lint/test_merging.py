import random
from pathlib import Path

import pytest
from lint_support import json_lines

from casecast import EventLog, read_log, write_log
from casecast.errors import InputError
from casecast.forecasting.renaming import Renaming
from casecast.formats.mappings import read_mapping
from casecast.formats.renaming import map_activities
from casecast.labels.merging.grouping import group_activities
from casecast.labels.merging.proposals import propose_merges, suggest_mapping


def merges(traces, **options):
    proposals = propose_merges(EventLog.from_traces(traces), **options)
    return {merge.activity: merge.merge_into for merge in proposals}


def as_rivals(usual, other):
    """The two names stand at the same place, which is the strongest case for a merge."""
    return merges([["Open case", name, "Close case"] for name in [usual] * 5 + [other] * 3])


@pytest.mark.parametrize(
    ("usual", "other"),
    [
        ("Create invoice", "Creation of invoice"),
        ("Create invoice", "Invoice has been created"),
        ("Create invoice", "CREATE_INVOICES"),
        ("Create invoice", "Generate the invoice"),
        ("Create invoice", "Invoice gets created"),
        ("Set up account", "Account setup"),
        ("Request payment", "Request for payment"),
        ("Apply for loan", "Loan application"),
        ("Check credit", "Perform credit check"),
        ("Authorize payment", "Payment authorisation"),
        ("Send e-mail to customer", "Email sent to customer"),
        ("Claim approved by manager", "Manager approves claim"),
        ("T02 Check confirmation of receipt", "Receipt confirmation checked"),
        ("Rechnung prüfen", "rechnung  Prüfen"),
    ],
)
def test_wordings_of_one_step_merge(usual, other):
    assert as_rivals(usual, other) == {other: usual}
    assert suggest_mapping([other], [usual, "Close case"]) == {other: usual}


@pytest.mark.parametrize(
    ("usual", "other"),
    [
        ("Approve order", "Reject order"),
        ("Send invoice", "Invoice received"),
        ("Lock account", "Unlock account"),
        ("Activate account", "Account deactivation"),
        ("Open ticket", "Reopen ticket"),
        ("Order approved", "Order not approved"),
        ("Order approved", "Order to be approved"),
        ("Order approved", "Order for approval"),
        ("Order approved", "Order preapproved"),
        ("Check in guest", "Check out guest"),
        ("Offer sent", "Offer sent back"),
        ("Move goods from store to shop", "Move goods from shop to store"),
        ("Customer calls agent", "Agent calls customer"),
        ("Claim approved by manager", "Claim approved by director"),
        ("Request payment", "Pay request"),
        ("Pay supplier", "Supplier pays"),
        ("Call customer", "Customer calls"),
        ("Apply discount", "Apply for discount"),
        ("Check guest", "Check in guest"),
        ("Confirm receipt", "Receive confirmation"),
        ("Convert EUR USD", "Convert USD EUR"),
        ("Check amount > 100", "Check amount < 100"),
        ("Test blood A+", "Test blood A-"),
        ("Release A", "Release"),
        ("A_ACCEPTED", "O_ACCEPTED"),
        ("A_SUBMITTED", "A_PARTLYSUBMITTED"),
        ("T01 Check order", "T02 Check order"),
        ("Check order+start", "Check order+complete"),
        ("Check card", "Check cart"),
        ("Test CRP", "Test CPR"),
        ("Register claim", "Reregister claim"),
        ("Create PO", "Create PR"),
        ("?", "..."),
    ],
)
def test_different_steps_never_merge(usual, other):
    assert as_rivals(usual, other) == {}
    assert suggest_mapping([other], [usual]) == {}


@pytest.mark.parametrize(
    ("usual", "other"),
    [
        ("Approve invoice", "Aprove invocie"),
        ("Assess risk", "Asses risk"),
        ("Create purchase order", "Create PO"),
        ("Goods receipt", "GR"),
        ("Send invoice", "Inv. sent"),
        ("Notify manager", "Notify mgr"),
        ("Check documents", "Chk docs"),
        ("Send reminder", "Send remnder"),
    ],
)
def test_typos_and_abbreviations_merge_only_at_the_same_place(usual, other):
    assert as_rivals(usual, other) == as_rivals(other, usual) == {other: usual}
    assert merges([["Open case", usual, "Pay"], ["Reopen case", other, "Archive"]] * 4) == {}


def test_an_abbreviation_of_two_names_stays():
    traces = [["Open case", f"{verb} claim"] for verb in ("Approve", "Appraise", "Appr.")]
    assert merges(traces * 3) == {}


def test_swapped_words_need_the_same_place():
    traces = [["Start audit", "Plan review", "Invite"], ["Draft plan", "Review plan", "Publish"]]
    assert merges(traces * 4) == {}
    assert as_rivals("Review contract", "Contract review") == {"Contract review": "Review contract"}


def test_a_state_is_no_object():
    log = EventLog.from_traces([["CRM: Document Completed", "Change Approved", "CRM: Send offer"]])
    assert list(group_activities(log, "object").traces()) == [("Document", "Change", "Offer")]
    # A predictor of format 1 knows the groups that it was trained on.
    old = Renaming.of({"group_by": "object"}, {})
    assert old.names(["SRM: Document Completed"]) == {"SRM: Document Completed": "Completed"}


def test_synonyms_at_other_places_stay_apart():
    traces = [["Open case", "Check invoice", "Pay"], ["Reopen case", "Verify invoice", "Archive"]]
    assert merges(traces * 4) == {}


def test_stages_of_one_case_stay_apart_and_repeats_do_not():
    notes = []
    assert merges([["Send offer", "Wait", "Offer sent"]] * 5, notes=notes) == {}
    assert len(notes) == 1
    rng = random.Random(0)
    repeats = [rng.choices(["Send offer", "Offer sent"], [7, 3], k=6) for _ in range(30)]
    assert merges(repeats) == {"Offer sent": "Send offer"}


def test_the_glossary_adds_synonyms():
    traces = [["Send invoice"], ["Send invoice"], ["Bill sent"]]
    assert merges(traces) == {}
    assert merges(traces, preferred={"bill": "invoice"}) == {"Bill sent": "Send invoice"}


@pytest.mark.parametrize(
    ("usual", "other", "terms"),
    [
        ("Create sales order", "Order creation", {"order": "sales order"}),
        ("Create order", "Order form creation", {"order form": "order"}),
        ("Match invoice with invoice", "Match bill with bill", {"bill": "invoice"}),
        ("Offene Posten prüfen", "Posten prüfen", {"Posten": "offene Posten"}),
    ],
)
def test_a_term_may_repeat_or_be_part_of_the_preferred_one(usual, other, terms):
    assert merges([[usual], [usual], [other]], preferred=terms) == {other: usual}


def test_the_command_reads_the_glossarys_names_and_verbs(cli, save):
    save("casecast.toml", '[glossary]\nnames = ["Apple Pay"]\nverbs = ["frob"]')
    save("a.csv", "case,activity\n1,Activation of Apple Pay\n2,Frob invoice\n3,Invoice frobed")
    found = json_lines(cli("labels", "merge", "a.csv", "--verb-object", "--json").out)
    assert [own["merge_into"] for own in found] == ["Activate Apple Pay", "Frob invoice"]


@pytest.mark.parametrize("language", ["en", "de"])
def test_a_name_without_words_is_left_alone(language):
    assert merges([["_", "__", "Ware buchen"]], language=language, verb_object=True) == {}


def test_a_rewording_that_is_not_safe_says_so():
    log = EventLog.from_traces([["Invoice creation", "Claim declined"]])
    reasons = [merge.reason for merge in propose_merges(log, verb_object=True)]
    assert reasons == ["as verb and object", "as verb and object, if that says the same"]


def test_verb_object_also_rewords_the_usual_name():
    traces = [["Invoice creation"], ["Invoice creation"], ["Invoice created"], ["Check order"]]
    wanted = dict.fromkeys(["Invoice creation", "Invoice created"], "Create invoice")
    assert merges(traces, verb_object=True) == wanted


def test_no_suggestion_between_two_matches():
    assert suggest_mapping(["Order checked"], ["T01 Check order", "T02 Check order"]) == {}


def test_a_proposal_is_used_only_through_map(cli):
    traces = [["Create order", "Pay"]] * 2 + [["Order created", "Pay"]]
    write_log(EventLog.from_traces(traces), "a.csv")
    assert cli("labels", "merge", "a.csv", "-o", "map.csv").status == 0
    assert cli("labels", "merge", "a.csv", "-o", "map.csv").status == 2
    assert json_lines(cli("info", "a.csv", "--json").out)[0]["activities"] == 3
    assert cli("convert", "a.csv", "--map", "map.csv", "-o", "b.csv").status == 0
    assert list(read_log("b.csv").traces()) == [("Create order", "Pay")] * 3
    grouped = cli("info", "a.csv", "--group-by", "object", "--json")
    assert json_lines(grouped.out)[0]["variants"] == 1


@pytest.mark.parametrize(
    "text",
    [
        'activity,merge_into\n"a, b",c\nd,\n',
        "\ufeffOur merges;;\r\n\r\nEvents;Activity;Merge into\r\n3; a, b ;c\r\n;;\r\n",
        '# typed\n"a, b", c\n',
        "old\tnew\ra, b\tc\r",
    ],
)
def test_mapping_files_as_people_save_them(save, text):
    assert read_mapping(save("map.csv", text)) == {"a, b": "c"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("activity,merge_into\na,b\na,c\n", "line 3: 'a' already becomes 'b'"),
        ("activity,merge_into\na, b,c\n", "line 2: more cells"),
        ("activity,merge_into\n,c\n", "line 2: no activity"),
        ('activity,merge_into\na,"b\nc,d\n', "quote"),
        ("case,activity,time\n1,a,2\n", "no header"),
        ("a,b\nb,a\n", "circle"),
        ("", "is empty"),
    ],
)
def test_wrong_mappings_are_refused(save, text, cause):
    with pytest.raises(InputError, match=cause):
        map_activities(EventLog.from_traces([["a"]]), save("map.csv", text))


def test_a_spreadsheet_does_not_run_a_name(cli, save):
    save("a.csv", "case,activity\n1,=Send invoice\n2,=Send invoice\n3,=Invoice sent\n")
    assert cli("labels", "merge", "a.csv", "-o", "map.csv").status == 0
    assert "'=Invoice sent,'=Send invoice" in Path("map.csv").read_text()
    assert read_mapping("map.csv") == {"=Invoice sent": "=Send invoice"}


def test_a_mapping_follows_chains_and_notes_absent_names():
    log = EventLog.from_traces([["a", "b", "x\ny", "z"]])
    mapped = map_activities(log, {"a": "b", "b": "c", "x y": "z", "z": "z", "typo": "c"})
    assert list(mapped.traces()) == [("c", "c", "z", "z")]
    assert "'typo'" in mapped.notes[-1]


def test_grouping():
    names = [
        "Approve order",
        "Orders not approved",
        "Invoice approval",
        "O_SENT",
        "Appeler fournisseur",
    ]
    log = EventLog.from_traces([names])
    assert list(group_activities(log, "object").traces()) == [
        ("Order", "Order", "Invoice", "O", "Appeler fournisseur")
    ]
    assert list(group_activities(log, "action").traces()) == [
        ("Approve", "Not approve", "Approve", "Send", "Appeler fournisseur")
    ]


def test_numbered_steps_share_their_object():
    log = EventLog.from_traces([["Check invoice 1", "Check invoice 2", "Release A"]])
    assert list(group_activities(log, "object").traces()) == [("Invoice", "Invoice", "Release A")]


def test_a_subject_and_its_verb_still_meet_their_noun():
    assert as_rivals("Order arrival", "Order arrives") == {"Order arrives": "Order arrival"}


def test_one_name_needs_no_list():
    assert suggest_mapping("Order creation", "Create order") == {"Order creation": "Create order"}
