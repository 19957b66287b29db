"""PyTorch's tracers: opcheck, torch.compile, torch.export and TorchScript."""

import pytest
import torch
from support import python
from torch._dynamo.testing import CompileCounterWithBackend
from torch.testing import assert_close
from torch_models import Calls

import opwright.torch


@pytest.fixture
def ops(notation):
    torch.compiler.reset()
    return opwright.torch.load(notation)


def leaf(*shape, dtype=torch.float32):
    return (torch.rand(shape, dtype=dtype) / 2).requires_grad_()


OPCHECKS = {
    "affine": lambda: (leaf(3, 4).T, None, leaf(3)),
    "affine_grad": lambda: (torch.ones(2, 3), torch.ones(2, 3), None, torch.ones(3), 2.0),
    "gate": lambda: (torch.randn(2, 6),),
    "pool": lambda: (torch.randn(2, 9), 3, 2, [1, 0]),
    "axpy": lambda: (torch.randn(4), torch.randn(4)),
    "swap": lambda: (torch.randn(4), torch.randn(4)),
    "step": lambda: ([torch.randn(2, 3), torch.randn(())], [torch.randn(2, 3), torch.ones(())], []),
    "gather": lambda: (torch.randn(4, 2), torch.tensor([3, 1, 1])),
    "positives": lambda: (torch.randn(9),),
    "echo": lambda: (torch.zeros(()), 1, 2.0, False, "é", "sum", [4], [0.5], 7),
    "moments": lambda: (leaf(2, 3, dtype=torch.float64), torch.zeros((), dtype=torch.float64)),
    "concat": lambda: ([leaf(2, 3), leaf(2, 1)], 1),
    "split": lambda: (leaf(2, 3), [1, 2], -1),
    "product": lambda: (leaf(2, 1), leaf(3)),
    "lookup": lambda: (torch.tensor([0]), torch.ones(2, dtype=torch.float64), torch.int32),
    "identity": lambda: ([torch.ones(2), torch.tensor(3)], "t[i]"),
    "vector_bytes": lambda: ([2, 3],),
}


@pytest.mark.parametrize("name", OPCHECKS)
def test_opcheck(ops, name):
    outcome = torch.library.opcheck(getattr(torch.ops.notation, name).default, OPCHECKS[name]())
    assert set(outcome.values()) == {"SUCCESS"}


def test_inductor_trains_every_shape_with_one_graph(ops):
    def step(x, bias):
        return ops.affine(x.sin().T, None, bias, gain=2.0).square().sum()

    counter = CompileCounterWithBackend("inductor")
    compiled = torch.compile(step, fullgraph=True, dynamic=True, backend=counter)
    for shape in ((4, 3), (5, 9), (17, 2)):
        given = leaf(*shape), leaf(shape[0])
        assert_close(*(torch.autograd.grad(f(*given), given) for f in (compiled, step)))
    assert counter.frame_count == 1


def test_formulas_mut_and_chosen_sizes_stay_symbolic(ops):
    def step(x, total, width):
        pooled = ops.pool(ops.gate(x), width, 2, [1, width])
        ops.axpy(total[1:], pooled.sum(1)[1:])
        return pooled, ops.positives(pooled.flatten())[1] * 2

    counter = CompileCounterWithBackend("inductor")
    compiled = torch.compile(step, fullgraph=True, dynamic=True, backend=counter)
    for rows, length, width in ((5, 16, 3), (7, 22, 2), (4, 30, 5)):
        x, ours, theirs = torch.randn(rows, length), torch.zeros(rows), torch.zeros(rows)
        assert_close(compiled(x, ours, width), step(x, theirs, width))
        assert_close(ours, theirs)
    assert counter.frame_count == 1


VIEWS = {
    "columns": lambda x: (x[:, :3], x[:, 3:]),
    "rows": lambda x: (x[1], x[3]),
    "two tensors": lambda x: (x[1:], (x + 50)[:3]),
}


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("views", VIEWS)
def test_inductor_writes_mut_views_where_they_lie(ops, views, dynamic):
    def step(p, q):
        ops.swap(p, q)
        ops.axpy(q, p)

    compiled = torch.compile(step, fullgraph=True, dynamic=dynamic)
    ours, theirs = (VIEWS[views](torch.arange(24.0).view(4, 6)) for _ in range(2))
    compiled(*ours)
    step(*theirs)
    assert_close([view._base for view in ours], [view._base for view in theirs])


@pytest.mark.parametrize("dynamic", [False, True])
def test_a_later_call_may_overlap_in_another_way(ops, dynamic):
    def step(p, q):
        ops.axpy(p, q)
        ops.axpy(p, q)

    compiled = torch.compile(step, fullgraph=True, dynamic=dynamic)
    for p, q in ((0, 2), (4, 5), (0, 12), (13, 1)):
        ours, theirs = torch.arange(24.0), torch.arange(24.0)
        compiled(ours[p : p + 8 : 2], ours[q : q + 8 : 2])
        step(theirs[p : p + 8 : 2], theirs[q : q + 8 : 2])
        assert_close(ours, theirs)


