"""A team's settings: severities, glossary, waivers. They live in casecast.toml."""

import os
import tomllib
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, cast

from casecast.errors import InputError
from casecast.labels.languages import LANGUAGES, Language
from casecast.labels.lint.results import RULES, SEVERITIES, THRESHOLDS
from casecast.labels.sources import Node
from casecast.labels.sources.text import Source
from casecast.labels.words import spaced
from casecast.support.files import StrPath

FILE_NAME = "casecast.toml"
VAGUE_VERBS = (
    *("do", "handle", "manage", "process", "perform", "execute", "conduct", "treat"),
    *("carry out", "deal with", "take care", "work on"),
)
_KIND_NAMES: dict[type, str] = {str: "text in quotes", list: "a list", dict: "a table"}


@dataclass(frozen=True)
class Glossary:
    vague_verbs: tuple[str, ...] = VAGUE_VERBS
    verbs: tuple[str, ...] = ()
    """The team's own verbs: a label that starts with one is verb-object, and not vague."""
    names: tuple[str, ...] = ()
    """Words that keep their capitals, and are neither typos nor actions."""
    preferred: Mapping[str, str] = field(default_factory=dict)
    """For each discouraged term, the one to use."""


class Waiver(NamedTuple):
    """Lets one element off one rule, or off all. What is None matches anything."""

    reason: str
    file: str | None = None
    """An absolute path."""
    model: str | None = None
    id: str | None = None
    label: str | None = None
    rule: str | None = None

    def __str__(self) -> str:
        return " ".join(part for part in self[1:] if part)


@dataclass(frozen=True)
class LintSettings:
    severities: Mapping[str, str] = field(default_factory=dict)
    glossary: Glossary = field(default_factory=Glossary)
    waivers: tuple[Waiver, ...] = ()
    fail_on: str = "warning"
    baseline: Path | None = None
    exclude: tuple[str, ...] = ()
    folder: Path = Path()
    """What the patterns of `exclude` are relative to."""
    language: Language = "auto"

    def severity(self, rule: str) -> str:
        return self.severities.get(rule, RULES[rule].severity)

    def is_on(self, rule: str) -> bool:
        return self.severity(rule) != "off"

    def excludes(self, path: Path) -> bool:
        inside = Path(os.path.relpath(path, self.folder))
        names = [part.as_posix() for part in (inside, *inside.parents)]
        return any(fnmatchcase(n, pattern.rstrip("/")) for pattern in self.exclude for n in names)

    def waiver_of(self, path: Path, node: Node, rule: str) -> Waiver | None:
        label = spaced(node.label)
        for waiver in (*self._waivers.get(node.id, ()), *self._waivers.get(label, ())):
            facts = (os.path.realpath(path), node.model, node.id, label, rule)
            if all(own in (None, fact) for own, fact in zip(waiver[1:], facts, strict=True)):
                return waiver
        return None

    @cached_property
    def _waivers(self) -> dict[str | None, list[Waiver]]:
        index = defaultdict(list)
        for waiver in self.waivers:
            index[waiver.id or waiver.label].append(waiver)
        return index


def as_settings(
    settings: LintSettings | StrPath | None, language: Language | None = None
) -> LintSettings:
    """A `language` that is given replaces that of the settings."""
    if not isinstance(settings, LintSettings):
        settings = LintSettings() if settings is None else read_settings(settings)
    return settings if language is None else replace(settings, language=language)


def find_settings(path: Path | None) -> LintSettings:
    """Those at `path`, or else in the nearest casecast.toml, up to the top of a Git repository."""
    if path:
        return read_settings(path)
    for folder in (Path.cwd(), *Path.cwd().parents):
        if (folder / FILE_NAME).is_file():
            return read_settings(folder / FILE_NAME)
        if (folder / ".git").exists():
            break
    return LintSettings()


