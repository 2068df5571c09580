"""A scikit-learn classifier as a predictor, on the features of `prefix_table`."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl

from casecast.errors import UsageError
from casecast.eventlog.log import EventLog, Prefixes
from casecast.eventlog.sampling import sample_cases
from casecast.features.feature_frame import FeatureFrame
from casecast.support.arrays import Floats

MAX_STEPS = 200_000  # past this many prefixes, cases are sampled
MAX_CATEGORIES = 32  # per feature other than the last activity; rarer ones have one column
_BATCH_ROWS = 50_000


class ClassifierPredictor:
    """Fits a clone. Categories are one-hot, and numbers are quantiles; unknown ones are flagged.

    A pipeline that begins with a `ColumnTransformer` gets the frame itself.
    """

    def __init__(self, classifier: Any, settings: Mapping[str, Any], seed: int = 0) -> None:
        from sklearn.base import is_classifier

        if not is_classifier(classifier):
            kind = type(classifier).__name__
            raise UsageError(f"{kind} is no classifier; the next activity needs one.")
        self.classifier, self.settings, self.seed = classifier, settings, seed
        self.uses_attributes = not settings.get("control_flow_only")

    def fit(self, log: EventLog) -> Self:
        from sklearn.base import clone
        from sklearn.pipeline import make_pipeline

        self.features_ = FeatureFrame.of(log, self.settings)
        self.columns_ = tuple(column.name for column in self.features_.features.columns)
        self.left_out_ = self.features_.left_out
        self.uses_attributes = self.features_.features.timed or bool(self.columns_)
        log, notes = sample_cases(log, MAX_STEPS, self.seed)
        self.control_flow_ = _ControlFlow(self, log) if self.uses_attributes else None

        rows = log.rows()
        self.outcomes_, first, targets, counts = np.unique(
            log.targets(rows), return_index=True, return_inverse=True, return_counts=True
        )
        # Stratified splits, as in early stopping, refuse an outcome that occurs only once.
        taught = np.append(np.arange(len(targets)), first[counts == 1])
        frame = self.features_.frame(log, rows)[taught]
        classifier = clone(self.classifier)
        unset = [name for name, value in classifier.get_params().items() if value is None]
        classifier.set_params(**{n: self.seed for n in unset if n.endswith("random_state")})
        if not _selects_columns(classifier):
            classifier = make_pipeline(_encoder(frame), classifier)
        self.classifier_ = classifier.fit(frame, targets[taught])
        if not hasattr(classifier, "predict_proba"):
            notes.append("gives no probabilities, so its answer counts as certain")
        self.summary_ = "; ".join([f"{frame.width} features", *notes])
        return self

    def predict(self, log: EventLog, rows: Prefixes) -> Floats:
        chances = np.zeros((len(rows.case), len(self.features_.features.activities) + 1))
        for start in range(0, len(chances), _BATCH_ROWS):
            some = slice(start, start + _BATCH_ROWS)
            frame = self.features_.frame(log, rows.take(some))
            if hasattr(self.classifier_, "predict_proba"):
                chances[some, self.outcomes_] = self.classifier_.predict_proba(frame)
            else:
                answers = self.outcomes_[self.classifier_.predict(frame)]
                chances[start + np.arange(len(answers)), answers] = 1
        return chances


class _ControlFlow:
    """The same classifier for bare activity names. It is fitted only if it is asked."""

    def __init__(self, whole: ClassifierPredictor, log: EventLog) -> None:
        self.classifier, self.seed, self.log = whole.classifier, whole.seed, log

    def fit(self, log: EventLog) -> Self:
        self.log = log
        vars(self).pop("_fitted", None)
        return self

    @cached_property
    def _fitted(self) -> ClassifierPredictor:
        settings = {"control_flow_only": True}
        return ClassifierPredictor(self.classifier, settings, self.seed).fit(self.log)

    def predict(self, log: EventLog, rows: Prefixes) -> Floats:
        return self._fitted.predict(log, rows)


def _selects_columns(classifier: Any) -> bool:
    from sklearn.compose import ColumnTransformer

    inner = getattr(classifier, "estimator", None)  # of a search over settings
    steps = getattr(classifier, "steps", None) or getattr(inner, "steps", None)
    return steps is not None and isinstance(steps[0][1], ColumnTransformer)


def _encoder(frame: pl.DataFrame) -> Any:
    """Dense numbers from 0 to 1, which every classifier takes."""
    from sklearn.compose import make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, QuantileTransformer

    def one_hot(most: int | None) -> Any:
        return OneHotEncoder(
            handle_unknown="ignore", max_categories=most, sparse_output=False, dtype=np.float32
        )

    last, *texts = frame.select(pl.col(pl.String)).columns
    numbers = [column.name for column in frame if column.dtype.is_numeric() and column.count()]
    quantiles = make_pipeline(
        SimpleImputer(strategy="constant", fill_value=0, add_indicator=True),
        QuantileTransformer(n_quantiles=min(len(frame), 1000), random_state=0),
    )
    return make_column_transformer(
        (one_hot(None), [last]), (one_hot(MAX_CATEGORIES), texts), (quantiles, numbers)
    )
