import pytest
from hypothesis import given
from hypothesis import strategies as st
from lint_support import bpmn, epml, pnml, shape, signavio, tasks

from casecast.labels.lint.fixing import fix_labels
from casecast.labels.lint.linter import lint_names


def fixed(save, *labels, **options):
    return fix_labels(save("a.txt", "\n".join(labels)), **options).content.decode().split("\n")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Creation of invoice", "Create invoice"),
        ("Creation of Zorblax invoice", "Create Zorblax invoice"),
        ("Review of contract", "Review contract"),
        ("Creating invoice", "Create invoice"),
        ("Invoice: creation", "Create invoice"),
        ("Invoice created", "Create invoice"),
        ("Invoice approval", "Approve invoice"),
        ("Customer notification", "Notify customer"),
        ("Invoice is sent to customer", "Send invoice to customer"),
        ("Clerk checks the invoice", "Check the invoice (clerk)"),
        ("Product delivery to client", "Deliver product to client"),
        ("Product Delivery to Client", "Deliver Product to Client"),
        ("INVOICE CREATION", "CREATE INVOICE"),
        ("invoice creation", "create invoice"),
        ("Purchase order creation in SAP", "Create purchase order in SAP"),
        ("Transmission of RFQs", "Transmit RFQs"),
        ("Manual invoice verification", "Verify invoice manually"),
        ("Printing and sending of letter", "Print and send letter"),
        ("Authorisation of payment", "Authorise payment"),
        ("Setup of account", "Set up account"),
        ("T02 Invoice verification", "T02 Verify invoice"),
        ("Account analysis (monthly)", "Analyze account (monthly)"),
        ("invoiceCreation", "createInvoice"),
        ("invoice_creation", "create_invoice"),
        ("Order confirmation", "Confirm order"),
        ("Calculation of interest", "Calculate interest"),
        ("Informing the applicant", "Inform the applicant"),
        ("Cost analysis", "Analyze cost"),
        ("Process optimization", "Optimize process"),
        ("Database backup", "Back up database"),
        ("Phone number verification", "Verify phone number"),
        ("Purchase order approval", "Approve purchase order"),
        ("Truck unloading", "Unload truck"),
        ("Harpsichord replacement", "Replace harpsichord"),
    ],
)
def test_rewording(save, old, new):
    assert fixed(save, old) == [new]
    assert fixed(save, new) == [new]


@pytest.mark.parametrize(
    "label",
    [
        "Order not approved",
        "No answer received",
        "Non-payment of invoice",
        "Nonacceptance of goods",
        "Invoice to be posted",
        "Invoice approved?",
        "Goods are available",
        "Documents missing",
        "Approval required",
        "Deadline exceeded",
        "Order already paid",
        "Order almost completed",
        "Self-registration",
        "Final approval of order",
        "Loan application",
        "Customer reply",
        "Manager approval",
        "Supervisor review",
        "Director sign-off",
        "Committee decision",
        "Billing address",
        "Billing document",
        "Warehouse: stock verification",
        "Loan granted and recieved",
        "Parcel stolen",
        "Customer termination",
        "Rail shipment",
        "Payroll approval",
        "Proof of payment",
        "Rollout preparation",
        "Backup definition",
        "Verfy delivery",
        "Asses cancellation",
        "Reprovision installation",
        "Order processing",
        "Handling of complaints",
        "Manual verification",
        "Customer data",
        "Rechnung prüfen",
        "A_PARTLYSUBMITTED",
        "😀",
        "Timestamp submission",
        "Reservation of rights",
        "Vehicle collision",
        "Saturday delivery",
        "CFO authorization",
    ],
)
def test_what_would_change_its_meaning_stays(save, label):
    assert fixed(save, label) == fixed(save, label, unsafe=True) == [label]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Approval of supplier", "Approve supplier"),
        ("ERP order creation in SAP", "Create ERP order in SAP"),
        ("Claim declined", "Decline claim"),
        ("Laboratory analysis", "Analyze laboratory"),
        ("Container shipment", "Ship container"),
    ],
)
def test_without_evidence_a_new_wording_is_only_suggested(save, old, new):
    fix = fix_labels(save("a.txt", old))
    assert (fix.changes, [change.suggestion for change in fix.left]) == ([], [new])
    assert fixed(save, old, unsafe=True) == [new]


