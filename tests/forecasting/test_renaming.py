"""A model of mapped or grouped activities gives a raw export the names that training gave it."""

import pytest

import casecast as cc
from casecast.labels.merging import grouping

TRACES = [
    ["Send order confirmation", "Send invoice"],
    ["Order confirmation", "Test Software", "bill"],
]


def mapped_twice(log):
    return cc.map_activities(
        cc.map_activities(log, {"Order confirmation": "Order"}),
        {"Test Software": "Order confirmation"},
    )


@pytest.mark.parametrize(
    "rename",
    [
        lambda log: cc.map_activities(log, {"Test Software": "Send order confirmation"}),
        lambda log: cc.group_activities(cc.map_activities(log, {"bill": "Send bill"}), "object"),
        lambda log: cc.map_activities(cc.group_activities(log, "object"), {"Software": "Order"}),
        lambda log: cc.group_activities(log, "action", language="de"),
        mapped_twice,
    ],
)
def test_raw_names_get_the_forecasts_of_their_new_names(rename, tmp_path):
    raw = cc.EventLog.from_traces(TRACES)
    cc.write_log(raw, tmp_path / "raw.csv")
    cc.write_log(raw, tmp_path / "raw.parquet")
    cc.train(rename(raw), "markov1").save(tmp_path / "model")
    model, notes = cc.load(tmp_path / "model"), []
    plain = cc.EventLog.from_traces(rename(raw).traces())
    expected = cc.train(plain, "markov1").predict(plain, every_prefix=True)
    renamed = model.read_log(tmp_path / "raw.csv"), model.log_of(TRACES), rename(raw)
    for log in (raw, raw.to_polars(), *renamed):
        assert model.predict(log, every_prefix=True, notes=notes).equals(expected)
    assert model.predict_parquet(tmp_path / "raw.parquet", every_prefix=True).equals(expected)
    prefixes = [trace[:size] for trace in TRACES for size in range(len(trace) + 1)]
    assert (
        model.predict_cases(prefixes, notes=notes).tolist() == expected[:, 2:].to_numpy().tolist()
    )
    assert not any("never saw" in note for note in notes)


@pytest.fixture(scope="module")
def grouped():
    return cc.train(cc.group_activities(cc.EventLog.from_traces(TRACES), "object"), "markov2")


def test_the_groups_outlast_a_change_of_the_tagger(grouped, monkeypatch):
    monkeypatch.setattr(grouping, "_object", lambda *_: "Invoice")
    log = grouped.read_log(cc.EventLog.from_traces([["Order confirmation", "new"]]).to_polars())
    assert list(log.traces()) == [("Order", "Invoice")]


def test_new_names_are_mapped_and_grouped(grouped):
    frame = cc.EventLog.from_traces([["Check invoice", "Buy", "Invoice"]]).to_polars()
    log = grouped.read_log(frame, map={"Buy": "Order confirmation"})
    assert list(log.traces()) == [("Invoice", "Order", "Invoice")]
    assert grouped.predict_proba(["Check invoice"]) == grouped.predict_proba(["Invoice"])
    assert (
        "Send"
        in grouped.read_log(
            cc.EventLog.from_traces(TRACES).to_polars(), group_by="action"
        ).activities
    )


def test_sampled_groups_are_not_grouped_again(grouped):
    assert set(grouped.sample(50).traces()) == {
        ("Order confirmation", "Invoice"),
        ("Order", "Software", "Bill"),
    }
    assert grouped.predict(grouped.sample(50), every_prefix=True)["next:Invoice"].max() == 1
