"""The 8-bit reals and T_acc operands, in every host."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import ROOT

from hosts import BF16, E4M3, E5M2, HOSTS, VENDORS, among, host
from opwright import Graph

each_8_bit_real = pytest.mark.parametrize("dtype", [E4M3, E5M2], ids=str)


@pytest.fixture(params=HOSTS + VENDORS)
def call(request, precision):
    return host(request.param, precision)


def every_value(dtype):
    return np.arange(256, dtype=np.uint8).view(dtype)


def same(results, *expected):
    assert [r.dtype for r in results] == [wanted.dtype for wanted in expected]
    for result, wanted in zip(results, expected, strict=True):
        ours, theirs = result.astype(np.float64), wanted.astype(np.float64)
        assert_array_equal(ours, theirs, strict=True)
        assert_array_equal(np.signbit(ours[ours == 0]), np.signbit(theirs[theirs == 0]))


@each_8_bit_real
def test_every_value_loads_exactly(call, dtype):
    for x in every_value(dtype), every_value(dtype)[1:4], every_value(dtype)[:0]:
        same(call("decode", x), x.astype(np.float32))


def test_stores_round_to_even_and_only_f8e4m3_saturates(call):
    x = np.arange(1 << 16, dtype=np.uint16).view(np.float16).astype(np.float32)
    with np.errstate(all="ignore"):
        fine, wide = np.clip(x, -448, 448).astype(E4M3), x.astype(E5M2)
    same(call("encode", x), fine, wide)
    same(call("convert", x, to=E4M3), fine)
    same(call("convert", x), wide)


def test_a_double_is_rounded_once(call):
    x = np.float64([1.0625, 1.125]) + 1e-12
    same(
        call("encode", x),
        np.float32([1.125, 1.125]).astype(E4M3),
        np.float32([1, 1.25]).astype(E5M2),
    )


@each_8_bit_real
def test_a_sum_is_rounded_once_and_a_range_is_checked(call, dtype):
    same(call("total", np.ones(97, dtype)), np.array(96, dtype), np.float32(97))
    for outside in 2, np.nan:
        with pytest.raises(Exception, match=r"x\[1\]"):
            call("total", np.float32([0, outside]).astype(dtype))


@each_8_bit_real
def test_any_carries_them(call, dtype):
    same(call("same", every_value(dtype)), every_value(dtype))


@pytest.mark.parametrize("where", among("numpy"))
def test_a_library_of_format_1_refuses_them(where):
    body = Graph()
    body.output(body.input("x"))
    call = host(where, ROOT / "tests/fixtures/format1/libfrozen.so")
    with pytest.raises(Exception, match="built before opwright had f8e4m3; rebuild it"):
        call("group", every_value(E4M3), body=body)


@pytest.mark.parametrize(("dtype", "acc"), [(BF16, np.float32), (np.float64, np.float64)], ids=str)
def test_operands_in_the_type_that_another_computes_in(call, dtype, acc):
    x = np.float32([[0, 1, 2], [300, 300, 302]]).astype(dtype)
    wanted = np.logaddexp.reduce(x.astype(np.float64), axis=1)
    for shift in [], [acc(0.001)]:
        y, lse = call("softmax", x, *shift)
        assert (y.dtype, lse.dtype) == (dtype, acc)
        assert_allclose(lse, wanted + sum(shift), rtol=4 * np.finfo(acc).eps)
    same(call("widen", x[1]), x[1].astype(acc))

    master, small = np.ones(2, acc), np.full(2, 2**-10, acc)
    for count in 0, 8:
        after = master + count * small
        given = master.copy(), np.zeros((), dtype), [small] * count
        same(call("step", *given), after.astype(dtype), after)


def test_integers_compute_in_64_bits(call):
    same(call("widen", np.int32([-3])), np.int64([-3]))


def test_an_acc_input_fixes_its_variable_if_only_one_type_fits(call):
    same(call("narrow", np.float32([257])), np.array([256], BF16))
    same(call("narrow", np.float64([257])), np.float64([257]))
    same(call("either", np.float64([1])), np.float64([1]))
    same(call("either", np.float32([1]), np.ones(1, BF16)), np.array([2], BF16))
    with pytest.raises(Exception, match="nothing else in this call tells which it is"):
        call("either", np.float32([1]))


def test_an_acc_input_must_suit_its_variable(call):
    # ONNX Runtime finds no kernel for the node, before the library can say why.
    reason = "shift is f64, but must be f32, since T is f32, like x"
    with pytest.raises(Exception, match=f"{reason}|no kernel def matches|NOT_IMPLEMENTED"):
        call("softmax", np.ones((1, 2), np.float32), np.float64(1))
