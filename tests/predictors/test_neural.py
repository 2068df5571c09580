import os
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from casecast.errors import InputError, LimitError, UsageError
from casecast.eventlog.log import EventLog, Prefixes
from casecast.predictors.neural import inference, predictor, training
from casecast.predictors.neural.network import CELLS, FIRST_ACTIVITY, START, Architecture
from casecast.predictors.neural.packing import LANES, Sequences
from casecast.predictors.neural.predictor import NeuralPredictor

# The last step depends on the first, and "b" follows "a" in three cases of four.
ORDERS = EventLog.from_traces(
    [list("axyxyxyb")] * 60 + [list("axyxyxyc")] * 20 + [list("dxyxyxye")] * 40
)


def after(model, prefix):
    rows = Prefixes(np.array([0]), np.array([len(prefix)]))
    row = model.predict(EventLog.from_traces([list(prefix)]), rows)[0]
    return dict(zip((*model.activities_, "END"), row, strict=True))


def in_lanes(rounds):
    """Each lane's steps, in order, as (symbol, position, target, weight)."""
    parts = [np.stack(data.steps, axis=-1)[: data.batches] for data in rounds]
    return np.concatenate(parts).reshape(-1, LANES, 4).transpose(1, 0, 2)


@cache
def fitted(cell, layers):
    return NeuralPredictor(cell, layers).fit(ORDERS)


@pytest.fixture
def lstm():
    return fitted("lstm", 1)


@pytest.mark.parametrize(("cell", "layers"), [("rnn", 1), ("lstm", 1), ("gru", 3)])
def test_learns_frequencies_and_a_distant_dependency(cell, layers):
    model = fitted(cell, layers)
    assert after(model, "")["a"] == pytest.approx(2 / 3, abs=0.05)
    assert after(model, "axyxyxy")["b"] == pytest.approx(3 / 4, abs=0.05)
    assert after(model, "dxyxyxy")["e"] > 0.97
    assert after(model, "dxyxyxye")["END"] > 0.97


def test_open_cases_teach_no_end():
    log = EventLog.from_traces([list("ab")] * 50 + [list("abc")] * 10)
    model = NeuralPredictor("rnn").fit(replace(log, finished=log.lengths == 3))
    assert after(model, "ab")["c"] > 0.95


@pytest.mark.parametrize(("cell", "layers"), [("rnn", 1), ("lstm", 1), ("gru", 3)])
def test_packed_jax_and_numpy_on_the_tree_agree(cell, layers):
    rng = np.random.default_rng(0)
    # The longest case spans two rounds, so memory has to be carried.
    traces = [rng.choice(list("abc"), length) for length in (2100, 0, *rng.integers(1, 90, 40))]
    log = EventLog.from_traces(traces + traces[1:9])
    network = Architecture.of(cell, layers, 3)
    parameters = network.initial_parameters(rng)
    parameters += rng.normal(0, 0.05, len(parameters)).astype(np.float32)
    packed = training._error(network, 4, parameters, Sequences.of(log, spread=False).once())

    weights = network.unflatten(np, parameters.astype(float))
    weights |= {"output": weights["output"][:, :4], "output_bias": weights["output_bias"][:4]}
    rows = log.rows()
    errors = inference.probabilities(CELLS[cell], weights, log, rows) - np.eye(4)[log.targets(rows)]
    assert packed == pytest.approx((errors**2).sum(axis=1).mean(), rel=1e-5)


@given(st.lists(st.tuples(st.text("ab", max_size=4), st.booleans()), min_size=1, max_size=30))
def test_a_pass_weighs_every_step_by_its_cases(cases):
    log = EventLog.from_traces([list(trace) for trace, _ in cases])
    log = replace(log, finished=np.array([finished for _, finished in cases]))
    rows = log.rows()
    expected = Counter(
        (tuple(log.codes[log.offsets[case] :][:position]), target)
        for case, position, target in zip(*rows, log.targets(rows), strict=True)
    )
    packed = Counter()
    for lane in in_lanes(Sequences.of(log, spread=True).once()):
        for symbol, position, target, weight in lane:
            if symbol == START:
                prefix = ()
            else:
                prefix += (symbol - FIRST_ACTIVITY,)
            assert position == len(prefix)
            packed[prefix, target] += weight
    scale = packed.total() / max(expected.total(), 1)
    assert +packed == pytest.approx({step: n * scale for step, n in expected.items()}, rel=1e-5)


def test_cases_go_on_across_rounds():
    log = EventLog.from_traces([["a"] * 700, ["b"] * 3])
    rounds = Sequences.of(log, spread=True).forever(9, np.random.default_rng(0))
    position = in_lanes([next(rounds) for _ in range(130)])[..., 1]
    assert np.all((position[:, 1:] == 0) | (np.diff(position) == 1))
    assert set(position[:, :-1][position[:, 1:] == 0]) == {0, 3, 700}


