"""Event logs in and out."""

import gzip
from pyexpat import ParserCreate

import numpy as np
import polars as pl

from casecast.arrays import offsets_of
from casecast.files import open_input
from casecast.log import EventLog


def read_log(source, *, lifecycle="auto", activity=None, **options):
    with open_input(source) as file:
        data = file.read()
    data = gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data
    if ".xes" in str(source):
        rows, stack, cases = [], [], []

        def start(tag, attributes):
            if tag == "trace":
                cases.append({})
            elif tag == "event":
                rows.append({"case_id": len(cases) - 1})
            elif stack and stack[-1] in ("trace", "event"):
                owner = rows[-1] if stack[-1] == "event" else cases[-1]
                owner[attributes["key"]] = attributes.get("value")
            stack.append(tag)

        parser = ParserCreate()
        parser.StartElementHandler, parser.EndElementHandler = start, lambda _: stack.pop()
        parser.Parse(data, True)
        frame = pl.DataFrame(rows, infer_schema_length=None)
        names = pl.Series([case.get("concept:name") for case in cases])
        frame = frame.with_columns(case_id=names.gather(frame["case_id"]))
    else:
        frame = pl.read_csv(data, infer_schema=False)
    usual = {"case:concept:name": "case_id", activity or "concept:name": "activity"}
    usual |= {"time:timestamp": "timestamp", "lifecycle:transition": "lifecycle"}
    frame = frame.rename(usual, strict=False)
    if "lifecycle" in frame.columns and lifecycle != "all":
        stage = frame["lifecycle"].str.to_lowercase()
        if (stage == "start").any():
            frame = frame.filter(stage == "complete")
    frame = frame.with_row_index("n").sort(pl.col("n").min().over("case_id"), "n").drop("n")
    runs = frame["case_id"].rle().struct.unnest()
    activities = frame["activity"].unique().sort()
    timed = "timestamp" in frame.columns
    return EventLog(
        tuple(activities),
        frame["activity"].cast(pl.Enum(activities)).to_physical().to_numpy().astype(np.int32),
        offsets_of(runs["len"].to_numpy()),
        runs["value"].alias("case"),
        np.ones(len(runs), np.bool_),
        frame["timestamp"].str.to_datetime(time_zone="UTC").dt.epoch().to_numpy() if timed else None,
        event_attributes=frame.drop("case_id", "activity", "timestamp", strict=False),
    )
