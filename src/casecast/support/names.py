"""Names of activities and columns as users type them."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches
from typing import cast

from casecast.errors import UsageError
from casecast.support.wording import listed, quoted

Names = str | Iterable[str]  # in one text, commas stand between the names


def names_of(names: Names | None) -> tuple[str, ...]:
    many = isinstance(names, Iterable) and not isinstance(names, str)
    found = () if names is None else tuple(names) if many else (names,)
    if odd := [name for name in found if not isinstance(name, str)]:
        raise UsageError(f"Activities and columns are named by text, not by {odd[0]!r}.")
    return cast(tuple[str, ...], found)


def resolve_names(typed: Names, known: Collection[str], kind: str) -> tuple[str, ...]:
    """Known names from texts with commas between names. A name may itself hold commas.

    >>> resolve_names("Pay, then ship,  order", ["Order", "Pay, then ship"], "activity")
    ('Pay, then ship', 'Order')
    """
    found = []
    for text in names_of(typed):
        parts = text.split(",")
        while parts:
            for size in range(len(parts), 0, -1):
                if name := match_name(",".join(parts[:size]), known):
                    found.append(name)
                    break
            else:
                if parts[0].strip():
                    raise unknown_name(parts[0].strip(), known, kind)
            parts = parts[size:]
    return tuple(dict.fromkeys(found))


def match_name(text: str, known: Collection[str]) -> str | None:
    for spelling in (text, text.strip()):
        if spelling in known:
            return spelling
    alike = [name for name in known if name.casefold() == text.strip().casefold()]
    return alike[0] if len(alike) == 1 else None


def unknown_name(name: str, known: Collection[str], kind: str) -> UsageError:
    close = get_close_matches(name, list(known), 1)
    remedy = f"choose from {listed(known, 30)}" if known else "the log has none"
    remedy = f"did you mean {quoted(close[0])}?" if close else remedy + "."
    return UsageError(f"There is no {kind} {quoted(name)}; {remedy}")
