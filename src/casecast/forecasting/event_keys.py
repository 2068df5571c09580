"""The keys of an event mapping that mean nothing to a model."""

import re
from collections.abc import Collection
from difflib import get_close_matches

from casecast.errors import InputError
from casecast.eventlog.roles import candidates, is_start, plain
from casecast.formats.events.settings import Settings
from casecast.support.wording import listed, quoted

_ROLES = ("case", "activity", "timestamp", "lifecycle", "order")
_MOST_NOTES = 12


def unknown_keys(
    keys: tuple[str, ...], columns: Collection[str], others: Collection[str], settings: Settings
) -> list[str]:
    """The keys that play no role, and are neither the model's `columns` nor the log's `others`.

    One that stands in for a column is refused, since the forecast would lack its value.
    """
    given = {key.removeprefix("case:") for key in keys}.union(keys)
    lacking = {_stem(column): column for column in columns if column not in given}
    named = settings.case, settings.activity, settings.timestamp, settings.order
    parts = {plain(part) for name in named if name for part in (name, *re.split("[+,]", name))}
    unknown = [
        key
        for key in keys
        if not any(name in columns or name in others for name in (key, key.removeprefix("case:")))
        and not any(candidates(role, [key]) for role in _ROLES)
        and not (plain(key) in parts or is_start(key))
    ]
    for key in unknown:
        if _stem(key) in lacking:
            raise InputError(
                f"The model knows no attribute {quoted(key)};"
                f" name it {quoted(lacking[_stem(key)])}, as in training."
            )
    return unknown


def key_notes(unknown: Collection[str], columns: Collection[str]) -> list[str]:
    if not unknown:
        return []
    names, notes = {_stem(column): column for column in columns}, []
    for key in sorted(unknown)[:_MOST_NOTES]:
        near = [names[stem] for stem in get_close_matches(_stem(key)[:100], names, 1, 0.75)]
        known = f"It reads {listed(columns)}." if columns else "It reads none."
        hint = f"Did you mean {quoted(near[0])}?" if near else known
        notes.append(f"The model knows no attribute {quoted(key)}, and ignored it. {hint}")
    return notes


def _stem(name: str) -> str:
    """Without its namespace, case and punctuation: "org:resource" is "Resource"."""
    return plain(name.rpartition(":")[2]) or name
