import pytest
from model_support import AWKWARD_NAMES

import casecast as cc
from casecast.report.comparison_page import write_comparison_report


@pytest.fixture(scope="session")
def orders():
    return cc.simulate_orders(cases=300)


@pytest.fixture(scope="session")
def comparison(orders):
    return cc.compare({"orders.csv": orders}, "flower,imf20,imf20-uniform,markov1,akom", repeats=1)


@pytest.fixture(scope="session")
def report(comparison, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "orders.html"
    write_comparison_report(comparison, path, command=["compare", "my orders.csv"])
    return path


@pytest.fixture(scope="session")
def awkward():
    """Each name follows "start" and precedes "stop"; a few cases skip it."""
    traces = [["start", name, "stop"] for name in AWKWARD_NAMES] * 10 + [["start", "stop"]] * 5
    return cc.EventLog.from_traces(traces)


@pytest.fixture
def visit(browser):
    """Open a file. The test fails if the page logs anything or asks for anything else."""
    pages, complaints = [], []

    def open_page(path, **options):
        page = browser.new_page(offline=True, **options)
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", complaints.append)
        page.on("request", lambda sent: sent.url == path.as_uri() or complaints.append(sent.url))
        page.goto(path.as_uri())
        pages.append(page)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not complaints
