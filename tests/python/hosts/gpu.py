"""What the hosts on a GPU share. In CI that is the test device, behind tests/device/hosts.h."""

import contextlib
import ctypes
import functools
import re
import shutil
import tempfile
from pathlib import Path

from support import ON_GPU, ROOT, build, copy_project, stand_in_cuda

STAND_IN = ROOT / "build/device/lib/libhosts.so"
# The notation's operators that are not plain, and whose C kernel one thread of the GPU runs.
SERIAL = ["copy", "positives"]
_copies = tempfile.TemporaryDirectory()


class Hosts(ctypes.Structure):
    _fields_ = (
        ("device", ctypes.c_int64),
        ("stray", ctypes.c_void_p),
        *((name, ctypes.c_int64) for name in ("stray_device", "capturing", "waits", "allocations")),
        ("outcome", ctypes.c_int),
        ("entry", ctypes.c_void_p),
    )


class Counters(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_int64) for name in ("waits", "launches", "allocations", "live")),
        *((name, ctypes.c_int64) for name in ("refused_allocation", "accesses", "bytes")),
    )


@functools.cache
def stand_in():
    stand_in_cuda()
    native = ctypes.CDLL(str(STAND_IN))
    native.hosts = Hosts.in_dll(native, "test_hosts")
    native.count = Counters.in_dll(native, "test_device_count")
    native.hosts.device = 1  # so that a call which stays on the default one shows
    native.cudaGetErrorString.restype = ctypes.c_char_p
    return native


@functools.cache
def with_cuda(library):
    """A copy under a name of its own, since PyTorch may have the original too."""
    project = copy_project(library.parents[1], Path(tempfile.mkdtemp(dir=_copies.name)))
    (project / "build" / library.name).unlink()
    source = project / "ops.yaml"
    source.write_text(re.sub(r"(?m)^library: \w+", r"\g<0>_cuda", source.read_text()))
    if project.name == "notation":
        shutil.copytree(ROOT / "tests/device/notation", project / "kernels", dirs_exist_ok=True)
        for op in SERIAL:
            (project / f"kernels/{op}.cu").write_text(
                f'#include "{op}.h"\n#include "serial.cuh"\n#include "{op}.c"\n'
            )
    wrapped = {"LDFLAGS": f"-Wl,--wrap=dlsym {STAND_IN}"}
    return build(project, "--cuda", env={} if ON_GPU else stand_in_cuda() | wrapped)


@contextlib.contextmanager
def watched():
    """Raises what the test device's work ran into, as a host would when it next waits."""
    if ON_GPU:
        yield
        return
    device = stand_in()
    try:
        yield
    finally:
        outcome, device.hosts.outcome, current = device.hosts.outcome, 0, ctypes.c_int()
        device.cudaGetDevice(ctypes.byref(current))
        device.cudaDeviceReset()
        assert (device.count.live, current.value) == (0, 0), "a leak, or the device has changed"
    if outcome:
        raise RuntimeError(device.cudaGetErrorString(outcome).decode())


class OnGpu:
    """Goes before a host's own class."""

    def __init__(self, library):
        super().__init__(with_cuda(library))

    def __call__(self, name, /, *inputs, **attrs):
        with watched():
            return super().__call__(name, *inputs, **attrs)
