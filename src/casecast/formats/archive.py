"""The container of saved predictors and taggers: a zip of a JSON manifest and NumPy arrays.

`manifest.json` holds `{"format": "casecast", "kind", "version", "state", "arrays"}`. Each array
is null in `state`; `arrays[n]` lists the keys and indices that lead to its place, and its content
is the member `n.npy`. Nothing is pickled, so reading a file never runs code.
"""

import io
import json
import math
import zipfile
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from casecast.errors import InputError, LimitError
from casecast.support.files import StrPath, atomic_output, open_input

MAX_BYTES = 4 << 30
"""The most that an archive may hold once it is decompressed."""

_FORMAT = "casecast"
_MANIFEST = "manifest.json"
_Place = list[str | int]
# What zipfile, zlib, json and NumPy raise on broken content. RuntimeError covers encrypted
# members, unknown compression and nesting past the recursion limit.
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    LookupError,
    OSError,
    RuntimeError,
    TypeError,
    ValueError,
)


def write_archive(path: StrPath, kind: str, version: int, state: Any) -> None:
    """Save JSON values and NumPy arrays, nested in dicts with text keys and in lists.

    The same state gives the same bytes, and `path` is replaced only by a complete file. Dicts keep
    their order, and floats may be infinite or NaN. Tuples come back as lists, and NumPy scalars
    as Python's. Anything else, an array of objects included, is a TypeError.
    """
    arrays: list[tuple[_Place, NDArray[Any]]] = []
    plain = _without_arrays(state, [], arrays)
    manifest = {"format": _FORMAT, "kind": kind, "version": version, "state": plain}
    manifest["arrays"] = [place for place, _ in arrays]
    members = {_MANIFEST: json.dumps(manifest, separators=(",", ":")).encode()}
    for number, (_, array) in enumerate(arrays):
        content = io.BytesIO()
        np.lib.format.write_array(content, np.asarray(array, order="C"), (2, 0), allow_pickle=False)
        members[f"{number}.npy"] = content.getvalue()
    _check_size(path, sum(map(len, members.values())))
    with atomic_output(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, member in members.items():
            entry = zipfile.ZipInfo(name)  # dated 1980, whatever the clock says
            entry.create_system = 3  # Unix, wherever it is written
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, member, zipfile.ZIP_DEFLATED, compresslevel=1)


def read_archive(path: StrPath, kind: str, version: int) -> Any:
    """The state saved as `kind` in format `version` or an older one. Arrays are writable.

    A state that changes between versions must itself show which layout it has.
    """
    with open_input(path) as file:
        try:
            with zipfile.ZipFile(file) as archive:
                _check_size(path, sum(entry.file_size for entry in archive.infolist()))
                manifest = json.loads(_read_member(archive, _MANIFEST))
                _check_manifest(path, manifest, kind, version)
                for number, place in enumerate(manifest["arrays"]):
                    holder, key = manifest, "state"
                    for step in place:
                        holder, key = holder[key], step
                    holder[key] = _parse_array(_read_member(archive, f"{number}.npy"))
                return manifest["state"]
        except InputError:
            raise
        except _DAMAGE:
            raise InputError(
                f"{path} is damaged or is not a saved casecast {kind}; copy or train it again."
            ) from None


def _without_arrays(value: Any, place: _Place, arrays: list[tuple[_Place, NDArray[Any]]]) -> Any:
    if isinstance(value, np.ndarray):
        if value.dtype.hasobject:
            raise TypeError(f"The array at {place} holds objects, which cannot be saved.")
        arrays.append((place, value))
        return None
    if isinstance(value, dict):
        # JSON would silently turn other keys into text.
        if not all(isinstance(key, str) for key in value):
            raise TypeError(f"The dict at {place} has keys that are not text.")
        return {key: _without_arrays(item, [*place, key], arrays) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_without_arrays(item, [*place, index], arrays) for index, item in enumerate(value)]
    return value.item() if isinstance(value, np.generic) else value


def _check_size(path: StrPath, size: int) -> None:
    if size > MAX_BYTES:
        raise LimitError(
            f"{path} unpacks to {size:,} bytes, past the limit of {MAX_BYTES:,}; "
            "train a smaller model."
        )


def _check_manifest(path: StrPath, manifest: Any, kind: str, version: int) -> None:
    if manifest["format"] != _FORMAT:
        raise ValueError("another program's manifest")
    if manifest["kind"] != kind:
        raise InputError(f"{path} holds a {manifest['kind']}, not a {kind}; name a saved {kind}.")
    if manifest["version"] > version:
        raise InputError(
            f"{path} has format version {manifest['version']}, and this casecast reads up to "
            f"{version}; upgrade casecast."
        )


def _read_member(archive: zipfile.ZipFile, name: str) -> bytes:
    entry = archive.getinfo(name)
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError("zipfile bounds the output of no other method")
    with archive.open(entry) as member:
        # Asking for the declared size bounds the memory, even if the declaration is false.
        return member.read(entry.file_size)


def _parse_array(content: bytes) -> NDArray[Any]:
    """Unlike `np.load`, allocate only what the content really holds, not what its header says."""
    stream = io.BytesIO(content)
    if np.lib.format.read_magic(stream) != (2, 0):
        raise ValueError("unknown array format")
    shape, _, dtype = np.lib.format.read_array_header_2_0(stream)
    if math.prod(shape) * dtype.itemsize != len(content) - stream.tell():
        raise ValueError("the array's header and size disagree")
    return np.frombuffer(content, dtype, offset=stream.tell()).reshape(shape).copy()
