from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def save(tmp_path, monkeypatch):
    """Work in an empty folder, and give a function that writes a file there."""
    monkeypatch.chdir(tmp_path)

    def write(name, text, encoding="utf-8"):
        path = Path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode(encoding))
        return path

    return write
