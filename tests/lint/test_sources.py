import pytest
from lint_support import bpmn, epml, json_lines, pnml, shape, signavio, tasks

from casecast.labels.sources import read_collection


def activities(path):
    collection = read_collection(path)
    assert collection.problems == []
    return [node[:4] for document in collection.documents for node in document.activities]


def test_every_type_of_bpmn_activity_is_read(save):
    kinds = "task userTask manualTask serviceTask scriptTask businessRuleTask sendTask receiveTask"
    kinds = [*kinds.split(), "callActivity", "subProcess", "transaction", "adHocSubProcess"]
    path = save("a.bpmn", bpmn(*(f'<{kind} id="{kind}" name="Check order"/>' for kind in kinds)))
    assert activities(path) == [("Orders", k, "Check order", n) for n, k in enumerate(kinds, 4)]


def test_lines_are_where_elements_start(save):
    text = bpmn(
        '<!-- <task id="old" name="Gone"/> -->',
        '<subProcess id="s"><documentation><![CDATA[<task name="No">]]></documentation>',
        '<task id="t"\n  name=" Check&#10;a > b "\n/></subProcess>',
    )
    for ending in ("\n", "\r\n", "\r"):
        path = save("a.bpmn", text.replace("\n", ending))
        assert activities(path) == [("Orders", "t", "Check\na > b", 6)]


def test_lines_past_65535(save):
    path = save("a.bpmn", bpmn("\n" * 70_000 + tasks("Check order")[0]))
    assert activities(path)[0][3] == 70_004


def test_epcs_in_one_file_reuse_ids(save):
    path = save("a.epml", epml(Sales=["Check order"], Billing=["Send invoice"]))
    assert activities(path) == [
        ("Sales", "1", "Check order", 3),
        ("Billing", "1", "Send invoice", 6),
    ]


def test_epcs_with_one_name_are_told_apart(save):
    text = epml(A=["Check order"], B=["Send invoice"]).replace('"B"', '"A"')
    assert [model for model, *_ in activities(save("a.epml", text))] == ["A #0", "A #1"]


def test_a_function_takes_the_name_of_its_definition(save):
    definition = '<definitions><definition defId="7"><name>Pay</name></definition></definitions>'
    text = f'<epml>{definition}<epc name="A"><function id="1" defRef="7"/></epc></epml>'
    assert activities(save("a.epml", text)) == [("A", "1", "Pay", 1)]


def test_silent_and_routing_transitions_are_no_activities(save):
    silent = '</name><toolspecific tool="ProM" version="6.4" activity="$invisible$"/>'
    text = pnml("tau", "t2", "Check order").replace("</name>", silent, 1)
    assert activities(save("a.pnml", text)) == [("n", "t3", "Check order", 4)]


def test_an_activity_may_be_its_own_id(save):
    labels = ["Check order", "decide", "O_SENT", "Send reminder 2"]
    text = pnml(*labels)
    for number, label in enumerate(labels, 1):
        text = text.replace(f'id="t{number}"', f'id="{label}"')
    assert [label for _, _, label, _ in activities(save("a.pnml", text))] == labels


def test_signavio_shapes_are_found_in_lanes(save):
    lane = shape("l", "Lane", "Clerk", inside=[shape("t", "Task", 'Check "café"\norder')])
    text = signavio(shape("p", "Pool", "Shop", inside=[lane]), indent=1)
    line = text[: text.index("Check")].count("\n") + 1
    assert activities(save("a.json", text)) == [("Orders", "t", 'Check "café"\norder', line)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_list_has_a_label_a_line(save, encoding):
    path = save("a.txt", " Check café \r\n\r\nPay\rShip", encoding)
    assert [(a[2], a[3]) for a in activities(path)] == [("Check café", 1), ("Pay", 3), ("Ship", 4)]


def test_a_list_in_another_encoding_needs_the_option(cli, save):
    path = save("a.txt", "Pay\nCheck café", "cp1252")
    refused = cli("labels", "parse", path)
    assert refused.status == 2 and "line 2" in refused.err and "--encoding" in refused.err
    assert "Check café" in cli("labels", "parse", path, "--encoding", "cp1252").out


def test_parse_takes_labels_models_and_logs(cli, save):
    model = save("a.bpmn", bpmn('<startEvent id="s" name="Order in"/>', *tasks("Check order", "")))
    log = save("a.csv", "case,step\n1,Send invoice\n2,Send invoice\n")
    done = cli("labels", "parse", "Approve/reject loan", model, log, "--activity", "step", "--json")
    assert [(row["action"], row.get("id")) for row in json_lines(done.out)] == [
        ("approve", None),
        ("check", "t1"),
        ("send", "Send invoice"),
    ]


@pytest.mark.parametrize("command", ["parse", "lint", "fix"])
def test_a_missing_file_is_an_error(cli, command):
    done = cli("labels", command, "my model.bpmn")
    assert done.status == 2 and "my model.bpmn does not exist" in done.err


def test_an_order_may_end_like_a_files_name(cli):
    done = cli("labels", "parse", "Upload report.csv", "--json")
    assert done.status == 0 and '"upload"' in done.out and "No file is called" in done.err
    assert cli("labels", "parse", "logs/Upload report.csv").status == 2


def test_a_folder_gives_only_files_with_labels(save):
    model = bpmn(*tasks("Check order"))
    for name in ("m/a.BPMN", "m/deep/b.xml", "m/.git/c.bpmn", "m/node_modules/d.bpmn"):
        save(name, model)
    for name, text in {"package.json": "{}", "pom.xml": "<project/>", "README.txt": "Hi"}.items():
        save(f"m/{name}", text)
    save("m/prices.csv", "item,price\npen,2\n")
    collection = read_collection(["m", "m/a.BPMN"])
    assert [document.path.name for document in collection.documents] == ["a.BPMN", "b.xml"]
    assert collection.problems == [] and len(collection.skipped) == 1


@pytest.mark.parametrize(
    ("name", "text", "line"),
    [
        ("b.bpmn", bpmn('<task id="t" name="R&D"/>'), 4),
        ("b.bpmn", "\n<html/>", 2),
        ("b.json", '{"childShapes": [\n,]}', 2),
        ("b.json", '{"childShapes": [3]}', 1),
        ("b.txt", "Pay\n" + "x" * 200_000, 2),
    ],
    ids=["xml", "other xml", "json", "other json", "long label"],
)
def test_a_broken_file_is_reported_and_the_rest_are_linted(cli, save, name, text, line):
    broken = save(f"m/{name}", text)
    save("m/c.bpmn", bpmn(*tasks("Creation of invoice")))
    done = cli("labels", "lint", "m", "--json")
    assert done.status == 2 and f"{broken}, line {line}" in done.err
    assert [row["suggestion"] for row in json_lines(done.out)] == ["Create invoice"]


def test_an_empty_folder_is_an_error(cli, save):
    save("m/notes.md", "")
    assert cli("labels", "lint", "m").status == 2
