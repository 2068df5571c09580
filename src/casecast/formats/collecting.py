"""Collecting the control flow of a Parquet log whose attributes would not fit on one machine."""

import math
from pathlib import Path
from typing import Unpack

import numpy as np
import polars as pl

from casecast.eventlog.log import EventLog
from casecast.formats.events.files import is_parquet_folder
from casecast.formats.events.parquet import ParquetFiles
from casecast.formats.events.settings import ReadKeywords
from casecast.formats.shares import Share, SharePlan, plan_shares
from casecast.support.arrays import offsets_of
from casecast.support.files import StrPath, is_pattern, open_input
from casecast.support.workers import Workers, in_order

SHARE_EVENTS = 5_000_000


def is_parquet(path: StrPath) -> bool:
    if Path(path).is_dir() or is_pattern(path):
        return is_parquet_folder(path)
    with open_input(path) as file:
        return file.read(4) == b"PAR1"


def share_count(path: StrPath, workers: Workers) -> int:
    return max(workers.count, math.ceil(int(ParquetFiles(path).offsets[-1]) / SHARE_EVENTS))


def share_notes(plan: SharePlan, logs: list[EventLog]) -> list[str]:
    return [
        f"Share {number} of {len(logs)}: {note}"
        for number, log in enumerate(logs, 1)
        for note in log.notes
        if note not in plan.notes
    ]


def collect_traces(path: StrPath, workers: Workers, **options: Unpack[ReadKeywords]) -> EventLog:
    """`read_log` without times and attributes. Every worker must see `path` under that name."""
    plan = plan_shares(path, share_count(path, workers), **options)
    shares = in_order(workers, _traces, [(plan, index) for index in range(plan.count)])
    logs = [share.log for share in shares]
    activities = tuple(sorted({name for log in logs for name in log.activities}))
    joined = EventLog(
        activities=activities,
        codes=np.concatenate([log.recode(activities).codes for log in logs]),
        offsets=offsets_of(np.concatenate([log.lengths for log in logs])),
        case_ids=pl.concat([log.case_ids for log in logs]),
        finished=np.concatenate([log.finished for log in logs]),
        notes=(*plan.notes, *share_notes(plan, logs)),
    )
    return joined.take(np.argsort(np.concatenate([share.first_rows for share in shares])))


def _traces(plan: SharePlan, index: int) -> Share:
    log, first_rows = plan.read(index)
    columns = log.activities, log.codes, log.offsets, log.case_ids, log.finished
    return Share(EventLog(*columns, notes=log.notes), first_rows)
