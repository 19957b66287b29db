"""PyTorch in eager mode: views, `mut`, autograd and loading."""

import shutil

import pytest
import torch
from support import build, constant_project, python
from torch.autograd import forward_ad, gradcheck
from torch.testing import assert_close

import opwright.torch


@pytest.fixture(scope="module")
def ops(notation):
    return opwright.torch.load(notation)


def leaf(*shape, dtype=torch.float64):
    return (torch.rand(shape, dtype=dtype) / 2).requires_grad_()


def test_views_read_as_their_copies(ops):
    base = torch.randn(4, 16)
    wave = torch.randn(3, dtype=torch.complex64)
    for view in (base[:, 2:10], base.T, base[0].expand(3, 16), base._neg_view(), wave.conj()):
        result = ops.copy(view)
        assert torch.equal(result, view)
        assert result.is_contiguous()


def test_mut_writes_through_a_view(ops):
    base = torch.zeros(3, 4)
    assert ops.axpy(base[:, 1], torch.ones(3), lambda_=2) is None
    assert base.tolist() == [[0, 2, 0, 0]] * 3


def test_mut_reads_an_overlapping_input_as_it_was(ops):
    x = torch.ones(100)
    ops.axpy(x[1:], x[:-1])
    assert x.tolist() == [1] + [2] * 99


def test_mut_refuses_shared_elements_and_changes_nothing(ops):
    x = torch.arange(4.0)
    with pytest.raises(RuntimeError, match="overlap"):
        ops.swap(x[:3], x[1:])
    with pytest.raises(RuntimeError, match="some of its elements share memory"):
        ops.axpy(x[:1].expand(4), x)
    assert x.tolist() == [0, 1, 2, 3]
    assert x._version == 0
    packed = torch.arange(8.0).view(2, 4)
    ops.swap(packed[:, :2], packed[:, 2:])
    assert packed[1].tolist() == [6, 7, 4, 5]


def test_mut_invalidates_a_saved_value(ops):
    saved = torch.ones(3, dtype=torch.float64)
    loss = (leaf(3) * saved).sum()
    ops.axpy(saved, saved.clone())
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_mut_on_a_parameter_needs_no_grad(ops):
    weight, step = torch.zeros(2, requires_grad=True), torch.ones(2)
    with pytest.raises(RuntimeError, match="y is written in place, but it is a leaf"):
        ops.axpy(weight, step)
    with torch.no_grad():
        ops.axpy(weight, step)
    with torch.inference_mode():
        ops.axpy(fresh := torch.zeros(2), weight)
    assert fresh.tolist() == [1, 1]


@pytest.mark.parametrize("present", [(0, 0), (1, 0), (0, 1), (1, 1)])
def test_gradients_with_optional_inputs(ops, present):
    assert gradcheck(ops.affine, (leaf(2, 3), *(leaf(3) if p else None for p in present)))


def test_gradients_take_outputs_and_zeros_for_unused_ones(ops):
    assert gradcheck(lambda x: ops.moments(x, torch.zeros((), dtype=x.dtype))[:2], leaf(2, 3))


def test_the_public_operator_has_the_gradient_too(ops):
    assert gradcheck(torch.ops.notation.affine, leaf(2, 3))


def test_torch_func_grad(ops):
    x = torch.randn(3)
    assert_close(torch.func.grad(lambda x: ops.affine(x, gain=3).sum())(x), torch.full((3,), 3.0))
    with pytest.raises(RuntimeError, match="affine_grad has no gradient"):
        torch.func.grad(lambda x: torch.func.grad(lambda x: ops.affine(x, x).sum())(x).sum())(x)


def test_no_grad_op_is_an_error_when_asked(ops):
    result = ops.gate(leaf(4, dtype=torch.float32))
    with pytest.raises(RuntimeError, match="gate has no gradient; add grad: auto"):
        result.sum().backward()


def test_a_missing_input_gradient_is_an_error_only_when_asked(ops):
    x, shift = leaf(2, 3), leaf()
    assert_close(torch.autograd.grad(ops.moments(x, shift)[0].sum(), x)[0], 2 * x)
    with pytest.raises(RuntimeError, match="no gradient for shift: moments_grad gives no d_shift"):
        ops.moments(x, shift)[0].sum().backward()


