"""What a call on a GPU does beyond the conformance suite: on the test device, or under
`make gpu-test` on a real one."""

import ctypes
import json
import re
import signal

import numpy as np
import pytest
import torch
from hosts.in_torch_gpu import DEVICE, stray
from numpy.testing import assert_allclose, assert_array_equal
from support import ON_GPU, ROOT, build, copy_project, opwright, python, run, stand_in_cuda, write
from torch.testing import assert_close

from hosts import BF16, GPU_HOSTS, gpu, host

X, TWO, ONE = np.arange(8, dtype=np.float32), np.float32(2), np.int32(1)
BACKEND = "inductor" if ON_GPU else "aot_eager"


def on(*names):
    wanted = [f"{name}_gpu" for name in names if f"{name}_gpu" in GPU_HOSTS]
    return pytest.mark.parametrize("call", wanted, indirect=True)


@pytest.fixture(scope="module")
def placed():
    return build(ROOT / "tests/projects/placed")


@pytest.fixture(params=GPU_HOSTS)
def call(request, placed):
    return host(request.param, placed)


@pytest.fixture
def ops(bundled):
    torch.manual_seed(0)
    with gpu.watched():
        yield host("torch_gpu", bundled).ops


@pytest.fixture
def device():
    if ON_GPU:
        pytest.skip("only the test device counts its work, and lives on after a fault")
    device = gpu.stand_in()
    device.hosts.waits = device.hosts.allocations = device.count.launches = 0
    yield device
    device.hosts.device = 1
    device.hosts.capturing = device.count.refused_allocation = 0


def refused(message):
    return pytest.raises(Exception, match=re.escape(message))


def normal(*shape, dtype=torch.float32):
    return torch.randn(shape, dtype=dtype, device=DEVICE)


@pytest.mark.parametrize("dtype", ["f4", "f2"])
def test_operands_on_the_host_and_each_types_own_templates(call, dtype):
    y, index = call("scale", X.astype(dtype), TWO)
    assert_array_equal(y, 2 * X.astype(dtype), strict=True)
    assert index == (0 if ON_GPU else 1)
    with refused("scale: factor is 11, but must be in 0..10"):
        call("scale", X.astype(dtype), np.float32(11))


@on("torch")
def test_a_callback_says_what_must_be_on_the_host(call):
    with gpu.watched():
        assert_array_equal(call.give(call.ops.head(call.take(X), stray(call.take(ONE)))), X[:1])
    with refused("count must be on the CPU"):
        call("head", X, ONE)


@on("onnxruntime", "jax")
def test_what_the_host_cannot_place_is_copied(call):
    assert_array_equal(call("head", X, np.int32(3))[0], X[:3])


@on("torch")  # the others infer shapes first, with no data
def test_a_shape_function_reads_what_is_on_the_gpu(call):
    assert_array_equal(call("rest", X, np.int32(3))[0], X[3:])


@on("torch")
def test_a_callback_sees_only_true_values_and_only_those_are_copied(call, device):
    assert call("parts", X, np.int32(2), TWO)[0].shape == (2,)
    assert device.hosts.waits == 2
    with refused("parts: 3 does not divide N"):
        call("parts", X, np.int32(3), TWO)


@on("torch")
def test_stopping_a_callback_leaves_the_hosts_signal_handler_alone(call):
    def handler():
        action = (ctypes.c_void_p * 32)()
        assert ctypes.CDLL(None).sigaction(signal.SIGSEGV, None, action) == 0
        return action[0]

    before = handler()
    call("parts", X, np.int32(2), TWO)
    assert handler() == before


@on("onnxruntime")
def test_a_callback_has_copies_where_there_can_be_no_child(call, device, placed, tmp_path):
    write(tmp_path, {"sandbox.c": "int clone(void) { return -1; }"})
    run("cc", "-w", "-shared", "sandbox.c", "-o", "sandbox.so", cwd=tmp_path)
    source = """
        import sys, numpy as np, hosts.gpu
        hosts.gpu.with_cuda = lambda library: library
        call, x = hosts.host("onnxruntime_gpu", sys.argv[1]), np.ones((4, 1), "f4")
        print(*call("spaced", x, np.int32(2)), hosts.gpu.stand_in().hosts.waits)
        print(*call("spaced", x, np.int32(2), reads=False), hosts.gpu.stand_in().hosts.waits)
    """
    env = {"LD_PRELOAD": str(tmp_path / "sandbox.so")}
    said = python(source, gpu.with_cuda(placed), cwd=ROOT / "tests/python", env=env)
    assert said.split() == ["4.0", "2", "4.0", "4"]


def test_a_validate_callback_reads_what_is_on_the_gpu(call):
    x = np.ones((5000, 1024), "f4")
    x[2499] = -3
    assert call("spaced", x, None) == [5000]
    with refused("spaced: row 2499 starts with -3"):
        call("spaced", x, np.int32(2))


