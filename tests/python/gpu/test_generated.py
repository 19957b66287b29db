"""CUDA that is written from plain kernels, on the test device or a GPU."""

import contextlib
import ctypes
import re
import shutil

import numpy as np
import pytest
import torch
from hosts.in_torch_gpu import DEVICE, stray
from numpy.testing import assert_array_equal
from support import ON_GPU, ROOT, build, opwright, stand_in_cuda, write

from hosts import BF16, gpu, host

PROJECT = ROOT / "tests/projects/teams"
TOOLKIT = dict if ON_GPU else stand_in_cuda
FOR_EACH_ITEM, MEETS = 1, 2


@pytest.fixture(scope="module")
def library():
    return build(PROJECT)


@pytest.fixture
def call(library):
    return host("torch_gpu", library)


@pytest.fixture
def agrees(call, library):
    def compare(*arguments, **attrs):
        wanted = host("numpy", library)(*arguments, **attrs)
        for got, expected in zip(call(*arguments, **attrs), wanted, strict=True):
            assert_array_equal(got, expected, strict=True)
            assert_array_equal(np.signbit(got), np.signbit(expected))

    return compare


@pytest.fixture
def device():
    if ON_GPU:
        pytest.skip("only the test device counts its work, and lives on after a fault")
    return gpu.stand_in()


def whole(*shape, low=-9, high=10, dtype=np.float32):
    """Their sums are exact, in any order."""
    return np.random.default_rng(sum(shape)).integers(low, high, shape).astype(dtype)


def in_many_orders(work):
    """The different bits that come of it."""
    order = (
        ctypes.c_int64() if ON_GPU else ctypes.c_int64.in_dll(gpu.stand_in(), "test_device_order")
    )
    seen = set()
    for order.value in 3, 2, 1, 0:
        seen.add(b"".join(result.tobytes() for result in work()))
    return seen


@contextlib.contextmanager
def deterministic():
    torch.use_deterministic_algorithms(True)
    try:
        yield
    finally:
        torch.use_deterministic_algorithms(False)


def test_the_build_says_what_stays_on_the_cpu_and_goes_on(tmp_path):
    shutil.copytree(PROJECT / "kernels", tmp_path / "kernels")
    text = (PROJECT / "ops.yaml").read_text()
    kept = re.findall(r"^  (?:unbounded|recurrence):\n(?:    .*\n)+", text, re.M)
    write(tmp_path, {"ops.yaml": "library: two\nops:\n" + "".join(kept)})
    said = opwright("build", "--cuda", cwd=tmp_path, env=TOOLKIT()).stderr
    assert "unbounded stays on the CPU: kernels/unbounded.c:6: the size of halves has no" in said
    assert "recurrence runs on one thread of the GPU; give it `batch:` or `parallel:`" in said
    assert [path.name for path in tmp_path.glob("build/cuda/*")] == ["recurrence.cu"]

    own = '#include "recurrence.h"\nOPW_KERNEL(recurrence) { return opw_fail(ctx, "my own"); }'
    write(tmp_path, {"kernels/recurrence.cu": own})
    assert (
        "my own"
        in opwright(
            "check",
            "--device=cuda",
            "--op=recurrence",
            "--case=N=3",
            cwd=tmp_path,
            env=TOOLKIT(),
            status=1,
        ).stdout
    )
    assert not list(tmp_path.glob("build/cuda/*"))


def test_a_guard_that_needs_no_data_is_the_ordinary_error(call, agrees):
    x = whole(5, 40, low=1)
    with pytest.raises(RuntimeError, match="guarded: there is no column 40"):
        call("guarded", x, skipped=[3, 40])
    agrees("guarded", x, skipped=[3, 39])


