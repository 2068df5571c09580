"""The files of one log: those in a folder or a zip archive, or those that match a pattern."""

import os
import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path, PurePath
from typing import TypeVar

from casecast.errors import CasecastError, InputError
from casecast.formats.events.source import GZIP_START, ZIP_DAMAGE, check_size, open_log
from casecast.support import limits
from casecast.support.files import (
    LOG_FILE,
    StrPath,
    is_pattern,
    matching_files,
    open_input,
    scratch_folder,
)
from casecast.support.wording import listed

_Path = TypeVar("_Path", bound=PurePath)
_HIDDEN = re.compile(r"\.[^.]|~\$|__MACOSX")
_ABOUT = re.compile("read[ _-]?me|liesmich|licen[cs]e", re.IGNORECASE)


def is_parquet_folder(path: StrPath) -> bool:
    return Path(path).is_dir() and any(Path(path).rglob("*.parquet"))


def holds_files(path: StrPath) -> bool:
    """Whether the path stands for several files. A folder of Parquet files is one table."""
    if Path(path).is_dir():
        return not is_parquet_folder(path)
    return is_pattern(path) or _is_archive(Path(path))


def name_order(file: PurePath) -> tuple[str, PurePath]:
    """Sorts part.2 before part.10."""
    return re.sub("[0-9]+", lambda digits: digits[0].zfill(20), file.as_posix()), file


def skipped_beside_parquet(folder: Path) -> list[str]:
    files = (file for file in folder.rglob("*") if _is_data(file.relative_to(folder)))
    names = sorted(f.name for f in files if LOG_FILE.search(f.name) and f.suffix != ".parquet")
    return [f"Read only the Parquet files, not {listed(names, 5)}."] if names else []


@contextmanager
def log_files(path: StrPath, notes: list[str]) -> Iterator[dict[Path, str]]:
    """Each file with its name, in order of name. Archives stay unpacked until the block ends."""
    source, files, archives = str(path), dict[Path, str](), dict[str, str]()
    with scratch_folder() as scratch:
        try:
            total = _Total(source)
            matches = _matches(path, notes)
            root = Path(os.path.commonpath(matches) if is_pattern(path) else path)
            for file in matches:
                total.packed += file.stat().st_size
                if _is_archive(file):
                    folder = Path(scratch, f"{len(archives)}.zip")
                    archives[str(folder)] = str(file)
                    for member in _unpacked(file, folder, total, notes):
                        inside = member.relative_to(folder).as_posix()
                        files[member] = inside if file == root else f"{_name(file, root)}/{inside}"
                else:
                    files[file] = _name(file, root)
                    total.add(_size(file))
                limits.check_limit(len(files), limits.MAX_FILES, source, "files", "join them")
            yield files
        except CasecastError as error:
            message = str(error)
            for unpacked, archive in archives.items():
                message = message.replace(unpacked, archive)
            raise type(error)(message) from None


def _name(file: Path, root: Path) -> str:
    return file.name if file == root else file.relative_to(root).as_posix()


class _Total:
    """The size of all files together, which has the limits of one file."""

    def __init__(self, source: str) -> None:
        self.source, self.packed, self.unpacked = source, 0, 0

    def add(self, size: int) -> None:
        self.unpacked += size
        check_size(self.source, self.unpacked, self.packed)


def _matches(path: StrPath, notes: list[str]) -> list[Path]:
    if is_pattern(path):
        found = [file for file in matching_files(path) if _is_data(PurePath(file.name))]
        if not found:
            raise InputError(f"{path} does not exist, and matches no file; check the path.")
        return _exports(found, path, notes, others=found)
    if not (folder := Path(path)).is_dir():
        return [folder]
    found = [f for f in folder.rglob("*") if _is_data(f.relative_to(folder)) and f.is_file()]
    return _exports(found, path, notes, others=[f for f in found if f.suffix.lower() == ".txt"])


def _is_data(file: PurePath) -> bool:
    """Not what an operating system, an open workbook or the sender leaves beside an export."""
    hidden = any(map(_HIDDEN.match, file.parts))
    return not (hidden or _ABOUT.match(file.name))


def _exports(
    files: Sequence[_Path], source: object, notes: list[str], *, others: Sequence[_Path]
) -> list[_Path]:
    """The files that are named like logs or, if there is none, the `others`."""
    chosen = [file for file in files if LOG_FILE.search(file.name)] or others
    if not chosen:
        raise InputError(f"{source} holds no CSV, Excel, XES or Parquet file; name a log.")
    limits.check_limit(len(chosen), limits.MAX_FILES, source, "files", "join them")
    if skipped := sorted(file.name for file in set(files) - set(chosen)):
        notes.append(f"Skipped files that are not named like logs: {listed(skipped, 5)}.")
    return sorted(chosen, key=name_order)


def _is_archive(file: Path) -> bool:
    """Office documents are zip archives too. The Excel reader explains a damaged one."""
    if not file.is_file():  # a pipe can be read only once
        return False
    with open_input(file) as stream:
        if stream.read(4) not in (b"PK\x03\x04", b"PK\x05\x06"):
            return False
    try:
        with zipfile.ZipFile(file) as archive:
            names = archive.namelist()
    except ZIP_DAMAGE:
        return file.suffix.lower() == ".zip"
    return not any(name.lower().endswith(("workbook.xml", "mimetype")) for name in names)


def _unpacked(file: Path, folder: Path, total: _Total, notes: list[str]) -> Iterator[Path]:
    try:
        with zipfile.ZipFile(file) as archive:
            entries = [entry for entry in archive.infolist() if not entry.is_dir()]
            members = {PurePath(entry.filename): entry for entry in entries}
            if len(members) < len(entries):
                raise zipfile.BadZipFile("two files have one name")
            names = [name for name in members if _is_data(name)]
            others = [name for name in names if name.suffix.lower() == ".txt" or len(names) == 1]
            chosen = [members[name] for name in _exports(names, file, notes, others=others)]
            # `extract` stays inside the folder, and stops at a member's declared size.
            total.add(sum(member.file_size for member in chosen))
            for member in chosen:
                if member.flag_bits & 1:
                    raise InputError(f"{file} has a password; unpack it first.")
                unpacked = Path(archive.extract(member, folder))
                if _is_archive(unpacked):
                    raise InputError(f"{unpacked} is an archive in an archive; unpack it first.")
                total.add(_size(unpacked) - member.file_size)
                yield unpacked
    except CasecastError:
        raise
    except ZIP_DAMAGE as error:
        raise InputError(f"Cannot unpack {file} ({error}); copy or download it again.") from None


def _size(file: Path) -> int:
    """A file's bytes after decompression."""
    with open_input(file) as stream:
        start = stream.read(2)
    if start == GZIP_START:
        with open_log(file) as content:
            return sum(map(len, iter(lambda: content.read(2**20), b"")))
    if start == b"PK":
        with suppress(*ZIP_DAMAGE), zipfile.ZipFile(file) as book:
            return sum(member.file_size for member in book.infolist())
    return file.stat().st_size
