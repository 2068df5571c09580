"""Charts, as SVG that takes its colours from the page around it."""

import io
import re
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import wraps
from itertools import groupby
from typing import Any

import matplotlib.style
import polars as pl
from lxml import etree
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator, PercentFormatter
from matplotlib.transforms import Bbox

from casecast.errors import UsageError
from casecast.evaluation.ranks import Ranks
from casecast.evaluation.results import Comparison
from casecast.formats.table_output import output_suffix
from casecast.report.answer import Row
from casecast.report.page import duration, figure
from casecast.support.files import StrPath, atomic_output
from casecast.support.graphviz import visible

MIN_CALIBRATION_FORECASTS = 20

_SERIES = ("#1f77c4", "#8a63d2", "#d9730d", "#0f9d76", "#d6336c", "#7a8794")
_MARKERS = "osD^vP"
_INK, _MUTED, _RULE = "#1c2530", "#5c6875", "#dde2e8"
_VARIABLES = {
    _INK: "currentColor",
    _MUTED: f"var(--muted, {_MUTED})",
    _RULE: "var(--rule, #8884)",
    **{colour: f"var(--series-{n}, {colour})" for n, colour in enumerate(_SERIES)},
}
_COLOUR = re.compile("|".join(_VARIABLES))
_STYLE = {
    "svg.fonttype": "none",
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "svg.hashsalt": "casecast",
    "text.parse_math": False,
    "font.family": "DejaVu Sans",
    "font.size": 12,
    "text.color": _INK,
    "axes.labelcolor": _MUTED,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-9, 9),
    "grid.color": _RULE,
    **{f"axes.spines.{side}": False for side in ("left", "right", "top", "bottom")},
    **{f"{axis}tick.major.size": 0 for axis in "xy"},
    **{f"{axis}tick.major.pad": 6 for axis in "xy"},
    **{f"{axis}tick.color": _MUTED for axis in "xy"},
}
_UNDATED: dict[str, dict[str, None]] = {
    ".svg": {"Date": None},
    ".pdf": {"CreationDate": None},
    ".png": {},
}
_WIDTH, _SMALL = 420, (350, 280)  # in points, where two and three charts stand in a row
_NAME_LENGTH = 20
_LETTER = 6.5  # a letter's rough width, in points
_STYLE_LOCK = threading.Lock()  # Matplotlib's settings are global


class _Chart:
    """Axes with fixed margins, in points: measuring the text would double the time."""

    def __init__(self, width: int, height: int, *, left: float = 62, right: int = 14) -> None:
        self.figure = Figure((width / 72, height / 72), dpi=72)
        box = (left / width, 46 / height, 1 - (left + right) / width, 1 - 56 / height)
        self.axes: Axes = self.figure.add_axes(box)
        self.tips: dict[str, str] = {}

    def mark(self, row: Row, x: Any, y: Any, tip: str = "", **look: Any) -> None:
        """Points, joined if there are several, in the look of the method's family."""
        id = f"tip{len(self.tips)}"
        self.tips[id] = visible(row["method"]) + (tip and f": {tip}")
        look = {"color": _SERIES[row["colour"]], "marker": _MARKERS[row["colour"]]} | look
        self.axes.plot(x, y, gid=id, clip_on=False, **look)

    def svg(self, description: str) -> Markup:
        file = io.BytesIO()
        self.figure.savefig(file, format="svg", transparent=True)
        root = etree.fromstring(file.getvalue(), etree.XMLParser(remove_blank_text=True))
        etree.strip_elements(root, "{*}metadata", "{*}style")
        for element in root.iter("{*}g"):
            if tip := self.tips.get(element.attrib.pop("id", "")):
                title = element.makeelement(element.tag.removesuffix("g") + "title")
                title.text = tip
                element.insert(0, title)
        for element in root.iterfind(".//*[@style]"):
            element.set("style", _COLOUR.sub(lambda c: _VARIABLES[c[0]], element.get("style")))
        etree.strip_attributes(root, "clip-path")
        etree.strip_elements(root, "{*}clipPath")
        root.attrib.update({"class": "chart", "role": "img", "aria-label": description})
        etree.cleanup_namespaces(root)
        return Markup(etree.tostring(root, encoding="unicode"))


