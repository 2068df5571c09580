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


@pytest.fixture(scope="module")
def tab(browser):
    """One for many tests, since each new one starts a process."""
    return browser.new_page(offline=True)


@pytest.fixture
def visit(tab):
    """Open a file. The test fails if the page logs anything or asks for anything else."""
    opened, complaints = [], []
    listeners = {
        "console": lambda message: complaints.append(message.text),
        "pageerror": lambda error: complaints.append(error),
        "request": lambda sent: sent.url in opened or complaints.append(sent.url),
    }

    def open_page(path, viewport=None, color_scheme="light"):
        opened.append(path.as_uri())
        tab.set_viewport_size(viewport or {"width": 1_280, "height": 720})
        tab.emulate_media(media="null", color_scheme=color_scheme)
        tab.goto(path.as_uri())
        return tab

    for event, listener in listeners.items():
        tab.on(event, listener)
    yield open_page
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert not complaints
