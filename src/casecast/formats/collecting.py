"""Collecting the control flow of a Parquet log whose attributes would not fit on one machine."""

from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

import numpy as np
import polars as pl

from casecast.eventlog.log import EventLog
from casecast.formats.events.files import is_parquet_folder
from casecast.formats.events.settings import ReadKeywords, Settings
from casecast.formats.partitions import Partition, PartitionPlan, plan_partitions
from casecast.support.arrays import offsets_of
from casecast.support.files import StrPath, is_pattern, open_input
from casecast.support.workers import Piece, Workers, in_order


def is_parquet(path: StrPath) -> bool:
    if Path(path).is_dir() or is_pattern(path):
        return is_parquet_folder(path)
    with open_input(path) as file:
        return file.read(4) == b"PAR1"


def collect_traces(path: StrPath, workers: Workers, **options: Unpack[ReadKeywords]) -> EventLog:
    """`read_log` without times and attributes. Every worker must see `path` under that name."""
    plan = plan_partitions(path, workers.count, Settings.of({**options, "attributes": False}))
    with plan.shuffled(workers) as parts:
        logs, rows = zip(*in_order(workers, _traces, [(plan, part) for part in parts]), strict=True)
    activities = tuple(sorted({name for log in logs for name in log.activities}))
    joined = EventLog(
        activities=activities,
        codes=np.concatenate([log.recode(activities).codes for log in logs]),
        offsets=offsets_of(np.concatenate([log.lengths for log in logs])),
        case_ids=pl.concat([log.case_ids for log in logs]),
        finished=np.concatenate([log.finished for log in logs]),
        notes=tuple(plan.notes_of(logs)),
    )
    return joined.take(np.argsort(np.concatenate(rows)))


def _traces(plan: PartitionPlan, pieces: Sequence[Piece]) -> Partition:
    log, first_rows = plan.from_pieces(pieces)
    columns = log.activities, log.codes, log.offsets, log.case_ids, log.finished
    return Partition(EventLog(*columns, notes=log.notes), first_rows)
