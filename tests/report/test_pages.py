"""What the pages say, and what they keep to themselves."""

import json
import shlex
from collections import Counter
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from lxml import html

import casecast as cc
from casecast.errors import UsageError
from casecast.models.petri import NetBuilder
from casecast.models.tree import Operator, leaf, node
from casecast.predictors.markov import MarkovPredictor
from casecast.report import explorer, pictures
from casecast.report.check_page import write_check_report
from casecast.report.comparison_page import write_comparison_report
from casecast.report.forecast_page import write_forecast_report
from casecast.report.remarks import remarks

PAYMENTS = cc.EventLog.from_traces([["order", "pay"], ["order", "remind", "pay"]] * 20)


def text(page, kind):
    return [" ".join(part.text_content().split()) for part in page.find_class(kind)]


def walked(page):
    return json.loads(page.find(".//script[@type='application/json']").text)


@pytest.fixture
def written(tmp_path):
    def write(result, how=write_comparison_report, **options):
        how(result, tmp_path / "page.html", **options)
        return html.parse(tmp_path / "page.html").getroot()

    return write


def test_the_answer_prices_readability(written):
    # What comes last depends on what came first, which a process tree cannot say.
    log = cc.EventLog.from_traces([["a", "x", "y", "c"], ["b", "x", "y", "d"]] * 50)
    result = cc.compare(log, "flower,im,akom", repeats=1)
    briers = dict(result.table["method", "brier"].rows())
    price = f"{briers['im'] / briers['akom'] - 1:.0%} more error"
    assert text(written(result), "headline") == ["akom", "im", price]


@pytest.mark.parametrize(
    ("methods", "price"), [("im,flower", "Nothing"), ("markov1,im", "Nothing measurable")]
)
def test_readability_can_be_free(written, methods, price):
    log = cc.EventLog.from_traces([["order", "pay"]] * 10)
    assert text(written(cc.compare(log, methods, repeats=1)), "headline")[1:] == ["im", price]


def test_the_command_can_be_pasted(report):
    assert text(html.parse(report).getroot(), "command") == ["casecast compare 'my orders.csv'"]


def test_fitness_and_precision_are_those_of_the_test_cases(report, comparison, orders):
    test = orders.take(comparison.design.split_of(orders, 0).test)
    checked = cc.check(test, comparison.predictor("imf20").net_)
    scores = text(html.parse(report).getroot(), "scores")[0]
    assert f"Fitness{checked.fitness:.3f} Precision{checked.precision:.3f}" in scores


def test_findings_stand_beside_their_activities(written):
    log = cc.EventLog.from_traces([["Check order", "Creation of invoice"]] * 4)
    page = written(cc.compare(log, "markov1", repeats=1))
    rows = page.get_element_by_id("log0-activities").findall(".//tbody/tr")
    assert [(text(r, "action"), text(r, "object"), text(r, "better")) for r in rows] == [
        (["Check"], ["order"], []),
        (["Creation"], ["invoice"], ["Create invoice"]),
    ]
    assert text(page, "headline") == ["markov1", "None was scored"]
    assert eval(text(page, "command")[0], {"casecast": cc, "log": log}).design.repeats == 1


def test_a_model_that_may_have_seen_the_test_cases_is_not_recommended(written):
    page = written(cc.compare(PAYMENTS, "flower", net=cc.discover_inductive(PAYMENTS), repeats=1))
    assert text(page, "headline")[0] == "flower"
    assert "scored better, but may have seen the test cases" in text(page, "card")[0]


class Quoting:
    def fit(self, log):
        raise ValueError(f"bad case {log.case_ids[0]}")

    predict = fit


class NeedsTimes:
    def fit(self, log):
        self.outcomes = len(log.activities) + 1
        return self

    def predict(self, log, rows):
        log.times.max()
        return np.full((len(rows.case), self.outcomes), 1 / self.outcomes)


def test_case_ids_and_attribute_values_stay_out_unless_asked_for(written, orders):
    secrets = [f"secret-{number}" for number in range(len(orders))]
    log = replace(
        orders,
        case_ids=pl.Series("case", secrets),
        case_attributes=pl.DataFrame({"customer": secrets}),
        event_attributes=pl.DataFrame({"resource": ["secret"] * len(orders.codes)}),
        notes=("Case secret-1 is out of order.",),
    )
    compared = cc.compare(log, ["imf50", Quoting(), NeedsTimes()], repeats=1)
    checked = cc.check(log, cc.discover_inductive(log, noise=0.5))
    for result, how in ((checked, write_check_report), (compared, write_comparison_report)):
        assert b"secret" in html.tostring(written(result, how, show_cases=True))
        assert b"secret" not in html.tostring(page := written(result, how))
    assert walked(page)["methods"] == ["imf50"]
    assert "NeedsTimes" in text(page, "explorer")[0].partition("Not shown")[2]


