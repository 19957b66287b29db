"""What the conformance suite does not ask of Gaudi's glue: names, parameters and gradients."""

import sys

import pytest
from hosts.gaudi_glue import LOOSE, PLAIN, RICH, gen
from hosts.vendors import PROJECTS
from support import build, python, run, write

from hosts import gaudi_glue, in_gaudi

PRELUDE = """
import ctypes, struct, sys
import opwright.torch, pytest, torch
from torch import bfloat16, float16, int32, int64, zeros

torch.ops.load_library(sys.argv[1])
own = opwright.torch.load(sys.argv[2])
current, legacy = torch.ops.current, torch.ops.legacy
launched = ctypes.CDLL(sys.argv[1]).launched
launched.restype = ctypes.c_char_p

# There are no HPU tensors here, so those on the CPU are sent to the HPU's kernels.
for name in torch._C._dispatch_get_all_op_names():
    library, _, op = name.partition("::")
    on_hpu = torch._C._dispatch_has_kernel_for_dispatch_key(name, "HPU")
    if library == "custom_op" and on_hpu:
        kernel = getattr(getattr(torch.ops, library), op).default._op_dk
        torch.library.impl(name, "CPU", lambda *a, k=kernel: k(torch._C.DispatchKey.HPU, *a))

def described(results):
    results = results if isinstance(results, tuple) else [results]
    return [r if r is None else (r.dtype, r.shape) for r in results]

def on_meta(arguments):
    return [a.to("meta") if torch.is_tensor(a) else a for a in arguments]

def agrees(api, op, arguments, guid, params):
    expected = described(getattr(own, op)(*arguments))
    assert described(getattr(api, op)(*on_meta(arguments))) == expected, guid
    assert described(getattr(api, op)(*arguments)) == expected, guid
    assert launched().decode() == f"{guid} {params.hex()}", launched()

def refuses(api, op, arguments):
    with pytest.raises(RuntimeError, match=op) as wanted:
        getattr(own, op)(*arguments)
    for given in arguments, on_meta(arguments):
        with pytest.raises(RuntimeError) as got:
            getattr(api, op)(*given)
        assert str(got.value) == f"{api.name}::{wanted.value}", (got.value, wanted.value)
"""


@pytest.fixture(scope="module")
def libraries(tmp_path_factory):
    tmp_path = tmp_path_factory.mktemp("gaudi")
    kernels = {
        f"kernels/{op}.c": f'#include "{op}.h"\nOPW_KERNEL({op}) {{ return OPW_OK; }}\n'
        for op in ("norm", "scatter_grad", "cast", "bump", "pad")
    }
    own = build(
        write(tmp_path / "own", {"ops.yaml": f"library: own\nops:{PLAIN}{RICH}", **kernels})
    )
    return gaudi_glue.library(), own


