"""A column is read in its format of training, whatever the other rows of the file hold."""

from dataclasses import replace
from datetime import datetime

import numpy as np
import polars as pl
import pytest
from fastapi.testclient import TestClient
from forecasting_support import lines
from polars.testing import assert_frame_equal

import casecast as cc
from casecast.errors import InputError
from casecast.server import create_app

HEADER = "case;activity;time;price;plan;due;paid;room"
TODAY = {"case": "new", "activity": "Offer", "time": "2024-06-01 09:00"}
ROW = TODAY | {"price": "8.400", "plan": "2.10", "due": "03/07/2024", "paid": "", "room": "4.50"}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """Offers above 5,000 are reviewed. Prices have decimal commas, and `due` is day-first."""
    folder, random, rows = tmp_path_factory.mktemp("formats"), np.random.default_rng(0), [HEADER]
    for case in range(120):
        price, day = int(random.integers(1000, 9999)), f"2024-01-{case % 28 + 1:02}"
        cells = f"{price // 1000}.{price % 1000:03},50;{('2.1', '2.10', 'flat')[case % 3]}"
        rows.append(f"{case};Offer;{day} 09:00;{cells};{case % 28 + 1:02}/02/2024;;A{case}")
        rows.append(
            f"{case};{'Review' if price > 5000 else 'Accept'};{day} 10:00;;;;{day[8:]}/03/2024;"
        )
    (folder / "log.csv").write_text("\n".join(rows))
    log = cc.read_log(folder / "log.csv")
    options = {"use_columns": "price,plan,due", "ignore_columns": "room", "finished": "paid"}
    cc.train(log, "boosted", **options).save(folder / "model")
    return folder / "model"


@pytest.fixture(scope="module")
def offers(saved):
    return cc.load(saved)


def export(**others):
    """`ROW`, and a case for each of the other values."""
    rows = [
        TODAY | {"case": f"{name} {number}", name: value}
        for name, values in others.items()
        for number, value in enumerate(values)
    ]
    return pl.DataFrame([ROW, *rows])


def written(frame, folder, separator=";"):
    frame.write_csv(folder / "today.csv", separator=separator)
    return folder / "today.csv"


@pytest.mark.parametrize(
    "others",
    [
        {},
        {"price": ["1.250,75"], "plan": ["flat"], "due": ["25/07/2024"], "room": ["B1"]},
        {"price": ["on request"], "due": ["soon"]},
        {"price": ["7.25", "1,5", "2,25"], "due": ["2024-07-09"]},
    ],
)
def test_a_row_has_its_values_by_every_way_in(offers, others, tmp_path):
    frame = export(**others)
    frame.write_parquet(tmp_path / "today.parquet")
    keep = ["price", "plan", "due", "room"]
    tables = [
        offers.predict(offers.read_log(written(frame, tmp_path)), keep=keep),
        offers.predict(offers.read_log(written(frame, tmp_path, ",")), keep=keep),
        offers.predict(frame, keep=keep),
        offers.predict_parquet(tmp_path / "today.parquet", keep=keep),
    ]
    for table in tables:
        assert table.select(keep).row(0) == (8400, "2.10", datetime(2024, 7, 3), "4.50")
        assert_frame_equal(table, tables[0])
    assert tables[0]["next:Review"][0] > 0.9


def test_event_mappings_are_read_like_rows(offers):
    events = [ROW, ROW | {"price": 8.4}, ROW | {"price": "1.250,75 €"}, ROW | {"price": "N/A"}]
    columns = offers.log_of([[event] for event in events]).event_attributes
    assert columns["price"].to_list() == [8400, 8.4, 1250.75, None]
    assert columns["due"].to_list() == [datetime(2024, 7, 3)] * 4
    with pytest.raises(InputError, match="'price' needs a number, not 'ask'"):
        offers.log_of([[ROW | {"price": "ask"}]])


def test_the_server_reads_like_a_file(offers):

    with TestClient(create_app(offers), base_url="http://localhost") as client:
        assert client.post("/predict", json={"events": [ROW]}).json()["next"]["Review"] > 0.9


def test_the_rule_and_the_deadline_keep_their_date_order(cli, saved, tmp_path):
    today = written(export(paid=["05/06/2024", "06/05/2024"]), tmp_path)
    rows = lines(cli("predict", saved, today, "--deadline", "due", "--json"))
    assert len(rows) == 1 and rows[0]["reason"].startswith("due in 33 days")
    log = cc.load(saved).read_log(today)
    assert log.event_attributes["paid"].to_list()[1:] == [
        datetime(2024, 6, 5),
        datetime(2024, 5, 6),
    ]


@pytest.mark.parametrize(
    ("name", "values", "meant"),
    [
        ("price", ["7.25", "1,300.5"], 8.4),
        ("due", ["07/25/2024", "07/26/2024"], datetime(2024, 3, 7)),
    ],
)
def test_a_format_gives_way_to_a_file_but_not_to_one_cell(offers, name, values, meant):
    log = offers.read_log(export(**{name: values}))
    assert log.event_attributes[name][0] == meant and "unlike in training" in log.notes[-1]
    with pytest.raises(InputError, match=f"'{name}' has .* not written as in training"):
        offers.read_log(export(**{name: values[:1]}))


def test_a_given_date_order_wins(offers):
    log = offers.read_log(export(), timestamp_format="month-first")
    assert log.event_attributes["due"][0] == datetime(2024, 3, 7)


def test_odd_cells_are_named_and_never_finish_or_open_a_case_in_silence(offers):
    log = offers.read_log(export(price=["ask"], paid=["yes"]))
    assert "Read 1 value of 'price' as missing: 'ask' is no number." in log.notes
    assert offers.predict(log)["case"].to_list() == ["new", "price 0"]
    with pytest.raises(InputError, match="not yes and no"):
        offers.predict(export(paid=["05/06/2024", "31/31/2024"]))
    with pytest.raises(InputError, match="held numbers in training"):
        offers.predict(export(price=["low", "high", "top"]))


def test_a_log_that_was_read_without_the_model_is_put_right_or_refused(offers, tmp_path):
    frame = export(plan=["flat"])
    table = offers.predict(cc.read_log(written(frame, tmp_path)))
    assert_frame_equal(table, offers.predict(frame))
    with pytest.raises(InputError, match="'price' was read otherwise"):
        offers.predict(cc.read_log(frame))
    with pytest.raises(InputError, match="'plan' was read otherwise"):
        offers.predict(cc.read_log(written(export(), tmp_path)))


def test_a_model_without_formats_knows_its_types_and_does_not_guess(offers, tmp_path):
    old = replace(offers, reading={k: v for k, v in offers.reading.items() if k != "formats"})
    log = old.read_log(written(export(price=["1,5"], due=["25/07/2024"]), tmp_path))
    assert log.event_attributes.select("price", "plan").row(0) == (8400, "2.10")
    with pytest.raises(InputError, match=r"'8\.400', which has two readings"):
        old.read_log(written(export(), tmp_path))


@pytest.mark.parametrize("format", [{"type": "colour"}, {"type": "number", "style": "]"}, [1]])
def test_a_damaged_format_is_refused(offers, format, tmp_path):
    replace(offers, reading={"formats": {"price": format}}).save(tmp_path / "model")
    with pytest.raises(InputError, match="damaged"):
        cc.load(tmp_path / "model")