def test_a_guard_may_keep_sizes_in_memory_and_come_before_a_break_on_data(call, agrees):
    x = whole(5, 4, low=1)
    agrees("tiled", x, height=4, width=1, order=[2, 0, 1])
    with pytest.raises(RuntimeError, match="tiled: side 1 is empty"):
        call("tiled", x, height=4, width=0, order=[2, 0, 1])
    with pytest.raises(RuntimeError, match="tiled: a column comes twice"):
        call("tiled", x, height=4, width=1, order=[2, 0, 2])


def test_a_guard_that_data_may_skip_is_left_to_the_device(call, agrees, device, capfd):
    x = whole(5, 4, low=1)
    x[2] = -1
    agrees("tiled", x, height=2, width=1, order=[])
    with pytest.raises(RuntimeError, match="device-side assert"):
        call("tiled", x, height=1, width=1, order=[])
    assert capfd.readouterr().out == "tiled: row 2 is too far down\n"


def test_a_guard_on_data_is_an_assertion_with_its_message(call, device, capfd):
    x = np.ones((5, 400), np.float32)
    x[3] = -1
    with pytest.raises(RuntimeError, match="device-side assert"):
        call("guarded", x, skipped=[])
    assert capfd.readouterr().out == "guarded: row 3 adds up to -400\n"


@pytest.mark.parametrize("shape", [(1, 1, 1), (3, 1, 9), (3, 50, 7), (5, 7, 1100), (2, 300, 2048)])
def test_sums(agrees, shape):
    agrees("column_sums", whole(*shape, low=1))


def test_a_team_may_go_from_one_part_of_a_sum_to_the_next(agrees):
    agrees("column_sums", whole(90, 7, 2048, low=1, high=3))


def test_sums_have_one_order(call):
    x = np.random.default_rng(0).standard_normal((3, 40, 300), np.float32)
    assert len(in_many_orders(lambda: call("column_sums", x))) == 1


def test_a_scatter_has_one_order_when_pytorch_asks(call, agrees):
    bins = whole(20, 300, low=0, high=5, dtype=np.int32)
    weights = np.random.default_rng(0).standard_normal(bins.shape, np.float32)
    agrees("histogram", bins, whole(20, 300, low=1), B=6)
    assert ON_GPU or len(in_many_orders(lambda: call("histogram", bins, weights, B=6))) > 1
    with deterministic():
        agrees("histogram", bins, whole(20, 300, low=1), B=6)
        assert len(in_many_orders(lambda: call("histogram", bins, weights, B=6))) == 1


@pytest.mark.parametrize("scale", [2.0**-149, 2.0**-128, 2.0**-102])
def test_a_scatter_keeps_subnormal_numbers(agrees, scale):
    bins = whole(20, 300, low=0, high=50, dtype=np.int32)
    agrees("histogram", bins, whole(20, 300) * np.float32(scale), B=60)


@pytest.mark.parametrize("dtype", [np.float32, BF16])
@pytest.mark.parametrize("terms", [[], [1.0, 2.0], [0.0] * 700 + [4.0]], ids=len)
def test_lists_text_and_an_input_on_the_host(agrees, dtype, terms):
    for ending in "none", "negate":
        x = whole(3, 70, low=1, dtype=dtype)
        agrees("polynomial", x, np.float32(2), terms=terms, ending=ending)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_a_strided_input_is_read_where_it_is(call, dtype):
    base = torch.randint(1, 9, (64, 96), device=DEVICE).to(dtype)
    for view in base[:, 8:72], base[:, 1:65], base.T, base[::3, ::2], base[0].expand(5, 96):
        with gpu.watched():
            y = call.ops.polynomial(view, stray(torch.tensor(1.0)), terms=[])
        assert torch.equal(y, view * view)


def test_no_call_waits_so_a_graph_captures_its_lists(call, device):
    device.hosts.waits, device.hosts.capturing = 0, 1
    try:
        x = whole(3, 70, low=1)
        (y,) = call("polynomial", x, np.float32(1), terms=[2.0, 1.0])
        (groups, _) = call("column_sums", x[None])
    finally:
        device.hosts.capturing = 0
    assert_array_equal(y, (x + 2) * x)
    assert_array_equal(groups, x.sum(0)[None])
    assert device.hosts.waits == 0


