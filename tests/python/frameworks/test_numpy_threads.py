"""The threads of NumPy's calls."""

import ctypes
import ctypes.util
import os
import platform
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import python

import opwright.numpy
from opwright.numpy import get_num_threads, set_num_threads


@pytest.fixture
def ops(notation):
    before = get_num_threads()
    yield opwright.numpy.load(notation)
    set_num_threads(before)


@pytest.mark.parametrize("dtype", ["=f4", ">f4"])
def test_a_large_call_uses_the_threads_that_are_set(ops, dtype):
    x = np.zeros(64, dtype)
    for count in 3, 1, 2:
        set_num_threads(count)
        assert len(set(ops.threads(x, cost=10**6))) == get_num_threads() == count
        assert len(set(ops.threads(x, cost=1))) == 1
    for wrong, error in (0, ValueError), (1.5, TypeError):
        with pytest.raises(error):
            set_num_threads(wrong)


@pytest.mark.parametrize("upward", [False, True])
def test_the_bits_are_the_same_on_any_number(ops, upward):
    x = np.random.default_rng(0).standard_normal((4001, 259), "f4")
    libm = ctypes.CDLL(ctypes.util.find_library("m"))
    set_num_threads(5)
    ops.affine(x)  # a thread that started later would inherit the rounding
    seen = set()
    assert not libm.fesetround(upward * {"x86_64": 0x800, "aarch64": 0x400000}[platform.machine()])
    try:
        for count in 1, 2, 5:
            set_num_threads(count)
            seen.add(tuple(y.tobytes() for y in ops.affine_grad(x, x, x[0], x[1], 0.3)))
    finally:
        libm.fesetround(0)
    assert len(seen) == 1


def test_python_runs_while_a_kernel_does(ops):
    set_num_threads(2)
    call = threading.Thread(target=ops.threads, args=(np.zeros(64, "f4"), 10**6))
    turns = 0
    call.start()
    while call.is_alive():
        time.sleep(0.001)
        turns += 1
    assert turns > 5


def test_callers_share_the_pool_and_keep_their_own_failures(ops):
    def call(n):
        set_num_threads(1 + n % 4)
        try:
            return set(ops.root(np.full(5000, n * n if n % 5 else -1, "f4")))
        except opwright.Error:
            return None

    with ThreadPoolExecutor(4) as callers:
        assert list(callers.map(call, range(200))) == [{n} if n % 5 else None for n in range(200)]


def test_forks_and_libraries_share_a_pool_safely(notation, batched):
    source = """
        import multiprocessing, os, sys, threading, time
        import numpy as np, opwright.numpy

        def alive():
            return len(os.listdir("/proc/self/task"))

        def used(_=None):
            return len(set(ops.threads(np.zeros(64, "f4"), cost=10**6)))

        ops, other = map(opwright.numpy.load, sys.argv[1:])
        x = np.ones(1 << 20, "f4")
        print(alive(), used(), other.product(x, x).all(), alive())
        with multiprocessing.get_context("fork").Pool(2) as children:
            print(children.map(used, range(2)))
        for _ in range(500):  # a thread is listed for a moment after it has been joined
            time.sleep(0.01 * (alive() > 1))
        print(alive(), used())

        def keep_calling():
            while True:
                ops.root(x[:5000])

        threading.Thread(target=keep_calling, daemon=True).start()
        for _ in range(20):
            if not os.fork():
                os._exit(int(ops.root(4 * x[:5000]).min()))
            assert os.waitstatus_to_exitcode(os.wait()[1]) == 2
    """
    env = {"OPWRIGHT_NUM_THREADS": "2", "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    assert python(source, notation, batched, env=env) == "1 2 True 2\n[2, 2]\n1 2\n"


def test_the_environment_gives_the_default(monkeypatch):
    def default(own, openmp):
        monkeypatch.setenv("OPWRIGHT_NUM_THREADS", own)
        monkeypatch.setenv("OMP_NUM_THREADS", openmp)
        return opwright._threads._default_count()

    assert default("", "") == default("", "many") == len(os.sched_getaffinity(0))
    assert (default("7", "5"), default("", "5,2")) == (7, 5)
    for wrong in "0", "-1", "two":
        with pytest.raises(opwright.Error, match=f"OPWRIGHT_NUM_THREADS is '{wrong}'"):
            default(wrong, "")
