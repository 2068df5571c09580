"""Forecasting a Parquet log by partitions, in threads or on a Dask cluster.

The files are read once, and their rows shuffled by case. A first pass over the partitions finds
what the whole log decides, above all its last timestamp. For risks and times, a second counts the
queues. The last gives each partition to the code that answers a whole log.
"""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import cycle, islice
from typing import Any

import numpy as np
import polars as pl

from casecast.errors import UsageError
from casecast.eventlog.export_time import Days, export_time
from casecast.eventlog.filters import CaseFilter
from casecast.eventlog.log import EventLog
from casecast.eventlog.status import parse_status
from casecast.eventlog.times import deciding_events, stray_note, with_times
from casecast.forecasting.model import TrainedModel
from casecast.forecasting.options import PredictOptions
from casecast.forecasting.predicting import Cutoff, Diagnostics, answer, reads_queues
from casecast.forecasting.reading import read_settings
from casecast.forecasting.renaming import Renaming
from casecast.forecasting.tables import ranked
from casecast.formats.collecting import is_parquet
from casecast.formats.partitions import PartitionPlan, plan_partitions
from casecast.formats.renaming import renamed
from casecast.support.arrays import Ints
from casecast.support.files import StrPath
from casecast.support.workers import Piece, in_order, open_workers
from casecast.survival.queues import Queues


def predict_distributed(
    model: TrainedModel,
    path: StrPath,
    options: PredictOptions,
    cluster: Any,
    reading: Mapping[str, Any],
    notes: list[str],
    diagnostics: Diagnostics,
) -> tuple[pl.DataFrame, Cutoff]:
    """The table that the whole log would give. Every worker must see `path` under that name."""
    if not is_parquet(path):
        raise UsageError(
            f"Partitions are read from Parquet, and {path} is not; use `casecast convert`."
        )
    chosen = CaseFilter.of(reading)
    settings = read_settings(model.reading, model.columns, reading)
    with open_workers(cluster) as workers, ExitStack() as stack:
        plan = plan_partitions(path, workers.count, settings)
        parts = stack.enter_context(plan.shuffled(workers))
        sketched = in_order(workers, _sketch, [(plan, part, options) for part in parts])
        sketches = [sketch for sketch, _ in sketched]
        read = _joined(sketches, [days for _, days in sketched if days is not None])
        whole = Renaming.of(model.reading, reading).apply(read)
        names = dict(zip(next(read.traces()), next(whole.traces()), strict=True))
        cutoff = Cutoff.of(model, whole, options)
        queues = None
        if reads_queues(options, cutoff):
            counted = in_order(workers, _queues, [(plan, part, names, cutoff) for part in parts])
            queues = Queues.joined(counted)
        sent = workers.broadcast(model)
        tasks = [(sent, plan, part, names, options, cutoff, queues, chosen) for part in parts]
        tables, places, found, counts = zip(*in_order(workers, _answer, tasks), strict=True)

    table = pl.concat(tables)
    for part in found:
        diagnostics.add(part)
    notes += [*plan.notes_of(sketches), *stray_note(whole), *whole.notes]
    notes += chosen.notes_on_partitions(counts)
    notes += diagnostics.notes(model, options, cutoff)
    if options.is_ranking:
        return ranked(table, options.top), cutoff
    return table[np.argsort(np.concatenate(places), kind="stable")], cutoff


def _sketch(
    plan: PartitionPlan, pieces: Sequence[Piece], options: PredictOptions
) -> tuple[EventLog, Days | None]:
    """A partition's activities, columns and notes, with only the times that decide `as_of`."""
    log = plan.from_pieces(pieces).log
    events, empty = deciding_events(log, options.as_of), log.take(np.zeros(0, np.int64))
    name, values = parse_status(options.rule.finished, log) if options.rule.finished else ("", None)

    def held(frame: pl.DataFrame) -> pl.DataFrame:
        """A row for each value of the column that tells finished cases, to check the user's."""
        return (
            frame.filter(frame[name].is_first_distinct())
            if values and name in frame
            else frame.clear()
        )

    sketch = replace(
        empty,
        event_attributes=held(log.event_attributes),
        case_attributes=held(log.case_attributes),
        activities=log.activities,
        times=None if log.times is None else log.times[events],
        utc_offsets=None if log.utc_offsets is None else log.utc_offsets[events],
    )
    return sketch, None if log.times is None else Days.of(log)


def _joined(sketches: list[EventLog], days: list[Days]) -> EventLog:
    """A stand-in for the whole log in `Cutoff.of`: one case, with all activities and key times."""
    activities = sorted({name for sketch in sketches for name in sketch.activities})
    times = [sketch.times for sketch in sketches if sketch.times is not None]
    offsets = [sketch.utc_offsets for sketch in sketches if sketch.utc_offsets is not None]
    size = max(len(activities), sum(map(len, times)))
    return replace(
        EventLog.from_traces([list(islice(cycle(activities), size))]),
        times=np.resize(np.concatenate(times), size) if times else None,
        utc_offsets=np.resize(np.concatenate(offsets), size) if offsets else None,
        exported=export_time(Days.summed(*map(np.concatenate, zip(*days, strict=True))))
        if days
        else None,
        event_attributes=pl.concat(sketch.event_attributes for sketch in sketches),
        case_attributes=pl.concat(sketch.case_attributes for sketch in sketches),
    )


def _read(
    plan: PartitionPlan, pieces: Sequence[Piece], names: dict[str, str], cutoff: Cutoff
) -> tuple[EventLog, Ints]:
    log, places = plan.from_pieces(pieces)
    if cutoff.as_of is not None:
        log = replace(with_times(log), exported=cutoff.exported)
    return renamed(log, [names[name] for name in log.activities], ()), places


def _queues(
    plan: PartitionPlan, pieces: Sequence[Piece], names: dict[str, str], cutoff: Cutoff
) -> Queues:
    log, _ = _read(plan, pieces, names, cutoff)
    return Queues.of(cutoff.rule.mark(log, cutoff.as_of))


def _answer(
    model: TrainedModel,
    plan: PartitionPlan,
    pieces: Sequence[Piece],
    names: dict[str, str],
    options: PredictOptions,
    cutoff: Cutoff,
    queues: Queues | None,
    chosen: CaseFilter,
) -> tuple[pl.DataFrame, Ints, Diagnostics, tuple[int, int]]:
    """A partition's rows, each one's place in the whole log, and its cases: kept, and all."""
    (log, places), diagnostics = _read(plan, pieces, names, cutoff), Diagnostics()
    kept = chosen.apply_to_partition(log, (*names.values(), *model.activities))
    table = pl.concat(answer(model, kept, options, cutoff, diagnostics, queues))
    own = table["case"].replace_strict(log.case_ids, places, return_dtype=pl.Int64)
    return table, own.to_numpy().astype(np.int64), diagnostics, (len(kept), len(log))
