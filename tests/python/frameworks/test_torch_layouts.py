"""Views and orders in memory in PyTorch: what is kept, and what is not copied."""

import itertools

import pytest
import torch
from support import build, write
from torch._dynamo.testing import CompileCounterWithBackend
from torch._inductor.utils import run_and_get_code
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.testing import assert_close
from torch_models import Calls

import opwright.torch

DEFINITIONS = """
    library: layouts
    ops:
      times:
        inputs: {x: "broadcast f32[*S]", w: "broadcast f32[*S]"}
        outputs: {y: "f32[*S]"}
        batch: S
        grad: times_grad
      times_grad:
        inputs: {d_y: "f32[*S]", x: "broadcast f32[*S]", w: "broadcast f32[*S]"}
        outputs: {d_x: "f32[*S]", d_w: "f32[*S]"}
        batch: S
      put:
        inputs: {k: "mut strided f32[N, D]", v: "mut strided f32[N, D]?", row: "f32[D]"}
        outputs: {address: "i64[]"}
      put_many:
        inputs: {k: "mut f32[N]"}
        outputs: {copies: "f32[N] for i < 2"}
      scaled:
        inputs: {x: "f32[D]", cache: "strided f32[N, D]"}
        outputs: {y: "f32[D]"}
        grad: scaled_grad
      scaled_grad:
        inputs: {d_y: "strided f32[D]", cache: "strided f32[N, D]"}
        outputs: {d_x: "f32[D]"}
"""
EACH = "for (int64_t i = ctx->begin; i < ctx->end; i++)"
COLUMNS = "for (int64_t i = 0; i < a->D; i++)"
KERNELS = {
    "times": EACH + " a->y[i] = a->x[i] * a->w[i];",
    "times_grad": EACH + " a->d_x[i] = a->d_y[i] * a->w[i], a->d_w[i] = a->d_y[i] * a->x[i];",
    "put": COLUMNS + " { a->k[a->k_stride[0] + i * a->k_stride[1]] += a->row[i];"
    " if (a->v) a->v[i * a->v_stride[1]] -= a->row[i]; } *a->address = (intptr_t)a->k;",
    "put_many": "for (int64_t i = 0; i < a->N; i++) a->copies[0][i] = a->copies[1][i] = a->k[i]++;",
    "scaled": COLUMNS + " a->y[i] = a->x[i] * a->cache[i * a->cache_stride[1]];",
    "scaled_grad": COLUMNS
    + " a->d_x[i] = a->d_y[i * a->d_y_stride[0]] * a->cache[i * a->cache_stride[1]];",
}


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    kernel = '#include "{0}.h"\nOPW_KERNEL({0}) {{ {1} return OPW_OK; }}\n'
    files = {f"kernels/{name}.c": kernel.format(name, body) for name, body in KERNELS.items()}
    return build(write(tmp_path_factory.mktemp("layouts"), {"ops.yaml": DEFINITIONS, **files}))


@pytest.fixture
def ops(library):
    torch.compiler.reset()
    return opwright.torch.load(library)


def channels_last(*shape):
    return torch.randn(shape).contiguous(memory_format=torch.channels_last)


def test_fake_strides_are_the_real_ones(ops):
    orders = itertools.permutations(range(3))
    shapes = (2, 3, 4), (2, 1, 4), (1, 1, 3)
    dense = [torch.ones(s).permute(order) for order, s in itertools.product(orders, shapes)]
    for x in dense + [x[:, ::2] for x in dense] + [x[:1].expand(x.shape) for x in dense]:
        for given in (x, x.contiguous()), (x.contiguous(), x), (x[0], x), (x[:, :1], x):
            real = ops.times(*given)
            meta = (torch.empty_strided(t.shape, t.stride(), device="meta") for t in given)
            assert ops.times(*meta).stride() == real.stride()
    empty = torch.ones(2, 0, 3).permute(2, 1, 0)
    with FakeTensorMode() as mode:
        assert ops.times(*[mode.from_tensor(empty)] * 2).is_contiguous()


def test_channels_last_passes_opcheck(ops):
    given = channels_last(2, 3, 4, 5).requires_grad_(), torch.randn(3, 1, 1, requires_grad=True)
    assert ops.times(*given).stride() == given[0].stride()
    assert set(torch.library.opcheck(torch.ops.layouts.times.default, given).values()) == {
        "SUCCESS"
    }


def test_channels_last_survives_one_compiled_graph_both_ways(ops):
    counter = CompileCounterWithBackend("inductor")
    compiled = torch.compile(lambda x, w: ops.times(x, w), dynamic=True, backend=counter)
    for shape in (2, 3, 4, 5), (3, 7, 2, 6):
        x, w = (channels_last(*shape).requires_grad_() for _ in range(2))
        y, d_y = compiled(x, w), channels_last(*shape)
        (d_x,) = torch.autograd.grad(y, x, d_y)
        assert_close((y, d_x), (x * w, d_y * w), check_stride=True)
    assert counter.frame_count == 1


