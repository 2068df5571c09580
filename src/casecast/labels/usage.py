"""Which verbs take which objects in processes, and which words only look as if they did."""

import tomllib
from collections import defaultdict
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import NamedTuple


class Usage(NamedTuple):
    """data/usage.toml explains the lists."""

    objects: Mapping[str, set[str]]
    """For each verb, the nouns that it takes."""
    nouns: set[str]
    parties: set[str]
    means: set[str]
    mishaps: set[str]
    outcomes: set[str]
    commands: set[str]
    bare_nouns: set[str]
    gerunds: set[str]
    qualities: set[str]
    departments: set[str]
    words: set[str]
    abbreviations: set[str]
    terms: list[str]
    senses: Mapping[str, set[str]]
    """For some verbs, the senses of further nouns that they take."""


@cache
def english_usage() -> Usage:
    table = tomllib.loads(files("casecast.labels").joinpath("data/usage.toml").read_text("utf-8"))
    classes = {name: words.split() for name, words in table["nouns"].items()}
    objects = defaultdict[str, set[str]](set)
    for pairs in table["pairs"]:
        nouns = {noun for name in pairs["objects"].split() for noun in classes.get(name, [name])}
        for verb in pairs["verbs"].split():
            objects[verb.replace("-", " ")] |= nouns
    lists = {name: set(words.split()) for name, words in table.items() if isinstance(words, str)}
    return Usage(
        objects=dict(objects),
        nouns=set().union(*objects.values()),
        parties=set(classes["party"]),
        commands=lists.pop("commands") | set(objects),
        terms=table["terms"],
        senses={
            v: set(own["senses"].split()) for own in table["senses"] for v in own["verbs"].split()
        },
        **lists,
    )
