"""What is particular to opwright.numpy, and to loading."""

import inspect
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as shapes
from numpy.testing import assert_array_equal
from support import build, constant_project, python, run

import opwright
import opwright.numpy


@pytest.fixture(scope="module")
def ops(notation):
    return opwright.numpy.load(notation)


def test_no_framework_is_imported(notation):
    source = """
        import sys, opwright.numpy
        opwright.numpy.load(sys.argv[1]).copy([1.0])
        print({"torch", "jax", "tensorflow", "onnxruntime", "onnx"} & set(sys.modules))
    """
    assert python(source, notation) == "set()\n"


def test_functions_have_signatures_and_docs(ops):
    assert str(inspect.signature(ops.affine)) == "(x, scale=None, bias=None, gain=0.1)"
    assert "bias: T[D]?. Added last." in ops.affine.__doc__
    assert "affine" in dir(ops)
    with pytest.raises(AttributeError, match="did you mean 'affine'"):
        ops.afine  # noqa: B018


@given(st.data())
def test_any_view_reads_as_its_copy(ops, data):
    shape = data.draw(shapes.array_shapes(min_dims=1, max_dims=4, max_side=20))
    dtype = data.draw(st.sampled_from(["u1", "f2", ">f4", "f8", "c16"]))
    view = np.arange(np.prod(shape)).reshape(shape).astype(dtype)
    view = view[data.draw(shapes.basic_indices(shape, allow_newaxis=True))]
    view = np.transpose(view, data.draw(st.permutations(range(view.ndim))))
    assert_array_equal(ops.copy(view), view)
    assert_array_equal(ops.copy(np.broadcast_to(view, (2, *view.shape)))[1], view)


@given(st.data())
def test_mut_with_any_two_views_of_one_array_acts_as_numpy_does(ops, data):
    def window():
        starts, steps = (
            [data.draw(st.integers(*ends)) for _ in range(2)] for ends in ((0, 3), (1, 2))
        )
        return tuple(slice(s, s + 3 * step, step) for s, step in zip(starts, steps, strict=True))

    ours, theirs = np.arange(100.0).reshape(10, 10), np.arange(100.0).reshape(10, 10)
    target, source = window(), window()
    ops.axpy(ours[target], ours.T[source])
    theirs[target] += theirs.T[source]
    assert_array_equal(ours, theirs)


def test_mut_reaches_unaligned_and_byte_swapped_arrays(ops):
    packed = np.zeros(4, [("tag", "u1"), ("value", "f4")])
    for target in (packed["value"], np.zeros(4, ">f4"), np.zeros(17, "u1")[1:].view("f4")):
        ops.axpy(target, np.ones(4, "f4"))
        assert_array_equal(target, 1)


def test_mut_refuses_what_it_cannot_write(ops):
    x = np.ones(4, "f4")
    for target in ([1.0] * 4, np.broadcast_to(x, 4)):
        with pytest.raises(opwright.Refused, match="y is written in place"):
            ops.axpy(target, x)
    with pytest.raises(ValueError, match="p and q are both written in place, but they overlap"):
        ops.swap(x[:3], x[1:])


def test_attributes_take_numpy_values_and_refuse_the_rest(ops):
    x = np.float32(0)
    assert list(ops.echo(x, np.int8(4), np.float32(2), np.False_, ints=np.arange(1))[:3]) == [
        4,
        2,
        0,
    ]
    for attrs in (
        {"n": 1.5},
        {"n": 2**63},
        {"ints": [1.5]},
        {"ints": "ab"},
        {"text": "a\0"},
        {"real": {}},
    ):
        with pytest.raises(opwright.Refused, match=f"echo: attribute {next(iter(attrs))} "):
            ops.echo(x, **attrs)


def test_an_impossible_output_is_a_memory_error(ops):
    with pytest.raises(MemoryError):
        ops.vector_bytes([2**58])


def test_threads_may_call_at_once(ops):
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda n: ops.root(np.full(50_000, n * n, "f4")), range(40)))
    assert [set(result) for result in results] == [{n} for n in range(40)]


def test_the_environment_lowers_the_level(notation):
    source = "import sys, opwright.numpy as n; print(n.load(sys.argv[1]).vector_bytes([]))"
    with open("/proc/cpuinfo") as info:
        flags = info.read().split()
    best = 64 if "avx512vl" in flags else 32 if "avx2" in flags else 16
    for level, width in (("", best), ("baseline", 16), ("V3", min(32, best)), ("v4", best)):
        assert int(python(source, notation, env={"OPWRIGHT_ISA": level})) == width
    with pytest.raises(AssertionError, match="OPWRIGHT_ISA is 'avx9'; expected one of baseline"):
        python(source, notation, env={"OPWRIGHT_ISA": "avx9"})


def test_a_rebuilt_library_is_the_one_that_loads(tmp_path):
    old = opwright.numpy.load(build(constant_project(tmp_path, 1)))
    new = opwright.numpy.load(build(constant_project(tmp_path, 2)))
    assert [ops.f(np.zeros(1, "f4"))[0] for ops in (old, new)] == [1, 2]


def test_other_files_are_refused(tmp_path):
    with pytest.raises(FileNotFoundError):
        opwright.numpy.load(tmp_path / "missing.so")
    (tmp_path / "other.c").write_text("int opwright_format(void) { return 99; }")
    run("cc", "-shared", "other.c", "-o", "newer.so", cwd=tmp_path)
    with pytest.raises(opwright.Error, match="has library format 99.*upgrade opwright"):
        opwright.numpy.load(tmp_path / "newer.so")
    run("cc", "-shared", "other.c", "-Dopwright_format=f", "-o", "foreign.so", cwd=tmp_path)
    with pytest.raises(opwright.Error, match="is not a library that `opwright build` made"):
        opwright.numpy.load(tmp_path / "foreign.so")


def test_overlap_is_seen_in_any_byte_order(ops):
    x = np.ones(3, ">f4")
    with pytest.raises(opwright.Refused, match="overlap"):
        ops.swap(x, x)


def test_an_elementwise_result_keeps_its_inputs_order(batched):
    product = opwright.numpy.load(batched).product
    x = np.arange(24, dtype="f4").reshape(2, 3, 4)
    for view in x.T, x.transpose(1, 2, 0), x:
        y = product(view, np.float32(2))
        assert (y.strides, y.flags.writeable) == (view.strides, True)
        assert_array_equal(y, 2 * view)
    assert_array_equal(
        product(x[::-1, :, ::-2], x[0, ::-1, 1::2]), x[::-1, :, ::-2] * x[0, ::-1, 1::2]
    )
