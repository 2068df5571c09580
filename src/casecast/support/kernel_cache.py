"""Keeping a kernel's machine code for later runs, and never running it when old or damaged."""

import io
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.runtime.nrt import rtsys

_CHECKSUM_MARK = b"crc32:"
_PARENT = Path(__file__).parents[2]
_IMPORT = re.compile(r"\nfrom (casecast[\w.]*) import (\([^)]*|.*)")


@cache
def _source(file: str) -> tuple[int, list[str]]:
    """A file's checksum, and the files of this package that it imports when it loads."""
    text = Path(file).read_text("utf-8")
    imported = [path for statement in _IMPORT.findall(text) for path in _files(*statement)]
    return zlib.crc32(text.encode()), imported


@cache
def _files(module: str, names: str) -> list[str]:
    """The file that `from module import names` loads, or from a folder the files."""
    place = f"{_PARENT}/{module.replace('.', '/')}"
    if Path(file := f"{place}.py").exists():
        return [file]
    return [
        str(path) for name in re.findall(r"\w+", names) for path in Path(place).glob(f"{name}.py")
    ]


@cache
def _stamp(file: str) -> list[int]:
    """Changes with a kernel's file, and with all that it imports, directly or not.

    Numba watches only the kernel's own file. After an upgrade it would go on running the old
    helpers and constants of other files, which are part of the kernel's machine code.
    """
    files = [file]
    for each in files:
        files += [found for found in dict.fromkeys(_source(each)[1]) if found not in files]
    return [_source(each)[0] for each in files]


def _checksum(data: bytes) -> bytes:
    return _CHECKSUM_MARK + zlib.crc32(data).to_bytes(4)


class _CheckedFiles(IndexDataCacheFile):
    """Damaged machine code would load, and then crash or give wrong numbers.

    A checksum follows the pickle, which ignores it. A file that lost its end does not unpickle.
    """

    @contextmanager
    def _open_for_write(self, path: str) -> Iterator[io.BytesIO]:
        yield (buffer := io.BytesIO())
        with super()._open_for_write(path) as file:
            file.write(buffer.getvalue() + _checksum(buffer.getvalue()))

    def load(self, key: Any) -> Any:
        self._check(self._index_path)
        return super().load(key)

    def save(self, key: Any, data: Any) -> None:
        self._signature = zlib.crc32(repr(key[:2]).encode())
        super().save(key, data)

    def _data_name(self, number: int) -> str:
        """Two processes would give one number to two signatures, and then run the wrong code."""
        return super()._data_name(number * 2**32 + self._signature)

    def _load_data(self, name: str) -> Any:
        self._check(self._data_path(name))
        return super()._load_data(name)

    def _check(self, path: str) -> None:
        with suppress(FileNotFoundError):
            content, size = Path(path).read_bytes(), len(_checksum(b""))
            data, end = content[:-size], content[-size:]
            if end.startswith(_CHECKSUM_MARK) and end != _checksum(data):
                raise ValueError(f"{path} is damaged")


class KernelCache(FunctionCache):
    """A cache only saves time, so whatever is wrong with it means compiling again."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = _stamp(function.__code__.co_filename)
        self._cache_file = _CheckedFiles(self.cache_path, self._impl.filename_base, stamp)

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            # Numba would first import its whole compiler, which takes a third of a second.
            rtsys.initialize(context)
            return self._load_overload(signature, context)
        except Exception:  # unpickling raises anything, also where a class has since moved
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):  # a full disk, or a damaged index that cannot be replaced
            super().save_overload(signature, compiled)
