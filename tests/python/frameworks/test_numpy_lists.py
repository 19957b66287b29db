"""`mut` lists in NumPy."""

import numpy as np
import pytest

import opwright.numpy
from opwright import Refused


@pytest.fixture(scope="module")
def ops(notation):
    return opwright.numpy.load(notation)


@pytest.mark.parametrize("dtype", ["=f4", ">f4"])
def test_thousands_of_views_are_written_and_overlaps_are_named(ops, dtype):
    whole = np.zeros((3000, 4), dtype)
    params = [row[::2] for row in whole]
    grads = [np.float32([i, 1]) for i in range(len(params))]
    assert ops.step(params, grads, []) == 6000
    assert whole[7].tolist() == [-7, 0, -1, 0]
    params[2000] = whole[5, 1:3]
    with pytest.raises(Refused, match=r"params\[5\] and params\[2000\] are both written in place"):
        ops.step(params, grads, [])
    assert whole[7].tolist() == [-7, 0, -1, 0]


def test_each_item_must_be_a_writable_array(ops):
    x = np.zeros(2, np.float32)
    for item in [0.0, 0.0], np.broadcast_to(x, (2,)), None:
        with pytest.raises(Refused, match=r"params\[1\] is written in place"):
            ops.step([x.copy(), item], [x, x], [])
    with pytest.raises(Refused, match="params must be a list"):
        ops.step(x, [x], [])
