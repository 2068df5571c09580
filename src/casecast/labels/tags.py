"""The styles and tags of Leopold et al. (2019), Tables 1 and 2.

A tag is an item within a style. All words of a label have one style, so a tagging is a style
and an item per word. Both are small integers here, and saved taggers depend on their order.
"""

from functools import cache

import numpy as np

STYLES = ("VO", "AN-NP", "AN-ING", "AN-OF", "AN-IRR", "DES", "NA")
VO, NP, ING, OF, IRR, DES, NA = range(len(STYLES))

ITEMS = ("A", "BO", "AO", "MOD", "C", "P", "SC", "NUM")
ACTION, OBJECT, ADDITION, MODIFIER, CONNECTIVE, PREPOSITION, SYMBOL, NUMBER = range(len(ITEMS))
ROLES = "action", "object", "addition", "modifier", "connective", "preposition", "symbol", "number"

FAMILIES = ("VO", "AN", "DES", "NA")
"""The four styles that the paper scores: the action-noun styles count as one."""
FAMILY_OF = np.array([FAMILIES.index(style.partition("-")[0]) for style in STYLES])

SHAPE = (len(STYLES), len(ITEMS))
EXISTS = np.ones(SHAPE, dtype=bool)
EXISTS[NA, [ACTION, MODIFIER]] = False

TAGS = tuple(tuple(f"{item}-{style.removeprefix('AN-')}" for item in ITEMS) for style in STYLES)
"""`TAGS[style][item]` is the tag's name."""

# What an annotation leaves open is a set of styles or items, held as bits.
ANY_STYLE = (1 << len(STYLES)) - 1
ANY_ITEM = (1 << len(ITEMS)) - 1


@cache
def bits(*members: int) -> int:
    """The set of these styles or items.

    >>> bits(ACTION, ADDITION)
    5
    """
    return sum(1 << member for member in set(members))
