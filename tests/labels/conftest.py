from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def corpora():
    """The folder of small model-labelled corpora."""
    return Path(__file__).with_name("corpora")


@pytest.fixture
def write(tmp_path):
    """Save text under a name, and give the path."""

    def save(name, text, encoding="utf-8"):
        path = tmp_path / name
        path.write_bytes(text.encode(encoding))
        return path

    return save
