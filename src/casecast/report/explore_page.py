"""The page of `explore`. It holds no case ids, and only the values that it groups by."""

from collections.abc import Sequence
from typing import Any

from markupsafe import Markup

from casecast.errors import LimitError, OutputError
from casecast.eventlog.times import has_times
from casecast.exploration.explore import Exploration
from casecast.exploration.maps import LEVELS, USUAL_LEVEL, ProcessMap, process_maps
from casecast.exploration.wording import findings, time_text
from casecast.report.charts import flow_chart, progress_chart
from casecast.report.map_picture import MEASURES, coverage, looks, map_graph, meaning
from casecast.report.page import check_report, write_page
from casecast.report.paths import common_paths
from casecast.report.pictures import Picture, rendered
from casecast.support.files import StrPath
from casecast.support.workers import Threads, in_order

_ROWS, _PATHS, _FIGURES = 12, 10, 12


def write_explore_report(
    exploration: Exploration,
    path: StrPath,
    *,
    title: str = "the log",
    command: Sequence[str] | None = None,
) -> None:
    """Write one offline page with the map, the slow steps, the variants and the groups."""
    check_report(path)
    timeline = exploration.timeline
    levels, picture = _levels(exploration)
    write_page(
        "explore.html",
        path,
        command=command,
        title=title,
        result=exploration,
        log=exploration.log,
        timed=has_times(exploration.log),
        levels=levels,
        picture=picture,
        rows=_ROWS,
        paths=common_paths(exploration.log, _PATHS),
        charts=[flow_chart(timeline), progress_chart(timeline)] if len(timeline) > 1 else [],
        findings=findings(exploration.differences, _FIGURES),
        time=time_text,
    )


def _levels(exploration: Exploration) -> tuple[list[dict[str, Any]], Picture]:
    """Each distinct level, and the usual one's picture. Without them, the page still stands."""
    maps = process_maps(exploration.marked, list(range(len(LEVELS))))
    sizes = [(len(map.activities), len(map.arrows)) for map in maps]
    distinct = dict(zip(sizes, maps, strict=True))
    try:
        levels = in_order(Threads(), _level, [(map,) for map in distinct.values()])
    except (LimitError, OutputError) as error:
        return [], Picture(None, str(error))
    usual = levels[list(distinct).index(sizes[USUAL_LEVEL])]
    usual["usual"] = True
    return levels, Picture(Markup(usual["svg"]))


def _level(map: ProcessMap) -> dict[str, Any]:
    """One layout serves both measures, so that nothing moves at the switch."""
    both = {measure: looks(map, measure) for measure in MEASURES}
    widest = [
        count._replace(text=max(count.text, time.text, key=len))
        for count, time in zip(*both.values(), strict=True)
    ]
    return {
        "svg": rendered(map_graph(map, widest), "svg").decode(),
        "looks": both,
        "captions": {measure: f"{meaning(map, measure)} {coverage(map)}" for measure in MEASURES},
    }
