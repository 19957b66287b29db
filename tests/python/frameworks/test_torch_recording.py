"""The short way of recording a gradient gives what the dispatcher's way does, or stands aside."""

import sys
import weakref

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

import opwright.torch


@pytest.fixture(scope="module")
def ops(notation):
    return opwright.torch.load(notation)


@pytest.fixture
def x():
    return torch.ones(1, 2, requires_grad=True)


def slope(y, x):
    return torch.autograd.grad(y.sum(), x)[0][0, 0].item()


def test_the_usual_step_runs_none_of_the_general_code(ops, x):
    entered = set()
    sys.setprofile(lambda frame, *_: entered.add(frame.f_code.co_filename.rpartition("/")[2]))
    try:
        slopes = [
            slope(affine(x, gain=3.0), x) for affine in (ops.affine, torch.ops.notation.affine)
        ]
    finally:
        sys.setprofile(None)
    assert slopes == [3, 3]
    assert "<opwright recording affine>" in entered
    assert "_autograd.py" not in entered


@pytest.mark.filterwarnings("ignore:(?s).*Overriding a previously registered kernel")
@pytest.mark.parametrize("key", ["Autograd", "AutogradCPU"])
def test_a_kernel_of_the_users_comes_first_while_it_is_there(ops, x, key):
    with torch.library._scoped_library("notation", "FRAGMENT") as theirs:
        theirs.impl("affine", lambda x, *_: 7 * x, key)
        assert slope(ops.affine(x, gain=3.0), x) == 7
    assert slope(ops.affine(x, gain=3.0), x) == 3


def test_modes_and_subclasses_see_the_operator_once(ops, x):
    seen = []

    class Below(TorchDispatchMode):
        def __torch_dispatch__(self, function, _, arguments, named=None):
            seen.append(function)
            return function(*arguments)

    class Above(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, _, arguments, named=None):
            seen.append(function)
            returned = function(*arguments)
            assert returned.requires_grad
            return returned

    class Marked(torch.Tensor):
        pass

    for mode in Below, Above:
        with mode():
            y = ops.affine(x, gain=3.0)
        assert slope(y, x) == 3
    assert seen == [torch.ops.notation.affine.default] * 2
    assert type(ops.affine(x.as_subclass(Marked))) is Marked


def test_a_saved_input_is_watched_and_then_freed(ops, x):
    hidden = x * 2
    y = ops.affine(hidden)
    hidden += 1
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        slope(y, x)
    hidden = x * 2
    y, kept = ops.affine(hidden), weakref.ref(hidden)
    del hidden
    slope(y, x)
    assert kept() is None


@pytest.mark.filterwarnings("ignore:Dynamo")
def test_compiled_autograd_traces_the_backward_pass(ops, x):
    for gain in 3.0, 4.0, 5.0:
        y, x.grad = ops.concat([ops.affine(x, gain=gain), x]).sum(), None
        with torch._dynamo.compiled_autograd._enable(torch.compile(backend="aot_eager")):
            y.backward()
        assert x.grad.tolist() == [[gain + 1] * 2]
