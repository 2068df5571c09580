import copy

import numpy as np
import pytest

from casecast.support.arrays import Ints
from casecast.support.jit import kernel
from casecast.support.structs import Struct


class Inner(Struct):
    small: Ints
    table: Ints


class Outer(Struct):
    inner: Inner
    totals: Ints


@kernel
def add_rows(outer):
    for row in range(len(outer.inner.table)):
        outer.totals[row] = outer.inner.small[row] * 1000 + outer.inner.table[row, 2]


def example(table):
    return Outer(Inner(np.array([-100, 100], np.int8), table), np.zeros(2, np.int32))


def test_a_kernel_reads_and_writes_a_copy_not_its_original():
    original = example(np.arange(6).reshape(2, 3))
    add_rows(original)
    twin = copy.deepcopy(original)
    twin.inner.small[0] = 1
    add_rows(twin)
    assert (original.totals.tolist(), twin.totals.tolist()) == ([-99_998, 100_005], [1002, 100_005])


@pytest.mark.parametrize("table", [np.ones((2, 3)), np.ones((3, 2), np.int64).T])
def test_an_array_that_would_be_misread_is_refused(table):
    with pytest.raises(TypeError):
        add_rows(example(table))
