import os
import shutil
import signal
from pathlib import Path
from typing import NamedTuple

import pytest
from cluster_support import running_cluster
from hypothesis import settings

from casecast.cli import run

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")
# A shell's background jobs ignore Ctrl-C, and so would the tests that press it.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_make_parametrize_id(val, argname):
    """Workers must collect the same ids, and packed bytes hold the time of packing."""
    return argname if isinstance(val, bytes) else None


@pytest.fixture(scope="session")
def data():
    """The folder of public data; tests that need it skip without it."""
    default = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("CASECAST_DATA", default))
    if not folder.is_dir():
        pytest.skip("no public data; set CASECAST_DATA")
    return folder


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    """Run the command line in this process."""

    def call(*arguments):
        status = run([str(argument) for argument in arguments])
        return Outcome(status, *capsys.readouterr())

    return call


@pytest.fixture(scope="module")
def dask_cluster(tmp_path_factory):
    """A real scheduler and two workers on loopback."""
    pytest.importorskip("distributed")
    with running_cluster(tmp_path_factory.mktemp("dask")) as cluster:
        yield cluster


# Playwright's event loop must be gone before a notebook runs, so the browser lasts one module.
@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    program = next(filter(None, map(shutil.which, ("chromium", "google-chrome"))), None)
    if program is None:
        pytest.skip("no chromium on PATH")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture(scope="module")
def by_search():
    """Align every net by the search, also one whose blocks would make that needless."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("casecast.conformance.blocks.aligner.BlockAligner.of", lambda net: None)
        yield