def test_the_glue_agrees_with_a_built_library(libraries):
    checks = """
for api, device in (current, "gaudi2"), (legacy, "gaudi"):
    for name, dtype in ("f32", torch.float32), ("bf16", bfloat16), ("f16", float16):
        x, weight = zeros(2, 3, 7, dtype=dtype), zeros(7, dtype=dtype)
        guid = f"norm_fwd_{name}_{device}"
        agrees(api, "norm", [x, weight], guid, struct.pack("fii", 1e-6, 1, 0))
        agrees(api, "norm", [x, weight, 0.25, 2, True], guid, struct.pack("fii", 0.25, 2, 1))
    refuses(api, "norm", [zeros(2, 7), zeros(6)])
    with pytest.raises(RuntimeError, match="step does not fit in 32 bits"):
        api.norm(zeros(7), zeros(7), step=2**31)
    for eps in 1e39, 1e-46:
        with pytest.raises(RuntimeError, match="eps does not fit in 32 bits"):
            api.norm(zeros(7), zeros(7), eps)

    for name, dtype in ("i32", int32), ("i64", int64):
        table, seen = zeros(5, 4, dtype=bfloat16), zeros(5, dtype=int32)
        arguments = [table, zeros(3, dtype=dtype), seen]
        agrees(api, "scatter_grad", arguments, f"scatter_grad_bwd_bf16_{name}_{device}", bytes(4))
        assert (table == 2).all() and (seen == 3).all()
        assert (api.scatter_grad(*arguments) == 1).all()
    x = zeros(3)
    agrees(api, "bump", [x], f"bump_fwd_f32_{device}", bytes(4))
    assert (x == 1).all()
    agrees(api, "cast", [x], f"cast_fwd_f32_i8_{device}", bytes(4))
    agrees(api, "cast", [x, torch.float32], f"cast_fwd_f32_f32_{device}", bytes(4))
    refuses(api, "cast", [x, int32])

    # A kernel's own operator must not run on another kernel's types.
    for device in "cpu", "meta":
        kernel = getattr(torch.ops.custom_op, f"{api.name}_norm_bf16")
        with pytest.raises(RuntimeError, match="norm_bf16.*other types"):
            kernel(zeros(7, device=device), zeros(7, device=device))

def padding(sides, mode, gains, tag, *optional):
    room = gains + [0] * (8 - len(gains))
    return struct.pack("4i8fi32s5i", *sides, 2, mode, *room, len(gains), tag, *optional)

guid = "pad_fwd_f32_gaudi2"
agrees(current, "pad", [x, None], guid, padding([1, 2], 1, [0.5], b"hi", 0, 0, 0, 0, 0))
agrees(current, "pad", [x, x, [4, -1], "wrap", [1.0] * 8, "t" * 31, -9, "down"], guid,
       padding([4, -1], 2, [1] * 8, b"t" * 31, -9, 1, 1, 1, 1))
refuses(current, "pad", [x, x, [-2, -2]])
with pytest.raises(RuntimeError, match="gains has more than 8 items"):
    current.pad(x, None, gains=[1.0] * 9)
with pytest.raises(RuntimeError, match="tag has more than 31 bytes"):
    current.pad(x, None, tag="t" * 32)
with pytest.raises(RuntimeError, match="tag holds a NUL character"):
    current.pad(x, None, tag="a\\0b")
with pytest.raises(RuntimeError, match="loose: there is no shape rule"):
    current.loose(x, 1, [2], 3, 4, 5, 6)
with pytest.raises(RuntimeError, match="guarded: the checks of is_sorted are not written"):
    current.guarded(x)
"""
    python(PRELUDE + checks, *libraries)


