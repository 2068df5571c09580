"""`casecast discover`."""

import inspect
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from casecast.cli.case_options import DEFAULT_CASES, CaseOptions
from casecast.cli.column_options import DEFAULT_COLUMNS, ColumnOptions
from casecast.cli.miner_options import DEFAULT_MINER_OPTIONS, MinerOptions
from casecast.cli.options import DEFAULT_READING, ReadOptions
from casecast.cli.output import note, print_table, progress_bar
from casecast.cli.parameters import SHORT_O, Log
from casecast.errors import UsageError
from casecast.predictors.catalog import MINERS, find_miner
from casecast.support.files import check_output
from casecast.support.wording import listed

if TYPE_CHECKING:
    from casecast.eventlog.log import EventLog
    from casecast.models.petri import ProcessModel
    from casecast.predictors.automaton.model import Automaton


def discover(
    log: Log,
    /,
    *,
    output: Annotated[list[Path], SHORT_O],
    miner: str = "imf20",
    notation: Literal["bpmn", "net", "tree"] | None = None,
    frequencies: bool = False,
    probabilities: bool = False,
    iso_pnml: bool = False,
    seed: int = 0,
    parameters: MinerOptions = DEFAULT_MINER_OPTIONS,
    columns: ColumnOptions = DEFAULT_COLUMNS,
    cases: CaseOptions = DEFAULT_CASES,
    reading: ReadOptions = DEFAULT_READING,
) -> None:
    """Mine a process model from a log.

    Args:
        output: The file to write: .pnml, .bpmn, .ptml, .svg, .png or .dot, or .csv for an
            automaton's table. Repeat it for several.
        miner: flower, im, imf20, imf50, heuristics, split, ilp, etm or automaton.
        notation: How a picture shows the model; by default as BPMN, if that can express it.
        frequencies: Show in a picture how often each activity happened, and how often it was
            missing or extra.
        probabilities: Show in a picture the trained chance of each branch.
        iso_pnml: Write PNML by the ISO grammar, instead of in the dialect of ProM and pm4py.
        seed: Fixes every random choice; only etm and automaton make any.
    """
    from casecast.eventlog.log import EventLog
    from casecast.formats.models import MODEL_SUFFIXES, write_model
    from casecast.formats.table_output import output_suffix, write_table
    from casecast.models.binding import notes_on
    from casecast.models.tree import ProcessTree
    from casecast.report.pictures import PICTURE_SUFFIXES, in_notation, save_picture

    # Everything that can be refused is refused before the log is read.
    for path in output:
        check_output(path, log, *reading.inputs)
    allowed = (*MODEL_SUFFIXES, *PICTURE_SUFFIXES, ".csv")
    suffixes = {path: output_suffix(path, allowed) for path in output}
    has_picture = not set(PICTURE_SUFFIXES).isdisjoint(suffixes.values())
    if (notation or frequencies or probabilities) and not has_picture:
        raise UsageError(
            "Only a picture has a notation, frequencies or probabilities; add -o FILE.svg."
        )
    mine = parameters.load(miner, seed, **vars(columns))
    cases.rule()
    # A miner checks its parameters first, and has nothing to do on an empty log.
    result = mine(EventLog.from_traces([]))
    has_rules = find_miner(miner).target == MINERS["automaton"].target
    if ".ptml" in suffixes.values() and not isinstance(result, ProcessTree):
        raise UsageError(f"PTML holds process trees, and {miner} finds none; write .pnml instead.")
    if notation == "tree" and not isinstance(result, ProcessTree):
        raise UsageError(f"{miner} finds no process tree; give `notation='bpmn'` or net.")
    if ".csv" in suffixes.values() and not has_rules:
        raise UsageError(f"Only an automaton has a table, and {miner} finds none; write .pnml.")

    events = reading.read(log, attributes=has_rules or cases.finished is not None)
    # An automaton forecasts, so it infers open cases as `train` does. Other models cover them all.
    events = cases.mark(events, infer=has_rules)
    model = _mined(mine, events)
    for text in notes_on(model):
        note(text)
    drawn, annotations = model, dict[str, Any]()
    if has_rules and notation is None:  # its own picture always has probabilities
        annotations["frequencies"] = model.frequencies() if frequencies else None
    elif has_picture:
        drawn = in_notation(model, notation)
        annotations = _annotations(drawn, events, frequencies, probabilities)
        annotations["notation"] = notation
    net = model.to_net()
    shown = f"{len(net.labels):,} of {len(events.activities):,} activities"
    size = f"{len(net.places):,} places and {len(net.transitions):,} transitions"
    # BPMN goes last: it cannot hold every net, and its refusal must not cost the other files.
    for path, suffix in sorted(suffixes.items(), key=lambda item: item[1] == ".bpmn"):
        if suffix in PICTURE_SUFFIXES:
            save_picture(drawn, path, **annotations)
        elif suffix == ".csv":
            write_table(model.to_polars(), path)
        else:
            write_model(model, path, iso_pnml=iso_pnml)
        note(f"Wrote {path}: {shown}; as a net, {size}.")
    if lacking := sorted({*events.activities} - {*net.labels}):
        note(f"The model lacks {listed(lacking)}.")
    if has_rules:
        _show_rules(model, columns_read=not columns.control_flow_only)


def _show_rules(automaton: "Automaton", *, columns_read: bool) -> None:
    from casecast.predictors.automaton.miner import NO_RULE

    note(f"The automaton has {automaton.summary}. Model files hold it without its rules.")
    doubtful = [name for name, reason in automaton.left_out.items() if reason != NO_RULE]
    if doubtful and columns_read:
        note(f"Rules did not see {listed(doubtful)}; casecast train says why.")
    choices = range(len(automaton.targets), len(automaton.chances))
    rows = [
        (
            automaton.name_of(choice),
            f"{automaton.counts[choice].sum():,}",
            automaton.likeliest(choice),
            " and ".join(automaton.conditions(choice)),
        )
        for choice in choices
    ]
    if rows:
        print_table(("rule", "events", "likeliest step", "when"), rows, align="<><<")


def _mined(mine: "partial[Any]", log: "EventLog") -> Any:
    if "progress" not in inspect.signature(mine).parameters:
        return mine(log)
    from casecast.discovery.evolutionary.miner import describe_budget

    budget = {k: v for k, v in mine.keywords.items() if k in ("seed", "generations", "variants")}
    note(f"Breeding {describe_budget(log, **budget)}.")
    with progress_bar("Breeding") as progress:
        return mine(log, progress=progress)


def _annotations(
    model: "ProcessModel", log: "EventLog", frequencies: bool, probabilities: bool
) -> dict[str, Any]:
    found: dict[str, Any] = {}
    if frequencies:
        from casecast.conformance.observed import observed_counts

        counts = found["counts"] = observed_counts(log, model)
        if counts.unaligned:
            note(f"Extra and missing steps leave out {counts.unaligned:,} cases too hard to align.")
    if probabilities:
        from casecast.predictors.nets import PetriNetPredictor

        predictor = PetriNetPredictor(lambda _: model).fit(log)
        note(f"The chances count the moves of each case's alignment ({predictor.summary_}).")
        if predictor.ignores_final_:
            note("The net is unsound, so cases were aligned without its final marking.")
        found["probabilities"] = predictor.probabilities()
    return found
