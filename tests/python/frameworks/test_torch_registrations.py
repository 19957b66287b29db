"""What users register on torch.ops.<library>.<op> applies to ops.<op>, before or after `load`."""

import sys

import pytest
import torch
from support import ROOT, build, python, write
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.autograd import forward_ad
from torch.utils._python_dispatch import TorchDispatchMode

import opwright.torch

pytestmark = pytest.mark.filterwarnings("ignore:(?s).*Overriding a previously registered kernel")

# Nothing is registered twice on one operator, and those named early_* are registered before `load`.
KINDS = ["kernel", "fake", "vmap", "autograd", "autograd_key", "meta", "autocast_key"]
NAMES = [*KINDS, *(f"early_{kind}" for kind in KINDS), "plain", "others", "autocast", "removed"]
THEIRS = torch.library.Library("theirs", "FRAGMENT")
X = torch.ones(2)


def sevens(x):
    return x.new_full((3,), 7)


@pytest.fixture(scope="module")
def ops(tmp_path_factory):
    rules = "{types: {T: [f32, bf16]}, inputs: {x: 'T[N]'}, outputs: {y: 'T[N]'}}"
    body = "for (int64_t i = 0; i < a->N; i++) opw_store(a->y + i, 2 * opw_load(a->x + i));"
    files = {"ops.yaml": "library: theirs\nops:\n" + "".join(f"  {n}: {rules}\n" for n in NAMES)}
    for name in NAMES:
        files[f"kernels/{name}.c"] = (
            f'#include "{name}.h"\nOPW_KERNEL({name}) {{ {body} return OPW_OK; }}\n'
        )
    library = build(write(tmp_path_factory.mktemp("theirs"), files))
    THEIRS.impl("early_kernel", sevens, "CPU")
    THEIRS.impl("early_autograd_key", sevens, "Autograd")
    THEIRS.impl("early_autocast_key", sevens, "AutocastCPU")
    torch.ops.load_library(library)  # the rest need their operators to exist
    THEIRS.impl("early_meta", sevens, "Meta")
    torch.library.register_fake("theirs::early_fake", sevens, lib=THEIRS)
    torch.library.register_vmap("theirs::early_vmap", lambda _, dims, x: (7 * x, dims[0]))
    torch.library.register_autograd("theirs::early_autograd", lambda _, d_y: 7 * d_y)
    return opwright.torch.load(library)


def both(ops, kind):
    return getattr(ops, kind), getattr(ops, f"early_{kind}")


def test_a_kernel(ops):
    torch.library.register_kernel("theirs::kernel", "cpu", sevens, lib=THEIRS)
    for op in both(ops, "kernel"):
        assert op(X).tolist() == [7, 7, 7]


def test_kernels_for_other_layouts(ops):
    THEIRS.impl("others", lambda x: 7 * x.to_dense(), "SparseCPU")
    THEIRS.impl("others", lambda x: 7 * x.unbind()[0], "NestedTensorCPU")
    assert ops.others(X.to_sparse()).tolist() == [7, 7]
    assert ops.others(torch.nested.nested_tensor([X])).tolist() == [7, 7]
    assert ops.others(X).tolist() == [2, 2]


def test_fake_and_meta_kernels(ops):
    torch.library.register_fake("theirs::fake", sevens, lib=THEIRS)
    THEIRS.impl("meta", sevens, "Meta")
    for op in both(ops, "fake") + both(ops, "meta"):
        assert op(X.to("meta")).shape == (3,)
    with FakeTensorMode():
        assert [op(torch.ones(2)).shape for op in both(ops, "fake")] == [(3,), (3,)]


def test_a_vmap_rule(ops):
    torch.library.register_vmap("theirs::vmap", lambda _, dims, x: (7 * x, dims[0]), lib=THEIRS)
    for op in both(ops, "vmap"):
        assert torch.vmap(op)(X[None]).tolist() == [[7, 7]]