@contextmanager
def _our_style() -> Iterator[None]:
    with _STYLE_LOCK, matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently")  # browsers set the text
        yield


def _chart(draw: Callable[..., _Chart]) -> Callable[..., Markup]:
    """Draw in our style, whatever the user's. The docstring describes the chart to a reader."""

    @wraps(draw)
    def drawn(*data: object) -> Markup:
        with _our_style():
            return draw(*data).svg(draw.__doc__ or "")

    return drawn


@_chart
def ranking_chart(rows: Sequence[Row]) -> _Chart:
    """Each method's Brier score with its 95% interval, by family."""
    families = list(dict.fromkeys(row["family"] for row in rows))
    ordered = sorted(rows, key=lambda row: families.index(row["family"]))
    left = 24 + _LETTER * max(12, *(len(_short(row["method"])) for row in rows))
    chart = _Chart(_WIDTH, max(56 + 21 * len(rows) + 27 * len(families), 150), left=left, right=26)
    axes, y = chart.axes, 0.0
    in_margin, x = axes.get_yaxis_transform(), -(left - 2) / (_WIDTH - left - 26)
    for family, members in groupby(ordered, lambda row: row["family"]):
        heading = family[0].upper() + family[1:]
        axes.text(x, y, heading, transform=in_margin, va="center", weight="bold")
        for row in members:
            y += 1
            name, interval = _short(row["method"]), (row["brier_low"], row["brier_high"])
            axes.text(x + 0.03, y, name, transform=in_margin, va="center")
            tip = f"{figure(row['brier'])} ({' to '.join(map(figure, interval))})"
            chart.mark(row, interval, (y, y), tip, marker="", linewidth=2.5, alpha=0.6)
            chart.mark(row, row["brier"], y, tip, markersize=7)
        y += 1.3
    axes.axvline(rows[0]["brier"], color=_MUTED, linewidth=1, linestyle=":", zorder=1)
    axes.set(ylim=(y - 0.7, -0.5), yticks=[], xlabel="Brier score (lower is better)")
    axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    axes.grid(axis="x")
    return chart


