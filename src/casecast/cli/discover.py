"""`casecast discover`."""

import inspect
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from casecast.cli.miner_options import DEFAULT_MINER_OPTIONS, MinerOptions
from casecast.cli.options import DEFAULT_READING, ReadOptions
from casecast.cli.output import note, progress_bar
from casecast.cli.parameters import SHORT_O, Log
from casecast.errors import UsageError
from casecast.support.files import check_output

if TYPE_CHECKING:
    from casecast.eventlog.log import EventLog
    from casecast.models.petri import ProcessModel


def discover(
    log: Log,
    /,
    *,
    output: Annotated[list[Path], SHORT_O],
    miner: str = "imf20",
    frequencies: bool = False,
    probabilities: bool = False,
    seed: int = 0,
    parameters: MinerOptions = DEFAULT_MINER_OPTIONS,
    reading: ReadOptions = DEFAULT_READING,
) -> None:
    """Mine a process model from a log.

    Args:
        output: The file to write: .pnml, .bpmn, .ptml, .svg, .png or .dot. Repeat it for several.
        miner: flower, im, imf20, imf50, heuristics, split, ilp or etm.
        frequencies: Show in a picture how often each step was taken.
        probabilities: Show in a picture the trained chance of each branch.
        seed: Fixes every random choice; only etm makes any.
    """
    from casecast.eventlog.log import EventLog
    from casecast.formats.models import MODEL_SUFFIXES, write_model
    from casecast.formats.table_output import output_suffix
    from casecast.models.tree import ProcessTree
    from casecast.report.pictures import PICTURE_SUFFIXES, save_picture

    # Everything that can be refused is refused before the log is read.
    for path in output:
        check_output(path, log, *reading.inputs)
    suffixes = {path: output_suffix(path, MODEL_SUFFIXES + PICTURE_SUFFIXES) for path in output}
    if (frequencies or probabilities) and set(PICTURE_SUFFIXES).isdisjoint(suffixes.values()):
        raise UsageError("Only a picture shows frequencies or probabilities; add -o FILE.svg.")
    mine = parameters.load(miner, seed)
    # A miner checks its parameters first, and has nothing to do on an empty log.
    result = mine(EventLog.from_traces([]))
    if ".ptml" in suffixes.values() and not isinstance(result, ProcessTree):
        raise UsageError(f"PTML holds process trees, and {miner} finds none; write .pnml instead.")

    events = reading.read(log)
    model = _mined(mine, events)
    annotations = _annotations(model, events, frequencies=frequencies, probabilities=probabilities)
    net = model.to_net()
    shown = f"{len(net.labels):,} of {len(events.activities):,} activities"
    size = f"{len(net.places):,} places and {len(net.transitions):,} transitions"
    # BPMN goes last: it cannot hold every net, and its refusal must not cost the other files.
    for path, suffix in sorted(suffixes.items(), key=lambda item: item[1] == ".bpmn"):
        if suffix in PICTURE_SUFFIXES:
            save_picture(model, path, **annotations)
        else:
            write_model(model, path)
        note(f"Wrote {path}: {shown}; as a net, {size}.")


def _mined(mine: "partial[Any]", log: "EventLog") -> "ProcessModel":
    if "progress" not in inspect.signature(mine).parameters:
        return mine(log)
    from casecast.discovery.evolutionary.miner import describe_budget

    budget = {k: v for k, v in mine.keywords.items() if k in ("seed", "generations", "variants")}
    note(f"Breeding {describe_budget(log, **budget)}.")
    with progress_bar("Breeding") as progress:
        return mine(log, progress=progress)


def _annotations(
    model: "ProcessModel", log: "EventLog", *, frequencies: bool, probabilities: bool
) -> dict[str, Any]:
    if not (frequencies or probabilities):
        return {}
    from casecast.predictors.nets import PetriNetPredictor

    predictor = PetriNetPredictor(lambda _: model).fit(log)
    note(f"The figures count the moves of each case's alignment ({predictor.summary_}).")
    if not predictor.finishes_:
        note("No run to the final marking was found, so cases were aligned without it.")
    return {
        "frequencies": predictor.frequencies() if frequencies else None,
        "probabilities": predictor.probabilities() if probabilities else None,
    }
