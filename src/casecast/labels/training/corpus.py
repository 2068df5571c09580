"""Reading annotated labels: tagged text, tables of components, and the published corpus."""

import csv
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from casecast.errors import InputError
from casecast.labels.lexicon import Lexicon
from casecast.labels.tags import (
    ACTION,
    ANY_ITEM,
    ANY_STYLE,
    DES,
    ITEMS,
    MODIFIER,
    NA,
    OBJECT,
    STYLES,
    SYMBOL,
    VO,
    bits,
)
from casecast.labels.training.derive import ACTION_NOUN, CACHED_TEXTS, derive_tags
from casecast.labels.training.examples import Example
from casecast.labels.words import is_symbol, split_words
from casecast.support.files import StrPath, open_input

_PUBLISHED = "COMPLETE_V19.csv"
_COLLECTIONS = {"sap": "SAP", "telecom": "telecom", "ai": "academic"}
_TAG_STYLES = {name.removeprefix("AN-"): bits(style) for style, name in enumerate(STYLES)}
_TAG_STYLES |= {"AN": ACTION_NOUN, "?": ANY_STYLE}
_TAG_ITEMS = {name: bits(item) for item, name in enumerate(ITEMS)} | {"?": ANY_ITEM}
_TABLE_STYLES = {name: bits(style) for style, name in enumerate(STYLES)} | _TAG_STYLES
_TABLE_STYLES |= {"": ANY_STYLE, "VOS": bits(VO), "VOS-IRR": bits(VO)}
_TABLE_STYLES |= {"DES / EVENT": bits(DES), "PS": bits(DES)}
_TAGGED = re.compile(r"(.+)/([A-Za-z?]{1,3})-([A-Za-z?]{1,3})(?:=(\S+))?")
_STRAY_TAG = re.compile(
    rf"/(?:(?:{'|'.join(ITEMS)})[-_](?:{'|'.join(map(re.escape, _TAG_STYLES))})|BO$)"
)

Row = dict[str, str]


def _read_text(path: Path) -> str:
    """A text file's content, with every kind of line end as a line feed."""
    try:
        with open_input(path) as file:
            content = gzip.decompress(file.read()) if path.match("*.txt.gz") else file.read()
        text = io.StringIO(content.decode("utf-8-sig"), newline=None).read()
    except (UnicodeError, EOFError, gzip.BadGzipFile, zlib.error):
        text = "\0"
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8.")
    return text


def read_corpus(path: StrPath, lexicon: Lexicon) -> list[Example]:
    """The labels of a tagged `.txt` file, a `.csv` table or the published corpus's folder."""
    path = Path(path)
    if path.is_dir():
        path /= _PUBLISHED
    if path.suffix.lower() not in (".csv", ".tsv"):
        examples = list(_read_tagged(path, lexicon))
    else:
        rows = list(_table_rows(path))
        if path.name == _PUBLISHED:
            _complete_published_rows([row for _, row in rows], path.parent)
        found = (_row_example(row, path, line, lexicon) for line, row in rows)
        examples = [example for example in found if example]
    if not examples:
        raise InputError(f"{path} holds no labels; give one label a line.")
    return examples


def _read_tagged(path: Path, lexicon: Lexicon) -> Iterator[Example]:
    model = 0
    for number, line in enumerate(_read_text(path).split("\n"), 1):
        if not line.strip():
            model += 1
        elif not line.lstrip().startswith("#"):
            try:
                example = _tagged_example(line, lexicon)
            except InputError as error:
                raise InputError(f"{path}, line {number}: {error}") from None
            if example.words:
                yield example._replace(collection=path.stem, model=str(model))


@lru_cache(CACHED_TEXTS)
def _tagged_word(chunk: str) -> tuple[str, int, int, str | None]:
    """The text of "sent/A-DES=send", the styles and items that its tag allows, and its verb."""
    styles, items, verb = ANY_STYLE, ANY_ITEM, None
    if tagged := _TAGGED.fullmatch(chunk):
        item, style = tagged[2].upper(), tagged[3].upper()
        if item in _TAG_ITEMS and style in _TAG_STYLES:
            chunk, styles, items, verb = tagged[1], _TAG_STYLES[style], _TAG_ITEMS[item], tagged[4]
            styles &= ~bits(NA) if items in (bits(ACTION), bits(MODIFIER)) else ANY_STYLE
        elif item in _TAG_ITEMS or style in _TAG_STYLES:
            raise InputError(f"{item}-{style} is not a tag; use one such as BO-VO.")
    if _STRAY_TAG.search(chunk):
        raise InputError(
            f"cannot read the tag in {chunk!r}; write it as in invoice/BO-VO, "
            "with a space after it."
        )
    return chunk, styles, items, verb


