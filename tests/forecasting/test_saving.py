import json
import os
import pickle
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from forecasting_support import ENDINGS, assert_refused
from polars.testing import assert_frame_equal

import casecast as cc
from casecast.errors import InputError, UsageError
from casecast.forecasting import storage
from casecast.formats.archive import read_archive, write_archive
from casecast.predictors.catalog import METHODS, NEURAL
from casecast.predictors.markov import MarkovPredictor

SAVED = Path(__file__).parent / "saved"
# The slow ones are left out: gru stands for the networks, and etm's net is saved like any other.
NAMES = ["gru", *(n for n, m in METHODS.items() if m.family != NEURAL and not n.startswith("etm"))]
TRACES = [list("abcd")] * 6 + [list("acbd")] * 4 + [list("abbe")] * 2


@pytest.mark.parametrize("name", NAMES)
def test_every_method_forecasts_the_same_after_loading(name, tmp_path):
    trained = cc.train(cc.EventLog.from_traces([*TRACES, ["a", "b"]]), name, ends_with="d,e")
    trained.save(tmp_path / "model")
    cases, notes = [[], ["a"], list("acb"), list("abcd"), list("dd"), ["a", "unheard of"]], []
    chances = cc.load(tmp_path / "model").predict_cases(cases, notes=notes)
    assert np.array_equal(chances, trained.predict_cases(cases))
    assert chances.min() >= 0 and chances.sum(axis=1) == pytest.approx(1)
    assert "'unheard of'" in notes[0]


@pytest.mark.parametrize(
    "name", ["net", "markov", "neural", "context", "boosted", "auto", "auto-flow"]
)
def test_files_of_format_1_still_give_their_forecasts(name):
    """These files stand for those of users. They are never written again.

    They were trained on 70 simulated orders, with one set of trees in place of five to stay small.
    """
    model, asked = cc.load(SAVED / f"{name}.casecast"), json.loads((SAVED / "1.json").read_text())
    expected = asked["expected"][name]
    assert model.predict_cases(asked["cases"]) == pytest.approx(
        np.array(expected["next"]), abs=1e-5
    )
    if "risk" in expected:
        table = model.ask(asked["cases"][2:], **asked["question"])
        for column in ("risk", "remaining_days", "remaining_high", "end"):
            assert table[column].to_list() == pytest.approx(expected[column], abs=1e-5)


def test_a_file_of_format_2_still_gives_its_forecasts(tmp_path):
    """This file, too, is never written again.

    It was trained on 120 made-up claims with start times, a clerk, an amount with a decimal comma,
    day-first dates and a mapped activity. In the export, one step is under way.
    """
    model, asked = cc.load(SAVED / "boosted-2.casecast"), json.loads((SAVED / "2.json").read_text())
    assert model.predict_cases(asked["cases"]) == pytest.approx(np.array(asked["next"]), abs=1e-5)
    (tmp_path / "today.csv").write_text("\n".join(asked["export"]))
    table = model.predict(model.read_log(tmp_path / "today.csv"), **asked["question"])
    for column, expected in asked["table"].items():
        assert table[column].to_list() == pytest.approx(expected, abs=2e-4), column


def test_a_loaded_or_pickled_model_answers_every_question_alike(model, export, folder):
    question = {"risk_of": "Send payment reminder", "remaining_time": True, "path": True}
    expected = model.predict(export, reasons=True, **question)
    for copy in (cc.load(folder / "model.casecast"), pickle.loads(pickle.dumps(model))):
        assert_frame_equal(
            copy.predict(export, reasons=True, **question), expected, check_exact=True
        )


def test_another_process_writes_the_same_bytes(cli, folder, tmp_path):
    command = ["train", folder / "export.csv", "--method", "boosted", "--ends-with", ENDINGS, "-o"]
    assert cli(*command, tmp_path / "here").status == 0
    subprocess.run(
        [sys.executable, "-m", "casecast", *command, tmp_path / "there"],
        env=os.environ | {"PYTHONHASHSEED": "7"},
        check=True,
    )
    assert (tmp_path / "here").read_bytes() == (tmp_path / "there").read_bytes()


def test_the_file_holds_no_pickle_ids_or_people(folder):
    with zipfile.ZipFile(folder / "model.casecast") as archive:
        for name in archive.namelist():
            assert b"order-0" not in archive.read(name) and b"Trainee" not in archive.read(name)
            if name != "manifest.json":
                assert np.load(archive.open(name), allow_pickle=False).dtype.kind in "biuf"


def test_a_damaged_file_is_refused(predict, folder, tmp_path):
    whole, middle = (folder / "model.casecast").read_bytes(), 20_000
    flipped = whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :]
    for content in (b"", whole[:-30], flipped, pickle.dumps({})):
        (tmp_path / "bad").write_bytes(content)
        assert_refused(predict(model=tmp_path / "bad"), "damaged")
    assert_refused(predict(model="export.csv", log="model.casecast"), "not a saved casecast")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda state: state.update(method="future"), "upgrade"),
        (lambda state: state.pop("rule"), "damaged"),
        (lambda state: state["activities"].pop(), "damaged"),
        (lambda state: state["outlook"]["forest"]["left"].__setitem__(0, 10**8), "damaged"),
        (lambda state: state["outlook"]["futures"]["steps"].__setitem__(0, 999), "damaged"),
        (lambda state: state["outlook"]["history"]["binned"].fill(255), "damaged"),
        (lambda state: state["outlook"]["history"]["binner"]["sizes"].fill(1), "damaged"),
        (lambda state: state["outlook"]["history"]["steps"].fill(0), "damaged"),
        (lambda state: state["outlook"]["history"]["times"].fill(2**62), "damaged"),
    ],
)
def test_parts_that_do_not_fit_are_refused(change, words, folder, tmp_path):
    state = read_archive(folder / "model.casecast", storage.KIND, storage.VERSION)
    change(state)
    storage.write_state(tmp_path / "bad", state)
    with pytest.raises(InputError, match=words):
        cc.load(tmp_path / "bad")


def test_a_later_format_asks_for_an_upgrade(tmp_path):
    write_archive(tmp_path / "new", storage.KIND, storage.VERSION + 1, {})
    with pytest.raises(InputError, match="upgrade"):
        cc.load(tmp_path / "new")


def test_a_predictor_of_ones_own_forecasts_but_is_not_saved(tmp_path):
    model = cc.train(cc.EventLog.from_traces(TRACES), MarkovPredictor(order=1))
    assert model.predict_proba(["a"])["c"] == pytest.approx(1 / 3)
    assert pickle.loads(pickle.dumps(model)).predict_proba(["a"]) == model.predict_proba(["a"])
    (tmp_path / "old").write_text("kept")
    with pytest.raises(UsageError, match="your own"):
        model.save(tmp_path / "old")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["kept"]
