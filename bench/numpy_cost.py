"""What a call costs in NumPy, and what a second thread gains."""

import functools
import time

import numpy as np
import tvm_ffi
from measure import ROOT, build, compile_peer, heading, race, target, times
from tvm_ffi import libinfo

import opwright.numpy


def tvm_peer():
    folders = libinfo.find_include_path(), libinfo.find_dlpack_include_path()
    flags = [f"-I{folder}" for folder in folders]
    return tvm_ffi.load_module(compile_peer("tvm_peer", *flags, libinfo.find_libtvm_ffi()))


def small_calls(plain):
    peer, x = tvm_peer(), np.arange(8, dtype="f4")
    names = {
        "x": x,
        "neg": opwright.numpy.load(build(ROOT / "bench/project")).neg,
        "negative": np.negative,
        "empty": np.empty,
        "f32": x.dtype,
        "from_dlpack": np.from_dlpack,
        "tvm_neg": peer.neg,
        "tvm_neg_into": peer.neg_into,
        "rms_norm": plain.rms_norm,
    }
    calls = {
        "ours": "y = neg(x)",
        "np.negative": "y = negative(x)",
        "tvm-ffi into np.empty": "y = empty(8, f32); tvm_neg_into(x, y)",
        "tvm-ffi allocating": "y = from_dlpack(tvm_neg(x))",
    }
    for call in calls.values():
        exec(call, names)
        assert np.array_equal(names.pop("y"), -x)
    calls["rms_norm, by keywords"] = "y = rms_norm(x, weight=x, eps=1e-3)"
    best = race(calls, 5000, 40, names, time.thread_time)
    heading("One NumPy call on 8 floats")
    times("with its result allocated", best)
    for name in "ours", "rms_norm, by keywords":
        ratio = best[name] / best["np.negative"]
        target(f"{name}: at most 3 of np.negative", f"{ratio:.2f}", ratio <= 3)
    ratio = best["ours"] / min(best[name] for name in best if name.startswith("tvm-ffi"))
    target("no slower than tvm-ffi", f"{ratio:.2f}", ratio <= 1)


def large_call(plain):
    x = np.random.default_rng(0).standard_normal((2048, 4096), "f4")

    def on(threads):
        opwright.numpy.set_num_threads(threads)
        return plain.gelu(x)

    before = opwright.numpy.get_num_threads()
    assert np.array_equal(on(1), on(2))
    best = race({"one thread": functools.partial(on, 1), "two": functools.partial(on, 2)}, 3, 30)
    opwright.numpy.set_num_threads(before)
    heading("A large NumPy call")
    times("gelu at 2048x4096", best)
    gain = best["one thread"] / best["two"]
    target("1.7x on two threads", f"{gain:.2f}x", gain >= 1.7)


def run():
    plain = opwright.numpy.load(build(ROOT / "bench/plain"))
    small_calls(plain)
    large_call(plain)
