"""Common parts of the commands that read labels from files."""

import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from casecast.cli import BAD_INPUT
from casecast.cli.output import note, printable
from casecast.labels.words import spaced
from casecast.support.wording import as_flags

if TYPE_CHECKING:
    from casecast.labels.sources import Problem


def report_problems(problems: Sequence["Problem"], skipped: Iterable["Problem"] = ()) -> int:
    """Print what could not be read, and give the exit status for it."""
    sys.stdout.flush()
    for problem in skipped:
        note(f"Skipped: {problem.message}")
    for problem in problems:
        print("error:", printable(as_flags(problem.message)), file=sys.stderr)
    return BAD_INPUT if problems else 0


def one_line(label: str) -> str:
    return printable(spaced(label))


def element(model: str, id: str, label: str) -> str:
    """The model and the id, as far as they say more than the label."""
    return one_line(" / ".join(part for part in (model, id * (id != label)) if part))
