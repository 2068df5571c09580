"""Finding the files that hold labels, and reading each by its format."""

import os
import re
from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from casecast.errors import FULL_INSTALL, CasecastError, InputError
from casecast.labels.sources.diagrams import read_diagram
from casecast.labels.sources.nodes import Document, Node
from casecast.labels.sources.signavio import read_signavio
from casecast.labels.sources.text import Source, Span, verbatim
from casecast.labels.words import MAX_LABEL_LENGTH
from casecast.support.files import StrPath, open_input
from casecast.support.limits import check_limit

if TYPE_CHECKING:
    from casecast.eventlog.log import EventLog

Format = Literal["diagram", "signavio", "list", "log"]
LogReader = Callable[[Path], "EventLog"]

_SUFFIXES: dict[Format, tuple[str, ...]] = {
    "diagram": (".bpmn", ".bpmn2", ".bpmn20.xml", ".epml", ".pnml", ".apnml", ".ptml"),
    "list": (".txt",),
    "log": (".xes", ".xes.gz", ".csv", ".csv.gz", ".tsv", ".tsv.gz", ".parquet", ".xlsx"),
}
SUFFIXES = (*(suffix for own in _SUFFIXES.values() for suffix in own), ".json", ".xml")

_SIGNATURES: dict[Format, re.Pattern[bytes]] = {
    "diagram": re.compile(rb"<(?:[\w.-]+:)?(?:(?:epml|pnml|ptml)\b|definitions\s[^>]*/BPMN/)"),
    "signavio": re.compile(rb'"(?:childShapes|stencil)"\s*:'),
}
_HEAD_BYTES = 2**16
_NOT_LABELS = re.compile(r"(readme|licen[cs]e|notice|changelog|requirements|cmakelists)\b.*\.txt")
# A line's text without the blanks around it, which include a byte order mark.
_LINE = re.compile(r"[^\s\ufeff\u200b\x1a](?:[^\r\n]*[^\s\ufeff\u200b\x1a])?")


class Problem(NamedTuple):
    """A file that could not be read. The message names the file, and the line if there is one."""

    file: str
    line: int | None
    message: str


@dataclass
class Collection:
    documents: list[Document] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    skipped: list[Problem] = field(default_factory=list)
    """Tables and logs in folders that need reading options, or are no logs."""


def read_collection(
    paths: StrPath | Iterable[StrPath],
    read_log: LogReader | None = None,
    encoding: str | None = None,
    *,
    excluded: Callable[[Path], bool] = lambda path: False,
    in_folders: Container[Format] = ("diagram", "signavio", "list", "log"),
) -> Collection:
    """Read files and folders, each file once. A file that fails does not stop the others."""
    collection, seen = Collection(), set()
    for given in map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths):
        is_folder, found = os.path.isdir(given), False  # noqa: PTH112 (never raises)
        for path in _walk(given, collection.problems) if is_folder else [given]:
            if (real := os.path.realpath(path)) in seen or excluded(path):
                found = True
                continue
            format = None
            try:
                format = _format_of(path)
                if is_folder and format not in in_folders:
                    continue
                seen.add(real)
                format = format or ("signavio" if path.suffix.lower() == ".json" else "log")
                collection.documents.append(_read(path, format, read_log, encoding))
            except CasecastError as error:
                is_doubtful = is_folder and format == "log"
                into = collection.skipped if is_doubtful else collection.problems
                into.append(_problem(path, error))
            found = True
        if not found:
            cause = f"{given} holds no models, logs or lists of labels; name another folder."
            collection.problems.append(_problem(given, InputError(cause)))
    return collection


def models_in(folder: StrPath, excluded: Callable[[Path], bool]) -> list[Document]:
    """The models to compare others with. One that cannot be read is not their fault."""
    if not Path(folder).is_dir():
        raise InputError(f"{folder} is not a folder; name the one that holds your models.")
    return read_collection(folder, excluded=excluded, in_folders=("diagram", "signavio")).documents


def _problem(path: Path, error: CasecastError) -> Problem:
    message = str(error) if str(path) in str(error) else f"{path}: {error}"
    line = re.search(r", line (\d+)", message)
    return Problem(str(path), int(line[1]) if line else None, message)


def _walk(folder: Path, problems: list[Problem]) -> Iterator[Path]:
    def report(error: OSError) -> None:
        cause = f"Cannot read {error.filename}: {error.strerror}; check its permissions."
        problems.append(Problem(error.filename, None, cause))

    for parent, folders, names in os.walk(folder, onerror=report):
        folders[:] = sorted(n for n in folders if n[0] != "." and n != "node_modules")
        for name in sorted(names):
            is_wanted = name.lower().endswith(SUFFIXES) and not _NOT_LABELS.match(name.lower())
            if is_wanted and not name.startswith((".", "~$")):
                yield Path(parent, name)


def _format_of(path: Path) -> Format | None:
    """By the name or, if that does not tell, by how the file starts."""
    for format, suffixes in _SUFFIXES.items():
        if path.name.lower().endswith(suffixes):
            return format
    with open_input(path) as file:
        head = file.read(_HEAD_BYTES).replace(b"\0", b"")
    return next(
        (format for format, signature in _SIGNATURES.items() if signature.search(head)), None
    )


def _read(path: Path, format: Format, read_log: LogReader | None, encoding: str | None) -> Document:
    if format == "log":
        if not find_spec("polars"):
            raise InputError(f"{path}: reading a log needs the full install; {FULL_INSTALL}.")
        from casecast.formats import logs  # loads Polars

        log = read_log(path) if read_log else logs.read_log(path, encoding=encoding)
        nodes = [Node("", name, name, None) for name in log.activities]
        document = Document(path, nodes, is_collection=True)
    elif format == "list":
        document = _read_list(path, encoding or "utf-8")
    else:
        document = read_diagram(path) if format == "diagram" else read_signavio(path)
    for node in document.nodes:
        if len(node.label) > MAX_LABEL_LENGTH:
            where = f"{path}, line {node.line}: a label" if node.line else f"{path}: a label"
            check_limit(len(node.label), MAX_LABEL_LENGTH, where, "characters", "shorten it")
    return document


def _read_list(path: Path, encoding: str) -> Document:
    source = Source(path, encoding)
    nodes = [
        Node("", line[0], line[0], source.line(line.start()), spans=(Span(*line.span(), verbatim),))
        for line in _LINE.finditer(source.text)
    ]
    return Document(path, nodes, source, is_collection=True)
