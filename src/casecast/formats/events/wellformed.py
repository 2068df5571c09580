"""The text of an XES document, decoded and proved well-formed by an XML library."""

import codecs
import io
import re
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple, TextIO
from xml.parsers import expat

from casecast.errors import InputError
from casecast.support import limits
from casecast.support.wording import quoted

_BLOCK = 2**21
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


class Block(NamedTuple):
    """A stretch of the document that cuts through no tag."""

    written: str
    tags: str  # without comments, CDATA and processing instructions, but with their line ends


class Checker:
    """Has expat prove the document a well-formed log, and passes on its text from the root."""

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

    def blocks(self, text: TextIO) -> Iterator[Block]:
        rest, is_last = "", False
        while not is_last:
            fresh, is_last = self._read(text)
            rest += fresh
            if self.prolog is None and self.root_at is not None:
                self.prolog = rest[: self.root_at].encode()[: self.root_at].decode()
                rest = rest[len(self.prolog) :]
            if self.prolog is not None:
                yield (block := _whole_tags(rest, is_last))
                rest = rest[len(block.written) :]
            unit, remedy = "characters in one tag or comment", "check that it is a log"
            limits.check_limit(len(rest), limits.MAX_RECORD_BYTES, self.source, unit, remedy)

    def _read(self, text: TextIO) -> tuple[str, bool]:
        is_last = False
        try:
            if fresh := text.read(_BLOCK):
                self._parse(fresh)
            if is_last := len(fresh) < _BLOCK:
                self._parse("")
        except UnicodeError:
            raise InputError(
                f"{self.source} is not {text.encoding} text, or is truncated; name the right "
                "encoding in its XML declaration, or if it has none, with `encoding`."
            ) from None
        except expat.ExpatError as error:
            if is_last:
                raise InputError(
                    f"{self.source} is truncated: it ends at line {error.lineno} before the log is "
                    "closed; copy or export it again."
                ) from None
            raise InputError(
                f"{self.source}, line {error.lineno}: not well-formed XML "
                f"({expat.ErrorString(error.code)}); correct it or export the log again."
            ) from None
        return fresh, is_last

    def _parse(self, text: str) -> None:
        self.parser.Parse(text, not text)

    def feed(self, text: bytes) -> None:
        """Prove the next block. Expat has done so already."""

    def close(self) -> None:
        """Prove that the document ends here."""


class QuickChecker(Checker):
    """Has expat read only the prolog. The blocks that it passes on are yet to be proved.

    libxml2 proves what it is fed, and raises a `SyntaxError` if it has any doubt.
    """

    def __init__(self, source: str) -> None:
        from lxml import etree

        super().__init__(source)
        self.libxml2 = etree.XMLParser(target=_NoTree(), encoding="utf-8", no_network=True)

    def _parse(self, text: str) -> None:
        if self.root_at is None:
            self.parser.Parse(start := text[:_PROLOG])
            if self.root_at is None or "<!DOCTYPE" in start:
                raise SyntaxError("only expat has our rules for a DOCTYPE")

    def feed(self, text: bytes) -> None:
        self.libxml2.feed(text)

    def close(self) -> None:
        self.libxml2.close()
        # After an error that it goes on from, such as an unknown prefix, libxml2 overlooks others.
        if errors := self.libxml2.feed_error_log.filter_from_errors():
            raise SyntaxError(errors[0].message)


class _NoTree:
    """With nothing to call and nothing to build, libxml2 runs without the GIL."""

    def close(self) -> None:
        pass


def _whole_tags(text: str, is_last: bool) -> Block:
    """As much of the text as is surely complete."""
    # Far quicker than the pattern, and most blocks have neither.
    has_others = any(mark in text and re.search(f"[{mark}](?<=<.)", text) for mark in "!?")
    if not is_last:
        cut = max(text.rfind("<"), 0)
        for found in deque(_NOT_TAGS.finditer(text), maxlen=1) if has_others else ():
            cut = found.start() if found[1] else max(cut, found.end())
        text = text[:cut]
    if not has_others:
        return Block(text, text)
    return Block(text, _NOT_TAGS.sub(lambda found: "\n" * found[0].count("\n"), text))
