"""The wording of one-line messages: users' values, counts and the names of options."""

import re
from collections.abc import Iterable
from typing import SupportsIndex

# After a quote, the backticks are the user's own: MySQL writes them around column names.
_KEYWORD = re.compile(r"""(?<!['"])`([a-z_]+)(?:=(?:'([\w-]+)'|('.*?'|".*?")))?`""")
_FLAGS = {"initial": "initial-marking", "final": "final-marking"}


def as_flags(message: str) -> str:
    """A message for the command line. Messages name an option by its Python keyword, in backticks.

    >>> as_flags("Give `risk_of`, `lifecycle='all'` or `finished='state=On hold'`.")
    "Give --risk-of, --lifecycle all or --finished 'state=On hold'."
    """

    def flag(match: re.Match[str]) -> str:
        keyword, word, text = match.groups()
        name = _FLAGS.get(keyword, keyword.rstrip("_").replace("_", "-"))
        return f"--{name} {word or text or ''}".rstrip()

    return _KEYWORD.sub(flag, message)


def quoted(value: object) -> str:
    """A value from the user's file, short enough for a one-line message."""
    text = str(value)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listed(values: Iterable[object], most: int = 12) -> str:
    items = list(values)
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(quoted, items[:most])) + more


def counted(count: SupportsIndex, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def percent(fraction: float) -> str:
    """Whole per cents that never round the rare to nothing, or the likely to certain.

    >>> percent(0.004), percent(0.25), percent(0.998), percent(1)
    ('<1%', '25%', '>99%', '100%')
    """
    return "<1%" if 0 < fraction < 0.01 else ">99%" if 0.99 < fraction < 1 else f"{fraction:.0%}"
