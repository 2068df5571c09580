"""The base of every page: templates, the spelling of numbers, and writing one offline file."""

import base64
import hashlib
import shlex
from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from casecast.errors import UsageError
from casecast.support.files import StrPath, atomic_output, check_output
from casecast.support.graphviz import visible
from casecast.support.wording import as_flags, counted, percent


def check_report(path: StrPath, *inputs: StrPath) -> None:
    """Refuse, before any work is done, a name that cannot be the page's."""
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise UsageError(
            f"A report is a web page, and {path} is not named as one; end it in .html."
        )
    check_output(path, *inputs)


def write_page(
    template: str, path: StrPath, *, command: Sequence[str] | None, **values: object
) -> None:
    """Write a page that holds its own style and script, and may load nothing else."""
    check_report(path)
    script = "".join(map(_asset, ("page.js", "viewer.js", "explorer.js", "explore.js", "check.js")))
    page = _environment(with_flags=command is not None).get_template(template)
    text = page.render(
        style=Markup(_asset("marks.css") + _asset("page.css")),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        command=command and shlex.join(["casecast", *map(str, command)]),
        version=version("casecast"),
        **values,
    )
    with atomic_output(path) as file:
        file.write(text.encode(errors="backslashreplace"))


def fragment(macro: str, **values: object) -> str:
    """A macro of notebook.html, with the little style that it needs."""
    macros = _environment(with_flags=False).get_template("notebook.html").module
    body = getattr(macros, macro)(**values)
    return f'<div class="casecast"><style>{_asset("marks.css")}</style>{body}</div>'


def figure(value: float) -> str:
    """Three significant digits, without an exponent.

    >>> figure(0.027512), figure(0.000812), figure(12.34), figure(1234.5), figure(0)
    ('0.0275', '0.000812', '12.3', '1,234', '0')
    """
    exponent = int(f"{value:.2e}".partition("e")[2])
    return f"{value:,.{min(max(2 - exponent, 0), 8)}f}" if value else "0"


def duration(seconds: float) -> str:
    """
    >>> duration(0.0042), duration(0.25), duration(3.21), duration(400)
    ('4 ms', '250 ms', '3.2 s', '6.7 min')
    """
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms" if seconds >= 0.001 else "<1 ms"
    return f"{seconds:.1f} s" if seconds < 100 else f"{seconds / 60:.1f} min"


def _asset(name: str) -> str:
    return files("casecast.report").joinpath("templates", name).read_text(encoding="utf-8")


@cache
def _environment(*, with_flags: bool) -> Environment:
    """On a command's page, messages name options by their flags, as the terminal does."""
    environment = Environment(
        loader=PackageLoader("casecast.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.filters |= {
        "counted": counted,
        "duration": duration,
        "figure": figure,
        "message": as_flags if with_flags else str,
        "percent": percent,
        "spelt": format,
        "visible": visible,
    }
    return environment
