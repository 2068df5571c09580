"""The pages in headless Chromium."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from lint_support import epml
from model_support import AWKWARD_NAMES

import casecast as cc
from casecast.labels.lint.linter import lint_labels, lint_names
from casecast.models.tree import Operator, leaf, node
from casecast.report import forecast_page
from casecast.report.check_page import write_check_report
from casecast.report.comparison_page import write_comparison_report
from casecast.report.forecast_page import write_forecast_report
from casecast.report.lint_page import write_lint_report
from casecast.support.wording import percent

PHONE = {"viewport": {"width": 360, "height": 740}, "color_scheme": "dark"}


def shown(page, selector):
    """Text as it is laid out, so collapsed spaces would show."""
    return page.locator(selector).all_inner_texts()


def step(page, activity):
    page.locator(".forecasts").get_by_role("button", name=activity, exact=True).click()


def marked_places(page):
    """The places that lie under the explorer's tokens."""
    return page.evaluate(
        """() => [...document.querySelectorAll(".token")].map((token) => {
            const { e: x, f: y } = token.transform.baseVal[0].matrix;
            const near = (ring) => Math.hypot(ring.cx.baseVal.value - x, ring.cy.baseVal.value - y);
            const rings = [...document.querySelectorAll(".explorer .place ellipse")];
            return +rings.find((ring) => near(ring) < 1).parentNode.dataset.id.split("-").at(-1);
        })"""
    )


def test_the_explorer_follows_a_whole_case(visit, report, comparison, orders):
    page, variants = visit(report), orders.variants
    trace = [orders.activities[code] for code in variants.trace(variants.counts.argmax())]
    akom, net = comparison.predictor("akom"), comparison.predictor("imf20").net_
    case = cc.EventLog.from_traces([trace]).recode(akom.activities_)
    expected = akom.predict(case, case.rows())
    column = page.locator(".forecasts th:visible").all_inner_texts().index("akom")
    for position, activity in enumerate(trace):
        marking = cc.align_prefix(net, trace[:position]).marking
        assert sorted(marked_places(page)) == [place for place, n in enumerate(marking) if n]
        row = page.locator(".forecasts tr", has=page.get_by_text(activity, exact=True))
        chance = expected[position, akom.activities_.index(activity)]
        assert row.locator("td").nth(column).inner_text() in map(
            percent, (chance, min(chance + 0.001, 1), chance - 0.001)
        )
        step(page, activity)
    assert shown(page, ".path bdi") == trace
    step(page, "End of the case")
    assert marked_places(page) == [place for place, tokens in enumerate(net.final) if tokens]
    assert f"has {variants.counts.max()} cases like it" in page.inner_text(".status")
    page.get_by_role("button", name="Restart").click()
    assert shown(page, ".path bdi") == []


def test_the_explorer_marks_the_automatons_box(visit, tmp_path):
    log = cc.EventLog.from_traces([["web", "pack", "post"], ["phone", "pack", "courier"]] * 50)
    cc.write_comparison_report(cc.compare(log, "automaton", repeats=1), tmp_path / "page.html")
    page, boxes = visit(tmp_path / "page.html"), set()
    for first, last in (("web", "post"), ("phone", "courier")):
        step(page, first)
        step(page, "pack")
        assert shown(page, ".forecasts .top") == ["99%"]
        assert shown(page, ".forecasts tbody bdi")[0] == last
        assert shown(page, ".explorer .symbols span:visible") == ["a token: where the case stands"]
        token = page.locator(".explorer .token circle").bounding_box()
        for name in page.locator(".explorer .node text", has_text="pack").all():
            assert name.is_visible()
            box = name.locator("..").bounding_box()
            corner = box["x"] + box["width"], box["y"]
            if abs(complex(*corner) - complex(token["x"], token["y"])) < 1.2 * token["width"]:
                boxes.add(corner)
        page.get_by_role("button", name="Restart").click()
    assert len(boxes) == 2


def test_the_explorer_says_when_a_path_leaves_it(visit, report, orders):
    page, first = visit(report), {trace[0] for trace in orders.traces()}
    page.select_option(".any", label=min({*orders.activities} - first))
    assert "leaves the prefixes" in page.inner_text(".status")
    assert "No case in the log took it" in page.inner_text(".status")
    assert page.is_hidden(".forecasts") and not marked_places(page)
    page.get_by_role("button", name="Back").click()
    assert "markov1" not in shown(page, ".forecasts th:visible")
    page.check(".all")
    assert "markov1" in shown(page, ".forecasts th:visible")


