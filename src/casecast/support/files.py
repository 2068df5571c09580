"""Opening inputs and writing outputs, with errors that users can act on."""

import glob
import os
import re
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import BinaryIO

from casecast.errors import InputError, OutputError, UsageError
from casecast.support.interrupts import on_interrupt

StrPath = str | os.PathLike[str]
LOG_FILE = re.compile(r"\.(csv|tsv|xes)(\.gz)?$|\.(xlsx|xlsm|parquet|zip)$", re.IGNORECASE)


def is_pattern(path: StrPath) -> bool:
    return bool(re.search(r"[*?]|\[.+\]", str(path))) and not os.path.lexists(path)


def matching_files(pattern: StrPath) -> list[Path]:
    """`**` stands for any number of folders."""
    names = glob.glob(str(Path(pattern).expanduser()), recursive=True)  # noqa: PTH207
    return [Path(name) for name in names if Path(name).is_file()]


def open_input(path: StrPath) -> BinaryIO:
    """Open a file for reading, or say why that fails."""
    try:
        return Path(path).open("rb")
    except FileNotFoundError:
        raise InputError(f"{path} does not exist; check the path.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}; name a readable file.") from None


def check_output(output: StrPath, *inputs: StrPath) -> None:
    """Refuse, before any work is done, an output that has no folder or would replace an input."""
    target = Path(output)
    if target.is_dir():
        raise UsageError(f"{output} is a folder; name a file to write.")
    if not target.parent.is_dir():
        raise UsageError(f"The folder {target.parent} does not exist; create it first.")
    if target.exists() and any(Path(path).exists() and target.samefile(path) for path in inputs):
        raise UsageError(f"{output} is also an input; choose another output name.")
    if any(_would_read(Path(path), target) for path in inputs):
        raise UsageError(f"{output} would be part of the input folder; write it elsewhere.")
    if not os.access(target.resolve().parent, os.W_OK) or _is_protected(target):
        raise OutputError(f"Cannot write {output}: permission denied; choose another place.")


def _would_read(source: Path, file: Path) -> bool:
    """A folder is read as its Parquet files or else as all its logs, and a pattern as those."""
    if is_pattern(source):
        if file.exists():
            return any(file.samefile(match) for match in matching_files(source))
        pattern = str(source.expanduser().resolve())
        return bool(LOG_FILE.search(file.name)) and file.resolve().match(pattern)
    if source.resolve() not in file.resolve().parents or not LOG_FILE.search(file.name):
        return False
    return file.suffix == ".parquet" or not any(source.rglob("*.parquet"))


def _is_protected(file: Path) -> bool:
    """Renaming would replace a read-only file, which an ordinary write does not."""
    return file.exists() and not os.access(file, os.W_OK)


@contextmanager
def atomic_output(path: StrPath) -> Iterator[BinaryIO]:
    """Give a file that replaces `path` only once the block has finished without an error."""
    target = Path(path).resolve()
    scratch = target.with_name(f".casecast-{secrets.token_hex(6)}.tmp")
    try:
        if target.exists() and not target.is_file():
            raise OutputError(f"Cannot write {path}: it is not a regular file; name a file.")
        if _is_protected(target):
            raise OutputError(f"Cannot write {path}: it is read-only; choose another name.")
        with on_interrupt(scratch.unlink):
            # Windows deletes no open file.
            with scratch.open("xb") as file, on_interrupt(file.raw.close):
                if target.exists():
                    shutil.copymode(target, scratch)
                yield file
                file.flush()
                os.fsync(file.fileno())
            scratch.replace(target)
    except OSError as error:
        raise OutputError(
            f"Cannot write {path}: {error.strerror or error}; check the folder and its free space."
        ) from None
    finally:
        if os.path.lexists(scratch):
            scratch.unlink()


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    folder = Path(parent or tempfile.gettempdir(), f".casecast-{secrets.token_hex(6)}").absolute()
    remove = partial(shutil.rmtree, folder, ignore_errors=True)
    with on_interrupt(remove):
        try:
            folder.mkdir(0o700)
            yield folder
        finally:
            remove()
