import pytest

from casecast.formats.models import read_model


@pytest.fixture
def read(tmp_path):
    """Read a model from its text or bytes."""

    def call(content, **options):
        path = tmp_path / "model.xml"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_model(path, **options)

    return call
