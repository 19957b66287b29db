"""`autocast:` in PyTorch."""

import warnings

import pytest
import torch
from support import build, write
from torch import bfloat16 as bf16
from torch import float16 as f16
from torch import float32 as f32
from torch import float64 as f64
from torch._subclasses.fake_tensor import FakeTensorMode

import opwright.torch

# Each is y = q * cache[0], and `seen` is the cache's address. Policy, types, and the cache's rule.
OPERATORS = {
    "usual": (None, "f32, f64, f16, bf16", "T[N]"),
    "viewed": (None, "f32, bf16", "strided T[N]"),
    "written": ("low", "f32, bf16", "mut T[N]"),
    "alone": ("none", "f32, bf16", "T[N]"),
    "low": ("low", "f32, f64, bf16", "T[N]"),
    "single": ("F32", "f32, bf16", "T[N]"),
    "widest": ("widest", "f32, bf16", "strided T[N]"),
    "led": ("like cache", "f32, bf16", "T[N]"),
    "led_or_low": ("[like cache, low]", "f32, bf16", "T[N]?"),
}
OTHERS = """
  mixed:
    types: {T: [f32, bf16, f8e4m3]}
    inputs: {q: "T[D]", cache: "T_acc[N]", codes: "f8e4m3[N]?"}
    outputs: {y: "T[D]"}
    autocast: low
  low_grad:
    types: {T: [f32, f64, bf16]}
    inputs: {d_y: "T[D]", cache: "T[N]"}
    outputs: {d_q: "T[D]"}
    autocast: f32
"""


@pytest.fixture(scope="module")
def ops(tmp_path_factory):
    def kernel(name, source, result, rest=""):
        return (
            f'#include "{name}.h"\nOPW_KERNEL({name}) {{ for (int64_t i = 0; i < a->D; i++) '
            f"opw_store(a->{result} + i, opw_load(a->{source} + i) * "
            f"(a->cache ? opw_load(a->cache) : 1)); {rest} return OPW_OK; }}\n"
        )

    text, files = "library: casts\nops:\n", {"kernels/low_grad.c": kernel("low_grad", "d_y", "d_q")}
    for name, (policy, types, cache) in OPERATORS.items():
        text += f"  {name}:\n    types: {{T: [{types}]}}\n"
        text += f'    inputs: {{q: "T[D]", cache: "{cache}"}}\n'
        text += '    outputs: {y: "T[D]", seen: "i64[]"}\n'
        text += f"    autocast: {policy}\n" * bool(policy) + "    grad: low_grad\n" * (
            name == "low"
        )
        files[f"kernels/{name}.c"] = kernel(name, "q", "y", "*a->seen = (intptr_t)a->cache;")
    files["ops.yaml"] = text + OTHERS
    files["kernels/mixed.c"] = kernel("mixed", "q", "y")
    return opwright.torch.load(build(write(tmp_path_factory.mktemp("casts"), files)))


# The types of q and the cache, and then the call's; None if it is refused.
CASES = [
    ("usual", f32, bf16, f32),
    ("usual", bf16, bf16, bf16),
    ("usual", f16, bf16, f32),
    ("usual", f64, bf16, None),
    ("viewed", f32, bf16, bf16),
    ("viewed", bf16, f32, f32),
    ("viewed", f32, f16, f32),
    ("written", bf16, f32, f32),
    ("written", f32, bf16, bf16),
    ("written", f32, f16, None),
    ("alone", f32, bf16, None),
    ("alone", f32, f32, f32),
    ("low", f32, f32, bf16),
    ("low", f16, f32, bf16),
    ("low", f64, f64, f64),
    ("single", bf16, bf16, f32),
    ("widest", f32, bf16, f32),
    ("widest", bf16, bf16, bf16),
    ("led", f32, bf16, bf16),
    ("led", bf16, f32, f32),
    ("led", f32, f16, None),
    ("led_or_low", f32, f32, f32),
]


@pytest.mark.parametrize(("name", "of_q", "of_cache", "dtype"), CASES)
def test_policies(ops, name, of_q, of_cache, dtype):
    q, cache = torch.full((2,), 3, dtype=of_q), torch.full((4,), 2, dtype=of_cache)
    with torch.autocast("cpu", bf16):
        if dtype is None:
            with pytest.raises(RuntimeError, match=f"{name}: "):
                getattr(ops, name)(q, cache)
            return
        y, seen = getattr(ops, name)(q, cache)
    assert (y.dtype, y.tolist(), seen == cache.data_ptr()) == (dtype, [6, 6], dtype == of_cache)


def test_the_policy_serves_where_the_input_to_follow_is_absent(ops):
    with torch.autocast("cpu", bf16):
        assert ops.led_or_low(torch.ones(2))[0].dtype == bf16


def test_accumulators_stay_wide_and_8_bit_reals_stay_as_they_are(ops):
    q, scale = torch.ones(2), torch.full((1,), 2, dtype=bf16)
    codes = torch.ones(1).to(torch.float8_e4m3fn)
    with torch.autocast("cpu", bf16):
        for given in (q, scale), (q, scale.float(), codes):
            y = ops.mixed(*given)
            assert (y.dtype, y.tolist()) == (bf16, [2, 2])
        assert ops.mixed(codes, scale).dtype == codes.dtype


def test_no_other_low_type_stands_in_for_one_that_the_operator_lacks(ops):
    with torch.autocast("cpu", f16):
        assert ops.low(torch.ones(2), torch.ones(2, dtype=f16))[0].dtype == f32


@pytest.mark.parametrize(("enabled", "dtype"), [("cuda", bf16), ("cpu", f32)])
def test_a_call_on_a_gpu_follows_only_that_devices_autocast(ops, enabled, dtype):
    before = torch.get_autocast_dtype(enabled)
    torch.set_autocast_dtype(enabled, bf16)
    torch.set_autocast_enabled(enabled, True)  # torch.autocast would look for a GPU
    try:
        with FakeTensorMode():
            assert ops.low(torch.empty(2, device="cuda"), torch.empty(2))[0].dtype == dtype
    finally:
        torch.set_autocast_enabled(enabled, False)
        torch.set_autocast_dtype(enabled, before)


@pytest.mark.parametrize("compiled", [False, True])
def test_gradients_come_in_the_inputs_own_types(ops, compiled):
    def step(q, cache):
        return ops.low(q, cache)[0], ops.led(q.detach(), cache.bfloat16())[0]

    run = torch.compile(step, fullgraph=True, backend="aot_eager") if compiled else step
    q, cache = torch.ones(2, requires_grad=True), torch.full((1,), 1 + 2**-7)
    with torch.autocast("cpu", bf16):
        y, led = run(q, cache)
        y.backward(torch.full((2,), 1 + 2**-7, dtype=bf16))
    assert (y.dtype, led.dtype, q.grad.dtype) == (bf16, bf16, f32)
    assert q.grad.tolist() == [1 + 2**-6] * 2  # in f32, as low_grad alone would run, it is more


def test_the_default_warns_when_it_widens_a_cache(ops):
    q, cache = torch.ones(2), torch.ones(1 << 16, dtype=bf16)
    with torch.autocast("cpu", bf16):
        with pytest.warns(UserWarning, match="usual: autocast copies all of cache.*like cache"):
            ops.usual(q, cache)
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            for quiet in ops.viewed, ops.widest, ops.led:
                quiet(q, cache)
            ops.usual(cache, q)  # the result is as large as the copy
