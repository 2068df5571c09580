import re
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import product

import numpy as np
import polars as pl
import pytest
from lxml import etree, html
from model_support import AWKWARD_NAMES, language

import casecast as cc
from casecast.eventlog.prefixes import every_prefix
from casecast.features.prefix_features import CALENDAR, COUNT, NUMBER, SECONDS, Feature
from casecast.predictors.automaton import rules
from casecast.predictors.automaton.model import Automaton
from casecast.predictors.automaton.places import _Search
from casecast.predictors.automaton.search import ONE, Penalties, anneal


def simulate(steps, cases=300, seed=0):
    """`steps` gives a case's activities. All else is noise, but for the amount at J."""
    rng, events = np.random.default_rng(seed), []
    for case in range(cases):
        time, amount = datetime(2024, 1, 1) + timedelta(rng.uniform(0, 300)), rng.uniform(0, 2000)
        for activity in steps(rng, amount):
            time += timedelta(hours=rng.exponential(10))
            value = round(amount if activity == "J" else rng.uniform(0, 2000), 2)
            events.append((case, activity, time, f"clerk {rng.integers(8)}", value))
    names = ["case", "activity", "timestamp", "resource", "amount"]
    return cc.read_log(pl.DataFrame(events, names, orient="row"))


def known_process(rng, amount):
    """B decides H and C decides I, four steps later. After J, a large amount leads to L."""
    way = rng.integers(2)
    return f"A{'BC'[way]}D{'EF'[rng.integers(2)]}G{'HI'[way]}J{'KL'[int(amount > 1000)]}M"


@pytest.fixture(scope="module")
def known():
    return simulate(known_process)


@pytest.fixture(scope="module")
def model(known):
    return cc.train(known, "automaton", all_finished=True)


@pytest.fixture(scope="module")
def orders():
    return cc.discover_automaton(cc.simulate_orders(300))


def test_it_finds_a_long_distance_dependency_and_a_rule_on_an_amount(model):
    automaton = model.predictor.automaton_
    ways = product(("BH", "CI"), "EF", "KL")
    assert language(automaton, 9) == {f"A{a}D{b}G{c}J{d}M" for (a, c), b, d in ways}
    ruled = automaton.to_polars().filter(pl.col("rule").is_not_null(), pl.col("probability") > 0.9)
    assert set(ruled["when", "activity"].rows()) == {
        ("amount over 1,000", "L"),
        ("amount at most 1,000", "K"),
    }
    assert model.columns.keys() == {"amount"} and model.left_out["resource"] == "no rule needs it"


def test_control_flow_only_keeps_the_net_and_drops_that_rule(model, known):
    plain = cc.discover_automaton(known, control_flow_only=True)
    assert plain.to_net() == model.predictor.automaton_.to_net() and not plain.rules


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("steps", "places"),
    [
        # The start, a place after each toss, and the end.
        (lambda rng, _: [f"{toss}{rng.integers(2)}" for toss in "abcd"], 6),
        # The start, before the first toss, after any toss, after z, and the end.
        (lambda rng, _: ["a", *rng.choice(["h", "t"], rng.geometric(0.25)).tolist(), "z"], 5),
    ],
)
def test_coin_tosses_add_no_place_and_no_rule(steps, places, seed):
    automaton = cc.discover_automaton(simulate(steps, seed=seed))
    assert (len(automaton.to_net().places), automaton.rules) == (places, ())


