"""A baseline: the findings that a team has accepted, so that only new ones fail.

It has a JSON object a line, as `lint --json` prints them. Line numbers play no part.
"""

import json
import os
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from casecast.errors import InputError
from casecast.labels.lint.results import Finding
from casecast.labels.sources.text import Source
from casecast.labels.words import spaced
from casecast.support.files import StrPath, atomic_output


class Entry(NamedTuple):
    file: str
    model: str
    id: str
    rule: str
    label: str
    replacement: str = ""
    """Kept for `same-step` only."""


def new_findings(findings: Sequence[Finding], baseline: StrPath) -> list[Finding]:
    """Those not in the baseline. An entry whose file is gone matches in any file, as if renamed."""
    if not Path(baseline).exists():
        raise InputError(
            f"The baseline {baseline} does not exist; write it with the command "
            "`casecast labels lint --update-baseline`."
        )
    entries = _read(Path(baseline))
    exists = cache(os.path.exists)
    accepted = Counter(entry[:-1] if exists(entry.file) else entry[1:-1] for entry in entries)
    # With only some of the files, as in a commit hook, the usual wording may be the rarer one.
    usual = {entry.replacement.lower() for entry in entries if entry.rule == "same-step"}
    new = []
    for finding, entry in zip(findings, _entries(findings), strict=True):
        key = entry[:-1] if accepted[entry[:-1]] > 0 else entry[1:-1]
        accepted[key] -= 1
        is_usual = entry.rule == "same-step" and entry.label.lower() in usual
        if accepted[key] < 0 and not is_usual:
            new.append(finding)
    return new


def write_baseline(
    findings: Sequence[Finding], paths: Iterable[StrPath], baseline: StrPath
) -> None:
    """Accept the findings of these files and folders. What the baseline has of others stays."""
    path, linted = Path(baseline), set(map(os.path.realpath, paths))
    old, new = _read(path) if path.exists() else [], _entries(findings)
    files, found = {entry.file for entry in old}, {entry[1:] for entry in new}
    # A file that is gone may have a new name outside of what was linted.
    gone = {f for f in files - linted if not Path(f).exists()}
    deleted = {f for f in gone if not linted.isdisjoint(map(str, Path(f).parents))}
    others = files - linted - deleted
    kept = (e for e in old if e.file in others and not (e.file in gone and e[1:] in found))
    entries = sorted([*kept, *new])
    relative = cache(lambda file: Path(os.path.relpath(file, path.resolve().parent)).as_posix())
    with atomic_output(path) as file:
        for entry in entries:
            fields = entry._replace(file=relative(entry.file))._asdict()
            file.write(json.dumps({k: v for k, v in fields.items() if v}).encode() + b"\n")


def _entries(findings: Sequence[Finding]) -> list[Entry]:
    real = cache(os.path.realpath)
    return [_entry(finding._asdict(), real(finding.file)) for finding in findings]


def _entry(fields: dict[str, str], file: str) -> Entry:
    model, id, label, replacement = (
        spaced(fields.get(key)) for key in ("model", "id", "label", "replacement")
    )
    rule = fields["rule"]
    return Entry(file, model, id, rule, label, replacement if rule == "same-step" else "")


def _read(path: Path) -> list[Entry]:
    @cache
    def real(file: str) -> str:
        # What `--json` printed is relative to the working folder instead.
        beside = path.resolve().parent / file
        return os.path.realpath(beside if beside.exists() or not Path(file).exists() else file)

    entries = []
    text = Source(path, "utf-8").text.removeprefix("\ufeff")
    for number, line in enumerate(text.split("\n"), 1):
        try:
            if line.strip():
                fields = json.loads(line)
                entries.append(_entry(fields, real(fields["file"])))
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise InputError(
                f"{path}, line {number}: not a finding of a baseline; correct the line,"
                " or name another file."
            ) from None
    return entries