def _tagged_example(line: str, lexicon: Lexicon) -> Example:
    styles, chunks = ANY_STYLE, []
    options, verbs = list[int](), list[str | None]()  # for each character of the label
    for chunk, own_styles, items, verb in map(_tagged_word, line.split()):
        styles &= own_styles
        chunks.append(chunk)
        options += [items] * (len(chunk) + 1)
        verbs += [verb] * (len(chunk) + 1)
    if not styles:
        raise InputError("no one style has all these tags; give a label a single style.")
    label = " ".join(chunks)
    spans, keys, codes = split_words(label, lexicon)
    words, starts = keys[codes:], [start for start, _ in spans[codes:]]
    allowed = tuple(
        bits(SYMBOL) if is_symbol(word) and options[start] != ANY_ITEM else options[start]
        for word, start in zip(words, starts, strict=True)
    )

    def phrase(item: int) -> str:
        return " ".join(word for word, own in zip(words, allowed, strict=True) if own == bits(item))

    bases = tuple(
        (word, base.replace("_", " ").lower())
        for word, start in zip(words, starts, strict=True)
        if (base := verbs[start])
    )
    action = None if ANY_ITEM in allowed else phrase(ACTION)
    return Example(label, words, styles, allowed, action, phrase(OBJECT), verbs=bases)


def _table_rows(path: Path) -> Iterator[tuple[int, Row]]:
    """Rows by lower-case column name, with their line. The header is the first with "label"."""
    lines = _read_text(path).split("\n")
    try:
        for skipped, line in enumerate(lines):
            for separator in ";\t,|":
                names = next(csv.reader([line], delimiter=separator))
                header = [name.strip().lower() for name in names]
                if "label" in header and "style" in header:
                    header = [name.replace("business ", "") for name in header]
                    body = (f"{row}\n" for row in lines[skipped + 1 :])
                    rows = csv.reader(body, delimiter=separator)
                    for row in rows:
                        cells = dict(zip(header, map(str.strip, row), strict=False))
                        yield skipped + 1 + rows.line_num, dict.fromkeys(header, "") | cells
                    return
    except csv.Error as error:
        raise InputError(f"{path} is not a valid table ({error}); check its quotes.") from None
    raise InputError(f"{path} has no header with the columns label and style; add one.")


def _row_example(row: Row, path: Path, line: int, lexicon: Lexicon) -> Example | None:
    _, keys, codes = split_words(row["label"], lexicon)
    style = row["style"].upper().replace("_", "-")
    if not keys or style in ("GATEWAY", "STYLE"):  # the latter is a repeated header
        return None
    if style not in _TABLE_STYLES:
        raise InputError(
            f"{path}, line {line}: {row['style']!r} is not a style; use {', '.join(STYLES)} or AN."
        )
    words, action, object = keys[codes:], row.get("action", ""), row.get("object", "")
    styles, items = derive_tags(
        words, _TABLE_STYLES[style], action, object, row.get("modifier", ""), lexicon
    )
    return Example(
        row["label"],
        words,
        styles,
        items,
        "" if styles == bits(NA) else action or None,
        object,
        row.get("collection") or path.stem,
        row.get("model", ""),
    )


def _complete_published_rows(rows: list[Row], folder: Path) -> None:
    """Add each row's collection, model and modifier, and undo two slips of the academic part."""
    for suffix, collection in _COLLECTIONS.items():
        path = folder / f"collection_{suffix}.csv"
        if not path.exists():
            continue
        originals = [row for _, row in _table_rows(path)]
        for row in rows:
            index = int(row[""]) if row.get("", "").isdecimal() else len(originals)
            if index >= len(originals) or originals[index]["label"] != row["label"]:
                continue
            original = originals[index]
            row["collection"] = collection
            row["model"] = original.get("m_id") or original.get("model id", "")
            row["modifier"] = original.get("action mod", "")
            if suffix == "ai" and row["style"] == "NA":
                row["object"] = row["label"]  # its last word was filed as the action
            elif suffix == "ai" and not row["action"]:
                row["action"] = original["addition"]  # filed in the wrong column
