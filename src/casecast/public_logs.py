"""Well-known public event logs: where they are published, and a checked, cached download."""

import codecs
import hashlib
import os
import shutil
import tomllib
import urllib.request
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from http.client import HTTPException
from importlib.resources import files
from pathlib import Path
from urllib.error import HTTPError, URLError

import platformdirs

from casecast.errors import CasecastError, InputError, OutputError, UsageError
from casecast.support.files import StrPath, atomic_output, open_input, scratch_folder
from casecast.support.limits import check_limit

MAX_DOWNLOAD_BYTES = 2**30
TIMEOUT_SECONDS = 60  # without a byte from the server

_CHUNK_BYTES = 2**16
_SUFFIXES = (".xes.gz", ".xes", ".csv.gz", ".csv")

Progress = Callable[[int, int | None], None]  # bytes so far, and in all if known


class DownloadError(CasecastError):
    """The publisher's server did not give the expected file."""


@dataclass(frozen=True, slots=True)
class PublicLog:
    name: str
    title: str
    creators: str
    doi: str
    terms: str
    url: str
    cases: int
    events: int
    sha256: str | None = None

    @property
    def page(self) -> str:
        return f"https://doi.org/{self.doi}"


PUBLIC_LOGS = {
    name: PublicLog(name, **facts)
    for name, facts in tomllib.loads(
        files("casecast").joinpath("public_logs.toml").read_text(encoding="utf-8")
    ).items()
}


def public_log(name: str) -> PublicLog:
    try:
        return PUBLIC_LOGS[name.lower().replace("-", "_")]
    except KeyError:
        raise UsageError(
            f"There is no public log named {name!r}; choose from {', '.join(PUBLIC_LOGS)}."
        ) from None


def fetch(name: str, *, folder: StrPath | None = None, progress: Progress | None = None) -> Path:
    """The path of a public log, which is downloaded unless an intact copy is in the folder.

    A file is kept only if it has the known hash. Where none is known, it must read as a log with
    the known numbers of cases and events. No existing file is ever replaced.
    """
    log = public_log(name)
    if folder is None:
        folder = os.environ.get("CASECAST_CACHE") or platformdirs.user_cache_path("casecast")
    home = Path(folder)
    for path in (home / f"{log.name}{suffix}" for suffix in _SUFFIXES):
        if path.exists():
            if not _is_intact(log, path):
                raise InputError(f"{path} is not the published log; move or delete it, and retry.")
            return path
    try:
        home.mkdir(parents=True, exist_ok=True)
        with scratch_folder() as scratch:
            download = _download(log, scratch, progress)
            if not _is_intact(log, download):
                check = "hash" if log.sha256 else "numbers of cases and events"
                raise _failure(log, f"the file does not have the known {check}")
            with download.open("rb") as source, atomic_output(home / download.name) as target:
                shutil.copyfileobj(source, target)
    except OSError as error:
        raise OutputError(
            f"Cannot write {error.filename or home}: {error.strerror}; check the folder and its"
            " free space."
        ) from None
    return home / download.name


def _is_intact(log: PublicLog, path: Path) -> bool:
    if log.sha256 is not None:
        with open_input(path) as file:
            digest = hashlib.file_digest(file, "sha256")  # type: ignore[call-overload]
        return digest.hexdigest() == log.sha256
    from casecast.formats.logs import read_log

    try:
        read = read_log(path, lifecycle="all")
    except CasecastError:
        return False
    return (len(read), int(read.lengths.sum())) == (log.cases, log.events)


def _download(log: PublicLog, folder: Path, progress: Progress | None) -> Path:
    path = folder / "download"
    with path.open("wb") as file:
        for chunk, total in _chunks(log):
            file.write(chunk)
            remedy = f"get the log from {log.page}"
            check_limit(total or file.tell(), MAX_DOWNLOAD_BYTES, "The download", "bytes", remedy)
            if progress is not None:
                progress(file.tell(), total)
    return path.rename(folder / f"{log.name}{_suffix(path)}")


def _chunks(log: PublicLog) -> Iterator[tuple[bytes, int | None]]:
    request = urllib.request.Request(log.url, headers={"User-Agent": "casecast"})
    try:
        with urllib.request.urlopen(request, timeout=TIMEOUT_SECONDS) as reply:
            total = reply.length
            while chunk := reply.read(_CHUNK_BYTES):
                yield chunk, total
            if reply.length:  # what is left of the announced length
                raise _failure(log, "the connection closed early")
    except HTTPError as error:
        error.close()
        raise _failure(log, f"the server answered with status {error.code}") from None
    except (OSError, HTTPException) as error:
        cause = error.reason if isinstance(error, URLError) else repr(error)
        raise _failure(log, str(cause)) from None


def _suffix(path: Path) -> str:
    """The publisher's addresses carry no file name, so the content decides."""
    with path.open("rb") as file:
        head = file.read(_CHUNK_BYTES)
    packed = head.startswith(b"\x1f\x8b")
    if packed:
        with suppress(zlib.error):
            head = zlib.decompressobj(wbits=31).decompress(head, 64)
    is_xml = head.removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"<")
    return (".xes" if is_xml else ".csv") + (".gz" if packed else "")


def _failure(log: PublicLog, cause: str) -> DownloadError:
    return DownloadError(f"Cannot fetch {log.name}: {cause}; retry, or get it from {log.page}.")
