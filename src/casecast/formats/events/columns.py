"""Which column holds the case, the activity, the time and the lifecycle value."""

from collections.abc import Callable, Collection, Sequence

from casecast.errors import InputError, UsageError
from casecast.eventlog.roles import ACTIVITY, CASE, TIMESTAMP, candidates
from casecast.formats.events.settings import Settings
from casecast.support.wording import listed, quoted


def _header_score(cells: Sequence[str], settings: Settings) -> int:
    """How many roles a row's cells would fill, were it the header. Case and activity count most."""
    names = [cell.strip() for cell in cells if cell.strip()]
    if len(names) < 2:
        return 0
    return sum(
        weight
        for role, weight in {"case": 2, "activity": 2, "timestamp": 1}.items()
        if candidates(role, names, getattr(settings, role)) or candidates(role, names)
    )


def find_header(rows: Sequence[Sequence[str]], settings: Settings) -> tuple[int, tuple[int, int]]:
    """The header's index among a table's first rows, and a figure for comparing such finds."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    widest = max(filled, default=0)
    # A line such as "Case,all" above the table is narrower than the rows below it.
    marks = [
        (score if score >= 4 or 2 * count > widest else 0, count)
        for count, row in zip(filled, rows, strict=True)
        for score in [_header_score(row, settings)]
    ]
    best = max(marks, default=(0, 0))
    if best[0] == 0:
        return next((n for n, count in enumerate(filled) if 2 * count > widest), 0), best
    return next(n for n, mark in enumerate(marks) if mark[0] == best[0]), best


def choose(role: str, found: Sequence[str], same: Callable[[str, str], bool], source: str) -> str:
    """The one column for a role. Several are fine only if they hold the `same` values."""
    if not all(same(found[0], name) for name in found[1:]):
        raise InputError(
            f"{source} has several columns that could be the {role}: {listed(found)}; "
            f"choose one with `{role}`."
        )
    return next((name for name in found if name in (CASE, ACTIVITY, TIMESTAMP)), found[0])


def require(
    role: str,
    wanted: str | None,
    names: Collection[str],
    same: Callable[[str, str], bool],
    source: str,
    noun: str = "column",
) -> str:
    """The column for a role that must be filled."""
    if found := candidates(role, names, wanted):
        return choose(role, found, same, source)
    have = f"it has {listed(names, 30) or 'none'}"
    if wanted is not None:
        raise UsageError(
            f"{source} has no {noun} {quoted(wanted)} ({have}); give `{role}` one of its names."
        )
    raise InputError(
        f"{source} has no {role} {noun} of a usual name ({have}); name it with `{role}`."
    )
