"""Which verbs take which objects in processes, and which words only look as if they did."""

import tomllib
from collections import defaultdict
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import NamedTuple


class Objects(NamedTuple):
    taken: set[str]
    """Nouns, and classes of nouns."""
    refused: set[str]
    """Nouns of those classes that are left out."""


class Usage(NamedTuple):
    """data/usage.toml explains the lists."""

    classes: Mapping[str, set[str]]
    """For each noun, its classes; a compound is also in that of its last word."""
    objects: Mapping[str, list[Objects]]
    """By verb."""
    narrow: Mapping[str, set[str]]
    """For a form of a verb, all that it takes."""
    nouns: set[str]
    commands: set[str]
    """The verbs that processes use."""
    manners: set[str]
    means: set[str]
    aspects: set[str]
    mishaps: set[str]
    outcomes: set[str]
    terms: set[str]
    openers: set[str]
    nominals: set[str]
    phrases: set[str]
    routines: set[str]
    gerunds: set[str]
    qualities: set[str]
    departments: set[str]
    words: set[str]
    abbreviations: set[str]


@cache
def english_usage() -> Usage:
    table = tomllib.loads(files("casecast.labels").joinpath("data/usage.toml").read_text("utf-8"))
    classes = defaultdict[str, set[str]](set)
    for name, nouns in table["nouns"].items():
        for noun in _listed(nouns):
            classes[noun] |= {name, *noun.split()[1:]}
    objects = defaultdict[str, list[Objects]](list)
    for pair in table["pairs"]:
        taken = _listed(" ".join(table["groups"].get(n, n) for n in pair["objects"].split()))
        own = Objects(taken, _listed(pair.get("but", "")))
        for verb in _listed(pair["verbs"]):
            objects[verb].append(own)
    narrow = {word: _listed(taken) for word, taken in table["narrow"].items()}
    lists = {name: _listed(words) for name, words in table.items() if isinstance(words, str)}
    named = {word for own in objects.values() for taken, _ in own for word in taken}
    return Usage(
        classes=dict(classes),
        objects=dict(objects),
        narrow=narrow,
        nouns={*classes, *filter(str.isalpha, named)},
        commands={*objects, *lists["openers"], *lists.pop("imperatives")},
        **lists,
    )


def _listed(words: str) -> set[str]:
    return {word.replace("_", " ") for word in words.split()}
