"""A BPMN file is drawn where its author put things."""

from xml.sax.saxutils import quoteattr

import pytest
from lxml import etree, html

import casecast as cc
from casecast.formats.bpmn_elements import MODEL
from casecast.report.svg import lines_within

NAME = '<b onclick="x">&amp; pay'
PROCESS = f"""
<collaboration id="all"><participant id="pool" name="Shop" processRef="p"/></collaboration>
<process id="p">
  <laneSet><lane id="lane" name="Clerk"/></laneSet>
  <startEvent id="s" name="Order in"/><task id="a" name="order"/>
  <subProcess id="sub" name="Payment"><task id="b" name={quoteattr(NAME)}/></subProcess>
  <boundaryEvent id="late" attachedToRef="a"><timerEventDefinition/></boundaryEvent>
  <endEvent id="e"/><textAnnotation id="note"><text>Mind this</text></textAnnotation>
  <sequenceFlow id="f1" sourceRef="s" targetRef="a"/>
  <sequenceFlow id="f2" name="next" sourceRef="a" targetRef="sub"/>
  <sequenceFlow id="f3" sourceRef="sub" targetRef="e"/>
  <sequenceFlow id="f4" sourceRef="late" targetRef="e"/>
</process>"""
BOXES = {
    "pool": (0, 0, 900, 400),
    "lane": (30, 0, 870, 400),
    "s": (800, 60, 36, 36),
    "a": (600, 40, 110, 80),
    "late": (640, 102, 36, 36),
    "sub": (200, 200, 300, 160),
    "b": (290, 240, 110, 80),
    "e": (100, 60, 36, 36),
    "note": (700, 300, 100, 30),
}
LOG = cc.EventLog.from_traces([["order", "order", NAME], [NAME, NAME]])


@pytest.fixture
def read(tmp_path):
    def read(*planes):
        shape = (
            '<BPMNShape bpmnElement="{}"><Bounds x="{}" y="{}" width="{}" height="{}"/></BPMNShape>'
        )
        drawing = "".join(
            '<BPMNDiagram xmlns="http://www.omg.org/spec/BPMN/20100524/DI"><BPMNPlane>'
            + "".join(shape.format(id, *box) for id, box in boxes.items())
            + "</BPMNPlane></BPMNDiagram>"
            for boxes in planes
        )
        path = tmp_path / "model.bpmn"
        path.write_text(f'<definitions xmlns="{MODEL}">{PROCESS}{drawing}</definitions>')
        return cc.read_model(path)

    return read


def groups(svg):
    return {group.get("data-element"): group for group in svg.iterfind(".//*[@data-element]")}


def texts(svg):
    return " ".join(text.text or "" for text in svg.iter("{*}text"))


def without(*ids):
    return {id: box for id, box in BOXES.items() if id not in ids}


@pytest.mark.parametrize("unit", [1, 0.4])
def test_shapes_stand_where_the_file_has_them(read, unit):
    model = read({id: [unit * number for number in box] for id, box in BOXES.items()})
    svg = etree.fromstring(cc.draw(model, counts=cc.observed_counts(LOG, model)))
    drawn = groups(svg)
    assert set(drawn) == set(BOXES)
    for id in ("pool", "lane", "a", "sub", "b"):
        box = [float(drawn[id][0].get(key)) for key in ("x", "y", "width", "height")]
        assert box == pytest.approx(BOXES[id])
    assert (drawn["late"][0].get("cx"), drawn["late"][0].get("cy")) == ("658.0", "120.0")
    for text in ("Shop", "Clerk", "Order in", "Payment", "Mind this", "next", "incl. 1 extra"):
        assert text in texts(svg)
    assert texts(drawn["b"]) == f"{NAME} 3"
    assert len(svg.findall(".//*[@class='edge']")) == 4  # though the file draws none


def test_the_page_marks_what_deviates(read, tmp_path):
    cc.write_check_report(cc.check(LOG, read(BOXES)), tmp_path / "check.html")
    page = html.parse(tmp_path / "check.html").getroot()
    order, pay = (groups(page)[id][0] for id in "ab")
    assert order.get("fill") == pay.get("fill") == "#ffa8a8"
    assert order.get("stroke-dasharray") and not pay.get("stroke-dasharray")
    assert page.find(".//*[@onclick]") is None


def test_the_page_says_which_pool_was_checked(tmp_path):
    pools = "".join(f'<process id="{n}"><task id="t{n}" name="{n}"/></process>' for n in "pq")
    path = tmp_path / "pools.bpmn"
    path.write_text(f'<definitions xmlns="{MODEL}">{pools}</definitions>')
    result = cc.check(cc.EventLog.from_traces(["q"]), cc.read_model(path))
    cc.write_check_report(result, tmp_path / "check.html")
    [notice] = html.parse(tmp_path / "check.html").getroot().find_class("notice")
    assert "the pool 'q'" in notice.text_content()


def test_a_collapsed_sub_process_shows_its_own_sheet_or_what_is_inside(read):
    model = read(without("b"), {"b": BOXES["b"]})
    assert float(groups(etree.fromstring(cc.draw(model)))["b"][0].get("y")) > 400
    model = read(without("b"))
    assert b"extra inside" in cc.draw(model, counts=cc.observed_counts(LOG, model))


@pytest.mark.parametrize(
    "planes",
    [
        [],
        [without("a")],
        [dict.fromkeys(BOXES, (0, 0, 100, 80))],
        [BOXES | {"a": ("NaN", 0, 100, 80)}],
        [BOXES | {"a": (0, 0, -100, "wide")}],
        [BOXES | {"e": (900_000, 0, 36, 36)}],
    ],
    ids=["none", "step left out", "heap", "NaN", "no size", "stray"],
)
def test_without_a_usable_layout_ours_is_used(read, planes):
    svg = etree.fromstring(cc.draw(read(*planes)))
    assert not groups(svg) and "order" in texts(svg)


def test_only_a_script_without_spaces_is_broken_inside_words():
    assert lines_within("Rechnungsprüfung heute", 4) == ["Rechnungsprüfung", "heute"]
    assert lines_within("請求書を確認する", 4.5) == ["請求書を", "確認する"]
