"""A coarser log, whose activities are business objects or actions."""

import re
from functools import partial

from casecast.errors import UsageError
from casecast.eventlog.log import EventLog
from casecast.formats.logs import LogLike, as_log
from casecast.formats.renaming import renamed
from casecast.labels.canonical import Normalizer
from casecast.labels.german import wording as german
from casecast.labels.languages import Language
from casecast.labels.lexicon import PARTICIPLE
from casecast.labels.parsed import ParsedLabel, without_code
from casecast.labels.parsing import parse_labels
from casecast.labels.tagging.storage import first_tagger, load_tagger
from casecast.labels.tagging.tagger import Tagger
from casecast.support.files import StrPath

_MIN_CONFIDENCE = 0.3
_COUNTER = re.compile(r"\d{1,2}|[A-Za-z]")
_SYSTEM = re.compile(r"[A-Z][A-Z0-9]{1,7}(?::| [-–]) (?=\w+ \w)")


def group_activities(
    log: LogLike, by: str, *, tagger: Tagger | StrPath = "default", language: Language = "auto"
) -> EventLog:
    """The log with each activity named after its `object` or its `action`. Every event stays.

    An activity that has none, or is not understood, keeps its name. Each name is read alone, so
    it gets the same group in every log.

    >>> log = EventLog.from_traces([["Create order", "Orders approved", "Send invoice"]])
    >>> list(group_activities(log, "object").traces())
    [('Order', 'Order', 'Invoice')]
    """
    return grouped(as_log(log), by, tagger, language=language)


def grouped(
    log: EventLog,
    by: str,
    tagger: Tagger | StrPath = "default",
    *,
    format_1: bool = False,
    language: Language = "auto",
) -> EventLog:
    """As `group_activities`; with `format_1`, as release 0.1.0 grouped for its predictors."""
    if by not in ("object", "action"):
        raise UsageError(f"Cannot group by {by!r}; choose object or action.")
    model = first_tagger() if format_1 else load_tagger(tagger)
    normalizer = Normalizer(model.lexicon)
    parse = partial(
        parse_labels, tagger=model, context=False, language="en" if format_1 else language
    )
    labels = parse(log.activities)
    if not format_1:
        labels = parse(_plainer(p, model) for p in labels)
    groups = [_object(p, normalizer) if by == "object" else _action(p) for p in labels]
    names = [
        group[0].upper() + group[1:] if group else name
        for group, name in zip(groups, log.activities, strict=True)
    ]
    note = f"Grouped {len(names):,} activities by {by} into {len(set(names)):,}."
    if kept := groups.count(""):
        note += f" With no clear {by}, {kept:,} kept their name."
    return renamed(log, names, [note], group_by=by)


def _plainer(parsed: ParsedLabel, model: Tagger) -> str:
    """ "SRM: Document Completed" as "Document is Completed": a state is no object."""
    start = system.end() if (system := _SYSTEM.match(parsed.label)) else 0
    words = [word for word in without_code(parsed) if word.start >= start]
    if parsed.style == "VO" and len(words) > 1:
        last = next((w for w in reversed(words) if w.role == "object"), words[-1])
        is_state = model.lexicon.entry(last.text.lower()).main_pos == PARTICIPLE
        if is_state and last.role == "object" and last == words[1]:
            return f"{parsed.label[start : last.start]} is {parsed.label[last.start :]}"
    return parsed.label[start:]


def _object(parsed: ParsedLabel, normalizer: Normalizer) -> str:
    # The "2" of "Check invoice 2" and the "A" of "Release A" only tell steps apart.
    words = [w for w in (parsed.object or "").split() if not _COUNTER.fullmatch(w)]
    if words and parsed.style_confidence >= _MIN_CONFIDENCE:
        *front, head = words
        singular = (german if parsed.language == "de" else normalizer).singular(head)
        return " ".join([*front, head if head == "goods" else singular])
    # The letter of "O_SENT" stands for its object.
    first = parsed.words[0] if parsed.words else None
    return first.text if first and first.role == "code" and first.text.isalpha() else ""


def _action(parsed: ParsedLabel) -> str:
    if parsed.style_confidence < _MIN_CONFIDENCE or not parsed.actions:
        return ""
    is_negated = any(word.text.lower() in ("not", "never", "nicht") for word in parsed.words)
    negation, joint = ("nicht ", " und ") if parsed.language == "de" else ("not ", " and ")
    return negation * is_negated + joint.join(parsed.actions)
