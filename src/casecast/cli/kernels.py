"""Compiling kernels before they are called, in other processes that share Numba's cache.

kernels.jsonl has a line per kernel and signature, with its place in each command that calls it.
tools/list_kernels.py writes it. A line that is out of date costs time, and changes no result.
"""

import json
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from casecast.support.interrupts import on_interrupt

MAX_PROCESSES = 6  # each takes about 250 MB


def listed() -> list[dict[str, Any]]:
    lines = Path(__file__).with_suffix(".jsonl").read_text("utf-8").splitlines()
    return [json.loads(line) for line in lines]


def called_by(command: str) -> list[int]:
    """The lines of a command's kernels, in the order in which it calls them."""
    places = [kernel["commands"] for kernel in listed()]
    lines = [line for line, place in enumerate(places) if command in place]
    return sorted(lines, key=lambda line: places[line][command])


@contextmanager
def compiling_elsewhere(lines: Sequence[int], processes: int) -> Iterator[list[Any]]:
    """Deal the kernels to processes, each of which prints a line per kernel that is done."""
    processes = min(processes, MAX_PROCESSES, len(lines))
    started = [
        subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, *map(str, lines[first::processes])],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        for first in range(processes)
    ]

    def stop() -> None:
        for process in started:
            process.kill()

    try:
        with on_interrupt(stop):
            yield started
    finally:
        stop()
        for process in started:
            process.communicate()


def described(kind: Any) -> Any:
    """A Numba type as JSON."""
    from numba import types

    from casecast.support import structs

    if isinstance(kind, types.Array):
        return f"{kind.dtype} {kind.ndim} {kind.layout}" + " readonly" * (not kind.mutable)
    if isinstance(kind, structs.ColumnType):
        return f"column {kind.item} {kind.ndim}"
    if named := getattr(kind, "instance_class", None):  # a named tuple or a struct
        return {f"{named.__module__}:{named.__name__}": [*map(described, kind.types)]}
    parts = kind if isinstance(kind, tuple) else getattr(kind, "types", None)
    return str(kind) if parts is None else [*map(described, parts)]


def numba_type(description: Any) -> Any:
    from numba import types

    from casecast.support import structs

    if isinstance(description, dict):
        [(name, fields)] = description.items()
        named, kinds = resolve_name(name), tuple(map(numba_type, fields))
        if issubclass(named, structs.Struct):
            return structs.struct_type(named, kinds)
        return types.BaseTuple.from_types(kinds, named)
    if isinstance(description, list):
        return types.BaseTuple.from_types([*map(numba_type, description)])
    name, *array = description.split()
    if name == "column":
        return structs.column_type(*map(int, array))
    scalar = getattr(types, name)
    return types.Array(scalar, int(array[0]), array[1], len(array) > 2) if array else scalar


if __name__ == "__main__":
    import gc

    gc.disable()  # the compiler makes many objects, and this process is short-lived
    kernels = listed()
    for line in map(int, sys.argv[1:]):
        types = tuple(map(numba_type, kernels[line]["types"]))
        resolve_name(kernels[line]["kernel"]).compile(types)
        print(flush=True)
