"""Rewrite the tables of docs/reference.md that come from the code."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import casecast as cc
from casecast.cli import COMMANDS
from casecast.cli.labels import SUBCOMMANDS
from casecast.predictors.catalog import METHODS, UNIFORM

PAGE = Path(__file__).parents[1] / "docs" / "reference.md"


def table(header: tuple[str, str], rows: Iterable[tuple[str, str]]) -> str:
    first, *others = (f"| {left} | {right} |\n" for left, right in (header, *rows))
    return "".join((first, "|---|---|\n", *others))


def names(each: Iterable[str]) -> str:
    return " ".join(f"`{name}`" for name in each)


def commands() -> str:
    every = {name: does for name, does in COMMANDS.items() if name != "labels"}
    every |= {f"labels {name}": does for name, does in SUBCOMMANDS.items()}
    return table(("command", "does"), ((f"`{name}`", does) for name, does in every.items()))


def methods() -> str:
    """Methods with one implementation are one row, with the defaults of the first."""
    alike = defaultdict(list)
    for name, method in METHODS.items():
        if not name.endswith(UNIFORM):
            alike[method.recipe.target].append(name)
    rows = []
    for group in alike.values():
        defaults = METHODS[group[0]].recipe.defaults.items()
        settings = (f"{key}={json.dumps(value)}".replace("null", "none") for key, value in defaults)
        rows.append((names(group), names(settings)))
    return table(("method", "settings, with the first one's defaults"), rows)


def exports() -> str:
    areas = defaultdict(list)
    stub = Path(cc.__file__).with_suffix(".pyi").read_text()
    for area, name in re.findall(r"^from \.(\w+)\S* import \(?\s*(\w+)", stub, re.MULTILINE):
        areas[area].append(name)
    return table(("area", "names in `casecast`"), ((a, names(sorted(n))) for a, n in areas.items()))


def current() -> str:
    """The page, with the first table under each of these headings made anew."""
    text = PAGE.read_text("utf-8")
    for heading, new in {"Commands": commands(), "Methods": methods(), "Python": exports()}.items():
        old = re.search(rf"^## {heading}\n(?:[^|\n].*\n|\n)*?((?:\|.*\n)+)", text, re.MULTILINE)
        assert old is not None
        text = text[: old.start(1)] + new + text[old.end(1) :]
    return text


if __name__ == "__main__":
    PAGE.write_text(current(), "utf-8")
