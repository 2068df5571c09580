"""The views of a prefix. Each gives a 64-bit key that is equal for prefixes that look alike."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from casecast.features.blocks import Block
from casecast.support.arrays import Ints
from casecast.support.hashing import combine
from casecast.support.jit import kernel
from casecast.support.state import saved_array

START = -1  # stands before a case's first event
ALL = -1
MAX_DEPTH = 100  # of a saved view


class View(NamedTuple):
    """Which parts of a prefix must agree."""

    recent: int = 0  # this many last activities, or ALL
    distinct: int = 0  # this many last different activities, in order of their latest occurrence
    done: int = 0  # 1: which activities have occurred; 2: and how often
    repeats: int = 0  # 1: how often in a row the last activity has occurred; 2: how often in all
    window: int = 0  # this many last activities, in any order


_RECENT, _DISTINCT, _DONE, _REPEATS, _WINDOW = range(len(View._fields))

# A saved model holds keys, so its views are saved with it.
VIEWS = (
    View(),
    *(View(recent=length) for length in (1, 2, 3, 4, 5, 6, 8, 12, ALL)),
    *(View(distinct=length) for length in (2, 3, 4, 6)),
    *(View(recent=length, done=1) for length in (0, 1, 2, 3)),
    View(recent=1, done=2),
    View(distinct=2, repeats=1),
    View(recent=2, repeats=2),
    View(recent=1, window=3),
    View(recent=1, window=6),
)


def views_up_to(order: int | None) -> list[View]:
    """Without the views that name more than `order` of the last activities."""
    return [
        view
        for view in VIEWS
        if order is None
        or (view.recent != ALL and max(view.recent, view.distinct, view.window) <= order)
    ]


def saved_views(value: Any) -> Ints:
    views = saved_array(value, np.int64, None, len(View._fields), within=range(ALL, MAX_DEPTH))
    if not len(views) or views[0].any() or (views[:, 1:] == ALL).any():
        raise ValueError("the views do not start with the empty one, or have a negative length")
    return views


def describe(view: View, prefix: Sequence[str]) -> str:
    """What the cases that match a prefix in this view have in common.

    >>> describe(View(recent=2), ["order", "pay", "ship"])
    'after pay → ship'
    >>> describe(View(distinct=2, repeats=1), ["order", "call", "call"])
    'after order → call (repeats aside), with call 2 times in a row'
    """
    if view == View():
        return "at any step"
    if not prefix:
        return "at the start"
    parts = []
    if view.recent:
        length = len(prefix) + 1 if view.recent == ALL else view.recent
        parts.append(f"after {' → '.join(['start', *prefix][-length:])}")
    if view.distinct:
        latest_first = list(dict.fromkeys(reversed(prefix)))
        order = [*latest_first, "start"][: view.distinct][::-1]
        parts.append(f"after {' → '.join(order)} (repeats aside)")
    if view.window:
        parts.append(f"with {', '.join(sorted(prefix[-view.window :]))} last, in any order")
    if view.done:
        names = [
            name + f" ×{prefix.count(name)}" * (view.done == 2 and prefix.count(name) > 1)
            for name in dict.fromkeys(prefix)
        ]
        parts.append(f"having done {', '.join(names)}")
    if view.repeats:
        others = (n for n, name in enumerate(reversed(prefix)) if name != prefix[-1])
        count = next(others, len(prefix)) if view.repeats == 1 else prefix.count(prefix[-1])
        times = "once" if count == 1 else f"{count} times"
        parts.append(f"with {prefix[-1]} {times} {'in a row' if view.repeats == 1 else 'so far'}")
    return ", ".join(parts)


def history_keys(block: Block, views: Ints, activities: int) -> Ints:
    """A key per view and row. `views` has a row of numbers per `View`."""
    keys = np.empty((len(views), len(block.start)), np.int64)
    scratch = np.zeros((4, views.max(initial=1) + 1), np.int64)
    scratch[0] = START
    _fill_keys(block, views, np.zeros(activities + 1, np.int64), scratch, keys)
    return keys


@kernel
def _fill_keys(block: Block, views: Ints, occurred: Ints, scratch: Ints, keys: Ints) -> None:
    codes, starts, positions = block.codes, block.start, block.position
    distinct, recents, distincts, windows = scratch[0], scratch[1], scratch[2], scratch[3]
    activities, depth = len(occurred) - 1, len(distinct) - 1
    start = at = whole = done = bag = run = 0
    for row in range(len(starts)):
        if starts[row] != start:
            for event in range(start, at):
                occurred[codes[event]] = 0
            for place in range(depth):
                distinct[place] = START
            start = at = starts[row]
            whole = done = bag = run = 0
        while at < start + positions[row]:
            code = codes[at]
            whole = combine(whole, code)
            run = run + 1 if code == distinct[0] else 1
            occurred[code] += 1
            if code < activities:  # an unseen activity would spoil these for the rest of the case
                bag += combine(1, code)
                done += combine(1, code) if occurred[code] == 1 else 0
            moved = code
            for place in range(depth):
                distinct[place], moved = moved, distinct[place]
                if moved == code:
                    break
            at += 1
        for back in range(depth):
            code = codes[at - 1 - back] if at - back > start else START
            recents[back + 1] = combine(recents[back], code)
            windows[back + 1] = windows[back] + combine(1, code)
            distincts[back + 1] = combine(distincts[back], distinct[back])
        for view in range(len(views)):
            recent = views[view, _RECENT]
            key = combine(view, whole if recent == ALL else recents[recent])
            key += 3 * distincts[views[view, _DISTINCT]] + 5 * windows[views[view, _WINDOW]]
            if views[view, _DONE]:
                key = combine(key, done if views[view, _DONE] == 1 else bag)
            if views[view, _REPEATS] and at > start:
                key = combine(key, run if views[view, _REPEATS] == 1 else occurred[codes[at - 1]])
            keys[view, row] = key