@on("torch")
def test_a_callback_reads_a_view(call):
    with refused("spaced: row 1 starts with -3"), gpu.watched():
        call.ops.spaced(call.take(-X).view(2, 4).T[2:], None)


@pytest.mark.parametrize("capturing", [False, True])
@on("torch")
def test_only_a_callback_that_reads_data_waits(call, device, capturing):
    device.hosts.capturing = capturing
    assert call("spaced", X[1:, None], None, reads=False) == [7]
    with gpu.watched():
        call.ops.head(call.take(X), stray(call.take(ONE)))
    assert device.hosts.waits == 0
    if capturing:
        with refused("capture it; that copy of x is for a callback, so declare x `on host`"):
            call("spaced", X[1:, None], None)
    else:
        call("spaced", X[1:, None], None)
        assert device.hosts.waits == 1


@on("torch")
def test_a_devices_callback_is_never_shown_an_attribute_on_the_gpu(call):
    with refused("table must be on the CPU"), gpu.watched():
        call.ops.listed(normal(3), table=call.take(np.int32([1, 1])))


@on("jax")
def test_a_devices_callback_reads_an_attribute_that_xla_put_on_the_gpu(call):
    assert call("listed", X, table=np.int32([1, 1]))[0].shape == (0,)


def test_placements_that_cannot_work(call):
    with refused("count cannot be where device inference puts it"):
        call("head", X, np.int32(3), place="elsewhere")


@pytest.mark.parametrize("count", [0, 3])
def test_the_host_may_choose_a_size(call, count):
    assert_array_equal(call("first", X, count=count)[0], X[:count])


@pytest.mark.parametrize("dtype", ["f4", "f2", "i4"])
@pytest.mark.parametrize("rows", [0, 3000])
def test_a_sum_starts_at_zero_and_rounds_once(call, dtype, rows):
    (sums,) = call("columns", np.ones((rows, 3), dtype))  # adding in f16 would stop at 2048
    assert_array_equal(sums, np.full(3, rows, dtype), strict=True)


def test_a_kernel_is_spared_a_call_with_nothing_to_write(call):
    assert call("square", np.int64([]))[0].shape == (0,)


def test_a_refused_launch_is_an_error_of_that_call_alone(call):
    with refused("fill: the CUDA launch failed: invalid "):
        call("fill", X, threads=2048)
    assert_array_equal(call("fill", X)[0], np.ones(8))


def test_scratch_that_cannot_be_had(call):
    with refused("fill: out of memory on the GPU"):
        call("fill", X, scratch=1 << 42)


@on("torch", "jax")  # ONNX Runtime keeps such a node on the CPU
def test_a_missing_kernel_says_what_to_add(call):
    with refused("build with --cuda, which needs a plain kernel or kernels/only_c.cu"):
        call("only_c", TWO)


def test_results_need_not_repeat_unless_the_host_asks(call):
    assert call("repeats", TWO) == [False]


@on("torch")
@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("warn_only", [False, True])
def test_each_call_follows_pytorchs_deterministic_mode(call, compiled, warn_only):
    repeats = torch.compile(call.ops.repeats, fullgraph=True, backend=BACKEND, disable=not compiled)
    x = normal()
    try:
        for mode in (False, True, False):
            torch.use_deterministic_algorithms(mode, warn_only=warn_only)
            with gpu.watched():
                assert repeats(x).item() is mode
    finally:
        torch.use_deterministic_algorithms(False)


