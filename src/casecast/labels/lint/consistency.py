"""The rule that compares labels: one step, one wording."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from unicodedata import normalize

from casecast.labels.canonical import CanonicalForm, Normalizer, without_synonyms
from casecast.labels.parsed import ParsedLabel
from casecast.labels.words import spaced

Forms = dict[tuple[str, str, tuple[str, ...]], tuple[CanonicalForm, str]]
"""A cache by label, style and actions: the step that a label names, and its letters."""


def usual_wordings(
    labels: Sequence[ParsedLabel], normalizer: Normalizer, settled: Sequence[bool], known: Forms
) -> list[str | None]:
    """For each label, the wording to use instead: verb-object if one is, then the most frequent.

    A tie goes to the wording of a `settled` label. Capitals, spaces and line breaks make no other
    wording.
    """
    steps: defaultdict[CanonicalForm, Counter[str]] = defaultdict(Counter)
    spellings: defaultdict[str, Counter[str]] = defaultdict(Counter)
    verb_object, forms = set(), []
    for parsed in labels:
        key = parsed.label, parsed.style, parsed.actions
        if key not in known:
            letters = "".join(filter(str.isalnum, normalize("NFKC", parsed.label).lower()))
            known[key] = without_synonyms(normalizer.canonical(parsed)), letters
        canonical, wording = known[key]
        forms.append((canonical, wording))
        steps[canonical][wording] += 1
        spellings[wording][spaced(parsed.label)] += 1
        if parsed.style == "VO":
            verb_object.add(wording)
    kept = {wording for (_, wording), own in zip(forms, settled, strict=True) if own}
    best = {
        canonical: min(
            counts,
            key=lambda own: (own not in verb_object, -counts[own], own not in kept, len(own), own),
        )
        for canonical, counts in steps.items()
        # "Check" and "Verification" may be about anything.
        if len(counts) > 1 and canonical.actions and canonical.rest
    }
    return [
        None
        if best.get(canonical, wording) == wording
        else spellings[best[canonical]].most_common(1)[0][0]
        for canonical, wording in forms
    ]
