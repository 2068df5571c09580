from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import casecast as cc
from casecast.errors import InputError
from casecast.eventlog.splits import fold_split, random_split, temporal_split
from casecast.eventlog.variants import Variants
from casecast.support.arrays import offsets_of

logs = st.lists(st.text("abc", max_size=5).map(tuple), min_size=1, max_size=12)


@given(logs)
def test_the_prefix_tree_counts_every_distinct_prefix(traces):
    log = cc.EventLog.from_traces(traces)
    tree, rows = log.prefix_tree, log.rows()
    prefixes = [()]
    for parent, code in zip(tree.parent[1:], tree.activity[1:], strict=True):
        prefixes.append((*prefixes[parent], log.activities[code]))
    expected = [trace[:n] for trace in traces for n in range(len(trace) + 1)]
    assert sorted(zip(prefixes, tree.counts, strict=True)) == sorted(Counter(expected).items())
    assert [prefixes[node] for node in log.nodes(rows)] == expected
    outcomes = [*log.activities, cc.END]
    assert [outcomes[t] for t in log.targets(rows)] == [a for t in traces for a in (*t, cc.END)]


@pytest.mark.parametrize("many", [1, 1_000])
@settings(max_examples=20)
@given(st.lists(st.lists(st.sampled_from((0, 1, 255, 256, 9_999)), max_size=4).map(tuple)))
def test_variants_are_the_distinct_traces_in_order(many, traces):
    traces = traces * 2
    codes = np.array([code for trace in traces for code in trace], np.int32)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("casecast.eventlog.variants._MANY_CASES", many)
        variants = Variants.of(codes, offsets_of(list(map(len, traces))))
    found = [tuple(variants.trace(variant)) for variant in range(len(variants))]
    assert list(zip(found, variants.counts, strict=True)) == sorted(Counter(traces).items())
    assert [found[variant] for variant in variants.of_case] == traces


@given(logs, st.data())
def test_taking_cases_forgets_the_others_activities(traces, data):
    cases = data.draw(st.lists(st.integers(0, len(traces) - 1)))
    part = cc.EventLog.from_traces(traces).take(np.array(cases, int))
    assert list(part.traces()) == [traces[case] for case in cases]
    assert set(part.activities) == {activity for case in cases for activity in traces[case]}


def test_an_open_case_has_no_end_to_predict():
    log = replace(cc.EventLog.from_traces(["ab", "a"]), finished=np.array([True, False]))
    assert log.targets(log.rows()).tolist() == [0, 1, 2, 0]


def test_random_splits_are_by_case_and_differ_by_repeat():
    first, second = (random_split(100, seed=1, repeat=repeat) for repeat in (0, 1))
    assert (len(first.train), sorted([*first.train, *first.test])) == (70, list(range(100)))
    assert set(first.test) != set(second.test)
    with pytest.raises(InputError, match="at least 2 cases"):
        random_split(1, seed=0)


def test_folds_test_each_case_once():
    tested = [case for fold in range(5) for case in fold_split(23, seed=0, fold=fold, folds=5).test]
    assert sorted(tested) == list(range(23))


def test_temporal_training_knows_nothing_of_the_test_period():
    log = cc.simulate_orders(cases=300)
    split = temporal_split(log)
    train, test = split.training_log(log), log.take(split.test)
    assert train.times.max() < test.times.min()
    cut = train.lengths < log.lengths[split.train]
    assert cut.any()
    assert np.array_equal(train.finished, ~cut)


def test_the_simulation_is_fixed_by_its_seed():
    first, again, other = (cc.simulate_orders(cases=50, seed=seed) for seed in (1, 1, 2))
    assert first.to_polars().equals(again.to_polars())
    assert not first.to_polars().equals(other.to_polars())