def test_a_forecast_depends_only_on_its_prefix(lstm, monkeypatch):
    traces = ["axyb", "", "dx?y", "axyc", "!", "axyxyxyb"]
    log = EventLog.from_traces([list(trace) for trace in traces])
    every = log.rows()
    chosen = np.random.default_rng(0).integers(len(every.case), size=40)
    rows = Prefixes(every.case[chosen], every.position[chosen])
    alone = [list(after(lstm, traces[case][:n]).values()) for case, n in zip(*rows, strict=True)]
    np.testing.assert_allclose(np.sum(alone, axis=1), 1, atol=1e-12)
    for block in (4, 1000):
        monkeypatch.setattr(inference, "BLOCK", block)
        np.testing.assert_allclose(lstm.predict(log, rows), alone, atol=1e-12)
    assert lstm.predict(log, Prefixes(chosen[:0], chosen[:0])).shape == (0, 8)


def test_the_seed_fixes_the_result_even_beside_another_fit(monkeypatch):
    def answer(seed):
        return after(NeuralPredictor(seed=seed).fit(ORDERS), "ax")

    monkeypatch.setattr(training, "MAX_BATCHES", 32)
    with ThreadPoolExecutor(2) as pool:
        same, other = pool.map(answer, (0, 1))
    assert same == answer(0) != other


def test_state_gives_the_same_forecasts(lstm):
    restored = NeuralPredictor.from_state(lstm.to_state())
    assert after(restored, "axy") == after(lstm, "axy")
    assert restored.summary_ == lstm.summary_


@pytest.mark.parametrize("traces", [[["a"]], [[], []]])
def test_the_smallest_logs_fit(traces):
    model = NeuralPredictor("rnn").fit(EventLog.from_traces(traces))
    assert after(model, traces[0])["END"] > 0.95


def test_the_summary_names_every_limit_that_was_reached(monkeypatch):
    monkeypatch.setattr(predictor, "MAX_LENGTH", 10)
    monkeypatch.setattr(predictor, "MAX_VALIDATION_EVENTS", 20)
    monkeypatch.setattr(predictor, "MAX_TRAINING_EVENTS", 100)
    monkeypatch.setattr(training, "MAX_BATCHES", 80)
    rng = np.random.default_rng(0)
    log = EventLog.from_traces([[*rng.choice(list("abcde"), 10), "Z"] for _ in range(40)])
    model = NeuralPredictor("rnn").fit(log)
    assert model.summary_.endswith(
        "stopped by the limit; cases cut at 10 events; a sample of 12 of 40 cases"
    )
    assert model.activities_ == log.activities
    assert after(model, "abcdeabcde")["END"] < 0.05


def test_refusals():
    with pytest.raises(UsageError, match="rnn, lstm, gru"):
        NeuralPredictor("transformer")
    with pytest.raises(UsageError, match="`layers` is 0"):
        NeuralPredictor(layers=0)
    with pytest.raises(InputError, match="no cases"):
        NeuralPredictor().fit(EventLog.from_traces([]))
    with pytest.raises(LimitError, match="5,000 activities"):
        NeuralPredictor().fit(EventLog.from_traces([list(map(str, range(5001)))]))


def in_new_process(code, **variables):
    """What it prints, in an environment without JAX's variables but with these."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("JAX_")}
    command = [sys.executable, "-c", code]
    return subprocess.check_output(command, env=kept | variables, text=True).strip()


def test_importing_and_training_leave_the_settings_of_jax_alone():
    code = """
import os, jax
def settings():
    variables = {k: v for k, v in os.environ.items() if k.startswith(("JAX_", "XLA_"))}
    return dict(jax.config.values), variables
before = settings()
import casecast as cc
cc.train(cc.EventLog.from_traces(["ab"]), "rnn", next_step_only=True)
print(before == settings())
"""
    assert in_new_process(code) == "True"


@pytest.mark.parametrize(
    ("folder", "own", "expected"),
    [("cache", None, "cache/jax"), ("cache", "mine", "mine"), ("file", None, None)],
)
def test_the_command_line_caches_compilations_where_it_can(folder, own, expected, tmp_path):
    (tmp_path / "file").touch()
    # Importing JAX takes a second, so only one case shows that it heeds the variable.
    ours = folder == "cache" and not own
    shown = "__import__('jax').config.jax_compilation_cache_dir" if ours else "os.getenv(name)"
    code = f"""
import os, pathlib, sys, platformdirs
from casecast import cli
platformdirs.user_cache_path = lambda _: pathlib.Path({str(tmp_path / folder)!r})
name = "JAX_COMPILATION_CACHE_DIR"
cli.run = lambda _: print({shown})
sys.argv[1:] = ["train"]
cli.main()
"""
    variables = {"JAX_COMPILATION_CACHE_DIR": str(tmp_path / own)} if own else {}
    assert in_new_process(code, **variables) == str(expected and tmp_path / expected)


def test_importing_loads_neither_jax_nor_numba():
    code = (
        "import sys, casecast.predictors.neural.predictor, casecast.predictors.markov;"
        "sys.exit('jax' in sys.modules or 'numba' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
