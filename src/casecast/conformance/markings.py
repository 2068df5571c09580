"""The token game in compiled code, over a table that numbers each marking once.

Compiled code never allocates. Where a table has no room it answers FULL, and the caller in
Python starts again with a larger one.
"""

import numpy as np

from casecast.conformance.net_arrays import PLACE_BITS, NetArrays
from casecast.support.arrays import Ints
from casecast.support.jit import helper, inlined
from casecast.support.structs import Struct

FULL = -1
PLACE_MASK = (1 << PLACE_BITS) - 1
_MARKED_PER_MARKING = 16


class Markings(Struct):
    used: Ints  # one number
    key: Ints
    marked: Ints  # marking m is marked[marked_at[m]:marked_at[m + 1]], in no fixed order
    marked_at: Ints
    bucket: Ints  # hash chains: a marking's number plus one, or 0
    chain: Ints
    tokens: Ints  # per place, for the one marking that is loaded; otherwise zeros
    enabled: Ints  # where searches list transitions


def new_markings(net: NetArrays, capacity: int) -> Markings:
    """An empty table; `capacity` is a power of two."""
    places = len(net.place_key)
    return Markings(
        used=np.zeros(1, np.int64),
        key=np.empty(capacity, np.int64),
        marked=np.empty(capacity * _MARKED_PER_MARKING + places, np.int64),
        marked_at=np.zeros(capacity + 1, np.int64),
        bucket=np.zeros(capacity, np.int32),
        chain=np.empty(capacity, np.int32),
        tokens=np.zeros(places, np.int64),
        enabled=np.empty(len(net.label), np.int32),
    )


@inlined
def label_words(net: NetArrays) -> int:
    """How many words hold a bit per label, and one more bit."""
    return (len(net.labelled_at) + 63) >> 6


@inlined
def load(table: Markings, marking: int) -> None:
    for i in range(table.marked_at[marking], table.marked_at[marking + 1]):
        table.tokens[table.marked[i] & PLACE_MASK] = table.marked[i] >> PLACE_BITS


@inlined
def unload(table: Markings, marking: int) -> None:
    for i in range(table.marked_at[marking], table.marked_at[marking + 1]):
        table.tokens[table.marked[i] & PLACE_MASK] = 0


@inlined
def _is_loaded(table: Markings, start: int, end: int) -> bool:
    """Whether the loaded marking has exactly the tokens of `marked[start:end]` in its places."""
    for i in range(start, end):
        if table.tokens[table.marked[i] & PLACE_MASK] != table.marked[i] >> PLACE_BITS:
            return False
    return True


@helper
def covers(table: Markings, marked: Ints, start: int, stop: int) -> bool:
    """Whether the loaded marking has at least the tokens of `marked[start:stop]`."""
    for i in range(start, stop):
        if table.tokens[marked[i] & PLACE_MASK] < marked[i] >> PLACE_BITS:
            return False
    return True


@inlined
def count_tokens(marked: Ints, start: int, stop: int) -> int:
    tokens = 0
    for i in range(start, stop):
        tokens += marked[i] >> PLACE_BITS
    return tokens


@inlined
def _has_room(table: Markings) -> bool:
    count, places = table.used[0], len(table.tokens)
    return count < len(table.key) and table.marked_at[count] + places <= len(table.marked)


@inlined
def _slot(table: Markings, key: int) -> int:
    return (key >> 20) & (len(table.bucket) - 1)


@inlined
def clear(table: Markings) -> None:
    for marking in range(table.used[0]):
        table.bucket[_slot(table, table.key[marking])] = 0
    table.used[0] = 0


@inlined
def _number(table: Markings, key: int, end: int) -> int:
    """Number the loaded marking, which stands written after the last one, up to `end`."""
    count = table.used[0]
    size = end - table.marked_at[count]
    slot = _slot(table, key)
    other = table.bucket[slot] - 1
    while other >= 0:
        start, stop = table.marked_at[other], table.marked_at[other + 1]
        if table.key[other] == key and stop - start == size and _is_loaded(table, start, stop):
            return other
        other = table.chain[other] - 1
    table.key[count] = key
    table.marked_at[count + 1] = end
    table.chain[count] = table.bucket[slot]
    table.bucket[slot] = count + 1
    table.used[0] = count + 1
    return count


@helper
def add(net: NetArrays, table: Markings, marked: Ints, start: int, stop: int) -> int:
    """The number of the marking `marked[start:stop]`, or FULL. Nothing may be loaded."""
    if not _has_room(table):
        return FULL
    key, end = 0, table.marked_at[table.used[0]]
    for i in range(start, stop):
        entry = marked[i]
        table.tokens[entry & PLACE_MASK] = entry >> PLACE_BITS
        key += net.place_key[entry & PLACE_MASK] * (entry >> PLACE_BITS)
        table.marked[end] = entry
        end += 1
    marking = _number(table, key, end)
    unload(table, marking)
    return marking


@inlined
def fire(net: NetArrays, table: Markings, marking: int, transition: int) -> int:
    """The marking after an enabled transition, or FULL. `marking` is loaded, and stays so."""
    if not _has_room(table):
        return FULL
    end = table.marked_at[table.used[0]]
    for i in range(net.changes_at[transition], net.changes_at[transition + 1]):
        place, change = net.changes[i, 0], net.changes[i, 1]
        if table.tokens[place] == 0:
            table.marked[end] = change << PLACE_BITS | place
            end += 1
        table.tokens[place] += change
    for i in range(table.marked_at[marking], table.marked_at[marking + 1]):
        place = table.marked[i] & PLACE_MASK
        if table.tokens[place]:
            table.marked[end] = table.tokens[place] << PLACE_BITS | place
            end += 1
    after = _number(table, table.key[marking] + net.key_change[transition], end)
    for i in range(net.changes_at[transition], net.changes_at[transition + 1]):
        table.tokens[net.changes[i, 0]] -= net.changes[i, 1]
    return after


@inlined
def insert_sorted(items: Ints, count: int, item: int) -> None:
    while count and items[count - 1] > item:
        items[count] = items[count - 1]
        count -= 1
    items[count] = item


@inlined
def is_enabled(net: NetArrays, table: Markings, transition: int) -> bool:
    for i in range(net.needs_at[transition], net.needs_at[transition + 1]):
        if table.tokens[net.needs[i, 0]] < net.needs[i, 1]:
            return False
    return True


@helper
def list_enabled(net: NetArrays, table: Markings, marking: int) -> int:
    """Put the loaded marking's enabled transitions in `table.enabled`, in order; count them."""
    count, end = 0, table.marked_at[marking + 1]
    for entry in range(table.marked_at[marking], end + 1):
        place = table.marked[entry] & PLACE_MASK if entry < end else len(table.tokens)
        for i in range(net.consumers_at[place], net.consumers_at[place + 1]):
            transition = net.consumers[i]
            # A transition is listed by the first place that it needs.
            listed_here = entry == end or net.needs[net.needs_at[transition], 0] == place
            if listed_here and is_enabled(net, table, transition):
                insert_sorted(table.enabled, count, transition)
                count += 1
    return count
