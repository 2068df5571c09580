"""A Parquet folder gives the same table in partitions as whole, here and on a cluster."""

import os

import polars as pl
import pytest
from forecasting_support import ENDINGS, assert_refused, lines
from polars.testing import assert_frame_equal

import casecast as cc
from casecast.forecasting import distributed
from casecast.formats import partitions

RISK = ("--risk-of", "Send payment reminder", "--within", "7d")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The files divide the events by time, so cases span them."""
    folder, log = tmp_path_factory.mktemp("parts"), cc.simulate_orders(200)
    (folder / "log").mkdir()
    for number, part in enumerate(log.to_polars().sort("time:timestamp").iter_slices(500)):
        part.write_parquet(folder / "log" / f"{number}.parquet")
    cc.train(log, "auto", ends_with=ENDINGS, dormant_after="10d").save(folder / "model")
    (folder / "map.csv").write_text("activity,merge_into\nPick items,Fetch goods\n")
    return folder


@pytest.mark.parametrize(
    "options",
    [
        ("--every-prefix",),
        ("--all-cases", "--reasons", "--map", "map.csv"),
        (
            *RISK,
            "--as-of",
            "2025-10-01",
            "--hindsight",
            "--top",
            4,
            "--keep",
            "amount",
            "--remaining-time",
        ),
    ],
)
def test_a_cluster_gives_the_local_result(options, cli, folder, dask_cluster, monkeypatch):
    monkeypatch.chdir(folder)
    local = cli("predict", "model", "log", "--json", *options)
    spread = cli("predict", "model", "log", "--json", *options, "--cluster", dask_cluster.address)
    assert lines(spread) == lines(local) != []
    assert set(spread.err.splitlines()) >= set(local.err.splitlines())


def test_a_workers_refusal_is_one_line(cli, folder, dask_cluster):
    options = ("--risk-of", "Nothing", "--cluster", dask_cluster.address)
    assert_refused(cli("predict", folder / "model", folder / "log", *options), "'Nothing'")


def test_partitions_may_be_empty(folder, tmp_path, monkeypatch):
    monkeypatch.setattr(partitions, "PARTITION_EVENTS", 1)
    pl.read_parquet(folder / "log" / "0.parquet").head(8).write_parquet(tmp_path / "few.parquet")
    model, question = cc.load(folder / "model"), {"deadline": "9d", "keep": "org:resource"}
    assert_frame_equal(
        model.predict_parquet(tmp_path / "few.parquet", **question),
        model.predict(model.read_log(tmp_path / "few.parquet"), **question),
    )


def test_predict_survives_a_worker_that_dies_with_shuffled_rows(folder, dask_cluster, monkeypatch):
    """It is killed while the forecasts are asked for, so its rows must be read again."""
    from distributed import Client

    model, question = cc.load(folder / "model"), {"all_cases": True}
    answers, victims = distributed.in_order, []

    def kill_before_the_last_pass(workers, function, tasks):
        if function is distributed._answer:
            [holder] = client.who_has(tasks[0][2])[tasks[0][2][0].key][:1]
            pid = client.run(os.getpid, workers=[holder])[holder]
            victims.extend(worker for worker in dask_cluster.workers if worker.pid == pid)
            victims[0].kill()
        return answers(workers, function, tasks)

    expected = model.predict(model.read_log(folder / "log"), **question)
    monkeypatch.setattr(partitions, "PARTITION_EVENTS", 400)
    monkeypatch.setattr(distributed, "in_order", kill_before_the_last_pass)
    with Client(dask_cluster.address, set_as_default=False) as client:
        found = model.predict_parquet(folder / "log", cluster=client, **question)
    assert victims[0].wait(timeout=10) < 0
    assert_frame_equal(found, expected)
