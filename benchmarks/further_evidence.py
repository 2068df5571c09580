"""Whether a net's marking would help `context`, and label meanings `boosted`.

Both are design choices, so they are scored on validation cases from the training parts.
"""

from dataclasses import replace

import numpy as np
import polars as pl
from harness import DATA, PAPER_LOGS, print_header, print_row

import casecast as cc
from casecast.eventlog.splits import random_split, validation_split
from casecast.features.blocks import whole_block
from casecast.predictors.catalog import METHODS
from casecast.predictors.context.histories import VIEWS, history_keys
from casecast.predictors.context.mixture import Mixture

REPEATS = 3


def validation_error(forecast, log):
    """The mean S / N of `forecast(learned, asked)`, which covers every row of `asked`."""
    errors = []
    for repeat in range(REPEATS):
        train = log.take(random_split(len(log), seed=0, repeat=repeat).train)
        parts = validation_split(train, seed=repeat)
        learned, asked = (train.take(part).recode(log.activities) for part in parts[:2])
        chances, targets = forecast(learned, asked), asked.targets(asked.rows())
        chances[np.arange(len(targets)), targets] -= 1
        errors.append((chances**2).sum() / len(targets))
    return np.mean(errors)


def context_with(miner):
    """`context`, with two more views: the marking alone, and with the last activity."""

    def forecast(learned, asked):
        net = miner and METHODS[miner].predictor().fit(learned)

        def keys(log):
            block = whole_block(log, log.rows())
            own = history_keys(block, np.array(VIEWS), len(log.activities))
            if not net:
                return own
            markings, marking, _ = net.locate(log, log.rows())
            return np.vstack((own, markings.key[marking] + own[:2] + 1))

        rows, outcomes = learned.rows(), len(learned.activities) + 1
        mixture, _ = Mixture.of(keys(learned), learned.targets(rows), rows.case, outcomes, 0)
        return mixture.probabilities(mixture.table.match(keys(asked)))

    return forecast


def boosted_with(*columns):
    def forecast(learned, asked):
        predictor = METHODS["boosted"].predictor(use_columns=columns)
        return predictor.fit(learned).predict(asked, asked.rows())

    return forecast


def with_meanings(log, names):
    """The log with each event's action and object as attributes. `names` has one per event."""
    parsed = cc.parse_labels(names.unique().sort().to_list())
    columns = (
        names.replace_strict({each.label: getattr(each, part) or "" for each in parsed}).alias(part)
        for part in ("action", "object")
    )
    return replace(log, event_attributes=log.event_attributes.with_columns(*columns))


def row(name, change, without, having):
    print_row(name, change, f"{without:.4f}", f"{having:.4f} ({having / without - 1:+.1%})")


def main():
    print_header("log", "addition", "without", "with")
    for name, stem in PAPER_LOGS.items():
        log = cc.read_log(DATA / "logs" / f"{stem}.xes.gz")
        errors = (validation_error(context_with(miner), log) for miner in (None, "imf20"))
        row(name, "`imf20`'s marking, in `context`", *errors)
    log = cc.read_log(DATA / "logs" / "bpic2015_1.xes.gz", activity="activityNameEN")
    names = pl.Series(log.activities).gather(log.codes)
    without = validation_error(boosted_with(), log)
    having = validation_error(boosted_with("action", "object"), with_meanings(log, names))
    row("BPIC 2015 (1)", "action and object, in `boosted`", without, having)


if __name__ == "__main__":
    main()
