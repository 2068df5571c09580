"""Checking labels against naming rules."""

from casecast.labels.lint.linter import lint_labels, lint_names
from casecast.labels.lint.results import RULES, Finding, LintResult, StyleMix
from casecast.labels.lint.settings import LintSettings, read_settings

__all__ = [
    "RULES",
    "Finding",
    "LintResult",
    "LintSettings",
    "StyleMix",
    "lint_labels",
    "lint_names",
    "read_settings",
]