def test_mut_arguments_that_overlap_later_are_refused(ops):
    counter = CompileCounterWithBackend("aot_eager")
    compiled = torch.compile(lambda p, q: ops.swap(p, q), fullgraph=True, backend=counter)
    x = torch.arange(8.0)
    compiled(torch.ones(4), torch.ones(4))
    compiled(x[4:], x[:4])
    assert counter.frame_count == 1
    with pytest.raises(RuntimeError, match="both written in place, but they overlap"):
        compiled(x[:4], x[2:6])
    assert x.tolist() == [4, 5, 6, 7, 0, 1, 2, 3]


def test_an_operator_compiles_by_itself(ops):
    x = torch.randn(2, 4)
    assert_close(torch.compile(ops.gate, fullgraph=True, backend="aot_eager")(x), ops.gate(x))
    torch.compile(ops.axpy, fullgraph=True, backend="aot_eager")(x, x.clone(), -1.0)
    assert not x.any()


def test_compiled_calls_are_refused_with_values(ops):
    compiled = torch.compile(
        lambda x: ops.gate(x), fullgraph=True, dynamic=True, backend="aot_eager"
    )
    with pytest.raises(Exception, match="no size D makes 2 \\* D equal 5"):
        compiled(torch.ones(3, 5))
    compiled(torch.ones(3, 4))
    with pytest.raises(Exception, match="no size D makes 2 \\* D equal 7"):
        compiled(torch.ones(3, 7))


def test_a_missing_gradient_compiles_and_raises_when_asked(ops):
    def both(x):
        return x * 2, ops.gate(x)

    compiled, x = torch.compile(both, fullgraph=True, backend="aot_eager"), leaf(4)
    compiled(x)[0].sum().backward()
    assert x.grad.tolist() == [2] * 4
    with pytest.raises(RuntimeError, match="gate has no gradient"):
        compiled(x)[1].sum().backward()


def test_compiled_partial_gradients(ops):
    compiled = torch.compile(lambda *a: ops.moments(*a, True), fullgraph=True, backend="aot_eager")
    x, shift = leaf(2, 3, dtype=torch.float64), leaf(dtype=torch.float64)
    assert_close(torch.autograd.grad(compiled(x, shift.detach())[0].sum(), x)[0], 2 * x)
    with pytest.raises(RuntimeError, match="no gradient through total"):
        compiled(x, shift.detach())[2].sum().backward()
    with pytest.raises(RuntimeError, match="no gradient for shift"):
        compiled(x, shift)[0].sum().backward()


@pytest.mark.parametrize("strict", [False, True])
def test_a_model_exported_without_grad_still_trains(ops, strict):
    with torch.no_grad():
        program = torch.export.export(
            Calls(lambda x: ops.affine(x, gain=3.0)),
            (torch.ones(2, 4),),
            dynamic_shapes=({0: torch.export.Dim("batch")},),
            strict=strict,
        )
    x = leaf(5, 4)
    program.module()(x).sum().backward()
    assert x.grad.unique().tolist() == [3]


def test_saved_models_need_only_the_library(ops, notation, tmp_path):
    model, example = Calls(lambda x: ops.pool(ops.gate(x), 2)), (torch.ones(2, 6),)
    dynamic = ({0: torch.export.Dim("batch")},)
    torch.export.save(
        torch.export.export(model, example, dynamic_shapes=dynamic), tmp_path / "m.pt2"
    )
    traced = torch.jit._trace.trace(model, example)
    assert "notation::pool" in str(traced.graph)
    traced.save(tmp_path / "m.pt")
    source = """
        import sys, torch
        torch.ops.load_library(sys.argv[1])
        for model in torch.export.load("m.pt2").module(), torch.jit._serialization.load("m.pt"):
            print(model(torch.ones(5, 6)).sum().item())
    """
    assert python(source, notation, cwd=tmp_path) == "20.0\n20.0\n"


def test_variadic_and_broadcast_shapes_stay_symbolic(ops):
    def step(x, w):
        low, high = ops.split(ops.product(x, w), [1, x.shape[0] - 1])
        return ops.concat([high, x, low]).square().sum()

    counter = CompileCounterWithBackend("aot_eager")
    compiled = torch.compile(step, fullgraph=True, dynamic=True, backend=counter)
    for rows, columns in ((4, 3), (5, 9)):
        given = leaf(rows, columns), leaf(columns)
        assert_close(*(torch.autograd.grad(f(*given), given) for f in (compiled, step)))
    assert counter.frame_count == 1
