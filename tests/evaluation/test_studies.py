"""Tests over several logs, and the scores beyond the next step in every output."""

import re

import numpy as np
import polars as pl
import pytest

import casecast as cc
from casecast.evaluation.ranks import mean_ranks


def ranks_of(orders):
    rows = [(log, m, float(n)) for log, order in enumerate(orders) for n, m in enumerate(order)]
    return mean_ranks(pl.DataFrame(rows, ["log", "method", "brier"], orient="row"))


def test_the_critical_difference_is_the_tabulated_one():
    ranks = ranks_of(["abcde"] * 10)
    assert ranks.critical_difference == pytest.approx(2.728 * np.sqrt(5 * 6 / 60), abs=1e-3)
    assert ranks.groups == [[*"ab"], [*"bc"], [*"cd"], [*"de"]]
    assert all((gap > 1) == (p < 0.05) for *_, gap, p in ranks.pairs.iter_rows())


def test_no_pair_is_told_apart_unless_friedman_rejects():
    ranks = ranks_of(["abc", "bac"])
    assert (ranks.best, ranks.groups) == (["a", "b"], [[*"abc"]])
    assert ranks_of(["ab", "ba"]).pairs.is_empty()


def test_a_tie_is_announced_as_one(tmp_path):
    logs = {str(seed): cc.simulate_orders(30, seed=seed) for seed in range(2)}
    comparison = cc.compare(logs, "markov1,markov(order=1),markov(order=0)", repeats=1)
    cc.write_comparison_report(comparison, tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text()
    assert "markov1 and markov(order=1) tie for the best" in re.sub("<[^>]*>", "", page)
    assert "Critical difference 2.34" in page
    for name in ("a.pdf", "b.pdf"):
        cc.save_rank_plot(comparison, tmp_path / name)
    assert (tmp_path / "a.pdf").read_bytes() == (tmp_path / "b.pdf").read_bytes()


@pytest.mark.parametrize("name", ["r.csv", "r.parquet"])
def test_survival_scores_reach_every_output(tmp_path, name):
    log, path = cc.simulate_orders(80), tmp_path / name
    cc.compare(log, "markov1", repeats=2, results=path)
    for _ in range(2):
        comparison = cc.compare(log, "markov1", repeats=2, results=path, remaining_time=True)
        assert comparison.resumed == 2
    error = comparison.survival.row(0, named=True)
    assert 0 < error["score_low"] < error["score"] < error["score_high"]
    written = (pl.read_csv if name == "r.csv" else pl.read_parquet)(path)
    assert len(written) == 2 + 2 * 2
    ours = written.filter(measure=error["measure"], method="survival model")
    assert ours["score_high"].item() == pytest.approx(error["score_high"])
    assert f"[{error['score_low']:.3f}, {error['score_high']:.3f}]" in comparison.to_latex()
    assert r"80\% interval" in comparison.to_latex()
    cc.write_comparison_report(comparison, tmp_path / "r.html")
    assert error["measure"] in (tmp_path / "r.html").read_text()
