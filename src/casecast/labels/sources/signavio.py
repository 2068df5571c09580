"""The labels of Signavio's JSON: BPMN, EPC and Petri net diagrams."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from casecast.errors import InputError, LimitError
from casecast.labels.sources.nodes import Document, Kind, Node
from casecast.labels.sources.text import Source, Span
from casecast.labels.words import spaced

Shape = dict[str, Any]

_STRING = r'"(?:[^"\\]++|\\.)*+"'
_MEMBER = re.compile(rf'("(?:name|title|resourceId)"\s*:\s*)({_STRING})|{_STRING}')
_BLANK = r"(?:\s|\\[nrt])"
_TRIMMED = re.compile(rf'"{_BLANK}*+((?:{_BLANK}*+(?:\\.|[^"]))*+)')
_ACTIVITIES = ("Task", "CollapsedSubprocess", "Subprocess", "Function")
_DECISIONS = ("Exclusive_Databased_Gateway", "InclusiveGateway", "ComplexGateway")
_EVENT = re.compile(r"(Start|Intermediate|End)(\w*?)Event(?:Catching|Throwing)?")


def read_signavio(path: Path) -> Document:
    source = Source(path, "utf-8")
    text = source.text.replace("\ufeff", " ", source.text.startswith("\ufeff"))
    try:
        json.loads(text)
        # `json` gives no offsets, so each name is read as its own offset.
        root = json.loads(_MEMBER.sub(lambda m: f'{m[1]}"{m.start(2)}"' if m[1] else m[0], text))
        return Document(path, list(_Diagram(source).nodes(root.get("model", root))), source)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path}, line {error.lineno}: not valid JSON ({error.msg}); export the model again."
        ) from None
    except RecursionError:
        raise LimitError(f"{path} is nested too deeply; export the model again.") from None
    except (AttributeError, KeyError, TypeError, ValueError):
        raise InputError(
            f"{path}, line 1: not a Signavio diagram; give JSON with childShapes and stencils."
        ) from None


class _Diagram:
    def __init__(self, source: Source) -> None:
        self.source, self.decoder = source, json.JSONDecoder()

    def nodes(self, root: Shape) -> Iterator[Node]:
        model = spaced(self._node(root, "").label)
        shapes = list(_descendants(root["childShapes"]))
        by_id = {self._string(shape.get("resourceId")): shape for shape in shapes}
        attached = {id for s in shapes if _stencil(s) in _ACTIVITIES for id in self._outgoing(s)}
        for shape in shapes:
            stencil, node = _stencil(shape), self._node(shape, model)
            if stencil in _ACTIVITIES:
                yield node._replace(needs_name=not shape.get("childShapes"))
            elif stencil == "Transition" and node.label:
                yield node
            elif stencil == "Event":
                yield node._replace(kind=Kind.EVENT)
            elif event := _EVENT.fullmatch(stencil):
                inner, triggers = event[1] == "Intermediate", {event[2].lower()} - {"", "none"}
                on_border = inner and node.id in attached
                yield node.as_event(
                    triggers, intermediate=inner and not on_border, boundary=on_border
                )
            elif stencil in _DECISIONS:
                edges = [by_id[id] for id in self._outgoing(shape) if id in by_id]
                yield node.as_decision(
                    [self._is_named(edge) for edge in edges if _stencil(edge) == "SequenceFlow"]
                )

    def _is_named(self, flow: Shape) -> bool:
        properties = flow.get("properties") or {}
        return bool(self._node(flow, "").label) or properties.get("conditiontype") == "Default"

    def _outgoing(self, shape: Shape) -> list[str]:
        return [self._string(edge["resourceId"]) for edge in shape.get("outgoing") or ()]

    def _string(self, offset: object) -> str:
        is_text = isinstance(offset, str)
        return self.decoder.raw_decode(self.source.text, int(str(offset)))[0] if is_text else ""

    def _node(self, shape: Shape, model: str) -> Node:
        properties, id = shape.get("properties") or {}, shape.get("resourceId")
        line = self.source.line(int(id)) if isinstance(id, str) else 1
        node = Node(model, self._string(id), "", line)
        for offset in (properties.get("name"), properties.get("title")):
            if label := self._string(offset).strip():
                found = _TRIMMED.match(self.source.text, int(str(offset)))
                assert found
                span = Span(*found.span(1), _spelled)
                return node._replace(label=label, line=self.source.line(span.start), spans=(span,))
        return node


def _descendants(shapes: list[Shape]) -> Iterator[Shape]:
    for shape in shapes:
        yield shape
        yield from _descendants(shape.get("childShapes") or [])


def _stencil(shape: Shape) -> str:
    return shape["stencil"]["id"]


def _spelled(label: str, old: str) -> str:
    return json.dumps(label, ensure_ascii=old.isascii())[1:-1]