def test_a_gradient(ops):
    torch.library.register_autograd("theirs::autograd", lambda _, d_y: 7 * d_y, lib=THEIRS)
    for op in both(ops, "autograd"):
        x = X.clone().requires_grad_()
        assert torch.autograd.grad(op(x).sum(), x)[0].tolist() == [7, 7]
        assert op(X).tolist() == [2, 2]


def test_an_autograd_kernel_runs_even_with_no_gradient_wanted(ops):
    THEIRS.impl("autograd_key", sevens, "Autograd")
    for op in both(ops, "autograd_key"):
        with torch.no_grad():
            assert op(X).tolist() == [7, 7, 7]


def test_autocast_rules(ops):
    torch.library.register_autocast("theirs::autocast", "cpu", torch.bfloat16, lib=THEIRS)
    THEIRS.impl("autocast_key", sevens, "AutocastCPU")
    with torch.autocast("cpu"):
        assert ops.autocast(X).dtype == torch.bfloat16
        assert [op(X).tolist() for op in both(ops, "autocast_key")] == [[7, 7, 7]] * 2


def test_ours_return_when_theirs_are_removed(ops):
    with torch.library._scoped_library("theirs", "FRAGMENT") as passing:
        passing.impl("removed", sevens, "CPU")
        passing.impl("removed", sevens, "AutogradCPU")
        torch.library.register_fake("theirs::removed", sevens, lib=passing)
        assert ops.removed(X).shape == (3,)
    assert ops.removed(X).shape == ops.removed(X.to("meta")).shape == (2,)
    with pytest.raises(RuntimeError, match="removed has no gradient"):
        ops.removed(X.clone().requires_grad_()).sum().backward()


def test_modes_subclasses_and_the_profiler_see_the_operator(ops):
    seen = []

    class Mode(TorchDispatchMode):
        def __torch_dispatch__(self, function, _, arguments, named=None):
            seen.append(function)
            return function(*arguments)

    class Subclass(torch.Tensor):
        __torch_function__ = torch._C._disabled_torch_function_impl

        @classmethod
        def __torch_dispatch__(cls, *_):
            raise NotImplementedError

    with Mode():
        ops.plain(X)
    assert seen == [torch.ops.theirs.plain.default]
    torch.library.register_torch_dispatch("theirs::plain", Subclass, lambda *_: 7 * X, lib=THEIRS)
    wrapped = torch.Tensor._make_wrapper_subclass(Subclass, (2,))
    assert ops.plain(wrapped).tolist() == [7, 7]
    with torch.autograd.profiler.profile() as profile:
        ops.plain(X)
    assert [e.name for e in profile.function_events if "theirs" in e.name] == ["theirs::plain"]
    assert not hasattr(torch.ops.theirs, "_plain")


def test_only_a_call_that_needs_a_gradient_comes_back_to_python(ops):
    def files(x):
        entered = set()
        sys.setprofile(lambda frame, *_: entered.add(frame.f_code.co_filename.rpartition("/")[2]))
        try:
            ops.plain(x)
        finally:
            sys.setprofile(None)
        return entered

    weight = X.clone().requires_grad_()
    assert "_autograd.py" in files(weight)
    assert "_autograd.py" not in files(X)
    with torch.no_grad():
        assert "_autograd.py" not in files(weight)
        with forward_ad.dual_level(), pytest.raises(RuntimeError, match="plain has no gradient"):
            ops.plain(forward_ad.make_dual(X, X))


def test_a_stored_library_obeys_them_and_keeps_its_second_names():
    source = """
        import sys, torch, opwright.torch
        ops = opwright.torch.load(sys.argv[1])
        x, picked = torch.ones(1, 2), torch.tensor([1])
        second = torch.ops.frozen._shift
        print(second(x, picked).tolist(), second(x.to("meta"), picked.to("meta")).shape)
        torch.library.register_kernel("frozen::shift", "cpu", lambda x, *_: 7 * x)
        print(ops.shift(x, picked).tolist(), second(x, picked).tolist())
    """
    printed = python(source, ROOT / "tests/fixtures/format1/libfrozen.so")
    assert printed == "[[2.0]] torch.Size([1, 1])\n[[7.0, 7.0]] [[7.0, 7.0]]\n"
