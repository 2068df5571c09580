"""An XML document as arrays of elements, with no Python work per element.

An XML library checks the document, at the speed of C because it has nothing to call. In
well-formed XML a `<` outside comments, CDATA and processing instructions always opens a tag, so
Polars can split the text there. Logs repeat their tags, and only the distinct ones are taken apart.
"""

import io
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from xml.parsers import expat

import numpy as np
import polars as pl

from casecast.errors import CasecastError
from casecast.formats.events.source import open_log
from casecast.formats.events.wellformed import Checker, QuickChecker, open_text
from casecast.support import limits
from casecast.support.arrays import Ints, offsets_of
from casecast.support.text import encode

_SPACE = r"[ \t\r\n]"
_VALUE = """(?:"[^"]*"|'[^']*')"""
_PAIR = rf"{_SPACE}+[^ \t\r\n=]+{_SPACE}*={_SPACE}*{_VALUE}"
_NAME = r"^/?(?:[^ \t\r\n/>:]*:)?([^ \t\r\n/>]+)"
_EMPTY = rf"^[^ \t\r\n/>]+(?:{_PAIR})*{_SPACE}*/>"
_USUAL = r'^[a-z]+ key="[^"&\t\r\n]*" value="[^"&\t\r\n]*" ?/>'


class Elements(NamedTuple):
    """The elements in document order. Equal start tags have one row of `tags`."""

    depths: Ints  # the root has 0
    rows: Ints
    tags: pl.DataFrame  # `name` without its prefix, and the XML attributes `key` and `value`
    classifiers: dict[str, str]  # `keys` by `name`
    event_lines: Ints  # where each element named `event` starts


class _Block(NamedTuple):
    """A stretch of the document. The other arrays have a row for each distinct tag."""

    codes: Ints  # each tag's row
    steps: Ints  # the change of depth
    breaks: Ints  # the line ends up to the next tag
    tags: pl.DataFrame
    classifiers: dict[str, str]


def read_elements(stream: io.BufferedReader, source: str, encoding: str) -> Elements:
    """libxml2 checks the file on another core. If anything is amiss, expat reads it and decides."""
    if not Path(source).is_file():  # a pipe cannot be read again
        return _elements(stream, encoding, Checker(source))
    # lxml's errors are SyntaxErrors. The others come from splitting text that is not well-formed.
    doubts = (SyntaxError, CasecastError, expat.ExpatError, pl.exceptions.PolarsError)
    with ThreadPoolExecutor(1) as thread, suppress(*doubts):
        return _elements(stream, encoding, QuickChecker(source, thread))
    with open_log(source) as again:
        return _elements(again, encoding, Checker(source))


def _elements(stream: io.BufferedReader, encoding: str, checker: Checker) -> Elements:
    depths, rows, tables, lines, classifiers = [], [], [], [], dict[str, str]()
    depth, known, line, source = 0, 0, 1, checker.source
    for text in checker.blocks(open_text(stream, source, encoding)):
        codes, steps, breaks, tags, found = _split(text, checker.prolog or "")
        starts = offsets_of(breaks.take(codes))
        starts += line + text.count("\n", 0, text.find("<") if len(codes) else None)
        is_event = (tags["name"] == "event").fill_null(False).to_numpy() & (steps >= 0)
        lines.append(starts[:-1][is_event.take(codes)])
        line = int(starts[-1])
        steps = steps.take(codes)
        after = depth + np.cumsum(steps, dtype=np.int32)
        depth = int(after[-1]) if len(after) else depth
        is_start = steps >= 0
        levels = (after - steps)[is_start]
        deepest = int(levels.max(initial=0)) + 1
        remedy = "flatten its attributes"
        limits.check_limit(deepest, limits.MAX_NESTING, source, "levels of nesting", remedy)
        depths.append(levels.astype(np.int8))
        rows.append(codes[is_start] + known)
        tables.append(tags)
        known += len(tags)
        classifiers |= found
    event_lines = np.concatenate(lines) + (checker.prolog or "").count("\n")
    return Elements(
        np.concatenate(depths), np.concatenate(rows), pl.concat(tables), classifiers, event_lines
    )


def _split(text: str, prolog: str) -> _Block:
    codes, tags = encode(pl.Series([text]).str.split("<")[0].slice(1))
    breaks = tags.str.count_matches("\n", literal=True).to_numpy()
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
    return _Block(codes, steps, breaks, pl.DataFrame(table), classifiers)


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
    if not literals.count():
        return literals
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