def read_settings(path: StrPath) -> LintSettings:
    """Paths in the file are relative to its folder. An unknown key is an error."""
    text = Source(Path(path), "utf-8").text.removeprefix("\ufeff")
    try:
        return _settings(tomllib.loads(text), Path(path).parent)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}; correct it.") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _settings(content: dict[str, Any], folder: Path) -> LintSettings:
    kinds = {"fail-on": str, "baseline": str, "exclude": list, "language": str}
    top = _table(content, kinds | {"rules": dict, "glossary": dict, "waiver": list}, "the file")
    rules = _table(top.get("rules", {}), dict.fromkeys(RULES, str), "[rules]")
    return LintSettings(
        {rule: _choice(value, (*SEVERITIES, "off"), rule) for rule, value in rules.items()},
        _glossary(top.get("glossary", {})),
        tuple(_waiver(entry, n, folder) for n, entry in enumerate(top.get("waiver", ()), 1)),
        _choice(top.get("fail-on", "warning"), THRESHOLDS, "fail-on"),
        folder / top["baseline"] if "baseline" in top else None,
        _texts(top.get("exclude", []), "exclude"),
        folder,
        cast(Language, _choice(top.get("language", "auto"), LANGUAGES, "language")),
    )


def _glossary(content: object) -> Glossary:
    kinds = {"vague-verbs": list, "verbs": list, "names": list, "terms": dict}
    table = _table(content, kinds, "[glossary]")
    preferred: dict[str, str] = {}
    for term, others in table.get("terms", {}).items():
        listed = others if isinstance(others, list) else [others]
        for other in _texts([term, *listed], term)[1:]:
            if preferred.setdefault(other, term) != term or other in table["terms"]:
                raise InputError(f"[glossary.terms] has {other!r} twice; keep one.")
    return Glossary(
        _texts(table.get("vague-verbs", VAGUE_VERBS), "vague-verbs"),
        _texts(table.get("verbs", ()), "verbs"),
        _texts(table.get("names", ()), "names"),
        preferred,
    )


def _waiver(content: object, number: int, folder: Path) -> Waiver:
    where = f"waiver {number}"
    if isinstance(content, dict):  # the ids and names of EPCs are often numbers
        content = {key: str(v) if type(v) is int else v for key, v in content.items()}
    entry = _table(content, dict.fromkeys(Waiver._fields, str), where)
    if not entry.get("reason", "").strip():
        raise InputError(f'{where} has no reason; add reason = "...".')
    if not (entry.get("id") or entry.get("label")):
        raise InputError(f"{where} names no element; add its id or its label.")
    if "rule" in entry:
        entry["rule"] = _choice(entry["rule"], RULES, f"the rule of {where}")
    if "file" in entry:
        entry["file"] = os.path.realpath(folder / entry["file"].replace("\\", "/"))
    if "label" in entry:
        entry["label"] = spaced(entry["label"])
    return Waiver(**entry)


def _table(content: object, kinds: Mapping[str, type], where: str) -> dict[str, Any]:
    if not isinstance(content, dict):
        raise InputError(f"{where} must be a table of keys and values.")
    table = {key.replace("_", "-"): value for key, value in content.items()}
    for key, value in table.items():
        if key not in kinds:
            close = get_close_matches(key, kinds, 1)
            remedy = f"did you mean {close[0]!r}?" if close else f"use {', '.join(kinds)}."
            raise InputError(f"{where} has the unknown key {key!r}; {remedy}")
        if not isinstance(value, kinds[key]):
            raise InputError(f"give {key} in {where} as {_KIND_NAMES[kinds[key]]}.")
    return table


def _choice(value: str, choices: Iterable[str], what: str) -> str:
    if value.lower() not in choices:
        raise InputError(f"{what} cannot be {value!r}; choose from {', '.join(choices)}.")
    return value.lower()


def _texts(values: Iterable[Any], what: str) -> tuple[str, ...]:
    if not all(isinstance(value, str) and value.strip(" _\t\n") for value in values):
        raise InputError(f"{what} must hold only words in quotes.")
    return tuple(map(spaced, values))
