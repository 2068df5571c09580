"""Scoring an outside program: write the splits for it, and read its forecasts back."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from casecast.errors import InputError
from casecast.evaluation.design import Design
from casecast.eventlog.log import EventLog, Prefixes
from casecast.forecasting.tables import NEXT
from casecast.formats.table_output import read_table
from casecast.predictors.method_specs import MethodSpec
from casecast.support.arrays import Floats
from casecast.support.files import StrPath, open_input
from casecast.support.wording import counted

OUTSIDE = "outside"
_KEYS = ("log", "repeat", "case", "position")


def splits_table(logs: Mapping[str, EventLog], design: Design) -> pl.DataFrame:
    """A row per log, repeat and case: its part, its usable events, and whether END follows."""
    parts = []
    for name, log in logs.items():
        _check_ids(name, log)
        for repeat in range(design.repeats):
            split = design.split_of(log, repeat)
            for part, cases in (("train", split.training_log(log)), ("test", log.take(split.test))):
                frame = {"log": name, "repeat": repeat, "case": cases.case_ids, "part": part}
                parts.append(
                    pl.DataFrame({**frame, "events": cases.lengths, "finished": cases.finished})
                )
    return pl.concat(parts)


def _check_ids(name: str, log: EventLog) -> None:
    if len(repeated := log.case_ids.filter(log.case_ids.is_duplicated())):
        raise InputError(f"{name} has two cases called {repeated[0]!r}; give each its own id.")


@dataclass(frozen=True)
class OutsideForecasts:
    """One repeat of a forecast file, as a predictor over all the activities of the log."""

    activities: tuple[str, ...]
    keys: pl.DataFrame  # case, position, and the row of `probabilities`
    probabilities: Floats

    def fit(self, log: EventLog) -> Self:
        return self

    def predict(self, log: EventLog, rows: Prefixes) -> Floats:
        asked = pl.DataFrame({"case": log.case_ids.gather(rows.case), "position": rows.position})
        found = asked.join(self.keys, ["case", "position"], "left", maintain_order="left")
        if len(missing := found.filter(pl.col("row").is_null())):
            case, position, _ = missing.row(0)
            raise InputError(
                f"It lacks {counted(len(missing), 'forecast')}, such as case {case!r} at position"
                f" {position}; use what `casecast compare --save-splits` writes with these options."
            )
        chances: Floats = self.probabilities[found["row"].to_numpy()]
        totals = chances.sum(axis=1)
        if len(wrong := np.flatnonzero(~np.isclose(totals, 1, atol=1e-3))):
            case, position, _ = found.row(wrong[0])
            raise InputError(
                f"The forecast for case {case!r} at position {position} adds up to"
                f" {totals[wrong[0]]:.4g}, not 1; spell each activity as the log does, and add end."
            )
        return chances


def outside_spec(
    path: StrPath, name: str, log: EventLog, design: Design, *, one_log: bool
) -> MethodSpec:
    """The forecasts that a file holds for one log."""
    _check_ids(name, log)
    table = (
        _read_lines(path)
        if Path(path).suffix.lower() in (".jsonl", ".ndjson")
        else read_table(path, _separator(path))
    )
    table = _with_standard_names(table, log, path)
    needed = {"log": not one_log, "repeat": design.repeats > 1, "case": True, "position": True}
    for column in _KEYS:
        if needed[column] and column not in table.columns:
            raise InputError(
                f"{path} has no column {column!r}; add it, as the saved splits have it."
            )
    if not one_log or ("log" in table.columns and table["log"].n_unique() > 1):
        table = table.filter(pl.col("log").cast(pl.String) == name)
    outcomes = [*(NEXT + activity for activity in log.activities), "end"]
    try:
        keys = table.select(
            pl.col("case").cast(pl.String),
            _whole("position"),
            repeat=_whole("repeat") if "repeat" in table.columns else 0,
        )
        probabilities = np.zeros((len(table), len(outcomes)))
        for number, outcome in enumerate(outcomes):
            if outcome in table.columns:
                chances = table[outcome]
                if chances.dtype == pl.String:
                    chances = chances.str.replace(",", ".", literal=True)
                probabilities[:, number] = chances.cast(pl.Float64).fill_null(0).to_numpy()
    except pl.exceptions.PolarsError as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"{path} holds a value that is no number ({cause}).") from None
    if len(repeated := keys.filter(keys.is_duplicated())):
        case, position, _ = repeated.row(0)
        raise InputError(f"{path} forecasts case {case!r} twice at position {position}; keep one.")
    numbered = keys.with_row_index("row").select("case", "position", "row", "repeat")

    def make(seed: int) -> OutsideForecasts:
        part = numbered.filter(pl.col("repeat") == seed - design.seed).drop("repeat")
        return OutsideForecasts(log.activities, part, probabilities)

    return MethodSpec(Path(path).name, OUTSIDE, make, f"outside {path}")


def _separator(path: StrPath) -> str | None:
    """What stands beside the header's `position`, if not the usual comma."""
    with open_input(path) as file:
        found = re.search(rb'(?i)([;\t])"?position|position"?([;\t])', file.readline(2**20))
    return None if found is None else (found[1] or found[2]).decode()


def _whole(column: str) -> pl.Expr:
    """NumPy and pandas write a count as "3.0" once it stands in a row with probabilities."""
    return pl.col(column).cast(pl.String).str.replace(r"\.0*$", "").cast(pl.Int64)


def _read_lines(path: StrPath) -> pl.DataFrame:
    """JSON lines as `predict --json` prints them."""
    records = []
    with open_input(path) as file:
        for number, line in enumerate(file, 1):
            try:
                if line.strip():
                    record = json.loads(line)
                    kept = {key: str(record[key]) for key in _KEYS if key in record}
                    chances = {NEXT + name: float(p) for name, p in record["next"].items()}
                    records.append({**kept, **chances, "end": float(record.get("end", 0))})
            except (ValueError, KeyError, TypeError, AttributeError):
                raise InputError(
                    f"{path}, line {number} is no forecast; write"
                    ' {"repeat": 0, "case": "7", "position": 0, "next": {"pay": 0.9}, "end": 0.1}.'
                ) from None
    return pl.DataFrame(records, infer_schema_length=None)


def _with_standard_names(table: pl.DataFrame, log: EventLog, path: StrPath) -> pl.DataFrame:
    """Keys and `end` in any letter case; activities with or without `next:` in front."""
    names, activities = {}, set(log.activities)
    for column in table.columns:
        plain = column.strip().lower()
        if column in (*_KEYS, "end") or column.startswith(NEXT):
            names[column] = column
        elif column in activities:
            names[column] = NEXT + column
        elif plain in (*_KEYS, "end"):
            names[column] = plain
    if len(set(names.values())) < len(names):
        raise InputError(f"{path} has two columns with one meaning; keep one of them.")
    return table.select(pl.selectors.by_name(*names)).rename(names)
