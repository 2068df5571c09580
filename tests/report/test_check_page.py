"""From a deviation to its cases."""

from dataclasses import replace

import polars as pl
from lxml import html
from model_support import AWKWARD_NAMES

import casecast as cc
from casecast.formats.table_output import read_table
from casecast.models.tree import Operator, leaf, node

MODEL = node(Operator.SEQUENCE, leaf("order"), leaf("pay"), leaf("ship"))
LOG = cc.EventLog.from_traces(
    [["order", "ship"]] * 700 + [["order"]] * 900 + [["order", "pay", "pay", "ship"]] * 2
)


def test_a_deviation_opens_all_its_cases(visit, tmp_path):
    ids = pl.Series("case", ["=1+1", '</script><b>"x"', *LOG.case_ids[2:]])
    path = tmp_path / "check.html"
    cc.write_check_report(cc.check(replace(LOG, case_ids=ids), MODEL), path, show_cases=True)
    page = visit(path)
    assert (
        "900 fit so far, and may still be running. The commonest deviation is that pay is missing"
        in page.inner_text(".lead")
    )
    page.locator("#deviations").get_by_text("Show cases").first.click()
    assert page.inner_text(".chosen").split() == ["Case", "=1+1", "order", "missing", "pay", "ship"]
    page.get_by_text("Show more (200 left)").click()
    assert page.locator(".ids .id").all_inner_texts() == ids[:700].to_list()
    with page.expect_download() as download:
        page.get_by_text("Save as CSV").click()
    download.value.save_as(tmp_path / "cases.csv")
    assert read_table(tmp_path / "cases.csv")["case"].to_list() == ids[:700].to_list()
    assert "'=1+1" in (tmp_path / "cases.csv").read_text()
    page.fill("dialog input", "70")
    assert page.locator(".ids .id").all_inner_texts()[:2] == ["70", "170"]
    page.get_by_role("button", name="Close").click()
    page.locator("#if-finished").get_by_text("Show cases").first.click()
    assert (page.inner_text("dialog output"), page.inner_text(".id")) == ("900 cases", "701")

    pay, ship = (page.locator(".transition", has_text=name) for name in ("pay", "ship"))
    assert pay.locator('[fill="#ffe3e3"][stroke-dasharray]').count() == 1
    assert ship.locator("[stroke-dasharray]").count() == 0


def test_names_stay_text_in_the_list(visit, tmp_path):
    path = tmp_path / "check.html"
    result = cc.check(cc.EventLog.from_traces([AWKWARD_NAMES]), MODEL)
    cc.write_check_report(result, path, show_cases=True)
    page = visit(path)
    page.get_by_text("Show cases").first.click()
    assert page.locator(".chosen .extra").count() == len(AWKWARD_NAMES)
    assert page.locator(".chosen bdi *").count() == 0


def test_the_page_says_how_to_get_the_cases_and_why_names_differ(tmp_path):
    result = cc.check(cc.EventLog.from_traces([["Order", "pay", "ship"]]), MODEL)
    cc.write_check_report(result, tmp_path / "check.html", command=["check"])
    page = html.parse(tmp_path / "check.html").getroot()
    assert "--show-cases" in page.get_element_by_id("no-cases").text_content()
    assert "'order' where the log has 'Order'" in page.find_class("notice")[0].text_content()