def _rank_chart(ranks: Ranks) -> _Chart:
    """Mean ranks, with a bar joining the methods that cannot be told apart."""
    rank = dict(ranks.table.iter_rows())
    names = {method: _short(method, 2 * _NAME_LENGTH) for method in rank}
    count, difference = len(rank), ranks.critical_difference or 0
    groups, half = [group for group in ranks.groups if len(group) > 1], (count + 1) // 2
    last = max(count, 1 + difference)
    margin, depth = int(20 + 1.15 * _LETTER * max(map(len, names.values()))), len(groups) / 2 + half
    chart = _Chart(2 * margin + 260, int(110 + 18 * depth), left=margin, right=margin)
    axes = chart.axes

    def line(x: Any, y: Any, width: float = 1, colour: str = _MUTED, **look: Any) -> None:
        axes.plot(x, y, color=colour, linewidth=width, clip_on=False, **look)

    line((1, 1 + difference), (-2, -2), colour=_INK, marker="|")
    axes.text(1, -2.4, f"Critical difference {difference:.2f}")
    line((1, count), (0, 0))
    for tick in range(1, count + 1, 1 + count // 13):
        line((tick, tick), (0, -0.25))
        axes.text(tick, -0.5, str(tick), ha="center", color=_MUTED)
    for place, (method, x) in enumerate(rank.items()):
        y = len(groups) / 2 + 1 + (place if place < half else count - 1 - place)
        edge, side, gap = (1, "right", -6) if place < half else (last, "left", 6)
        line((x, x, edge), (0, y, y))
        look: dict[str, Any] = {"textcoords": "offset points", "ha": side, "va": "center"}
        axes.annotate(names[method], (edge, y), (gap, 0), annotation_clip=False, **look)
    for row, group in enumerate(groups, 1):
        span = rank[group[0]], rank[group[-1]]
        line(span, (row / 2, row / 2), 4, _SERIES[0], solid_capstyle="round")
    axes.set(xlim=(1, last), ylim=(depth, -3), xticks=[], yticks=[])
    axes.set_xlabel("Mean rank (lower is better)", labelpad=18)
    return chart


rank_chart = _chart(_rank_chart)


def check_rank_plot(path: StrPath, logs: int, methods: int) -> str:
    """The file's format."""
    if logs < 2 or methods < 3:
        raise UsageError("A plot of ranks needs at least two logs, and three methods with scores.")
    return output_suffix(path, tuple(_UNDATED))


def save_rank_plot(comparison: Comparison, path: StrPath) -> None:
    """Write a study's critical-difference plot as .svg, .pdf or .png."""
    ranks = comparison.ranks
    suffix = check_rank_plot(path, ranks.logs, len(ranks.table))
    if ranks.p_value is None:
        raise UsageError("The methods tie on every log, so there are no ranks to plot.")
    with _our_style(), atomic_output(path) as file:
        plot = _rank_chart(ranks).figure
        plot.savefig(
            file, format=suffix[1:], dpi=200, metadata=_UNDATED[suffix], bbox_inches="tight"
        )


@_chart
def time_chart(rows: Sequence[Row]) -> _Chart:
    """Each method's Brier score against its training time."""
    chart = _Chart(_WIDTH, 300, left=68, right=24)
    axes = chart.axes
    points = [(max(row["fit_seconds"], 0.001), row["brier"]) for row in rows]
    front = [p for p in points if not any(q != p and q[0] <= p[0] and q[1] <= p[1] for q in points)]
    for row, (seconds, brier) in zip(rows, points, strict=True):
        tip = f"{figure(brier)} after {duration(row['fit_seconds'])}"
        chart.mark(row, seconds, brier, tip, markersize=8)
    times = [seconds for seconds, _ in points]
    axes.set(xscale="log", xlim=(min(times) / 3.2, max(times) * 3.2), xlabel="Training time")
    axes.xaxis.set_major_formatter(FuncFormatter(lambda s, _: f"{s:,g} s"))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.margins(y=0.1)
    _brier_axis(axes)
    axes.grid(axis="x")
    # Methods that no other beats on both counts are named first.
    named = sorted(zip(rows, points, strict=True), key=lambda pair: pair[1] not in front)
    _label_points(axes, [(_short(row["method"]), point) for row, point in named])
    return chart


@_chart
def calibration_chart(rows: Sequence[Row], table: pl.DataFrame) -> _Chart:
    """How often the likeliest outcome came true, against the probability given to it."""
    chart = _Chart(*_SMALL)
    chart.axes.plot((0, 1), (0, 1), color=_MUTED, linewidth=1, linestyle=":")
    table = table.filter(pl.col("predictions") >= MIN_CALIBRATION_FORECASTS)
    for row in reversed(rows):
        own = table.filter(pl.col("method") == row["method"])
        chart.mark(row, own["confidence"].to_numpy(), own["accuracy"].to_numpy(), markersize=5)
    chart.axes.set(xlim=(0, 1.03), ylim=(0, 1), xlabel="Probability given", ylabel="Came true")
    for axis in (chart.axes.xaxis, chart.axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1, 0))
        axis.set_ticks([0, 0.25, 0.5, 0.75, 1])
    chart.axes.grid()
    return chart


