"""Diagrams on screen and pages on paper, in headless Chromium."""

import re
from dataclasses import replace

import pytest

import casecast as cc
from casecast.models.bpmn import Bpmn, Flow, Kind, Node
from casecast.models.tree import TAU, Operator, leaf, node

# Ten optional steps side by side, twelve times over: too large for one screen or one sheet.
STEPS = [[f"Check part {column}.{row}" for row in range(10)] for column in range(12)]
A4 = {"portrait": 718, "landscape": 1_046}  # pixels between the margins

FONT_PIXELS = """(root) => {
    const walk = document.createTreeWalker(root, NodeFilter.SHOW_TEXT), sizes = [];
    while (walk.nextNode()) {
        const holder = walk.currentNode.parentElement;
        if (!walk.currentNode.data.trim() || !holder.checkVisibility()) continue;
        const { a, b } = holder.getScreenCTM?.() ?? { a: 1, b: 0 };
        sizes.push(parseFloat(getComputedStyle(holder).fontSize) * Math.hypot(a, b));
    }
    return Math.min(...sizes);
}"""
CLIPPED_CELLS = """() => [...document.querySelectorAll("th, td")].filter((cell) => {
    const edge = Math.min(innerWidth, cell.closest(".scroll").getBoundingClientRect().right);
    return cell.getBoundingClientRect().right > edge + 1 || cell.scrollWidth > cell.clientWidth + 1;
}).map((cell) => cell.textContent)"""
NAMES_ON_SHEETS = """() => [...document.querySelectorAll(".sheet .transition")].filter((box) => {
    const [own, sheet] = [box, box.closest("svg")].map((part) => part.getBoundingClientRect());
    return own.left >= sheet.left && own.right <= sheet.right
        && own.top >= sheet.top && own.bottom <= sheet.bottom;
}).map((box) => [...box.querySelectorAll("text")].map((text) => text.textContent).join(" "))"""


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    choices = (node(Operator.CHOICE, *map(leaf, names), TAU) for names in STEPS)
    log = cc.EventLog.from_traces(zip(*STEPS, strict=True))
    path = tmp_path_factory.mktemp("large") / "check.html"
    cc.write_check_report(cc.check(log, node(Operator.SEQUENCE, *choices).to_net()), path)
    return path


@pytest.fixture(scope="module")
def two_logs(orders, tmp_path_factory):
    logs = {"orders": orders, "visits": cc.EventLog.from_traces([["come", "go"]] * 40)}
    methods = {"a method of our own with a long name": "markov1", "imf20": "imf20"}
    path = tmp_path_factory.mktemp("two") / "comparison.html"
    cc.write_comparison_report(cc.compare(logs, methods, repeats=1), path)
    return path


def on_paper(page, side):
    page.emulate_media(media="print")
    page.set_viewport_size({"width": A4[side], "height": 700})
    page.wait_for_selector(".sheet")


def shows_start(page):
    box, start = (page.locator(part).bounding_box() for part in (".canvas", ".start"))
    sides = ("x", "width"), ("y", "height")
    return all(0 < start[at] - box[at] < box[size] for at, size in sides)


def test_a_large_diagram_opens_legible_at_its_start(visit, large):
    page = visit(large)
    assert page.locator(".canvas").evaluate(FONT_PIXELS) >= 9 and shows_start(page)
    page.get_by_role("button", name="Fit").click()
    assert page.locator(".canvas").evaluate("box => box.scrollWidth <= box.clientWidth")
    for _ in range(4):
        page.get_by_role("button", name="Zoom in").click()
    assert shows_start(page)
    page.locator(".canvas").evaluate("box => box.scrollTo(1e5, 1e5)")
    assert not shows_start(page)
    page.dispatch_event(".viewer", "redraw")
    assert shows_start(page)
    assert "silent step" in page.inner_text(".symbols")