def test_an_ignored_output_is_an_error_only_when_used(ops):
    squares, _, total = ops.moments(leaf(2, 3), leaf().detach(), with_sum=True)
    squares.sum().backward(retain_graph=True)
    with pytest.raises(RuntimeError, match="no gradient through total"):
        (squares + total).sum().backward()


def test_a_gradient_through_mut_is_an_error(ops):
    for target, source in ((leaf(3) * 1, leaf(3).detach()), (leaf(2, 3).detach()[0], leaf(3))):
        ops.axpy(target, source)
        with pytest.raises(RuntimeError, match="axpy has no gradient"):
            target.sum().backward()


def test_second_and_forward_derivatives_are_errors(ops):
    x, scale = leaf(3), leaf(3)
    (slope,) = torch.autograd.grad(ops.affine(x, scale).sum(), x, create_graph=True)
    with pytest.raises(RuntimeError, match="affine_grad has no gradient"):
        slope.sum().backward()
    with forward_ad.dual_level():
        dual = forward_ad.make_dual(torch.ones(2), torch.ones(2))
        for op in (ops.affine, ops.gate):
            with pytest.raises(RuntimeError, match="has no.* gradient"):
                op(dual)


def test_other_layouts_are_refused(ops):
    with pytest.raises(RuntimeError, match="[sS]parse"):
        ops.copy(torch.ones(2).to_sparse())
    with pytest.raises(RuntimeError, match="x is of a type that kernels cannot take"):
        ops.copy(torch.zeros(2, dtype=torch.float8_e5m2fnuz))


def test_meta_tensors_give_shapes(ops):
    result = ops.pool(torch.empty(2, 9, device="meta"), 3, 2)
    assert (result.shape, result.is_meta) == ((2, 4), True)


def test_the_library_loads_with_no_python_layer(notation):
    source = """
        import sys, torch
        torch.ops.load_library(sys.argv[1])
        y = torch.ops.notation.pool(torch.ones(1, 3), width=2)
        print(y.tolist(), "opwright" in sys.modules)
    """
    assert python(source, notation) == "[[2.0, 2.0]] False\n"


def test_the_library_may_load_before_pytorch_and_alone(notation):
    source = """
        import sys, opwright.numpy
        opwright.numpy.load(sys.argv[1])
        import torch, opwright.torch
        print(opwright.torch.load(sys.argv[1]).copy(torch.ones(1)).item())
        print({"jax", "tensorflow", "onnxruntime", "onnx"} & set(sys.modules))
    """
    assert python(source, notation) == "1.0\nset()\n"


def test_a_copy_loads_and_another_build_is_refused(tmp_path):
    first = build(constant_project(tmp_path / "one", 1, "twice"))
    second = build(constant_project(tmp_path / "two", 2, "twice"))
    for path in (first, first, shutil.copy(first, tmp_path / "copy.so")):
        assert opwright.torch.load(path).f(torch.zeros(1)).item() == 1
    with pytest.raises(RuntimeError, match=f"from {first}, and {second} is a different build"):
        opwright.torch.load(second)


def test_gradients_pass_through_vmap(ops):
    x = torch.rand(3, 4, dtype=torch.float64)
    gradient = torch.func.grad(lambda x: torch.vmap(ops.affine)(x).sum())(x)
    assert_close(gradient, torch.func.grad(lambda x: ops.affine(x).sum())(x))
    assert gradient.all()


def test_an_inference_tensor_is_refused_before_it_is_written(ops):
    with torch.inference_mode():
        y = torch.zeros(2)
    with pytest.raises(RuntimeError, match="does not allow y to be changed"):
        ops.axpy(y, torch.ones(2))
    assert not y.any()


def test_the_dispatchers_complaints_name_the_operator(ops):
    with pytest.raises(RuntimeError, match="copy: input x must be a tensor, but got nothing"):
        ops.copy(None)
    with pytest.raises(RuntimeError, match=r"notation::copy\(\) Expected"):
        ops.copy("text")


def test_gradients_of_variadic_operands(ops):
    assert gradcheck(lambda *xs: ops.concat(xs, -1), (leaf(2, 1), leaf(2, 3), leaf(2, 2).detach()))
    assert gradcheck(lambda x: tuple(ops.split(x, [1, 2, 1], 1))[::2], (leaf(2, 4),))
    assert ops.split(torch.ones(0), []) == []


def test_gradients_of_broadcast_inputs(ops):
    assert gradcheck(ops.product, (leaf(2, 1), leaf(3)))