@pytest.mark.parametrize("control_flow_only", [False, True])
def test_a_resumed_comparison_has_the_same_models_and_forecasts(
    control_flow_only, written, tmp_path
):
    options = {"results": tmp_path / "runs.csv", "control_flow_only": control_flow_only}
    first, again = (
        cc.compare(PAYMENTS, "im,im-uniform,akom", folds=2, **options) for _ in range(2)
    )
    assert again.resumed == 6
    assert walked(written(again)) == walked(written(first))


def test_a_comparison_without_a_score_still_has_a_page(written):
    page = written(cc.compare(PAYMENTS, [Quoting()], repeats=1))
    assert text(page, "lead") == ["No method gave a score."]


def test_the_page_of_a_command_names_options_by_their_flags(written, monkeypatch):
    def fail(*_):
        raise UsageError("Raise `max_states`.")

    monkeypatch.setattr(MarkovPredictor, "fit", fail)
    result = cc.compare(PAYMENTS, "markov1", repeats=1)
    assert "Raise --max-states." in text(written(result, command=["compare"]), "remarks")[0]
    assert "Raise `max_states`." in text(written(result), "remarks")[0]


def test_a_net_too_large_to_draw_keeps_its_scores(written, monkeypatch):
    monkeypatch.setattr(pictures, "MAX_PAGE_ELEMENTS", 3)
    page = written(cc.compare(PAYMENTS, "im", repeats=1))
    assert "past the limit of 3" in text(page, "notice")[0]
    assert "Fitness1.000" in text(page, "scores")[0]


def test_the_explorer_holds_the_commonest_prefixes(orders, monkeypatch):
    monkeypatch.setattr(explorer, "MAX_PREFIXES", 40)
    data = explorer.explorer_data(orders, orders.activities, {}, [], show_cases=True)
    traces = dict(zip(orders.case_ids, orders.traces(), strict=True))
    counts = Counter(trace[:n] for trace in traces.values() for n in range(len(trace) + 1))
    found, pending = {}, [((), 0)]
    for prefix, number in pending:
        entry = data["nodes"][number]
        found[prefix] = entry["cases"]
        assert traces[entry["example"]][: len(prefix)] == prefix
        assert sum(step[1] for step in entry["steps"]) + entry["other"][0] == entry["cases"]
        onward = (step for step in entry["steps"] if step[2] is not None)
        pending += [((*prefix, data["activities"][step[0]]), step[2]) for step in onward]
    assert len(found) == 40 and found.items() <= counts.items()
    assert sorted(found.values())[-20:] == sorted(counts.values())[-20:]


def test_a_net_that_cannot_finish_is_explained(written):
    builder = NetBuilder()
    start, middle, end = (builder.place() for _ in range(3))
    builder.transition("order", [start], [middle])
    net = builder.build([start], [end])
    page = written(cc.check(PAYMENTS, net), write_check_report)
    assert "no run that reaches its final marking" in text(page, "lead")[0]
    assert text(page, "headline") == ["unknown", "unknown", "Not sound"]
    compared = written(cc.compare(PAYMENTS, [], net=net, repeats=1))
    assert "The net finds no way to end" in compared.text_content()


def test_nearly_perfect_is_not_shown_as_perfect(written):
    log = cc.EventLog.from_traces([["order", "pay"]] * 5000 + [["order"]])
    page = written(
        cc.check(log, node(Operator.SEQUENCE, leaf("order"), leaf("pay"))), write_check_report
    )
    assert text(page, "headline")[0] == "0.999" and "(>99%)" in text(page, "lead")[0]


def test_forecasts_without_risks_or_cases(written):
    table = cc.train(PAYMENTS, "markov1").predict(cc.EventLog.from_traces([["order", "pay"]]))
    cells = written(table, write_forecast_report).find(".//tbody/tr")
    assert [cell.text_content() for cell in cells] == ["1", "1", "2", "(end of the case) 100%"]
    empty = written(table.clear(), write_forecast_report)
    assert text(empty, "lead") == ["There is no case to forecast."]