def test_the_explorer_takes_one_step_at_a_time(visit, report):
    page = visit(report)
    page.locator(".forecasts tbody button").first.dblclick()
    assert len(shown(page, ".path bdi")) == 1
    page.focus(".any")
    for key in ("ArrowDown", "ArrowDown"):
        page.keyboard.press(key)
    assert len(shown(page, ".path bdi")) == 1 and page.is_visible(".add")
    page.keyboard.press("Enter")
    assert shown(page, ".path bdi")[1:] == page.locator(".any option").all_text_contents()[2:3]


def test_models_switch_and_zoom(visit, report):
    page = visit(report)
    page.get_by_role("tab", name="flower").click()
    assert page.is_hidden("#log0-net0") and page.is_visible("#log0-net1")
    panel = page.get_by_role("tabpanel", name="flower")
    widths = []
    for button in ("Fit", "Zoom in", "Fit"):
        panel.get_by_role("button", name=button).click()
        widths.append(page.locator("#log0-net1").bounding_box()["width"])
    assert widths == pytest.approx([widths[0], 1.6 * widths[0], widths[0]], rel=0.02)


def test_the_page_fits_a_phone_and_goes_dark(visit, report):
    page = visit(report, **PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    paper, ink, chart_ink = page.evaluate(
        """[getComputedStyle(document.body).backgroundColor, getComputedStyle(document.body).color,
            getComputedStyle([...document.querySelectorAll(".chart text")]
                .find((text) => text.textContent === "akom")).fill]"""
    )
    red = [int(colour[4:].split(",")[0]) for colour in (paper, ink)]
    assert red[0] < 50 and red[1] > 200 and chart_ink == ink


def test_names_show_as_typed_in_a_comparison(visit, awkward, tmp_path):
    own = "$\\x$ <b>{{m}}</b>"
    logs = {"</title><i>a": awkward, "b": awkward}
    result = cc.compare(logs, {"im": "im", own: "markov1"}, repeats=1)
    write_comparison_report(result, tmp_path / "a.html", command=AWKWARD_NAMES)
    page = visit(tmp_path / "a.html", **PHONE)
    assert set(shown(page, "#log0-activities td > bdi")) >= set(AWKWARD_NAMES)
    assert own in page.locator("#log0-ranking .chart text").all_text_contents()
    boxes = page.locator("#log0-net0 .transition").all()
    lines = [" ".join(box.locator("text").all_text_contents()[:-1]) for box in boxes]
    assert {line.replace("\xa0", " ") for line in lines} >= set(AWKWARD_NAMES)
    page.get_by_role("tab", name="b", exact=True).click()
    page.locator("#log1-explorer .forecasts").get_by_role("button", name="start").click()
    assert set(shown(page, "#log1-explorer .forecasts bdi")) >= set(AWKWARD_NAMES)
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_the_check_page_shows_each_deviation(visit, awkward, tmp_path):
    model = node(Operator.SEQUENCE, leaf("start"), leaf(AWKWARD_NAMES[0]), leaf("stop"))
    write_check_report(cc.check(awkward, model), tmp_path / "a.html")
    page = visit(tmp_path / "a.html")
    assert "10 of 95 cases (11%) follow the model exactly" in page.inner_text(".lead")
    assert f"{AWKWARD_NAMES[0]} is missing (85 cases)" in page.inner_text(".lead")
    assert set(shown(page, ".steps .extra bdi")) == set(AWKWARD_NAMES[1:])
    dashed = """[...document.querySelectorAll(".transition path")]
        .map((box) => getComputedStyle(box).strokeDasharray !== "none")"""
    assert page.evaluate(dashed) == [False, True, False]


@pytest.fixture(scope="module")
def table(orders):
    """A morning's list with every column."""
    names = [*AWKWARD_NAMES, *(f"order {number}" for number in range(len(AWKWARD_NAMES), 300))]
    log = replace(orders, case_ids=pl.Series("case", names))
    asked = {"risk_of": "Send payment reminder", "deadline": "20d", "keep": "amount,org:resource"}
    asked |= dict.fromkeys(("all_cases", "remaining_time", "path", "reasons"), True)
    return cc.train(log, "context").predict(log.take(np.arange(60)), **asked)


def test_the_morning_list_sorts_and_searches(visit, table, tmp_path):
    write_forecast_report(table, tmp_path / "a.html", facts={"Risk of": "</script>"})
    page, cases = visit(tmp_path / "a.html"), "td.id:visible"
    assert shown(page, cases) == table["case"].to_list()
    page.get_by_role("button", name="Idle days").click()
    assert shown(page, cases) == table.sort("idle_days", maintain_order=True)["case"].to_list()
    page.get_by_role("searchbox").fill("</SCRIPT>")
    assert shown(page, cases) == ["</script>"]


def test_the_search_finds_an_id_and_knows_the_cases_past_the_page(visit, tmp_path, monkeypatch):
    monkeypatch.setattr(forecast_page, "MAX_LISTED_CASES", 120)
    cases = range(2_500)
    frame = pl.DataFrame({"case": list(map(str, cases)), "position": 1, "risk": 0.25})
    table = frame.with_columns(due=pl.lit("2025-10-10"), end=1.0)
    write_forecast_report(table, tmp_path / "a.html", ranked=12_001, notes=["Never saw <b>."])
    page = visit(tmp_path / "a.html")
    assert "the first 2,500 of 12,001 cases" in page.inner_text("header")
    assert shown(page, ".notes li") == ["Never saw <b>."]
    for typed, ids, remark in (
        ("10", ["10"], "1 of 120"),
        ("2025", [], "Case 2025 is number 2,026, with a risk of 25%"),
        ("7777", [], "The other 11,881 are not searched"),
    ):
        page.get_by_role("searchbox").fill(typed)
        assert shown(page, "td.id:visible") == ids
        assert remark in page.inner_text("output")


def test_every_column_of_the_list_fits_a_screen_and_a_sheet(visit, table, tmp_path):
    write_forecast_report(table, tmp_path / "a.html")
    page = visit(tmp_path / "a.html")
    for media, width in (("screen", 1_280), ("print", 1_040)):  # A4 on its side, less margins
        page.emulate_media(media=media)
        page.set_viewport_size({"width": width, "height": 700})
        assert page.locator(".cases .scroll").evaluate("box => box.scrollWidth <= box.clientWidth")


def test_the_lint_page_lists_each_finding(visit, tmp_path):
    result = lint_names(["Check order", "Creation of invoice", *AWKWARD_NAMES], strict=True)
    write_lint_report(result, tmp_path / "a.html")
    page = visit(tmp_path / "a.html")
    labels = shown(page, "section:has(h2:text-is('Findings')) td:first-child")
    assert labels == [finding.label or "the whole file" for finding in result.findings]
    assert "</script>" in labels
    assert "create invoice" in map(str.lower, shown(page, ".better"))


def test_the_lint_page_is_searched_and_narrowed(visit, tmp_path):
    path = tmp_path / "a.epml"
    path.write_text(epml(A=["Invoice&#xd;\ncreation", "Handle claim"], B=["Handle order", ""]))
    write_lint_report(lint_labels(path), tmp_path / "a.html")
    page, rows = visit(tmp_path / "a.html"), "section:has(h2:text-is('Findings')) tbody tr:visible"
    page.get_by_role("searchbox").fill("invoice creation")
    (row,) = shown(page, rows)
    assert "warning" in row and "id 1" in row
    page.get_by_role("searchbox").fill("")
    page.get_by_label("Model").select_option("B")
    page.get_by_label("Rule").select_option("vague-verb")
    assert shown(page, f"{rows} td:first-child") == ["Handle order"]


def test_the_lint_page_tells_models_of_one_name_apart(visit, tmp_path):
    for name in ("claim", "order"):
        (tmp_path / f"{name}.epml").write_text(epml(A=[f"Handle {name}"]))
    write_lint_report(lint_labels(tmp_path), tmp_path / "a.html")
    page = visit(tmp_path / "a.html")
    page.get_by_label("Model").select_option(f"A in {tmp_path / 'order.epml'}")
    rows = "section:has(h2:text-is('Findings')) tbody tr:visible"
    assert shown(page, f"{rows} td:first-child") == ["Handle order"]


def test_a_zoomed_explorer_follows_the_token(visit, tmp_path):
    trace = [f"step {number}" for number in range(12)]
    result = cc.compare(cc.EventLog.from_traces([trace] * 4), "im", repeats=1)
    write_comparison_report(result, tmp_path / "page.html")
    page = visit(tmp_path / "page.html")
    for _ in range(4):
        page.click(".explorer [data-zoom=in]")
    step(page, trace[0])
    box, token = (
        page.locator(f".explorer {part}").bounding_box() for part in (".canvas", ".token")
    )
    assert box["x"] < token["x"] < box["x"] + box["width"]


def test_the_map_has_a_slider_and_a_switch(visit, orders, tmp_path):
    result = cc.explore(orders)
    cc.write_explore_report(result, tmp_path / "a.html")
    page = visit(tmp_path / "a.html")

    def texts(kind):
        return [text.strip() for text in page.locator(f".map .{kind} text").all_text_contents()]

    busiest = f"{result.activities['events'][0]:,}"
    usual = page.locator(".map .node").count()
    assert busiest in texts("node") and usual <= 17
    page.get_by_label("How long").check()
    assert busiest not in texts("node") and any("days" in text for text in texts("edge"))
    page.get_by_label("Detail").fill("0")
    assert page.locator(".map .node").count() == 8 < usual
    assert any(text.endswith(("hours", "days")) for text in texts("edge"))
