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


def test_a_kernel_is_compiled_again_when_a_file_that_it_imports_changes(tmp_path):
    """As in an upgrade, which leaves the compiled code of the last release behind."""
    package = tmp_path / "casecast"
    shutil.copytree(Path(casecast.__file__).parent / "support", package / "support")
    (package / "__init__.py").touch()
    (package / "scaling.py").write_text(
        "import sys\nfrom casecast.support import (\n    jit,\n    factors,\n)\n"
        "scaled = jit.helper(lambda number: factors.FACTOR * number)"
    )
    Path("run.py").write_text(
        "import sys\nfrom casecast.scaling import scaled\nfrom casecast.support.jit import kernel\n"
        "run = kernel(lambda number: scaled(number))\n"
        "print(run(7), sum(run.stats.cache_hits.values()))"
    )
    printed = []
    for factor in (2, 2, 10):
        (package / "support" / "factors.py").write_text(f"FACTOR = {factor}")
        printed.append(python("run.py").stdout)
    assert printed == ["14 0\n", "14 1\n", "70 0\n"]


def test_a_damaged_compile_cache_is_rebuilt(tmp_path):
    script = """
import pathlib, sys
from casecast.support.jit import kernel
def triple(number):
    return 3 * number
def flipped(data):
    return data[:400] + bytes(255 - byte for byte in data[400:408]) + data[408:]
def run():
    compiled = kernel(triple)
    return compiled(7), sum(compiled.stats.cache_hits.values())
run()
for suffix in ("nbi", "nbc"):
    [file] = pathlib.Path("cache").rglob(f"*.{suffix}")
    for damage in (flipped, lambda d: b"", lambda d: d[:99], lambda d: bytes(len(d)), bytes.upper):
        file.write_bytes(damage(file.read_bytes()))
        assert [run(), run()] == [(21, 0), (21, 1)]
    file.unlink()
    file.mkdir()
    assert run() == (21, 0)
    file.rmdir()
    run()
"""
    (tmp_path / "run.py").write_text(script)
    result = python("run.py", NUMBA_CACHE_DIR=str(tmp_path / "cache"))
    assert (result.returncode, result.stderr) == (0, "")


def test_a_damaged_cache_of_jax_is_rebuilt(tmp_path):
    script = """
import pathlib
from casecast.cli.jax_cache import cache_compilations
cache_compilations()
import jax
def triple(number):
    return 3 * number
for damage in (b"", b"cut off", None):
    jax.clear_caches()
    assert jax.jit(triple)(7) == 21
    [file] = pathlib.Path("cache").glob("jit_triple-*-cache")
    assert file.stat().st_size > 100
    file.write_bytes(damage or b"")
"""
    settings = {"JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0"}
    result = python("-c", script, JAX_COMPILATION_CACHE_DIR=str(tmp_path / "cache"), **settings)
    assert (result.returncode, result.stderr) == (0, "")


INTERRUPT = "os.kill(os.getpid(), signal.SIGINT)"
MOMENTS = {
    "while starting": f"""
sys.addaudithook(lambda event, what: event == "import" and what[0] == "lazy_loader" and sys.exit(1))
sys.addaudithook(lambda event, what: event == "import" and what[0] == "cyclopts" and {INTERRUPT})
""",
    "in a callback that swallows exceptions": f"""
import ctypes, shutil
shutil.copyfileobj = lambda *_: ctypes.CFUNCTYPE(None)(lambda: [{INTERRUPT}, time.sleep(9)])()
""",
    "in Polars, in a thread": f"""
def work():
    import polars as pl
    slow = lambda _: [time.sleep(0.1), {INTERRUPT}, time.sleep(30), os._exit(1)]
    pl.LazyFrame({{"a": [1]}}).map_batches(slow).collect()
def fsync(_):
    with concurrent.futures.ThreadPoolExecutor() as pool:
        pool.submit(work).result()
os.fsync = fsync
""",
}


@pytest.mark.skipif(os.name == "nt", reason="a process cannot send itself Ctrl-C")
@pytest.mark.parametrize("moment", MOMENTS)
def test_ctrl_c_is_silent_and_leaves_nothing(moment):
    script = f"import concurrent.futures, os, signal, sys, time\n{MOMENTS[moment]}"
    script += "from casecast.cli import main; main()"
    result = python("-c", script, "convert", "log.csv", "-o", "out.parquet")
    assert all(line.startswith("note: ") for line in result.stderr.splitlines()), result.stderr
    assert (result.returncode, list(Path().iterdir())) == (130, [Path("log.csv")])


def test_a_code_page_changes_no_output_and_no_file():
    Path("log.csv").write_text("case,activity\n1,Żądanie → 受付\n1,pay\n2,pay\n", "utf-8")
    script = """
import sys, warnings
from casecast.cli import run
from casecast.cli.streams import open_streams
open_streams()
warnings.filterwarnings("error", category=EncodingWarning, module="casecast")
for words in sys.argv[1:]:
    assert run(words.split()) == 0
"""
    commands = ["info log.csv", "convert log.csv -o out.xes", "convert log.csv -o out.csv"]
    commands += ["discover log.csv -o out.pnml -o out.dot", "labels parse log.csv --tagger rules"]
    # Any open() of ours that leaves the encoding to the system fails here.
    strict = "-X", "warn_default_encoding"
    with Path("printed").open("wb") as printed:
        result = python(*strict, "-c", script, *commands, stdout=printed, PYTHONIOENCODING="cp1252")
    assert result.returncode == 0, result.stderr
    for file in (Path("printed"), *Path().glob("out.*")):
        assert "Żądanie → 受付" in file.read_text("utf-8")


def test_files_are_written_after_the_reader_of_the_output_has_left():
    casecast.write_model(casecast.discover_inductive(casecast.read_log("log.csv")), "net.pnml")
    reader, writer = os.pipe()
    os.close(reader)
    command = [
        sys.executable,
        "-um",
        "casecast",
        "check",
        "log.csv",
        "net.pnml",
        "--report",
        "x.html",
    ]
    result = subprocess.run(command, stdout=writer, stderr=writer)
    os.close(writer)
    assert result.returncode == 141 and "</html>" in Path("x.html").read_text("utf-8")
