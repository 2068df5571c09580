import pytest
from forecasting_support import ENDINGS

import casecast as cc
from casecast.eventlog.open_cases import as_it_stood
from casecast.eventlog.times import resolve_as_of
from casecast.forecasting import forecaster


@pytest.fixture(scope="session")
def orders():
    return cc.simulate_orders(500)


@pytest.fixture(scope="session")
def export(orders):
    """The orders as they stood on 1 October, with some still open."""
    return cc.read_log(as_it_stood(orders, resolve_as_of(orders, "2025-10-01")).to_polars())


@pytest.fixture(scope="session")
def model(export):
    return cc.train(export, "boosted", ends_with=ENDINGS)


@pytest.fixture(scope="session")
def folder(tmp_path_factory, orders, export, model):
    folder = tmp_path_factory.mktemp("forecasts")
    cc.write_log(orders, folder / "orders.csv")
    cc.write_log(export, folder / "export.csv")
    cc.write_log(cc.EventLog.from_traces(export.traces()), folder / "untimed.csv")
    model.save(folder / "model.casecast")
    return folder


@pytest.fixture(scope="session")
def _load_by_content():
    models, load = {}, forecaster.load

    def loaded(path):
        if (content := path.read_bytes()) not in models:
            models[content] = load(path)
        return models[content]

    return loaded


@pytest.fixture
def loading_once(_load_by_content, monkeypatch):
    """Commands keep the model of a file, and so fit the hazards of each question only once."""
    monkeypatch.setattr(forecaster, "load", _load_by_content)


@pytest.fixture
def predict(cli, folder, loading_once):
    def call(*options, log="export.csv", model="model.casecast"):
        return cli("predict", folder / model, folder / log, *options)

    return call
