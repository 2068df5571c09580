"""A cluster gives the local results, also when a worker dies."""

import socket

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import casecast as cc
from casecast.support import workers


@pytest.fixture(scope="module")
def orders():
    return cc.simulate_orders(600)


def scores(comparison):
    return comparison.table.drop("seconds", "fit_seconds", strict=False)


@pytest.mark.parametrize("name", ["parts", "whole.csv"])
def test_check_gives_the_local_result(name, orders, cli, dask_cluster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # the workers stand elsewhere
    (tmp_path / "parts").mkdir()
    parts = list(orders.to_polars().sort("time:timestamp", maintain_order=True).iter_slices(2000))
    assert set(parts[0]["case:concept:name"]) & set(parts[1]["case:concept:name"])
    for number, part in enumerate(parts):
        part.write_parquet(f"parts/{number}.parquet")
    cc.write_log(orders, "whole.csv")
    cc.write_model(cc.discover_inductive(orders, noise=0.5), "net.pnml")

    command = ("check", name, "net.pnml", "--json", "-o")
    local = cli(*command, "local.csv")
    spread = cli(*command, "spread.csv", "--cluster", dask_cluster.address)
    assert (spread.status, spread.out) == (0, local.out)
    assert_frame_equal(pl.read_csv("spread.csv"), pl.read_csv("local.csv"))


def test_an_address_where_nothing_answers_is_named(orders, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(workers, "CONNECT_SECONDS", 0.2)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        with pytest.raises(cc.CasecastError, match=address):
            cc.compare(orders, "markov1", cluster=address)


# Last, since it leaves the cluster one worker short.
def test_compare_survives_a_worker_that_dies_mid_run(orders, dask_cluster):
    methods, victim = "imf20,imf20-uniform,markov2,akom,context", dask_cluster.workers[0]

    def kill_after_the_first_result(done, total):
        if 0 < done < total:
            victim.kill()

    spread = cc.compare(
        orders, methods, cluster=dask_cluster.address, progress=kill_after_the_first_result
    )
    assert victim.wait(timeout=10) < 0
    assert_frame_equal(scores(spread), scores(cc.compare(orders, methods)))
    assert spread.table["error"].is_null().all()
