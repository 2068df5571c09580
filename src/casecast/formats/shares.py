"""Partitions of a Parquet log for a program that schedules its own work."""

from dataclasses import replace
from typing import Unpack

from casecast.formats.events.settings import ReadKeywords, Settings
from casecast.formats.partitions import PartitionPlan, plan_partitions
from casecast.support.files import StrPath
from casecast.support.limits import whole_number


def plan_shares(path: StrPath, count: int, **options: Unpack[ReadKeywords]) -> PartitionPlan:
    """Prepare to read a Parquet file or folder in `count` partitions, with `read_log`'s options."""
    count = whole_number(count, "count", 1)
    return replace(plan_partitions(path, count, Settings.of(options)), count=count)
