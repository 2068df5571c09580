"""An automaton as activities and arrows, with its rare arrows and lesser rules folded away."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from casecast.predictors.automaton.arrows import routes
from casecast.predictors.automaton.model import Automaton
from casecast.report.folding import extent, fold
from casecast.report.shapes import END_COLOUR, START_COLOUR, canvas
from casecast.report.svg import text_width
from casecast.support.graphs import reachable
from casecast.support.graphviz import POINTS_PER_INCH, Dot, FlushLeft, wrap
from casecast.support.wording import counted, percent

MAX_ARROWS = 36  # about what a slide can hold
LEAST_NOTES = 3  # places whose rules are written out; a wide picture has room for more

_RARE = 0.025  # an arrow that fewer of the cases take is folded away, if any must be
_STRAIGHT = 21  # the weight that keeps the main path in one line
_MAIN, _SIDE, _MAIN_BOX, _SIDE_BOX = "#1f5fa8", "#8793a1", "#cfe3f8", "#f1f5f9"
_RULE_LINE = "#c99700"
_NOTE = {"shape": "note", "fillcolor": "#fff6d6", "color": _RULE_LINE, "margin": "0.12,0.08"}
_NAME_LENGTH, _RULE_LENGTH, _CAPTION_LENGTH = 16, 52, 125  # in letters
_FONT, _LINE, _GAP = 14, 16.8, 18  # in points

Arrow = tuple[int, int]  # a place and an outcome


def automaton_graph(
    automaton: Automaton, ids: Mapping[str, str], *, frequencies: bool, lay_out: bool
) -> Dot:
    """A box is an activity, numbered by the place that it leads to. The rules stand below.

    Where several activities lead to one place, their boxes meet in a diamond with its number.
    """
    main = _main_path(automaton)
    arrows = _shown_arrows(automaton, main)
    dot = _flow(automaton, arrows, main, ids, frequencies)
    left = right = bottom = 0.0
    if lay_out:
        dot.lay_out()
        fold(dot)
        left, right, bottom = extent(dot)
    ruled = dict.fromkeys(rule.place for rule in automaton.rules)

    def add(name: str, lines: list[str], x: float, **look: object) -> float:
        width, height = _width(lines), _LINE * len(lines) + _GAP
        look |= {"width": width / POINTS_PER_INCH, "height": height / POINTS_PER_INCH}
        if lay_out:
            look["pos"] = f"{x + width / 2:.1f},{bottom - _GAP - height / 2:.1f}"
        dot.node(name, label=FlushLeft("\n".join(lines)), fixedsize="true", **look)
        return height + _GAP

    x, heights = left, dict[int, float]()
    for place in [place for place in ruled if f"p{place}" in dot.nodes]:
        lines = _note(automaton, place, arrows)
        if len(heights) >= LEAST_NOTES and x + _width(lines) > right:
            break
        heights[place] = add(f"rules{place}", lines, x, **_NOTE)
        x += _width(lines) + _GAP
    bottom -= max(heights.values(), default=0)
    add("caption", _caption(automaton, arrows, list(heights)), left, shape="plaintext", style="")
    return dot


def _width(lines: list[str]) -> float:
    return _FONT * max(map(text_width, lines)) + _GAP


def _flow(
    automaton: Automaton,
    arrows: list[Arrow],
    main: list[Arrow],
    ids: Mapping[str, str],
    frequencies: bool,
) -> Dot:
    targets, end = automaton.targets, len(automaton.targets)
    counts, ruled = automaton.counts[:end, :-1], {rule.place for rule in automaton.rules}
    most, on_main = max(int(counts.max()), 1), {(targets[arrow], arrow[1]) for arrow in main}
    entries: dict[int, list[int]] = {0: []}
    for arrow in arrows:
        if targets[arrow] < end and arrow[1] not in entries.setdefault(int(targets[arrow]), []):
            entries[targets[arrow]].append(arrow[1])

    def line(events: int, is_main: bool) -> dict[str, object]:
        width = round(0.8 + 3.5 * (events / most) ** 0.5, 2)
        look = (
            {"color": _MAIN, "weight": _STRAIGHT, "class_": "main"} if is_main else {"color": _SIDE}
        )
        return {"penwidth": width, **look}

    dot = canvas(rankdir="LR", nodesep=0.22, ranksep=0.24)
    boxes: dict[tuple[int, int], str] = {}
    exits: dict[int, list[str]] = {}  # the nodes that a place's arrows leave, the main one first
    for place, outcomes in entries.items():
        border = {"color": _RULE_LINE, "penwidth": 3} if place in ruled else {}
        own = border | {"id": ids[f"p{place}"]}
        only_ends = all(targets[arrow] == end for arrow in arrows if arrow[0] == place)
        meet = len(outcomes) > 1 and not only_ends  # else arrows to the end cross the whole picture
        if meet or not place:
            shape = _diamond(place) if place else _pill("Start", START_COLOUR)
            dot.node(f"p{place}", **shape | own)
            exits[place] = [f"p{place}"]
        for outcome in outcomes:
            name = boxes[place, outcome] = f"p{place}" + f"a{outcome}" * (place in exits)
            look = _box(automaton.activities[outcome], (place, outcome) in on_main)
            if meet:
                events = counts[targets[:, outcome] == place, outcome].sum()
                dot.edge(name, f"p{place}", **line(events, (place, outcome) in on_main))
            else:
                look["label"] = f"{look['label']}\n({place})"
                look |= border if place in exits else own
                exits.setdefault(place, []).append(name)
            dot.node(name, **look)
    for arrow in arrows:
        chance = automaton.chances[arrow]
        figures = [f"{counts[arrow]:,}"] * frequencies + [percent(chance)] * int(chance <= 0.99)
        label = {"label": " · ".join(figures)} if figures else {}
        for number, source in enumerate(exits[arrow[0]]):
            target = boxes.get((targets[arrow], arrow[1]), f"{source}end")
            if targets[arrow] == end:
                dot.node(target, **_pill("End", END_COLOUR))
            events = counts[arrow] // len(exits[arrow[0]])
            dot.edge(source, target, **line(events, arrow in main and not number), **label)
    return dot


def _main_path(automaton: Automaton) -> list[Arrow]:
    """From the start, always the busiest arrow that leads to the end without turning back.

    It takes no rare arrow, unless every way to the end has one.
    """
    targets, end = automaton.targets, len(automaton.targets)

    def finishing(arrows: list[Arrow]) -> dict[int, None]:
        sources = defaultdict(list)
        for arrow in arrows:
            sources[targets[arrow]].append(arrow[0])
        return reachable([end], sources.__getitem__)

    rest = [arrow for arrow in automaton.arrows if not _is_rare(automaton, arrow)]
    rest, path, place = rest if 0 in finishing(rest) else automaton.arrows, [], 0
    while place < end:
        choices = [arrow for arrow in rest if arrow[0] == place]
        rest = [arrow for arrow in rest if arrow[0] != place]
        onward = finishing(rest)
        path.append(next(arrow for arrow in choices if targets[arrow] in onward))
        place = int(targets[path[-1]])
    return path


def _is_rare(automaton: Automaton, arrow: Arrow) -> bool:
    return bool(automaton.counts[arrow] < _RARE * automaton.counts[0].sum())


def _shown_arrows(automaton: Automaton, main: list[Arrow]) -> list[Arrow]:
    """The main path, then the busiest detours: arrows with their ways from and to what is shown."""
    if len(automaton.arrows) <= MAX_ARROWS:
        return list(dict.fromkeys([*main, *automaton.arrows]))
    targets, counts = automaton.targets, automaton.counts[: len(automaton.targets), :-1]
    trees = ([(p, o) for p, o in np.argwhere(tree).tolist()] for tree in routes(targets, counts))
    entry = {int(targets[arrow]): arrow for arrow in next(trees)}
    leaving = {arrow[0]: arrow for arrow in next(trees)}
    shown = list(main)

    def detour(arrow: Arrow, places: set[int]) -> list[Arrow]:
        way = [arrow]
        while way[0][0] not in places:
            way.insert(0, entry[way[0][0]])
        while targets[way[-1]] not in places:
            way.append(leaving[targets[way[-1]]])
        return list(dict.fromkeys(way))

    while True:
        places = {len(targets), *(place for place, _ in shown)}
        ways = [detour(arrow, places) for arrow in automaton.arrows if arrow not in shown]
        ways = [
            way
            for way in ways
            if len(shown) + len(way) <= MAX_ARROWS and not any(_is_rare(automaton, a) for a in way)
        ]
        if not ways:
            return shown
        shown += max(ways, key=lambda way: sum(counts[arrow] for arrow in way) / len(way))


def _box(activity: str, is_main: bool) -> dict[str, object]:
    return {
        "label": "\n".join(wrap(activity, _NAME_LENGTH)),
        "shape": "box",
        "style": "rounded,filled",
        "fillcolor": _MAIN_BOX if is_main else _SIDE_BOX,
        "color": _MAIN if is_main else _SIDE,
        "margin": "0.1,0.06",
        "width": 0.5,
    }


def _pill(text: str, colour: str) -> dict[str, object]:
    return {"label": text, "fillcolor": colour, "width": 0.6, "height": 0.36, "margin": 0}


def _diamond(place: int) -> dict[str, object]:
    return {"label": place, "shape": "diamond", "fixedsize": "true", "width": 0.5, "height": 0.5}


def _note(automaton: Automaton, place: int, arrows: list[Arrow]) -> list[str]:
    """A place's rules as a list, of which the first that fits applies."""
    entries = {outcome for source, outcome in arrows if automaton.targets[source, outcome] == place}
    after = " or ".join(automaton.activities[outcome] for outcome in sorted(entries))
    title = f"At ({place})" + f", after {after}" * (len(entries) <= 2) if place else "At the start"
    lines = wrap(f"{title}:", _RULE_LENGTH)
    for number, choice in enumerate(np.flatnonzero(automaton.place_of == place)[1:].tolist()):
        conditions = " and ".join(automaton.conditions(choice, in_order=True))
        when = " ".join(["else"] * (number > 0) + ["if", conditions] * bool(conditions))
        first, *rest = wrap(f"{when} → {automaton.likeliest(choice)}", _RULE_LENGTH - 4)
        lines += [f"{automaton.name_of(choice)[-1]})  {first}", *(f"     {line}" for line in rest)]
    return lines


def _caption(automaton: Automaton, arrows: list[Arrow], noted: list[int]) -> list[str]:
    counts, end = automaton.counts[: len(automaton.targets)], len(automaton.activities)
    drawn = sum(counts[arrow] for arrow in arrows if arrow[1] < end)
    # Which of the other steps were ends is told by their weight, less the made-up event.
    events = counts.sum() - counts[:, end].sum() - (automaton.other_weights[end] - 1)
    shown = f"The arrows show {percent(drawn / events if events else 1)} of the events."
    hidden = sum(rule.place not in noted for rule in automaton.rules)
    folded = (len(automaton.arrows) - len(arrows), "rarer arrow"), (hidden, "rule")
    if parts := [counted(number, noun) for number, noun in folded if number]:
        shown += f" The model's table also has {' and '.join(parts)}."
    if automaton.grouped:
        rare = counted(len(automaton.grouped), "rare activity is", "rare activities are")
        shown += f" {rare} grouped as other steps, without arrows."
    key = "Blue is the main path. Percentages give the chance of the next step, unless over 99%."
    key += " At a yellow place, rules refine them." * bool(automaton.rules)
    return [*wrap(key, _CAPTION_LENGTH), *wrap(shown, _CAPTION_LENGTH)]