@pytest.mark.parametrize(
    "label",
    [
        # The noun is a source, a tool, a basis or a topic.
        "Salary deduction", "Passport identification", "Microscope examination", "Drone inspection",
        "Warranty repair", "Schema validation", "Safety training", "Priority review",
        "Detail analysis", "Fine adjustment", "Part delivery", "Plastic wrapping", "Registry check",
        "Defect inspection",
        # The action noun is a thing.
        "Doctor appointment", "Payment issue", "Refund check", "Job opening", "Storage location",
        "Order confirmations", "Change of address form",
        # The first word commands.
        "Request approval", "Change assignment", "View configuration", "Print order confirmation",
        # An earlier word says how or who.
        "Batch invoice creation", "Email invoice delivery", "Legal contract review",
        "Manager expense approval", "Approval of CAB", "Insurance approval",
        "Individual cost confirmation", "Distributor inspection",
        # It happened by itself, or by accident.
        "Symptoms resolved", "Parcel crushed",
        "Retention of title",
        "Attribute inspection",
        "Gauge inspection",
    ],
)  # fmt: skip
def test_a_second_reading_makes_a_change_unsafe(save, label):
    assert fixed(save, label) == [label]
    assert fixed(save, "Invoice creation", "Claim approval", label)[-1] == label


def test_advice_does_not_turn_round_a_label_that_stays():
    (finding,) = lint_names(["Card stolen"]).findings
    assert finding.suggestion == "Start with a verb, then name the object."


def test_suggestions_are_taken_one_by_one(cli, save):
    labels = ["Approval of supplier", "Claim declined", "Invoice creation"]
    path = save("a.bpmn", bpmn(*tasks(*labels)))
    assert "(suggestion: Decline claim)" in cli("labels", "fix", path).out
    assert cli("labels", "fix", path, "--only", "t9", "--write").status == 2
    assert cli("labels", "fix", path, "--only", "t1", "--write").status == 0
    assert path.read_text() == bpmn(*tasks("Approve supplier", *labels[1:]))


def test_a_fix_causes_no_finding_in_another_label(save):
    labels = ["Verify the invoices", "Invoice verification", "Invoice verification"]
    assert fixed(save, *labels) == labels


def test_baselined_labels_stay(cli, save):
    save("casecast.toml", 'baseline = "known.jsonl"')
    cli("labels", "lint", save("a.txt", "Invoice creation"), "--update-baseline")
    path = save("a.txt", "Invoice creation\nLoan approval")
    cli("labels", "fix", path, "--write")
    assert path.read_text() == "Invoice creation\nApprove loan"
    cli("labels", "fix", path, "--write", "--ignore-baseline")
    assert path.read_text() == "Create invoice\nApprove loan"


def test_a_missing_baseline_stops_a_fix(cli, save):
    save("casecast.toml", 'baseline = "known.jsonl"')
    path = save("a.txt", "Invoice creation")
    done = cli("labels", "fix", path, "--write")
    assert done.status == 2 and "known.jsonl does not exist" in done.err
    assert path.read_text() == "Invoice creation"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Send bills", "Send invoices"),
        ("Send a bill", "Send an invoice"),
        ("Bill verification", "Verify invoice"),
        ("Approve POs", "Approve purchase orders"),
        ("Send bill of lading", "Send bill of lading"),
        ("Bill customer", "Bill customer"),
        ("Order processing", "Process order"),
        ("Deprovisioning of account", "Deprovision account"),
        ("Triage approval", "Triage approval"),
    ],
)
def test_the_glossary_guides_a_fix(save, old, new):
    verbs = '[glossary]\nverbs = ["process", "deprovision", "triage"]\n'
    terms = '[glossary.terms]\ninvoice = ["bill"]\n"purchase order" = ["PO"]'
    assert fixed(save, old, settings=save("team.toml", verbs + terms)) == [new]


