from datetime import datetime, timedelta

import polars as pl
import pytest
from fastapi.testclient import TestClient

import casecast as cc
from casecast.server import create_app


@pytest.fixture(scope="session")
def orders():
    return cc.simulate_orders(cases=200)


@pytest.fixture(scope="session")
def model(orders):
    return cc.train(orders, method="context")


@pytest.fixture(scope="session")
def model_file(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("server") / "orders.casecast"
    model.save(path)
    return path


@pytest.fixture(scope="session")
def client(model):
    with TestClient(create_app(model), base_url="http://localhost") as client:
        yield client


@pytest.fixture(scope="session")
def routed():
    """Ann approves whatever she checks, and Bob rejects it."""
    rows = [
        (str(case), activity, datetime(2025, 1, 1) + timedelta(case + step), person, "red")
        for case, (person, verdict) in enumerate([("Ann", "Approve"), ("Bob", "Reject")] * 150)
        for step, activity in enumerate(["Check", verdict])
    ]
    names = ["case", "activity", "timestamp", "org:resource", "colour"]
    log = cc.read_log(pl.DataFrame(rows, names, orient="row"))
    return cc.train(log, "boosted", use_columns="org:resource", ends_with="Approve,Reject")
