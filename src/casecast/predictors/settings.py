"""A method's settings as text, such as `imf(noise=0.3)`. The text is parsed and never run."""

import ast
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

from casecast.errors import CasecastError, UsageError
from casecast.support.wording import quoted

_WORDS = {"true": True, "false": False, "none": None}
_TOKEN = re.compile(r""""[^"]*"|'[^']*'|.""", re.DOTALL)


def split_methods(text: str) -> list[str]:
    """Split at the commas outside brackets and quotes.

    >>> split_methods("akom, lstm(units=16, layers=2),")
    ['akom', 'lstm(units=16, layers=2)']
    """
    parts, depth = [""], 0
    for token in _TOKEN.findall(text):
        depth += (token == "(") - (token == ")")
        if token == "," and not depth:
            parts.append("")
        else:
            parts[-1] += token
    return [part.strip() for part in parts if part.strip()]


def parse_method(text: str) -> tuple[str, dict[str, Any]]:
    """The name and the settings. A bare word is text, other than true, false and none.

    >>> parse_method("etm(variants=all, weights=[9, 1, 0, 0])-uniform")
    ('etm-uniform', {'variants': 'all', 'weights': (9, 1, 0, 0)})
    """
    name, opened, rest = text.partition("(")
    if not opened:
        return name.strip(), {}
    inside, closed, suffix = rest.rpartition(")")
    try:
        match ast.parse(f"f({inside})", mode="eval").body:
            case ast.Call(func=ast.Name(), args=[], keywords=given) if closed:
                settings = {item.arg: _value(item.value) for item in given if item.arg}
                if len(settings) == len(given):
                    return name.strip() + suffix.strip(), settings
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        pass
    raise UsageError(
        f"Cannot read the settings in {quoted(text)}; give each once, with its name and a plain"
        " value, as in lstm(units=16, layers=2)."
    )


def _value(node: ast.expr) -> Any:
    if isinstance(node, ast.Name):
        return _WORDS.get(node.id.lower(), node.id)
    if isinstance(node, ast.List | ast.Tuple):
        return tuple(map(_value, node.elts))
    return ast.literal_eval(node)


@contextmanager
def naming_settings(method: str, settings: Collection[str]) -> Iterator[None]:
    """Respell the keywords in an error, which the command line would take for its own flags."""
    try:
        yield
    except CasecastError as error:
        keyword = re.compile(f"`({'|'.join(settings)})`")
        if not (found := keyword.search(str(error))):
            raise
        plain = keyword.sub(r"\1", str(error))
        raise type(error)(f"{plain} Set it as in {method}({found[1]}=...).") from None