def test_the_search_finds_the_cheapest_automaton_and_counts_its_cases():
    rng = np.random.default_rng(1)
    traces = ["".join(rng.choice(["a", "b"], rng.integers(1, 5))) for _ in range(12)]
    log = cc.EventLog.from_traces(traces * 9)
    search, penalties = _Search(log, np.arange(2), 5, 0), Penalties(1, 0.25, 0, 1)
    steps = search.steps

    def cost(targets):
        state, (counts, sums) = [0], np.zeros((2, len(targets), 4))
        for step, parent in list(enumerate(steps.parent))[1:]:
            state.append(targets[state[parent]][steps.symbol[parent]] if parent else 0)
            counts[state[-1], steps.symbol[step]] += steps.cases[step]
            sums[state[-1]] += steps.targets[step] / ONE
        used = sums[counts.any(axis=1)]
        size = penalties.state * len(used) + penalties.arc * np.count_nonzero(counts)
        return size - ((used**2).sum(axis=1) / used.sum(axis=1)).sum(), counts

    every = (np.reshape(each, (4, 2)) for each in product((1, 2, 3), repeat=8) if each[0] == 1)
    targets, counts = anneal(steps, search.start, penalties, max_states=4, work=10**7, seed=0)
    found, replayed = cost(targets)
    assert found == pytest.approx(min(cost(each)[0] for each in every), abs=1e-6)
    assert np.array_equal(counts, replayed)


def test_the_search_takes_the_same_steps_on_every_cpu():
    """A short search, whose result hangs on each random number. Pinned under two CPU targets."""
    steps = _Search(cc.simulate_orders(100), np.arange(12), 20, 0).steps
    targets = np.zeros_like(steps.targets)
    np.add.at(targets, (steps.parent[1:] + 1, steps.symbol[1:]), ONE * steps.cases[1:])
    start, penalties = np.arange(1, 15)[None], Penalties(1, 0.25, 0.25, 1)
    steps = steps._replace(targets=targets)
    _, counts = anneal(steps, start, penalties, max_states=19, work=10**6, seed=0)
    checksum = int(counts.ravel() @ np.arange(counts.size))
    assert checksum == 386559


def forecast_by_hand(table, events):
    """Only from the table's rows, for rules on the amount."""
    rows, place = table.to_dicts(), "0"
    others = {row["activity"] or cc.END: row for row in rows if row["place"] == "other"}
    for event in events:
        arrows = {row["activity"]: row for row in rows if row["place"] == place}
        step = arrows.get(event["activity"]) or others.get(event["activity"], {"to": "same"})
        place = place if step["to"] == "same" else step["to"]
    here = [row for row in rows if row["place"] == place]
    when = None
    if any(row["when"] for row in here) and "amount" in events[-1]:
        when = f"amount {'over' if events[-1]['amount'] > 1000 else 'at most'} 1,000"
    *drawn, other = (row for row in here if row["when"] == when)
    chances = {row["activity"] or cc.END: row["probability"] for row in drawn}
    rest = {step: row["probability"] for step, row in others.items() if step not in chances}
    return chances | {s: other["probability"] * p / sum(rest.values()) for s, p in rest.items()}


@pytest.mark.parametrize("trace", ["", "ABD", "ACDEG", "ABDFGHJ", "AG", "AB?D", "MM", "J"])
@pytest.mark.parametrize("values", [{}, {"amount": 1000}, {"amount": 1000.5}])
def test_every_forecast_can_be_worked_out_from_the_table(model, trace, values):
    events = [{"activity": activity, **values} for activity in trace]
    expected = forecast_by_hand(model.predictor.automaton_.to_polars(), events)
    assert model.predict_proba(events) == pytest.approx(expected, abs=1e-12)


def test_idle_time_changes_no_forecast_and_reasons_name_place_and_rule(model, known):
    running = known.take(np.arange(20))
    running = running.keep_events(np.arange(len(running.codes)) % 9 < 7)
    table = model.predict(running, all_cases=True, as_of="2026-01-01", reasons=True)
    amounts = dict(zip(running.case_ids, running.event_attributes["amount"][6::7], strict=True))
    for case, reason in table["case", "next_reason"].rows():
        words, step = ("over", "L") if amounts[case] > 1000 else ("at most", "K")
        assert reason.startswith("place 7, rule 7")
        assert f": amount {words} 1,000 → {step}, 9" in reason
    assert table["end"].n_unique() == 2 and table["end"].min() > 0