def test_gradients_values_and_compiled_graphs(libraries):
    checks = """
from torch._dynamo.backends.common import aot_autograd

def affine(x, scale=None, bias=None, gate=None, gain=1.0, power=None, more=False, floor=None):
    y = gain * x * (1 if scale is None else scale) + (0 if bias is None else bias)
    return y, 2 * y if more else zeros(0), x + 1

def affine_grad(d_twice, y, scale, d_y, x, power=7, extra=5, floor=3, *, gain):
    assert floor == -torch.inf
    seen.append((power, extra, y.tolist()))
    d = d_y + (0 if d_twice is None else 2 * d_twice)
    return d, d * gain * x if gain > 0 else zeros(0), d * gain * (1 if scale is None else scale)

seen = []
kernels = torch.library.Library("custom_op", "IMPL")
for kernel in affine, affine_grad:
    kernels.impl(f"current_{kernel.__name__}_f32", kernel, "CPU", allow_override=True)

def leaves(*values):
    return [torch.tensor(value, requires_grad=True) for value in values]

def raises(why, job, *arguments):
    with pytest.raises(RuntimeError, match=why):
        job(*arguments)

grad = torch.autograd.grad
x, scale, bias = inputs = leaves([1.0, 2.0], [3.0, 5.0], [7.0])
for loss in (
    lambda f: f(x, scale, bias, gain=2.0)[0].square().sum(),
    lambda f: f(x, scale, bias, more=True, power=3)[1].square().sum(),
    lambda f: f(x, None, bias)[0].square().sum() + scale.sum(),
):
    torch.testing.assert_close(grad(loss(current.affine), inputs), grad(loss(affine), inputs))
assert seen == [(7, 5, [13, 27]), (3, 5, [10, 17]), (7, 5, [8, 9])], seen

gate, = leaves([1.0, 1.0])
assert grad(current.affine(x, gate=gate)[0].sum(), x)[0].tolist() == [1, 1]
raises("no gradient for gate", grad, current.affine(x, gate=gate)[0].sum(), gate)
raises("no gradient for scale", grad, current.affine(x, scale, gain=-1)[0].sum(), scale)
raises("no gradient through spare", grad, current.affine(x)[2].sum(), x)
first, = grad(current.affine(x, scale)[0].sum(), x, create_graph=True)
raises("affine_grad has no gradient", grad, first.sum(), scale)
raises("lonely_grad is not loaded", grad, current.lonely(x).sum(), x)
for api in current, legacy:
    raises("norm has no gradient; add grad: auto", grad, api.norm(x, scale)[0].sum(), x)
    api.bump(written := x * 2)
    raises("bump has no gradient", grad, written.sum(), x)
with torch.autograd.forward_ad.dual_level():
    raises("jvp", current.affine, torch.autograd.forward_ad.make_dual(zeros(2), zeros(2)))

# The bridge compiles the operators of one namespace, and finds each by its name.
called = []
def record(graph, _):
    called.extend(str(n.target) for n in graph.graph.nodes if "current" in str(n.target))
    return graph
backend = aot_autograd(fw_compiler=record)
compiled = torch.compile(lambda x, s: current.affine(x, s)[0], backend=backend, fullgraph=True)
assert grad(compiled(x, scale).sum(), x)[0].tolist() == [3, 5]
assert called == [f"custom_op.current_{op}_f32.default" for op in ("affine", "affine_grad")]

def pick(at, lengths, top):
    return current.pick(at, lengths, top)

def ints(*values):
    return torch.tensor(values, dtype=int32)

for call in pick, torch.compile(pick, backend=backend, fullgraph=True, dynamic=False):
    assert call(ints(0, 3), ints(2, 0).long(), 2).tolist() == [1, 1]
    raises(r"at.1. is 4, but must be in 0..4", call, ints(0, 4), ints(2, 0).long(), 2)
    raises(r"at.1. is 1, after 2", call, ints(2, 1), ints(2, 0).long(), 2)
    raises("sums to 1, but must sum to K; here K = 2", call, ints(0, 3), ints(1, 0).long(), 2)
    raises(r"y.0. is 1, but must be in 0..top", call, ints(0, 3), None, 1)
"""
    python(PRELUDE + checks, *libraries)


@pytest.mark.parametrize("project", PROJECTS)
def test_what_the_conformance_suite_leaves_out_is_refused_by_name(tmp_path, project):
    refusals = gaudi_glue.generate_project(tmp_path, project)
    assert refusals.keys() == in_gaudi.CANNOT_TAKE[project].keys()
    for op, why in in_gaudi.CANNOT_TAKE[project].items():
        assert f"Gaudi cannot take {op}: {why}" in refusals[op]


def test_8_bit_reals_on_each_device(tmp_path):
    only = one_op('x: "f8e4m3[N]"')
    assert (
        "'x' is f8e4m3, which only gaudi2 and" in gen(tmp_path, only, unit="gaudi", status=1).stderr
    )
    assert "ends at 240" in gen(tmp_path, only, library="second").stderr
    assert not gen(tmp_path, only, library="third", unit="gaudi3").stderr
    some = one_op('x: "T[N]"') + "    types: {T: [f32, f8e5m2]}\n"
    assert "has no f8e5m2" in gen(tmp_path, some, unit="gaudi").stderr
    assert "f8e5m2" not in (tmp_path / "mine/kernels/f.c").read_text()


