"""The one exception family. A message is one line that names the cause and the remedy."""

FULL_INSTALL = "install casecast with all its dependencies"


class CasecastError(Exception):
    """Base of every error that casecast raises on purpose."""


class InputError(CasecastError, ValueError):
    """A file, frame or model cannot be used as it is."""


class UsageError(CasecastError, ValueError):
    """An option or argument is wrong."""


class OutputError(CasecastError):
    """A result cannot be written."""


class LimitError(CasecastError):
    """The input or a search is past a stated limit."""
