"""Printing which columns a model read, and why not the others."""

from collections.abc import Mapping, Sequence

from casecast.cli.output import printable
from casecast.features.leaks import by_reason
from casecast.support.wording import as_flags, listed


def print_columns(used: Sequence[str], left_out: Mapping[str, str]) -> None:
    if not (used or left_out):
        return
    print()
    print(printable(f"Columns used: {listed(used, len(used)) or 'none'}."))
    for reason, names in by_reason(left_out).items():
        print(printable(f"Left out {listed(names, 6)}: {as_flags(reason)}."))
