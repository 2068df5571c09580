"""Annotated labels, as training and evaluation use them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from casecast.labels.tagging.tagger import Sentence
from casecast.labels.tags import ANY_STYLE, EXISTS, FAMILY_OF, SHAPE
from casecast.support.arrays import Bools

_FAMILY_OF_STYLES = {
    styles: families.pop()
    for styles in range(ANY_STYLE + 1)
    if len(families := {int(own) for style, own in enumerate(FAMILY_OF) if styles >> style & 1})
    == 1
}


class Example(NamedTuple):
    label: str
    words: Sentence
    styles: int
    """The styles that the annotation allows, as bits."""
    items: tuple[int, ...]
    """The items that it allows for each word, as bits."""
    action: str | None = None
    """The annotators' action; None if they gave none."""
    object: str = ""
    collection: str = ""
    model: str = ""
    verbs: tuple[tuple[str, str], ...] = ()
    """Words whose base verb the annotation gives, with that verb."""

    @property
    def family(self) -> int | None:
        """Which of the four styles the label has, if the annotation settles that."""
        return _FAMILY_OF_STYLES.get(self.styles)

    @property
    def fully_tagged(self) -> bool:
        return self.styles.bit_count() == 1 and set(map(int.bit_count, self.items)) == {1}


def allowed_tags(examples: Sequence[Example]) -> Bools:
    """Which tags each word may have, as style × item × word."""
    styles = np.array([example.styles for example in examples for _ in example.items])
    items = np.array([options for example in examples for options in example.items])
    by_style = styles >> np.arange(SHAPE[0])[:, None, None] & 1 > 0
    by_item = items >> np.arange(SHAPE[1])[:, None] & 1 > 0
    return by_style & by_item & EXISTS[:, :, None]
