"""A file as text, and changing stretches of it without touching any other byte."""

import codecs
import re
from bisect import bisect_right
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from casecast.errors import InputError, OutputError
from casecast.formats.xml import MAX_MODEL_BYTES
from casecast.support.files import open_input
from casecast.support.limits import check_limit

# A byte order mark stays in the text, and the codec names the order, so both survive a change.
_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    b"<\0": "utf-16-le",
    b"\0<": "utf-16-be",
}

Speller = Callable[[str, str], str]
"""Takes a new label and the file's spelling of the old one, and gives the new one's spelling."""


class Span(NamedTuple):
    start: int
    end: int
    spell: Speller


def verbatim(label: str, old: str) -> str:
    return label


class Source:
    def __init__(self, path: Path, encoding: str) -> None:
        self.path = path
        with open_input(path) as file:
            self.content = file.read(MAX_MODEL_BYTES + 1)
        check_limit(len(self.content), MAX_MODEL_BYTES, path, "bytes", "split it")
        marked = (name for mark, name in _MARKS.items() if self.content.startswith(mark))
        self.encoding = next(marked, encoding)
        try:
            self.text = self.content.decode(self.encoding)
        except LookupError:
            raise InputError(f"{path}: the encoding {encoding!r} is unknown; use UTF-8.") from None
        except UnicodeDecodeError as error:
            raise self._not_text(self.content.count(b"\n", 0, error.start) + 1) from None
        if "\0" in self.text:
            raise self._not_text(self.line(self.text.index("\0")))

    def _not_text(self, line: int) -> InputError:
        return InputError(
            f"{self.path}, line {line}: not {self.encoding.upper()} text; save the file as UTF-8"
            " or, for a list of labels, give its `encoding`."
        )

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(end.end() for end in re.finditer(r"\r\n?|\n", self.text))]

    def line(self, offset: int) -> int:
        return bisect_right(self._line_starts, offset)

    def replaced(self, labels: Mapping[Span, str]) -> bytes:
        """The file with these labels. The bytes between them are copied, not encoded again."""
        encoding = self.encoding.removesuffix("-sig")
        pieces, texts, done, copied = [], [], 0, 0
        for span in sorted(labels, key=lambda span: span.start):
            between, old = self.text[done : span.start], self.text[span.start : span.end]
            start = copied + len(between.encode(encoding))
            new = span.spell(labels[span], old).encode(encoding, "xmlcharrefreplace")
            pieces += [self.content[copied:start], new]
            texts += [between, new.decode(encoding)]
            done, copied = span.end, start + len(old.encode(encoding))
        content = b"".join([*pieces, self.content[copied:]])
        # An encoding with shift states may spell the same text with more or fewer bytes.
        if content.decode(encoding, "replace") != "".join([*texts, self.text[done:]]):
            raise OutputError(
                f"Cannot change {self.path} safely in {self.encoding}; save it as UTF-8."
            )
        return content