@_chart
def length_chart(rows: Sequence[Row], table: pl.DataFrame) -> _Chart:
    """Brier score by the number of events seen so far."""
    starts = [re.sub(r"-\d+", "+", group) for group in table["group"].unique(maintain_order=True)]
    return _group_chart(rows, table, 5, xticklabels=starts, xlabel="Events seen")


@_chart
def seen_chart(rows: Sequence[Row], table: pl.DataFrame) -> _Chart:
    """Brier score on prefixes that training had, and on new ones."""
    sizes = dict(table.select("group", "predictions").iter_rows())
    names = [f"{group} ({size / sum(sizes.values()):.0%})" for group, size in sizes.items()]
    label, span = "Prefix (% of forecasts)", (-0.4, len(sizes) - 0.6)
    return _group_chart(rows, table, 7, xticklabels=names, xlabel=label, xlim=span)


def _group_chart(rows: Sequence[Row], table: pl.DataFrame, markersize: int, **axis: Any) -> _Chart:
    chart, groups = _Chart(*_SMALL), table["group"].unique(maintain_order=True).to_list()
    for row in reversed(rows):
        own = table.filter(pl.col("method") == row["method"])
        places = [*map(groups.index, own["group"])]
        chart.mark(row, places, own["brier"].to_numpy(), markersize=markersize)
    chart.axes.set(xticks=range(len(groups)), **axis)
    chart.axes.set_ylim(bottom=0)
    _brier_axis(chart.axes)
    return chart


@_chart
def flow_chart(timeline: pl.DataFrame) -> _Chart:
    """The cases that arrived and that were completed in each period."""
    return _over_time(timeline, {"arrivals": _SERIES[0], "completions": _SERIES[3]})


@_chart
def progress_chart(timeline: pl.DataFrame) -> _Chart:
    """The cases in progress at the end of each period."""
    return _over_time(timeline, {"in_progress": _SERIES[2]})


def _over_time(timeline: pl.DataFrame, colours: dict[str, str]) -> _Chart:
    chart = _Chart(_WIDTH, 240)
    for name, colour in colours.items():
        chart.axes.plot(timeline["period"].to_list(), timeline[name].to_list(), color=colour)
    ticks = AutoDateLocator(minticks=2, maxticks=6)
    chart.axes.xaxis.set(major_locator=ticks, major_formatter=ConciseDateFormatter(ticks))
    chart.axes.yaxis.set(major_locator=MaxNLocator(4, integer=True), major_formatter="{x:,.0f}")
    chart.axes.set_ylim(bottom=0)
    chart.axes.grid(axis="y")
    return chart


def _brier_axis(axes: Axes) -> None:
    axes.set_ylabel("Brier score")
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.grid(axis="y")


def _label_points(axes: Axes, named: Sequence[tuple[str, tuple[float, float]]]) -> None:
    """Name each point on a side that is still free. The others keep their tooltips."""
    axes.autoscale_view()
    spots = axes.transData.transform([point for _, point in named])
    taken = [Bbox.from_bounds(x - 4, y - 4, 8, 8) for x, y in spots]
    room = axes.bbox.padded(8)
    for (name, point), (x, y) in zip(named, spots, strict=True):
        width = _LETTER * len(name)
        sides = (8, 0, "left"), (-8, 0, "right"), (0, 13, "center"), (0, -13, "center")
        for across, up, side in sides:
            left = x + across - width * {"left": 0, "center": 0.5, "right": 1}[side]
            box = Bbox.from_bounds(left, y + up - 6, width, 12)
            if room.x0 <= box.x0 and box.x1 <= room.x1 and not box.count_overlaps(taken):
                taken.append(box)
                look: dict[str, Any] = {"textcoords": "offset points", "ha": side, "va": "center"}
                axes.annotate(name, point, (across, up), **look)
                break


def _short(name: str, most: int = _NAME_LENGTH) -> str:
    text = " ".join(visible(name).split())
    return text if len(text) <= most else text[: most - 1] + "…"
