"""The rule that compares labels: one step, one wording."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from unicodedata import normalize

from casecast.labels.meaning import Interpreter, Meaning, with_usual_verbs
from casecast.labels.parsed import ParsedLabel
from casecast.labels.words import spaced


def usual_wordings(labels: Sequence[ParsedLabel], interpreter: Interpreter) -> list[str | None]:
    """For each label, the wording to use instead: verb-object if one is, then the most frequent.

    Capitals, spaces and line breaks make no other wording.
    """
    known: dict[tuple[str, str, tuple[str, ...]], tuple[Meaning, str]] = {}
    steps: defaultdict[Meaning, Counter[str]] = defaultdict(Counter)
    spellings: defaultdict[str, Counter[str]] = defaultdict(Counter)
    plain, readings = set(), []
    for parsed in labels:
        reading = parsed.label, parsed.style, parsed.actions
        if reading not in known:
            letters = "".join(filter(str.isalnum, normalize("NFKC", parsed.label).lower()))
            known[reading] = with_usual_verbs(interpreter.meaning(parsed)), letters
        meaning, wording = known[reading]
        readings.append((meaning, wording))
        steps[meaning][wording] += 1
        spellings[wording][spaced(parsed.label)] += 1
        if parsed.style == "VO":
            plain.add(wording)
    best = {
        meaning: min(counts, key=lambda own: (own not in plain, -counts[own], len(own), own))
        for meaning, counts in steps.items()
        # "Check" and "Verification" may be about anything.
        if len(counts) > 1 and meaning.actions and meaning.rest
    }
    return [
        None
        if best.get(meaning, wording) == wording
        else spellings[best[meaning]].most_common(1)[0][0]
        for meaning, wording in readings
    ]
