"""No saved file, however it was changed, may send a kernel outside its arrays."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import casecast as cc
from casecast.forecasting import storage
from casecast.formats.archive import read_archive

SAVED = Path(__file__).parent / "saved"
FAR = 2**30


def arrays(state, place=()):
    for key, value in state.items() if isinstance(state, dict) else enumerate(state):
        if isinstance(value, np.ndarray):
            yield state, key, (*place, key)
        elif isinstance(value, dict | list):
            yield from arrays(value, (*place, key))


def changes(array):
    if array.size:
        yield "empty", array[:0] if array.ndim else array[None]
        if array.dtype.kind in "iu":
            limits = np.iinfo(array.dtype)
            yield "high", np.full_like(array, min(limits.max, FAR))
            yield "low", np.full_like(array, max(limits.min, -FAR))


def load_every_change(name, tried):
    """Prints each change before it is tried, so that a crash names its cause."""
    asked = json.loads((SAVED / ("2.json" if name.endswith("-2") else "1.json")).read_text())
    state = read_archive(SAVED / f"{name}.casecast", storage.KIND, storage.VERSION)
    storage.read_archive = lambda *_: state
    for holder, key, place in list(arrays(state)):
        # Every method has the same survival model.
        if (kind := (place[0] == "predictor" and state["method"], place)) in tried:
            continue
        tried.add(kind)
        whole = holder[key]
        for change, holder[key] in changes(whole):
            print(place, change, flush=True)
            try:
                model = cc.load(name)
            except cc.CasecastError:
                continue
            model.predict_cases(asked["cases"])
            if state["outlook"] is not None:
                model.ask(asked["cases"][2:], **asked["question"] | {"path": True})
        holder[key] = whole


def test_a_changed_array_is_refused_or_harmless():
    names = [path.stem for path in sorted(SAVED.glob("*.casecast"))]
    done = subprocess.run([sys.executable, __file__, *names], capture_output=True, text=True)
    tried = done.stdout.splitlines()
    assert done.returncode == 0, (tried[-1:], done.stderr[-2000:])
    assert any("'roots') high" in line for line in tried)


def test_roots_outside_the_trees_are_refused(tmp_path):
    state = read_archive(SAVED / "boosted.casecast", storage.KIND, storage.VERSION)
    holder, key, _ = next(found for found in arrays(state["predictor"]) if found[1] == "roots")
    holder[key] = holder[key] + FAR
    storage.write_state(tmp_path / "bad", state)
    with pytest.raises(cc.CasecastError, match="damaged"):
        cc.load(tmp_path / "bad")


if __name__ == "__main__":
    tried = set()
    for name in sys.argv[1:]:
        load_every_change(name, tried)
