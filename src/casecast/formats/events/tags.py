"""An XML document as arrays of elements, with no Python work per element.

Expat checks the document, at the speed of C because it has nothing to call. In well-formed XML a
`<` outside comments, CDATA and processing instructions always opens a tag, so Polars can split the
checked text there. Logs repeat their tags, and only the distinct ones are taken apart. Reading a
log through expat's callbacks takes about twice the CPU time.
"""

import codecs
import io
import re
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple, TextIO
from xml.parsers import expat

import numpy as np
import polars as pl

from casecast.errors import InputError
from casecast.support import limits
from casecast.support.arrays import Ints
from casecast.support.text import encode
from casecast.support.wording import quoted

_BLOCK = 2**22
_WORKERS = 2
_SPACE = r"[ \t\r\n]"
_VALUE = """(?:"[^"]*"|'[^']*')"""
_PAIR = rf"{_SPACE}+[^ \t\r\n=]+{_SPACE}*={_SPACE}*{_VALUE}"
_NAME = r"^/?(?:[^ \t\r\n/>:]*:)?([^ \t\r\n/>]+)"
_EMPTY = rf"^[^ \t\r\n/>]+(?:{_PAIR})*{_SPACE}*/>"
_USUAL = r'^[a-z]+ key="[^"&\t\r\n]*" value="[^"&\t\r\n]*" ?/>'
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


class Elements(NamedTuple):
    """The elements in document order. Equal start tags have one row of `tags`."""

    depths: Ints  # the root has 0
    rows: Ints
    tags: pl.DataFrame  # `name` without its prefix, and the XML attributes `key` and `value`
    classifiers: dict[str, str]  # `keys` by `name`


def xml_encoding(start: bytes, default: str) -> str | None:
    """The encoding that an XML document shows or declares; None if this is not XML."""
    encoding = next((name for mark, name in _SIGNATURES.items() if start.startswith(mark)), None)
    text = start.decode(encoding or "latin-1", "ignore")
    if not re.match(r"\s*<(?:[?!]|[\w:.-]+(?:\s+[\w:.-]+\s*=|\s*/?>\s*(?:<|$)|\s*$))", text):
        return None
    declared = _DECLARATION.match(start)
    return encoding or (declared[1].decode("latin-1") if declared else default)


def _open_text(stream: io.BufferedReader, source: str, encoding: str) -> TextIO:
    try:
        return io.TextIOWrapper(stream, encoding, newline="")
    except (LookupError, ValueError):
        raise InputError(
            f"{source} has the unknown encoding {quoted(encoding)}; "
            "correct its first line or `encoding`."
        ) from None


def read_elements(stream: io.BufferedReader, source: str, encoding: str) -> Elements:
    depths, rows, tables, classifiers = [], [], [], dict[str, str]()
    depth = known = 0
    text = _open_text(stream, source, encoding)
    for steps, codes, tags, found in _split_in_threads(_Checker(source), text):
        after = depth + np.cumsum(steps[codes], dtype=np.int32)
        depth = int(after[-1]) if len(after) else depth
        starts = np.flatnonzero(steps[codes] >= 0)
        codes = codes[starts]
        levels = after[starts] - steps[codes]
        deepest = int(levels.max(initial=0)) + 1
        remedy = "flatten its attributes"
        limits.check_limit(deepest, limits.MAX_NESTING, source, "levels of nesting", remedy)
        depths.append(levels.astype(np.int8))
        rows.append(codes + known)
        tables.append(tags)
        known += len(tags)
        classifiers |= found
    return Elements(np.concatenate(depths), np.concatenate(rows), pl.concat(tables), classifiers)


def line_of(stream: io.BufferedReader, source: str, encoding: str, name: str, index: int) -> int:
    """The line of the element with this name and index. Slow, and meant for error messages."""
    parser, lines = expat.ParserCreate(), []

    def start(tag: str, _: object) -> None:
        if tag.rpartition(":")[2] == name:
            lines.append(parser.CurrentLineNumber)

    parser.StartElementHandler = start
    text = _open_text(stream, source, encoding)
    while len(lines) <= index and (block := text.read(2**16)):
        parser.Parse(block)
    return lines[index]


