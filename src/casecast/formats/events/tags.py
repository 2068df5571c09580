"""An XML document as arrays of elements, with no Python work per element.

An XML library checks the document, at the speed of C because it has nothing to call. In
well-formed XML a `<` outside comments, CDATA and processing instructions always opens a tag, so
Polars can split the text there. Logs repeat their tags, and only the distinct ones are taken apart.
"""

import io
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from xml.parsers import expat

import numpy as np
import polars as pl

from casecast.errors import CasecastError
from casecast.formats.events.source import open_log
from casecast.formats.events.wellformed import Block, Checker, QuickChecker, open_text
from casecast.support import limits
from casecast.support.arrays import Bools, Ints, offsets_of
from casecast.support.text import encode
from casecast.support.workers import map_ahead

_SPACE = r"[ \t\r\n]"
_VALUE = """(?:"[^"]*"|'[^']*')"""
_PAIR = rf"{_SPACE}+[^ \t\r\n=]+{_SPACE}*={_SPACE}*{_VALUE}"
_NAME = r"^/?(?:[^ \t\r\n/>:]*:)?([^ \t\r\n/>]+)"
_EMPTY = rf"^[^ \t\r\n/>]+(?:{_PAIR})*{_SPACE}*/>"
_USUAL = r'^[a-z]+ key="[^"&\t\r\n]*" value="[^"&\t\r\n]*" ?/>'
# lxml's errors are SyntaxErrors. The others come from splitting text that is not well-formed.
_DOUBTS = (SyntaxError, CasecastError, expat.ExpatError, pl.exceptions.PolarsError)


class Elements(NamedTuple):
    """The elements in document order. Equal start tags have one row of `tags`."""

    depths: Ints  # the root has 0
    rows: Ints
    tags: pl.DataFrame  # `name` without its prefix, and the XML attributes `key` and `value`
    classifiers: dict[str, str]  # `keys` by `name`
    event_lines: Ints  # where each element named `event` starts


class _Part(NamedTuple):
    """A block's elements. Depths, rows and lines count from the block's start."""

    elements: Elements
    descent: int  # the depth at its end
    lines: int
    to_prove: bytes


def read_elements(stream: io.BufferedReader, source: str, encoding: str) -> Elements:
    """libxml2 checks the file. If anything is amiss, expat reads all of it and decides."""
    if not Path(source).is_file():  # a pipe cannot be read again
        return _elements(stream, encoding, Checker(source))
    with suppress(*_DOUBTS):
        return _elements(stream, encoding, QuickChecker(source))
    with open_log(source) as again:
        return _elements(again, encoding, Checker(source))


def _elements(stream: io.BufferedReader, encoding: str, checker: Checker) -> Elements:
    depths, rows, tables, lines, classifiers = [], [], [], [], dict[str, str]()
    depth, known, line, source = 0, 0, 1, checker.source
    blocks = checker.blocks(open_text(stream, source, encoding))
    for part in map_ahead(lambda block: _split(block, checker.prolog or ""), blocks):
        checker.feed(part.to_prove)
        found = part.elements
        deepest, remedy = depth + int(found.depths.max(initial=0)) + 1, "flatten its attributes"
        limits.check_limit(deepest, limits.MAX_NESTING, source, "levels of nesting", remedy)
        depths.append((found.depths + depth).astype(np.int8))
        rows.append(found.rows + known)
        tables.append(found.tags)
        lines.append(found.event_lines + line)
        classifiers |= found.classifiers
        depth, known, line = depth + part.descent, known + len(found.tags), line + part.lines
    checker.close()
    event_lines = np.concatenate(lines) + (checker.prolog or "").count("\n")
    return Elements(
        np.concatenate(depths), np.concatenate(rows), pl.concat(tables), classifiers, event_lines
    )


def _split(block: Block, prolog: str) -> _Part:
    pieces = pl.Series([block.tags]).str.split("<")[0]
    lead, (codes, tags) = pieces[0], encode(pieces.slice(1))
    codes = codes.astype(np.intp)  # or NumPy converts them for each look-up
    is_usual = tags.str.contains(_USUAL).to_numpy()
    table, steps, classifiers = _take_apart(tags, np.flatnonzero(~is_usual), prolog)
    is_event = table["name"].eq_missing("event").to_numpy() & (steps >= 0)
    breaks = tags.str.count_matches("\n", literal=True).to_numpy()
    lines = offsets_of(breaks[codes]) + lead.count("\n")
    steps = steps[codes]
    starts, depths = np.flatnonzero(steps >= 0), np.cumsum(steps, dtype=np.int32) - steps
    rows, event_lines = codes[starts].astype(np.int32), lines[np.flatnonzero(is_event[codes])]
    elements = Elements(depths[starts], rows, table, classifiers, event_lines)
    text = block.written
    if text == block.tags and len(codes):
        text = f"{lead}<" + tags[codes[_needs_proof(codes, is_usual, steps)]].str.join("<").item()
    return _Part(elements, int(steps.sum()), int(lines[-1]), text.encode())


def _needs_proof(codes: Ints, is_usual: Bools, steps: Ints) -> Ints:
    """The tags without the repeats of empty elements, which are most of a log.

    An empty element that is well-formed once is so anywhere inside the root. One that follows an
    end tag may be outside it, and stays.
    """
    needed = ~is_usual[codes]
    needed[1:] |= (steps[:-1] < 0) | (codes[1:] > np.maximum.accumulate(codes)[:-1])
    needed[:2] = True  # the root may be empty
    return np.flatnonzero(needed)


def _take_apart(
    tags: pl.Series, others: Ints, prolog: str
) -> tuple[pl.DataFrame, Ints, dict[str, str]]:
    """The table of tags, each one's change of depth, and the classifiers among them."""
    # All but the `others` have the usual form, whose parts lie between its quotes.
    start, key, _, value, _ = tags.str.splitn('"', 5).struct.unnest()
    name = start.str.strip_suffix(" key=")
    tags, tag = tags[others], pl.first()
    parts = tags.to_frame().select(
        step=pl.when(tag.str.starts_with("/")).then(-1).otherwise(~tag.str.contains(_EMPTY)),
        name=tag.str.extract(_NAME),
        key=_attribute(tag, "key"),
        value=_attribute(tag, "value"),
    )
    steps = np.zeros(len(name), np.int8)
    steps[others] = parts["step"].to_numpy()
    table = {
        "name": name.scatter(others, parts["name"]),
        "key": key.scatter(others, _unescape(parts["key"], prolog)),
        "value": value.scatter(others, _unescape(parts["value"], prolog)),
    }
    classifiers = _classifiers(tags.filter(parts["name"] == "classifier"), prolog)
    return pl.DataFrame(table), steps, classifiers


def _classifiers(tags: pl.Series, prolog: str) -> dict[str, str]:
    return {
        found["name"]: found["keys"]
        for found in _parsed("".join(f"<{tag}" for tag in tags if tag[0] != "/"), prolog)
        if {"name", "keys"} <= found.keys() and "trace" not in found.get("scope", "")
    }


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
        found = _parsed(f"<_ _={'/><_ _='.join(distinct)}/>", prolog)
        values = values.scatter(special, pl.Series([tag["_"] for tag in found])[codes])
    return values


def _parsed(tags: str, prolog: str) -> list[dict[str, str]]:
    """The XML attributes of each start tag. The prolog may declare entities."""
    found: list[dict[str, str]] = []
    parser = expat.ParserCreate()
    parser.StartElementHandler = lambda _, attributes: found.append(attributes)
    parser.Parse(f"{prolog}<_>{tags}")
    return found[1:]
