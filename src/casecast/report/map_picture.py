"""A process map as a picture, by frequency or by time."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from casecast.errors import UsageError
from casecast.eventlog.times import require_times
from casecast.exploration.explore import Exploration
from casecast.exploration.maps import USUAL_LEVEL, ProcessMap, process_maps
from casecast.exploration.wording import time_text
from casecast.formats.table_output import output_suffix
from casecast.report.pictures import PICTURE_SUFFIXES, rendered
from casecast.report.shapes import END_COLOUR, START_COLOUR, blend, canvas
from casecast.support.files import StrPath, atomic_output
from casecast.support.graphviz import Dot, wrap
from casecast.support.wording import counted, percent

Measure = Literal["frequency", "time"]
MEASURES: tuple[Measure, ...] = ("frequency", "time")

_NAME_LENGTH, _NAME_LINES = 26, 3
_BOXES = {"frequency": ("#edf4fc", "#86bcee"), "time": ("#f4f5f7", "#f7b48a")}
_LINES = {"frequency": ("#9aa5b1", "#1f5fa8"), "time": ("#9aa5b1", "#c92a2a")}


class Look(NamedTuple):
    text: str
    colour: str
    width: float = 1


def save_map(exploration: Exploration, path: StrPath, *, show: Measure = "frequency") -> None:
    """Write the process map as .svg, .png or .dot, with counts or with median times."""
    format = output_suffix(path, PICTURE_SUFFIXES).removeprefix(".")
    if show not in MEASURES:
        raise UsageError(f"`show` is {show!r}; give frequency or time.")
    if show == "time":
        require_times(exploration.log, "`show='time'`")
    [map] = process_maps(exploration.marked, [USUAL_LEVEL])
    dot = map_graph(map, looks(map, show))
    lines = wrap(f"{meaning(map, show)} {coverage(map)}", 80)
    dot.attributes |= {"label": "\n" + "\n".join(lines), "fontname": "Helvetica", "fontsize": 12}
    content = rendered(dot, format)
    with atomic_output(path) as file:
        file.write(content)


def map_svg(exploration: Exploration) -> str:
    [map] = process_maps(exploration.marked, [USUAL_LEVEL])
    return rendered(map_graph(map, looks(map, "frequency")), "svg").decode()


def meaning(map: ProcessMap, measure: Measure) -> str:
    if measure == "frequency":
        return "Boxes count events, and arrows how often one step followed another."
    if "median_work_seconds" in map.activities.columns:
        return "Boxes show the median work, and arrows the median wait until the next step begins."
    return "Arrows show the median time from one step to the next."


def coverage(map: ProcessMap) -> str:
    shown = len(map.activities)
    arrows = f"{len(map.arrows):,} of {counted(map.all_arrows, 'arrow')}"
    if shown == map.all_activities:
        return f"Shown: every activity, and {arrows}."
    return (
        f"Shown: {shown} of {map.all_activities:,} activities, with {percent(map.events)} of the "
        f"events, and {arrows} between them. An arrow skips the activities that are not shown."
    )


def looks(map: ProcessMap, measure: Measure) -> list[Look]:
    """Of each activity, and then of each arrow."""
    column = "events" if measure == "frequency" else "median_work_seconds"
    boxes = [row.get(column) for row in map.activities.to_dicts()]
    arrows = [arrow.times if measure == "frequency" else arrow.seconds for arrow in map.arrows]

    def look(value: float | None, among: Sequence[float | None], colours: tuple[str, str]) -> Look:
        depth = ((value or 0) / (max(filter(None, among), default=0) or 1)) ** 0.5
        text = "" if value is None else f"{value:,}" if measure == "frequency" else _time(value)
        return Look(text, blend(*colours, depth), round(1 + 3.5 * depth, 2))

    return [
        *(look(value, boxes, _BOXES[measure])._replace(width=1) for value in boxes),
        *(look(value, arrows, _LINES[measure]) for value in arrows),
    ]


def _time(seconds: float) -> str:
    return time_text(seconds) if seconds else "at once"


def map_graph(map: ProcessMap, looks: list[Look]) -> Dot:
    """From top to bottom. Each look's element has the id `map-NUMBER`."""
    dot = canvas(rankdir="TB", nodesep=0.4, ranksep=0.22, id="map")
    terminal = {"shape": "box", "style": "rounded,filled", "height": 0.3, "margin": "0.2,0.03"}
    dot.node("start", label="Start", fillcolor=START_COLOUR, class_="start", **terminal)
    nodes = {}
    for number, (activity, look) in enumerate(zip(map.activities["activity"], looks, strict=False)):
        nodes[activity], lines = f"a{number}", wrap(activity, _NAME_LENGTH)
        if len(lines) > _NAME_LINES:
            lines[_NAME_LINES - 1 :] = ["… " + lines[-1]]
        box = {"shape": "box", "style": "rounded,filled", "margin": "0.14,0.05", "height": 0.4}
        label = "\n".join([*lines, look.text] if look.text else lines)
        dot.node(nodes[activity], id=f"map-{number}", label=label, fillcolor=look.colour, **box)
    most = max((arrow.times for arrow in map.arrows), default=1)
    below = {node: {node} for node in ("start", "end", *nodes.values())}
    for number, arrow in enumerate(map.arrows, len(nodes)):
        source, target = nodes.get(arrow.source, "start"), nodes.get(arrow.target, "end")
        if target == "end":
            dot.node("end", label="End", fillcolor=END_COLOUR, **terminal)
        text, colour, width = looks[number]
        line = {"color": colour, "penwidth": width, "weight": 1 + 20 * arrow.times // most}
        style = "dashed" if None in arrow[:2] else "solid"
        # Busier arrows come first and point down, so the rarer arrow of a cycle points up.
        if source != target and source in below[target]:
            source, target, line["dir"] = target, source, "back"
        for lower in below.values():
            lower |= below[target] if source in lower else set()
        dot.edge(source, target, id=f"map-{number}", label=f"  {text}  ", style=style, **line)
    return dot