def test_a_graph_for_gaps_does_not_serve_a_dense_input(ops):
    def stride(x):
        return ops.times(x, x).stride()

    compiled = torch.compile(stride, dynamic=True, fullgraph=True, backend="eager")
    for x in torch.ones(5, 9)[:, :3].T, torch.ones(5, 3).T:
        assert compiled(x) == stride(x)


def test_export_keeps_the_order_and_leaves_sizes_free(ops):
    sizes = {axis: torch.export.Dim(f"n{axis}", min=2) for axis in range(4)}
    program = torch.export.export(
        Calls(lambda x: ops.times(x, x).permute(0, 2, 3, 1).view(-1)),
        (channels_last(2, 3, 4, 5),),
        dynamic_shapes=(sizes,),
    )
    x = channels_last(3, 2, 7, 4)
    assert_close(program.module()(x), (x * x).permute(0, 2, 3, 1).flatten())


def test_the_order_is_kept_beside_a_size_that_depends_on_data(ops):
    def picked(x):
        rows = x[x[:, 0] > 0].T
        return ops.times(rows, rows).T.view(-1)

    x = torch.randn(9, 3)
    assert_close(torch.export.export(Calls(picked), (x,)).module()(x), picked(x))


def cache():
    return torch.arange(3.0 * 4 * 2 * 5).view(3, 4, 2, 5)


# What the compiled function is given, and how it takes k and v from that.
CACHES = {
    "whole": (lambda c: c, lambda c: (c[1, :, 0], c[1, :, 1])),
    "first": (lambda c: c[0, :, 0], lambda k: (k, None)),
    "second": (lambda c: c[0, :, 1], lambda k: (k, None)),
    "layer": (lambda c: c[2], lambda kv: (kv[:, 1], kv[:, 0])),
    "rows of a layer": (lambda c: c[2, :, 1], lambda k: (k[1:], None)),
}


@pytest.mark.parametrize(
    ("name", "dynamic"), [*((name, False) for name in CACHES), ("layer", True), ("second", True)]
)
def test_inductor_writes_a_cache_where_it_lies(ops, name, dynamic):
    part, views = CACHES[name]

    def step(given, row):
        ops.put(*views(given), row)
        return ops.put(*views(given), row)

    ours, theirs, row = cache(), cache(), torch.ones(5)
    assert step(part(theirs), row) == views(part(theirs))[0].data_ptr()
    with torch.inference_mode(name == "layer" and not dynamic):
        compiled = torch.compile(step, fullgraph=True, dynamic=dynamic)
        address, (code,) = run_and_get_code(compiled, part(ours), row)
    assert address == views(part(ours))[0].data_ptr()
    assert "cpp_fused" not in code
    assert_close(ours, theirs)


@pytest.mark.parametrize(
    ("backend", "dynamic"), [("inductor", False), ("inductor", True), ("aot_eager", False)]
)
def test_a_cache_whose_old_value_is_wanted_is_still_right(ops, backend, dynamic):
    def step(kv, row):
        old = kv.clone()
        ops.put(kv[:, 1], kv[:, 0], row)
        ops.put(kv[1:, 0], None, row)
        return kv - old

    counter = CompileCounterWithBackend(backend)
    compiled = torch.compile(step, fullgraph=True, backend=counter, dynamic=dynamic)
    ours, theirs = cache(), cache()
    for layer in 0, 2, 1:
        assert_close(*(f(c[layer], torch.ones(5)) for f, c in ((compiled, ours), (step, theirs))))
    assert_close(ours, theirs)
    assert counter.frame_count == 2  # the first layer, and all the others


def test_parts_of_one_cache_may_be_separate_inputs(ops):
    compiled = torch.compile(lambda k, v, row: ops.put(k, v, row), fullgraph=True)
    ours, theirs = cache(), cache()
    for views in (lambda c: (c[1, :, 0], c[2, :, 1])), (lambda c: (c[1, :, 0], c[1, :, 1])):
        compiled(*views(ours), torch.ones(5))
        ops.put(*views(theirs), torch.ones(5))
        assert_close(ours, theirs)


def test_a_mut_input_compiles_beside_a_list_of_outputs(ops):
    k = torch.zeros(2)
    copies = torch.compile(lambda k: ops.put_many(k), fullgraph=True, backend="aot_eager")(k)
    assert [t.tolist() for t in (k, *copies)] == [[1, 1], [0, 0], [0, 0]]


def test_autograd_gives_the_gradient_operator_the_views_themselves(ops):
    seen = []
    with torch.library._scoped_library("layouts", "FRAGMENT") as spy:
        spy.impl("scaled_grad", lambda *given: seen.extend(given) or torch.ones(5), "AutogradCPU")
        x, k = torch.ones(5, requires_grad=True), cache().requires_grad_()[1, :, 1]
        torch.autograd.grad(ops.scaled(x, k).sum(), x)
    d_y, saved = seen
    assert (d_y.stride(), saved.data_ptr(), saved.stride()) == ((0,), k.data_ptr(), k.stride())
    assert_close(torch.autograd.grad(ops.scaled(x, k).sum(), x)[0], k[0])
    with pytest.raises(RuntimeError, match="no gradient for cache"):
        ops.scaled(x, k).sum().backward()