class _Checker:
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
        yield rest

    def _checked(self, text: TextIO) -> str:
        block = None
        try:
            block = text.read(_BLOCK)
            self.parser.Parse(block, not block)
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


def _whole_tags(text: str) -> tuple[str, str]:
    """The text that is surely complete, without comments and the like, and what is left."""
    unfinished: list[str] = []

    def remove(found: re.Match[str]) -> str:
        if found[1]:
            unfinished.append(found[0])
        return ""

    if "!" in text or "?" in text:  # far quicker than the pattern, and most blocks have neither
        text = _NOT_TAGS.sub(remove, text)
    if unfinished:
        return text, unfinished[0]
    cut = max(text.rfind("<"), 0)
    return text[:cut], text[cut:]


_Split = tuple[Ints, Ints, pl.DataFrame, dict[str, str]]


def _split_in_threads(checker: _Checker, text: TextIO) -> Iterator[_Split]:
    waiting: deque[Future[_Split]] = deque()
    with ThreadPoolExecutor(_WORKERS) as pool:
        for block in checker.blocks(text):
            waiting.append(pool.submit(_split, block, checker.prolog or ""))
            if len(waiting) > _WORKERS:
                yield waiting.popleft().result()
        yield from (future.result() for future in waiting)


def _split(text: str, prolog: str) -> _Split:
    """Each distinct tag's change of depth, each tag's index among those, and their parts."""
    codes, tags = encode(pl.Series([text]).str.split("<")[0].slice(1))
    # Nearly all distinct tags have the usual form, whose parts lie between its quotes.
    start, key, _, value, _ = tags.str.splitn('"', 5).struct.unnest()
    name = start.str.strip_suffix(" key=")
    others = tags.str.contains(_USUAL).not_().arg_true()
    tags, tag = tags.gather(others), pl.first()
    parts = tags.to_frame().select(
        step=pl.when(tag.str.starts_with("/")).then(-1).otherwise(~tag.str.contains(_EMPTY)),
        name=tag.str.extract(_NAME),
        key=_attribute(tag, "key"),
        value=_attribute(tag, "value"),
    )
    steps = np.zeros(len(name), np.int8)
    steps[others.to_numpy()] = parts["step"].to_numpy()
    table = {
        "name": name.scatter(others, parts["name"]),
        "key": key.scatter(others, _unescape(parts["key"], prolog)),
        "value": value.scatter(others, _unescape(parts["value"], prolog)),
    }
    classifiers = _classifiers(tags.filter(parts["name"] == "classifier"), prolog)
    return steps, codes, pl.DataFrame(table), classifiers


def _classifiers(tags: pl.Series, prolog: str) -> dict[str, str]:
    if tags.is_empty():
        return {}
    scope = _attribute(pl.first(), "scope").fill_null("")
    of_events = tags.to_frame().filter(~scope.str.contains("trace"))
    pairs = of_events.select(**{k: _attribute(pl.first(), k) for k in ("name", "keys")})
    return dict(zip(*(_unescape(column, prolog) for column in pairs.drop_nulls()), strict=True))


def _attribute(tag: pl.Expr, name: str) -> pl.Expr:
    """An XML attribute's value, still in its quotes."""
    return tag.str.extract(
        rf"^[^ \t\r\n/>]+(?:{_PAIR})*?{_SPACE}+{name}{_SPACE}*={_SPACE}*({_VALUE})"
    )


def _unescape(literals: pl.Series, prolog: str) -> pl.Series:
    """Take off the quotes. Expat reads the few values with references or line breaks."""
    values = literals.str.slice(1).str.head(-1)
    special = literals.str.contains(r"[&\t\r\n]").arg_true()
    if len(special):
        codes, distinct = encode(literals.gather(special))
        found: list[str] = []
        parser = expat.ParserCreate()
        parser.StartElementHandler = lambda _, attributes: found.extend(attributes.values())
        parser.Parse(f"{prolog}<_><_ _={'/><_ _='.join(distinct)}/></_>", True)
        values = values.scatter(special, pl.Series(found).gather(codes))
    return values
