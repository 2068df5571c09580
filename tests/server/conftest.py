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
