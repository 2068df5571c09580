import inspect
import subprocess
import sys
from dataclasses import fields

import pytest
from discovery_support import log_of
from model_support import language

from casecast import read_model, write_log
from casecast.cli.column_options import DEFAULT_COLUMNS
from casecast.cli.miner_options import MinerOptions
from casecast.predictors.catalog import MINERS


@pytest.fixture
def log(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_log(log_of(("abcd", 30), ("acbd", 30), ("aed", 27)), "log.xes")
    return "log.xes"


@pytest.mark.parametrize("suffix", [".pnml", ".ptml", ".bpmn"])
def test_model_files(cli, log, suffix):
    result = cli("discover", log, "-o", "model" + suffix)
    assert (result.status, result.out) == (0, "")
    assert language(read_model("model" + suffix)) == {"abcd", "acbd", "aed"}


@pytest.mark.parametrize("miner", MINERS)
def test_every_miner_gives_a_net_and_a_picture_with_figures(cli, log, tmp_path, miner):
    flags = ["--generations", 15] if miner == "etm" else []
    outputs = "-o", "model.pnml", "-o", "model.dot"
    assert cli("discover", log, "--miner", miner, *flags, *outputs, "--frequencies").status == 0
    assert "aed" in language(read_model("model.pnml"), 3)
    assert "27" in (tmp_path / "model.dot").read_text()


def test_a_rule_keeps_open_cases_from_passing_for_endings(cli, tmp_path):
    rows = (f"{case},{step}\n" for case in range(20) for step in "abc"[: 3 - case % 2])
    (tmp_path / "open.csv").write_text("case,activity\n" + "".join(rows))
    words = "discover", tmp_path / "open.csv", "-o", tmp_path / "net.pnml"
    for rule, traces in (((), {"ab", "abc"}), (("--ends-with", "c"), {"abc"})):
        assert cli(*words, *rule).status == 0
        assert language(read_model(tmp_path / "net.pnml")) == traces


def test_probabilities(cli, log, tmp_path):
    assert cli("discover", log, "-o", "model.svg", "--probabilities").status == 0
    assert "31%" in (tmp_path / "model.svg").read_text()


def test_flags_reach_the_miner(cli, log):
    cli("discover", log, "--miner", "ilp", "--alpha", 0, "--no-keep-filtered", "-o", "net.pnml")
    assert language(read_model("net.pnml")) == {"abcd", "acbd"}
    budget = "--generations", 2, "--variants", "all", "--weights", 1, 1, 0, 0
    result = cli("discover", log, "--miner", "etm", *budget, "-o", "tree.ptml")
    assert result.status == 0
    assert "2 generations on 3 of 3 variants" in result.err


def test_every_keyword_is_a_flag_whose_help_gives_its_default():
    keywords = {
        name: parameter.default
        for miner in MINERS.values()
        for name, parameter in inspect.signature(miner.load()).parameters.items()
        if name not in ("log", "seed", "progress", *vars(DEFAULT_COLUMNS))
    }
    assert set(keywords) == {field.name for field in fields(MinerOptions)}
    for name, default in keywords.items():
        if name not in ("noise", "alpha"):  # these depend on the miner's name and on the log
            entry = " ".join(inspect.getdoc(MinerOptions).split()).split(f" {name}: ")[1]
            text = f"{entry} ".split("Default: ")[1].split(". ")[0]
            plain = str(default).lower().translate(_PLAIN)
            assert text == {"true": "on", "false": "off"}.get(plain, plain)


_PLAIN = str.maketrans("", "", "(,)")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("-o m.pnml --miner splt", "did you mean 'split'"),
        (
            "-o m.pnml --eta 0.2",
            "--eta is no parameter of imf20; leave it out, or choose --miner s",
        ),
        ("-o m.pnml --noise 20", "--noise is 20.0; give a number from 0 to 1"),
        ("-o m.pnml --miner heuristics --min-count 0", "--min-count is 0"),
        ("-o m.pnml --frequencies", "Only a picture"),
        ("-o m.ptml --miner split", "split finds none"),
        ("-o m.txt", "end the name in .pnml"),
        ("-o log.xes", "also an input"),
        ("-o nowhere/m.pnml", "does not exist"),
        ("", "--output"),
    ],
)
def test_refusals(cli, log, tmp_path, words, message):
    result = cli("discover", log, *words.split())
    assert (result.status, result.err.count("\n")) == (2, 1)
    assert message in result.err
    assert [path.name for path in tmp_path.iterdir()] == [log]


def test_split_miner_starts_without_numba(log):
    script = f"""
import sys
from casecast.cli import run
assert run(["discover", "{log}", "--miner", "split", "-o", "m.bpmn"]) == 0
assert "numba" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_net_that_bpmn_cannot_hold_still_reaches_the_other_files(cli, log, tmp_path):
    write_log(log_of(("abc", 30), ("acb", 30), ("ad", 30)), "far.xes")
    outputs = "-o", "net.bpmn", "-o", "net.pnml"
    done = cli("discover", "far.xes", "--miner", "ilp", *outputs)
    assert done.status == 2 and "BPMN" in done.err
    assert language(read_model("net.pnml")) == {"abc", "acb", "ad"}
