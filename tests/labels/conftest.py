import gzip
from pathlib import Path

import pytest

from casecast.labels.tagging.storage import english_lexicon
from casecast.labels.training import fitting


@pytest.fixture(scope="session")
def corpora():
    """The folder of small model-labelled corpora."""
    return Path(__file__).with_name("corpora")


@pytest.fixture(scope="session")
def published(data):
    """The labels of the paper's corpus."""
    return fitting.read_corpora(data / "labels" / "leopold", english_lexicon())


@pytest.fixture
def write(tmp_path):
    """Save text under a name, and give the path."""

    def save(name, text, encoding="utf-8"):
        path = tmp_path / name
        path.write_bytes(text.encode(encoding))
        return path

    return save


@pytest.fixture
def few_bundled_labels(tmp_path, monkeypatch):
    """A folder that stands in for the package's data, as training on all of that takes seconds."""
    for name, opener in (("model_labelled.txt", open), ("teacher_labelled.txt.gz", gzip.open)):
        with opener(fitting.DATA / name, "rb") as whole, opener(tmp_path / name, "wb") as part:
            part.writelines(whole.readlines()[::100])
    monkeypatch.setattr(fitting, "DATA", tmp_path)
    return tmp_path