@on("jax")
@pytest.mark.parametrize(
    ("flags", "wanted"),
    [
        ("--xla_gpu_deterministic_ops=false --xla_gpu_exclude_nondeterministic_ops", True),
        ("--xla_gpu_deterministic_ops=true", True),
        ("--xla_gpu_deterministic_ops=true --xla_gpu_deterministic_ops=false", False),
    ],
)
def test_xla_asks_through_its_flags(call, placed, flags, wanted):
    source = """
        import sys, numpy as np, hosts.gpu
        hosts.gpu.with_cuda = lambda library: library
        print(hosts.host("jax_gpu", sys.argv[1])("repeats", np.float32(2))[0])
    """
    env = {"XLA_FLAGS": flags, "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    said = python(source, gpu.with_cuda(placed), cwd=ROOT / "tests/python", env=env)
    assert said == f"{wanted}\n"


def test_check_asks_for_results_that_repeat_and_then_for_any(placed, tmp_path):
    project = copy_project(gpu.with_cuda(placed).parents[1], tmp_path)
    env = {} if ON_GPU else stand_in_cuda()
    done = opwright("check", project, "--op=repeats", "--device=cuda", "--json", env=env, status=1)
    (finding,) = json.loads(done.stdout)["findings"]
    assert finding["message"].endswith("but 0 on the GPU, when opw_must_repeat is false")


GOOD = {
    "index": np.int32([0, 4]),
    "rows": np.int32([[1, 1, 2], [0, 5, 9]]),
    "lengths": np.int64([3, 0, 4]),
    "chance": np.float32([0, 0.5]),
    "given": ONE,
}


def test_values_that_keep_their_rules(call):
    assert call("vetted", *GOOD.values()) == [1]
    assert call("vetted", np.int32([]), None, np.int64([0] * 999 + [7]), None, ONE) == [1]
    others = {"chance": np.float32([0.5, -0.1]), "given": np.array(-7, np.int32)}
    assert call("vetted", *(GOOD | others).values()) == [-7]
    with refused("lengths sums to 0, but must sum to 7"):
        call("vetted", None, None, np.int64([]), None, ONE)


@pytest.mark.parametrize(
    ("name", "values", "complaint"),
    [
        ("index", [0] * 700 + [5], "index are not i32[K]? in 0..5; see element 700"),
        ("index", [-1], "index are not"),
        ("rows", [[1, 2], [4, 3]], "rows are not i32[R, C]? ascending; see element 3"),
        ("lengths", [3, 3], "lengths are not"),
        ("lengths", [8, -1], "lengths are not i64[M]? sum 7; see element 1"),
        ("lengths", [2**62] * 4 + [7], "lengths are not"),
        ("chance", [1], "chance are not"),
        ("chance", [np.nan], "chance are not"),
        ("chance", [-0.2], "chance are not f32[P]? in 0..1 or -0.1"),
        ("given", 3, "same are not i32[] in 0..3 or -7"),
    ],
)
def test_a_bad_value_is_an_assertion_on_the_device(call, device, capfd, name, values, complaint):
    with refused("device-side assert"):
        call("vetted", *(GOOD | {name: np.array(values, GOOD[name].dtype)}).values())
    assert f"vetted: the values of {complaint}" in capfd.readouterr().out
    assert device.hosts.waits == 0


@on("jax")
def test_32_bits_stand_for_64_and_a_chosen_size_is_padded(call):
    with gpu.watched():
        assert_array_equal(
            call.ops.square(np.int32([-3, 46340])), np.int32([9, 46340**2]), strict=True
        )
        padded, count = map(np.asarray, call.ops.first(X + 1, count=2))
    assert_array_equal(padded, [1, 2, 0, 0, 0, 0, 0, 0])
    assert_array_equal(count, np.int32(2), strict=True)


@on("jax")
def test_a_result_too_large_for_32_bits(call, device, capfd):
    with refused("device-side assert"), gpu.watched():
        np.asarray(call.ops.square(np.int32([46341])))
    assert "does not fit in i32; turn on jax_enable_x64" in capfd.readouterr().out


@pytest.mark.parametrize("index", [0, 1])
def test_a_call_is_on_its_tensors_device(call, device, index):
    device.hosts.device = index
    assert call("scale", X, TWO)[1] == index


@on("torch")
def test_mixed_devices_are_refused(call, ops):
    here = "cuda:0" if ON_GPU else "cuda:1"
    with refused(f"weight must be on {here}, where this call runs, but is on the CPU"):
        ops.rms_norm(normal(2, 8), stray(normal(8)))
    with refused(f"x must be on {here}, where this call runs, but is on the CPU"):
        ops.rms_norm(stray(normal(2, 8)), normal(8))
    with refused(f"factor must be on the CPU, but is on {here}"):
        call.ops.scale(normal(8), normal())


def test_two_gpus_are_refused(device, ops):
    with refused("weight must be on cuda:1, where this call runs, but is on cuda:0"):
        ops.rms_norm(normal(2, 8), stray(normal(8), 0))


@pytest.mark.parametrize("capturing", [False, True])
def test_an_ordinary_call_never_waits_and_borrows_from_the_host(call, device, capturing):
    device.hosts.capturing = capturing
    assert call("vetted", *GOOD.values()) == [1]
    assert_array_equal(call("columns", np.ones((2, 1), "f2"))[0], [2])
    assert_array_equal(call("fill", X)[0], np.ones(8))
    own = 2 if "onnxruntime" in type(call).__module__ else 0  # which lends no memory
    assert (device.hosts.waits, device.hosts.allocations) == (0, own)


def test_a_chosen_size_waits_once_and_cannot_be_captured(call, device):
    call("first", X, count=1)
    assert device.hosts.waits == 1
    device.hosts.capturing = True
    with refused("failed: a CUDA graph cannot capture it"):
        call("first", X, count=1)


@on("onnxruntime", "jax")
def test_a_copy_between_host_and_device_cannot_be_captured(call, device):
    device.hosts.capturing = True
    with refused("the GPU failed: a CUDA graph cannot capture it"):
        call("scale", X, TWO)


@on("torch")
def test_each_allocation_may_fail(call, device):
    x = call.take(np.ones((3, 2), "f2")).T
    for nth, message in enumerate(["cannot have 12 bytes on the GPU", "output sums", "12 bytes"]):
        device.count.refused_allocation = device.count.allocations + 2 + nth  # x is the first
        with refused(message), gpu.watched():
            call.ops.columns(x)


@pytest.mark.parametrize(
    ("dtype", "limit"), [("f4", 1e-5), ("f8", 1e-12), ("f2", 1e-3), (BF16, 8e-3)], ids=str
)
@pytest.mark.parametrize(
    "shape", [(0, 8), (3, 0), (1,), (2, 3, 7), (3, 1031), (2, 9000), (520, 24)]
)
def test_the_bundled_kernels_equal_those_for_the_cpu(bundled, dtype, limit, shape):
    rng = np.random.default_rng(0)
    x, other, weight, wide = (
        rng.standard_normal(s).astype(dtype)
        for s in (shape, shape, shape[-1], (*shape[:-1], 2 * shape[-1]))
    )
    for name, *inputs in [
        ("rms_norm", x, weight),
        ("rms_norm_grad", x, weight, other),
        ("fused_add_rms_norm", x, other, weight),
        ("fused_add_rms_norm", x, other),
        ("silu_and_mul", wide),
        ("silu_and_mul_grad", wide, other),
    ]:
        results, wanted = (host(where, bundled)(name, *inputs) for where in ("torch_gpu", "numpy"))
        for ours, theirs in zip(results, wanted, strict=True):
            assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
            assert_allclose(ours.astype("f8"), theirs.astype("f8"), limit, limit, err_msg=name)


def reference(x, weight):
    return torch.nn.functional.rms_norm(x, weight.shape, weight, 1e-6)


VIEWS = {
    "transposed": lambda base: base[:8, :6].T,
    "every other": lambda base: base[:6, ::2],
    "off a vector's boundary": lambda base: base.flatten()[1:49].view(6, 8),
    "permuted": lambda base: base.view(2, 8, 4, 4)[..., 1:].permute(3, 0, 2, 1),
}


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
@pytest.mark.parametrize("dtype", [torch.float64, torch.float32, torch.float16], ids=str)
def test_views_are_read_and_written_in_place(ops, view, dtype):
    base, weight = normal(16, 16, dtype=dtype), normal(1, dtype=dtype).expand(8)
    assert_close(ops.rms_norm(view(base), weight), reference(view(base), weight))
    residual, wanted = torch.ones_like(view(base)), base.clone()
    view(wanted).copy_(reference(view(base) + 1, weight))
    ops.fused_add_rms_norm(view(base), residual, weight)
    assert_close(base, wanted)


def block(ops):
    return lambda x, weight: ops.rms_norm(ops.silu_and_mul(x), weight)


def plain_block(x, weight):
    gate, up = x.chunk(2, -1)
    return reference(torch.nn.functional.silu(gate) * up, weight)


@pytest.mark.parametrize("compiled", [False, True])
def test_autograd(ops, compiled):
    inputs = normal(5, 80).requires_grad_(), normal(40).requires_grad_()
    ours = torch.compile(block(ops), backend=BACKEND, fullgraph=True) if compiled else block(ops)
    y, wanted = ours(*inputs), plain_block(*inputs)
    assert_close(y, wanted)
    assert_close(torch.autograd.grad(y.sum(), inputs), torch.autograd.grad(wanted.sum(), inputs))


def test_autocast_widens_mixed_inputs(ops):
    x, weight = normal(3, 8, dtype=torch.bfloat16), normal(8)
    with torch.autocast(DEVICE, torch.bfloat16):
        assert_close(ops.rms_norm(x, weight), reference(x.float(), weight))


def test_the_test_device_shows_a_wrong_stream_and_guards_its_memory(device, tmp_path):
    memory, stream, byte = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_uint8()
    size = ctypes.c_size_t(1)
    device.cudaStreamCreateWithFlags(ctypes.byref(stream), 0)
    device.cudaMallocAsync(ctypes.byref(memory), size, stream)
    for used, wanted in (None, 255), (stream, 7):
        device.cudaMemsetAsync(memory, 7, size, used)
        device.cudaMemcpyAsync(ctypes.byref(byte), memory, size, 2, stream)
        assert byte.value != wanted
        assert (device.cudaStreamSynchronize(stream), byte.value) == (0, wanted)
    with open(tmp_path / "out", "wb", buffering=0) as file, refused("Bad address"):
        file.write((ctypes.c_char * 1).from_address(memory.value))
    device.cudaFreeAsync(memory, stream)
