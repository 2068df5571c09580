"""The text of an XES document, decoded and proved well-formed by an XML library."""

import codecs
import io
import re
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Executor, Future
from functools import partial
from typing import TextIO
from xml.parsers import expat

from casecast.errors import InputError
from casecast.support import limits
from casecast.support.wording import quoted

_BLOCK = 2**22
_BLOCKS_AHEAD = 3  # of the check
_PROLOG = 2**14  # characters in which the root usually starts
_NOT_TAGS = re.compile(r"<(?:!--.*?-->|!\[CDATA\[.*?\]\]>|\?.*?\?>|([!?].*))", re.DOTALL)
_DECLARATION = re.compile(rb"""\s*<\?xml[^>]*\sencoding\s*=\s*["']([^"']*)""")
# What the first bytes say, as in appendix F of the XML specification.
_SIGNATURES = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    b"<\0": "utf-16-le",
    b"\0<": "utf-16-be",
}


def xml_encoding(start: bytes, default: str) -> str | None:
    """The encoding that an XML document shows or declares; None if this is not XML."""
    encoding = next((name for mark, name in _SIGNATURES.items() if start.startswith(mark)), None)
    text = start.decode(encoding or "latin-1", "ignore")
    if not re.match(r"\s*<(?:[?!]|[\w:.-]+(?:\s+[\w:.-]+\s*=|\s*/?>\s*(?:<|$)|\s*$))", text):
        return None
    declared = _DECLARATION.match(start)
    return encoding or (declared[1].decode("latin-1") if declared else default)


def open_text(stream: io.BufferedReader, source: str, encoding: str) -> TextIO:
    try:
        return io.TextIOWrapper(stream, encoding)  # makes every line end LF, as XML does
    except (LookupError, ValueError):
        raise InputError(
            f"{source} has the unknown encoding {quoted(encoding)}; "
            "correct its first line or `encoding`."
        ) from None


class Checker:
    """Proves the document a well-formed log, and passes on its text from the root, tags only."""

    def __init__(self, source: str) -> None:
        self.source = source
        self.prolog: str | None = None
        self.root_at: int | None = None
        self.parser = expat.ParserCreate()
        self.parser.StartElementHandler = self._root
        self.parser.EntityDeclHandler = self._entity
        self.parser.AttlistDeclHandler = self._attribute_default
        self.parser.StartDoctypeDeclHandler = self._doctype
        self.parser.SkippedEntityHandler = lambda name, _: self._refuse(
            f"the unknown entity {quoted(name)}"
        )

    def _refuse(self, what: str) -> None:
        raise InputError(f"{self.source} uses {what}; export the log without a DOCTYPE.")

    def _root(self, name: str, _: object) -> None:
        self.root_at = self.parser.CurrentByteIndex
        self.parser.StartElementHandler = None
        if (root := name.rpartition(":")[2]) != "log":
            raise InputError(
                f"{self.source} is XML but no XES log (its root is {quoted(root)}); name an XES, "
                "CSV, Parquet or Excel log."
            )

    def _doctype(self, _: str, system: str | None, *__: object) -> None:
        if system is not None:
            self._refuse("an external DTD, which is never loaded")

    def _entity(self, name: str, is_parameter: bool, value: str | None, *_: object) -> None:
        if value is None:
            self._refuse(f"the external entity {quoted(name)}, which is never loaded")
        elif is_parameter or re.search("<|&(?!(amp|lt|gt|quot|apos|#\\w+);)", value):
            self._refuse(f"the entity {quoted(name)}, which expands to more than plain text")
        else:
            unit, remedy = "characters in an entity", "write its text in place"
            limits.check_limit(len(value), limits.MAX_ENTITY_LENGTH, self.source, unit, remedy)

    def _attribute_default(
        self, _: str, name: str, __: str, default: str | None, *___: object
    ) -> None:
        if default is not None and name in ("key", "value"):
            self._refuse(f"a DTD default for {quoted(name)}")

    def blocks(self, text: TextIO) -> Iterator[str]:
        rest = ""
        while block := self._checked(text):
            rest += block
            if self.prolog is None and self.root_at is not None:
                self.prolog = rest.encode()[: self.root_at].decode()
                rest = rest[len(self.prolog) :]
            if self.prolog is not None:
                whole, rest = _whole_tags(rest)
                yield whole
            unit, remedy = "characters in one tag or comment", "check that it is a log"
            limits.check_limit(len(rest), limits.MAX_RECORD_BYTES, self.source, unit, remedy)
        if not rest.startswith("</"):  # the root's end tag adds nothing
            yield rest

    def _checked(self, text: TextIO) -> str:
        block = None
        try:
            block = text.read(_BLOCK)
            self._parse(block)
        except UnicodeError:
            raise InputError(
                f"{self.source} is not {text.encoding} text, or is truncated; name the right "
                "encoding in its XML declaration, or if it has none, with `encoding`."
            ) from None
        except expat.ExpatError as error:
            if not block:
                raise InputError(
                    f"{self.source} is truncated: it ends at line {error.lineno} before the log is "
                    "closed; copy or export it again."
                ) from None
            raise InputError(
                f"{self.source}, line {error.lineno}: not well-formed XML "
                f"({expat.ErrorString(error.code)}); correct it or export the log again."
            ) from None
        return block

    def _parse(self, block: str) -> None:
        self.parser.Parse(block, not block)


class QuickChecker(Checker):
    """Leaves all that follows the root's start tag to libxml2, which runs in the `thread`.

    The text is passed on before it is proved: only the end of `blocks` says that it is well-formed.
    """

    def __init__(self, source: str, thread: Executor) -> None:
        from lxml import etree

        super().__init__(source)
        self.thread, self.waiting = thread, deque[Future[None]]()
        self.libxml2 = etree.XMLParser(target=_NoTree(), encoding="utf-8", no_network=True)

    def _parse(self, block: str) -> None:
        if self.root_at is None:
            self.parser.Parse(start := block[:_PROLOG])
            if self.root_at is None or "<!DOCTYPE" in start:
                raise SyntaxError("only expat has our rules for a DOCTYPE")
        job = partial(self.libxml2.feed, block.encode()) if block else self._close
        self.waiting.append(self.thread.submit(job))
        while len(self.waiting) > (_BLOCKS_AHEAD if block else 0):
            self.waiting.popleft().result()

    def _close(self) -> None:
        self.libxml2.close()
        # After an error that it goes on from, such as an unknown prefix, libxml2 overlooks others.
        if errors := self.libxml2.feed_error_log.filter_from_errors():
            raise SyntaxError(errors[0].message)


class _NoTree:
    """With nothing to call and nothing to build, libxml2 runs without the GIL."""

    def close(self) -> None:
        pass


def _whole_tags(text: str) -> tuple[str, str]:
    """The text that is surely complete, without comments and the like, and what is left."""
    unfinished: list[str] = []

    def remove(found: re.Match[str]) -> str:
        if found[1]:
            unfinished.append(found[0])
            return ""
        return "\n" * found[0].count("\n")  # so that lines can still be counted

    # Far quicker than the pattern, and most blocks have neither.
    if any(mark in text and re.search(f"[{mark}](?<=<.)", text) for mark in "!?"):
        text = _NOT_TAGS.sub(remove, text)
    if unfinished:
        return text, unfinished[0]
    cut = max(text.rfind("<"), 0)
    return text[:cut], text[cut:]