@pytest.mark.parametrize("max_places", [3, 8, 20])
def test_the_net_is_a_sound_state_machine_within_its_size(max_places):
    log = cc.simulate_orders(100)
    # Some cases stop early, in places from which no finished case goes on.
    log = replace(log, finished=np.arange(100) % 3 > 0)
    net = cc.discover_automaton(log, max_places=max_places, control_flow_only=True).to_net()
    assert len(net.places) <= max_places and cc.soundness(net).sound
    assert all(len(each.inputs) == len(each.outputs) == 1 for each in net.transitions)


def test_train_and_compare_take_the_size(known):
    assert cc.train(known, "automaton", max_places=5).summary.startswith("5 places")
    runs = cc.compare(known, "automaton,markov1", max_places=5, repeats=1).runs
    assert runs[0].summary.startswith("5 places") and runs[1].error is None
    for method, size in (("markov1", 5), ("automaton", 2)):
        for command in (cc.train, cc.compare):
            with pytest.raises(cc.CasecastError, match="`max_places`"):
                command(known, method, max_places=size)


def test_an_activity_that_only_open_cases_have_reached_leaves_the_net_sound():
    log = cc.EventLog.from_traces(["ab"] * 30 + ["axy"] * 30)
    automaton = cc.discover_automaton(replace(log, finished=np.arange(60) < 30))
    assert cc.soundness(automaton.to_net()).sound
    assert automaton.counts[:, len(log.activities)].sum() == 30  # they teach no end


def test_hundreds_of_activities_are_grouped_and_it_says_so():
    rng = np.random.default_rng(0)
    traces = [["open", *map(str, rng.zipf(1.2, 4) % 300), "close"] for _ in range(400)]
    log = cc.EventLog.from_traces(traces)
    automaton = cc.discover_automaton(log)
    net, grouped = automaton.to_net(), len(automaton.grouped)
    assert len(net.places) <= 60 and len(net.transitions) < 200 and cc.soundness(net).sound
    assert grouped == len(log.activities) - len(net.labels) > 100
    assert f"{grouped} rare activities grouped" in automaton.summary
    assert f"{grouped} rare activities are grouped" in cc.draw(automaton, "dot").decode()
    assert automaton.forecasts.min() > 0


def test_rules_are_small_trees_that_part_their_places(orders):
    log = cc.simulate_orders(300)
    assert 0 < orders.tests <= 40 and np.bincount(orders.place_of).max() <= 1 + 4
    located = orders.locate(log, log.rows())
    places, events = len(orders.targets), orders.counts.sum(axis=1)
    assert not located.unanswered.any()
    assert np.array_equal(np.bincount(located.choice)[places:], events[places:])


def test_a_saved_automaton_is_the_same_and_a_damaged_one_is_refused(orders):
    log, state = cc.simulate_orders(30, seed=1), orders.to_state()
    copy, rows = Automaton.from_state(state), every_prefix(log)
    assert copy.to_polars().equals(orders.to_polars())
    assert np.array_equal(copy.locate(log, rows), orders.locate(log, rows))
    for key, value in {
        "targets": state["targets"] + 1,
        "homes": state["homes"] + len(orders.targets),
        "chances": state["chances"] / 2,
        "other_weights": state["other_weights"][:-1],
        "rules": state["rules"][1:],
    }.items():
        with pytest.raises(ValueError):
            Automaton.from_state(state | {key: value})