def test_full_screen_fills_the_window_until_escape(visit, large):
    page = visit(large, viewport={"width": 900, "height": 700})
    page.get_by_role("button", name="Full screen").click()
    assert page.locator(".viewer").bounding_box() == {"x": 0, "y": 0, "width": 900, "height": 700}
    page.keyboard.press("Escape")
    page.wait_for_selector(".viewer:not(.full)")


def test_a_zoomed_diagram_prints_whole_and_legible(visit, large):
    page = visit(large)
    page.get_by_role("button", name="Zoom in").click()
    on_paper(page, "landscape")
    assert page.locator(".sheet").count() > 1 and page.is_hidden(".canvas")
    assert page.locator("body").evaluate(FONT_PIXELS) * 0.75 >= 5.99
    printed = {re.match(r"Check part \S+|", text)[0] for text in page.evaluate(NAMES_ON_SHEETS)}
    assert printed >= {name for names in STEPS for name in names}


def test_every_log_prints_with_no_cell_clipped(visit, two_logs):
    page = visit(two_logs)
    sizes = re.findall(rb"/MediaBox \[0 0 ([\d.]+) ([\d.]+)\]", page.pdf(format="A4"))
    assert sum(float(width) > float(height) for width, height in sizes) == 2  # the two nets
    assert not page.locator(".sheet").count()
    on_paper(page, "portrait")
    assert page.is_visible("#log0-ranking") and page.is_visible("#log1-ranking")
    assert page.is_visible("#log1 details table")
    assert page.evaluate(CLIPPED_CELLS) == []
    for part in page.locator("section:not(.tabs, .explorer)").all():
        assert part.evaluate(FONT_PIXELS) * 0.75 >= 6.5


def test_the_address_of_a_section_keeps_the_log(visit, two_logs):
    page = visit(two_logs)
    page.get_by_role("tab", name="visits").click()
    for link in ("Activities", "This run"):
        page.locator("#log1 nav").get_by_role("link", name=link).click()
        address = page.url
        page.goto("about:blank")
        page.goto(address)
        assert page.is_hidden("#log0") and page.inner_text("#log1 nav b") == "visits"
        heading = page.get_by_role("heading", name=link).bounding_box()
        assert 0 <= heading["y"] < page.viewport_size["height"]
    page.evaluate("location.hash = 'log0-ranking'")
    page.wait_for_selector("#log0-ranking")


def test_names_outside_shapes_show_in_the_dark_and_keep_their_direction(visit, tmp_path):
    task = Node("a", Kind.TASK, "אישור הזמנות SAP מספר 12")
    ends = Node("s", Kind.START, "Ordered"), Node("e", Kind.END)
    nodes = (*ends, Node("g", Kind.XOR, "In stock?"), task, replace(task, id="b", name="Buy"))
    flows = [Flow("s", "g"), Flow("g", "a", "yes"), Flow("g", "b"), Flow("a", "e"), Flow("b", "e")]
    result = cc.check(cc.EventLog.from_traces([["Buy"]]), Bpmn(nodes, tuple(flows)))
    cc.write_check_report(result, tmp_path / "a.html")
    page = visit(tmp_path / "a.html", color_scheme="dark")
    ink = page.evaluate("getComputedStyle(document.body).color")
    for name, is_outside in (("In stock?", True), ("Ordered", True), ("yes", True), ("Buy", False)):
        text = page.locator(".canvas text", has_text=name)
        assert (text.evaluate("text => getComputedStyle(text).fill") == ink) == is_outside
    sap, number = page.locator(".canvas text", has_text="SAP").evaluate(
        """(text) => ["SAP", "12"].map((word) =>
            text.getStartPositionOfChar(text.textContent.indexOf(word) + 1).x)"""
    )
    hebrew = page.locator(".canvas text", has_text="SAP").evaluate(
        "(text) => text.getStartPositionOfChar(text.textContent.indexOf('מ') + 1).x"
    )
    assert sap > hebrew > number
