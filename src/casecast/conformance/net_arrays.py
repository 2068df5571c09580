"""A Petri net as flat arrays, for compiled code."""

from collections.abc import Sequence
from itertools import accumulate, chain
from typing import Any

import numpy as np

from casecast.errors import LimitError
from casecast.models.petri import PetriNet
from casecast.support.arrays import Ints, offsets_of
from casecast.support.structs import Struct

SILENT = -1
PLACE_BITS = 24  # a marked place is stored as tokens << PLACE_BITS | place
MAX_WEIGHT = 100_000


class NetArrays(Struct):
    """Row i of a ragged array `x` is `x[x_at[i]:x_at[i + 1]]`."""

    label: Ints  # per transition: an index into the net's labels, or SILENT
    needs: Ints  # per transition: (place, tokens that enable it)
    needs_at: Ints
    changes: Ints  # per transition: (place, tokens gained or lost)
    changes_at: Ints
    consumers: Ints  # per place: the transitions that need it; last, those that need nothing
    consumers_at: Ints
    producers: Ints  # per place: the transitions that leave more tokens in it
    producers_at: Ints
    labelled: Ints  # per label: its transitions
    labelled_at: Ints
    initial: Ints  # marked places
    final: Ints
    final_tokens: Ints  # per place
    place_key: Ints
    key_change: Ints  # per transition: what firing adds to a marking's key


def place_keys(places: int) -> Ints:
    """Scrambled 64-bit numbers. A marking's key is their sum over its tokens, wrapping around.

    Saved predictors name markings by these keys, so the formula (SplitMix64) must never change.
    """
    keys = np.arange(1, places + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        keys = (keys ^ (keys >> np.uint64(shift))) * np.uint64(factor)
    return keys.view(np.int64)


def marking_key(marking: Sequence[int]) -> int:
    return int(place_keys(len(marking)) @ np.array(marking, np.int64))


def net_arrays(net: PetriNet) -> NetArrays:
    weights = (weight for t in net.transitions for _, weight in t.inputs + t.outputs)
    if max(chain(weights, net.initial, net.final), default=0) > MAX_WEIGHT:
        raise LimitError(f"The net has an arc weight or marking above {MAX_WEIGHT:,}; lower it.")

    code = {label: number for number, label in enumerate(net.labels)}
    consumers: list[list[int]] = [[] for _ in range(len(net.places) + 1)]
    producers: list[list[int]] = [[] for _ in net.places]
    labelled: list[list[int]] = [[] for _ in code]
    changes = []
    for number, transition in enumerate(net.transitions):
        change = dict(transition.outputs)
        for place, weight in transition.inputs:
            change[place] = change.get(place, 0) - weight
            consumers[place].append(number)
        if not transition.inputs:
            consumers[-1].append(number)
        changes.append([(place, tokens) for place, tokens in change.items() if tokens])
        for place, tokens in change.items():
            if tokens > 0:
                producers[place].append(number)
        if transition.label is not None:
            labelled[code[transition.label]].append(number)

    keys = place_keys(len(net.places))
    flat_changes, changes_at = _ragged(changes, 2)
    key_sums = offsets_of(keys[flat_changes[:, 0]] * flat_changes[:, 1])
    return NetArrays(
        np.array([SILENT if t.label is None else code[t.label] for t in net.transitions], np.int32),
        *_ragged([transition.inputs for transition in net.transitions], 2),
        flat_changes,
        changes_at,
        *_ragged(consumers),
        *_ragged(producers),
        *_ragged(labelled),
        initial=_marked_places(net.initial),
        final=_marked_places(net.final),
        final_tokens=np.array(net.final, np.int64),
        place_key=keys,
        key_change=np.diff(key_sums[changes_at]),
    )


def _marked_places(marking: Sequence[int]) -> Ints:
    marked = [tokens << PLACE_BITS | place for place, tokens in enumerate(marking) if tokens]
    return np.array(marked, np.int64)


def keys_before(initial: int, changes: Ints, offsets: Ints) -> Ints:
    """The marking's key before each firing, from the key changes of runs laid end to end."""
    sums = offsets_of(changes)
    return initial + sums[:-1] - np.repeat(sums[offsets[:-1]], np.diff(offsets))


def _ragged(rows: Sequence[Sequence[Any]], *item_shape: int) -> tuple[Ints, Ints]:
    items = chain.from_iterable(rows)
    numbers = np.fromiter(chain.from_iterable(items) if item_shape else items, np.int32)
    offsets = np.fromiter(accumulate(map(len, rows), initial=0), np.int64)
    return numbers.reshape(-1, *item_shape), offsets
