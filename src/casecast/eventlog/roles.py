"""The names that a log's case, activity, timestamp and lifecycle columns usually have."""

import re
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache

CASE, ACTIVITY, TIMESTAMP = "case:concept:name", "concept:name", "time:timestamp"
LIFECYCLE = "lifecycle:transition"
# Our own tables carry these two only when the log cannot be told without them.
UTC_OFFSET = "casecast:utc_offset"
ROW_KIND = "casecast:row"
EVENT, UNTIMED_EVENT, EMPTY_CASE = "event", "event without time", "empty case"
UNDATED_EVENT = "event with placeholder time"
_MOMENT = "(timestamp|datetime|date|time|ts)"
_START = f"(event|activity)?(start|started|begin)({_MOMENT}|at)?|{_MOMENT}start"
_ENDED = "(end|ended|complete|completed|completion|finish|finished)"
_END = f"(event|activity)?{_ENDED}({_MOMENT}|at)?|{_MOMENT}{_ENDED}"
_PLAIN_TIME = f"date|time|ts|datum|zeit|uhrzeit|zeitstempel|created({_MOMENT}|at|on)?"
# Patterns for a name's letters and digits, in ranks. A rank counts only if those above are empty.
_USUAL = {
    "case": (
        "caseconceptname|(case|trace|processinstance)(id|identifier|key|name|number|no|nr)?",
        "(instance|ticket|order|incident|process|application|patient|session|request|fall)"
        "(id|key|number|no|nr)|procinstid",
    ),
    "activity": (
        "(event)?(conceptname|activity)|activity(name|label|en|de)|eventname",
        "event|eventtype|task|taskname|action|step|stepname|activityid|handling"
        "|aktivität|activiteit",
    ),
    "timestamp": (
        f"(time|event|activity)?timestamp(utc)?|(event|activity)?datetime"
        f"|(event|activity)(date|time)|{_END}",
        f"{_PLAIN_TIME}|{_START}",
    ),
    "lifecycle": ("lifecycle(transition|id|state|status)?", "registrationtype"),
    "order": ("sorting",),
}
_CASE_PREFIX = re.compile(r"case\s*:\s*(?=.)|\(case\)\s*(?=.)", re.IGNORECASE)
_IDENTIFYING = re.compile(
    "id|ids|uuid|guid|key|code|number|no|nr|zip|postcode|phone|instance"
    "|resource|user|performer|originator|employee|agent|operator|group|role"
)


@lru_cache(maxsize=8_192)
def plain(name: str) -> str:
    """A name without case, spacing, punctuation, or the number given to a repeat.

    >>> plain(" Case_ID (2)")
    'caseid'
    """
    return re.sub(r" \(\d+\)$|[\W_]", "", name.casefold())


def is_start(name: str) -> bool:
    return re.fullmatch(_START, plain(name)) is not None


def is_end(name: str) -> bool:
    return re.fullmatch(_END, plain(name)) is not None


def names_clock(name: str) -> bool:
    """Whether a name could be that of a time of day, as `Entry Time` and SAP's ERZET are."""
    return re.search("time|zeit|clock|(zet|tim|tm|uhr|hora|heure|tijd)$", plain(name)) is not None


def time_candidates(names: Sequence[str]) -> list[str]:
    """`candidates`, given that an `End date` may as well be the case's or a contract's."""
    found = candidates("timestamp", names)
    if TIMESTAMP in found:
        return [name for name in found if not is_end(name)]
    if found and all(is_end(name) and "timestamp" not in plain(name) for name in found):
        return found + [name for name in names if re.fullmatch(_PLAIN_TIME, plain(name))]
    return found


def is_identifier(name: str) -> bool:
    """Whether a column's digits name something instead of measuring it.

    >>> [is_identifier(name) for name in ("OfferID", "org:resource", "paid", "NumberOfOffers")]
    [True, True, False, False]
    """
    words = re.findall(r"[^\W\d_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).casefold())
    return bool(words) and (words[0] == "org" or _IDENTIFYING.fullmatch(words[-1]) is not None)


def case_attribute(name: str) -> str | None:
    """The attribute's own name, if the column is marked as belonging to the case."""
    prefix = _CASE_PREFIX.match(name)
    return name[prefix.end() :] if prefix else None


def parts_of(wanted: str | None, names: Collection[str]) -> list[str]:
    """`A+B` as the names that it joins, or none if a column is lacking. A name may hold a plus.

    >>> parts_of("C++ level+team", ["Team", "C++ level"]), parts_of("a+b", ["a"])
    (['C++ level', 'team'], [])
    """
    if wanted is None or wanted in names:
        return [] if wanted is None else [wanted]
    pieces, parts = wanted.split("+"), []
    while pieces:
        heads = ("+".join(pieces[:size]) for size in range(len(pieces), 1, -1))
        part = next((head for head in heads if head in names), pieces[0])
        if not candidates("case", names, part):
            return [wanted] if candidates("case", names, wanted) else []
        parts.append(part)
        del pieces[: part.count("+") + 1]
    return parts


def candidates(role: str, names: Iterable[str], wanted: str | None = None) -> list[str]:
    """The columns that answer to the wanted name, or else to the role's usual names."""
    names = list(names)
    if wanted is not None:
        if wanted in names:
            return [wanted]
        return [name for name in names if plain(name) == plain(wanted) != ""]
    if CASE in names:  # then `case:id` is one of the case's attributes
        names = [name for name in names if name == CASE or case_attribute(name) is None]
    for pattern in _USUAL[role]:
        if found := [name for name in names if re.fullmatch(pattern, plain(name))]:
            return found
    # In bupaR, a status belongs to an activity instance. Elsewhere it is more often the case's.
    if role == "lifecycle" and any(plain(name).startswith("activityinstance") for name in names):
        return [name for name in names if plain(name) == "status"]
    return []
