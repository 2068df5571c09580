import os
import subprocess
import sys
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from discovery_support import log_of
from model_support import language

from casecast import EventLog, align, read_log
from casecast.errors import LimitError, UsageError
from casecast.models.binding import notes_on
from casecast.predictors.catalog import MINERS


def load(name):
    return partial(MINERS[name].load(), **({"generations": 5} if name == "etm" else {}))


every_miner = pytest.mark.parametrize("name", MINERS)


@every_miner
@pytest.mark.parametrize("traces", [[], [""], ["a"], ["", "a"], [["start", "end", "source", "p0"]]])
def test_tiny_logs_fit(name, traces):
    log = EventLog.from_traces(traces * 30)
    net = load(name)(log).to_net()
    assert align(log, net).total_cost == 0
    assert net.labels == log.activities


@every_miner
def test_a_very_long_trace(name):
    log = log_of(("a" + "bc" * 20_000 + "d", 1), ("abcd", 30))
    assert load(name)(log).to_net().labels == tuple("abcd")


@pytest.mark.parametrize("name", [name for name in MINERS if name != "flower"])
def test_an_open_case_does_not_count_as_an_ending(name):
    log = replace(log_of(("abc", 30), ("a", 30)), finished=np.arange(60) < 30)
    assert language(load(name)(log)) == {"abc"}


@pytest.mark.parametrize("name", ["im", "heuristics", "split", "ilp", "etm"])
def test_ids_in_place_of_activities_are_refused(name):
    with pytest.raises(LimitError, match="names and not ids"):
        load(name)(EventLog.from_traces([str(number)] for number in range(5_001)))


@pytest.mark.parametrize(
    ("name", "keyword", "value"),
    [
        ("im", "noise", 20),
        ("im", "noise", float("nan")),
        ("heuristics", "min_count", 0),
        ("split", "eta", "0.4"),
        ("ilp", "alpha", -1),
        ("etm", "generations", 1.5),
        ("etm", "variants", "some"),
        ("etm", "population", 5),
        ("etm", "weights", (0, 0, 0, 0)),
        ("etm", "weights", 1),
    ],
)
def test_a_bad_parameter_is_named(name, keyword, value):
    with pytest.raises(UsageError, match=f"^`{keyword}` is"):
        load(name)(log_of(("ab", 1)), **{keyword: value})


def test_the_same_model_in_every_process(capsys):
    script = """
import casecast, casecast.predictors.catalog
log = casecast.simulate_orders(200)
for name, miner in casecast.predictors.catalog.MINERS.items():
    net = miner.load(3)(log, **({"generations": 5} if name == "etm" else {})).to_net()
    print(ascii((net.places, net.transitions)))
"""
    exec(script, {})
    hash_seed = "2" if os.environ.get("PYTHONHASHSEED") == "1" else "1"
    environment = os.environ | {"PYTHONHASHSEED": hash_seed}
    other = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert other == capsys.readouterr().out
    assert other.count("\n") == len(MINERS)


@pytest.fixture(scope="module")
def permits(data):
    return read_log(data / "logs" / "bpic2015_1.xes.gz")


@pytest.mark.parametrize("name", ["imf20", "heuristics", "etm"])
def test_a_log_with_398_activities(name, permits):
    model = load(name)(permits)
    assert len(model.to_net().labels) > 20
    assert not notes_on(model)  # no budget is reached


@every_miner
def test_a_path_is_no_log(name):
    with pytest.raises(UsageError, match="read_log"):
        load(name)("orders.csv")


@every_miner
def test_a_frame_serves_as_a_log(name):
    log = log_of(("abcd", 30), ("acbd", 30), ("aed", 5))
    nets = [load(name)(form).to_net() for form in (log, log.to_polars(), log.to_pandas())]
    assert nets[0] == nets[1] == nets[2]


@pytest.mark.parametrize(
    ("name", "keywords", "counted", "trace", "allowed"),
    [
        # In floating point, 0.28 * 25 is a little more than 7.
        ("im", {"noise": 0.28}, [("a", 18), ("", 7)], "", True),
        ("split", {"epsilon": 0.28}, [("abcd", 16), ("acbd", 9)], "acbd", False),
        # 0.5 - 7 / 20 is a little more than 0.15, and 29 / 30 - 0.3 than 2 / 3.
        ("im", {"noise": 0.15}, [("a", 1), ("aa", 6)], "aa", False),
        (
            "heuristics",
            {"dependency": 0.6, "relative_to_best": 0.3},
            [("abc", 29), ("ac", 2)],
            "ac",
            True,
        ),
    ],
)
def test_a_count_exactly_at_a_threshold(name, keywords, counted, trace, allowed):
    assert (trace in language(load(name)(log_of(*counted), **keywords))) == allowed