def test_the_models_habit_of_capitals_is_kept(save):
    assert fixed(save, "Check Order", "Ship Goods", "Creation of invoice")[2] == "Create Invoice"
    assert fixed(save, "Check order", "Ship goods", "Invoice Creation")[2] == "Create invoice"


@pytest.mark.parametrize(
    ("declared", "codec", "mark", "other"),
    [
        ("UTF-8", "utf-8", "", "é😀"),
        ("UTF-8", "utf-8", "\ufeff", "é"),
        ("ISO-8859-1", "latin-1", "", "é"),
        ("windows-1252", "cp1252", "", "€"),
        ("UTF-16", "utf-16-le", "\ufeff", "é😀"),
        ("UTF-16", "utf-16-be", "\ufeff", "é"),
        ("Shift_JIS", "shift_jis", "", "請求"),
        ("ISO-2022-JP", "iso2022_jp", "", "請求"),
    ],
)
def test_every_other_byte_stays(save, declared, codec, mark, other):
    def model(label):
        elements = (
            f'<!-- {other} name="Creation of invoice" -->',
            '<startEvent id="s" name="Invoice created"/>',
            f"<task xmlns:x='urn:x' x:name='Creation of invoice' id='t'\n\tname = ' {label} ' />",
            f'<task id="u" name="{other}"/>',
        )
        return mark + bpmn(*elements, encoding=declared).replace("\n", "\r\n")

    path = save("a.bpmn", model("Creation of R&#38;D&#xA;invoice (&#8364;)"), codec)
    assert fix_labels(path).content == model("Create R&#38;D&#xA;invoice (&#8364;)").encode(codec)


@pytest.mark.parametrize(
    ("name", "model"),
    [
        ("a.epml", lambda label: epml(A=[f"&#xd;\n {label}\n"], B=[f"<![CDATA[{label}]]>"])),
        ("a.pnml", lambda label: pnml(label)),
        ("a.json", lambda label: signavio(shape("t", "Task", f"{label} (€)\n"))),
        ("a.ptml", '<ptml><processTree><manualTask id="t" name="{}"/></processTree></ptml>'.format),
        ("a.txt", "\ufeffPay invoice\r\n\r\n  {}\t\r\n".format),
    ],
)
def test_each_format_is_fixed_in_place(save, name, model):
    assert (
        fix_labels(save(name, model("Creation of note"))).content == model("Create note").encode()
    )


def test_a_label_with_a_comment_in_it_stays(save):
    text = epml(A=["Creation of <!-- a -->invoice"])
    fix = fix_labels(save("a.epml", text))
    assert fix.content == text.encode() and len(fix.left) == 1


def test_a_second_run_changes_nothing(save):
    words = "Order order check Check release of Creation Plan planning sent and - ( ) Manual by"
    label = st.lists(st.sampled_from(words.split()), min_size=1, max_size=4).map(" ".join)

    @given(st.lists(label, min_size=1, max_size=8))
    def check(labels):
        once = fixed(save, *labels)
        assert fixed(save, *once) == once

    check()


def test_nothing_is_written_unasked(cli, save):
    old, new = (bpmn(*tasks(label)) for label in ("Creation of invoice", "Create invoice"))
    path = save("a.bpmn", old)
    shown = cli("labels", "fix", path)
    assert shown.status == 0 and "\n-Creation of invoice\n+Create invoice\n" in shown.out
    assert cli("labels", "fix", path, "-o", path).status == 2
    assert cli("labels", "fix", path, "-o", "b.bpmn").status == 0
    assert (path.read_text(), path.with_name("b.bpmn").read_text()) == (old, new)
    assert cli("labels", "fix", path, "--write").status == 0
    assert path.read_text() == new


def test_a_waived_label_stays(cli, save):
    save("casecast.toml", '[[waiver]]\nlabel = "Creation of invoice"\nreason = "In a contract"')
    assert cli("labels", "fix", save("a.txt", "Creation of invoice")).out == ""


def test_a_log_is_not_rewritten(cli, save):
    done = cli("labels", "fix", save("a.csv", "case,activity\n1,Invoice creation\n"), "--write")
    assert done.status == 2 and "--verb-object" in done.err
