from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from casecast import read_log
from casecast.errors import UsageError
from casecast.eventlog.log import EventLog
from casecast.features import leaks
from casecast.features.leaks import choose_columns

CASES, STEPS = 300, 6
HOUR = 3_600_000_000


@pytest.fixture(scope="module")
def log():
    rng = np.random.default_rng(0)
    paid = rng.random(CASES) < 0.6
    flow = EventLog.from_traces([*"abcde", "paid" if yes else "dropped"] for yes in paid)
    step, size = np.tile(np.arange(STEPS), CASES), CASES * STEPS
    outcome, noise = np.repeat(paid, STEPS), rng.random(size)
    times = np.arange(size) * HOUR
    columns = {
        "clerk": rng.choice(["ann", "bo", "cy"], size),
        "measured later": pl.Series(np.where(step == 2, noise, np.nan), nan_to_null=True),
        "outcome on the last row": np.where(step == STEPS - 1, outcome.astype(str), "open"),
        "system": ["sap"] * size,
        "region": np.repeat(rng.choice(["north", "south"], CASES), STEPS),
        "closed": np.where(step == 0, outcome, noise < 0.5),
        "refund": np.where(step == 1, 100 * outcome + noise, noise),
        "event id": [f"e{number}" for number in range(size)],
        "changed on": pl.Series(times + 100 * HOUR).cast(pl.Datetime("us")),
    }
    attributes = pl.DataFrame({"amount": rng.random(CASES)})
    return replace(
        flow, times=times, event_attributes=pl.DataFrame(columns), case_attributes=attributes
    )


def test_each_doubtful_column_is_left_out_with_its_reason(log):
    used, left_out = choose_columns(log)
    assert used == ("clerk", "measured later", "outcome on the last row")
    assert left_out == {
        "system": leaks.ONE_VALUE,
        "region": leaks.CONSTANT,
        "closed": leaks.DECIDES,
        "refund": leaks.DECIDES,
        "event id": leaks.IDENTIFIER,
        "changed on": leaks.LATER_DATES,
        "amount": leaks.CONSTANT,
    }


@pytest.mark.parametrize("first", range(1, STEPS - 2))
def test_an_outcome_that_is_copied_from_a_later_row_on_is_left_out(log, first):
    step = np.tile(np.arange(STEPS), CASES)
    outcome = pl.Series(np.repeat(log.codes[log.offsets[1:] - 1], STEPS))
    column = pl.select(outcome=pl.when(pl.Series(step >= first)).then(outcome))
    assert choose_columns(replace(log, event_attributes=column))[0] == ()


def test_the_user_has_the_last_word(log):
    used, left_out = choose_columns(log, ["closed", "case:amount"], ["clerk"])
    assert {"closed", "amount", "measured later"} <= set(used)
    assert left_out["clerk"] == leaks.IGNORED


def test_wrong_names_are_refused(log):
    with pytest.raises(UsageError, match=r"did you mean .clerk."):
        choose_columns(log, ["clerc"])
    with pytest.raises(UsageError, match="both used and ignored"):
        leaks.column_settings(log, None, False, ["clerk"], ["clerk"])


def test_the_fullest_columns_are_kept(log, monkeypatch):
    monkeypatch.setattr(leaks, "MAX_COLUMNS", 2)
    assert choose_columns(log)[1]["measured later"] == leaks.TOO_MANY.format(2)


def test_hospital_billing_gives_its_ending_away(data):
    used, left_out = choose_columns(read_log(data / "logs" / "hospital_billing.csv.gz"))
    assert left_out["isclosed"] == leaks.DECIDES
    assert "resource" in used


@pytest.mark.parametrize("zone", [None, "UTC"])
@pytest.mark.parametrize(("minutes", "verdict"), [(-5, None), (5, leaks.LATER_DATES)])
def test_a_step_s_end_is_not_known_at_its_start(log, zone, minutes, verdict):
    east = np.full(len(log.times), 7200, np.int32)
    written = log.times + minutes * HOUR // 60 + (2 * HOUR if zone is None else 0)
    column = pl.DataFrame({"other": pl.Series(written).cast(pl.Datetime("us", zone))})
    timed = replace(log, utc_offsets=east, event_attributes=column)
    assert choose_columns(timed)[1].get("other") == verdict
