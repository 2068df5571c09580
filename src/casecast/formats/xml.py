"""Parsing and writing the XML of model files."""

import re
from collections.abc import Iterable
from typing import TypeAlias

from lxml import etree

from casecast.errors import InputError, LimitError, OutputError
from casecast.models.flowgraph import UniqueIds
from casecast.support.files import StrPath, open_input

Element: TypeAlias = etree._Element

MAX_MODEL_BYTES = 100_000_000
MAX_MODEL_NODES = 200_000  # once reused subtrees and called processes are spelt out

_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
_NOT_IN_ID = re.compile(r"[^A-Za-z0-9_.-]")


def parse_xml(path: StrPath) -> Element:
    """The root element, decoded as the file declares. Every element has its `sourceline`.

    Nothing outside the file is loaded. libxml2 bounds nesting and the expansion of entities.
    Comments are left out, so every child is an element.
    """
    with open_input(path) as file:
        content = file.read(MAX_MODEL_BYTES + 1)
    if len(content) > MAX_MODEL_BYTES:
        raise LimitError(
            f"{path} is larger than {MAX_MODEL_BYTES // 10**6} MB, the limit for a model file;"
            " check that it is a model and not a log."
        )
    if not content.strip():
        raise InputError(f"{path} is empty; export the model again.")
    parser = etree.XMLParser(
        resolve_entities="internal", no_network=True, remove_comments=True, remove_pis=True
    )
    try:
        return etree.fromstring(content, parser)
    except etree.XMLSyntaxError as error:
        cause = " ".join(re.split(r", (?:line \d|use XML_|try XML_|see xml)", error.msg)[0].split())
        if error.code == etree.ErrorTypes.ERR_RESOURCE_LIMIT:
            raise LimitError(
                f"{path}, line {error.lineno}: past a limit for XML ({cause});"
                " export the model again, with less nesting and no entities."
            ) from None
        raise InputError(
            f"{path}, line {error.lineno}: not well-formed XML ({cause}); export the model again."
        ) from None


def tag(element: Element) -> str:
    """The element's name without its namespace."""
    return element.tag.rpartition("}")[2]


def fault(element: Element, message: str) -> InputError:
    """An error at the element's line. The caller adds the file's name."""
    return InputError(f"line {element.sourceline}: {message}")


def by_id(elements: Iterable[Element]) -> dict[str, Element]:
    """The elements by their `id`, which each must have to itself."""
    found: dict[str, Element] = {}
    for element in elements:
        if not (id := element.get("id")):
            raise fault(element, f"the <{tag(element)}> has no id; give it one.")
        if found.setdefault(id, element) is not element:
            raise fault(element, f"the id {id!r} is used twice; rename one.")
    return found


def xml_text(text: str) -> str:
    """The text itself, if XML can hold it."""
    if found := _NOT_XML.search(text):
        raise OutputError(
            f"The name {text!r} has the character U+{ord(found[0]):04X}, which XML cannot hold;"
            " rename it."
        )
    return text


def xml_ids(ids: Iterable[str]) -> dict[str, str]:
    """A distinct, valid XML id for each id. Those that are valid stay as they are."""
    wishes = {id: _NOT_IN_ID.sub("_", id if re.match("[A-Za-z_]", id) else f"n{id}") for id in ids}
    names = UniqueIds(id for id, wish in wishes.items() if id == wish)
    return {id: id if id == wish else names.fresh(wish) for id, wish in wishes.items()}


def serialise(root: Element) -> bytes:
    return etree.tostring(root, xml_declaration=True, encoding="UTF-8", pretty_print=True)