@pytest.mark.parametrize(
    ("name", "unit", "kind", "threshold", "yes", "no"),
    [
        ("occurrences of Pay", COUNT, "above", 0, "had Pay", "no Pay yet"),
        ("events since Pay", COUNT, "known", 0, "had Pay", "no Pay yet"),
        ("date", CALENDAR, "above", 365, "date after 1971-01-01", "date up to 1971-01-01"),
        ("weekday", CALENDAR, "at most", 4, "weekday up to Friday", "weekday after Friday"),
        ("hour", CALENDAR, "above", 16.25, "hour after 16:15", "hour up to 16:15"),
        ("due", SECONDS, "above", -5400, "time until due over minus 1 hour 30 minutes", None),
        ("price", NUMBER, "at most", 0.25, "price at most 0.25", "price over 0.25"),
    ],
)
def test_conditions_in_words(name, unit, kind, threshold, yes, no):
    test = rules.Test(Feature(name, unit, name if name == "due" else None), kind, threshold)
    for holds, words in ((True, yes), (False, no)):
        assert not words or rules.describe((rules.Condition(test, holds),), ("Pay",)) == [words]


def picture_text(automaton):
    return " ".join(" ".join(etree.fromstring(cc.draw(automaton)).itertext()).split())


def test_the_picture_has_probabilities_rules_and_what_it_shows(model, orders):
    text = picture_text(model.predictor.automaton_)
    assert re.search(r"a\) if amount over 1,000 → L, 9\d% b\) else → K, 9\d%", text)
    assert "The arrows show 100% of the events." in text and text.count(" D ") == 2
    source = cc.draw(orders, "dot", frequencies=orders.frequencies()).decode()
    arrows = [line for line in source.splitlines() if "->" in line and "label=" in line]
    counts = [line.split('label="')[1].split('"')[0].split()[0] for line in arrows]
    drawn = sum(int(n) for n, line in zip(counts, arrows, strict=True) if 'end" [' not in line)
    fraction = drawn / len(cc.simulate_orders(300).codes)
    assert len(arrows) < len(orders.arrows) and f"show {fraction:.0%} of the events" in source


def test_names_stay_text_in_the_picture():
    log = cc.EventLog.from_traces([["start", name] for name in AWKWARD_NAMES] * 3)
    svg = etree.fromstring(cc.draw(cc.discover_automaton(log)))
    assert not svg.findall(".//{*}script") and not svg.findall(".//{*}a")
    assert len(svg.findall(".//{*}g[@class='node']")) >= len(AWKWARD_NAMES)


def test_discover_writes_the_table_and_lists_the_rules(cli, known, model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cc.write_log(known, "log.csv")
    files = "-o", "rules.csv", "-o", "net.bpmn"
    result = cli("discover", "log.csv", "--miner", "automaton", *files)
    assert result.status == 0 and "amount over 1,000" in result.out
    expected = model.predictor.automaton_.to_polars()["probability"]
    assert pl.read_csv("rules.csv", infer_schema=False)["probability"].cast(float).equals(expected)
    assert cc.check(known, cc.read_model("net.bpmn")).fitness == 1
    for words in (files, ("--max-places", 9, *files[2:]), ("--use-columns", "amount", *files[2:])):
        result = cli("discover", "log.csv", *words)
        assert result.status == 2 and "automaton" in result.err


def test_the_report_prices_it_like_for_like_and_names_no_resource(tmp_path):
    def by_clerk(case):
        clerk = ("Ada Secret", "Bo Secret")[case % 2]
        return [(case, "open", clerk), (case, "xy"[case % 2], "system"), (case, "close", clerk)]

    events = [event for case in range(120) for event in by_clerk(case)]
    log = cc.read_log(pl.DataFrame(events, ["case", "activity", "resource"], orient="row"))

    def cards(methods):
        result = cc.compare(log, methods, repeats=1, use_columns=["resource"])
        cc.write_comparison_report(result, tmp_path / "page.html")
        page = html.parse(tmp_path / "page.html").getroot()
        return [" ".join(card.text_content().split()) for card in page.find_class("card")]

    _, readable, cost = cards("automaton,im,markov1")
    assert "automaton" in readable and "5 places and 5 transitions" in readable
    assert "Nothing" in cost
    page = (tmp_path / "page.html").read_text()
    assert "resource is [hidden 1]" in page and "Secret" not in page
    _, readable, cost = cards("boosted,im,markov1")
    assert "boosted does better still, but it also reads times or attributes" in cost