def test_a_report_is_named_as_a_page(comparison, tmp_path):
    with pytest.raises(UsageError, match=r"end it in \.html"):
        write_comparison_report(comparison, tmp_path / "results.csv")


def test_each_command_writes_its_page(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cc.write_log(PAYMENTS, "log.xes")
    cc.write_model(cc.discover_inductive(PAYMENTS), "model.bpmn")
    cc.train(PAYMENTS, "markov1").save("model.casecast")
    commands = {
        "compare": "log.xes --methods markov1",
        "check": "log.xes model.bpmn",
        "predict": "model.casecast log.xes",
        "labels lint": "model.bpmn",
    }
    for command, rest in commands.items():
        assert cli(*f"{command} {rest} --report page.html".split()).status in (0, 1)
        assert text(html.parse("page.html").getroot(), "eyebrow") == [f"casecast {command}"]
        refused = cli(*f"{command} {rest} --report page.pdf".split())
        assert (refused.status, refused.out) == (2, "")


def test_check_names_a_case_only_when_asked(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "log.csv").write_text("case,activity\nsecret-7,order\n")
    cc.write_model(cc.discover_inductive(PAYMENTS), "model.pnml")
    for flags in ([], ["--show-cases"]):
        cli("check", "log.csv", "model.pnml", "--report", "page.html", *flags)
        assert ("secret-7" in (tmp_path / "page.html").read_text()) == bool(flags)


def test_the_answer_admits_a_tiny_log_and_a_huge_net(written):
    tiny = cc.EventLog.from_traces([[f"step {n}" for n in range(101)]] * 3)
    page = written(cc.compare(tiny, "im", repeats=1))
    assert "so few test cases" in text(page, "notice")[0]
    assert text(page, "headline")[1] == "None is small enough"
    assert "so few" not in written(cc.compare(PAYMENTS, "im", repeats=1)).text_content()


def test_the_answer_keeps_its_sentences_apart(written):
    class Timed(MarkovPredictor):
        uses_attributes = True

    page = written(cc.compare(PAYMENTS, [Timed(order=1), "flower"], repeats=1))
    assert "reads times or attributes. Its lead" in text(page, "card")[0]


def test_a_few_cases_promise_no_accuracy(written):
    for cases, promises in ((5, False), (20, False), (120, True)):
        log = cc.EventLog.from_traces([["order", "pay"]] * cases)
        lead = text(written(cc.compare(log, "markov1", repeats=1)), "lead")[0]
        assert ("100% of the time" in lead, "too few" in lead) == (promises, not promises)


def test_the_answer_says_what_its_method_is_and_how_to_use_it(cli, written, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cc.write_log(PAYMENTS, "my log.xes")
    words = "compare", "my log.xes", "--methods", "markov(order=3)", "--report", "a.html"
    monkeypatch.setattr("sys.argv", ["casecast", *words])
    cli(*words)
    page = html.parse("a.html").getroot()
    assert "markov(order=3), a Markov model" in text(page, "lead")[0]
    commands = page.find_class("recipe")[0].text_content().splitlines()
    assert [cli(*shlex.split(command)[1:]).status for command in commands] == [0, 0]
    assert "0 is perfect" in text(page, "answer")[0] and "may be luck" in text(page, "answer")[0]
    names = {"casecast": cc, "log": PAYMENTS}
    exec(written(cc.compare(PAYMENTS, "akom")).find_class("recipe")[0].text_content(), names)
    assert names["model"].name == "akom"


def test_remarks_are_in_plain_words():
    row = {"built_in": True, "is_net": False, "clipped": 0, "fallbacks": []}
    assert remarks(row | {"summary": "order 4 (first split)", "clipped": 709}) == [
        "It looks back up to 4 steps.",
        "It had all but ruled out 709 steps that happened.",
    ]
    fallbacks = [{"reason": "unseen activity", "predictions": 1}]
    summary = "context -0.06, trees 0.52; a sample of 10 of 90 cases"
    assert remarks(row | {"summary": summary, "fallbacks": fallbacks}) == [
        "It learnt from a sample of 10 of 90 cases.",
        "In 1 forecast, the case had an activity that training lacked.",
    ]
    assert remarks(row | {"summary": "my own words", "built_in": False}) == ["My own words."]
