import json
from collections import Counter
from dataclasses import replace
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from forecasting_support import assert_refused, log_of, tickets
from model_support import AWKWARD_NAMES
from polars.testing import assert_frame_equal
from scipy import stats

import casecast as cc
from casecast.exploration import statistics
from casecast.exploration.maps import LEVELS, process_maps

DAY = 86_400


def assert_counts_equal_a_plain_query(log):
    result, frame = cc.explore(log), log.to_polars()[:, :3]
    frame.columns = ["case", "activity", "time"]
    activities = frame.group_by("activity").agg(events=pl.len(), cases=pl.col("case").n_unique())
    steps = frame.select(
        pl.col("activity").alias("from"),
        to=pl.col("activity").shift(-1).over("case"),
        took=(pl.col("time").shift(-1).over("case") - pl.col("time")).dt.total_microseconds() / 1e6,
    )
    edges = steps.drop_nulls("to").group_by("from", "to")
    edges = edges.agg(count=pl.len(), median_seconds=pl.col("took").median())
    for ours, theirs in ((result.activities, activities), (result.edges, edges)):
        assert_frame_equal(ours[theirs.columns], theirs, check_row_order=False, check_dtypes=False)
    assert {tuple(steps): cases for steps, cases in result.variants.rows()} == Counter(log.traces())


@pytest.mark.parametrize("name", ["sepsis", "receipt", "helpdesk", "bpic2013_closed"])
def test_counts_and_waits_on_public_logs(data, name):
    assert_counts_equal_a_plain_query(cc.read_log(data / "logs" / f"{name}.xes.gz"))


def random_log(seed):
    rng, events = np.random.default_rng(seed), []
    for case in range(rng.integers(1, 80)):
        days = np.cumsum(rng.integers(0, 9, rng.integers(1, 12)))
        events += [(str(case), f"a{rng.zipf(1.3) % 40}", float(day + case)) for day in days]
    return log_of(events)


@pytest.mark.parametrize("seed", range(10))
def test_counts_are_right_and_every_map_is_connected(seed):
    log = random_log(seed)
    assert_counts_equal_a_plain_query(log)
    for map, (most, _, _) in zip(process_maps(log, list(range(len(LEVELS)))), LEVELS, strict=True):
        shown = set(map.activities["activity"])
        traces = [[None, *(a for a in trace if a in shown), None] for trace in log.traces()]
        follows = Counter(pair for trace in traces for pair in pairwise(trace))
        assert len(shown) <= most
        assert all(arrow.times == follows[arrow[:2]] for arrow in map.arrows)
        for near, far in ((0, 1), (1, 0)):
            reached = {None}
            for _ in shown:
                reached |= {arrow[far] for arrow in map.arrows if arrow[near] in reached}
            assert reached == {None, *shown}


def test_work_and_waiting_are_apart():
    frame = pl.DataFrame(
        {
            "case": "1",
            "activity": ["Cut", "Weld", "Paint"],
            "start": ["2024-01-01 08:00", "2024-01-01 12:00", "2024-01-01 15:00"],
            "end": ["2024-01-01 09:00", "2024-01-01 14:00", None],
        }
    )
    result = cc.explore(frame, ends_with="Paint")
    work = dict(result.activities.select("activity", "median_work_seconds").rows())
    assert work == {"Cut": 3_600, "Weld": 7_200, "Paint": None}
    assert result.edges.row(0) == ("Cut", "Weld", 1, 18_000, 18_000, 10_800, 10_800)
    assert result.handovers["total_wait_seconds"].to_list() == [10_800, 3_600]
    assert cc.explore(frame).waiting.equals(result.waiting)
    assert result.waiting.select("activity", "under_way", "cases").rows() == [("Paint", True, 1)]


def test_open_cases_do_not_make_recent_periods_look_quick():
    result = cc.explore(log := tickets(4_000, 210))
    rng = np.random.default_rng(0)
    waits = (
        rng.exponential(10, (100_000, 3)) * np.c_[np.ones((100_000, 2)), rng.random(100_000) < 0.3]
    )
    truth = np.median(waits.sum(axis=1)) * DAY
    assert dict(result.durations.rows())[0.5] == pytest.approx(truth, rel=0.04)
    assert result.groups["median_seconds"][-1] == pytest.approx(truth, rel=0.15)
    assert not result.differences["beyond_noise"].any()
    last = Counter(trace[-1] for trace in log.traces() if trace[-1] != "Close")
    assert dict(result.waiting.select("activity", "cases").rows()) == last
    assert result.timeline["arrivals"].sum() == len(log)
    assert result.timeline["in_progress"][-1] == last.total()


def test_an_export_of_finished_cases_shows_no_false_speed_up():
    log = tickets(4_000, 210)
    result = cc.explore(log.take(np.flatnonzero([trace[-1] == "Close" for trace in log.traces()])))
    assert not result.differences["beyond_noise"].any()
    assert result.groups["median_seconds"][-1] is None


