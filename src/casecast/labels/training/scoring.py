"""The paper's measures, for parsed labels against their annotation."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from casecast.labels import lexicon as form
from casecast.labels.lexicon import Lexicon
from casecast.labels.parsed import ParsedLabel
from casecast.labels.tags import FAMILIES, FAMILY_OF, STYLES
from casecast.labels.training.derive import CACHED_TEXTS, content_words
from casecast.labels.training.examples import Example
from casecast.labels.words import is_symbol, split_words

TOTAL = "total"


class Outcome(NamedTuple):
    """How one label was parsed. A field is None where its measure leaves the label out."""

    gold: str
    found: str
    components: bool | None
    exact_components: bool | None
    zero_derivation: bool | None


class Scores(NamedTuple):
    """An accuracy is None if no label counts towards it."""

    labels: int
    precision: float
    recall: float
    f1: float
    component_labels: int
    components: float | None
    exact_components: float | None
    zero_derivation_labels: int
    zero_derivation: float | None


def score_label(example: Example, parsed: ParsedLabel, lexicon: Lexicon) -> Outcome:
    """Compare a parse with an annotation that gives the style.

    Actions are compared as base verbs, and objects as sets of content words. `exact_components`
    compares all of them. Annotators often leave an addition or a second action in the object, so
    `components` also accepts agreement on the first action and on the object up to its first
    preposition, conjunction or punctuation mark.
    """
    assert example.family is not None
    gold, found = FAMILIES[example.family], FAMILIES[FAMILY_OF[STYLES.index(parsed.style)]]
    first = lexicon.entry(example.words[0]).forms
    ambiguous = gold in ("VO", "AN") and form.VERB in first and form.NOUN in first
    resolved = gold == found if ambiguous else None

    actions = _verbs(example.action or "", lexicon)
    objects = set(content_words(example.object, lexicon))
    in_label = set(actions) <= set(_verbs(example.label, lexicon))
    in_label = in_label and objects <= set(content_words(example.label, lexicon))
    if example.action is None or not in_label:
        return Outcome(gold, found, None, None, resolved)
    ours = " , ".join(parsed.objects)
    found_actions = _verbs(" ".join(parsed.actions), lexicon)
    exact = set(actions) == set(found_actions) and objects == set(content_words(ours, lexicon))
    same_core = _core(example.object, lexicon) == _core(ours, lexicon)
    first_agree = actions[:1] == found_actions[:1] and same_core
    same = gold == found
    return Outcome(gold, found, same and (exact or first_agree), same and exact, resolved)


def summarise(outcomes: Sequence[Outcome]) -> dict[str, Scores]:
    """Scores for each style that occurs, and their `total`, weighted by the styles' sizes."""
    scores = {}
    for family in FAMILIES:
        if own := [outcome for outcome in outcomes if outcome.gold == family]:
            hits = sum(outcome.found == family for outcome in own)
            found = sum(outcome.found == family for outcome in outcomes)
            f1 = 2 * hits / (found + len(own))
            scores[family] = _scores(own, hits / max(found, 1), hits / len(own), f1)
    return scores | {TOTAL: weighted_total(list(scores.values()), _scores(outcomes, 0, 0, 0))}


def weighted_total(parts: Sequence[Scores], total: Scores) -> Scores:
    """`total`, with the parts' precision, recall and F1 averaged by their sizes."""
    rows = np.array([part[:4] for part in parts])
    precision, recall, f1 = np.average(rows[:, 1:], axis=0, weights=rows[:, 0]).tolist()
    return total._replace(precision=precision, recall=recall, f1=f1)


def _scores(outcomes: Sequence[Outcome], precision: float, recall: float, f1: float) -> Scores:
    def accuracy(values: Sequence[bool | None]) -> tuple[int, float | None]:
        counted = [value for value in values if value is not None]
        return len(counted), sum(counted) / len(counted) if counted else None

    components, exact, resolved = map(accuracy, list(zip(*outcomes, strict=True))[2:])
    return Scores(len(outcomes), precision, recall, f1, *components, exact[1], *resolved)


@lru_cache(CACHED_TEXTS)
def _verbs(text: str, lexicon: Lexicon) -> list[str]:
    """Base verbs without their particles, which annotators often leave out."""
    return [(lexicon.verb(word) or word).split()[0] for word in content_words(text, lexicon)]


@lru_cache(CACHED_TEXTS)
def _core(text: str, lexicon: Lexicon) -> set[str]:
    """The content words before the first preposition, conjunction or punctuation mark."""
    keys = split_words(text, lexicon).keys
    for position, key in enumerate(keys):
        forms = lexicon.entry(key).forms
        # The "of" of "payment of duties" is often filed with the object that it introduces.
        ends = is_symbol(key) or form.CONJUNCTION in forms or form.LINK in forms
        if ends and (position or (form.LINK in forms and form.GENITIVE not in forms)):
            keys = keys[:position]
            break
    return set(content_words(" ".join(keys), lexicon))
