import pytest

from casecast.formats.logs import read_log


@pytest.fixture
def read(tmp_path):
    """Read a log from text or bytes."""

    def call(content, **options):
        path = tmp_path / "log"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_log(path, **options)

    return call
