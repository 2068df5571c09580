from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

from casecast import read_log
from casecast.eventlog.log import Prefixes
from casecast.predictors.catalog import METHODS

EXPORT = datetime(2025, 1, 1)


def chance_for_new_cases(method, quick_step):
    """60% of questions get a quick answer, whose name may depend on the case's age in days."""
    rng, events = np.random.default_rng(0), []
    for case in range(3000):
        age, is_quick = rng.uniform(0, 300), rng.random() < 0.6
        asked = EXPORT - timedelta(days=age)
        answered = asked + timedelta(days=rng.exponential(1 if is_quick else 30))
        events += [(case, "ask", asked), (case, quick_step(age) if is_quick else "post", answered)]
    frame = pl.DataFrame(events, ["case", "activity", "timestamp"], orient="row")
    log = read_log(frame.filter(pl.col("timestamp") <= EXPORT))
    log = replace(log, finished=log.lengths == 2)
    newest = np.argsort(log.times[log.offsets[:-1]])[-30:]
    chances = METHODS[method].predictor().fit(log).predict(log, Prefixes(newest, np.ones(30, int)))
    return chances[:, log.activities.index(quick_step(0))].mean()


@pytest.mark.parametrize("method", ["boosted", "auto"])
def test_steps_that_have_yet_to_come_make_no_trend(method):
    assert chance_for_new_cases(method, lambda age: "phone") == pytest.approx(0.6, abs=0.07)


def test_a_step_that_is_really_new_is_learned():
    assert chance_for_new_cases("boosted", lambda age: "chat" if age < 20 else "phone") > 0.5
