"""Findings as SARIF 2.1.0, which code hosts and editors show beside the file."""

import hashlib
import json
from pathlib import Path
from typing import Any
from urllib.parse import quote

from casecast.labels.lint.results import RULES, Finding, LintResult
from casecast.labels.words import spaced

_LEVELS = {"info": "note", "warning": "warning", "error": "error"}
# In a message, brackets make a link and braces a placeholder (sections 3.11.5 and 3.11.6).
_PLAIN = str.maketrans({"\\": "\\\\", "[": "\\[", "]": "\\]", "{": "{{", "}": "}}"})


def to_sarif(result: LintResult) -> dict[str, Any]:
    rules = [
        {
            "id": name,
            "shortDescription": {"text": rule.reason},
            "fullDescription": {"text": f"{rule.reason} {rule.help}"},
            "help": {"text": f"{rule.help} Set its severity under [rules] in casecast.toml."},
            "defaultConfiguration": (
                {"enabled": False} if rule.severity == "off" else {"level": _LEVELS[rule.severity]}
            ),
        }
        for name, rule in RULES.items()
    ]
    notifications = [
        {"level": level, "message": _message(message), "locations": [_location(file, line)]}
        for level, problems in (("error", result.problems), ("note", result.skipped))
        for file, line, message in problems
    ]
    invocation = {
        "executionSuccessful": not result.problems,
        "toolExecutionNotifications": notifications,
    }
    run = {
        "tool": {"driver": {"name": "casecast", "rules": rules}},
        "invocations": [invocation],
        "results": list(map(_result, result.findings)),
    }
    return {
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [run],
    }


def _result(finding: Finding) -> dict[str, Any]:
    label = spaced(finding.label)
    name = "/".join(filter(None, (finding.model, finding.id)))
    element = {"name": finding.id, "fullyQualifiedName": name, "kind": "element"}
    subject = f'"{label}": ' if label else ""
    identity = json.dumps([finding.model, finding.id, finding.rule, label])
    # GitHub needs a line, which a log's activities and a whole file lack.
    location = _location(finding.file, finding.line or 1)
    return {
        "ruleId": finding.rule,
        "ruleIndex": list(RULES).index(finding.rule),
        "level": _LEVELS[finding.severity],
        "message": _message(f"{subject}{finding.reason} Suggestion: {finding.suggestion}"),
        "locations": [location | {"logicalLocations": [element]}],
        "partialFingerprints": {"element/v1": hashlib.sha256(identity.encode()).hexdigest()},
    }


def _message(text: str) -> dict[str, str]:
    return {"text": text.translate(_PLAIN)}


def _location(file: str, line: int | None) -> dict[str, Any]:
    path = Path(file)
    if path.is_absolute() and path.is_relative_to(Path.cwd()):
        path = path.relative_to(Path.cwd())
    uri = path.as_uri() if path.is_absolute() else quote(path.as_posix(), errors="surrogateescape")
    region = {"region": {"startLine": line}} if line else {}
    return {"physicalLocation": {"artifactLocation": {"uri": uri}, **region}}
