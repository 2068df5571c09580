"""A study file: several logs, each with its own reading options, and perhaps the methods."""

import inspect
import tomllib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from keyword import iskeyword
from pathlib import Path
from typing import Any

from casecast.errors import InputError
from casecast.formats.logs import read_log
from casecast.predictors.method_specs import names_code
from casecast.predictors.settings import split_methods
from casecast.support.files import StrPath, open_input

_LISTS = ("case", "activity", "timestamp", "with", "without")  # keys that may hold a list
_RULE = ("ends_with", "finished", "finished_after")


@dataclass(frozen=True)
class Source:
    name: str
    path: Path
    options: dict[str, Any] = field(default_factory=dict)  # `read_log`'s, map and group_by
    rule: dict[str, Any] = field(default_factory=dict)  # for finished cases, if it has its own
    methods: tuple[str, ...] = ()  # those of its study file


def sources_of(paths: Sequence[StrPath]) -> list[Source]:
    """Logs named directly or in .toml files. A log is named after its file unless that clashes."""
    sources = []
    for path in map(Path, paths):
        is_study = path.suffix.lower() == ".toml"
        sources += _read_study(path) if is_study else [Source(_short_name(path), path)]
    uses = Counter(source.name for source in sources)
    sources = [s if uses[s.name] == 1 else replace(s, name=str(s.path)) for s in sources]
    if repeated := [name for name, n in Counter(s.name for s in sources).items() if n > 1]:
        raise InputError(f"{repeated[0]} is listed twice; give each use a name in a study file.")
    return sources


def _short_name(path: Path) -> str:
    if path.stem == "*":
        return path.absolute().parent.name
    return Path(path.stem).stem if path.suffix.lower() == ".gz" else path.stem


def _read_study(path: Path) -> list[Source]:
    with open_input(path) as file:
        try:
            study = tomllib.loads(file.read().decode("utf-8-sig"))
        except ValueError as error:
            raise InputError(f"{path} is not valid TOML in UTF-8: {error}.") from None
    entries = study.get("log")
    methods = _methods(path, study.pop("methods", []))
    if set(study) != {"log"} or not isinstance(entries, list) or not entries:
        raise InputError(f"{path} must hold only methods, and [[log]] sections, each with a path.")
    return [
        _source(entry, path.parent, f"{path}, log {number}", methods)
        for number, entry in enumerate(entries, 1)
    ]


def _source(entry: object, folder: Path, where: str, methods: tuple[str, ...]) -> Source:
    """One [[log]] section. `where` names it in messages."""
    if not isinstance(entry, dict) or "path" not in entry:
        raise InputError(f'{where} has no path; add path = "orders.csv".')
    options = {key.replace("-", "_").rstrip("_"): value for key, value in entry.items()}
    if "methods" in options:
        raise InputError(f"{where}: all logs get the same methods; move them to the top.")
    kinds: dict[str, type] = dict.fromkeys(("name", "path", "map", "group_by", *_RULE), str)
    kinds["all_finished"] = bool
    for keyword in list(inspect.signature(read_log).parameters.values())[1:]:
        kinds[keyword.name.rstrip("_")] = bool if isinstance(keyword.default, bool) else str
    for key, value in options.items():
        if key not in kinds:
            raise InputError(f"{where} has the unknown key {key!r}; use {', '.join(kinds)}.")
        if key in _LISTS and isinstance(value, list) and all(isinstance(v, str) for v in value):
            continue
        if not isinstance(value, kinds[key] | date if key in ("from", "to") else kinds[key]):
            wanted = "true or false" if kinds[key] is bool else "text in quotes"
            raise InputError(f"{where}: give {key} as {wanted}.")
    options = {key + "_" * iskeyword(key): value for key, value in options.items()}
    if "map" in options:
        options["map"] = folder / Path(options["map"]).expanduser()
    if options.get("group_by", "object") not in ("object", "action"):
        raise InputError(f'{where}: give group_by as "object" or "action".')
    path = folder / Path(options.pop("path")).expanduser()
    name = options.pop("name", _short_name(path))
    rule = {key: options.pop(key, None) for key in _RULE}
    rule["all_finished"] = options.pop("all_finished", False)
    return Source(name, path, options, rule if any(rule.values()) else {}, methods)


def _methods(path: Path, given: object) -> tuple[str, ...]:
    texts = given if isinstance(given, list) else [given]
    if not all(isinstance(text, str) for text in texts):
        raise InputError(f'{path}: give methods as in ["akom", "imf(noise=0.3)"].')
    methods = tuple(method for text in texts for method in split_methods(str(text)))
    if code := next(filter(names_code, methods), None):
        raise InputError(f"{path} names {code}, but a study file runs no code; use `methods`.")
    return methods
