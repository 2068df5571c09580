"""Compiling ahead: the list of kernels, and the processes that work through it."""

import os
import re
import subprocess
import sys
from pathlib import Path

import casecast
from casecast.cli import kernels

ROOT = Path(__file__).parents[1]


def python(*arguments, **environment):
    command, settings = [sys.executable, *map(str, arguments)], os.environ | environment
    return subprocess.run(command, capture_output=True, text=True, env=settings, check=True).stdout


def test_the_list_of_kernels_is_current():
    """If not, run tools/list_kernels.py as its docstring says."""
    stored = Path(kernels.__file__).with_suffix(".jsonl").read_text()
    assert python(ROOT / "tools" / "list_kernels.py").splitlines() == stored.splitlines()


def test_every_kernel_is_listed():
    package = Path(casecast.__file__).parent
    defined = {
        f"casecast.{'.'.join(path.relative_to(package).with_suffix('').parts)}:{name}"
        for path in package.rglob("*.py")
        for name in re.findall(r"^@kernel\ndef (\w+)", path.read_text(), re.MULTILINE)
    }
    unlisted = defined - {kernel["kernel"] for kernel in kernels.listed()}
    # ETM's are compiled with the kernel that calls them. Only a huge net's walks are sampled.
    inner = {name for name in unlisted if ".evolutionary.replay:" in name}
    assert unlisted - inner == {"casecast.predictors.walks:_sample"}


def test_a_type_survives_the_list():
    for kernel in kernels.listed():
        assert kernels.described(kernels.numba_type(kernel["types"])) == kernel["types"]


def test_what_other_processes_compile_is_what_a_call_needs(tmp_path):
    script = """
import numpy as np
from casecast.cli import kernels
from casecast.predictors.adam import Adam, _update
lines = [n for n, k in enumerate(kernels.listed()) if k["kernel"].endswith("adam:_update")]
with kernels.compiling_elsewhere(lines, 2) as processes:  # they write to one index at once
    print([len(process.stdout.readlines()) for process in processes])
for kind in (np.float32, np.float64):
    adam = Adam(weights := np.ones(2, kind), momentum=0, epsilon=0.0)
    adam.gradient += 1
    adam.step(0.5)
    print(weights.round(3).tolist())
print(bool(_update.stats.cache_hits))
"""
    output = python("-c", script, NUMBA_CACHE_DIR=str(tmp_path))
    assert output.splitlines() == ["[1, 1]", "[0.5, 0.5]", "[0.5, 0.5]", "True"]
