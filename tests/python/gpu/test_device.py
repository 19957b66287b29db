"""The test device finds what CUDA leaves undefined, and lets sound kernels be."""

import ctypes
import re

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support import ROOT, run, stand_in_cuda


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder, nvcc = tmp_path_factory.mktemp("samples"), stand_in_cuda()["NVCC"]
    run(nvcc, "-fPIC", "-c", ROOT / "tests/device/samples.cu", "-o", "s.o", cwd=folder)
    device = ROOT / "build/device/lib/libcudart_static.so"
    run("c++", "-shared", "s.o", device, "-o", "s.so", cwd=folder)
    library = ctypes.CDLL(str(folder / "s.so"))
    library.cudaGetErrorString.restype = ctypes.c_char_p
    return library


def launch(samples, name, blocks, threads, how=0, shared=0, order=0):
    """Gives the words, or the error."""
    words = np.zeros(1024, np.uint32)
    seed = ctypes.c_int64.in_dll(samples, "test_device_order")
    seed.value = order
    error = samples[name](blocks, threads, ctypes.c_size_t(shared), how, words.ctypes)
    seed.value = 0
    samples.cudaDeviceReset()
    return samples.cudaGetErrorString(error).decode() if error else words


@pytest.mark.parametrize(
    ("call", "wanted"),
    [
        (("reverse", 3, 64), [*range(126, -1, -2)] * 3),
        (("teams", 1, 72), np.repeat([0, 4, 8] * 6, 4)),
        (("relay", 1, 3), [7, 7]),
        (("readers", 1, 96), [1]),
        (("blocks", 5, 2), []),
        (("bytes", 1, 8), [0x01010101] * 2),
        (("bytes", 1, 31, 2), [0x01010101] * 310),
        (("masks", 1, 1024), np.arange(1024) // 4 * 4 + 1),
        (("dynamic", 2, 8, 0, 32), [2**32 - 1] * 16),
        (("dynamic", 1, 1, 0, 48 * 1024 - 16), [2**32 - 1]),
        (("wide_load", 1, 1, 1020), [0] * 8 + [1]),
        (("wide_store", 1, 1, 4), [0] * 4 + [1, 2, 3, 4]),
        (("guard", 1, 1), [132]),
        (("bounded", 1, 64), []),
    ],
)
def test_sound_kernels_pass_in_any_order(samples, call, wanted):
    for order in range(3):
        got = launch(samples, *call, order=order)
        assert_array_equal(got, np.pad(wanted, (0, 1024 - len(wanted))))


@pytest.mark.parametrize(
    ("call", "finding"),
    [
        (("reverse", 1, 64, 1), "a race in shared memory"),
        (("reverse", 1, 64, 2), "a race in shared memory"),
        (("reverse", 1, 64, 3), "writes 4 bytes outside shared memory"),
        (("teams", 1, 72, 1), "a race in global memory"),
        (("teams", 1, 72, 2), "a race in global memory"),
        (("relay", 1, 3, 1), r"thread [02] of block 0: a race .* by thread [02] .*s\.so\+0x"),
        (("readers", 1, 96, 1), "a race"),
        (("readers", 1, 96, 17), "a race"),
        (("readers", 1, 96, 70), "a race"),
        (("blocks", 5, 2, 1), "a race .*block 4|block 4: a race"),
        (("bytes", 1, 8, 1), "its write .* the write"),
        (("bytes", 1, 32, 2), "its write .* the write"),
        (("atomics", 2, 8, 1), "a race .* atomic"),
        (("masks", 1, 32, 1), "not in the mask"),
        (("masks", 1, 32, 2), "not in the shuffle"),
        (("masks", 1, 32, 3), "waits for ever"),
        (("masks", 1, 32, 4), "reads lane 0, which is not in the shuffle"),
        (("masks", 1, 32, 5), "its warp meets at lines"),
        (("masks", 1, 64, 6), "its block meets at lines"),
        (("masks", 1, 32, 7), "its warp meets at lines"),
        (("dynamic", 1, 8, 1, 32), "thread 7 .* reads 4 bytes outside shared memory"),
        (("dynamic", 1, 8, -1, 32), "thread 0 .* reads 4 bytes outside shared memory"),
        (("dynamic", 1, 8, 0, 48 * 1024), "more than 49152 bytes"),
        (("wide_load", 1, 1, 2), "misaligned"),
        (("wide_store", 1, 1, 2), "misaligned"),
        (("wide_load", 1, 1, 1024), "reads .* outside the device's memory"),
        (("wide_store", 1, 1, -4), "writes .* outside the device's memory"),
        (("guard", 1, 1, 3), "3 is wrong\n.*Assertion `!how` failed"),
        (("bounded", 1, 65), "__launch_bounds__"),
    ],
)
def test_a_fault_fails_the_launch_in_any_order(samples, capfd, call, finding):
    for order in range(3):
        assert isinstance(launch(samples, *call, order=order), str)
        assert re.search(finding, "".join(capfd.readouterr()))


def test_too_much_shared_memory_is_refused(samples):
    assert launch(samples, "bounded", 1, 1, shared=48 * 1024 + 1) == "invalid argument"


@pytest.mark.parametrize("grid", [(1024, 256), (1, 1024), (1024, 1)])
def test_the_order_changes_a_sum_of_atomics(samples, grid):
    results = [launch(samples, "atomics", *grid, order=order) for order in (1, 1, 2, 3, 4)]
    assert {words[0] for words in results} == {np.prod(grid)}
    assert results[0][1] == results[1][1]
    assert len({words[1] for words in results}) > 1
