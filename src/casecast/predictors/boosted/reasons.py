"""Putting a boosted forecast into words."""

import numpy as np

from casecast.eventlog.attributes import find_column
from casecast.eventlog.log import EventLog
from casecast.features.blocks import Block
from casecast.features.columns import CATEGORY
from casecast.features.prefix_features import ACTIVITY, CALENDAR, DAY, SECONDS, WEEKDAYS, Feature
from casecast.predictors.boosted.attribute_contexts import NO_FEATURE
from casecast.predictors.boosted.encoder import CORE_FEATURES, Encoder, FeatureBatch
from casecast.predictors.boosted.rates import RATIO
from casecast.predictors.context.histories import View, describe
from casecast.support.arrays import Floats, tied
from casecast.support.wording import percent

MAX_REASONS = 3
MIN_EFFECT = 0.05  # on the log-odds


def reasons(
    encoder: Encoder,
    log: EventLog,
    block: Block,
    batch: FeatureBatch,
    probabilities: Floats,
    effects: Floats,
) -> list[str]:
    """Per row: the likeliest step, the most similar cases, and the features that weighed most.

    `effects` has each feature's contribution to each pair's score.
    """
    activities, pairs = encoder.features.activities, batch.pairs
    leading = encoder.mixture.leading_views(batch.matches)
    texts = []
    for row, top in enumerate(tied(probabilities).argmax(axis=1).tolist()):
        similar = _similar(encoder, leading[row], block.prefix(log, row))
        followed = encoder.mixture.table.describe(batch.matches[leading[row], row], activities)
        outcome = (*activities, "the end")[top]
        parts = [f"{outcome} {percent(probabilities[row, top])}", f"{similar}: {followed}"]
        own = np.arange(*pairs.offsets[row : row + 2])
        for pair in own[pairs.outcome[own] == top]:
            rivals = own[own != pair]
            weights = probabilities[row, pairs.outcome[rivals]] + 1e-12
            effect = effects[pair] - np.average(effects[rivals], axis=0, weights=weights)
            effect[:CORE_FEATURES] = 0
            values = np.concatenate((batch.pair_values[pair], batch.row_values[row]))
            strongest = np.argsort(-tied(np.abs(effect)), kind="stable")[:MAX_REASONS]
            for verb, sign in (("raised", 1), ("lowered", -1)):
                causes = [
                    _feature_text(encoder, encoder.table[n], float(values[n]), log, block, row)
                    for n in strongest[sign * effect[strongest] >= MIN_EFFECT]
                ]
                parts += [f"{verb} by {', '.join(causes)}"] if causes else []
        texts.append("; ".join(parts))
    return texts


def _similar(encoder: Encoder, view: int, prefix: list[str]) -> str:
    common = ""
    if (context := view - len(encoder.views)) >= 0:
        view = encoder.contexts.views[context]
        numbers = encoder.contexts.features[context]
        features = [encoder.features.table[n] for n in numbers[numbers != NO_FEATURE]]
        likes = [f"{'the same' if f.unit == CATEGORY else 'a similar'} {f.name}" for f in features]
        common = f", with {' and '.join(likes)}" if prefix else ""
    return describe(View(*encoder.views[view].tolist()), prefix) + common


def _feature_text(
    encoder: Encoder, feature: Feature, value: float, log: EventLog, block: Block, row: int
) -> str:
    name = feature.name
    if np.isnan(value):
        return f"{name} (none)"
    if feature.unit == CATEGORY:
        if feature.column is None:
            return name
        series, per_case = find_column(log, feature.column)
        known = series.gather([block.case[row]] if per_case else block.events_of(row)).drop_nulls()
        return f"{name} ({known[-1]})"
    if feature.unit == ACTIVITY:
        code = int(np.flatnonzero(encoder.features.ranks == value)[0])
        return f"{name} ({(*encoder.features.activities, 'unseen')[code]})"
    return f"{name} ({_amount(feature, value)})"


def _amount(feature: Feature, value: float) -> str:
    """
    >>> _amount(Feature("wait", SECONDS), 5400.0), _amount(Feature("weekday", "calendar"), 4.5)
    ('1.5 h', 'Friday')
    """
    if feature.unit == SECONDS:
        units = ((DAY, "d"), (3600, "h"), (60, "min"))
        size, unit = next((each for each in units if abs(value) >= each[0]), (1, "s"))
        return f"{round(value / size, 1):g} {unit}"
    if feature.unit == RATIO:
        return f"×{value:.2f}"
    if feature.unit != CALENDAR:
        return f"{value:.6g}"
    if feature.name.startswith("date"):
        return str(np.datetime64(int(value), "D"))
    return WEEKDAYS[int(value) % 7] if feature.name == "weekday" else str(int(value))
