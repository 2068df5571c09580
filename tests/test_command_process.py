"""What only a real process shows: its imports, its folders, its signals and its output."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import casecast


@pytest.fixture(autouse=True)
def folder_with_a_log(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("log.csv").write_text("case,activity\n1,order\n1,pay\n")


def python(*arguments, stdout=subprocess.PIPE, **environment):
    command, settings = [sys.executable, *arguments], os.environ | environment
    return subprocess.run(command, stdout=stdout, stderr=subprocess.PIPE, text=True, env=settings)


@pytest.mark.parametrize("words", [["--help"], ["compare", "--help"], ["info", "log.csv"]])
def test_quick_commands_import_neither_jax_nor_numba(words):
    result = python("-X", "importtime", "-m", "casecast", *words)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert result.returncode == 0
    assert {"cyclopts", "jax", "numba"} & imported == {"cyclopts"}


def test_it_runs_where_no_cache_can_be_written(tmp_path):
    # Root may write anywhere, so files stand where the folders would be made.
    package = tmp_path / "casecast"
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(casecast.__file__).parent, package, ignore=ignore)
    for module in package.rglob("__init__.py"):
        module.with_name("__pycache__").touch()
    home = str(tmp_path / "log.csv")
    script = "import casecast.cli; print(casecast.__file__); casecast.cli.main()"
    train = "train", "log.csv", "--method", "context", "-o", "model"
    result = python("-c", script, *train, HOME=home, XDG_CACHE_HOME=home, NUMBA_CACHE_DIR="")
    assert result.stdout.startswith(f"{package / '__init__.py'}\nTrained"), result.stderr


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_behind_standard_output_is_one_line():
    with Path("/dev/full").open("w") as full:
        result = python("-m", "casecast", "info", "log.csv", stdout=full)
    errors = [line for line in result.stderr.splitlines() if not line.startswith("note: ")]
    assert (result.returncode, len(errors)) == (2, 1)
    assert "No space left" in errors[0]


def test_being_terminated_leaves_no_partial_file():
    script = (
        "import os, signal; from casecast.cli import main;"
        "os.fsync = lambda _: signal.raise_signal(signal.SIGTERM); main()"
    )
    result = python("-c", script, "convert", "log.csv", "-o", "out.xes")
    assert (result.returncode, [path.name for path in Path().iterdir()]) == (130, ["log.csv"])


def test_compiled_code_of_another_release_is_replaced(tmp_path):
    """Its signatures name a class that has since moved."""
    script = """
import {0}
from casecast.support.jit import kernel
@kernel
def first(pair):
    return pair[0]
print(first({0}.Pair(7, 8)), sum(first.stats.cache_hits.values()))
"""
    pair = "import collections; Pair = collections.namedtuple('Pair', 'a b')"
    for module in ("old", "moved"):
        (tmp_path / f"{module}.py").write_text(pair)
        (tmp_path / "run.py").write_text(script.format(module))
        assert [python("run.py").stdout for _ in range(2)] == ["7 0\n", "7 1\n"]
        (tmp_path / f"{module}.py").unlink()
