"""Prefix features as a frame with names, for learners outside casecast."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from casecast.eventlog.attributes import find_column
from casecast.eventlog.log import EventLog, Prefixes
from casecast.eventlog.times import with_times
from casecast.features.columns import CATEGORY
from casecast.features.leaks import column_choice
from casecast.features.prefix_features import ACTIVITY, Features
from casecast.support.text import as_text

UNSEEN = "(unseen)"  # an activity or a category that the training log lacks
KEYS, TARGETS = ("case", "position"), ("next_activity", "remaining_days")


@dataclass(frozen=True, eq=False)
class FeatureFrame:
    features: Features
    texts: Mapping[str | None, Sequence[str]]  # by code: each column's, and under None activities
    left_out: Mapping[str, str]

    @classmethod
    def of(cls, log: EventLog, settings: Mapping[str, Any]) -> Self:
        """With the columns that the leak guard allows under these `column_settings`."""
        columns, left_out = column_choice(log, settings)
        features = Features.of(log, columns, timed=not settings.get("control_flow_only"))
        activities = pl.Series([*log.activities, UNSEEN])[features.ranks.argsort()].to_list()
        texts: dict[str | None, list[str]] = {None: activities}
        for column in features.columns:
            if column.kind == CATEGORY:
                values = as_text(find_column(log, column.name)[0]).cast(pl.String).unique().sort()
                by_code = dict(zip(column.read(values)[0].tolist(), values, strict=True))
                texts[column.name] = [*(by_code[c] for c in range(len(column.checksums))), UNSEEN]
        return cls(features, texts, left_out)

    def frame(self, log: EventLog, rows: Prefixes) -> pl.DataFrame:
        """Activities and categories are text, the rest numbers. Null is unknown."""
        features = self.features
        matrix = features.matrix(with_times(log), rows, top_code=np.inf)
        columns: dict[str, pl.Series] = {}
        source = None  # a column's further features follow its own
        for (name, unit, column), values in zip(features.table, matrix.T, strict=True):
            series, source = pl.Series(values, nan_to_null=True), column or source
            if unit in (ACTIVITY, CATEGORY):
                texts = pl.Series(self.texts[source], dtype=pl.String)
                series = texts.gather(series.cast(pl.Int64))
            while name in (*KEYS, *TARGETS) or name in columns:
                name += "_"
            columns[name] = series
        return pl.DataFrame(columns)
