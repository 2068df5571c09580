"""Damage that keeps every array's type and range, but not the rules between its values."""

from pathlib import Path

import numpy as np
import pytest

from casecast.forecasting import storage
from casecast.formats.archive import read_archive

SAVED = Path(__file__).parents[1] / "forecasting" / "saved"


def last_is(value):
    return lambda array: np.append(array[:-1], value).astype(array.dtype)


def shorter(array):
    return array[:-1]


@pytest.mark.parametrize(
    ("name", "path", "change"),
    [
        ("markov", "table/links", last_is(10**6)),  # its own ancestor: an endless search
        ("markov", "table/links", np.flip),
        ("markov", "table/entries", np.flip),
        ("markov", "table/counts", np.zeros_like),
        ("context", "views", np.negative),
        ("context", "views", shorter),
        ("context", "views", np.flip),
        ("context", "mixture/tally/keys", np.zeros_like),
        ("context", "mixture/outcomes", lambda outcomes: outcomes - 1),
        ("context", "mixture/tally/sizes", last_is(0)),
        ("context", "mixture/tally/outcomes", last_is(19)),
        ("context", "mixture/tally/cases", shorter),
        ("net", "counts/key", np.zeros_like),  # more choices than the net has
        ("net", "counts/cases", shorter),
        ("neural", "weights/embedding", shorter),
        ("neural", "weights/bias", lambda bias: bias * np.nan),
        ("auto", "layout/row", lambda row: row + 10**6),
        ("auto", "perceptrons", lambda weights: weights[:, :-1]),
        ("auto", "perceptrons", lambda weights: weights[:0]),
        ("auto-flow", "blend", shorter),
    ],
)
def test_a_state_whose_parts_do_not_fit_is_refused(name, path, change):
    state = read_archive(SAVED / f"{name}.casecast", storage.KIND, storage.VERSION)
    *steps, last = path.split("/")
    holder = state["predictor"]
    for step in steps:
        holder = holder[step]
    holder[last] = change(holder[last])
    with pytest.raises(ValueError):
        storage.predictor_from_state(state["method"], state["predictor"])
