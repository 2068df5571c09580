"""A log file's bytes: unpacked if they are gzip, and held to the size limits."""

import gzip
import io
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from casecast.errors import InputError
from casecast.support import limits
from casecast.support.files import StrPath, open_input

GZIP_START = b"\x1f\x8b"
ZIP_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)


def check_size(name: object, unpacked: int, packed: int) -> None:
    remedy = "split the log by case"
    limits.check_limit(unpacked, limits.MAX_FILE_BYTES, name, "bytes after decompression", remedy)
    if unpacked > limits.RATIO_CHECKED_FROM_BYTES:
        unit, remedy = "bytes for each compressed byte", "if it is a real log, unpack it first"
        ratio = unpacked // max(packed, 1)
        limits.check_limit(ratio, limits.MAX_COMPRESSION_RATIO, name, unit, remedy)


class _Metered(io.RawIOBase):
    """Counts what is read, since gzip and pipes do not say their size beforehand."""

    def __init__(self, stream: Any, file: BinaryIO, path: StrPath) -> None:
        self.stream, self.file, self.path, self.count = stream, file, path, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = self.stream.readinto(buffer)
        self.count += count
        check_size(self.path, self.count, self.file.tell() if self.file.seekable() else self.count)
        return count


@contextmanager
def open_log(path: StrPath) -> Iterator[io.BufferedReader]:
    """The file's content, from the start. `peek` shows its first bytes."""
    file: BinaryIO
    with open_input(path) as file:
        try:
            size = os.fstat(file.fileno()).st_size
            check_size(path, size, size)
            packed = file.peek(2)[:2] == GZIP_START  # type: ignore[attr-defined]
            stream = gzip.GzipFile(fileobj=file, mode="rb") if packed else file
            yield io.BufferedReader(_Metered(stream, file, path), 2**16)
        except EOFError:
            raise InputError(f"{path} is truncated; copy or download it again.") from None
        except (OSError, zlib.error) as error:
            raise InputError(f"Cannot read {path} ({error}); copy or download it again.") from None


def is_utf8(path: StrPath) -> bool:
    """Whether a file, not a pipe, is UTF-8 text. UTF-16 would pass but for its zero bytes."""
    if not Path(path).is_file():
        return False
    with open_log(path) as stream, suppress(UnicodeError):
        text = io.TextIOWrapper(stream, "utf-8")
        return all("\0" not in block for block in iter(lambda: text.read(2**20), ""))
    return False
