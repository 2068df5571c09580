"""A model's picture as part of a page."""

from collections.abc import Mapping
from typing import NamedTuple

from markupsafe import Markup

from casecast.errors import LimitError, OutputError
from casecast.models.petri import ProcessModel
from casecast.report.pictures import draw

MAX_PAGE_ELEMENTS = 4_000  # places, transitions and arcs


class Picture(NamedTuple):
    svg: Markup | None
    excuse: str = ""  # why there is none


def page_picture(
    model: ProcessModel,
    prefix: str,
    *,
    frequencies: Mapping[str, float] | None = None,
    probabilities: Mapping[str, float] | None = None,
) -> Picture:
    """A picture that cannot be drawn must not lose the rest of the page."""
    net = model.to_net()
    size = len(net.places) + sum(1 + len(t.inputs) + len(t.outputs) for t in net.transitions)
    if size > MAX_PAGE_ELEMENTS:
        return Picture(
            None,
            f"With {size:,} places, transitions and arcs, the net is past the limit of"
            f" {MAX_PAGE_ELEMENTS:,} for a picture in a page; save it as .svg or .pnml instead.",
        )
    try:
        svg = draw(model, frequencies=frequencies, probabilities=probabilities, prefix=prefix)
    except (LimitError, OutputError) as error:
        return Picture(None, str(error))
    return Picture(Markup(svg.decode()))