def claims(rejections, seed=0):
    rng, events = np.random.default_rng(seed), []
    for case in range(1_500):
        unit = int(rng.integers(len(rejections)))
        verdict = "Reject" if rng.random() < rejections[unit] else "Pay"
        days = case / 4 + np.cumsum([0, *rng.exponential(2, 2)])
        for step, day in zip(("Claim", "Check", verdict), days, strict=True):
            events.append((f"claim-{case}", step, day, f"unit {unit}", f"clerk-{case % 7}"))
    return log_of(events, "unit", "clerk")


def test_a_real_difference_comes_first():
    result = cc.explore(claims([0.07, 0.15, 0.15, 0.33]), by="Unit")
    real = result.differences.filter("beyond_noise")
    assert (
        set(real["activity"]) == {"Pay", "Reject"} and result.differences["beyond_noise"][:4].any()
    )
    own = result.group("unit 3")
    rate = own.activities.filter(activity="Reject")["cases"].item() / len(own.log)
    assert real.filter(activity="Reject", group="unit 3")["value"].item() == pytest.approx(rate)


@pytest.mark.parametrize("seed", range(5))
def test_chance_differences_are_not_reported(seed):
    assert not cc.explore(claims([0.2] * 6, seed), by="unit").differences["beyond_noise"].any()


@pytest.mark.parametrize("seed", range(5))
def test_the_statistics_agree_with_scipy(seed):
    rng = np.random.default_rng(seed)
    cases = 30 * 4**seed
    inside, finished = rng.random((2, cases)) < [[0.3], [0.8]]
    took = rng.integers(0, 20 + 3 * inside).astype(float)
    whole = statistics.LifeTable.of(took, finished)
    own = statistics.LifeTable.of(took[inside], finished[inside], whole.durations)
    samples = [stats.CensoredData.right_censored(took[s], ~finished[s]) for s in (inside, ~inside)]
    z, theirs = statistics.log_rank_z(own, whole), stats.logrank(*samples)
    assert (z, statistics.p_of_z(z)) == pytest.approx((theirs.statistic, theirs.pvalue), rel=1e-6)
    for table, sample in zip((own, whole.without(own)), samples, strict=True):
        curve = stats.ecdf(sample).cdf
        assert table.quantiles([0.5]) == [curve.quantiles[curve.probabilities > 0.5 - 1e-11][0]]

    ranks = stats.rankdata(took)
    p = statistics.p_of_z(statistics.rank_sum_z(ranks[inside], cases, ranks.var()))
    theirs = stats.mannwhitneyu(took[inside], took[~inside], False, method="asymptotic")
    assert p == pytest.approx(theirs.pvalue, rel=1e-6, abs=0)

    for hits in (took > 15, took > 0, inside):
        found, chance = (hits & inside).sum(), stats.hypergeom(cases, hits.sum(), inside.sum())
        p = min(1, 2 * chance.cdf(found), 2 * chance.sf(found - 1))
        ours = statistics.fisher_test(found, inside.sum(), hits.sum(), cases)
        assert ours == pytest.approx(((found - chance.mean()) / chance.std(), p), rel=1e-6, abs=0)


def test_the_command_and_what_its_page_holds(cli, tmp_path):
    cc.write_log(claims([0.07, 0.33]), log := tmp_path / "log.csv")
    outcome = cli(
        "explore", log, "--by", "unit", "--report", tmp_path / "p.html", "-o", tmp_path / "m.svg"
    )
    page = (tmp_path / "p.html").read_text()
    assert "Cases with Reject" in outcome.out and "Cases with Reject" in page and "unit 1" in page
    assert "claim-" not in page and "clerk-" not in page
    assert "1,500" in (tmp_path / "m.svg").read_text()
    answer = json.loads(cli("explore", log, "--with", "Reject", "--json").out)
    assert [variant["activities"] for variant in answer["variants"]] == [
        ["Claim", "Check", "Reject"]
    ]
    assert_refused(cli("explore", log, "--by", "unt"), "did you mean 'unit'")
    assert_refused(cli("explore", log, "-o", tmp_path / "m.pnml"), "format")


@pytest.mark.parametrize(
    "log",
    [
        cc.EventLog.from_traces([]),
        cc.EventLog.from_traces([[], []]),
        cc.EventLog.from_traces([AWKWARD_NAMES, [], ["Start", "End", "start", "end"]]),
        log_of([("1", "a", 0)]),
        replace(log_of([("1", "a", 0), ("2", "b", 400)]), finished=np.zeros(2, np.bool_)),
    ],
)
def test_logs_with_next_to_nothing(log, tmp_path):
    result = cc.explore(log)
    cc.write_explore_report(result, tmp_path / "p.html")
    assert result.variants["cases"].sum() == len(log) == result.groups["cases"].sum()
    assert "<svg" in result._repr_html_()
