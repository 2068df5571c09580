"""A study's results table, written after every fit so that an interrupted run can resume."""

import hashlib
import json
import platform
from collections.abc import Iterable, Mapping
from dataclasses import fields
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import polars as pl

from casecast.errors import InputError
from casecast.evaluation.design import Design
from casecast.evaluation.trial import Run
from casecast.eventlog.log import EventLog
from casecast.formats.table_output import output_suffix, read_table, write_table
from casecast.support.files import StrPath, check_output

_SCORES = ("brier", "squared_error", "log_loss", "accuracy", "seconds", "fit_seconds")
_TYPES: dict[str, Any] = {
    **dict.fromkeys(("log", "method", "family"), pl.String),
    "repeat": pl.Int64,
    **dict.fromkeys(_SCORES, pl.Float64),
    **dict.fromkeys(("predictions", "classes", "clipped"), pl.Int64),
    **dict.fromkeys(("fallbacks", "summary", "error"), pl.String),
    **dict.fromkeys(("uses_attributes", "may_have_seen_test"), pl.Boolean),
    "split": pl.String,
    "seed": pl.Int64,
    **dict.fromkeys(("scoring", "settings", "input_hash", "versions", "detail"), pl.String),
}
# Only in a file with scores of remaining time, paths or risks.
_SURVIVAL = {
    "measure": pl.String,
    **dict.fromkeys(("score", "score_low", "score_high"), pl.Float64),
}
_FORECASTERS = {"score": "survival model", "baseline": "last activity"}
_KEY = ("log", "method", "repeat", "split", "seed", "scoring", "settings", "input_hash", "versions")


@cache
def versions() -> str:
    """What a score can depend on."""
    packages = ("casecast", "jax", "numba", "numpy", "optax", "polars", "scikit-learn", "scipy")
    found = [f"{package} {version(package)}" for package in packages]
    return ", ".join([*found, f"Python {platform.python_version()}"])


def input_hash(log: EventLog) -> str:
    """SHA-256 of the log as it was read, so that reading options count too."""
    digest = hashlib.sha256(json.dumps([log.activities, log.case_ids.to_list()]).encode())
    for array in (log.codes, log.offsets, log.finished, log.times, log.utc_offsets):
        digest.update(b"-" if array is None else array.astype("<i8").tobytes())
    for attributes in (log.event_attributes, log.case_attributes):
        for part in attributes.iter_slices(100_000):
            digest.update(part.write_ndjson().encode())
    return digest.hexdigest()


def runs_table(runs: Iterable[Run], design: Design, logs: Mapping[str, EventLog]) -> pl.DataFrame:
    """A row per log, method and repeat."""
    hashes = {name: input_hash(log) for name, log in logs.items()}
    return pl.DataFrame([_record(run, design, hashes[run.log]) for run in runs], _TYPES)


def _record(run: Run, design: Design, digest: str) -> dict[str, Any]:
    record = {name: getattr(run, name) for name in _TYPES if hasattr(run, name)}
    preset = {"preset": run.preset} if run.preset else {}
    record |= {
        "brier": run.squared_error / max(run.classes, 1),
        "fallbacks": json.dumps(run.fallbacks),
        "detail": json.dumps(run.detail, separators=(",", ":")),
        "split": f"{design.repeats} folds" if design.split == "folds" else design.split,
        "seed": design.seed,
        "scoring": design.scoring,
        "settings": json.dumps({**design.settings, **preset}),
        "input_hash": digest,
        "versions": versions(),
    }
    return record if run.error is None else record | dict.fromkeys(_SCORES)


class Checkpoint:
    """Rows from other inputs, settings or versions stay in the file, but are never reused."""

    def __init__(self, path: StrPath, design: Design, logs: Mapping[str, EventLog]) -> None:
        output_suffix(path)
        check_output(path)
        self._path, self._design = path, design
        self._hashes = {name: input_hash(log) for name, log in logs.items()}
        self._records = {_key(record): record for record in _read(path)}

    def find(self, log: str, method: str, repeat: int, preset: str) -> Run | None:
        wanted = self._record(Run(log, method, "", repeat, preset=preset))
        record = self._records.get(_key(wanted))
        if record is None or record["error"] is not None:
            return None
        try:
            nested = {name: json.loads(record[name]) for name in ("fallbacks", "detail")}
        except (TypeError, ValueError):  # as when a spreadsheet cut the cell short
            return None
        values = {f.name: record[f.name] for f in fields(Run) if f.name in record}
        values |= nested | {"summary": record["summary"] or "", "preset": preset}
        return Run(**values)

    def add(self, runs: Iterable[Run]) -> None:
        self._records |= {_key(record): record for record in map(self._record, runs)}
        self._write()

    def add_survival(self, scores: pl.DataFrame) -> None:
        """A row per log, measure and forecaster, for all repeats together."""
        for row in scores.iter_rows(named=True):
            for kind, method in _FORECASTERS.items():
                whole = self._record(Run(row["log"], method, "survival", 0))
                record = {name: whole[name] for name in (*_KEY, "family")}
                record.update(repeat=None, measure=row["measure"], predictions=row["prefixes"])
                record |= {f"score{part}": row[kind + part] for part in ("", "_low", "_high")}
                self._records[_key(record)] = record
        self._write()

    def _record(self, run: Run) -> dict[str, Any]:
        return _record(run, self._design, self._hashes[run.log])

    def _write(self) -> None:
        records = list(self._records.values())
        table = pl.DataFrame(records, _TYPES | _SURVIVAL).sort("measure", *_KEY)
        write_table(table if table["measure"].count() else table.drop(*_SURVIVAL), self._path)


def _key(record: Mapping[str, Any]) -> tuple[Any, ...]:
    return (*(record[name] for name in _KEY), record.get("measure") or None)


def _read(path: StrPath) -> list[dict[str, Any]]:
    if not Path(path).exists() or not Path(path).stat().st_size:
        return []
    table = read_table(path)
    refusal = InputError(f"{path} exists and is not a table of results; choose another name.")
    types = _TYPES | _SURVIVAL if "measure" in table.columns else _TYPES
    if set(table.columns) != set(types):
        raise refusal
    try:
        return table.select(
            pl.col(name).cast(pl.String).str.to_lowercase() == "true"
            if kind == pl.Boolean
            else pl.col(name).cast(kind)
            for name, kind in types.items()
        ).to_dicts()
    except pl.exceptions.PolarsError:
        raise refusal from None
