import io
import math
import zipfile

import numpy as np
import pytest

from casecast.errors import InputError, LimitError
from casecast.formats import archive
from casecast.formats.archive import read_archive, write_archive

STATE = {
    "names": ["Prüfen", "🙂", None, True, 2**70, -math.inf],
    "layers": [{"weights": np.arange(6, dtype=np.float32).reshape(2, 3).T}, np.array(7)],
    "empty": np.zeros((0, 4), bool),
    "text": np.array(["a", "bc"]),
}


@pytest.fixture
def saved(tmp_path):
    write_archive(tmp_path / "saved", "tagger", 2, STATE)
    return tmp_path / "saved"


def test_state_comes_back_with_types_and_order(saved):
    state = read_archive(saved, "tagger", 2)
    np.testing.assert_equal(state, STATE)
    assert list(state) == list(STATE)
    assert state["layers"][0]["weights"].dtype == np.float32
    assert state["layers"][0]["weights"].flags.writeable
    assert state["layers"][1].shape == ()
    assert state["empty"].shape == (0, 4)


@pytest.mark.parametrize("state", [np.arange(3), [np.int64(1), np.float32(0.5)], None])
def test_state_need_not_be_a_dict(tmp_path, state):
    write_archive(tmp_path / "saved", "tagger", 1, state)
    np.testing.assert_equal(read_archive(tmp_path / "saved", "tagger", 1), state)


def test_saving_again_gives_the_same_bytes(saved, tmp_path):
    write_archive(tmp_path / "again", "tagger", 2, read_archive(saved, "tagger", 2))
    assert (tmp_path / "again").read_bytes() == saved.read_bytes()


@pytest.mark.parametrize("state", [{1: 2}, np.array([{}]), {"set": {1}}])
def test_unsavable_state_leaves_the_old_file(saved, state):
    before = saved.read_bytes()
    with pytest.raises(TypeError):
        write_archive(saved, "tagger", 2, state)
    assert saved.read_bytes() == before


def test_kind_and_version_are_checked(saved):
    assert read_archive(saved, "tagger", 3)["names"] == STATE["names"]
    with pytest.raises(InputError, match=r"version 2.*upgrade"):
        read_archive(saved, "tagger", 1)
    with pytest.raises(InputError, match="holds a tagger, not a predictor"):
        read_archive(saved, "predictor", 2)


def test_damage_is_reported_or_harmless(saved):
    content = saved.read_bytes()
    for position in range(0, len(content), 3):
        saved.write_bytes(content[:position])
        with pytest.raises(InputError, match="damaged"):
            read_archive(saved, "tagger", 2)
        saved.write_bytes(
            content[:position] + bytes([content[position] ^ 16]) + content[position + 1 :]
        )
        try:
            state = read_archive(saved, "tagger", 2)
        except (InputError, LimitError):
            continue
        np.testing.assert_equal(state, STATE)


def test_pickled_arrays_are_refused(saved, tmp_path):
    pickled = io.BytesIO()
    np.lib.format.write_array(pickled, np.array([{}]), (2, 0))
    with zipfile.ZipFile(saved) as old, zipfile.ZipFile(tmp_path / "new", "w") as new:
        for name in old.namelist():
            new.writestr(name, pickled.getvalue() if name == "0.npy" else old.read(name))
    with pytest.raises(InputError, match="damaged"):
        read_archive(tmp_path / "new", "tagger", 2)


def test_size_limit_counts_unpacked_bytes(tmp_path, monkeypatch):
    path = tmp_path / "zeros"
    write_archive(path, "tagger", 1, np.zeros(100_000))
    monkeypatch.setattr(archive, "MAX_BYTES", 10 * path.stat().st_size)
    with pytest.raises(LimitError):
        read_archive(path, "tagger", 1)
    with pytest.raises(LimitError):
        write_archive(path, "tagger", 1, np.zeros(100_000))