def one_op(inputs='x: "f32[N]"', attrs="", outputs='y: "f32[N]"'):
    return f"\n  f:\n    inputs: {{{inputs}}}\n    attrs: {{{attrs}}}\n    outputs: {{{outputs}}}\n"


@pytest.mark.parametrize(
    ("ops", "why"),
    [
        (one_op('x: "f32[N]", b: "f32[N]?"'), "'b' is optional"),
        (one_op(attrs='k: "int?"'), "'k' is optional"),
        (one_op(attrs='k: "int[]"'), "'k' is a list"),
        (one_op(attrs="k: str"), "'k' is a string"),
        (one_op(attrs='k: "enum(a, b)"'), "'k' is an enum"),
    ],
)
def test_only_the_legacy_api_refuses(tmp_path, ops, why):
    said = gen(tmp_path, ops, "--legacy", status=1).stderr
    assert f"the legacy API cannot take f: {why}" in said
    assert not (tmp_path / "mine").exists()
    gen(tmp_path, ops)


@pytest.mark.parametrize("flags", [[], ["--legacy"]])
@pytest.mark.parametrize(
    ("ops", "why"),
    [
        (one_op('x: "f32[N] for i < M"'), "'x' is a list of tensors"),
        (one_op(outputs='y: "f32[K <= N]"'), "'y' has a shape that depends on values"),
        (one_op('x: "f32[N]", b: "mut f32[N]?"'), "'b' is both optional and written in place"),
        (one_op(attrs="k: tensor"), "'k' is of type tensor"),
        (one_op() + "    stateful: true\n", "it is stateful"),
        (one_op("", "N: int"), "its first argument must be a tensor"),
    ],
)
def test_gaudi_refuses(tmp_path, ops, why, flags):
    said = gen(tmp_path, ops, *flags, status=1).stderr
    assert f"cannot take f: {why}" in said
    assert "-op" not in said
    assert "--legacy" not in said  # leaving it out would not help
    assert not (tmp_path / "mine").exists()


def test_one_refusal_among_several_says_to_pick(tmp_path):
    said = gen(tmp_path, PLAIN + one_op(attrs="k: tensor"), status=1).stderr
    assert said.startswith("mine.yaml:")
    assert "cannot take f" in said
    assert "with -op" in said
    assert not (tmp_path / "mine").exists()
    gen(tmp_path, PLAIN + one_op(attrs="k: tensor"), "-op", "cast")
    assert [path.name for path in tmp_path.glob("mine/glue/*")] == ["cast.cpp"]


def test_what_is_left_to_do_is_said(tmp_path):
    assert "loose has no shape rule for y" in gen(tmp_path, LOOSE).stderr
    project = tmp_path / "mine"
    assert "There is no shape rule for y" in (project / "glue/loose.cpp").read_text()
    run("cc", "-fsyntax-only", "-xc", project / "kernels/loose_params.h")
    said = run("cc", "-fsyntax-only", project / "kernels/loose.c", status=1).stderr
    assert "the kernel of loose is not written yet" in said
    assert "loose_fwd_f32_gaudi2" in (project / "kernels/loose.c").read_text()
    said = run(sys.executable, "setup.py", "build_ext", cwd=project, status=1).stderr
    assert said.splitlines()[-1].startswith("Install Intel Gaudi's PyTorch bridge")


def test_adding_keeps_edits(tmp_path):
    gen(tmp_path, PLAIN, "-op", "norm")
    edits = {"kernels/norm.c": "/* mine */\n", "setup.py": "# mine\n"}
    project = write(tmp_path / "mine", edits)
    gen(tmp_path, PLAIN, "-op", "cast", status=1)
    gen(tmp_path, PLAIN.replace("step: int = 1", "step: int = 1, more: int = 0"), "-m", "1")
    assert (project / "glue/cast.cpp").exists()
    assert "int more;" in (project / "kernels/norm_params.h").read_text()
    assert {name: (project / name).read_text() for name in edits} == edits