@pytest.mark.parametrize("shape", [(300, 3), (9, 100), (3, 3000), (2, 20_000)])
def test_scratch_in_shared_memory_and_from_the_host(agrees, shape):
    rows, length = shape
    lengths = np.linspace(0, length, rows).astype(np.int32)
    agrees("reversed_start", whole(*shape, low=1), lengths)
    agrees("positives_last", whole(*shape))
    agrees("positives_last", whole(*shape, low=1))


@pytest.mark.parametrize("shape", [(300, 3), (9, 100), (2, 20_000)])
def test_scratch_for_a_whole_slice(agrees, shape):
    agrees("whole_slice", whole(*shape, low=1))


def test_scratch_for_a_whole_slice_is_only_as_large_as_a_teams(call, device):
    before = device.count.bytes
    call("whole_slice", whole(300, 64))
    assert device.count.bytes - before < 4 * 300 * 64 * 4


@pytest.mark.parametrize("length", [1, 37, 600])
def test_maxima_keep_the_order_where_it_matters(agrees, length):
    rng = np.random.default_rng(length)
    pools = [-1, 1, 2], [-1, 0.0, -0.0], [np.nan, *range(60)], [-np.inf], [np.nan]
    agrees("greatest", np.float32([rng.choice(pool, length) for pool in pools * 3]))


def test_a_maximum_that_is_one_zero_is_not_found_again(call, device):
    def accesses(value):
        before = device.count.accesses
        call("greatest", np.full((2, 600), value, np.float32))
        return device.count.accesses - before

    assert accesses(0.0) == accesses(-0.0) == accesses(1) > 0


@pytest.mark.parametrize("shape", [(40, 9), (5, 3000), (1, 40_000), (3, 70_001)])
def test_a_long_row_is_shared_among_blocks(agrees, shape):
    agrees("standardise", whole(*shape, low=1))


@pytest.mark.parametrize(
    ("items", "rounds", "traits", "passes", "wanted"),
    [
        (1 << 20, 8, MEETS, 2, (8192, 128, 1, 1, 1)),
        (1 << 16, 512, MEETS, 2, (16384, 128, 32, 1, 1)),
        (16384, 4096, MEETS, 2, (16384, 256, 256, 1, 1)),
        (4, 1 << 20, MEETS, 2, (256, 512, 32768, 1, 2)),
        (4, 1 << 20, MEETS, 0, (4, 512, 512, 1, 1)),
        (4, 1 << 14, MEETS, 2, (4, 512, 512, 1, 1)),
        (2, 1 << 24, 0, 0, (256, 512, 65536, 1, 1)),
        (1 << 33, 1, FOR_EACH_ITEM, 0, (1 << 21, 256, 256, 4096, 1)),
        (1 << 40, 8, MEETS, 2, (1 << 29, 128, 1, 16, 1)),
    ],
)
def test_teams_suit_the_sizes(call, items, rounds, traits, passes, wanted):
    said = "{} blocks of {}; teams of {}, for {} items, {} times".format(*wanted)
    with pytest.raises(RuntimeError, match=re.escape(said)):
        call("plan", np.float32(0), items=items, rounds=rounds, traits=traits, passes=passes)


@pytest.mark.parametrize(("items", "team_bytes"), [(1, 0), (32, 0), (64, 1 << 20), (4096, 0)])
def test_scratch_keeps_to_its_limit(call, device, items, team_bytes):
    rooms = {"team_bytes": team_bytes, "member_bytes": 1 << 16}
    before = device.count.bytes
    with pytest.raises(RuntimeError, match="blocks of"):
        call("plan", np.float32(0), items=items, rounds=1 << 24, traits=MEETS, passes=2, **rooms)
    assert 128 << 20 <= device.count.bytes - before <= 257 << 20
