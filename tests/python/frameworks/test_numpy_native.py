"""The library's adapter for NumPy, against the package's general way to make a call."""

import enum
import gc
import pickle
import sys
import tracemalloc
import zipfile
from contextlib import suppress
from fractions import Fraction

import numpy as np
import pytest
from support import constant_project, python
from support import opwright as command

import opwright.numpy
from hosts import BF16, E4M3, flat
from opwright._namespace import define_function

X = np.arange(6, dtype="f4").reshape(2, 3)
ZERO = np.zeros((), "f4")
INDEX = np.array([1, 0])


class Subclass(np.ndarray):
    pass


class Lazy:
    def __array__(self, dtype=None, copy=None):
        return X


class Broken:
    def __array__(self, dtype=None, copy=None):
        raise KeyError("no array")


def echo(**attrs):
    return "echo", (ZERO,), attrs


def calls(op, *rows):
    return [(op, row, {}) for row in rows]


def usual_calls():
    return [
        *calls("copy", *[(X.astype(t),) for t in (*"efdbhilqBHILQ?FD", BF16)]),
        *calls("copy", (X.T,), (X[::-1, ::2],), (X[:0],), (np.broadcast_to(X, (2, 2, 3)),)),
        *calls("copy", (X.view(Subclass),), (np.ma.masked_less(X, 2),), (Lazy(),), (Broken(),)),
        *calls("copy", (np.float32(2),), (2.5,), ([[1, 2**63]],), (None,)),
        *calls("copy", (pickle.loads(pickle.dumps(X)),), (np.ones(17, "u1")[1:].view("f4"),)),
        *calls("copy", (X.astype(E4M3),), (X.astype(np.dtype("f4", metadata={"a": 1})),)),
        *calls("affine", (X,), (X, None, X[0], 2), (X, X), (X, X[0].astype("f8"))),
        *calls("product", (X.T, np.float32(2)), (X[:, None].T, X[:, None].T)),
        *calls("axpy", (X.copy(), X), (X.copy().T, X.T, 3), (X.copy().view(Subclass), X)),
        *calls("moments", (X.astype("f8"), 0.0), (X.astype("f8"), 0.0, True)),
        *calls("concat", ([X, X],), ((X, X[:, :1]), 1), ([],), ([[1.0], [2.0]],)),
        *calls("split", (X, [1, 2], 1), (X, np.array([2])), (X[:0], ()), (X, [5])),
        *calls("step", ([X.copy(), X.copy()[0]], [X, X[1]], []), ([X.copy()] * 2, [X, X], [])),
        *calls("positives", (X[0],), (X[0], 9)),
        *calls("gather", (X, INDEX), (X, INDEX + 1)),
        *calls("lookup", *[(INDEX, X[0], to) for to in (None, "f64", np.int32, X.dtype, "u8")]),
        *calls("vector_bytes", ([2],), ([2**58],), ([1] * 33,)),
        *calls("root", (-X[1],)),
        *[echo(n=n) for n in (0, -(2**63), True, 1.5, np.uint8(3), np.array(4), "3")],
        *[echo(real=real) for real in (2, 2**53 + 1, np.float32(0.1), np.float64(3), np.nan)],
        *[echo(flag=flag) for flag in (False, np.True_, 1)],
        *[echo(text=text) for text in ("", "é", "a\0", "\ud800", np.str_("ab"))],
        *[echo(ints=ints) for ints in ([], (3, -4), np.arange(3), list(range(2000)))],
        *[echo(reals=reals) for reals in ([1, 2.5], (), np.ones(2, "f4"))],
        echo(mode="sum", maybe=7),
        echo(mode="neither"),
    ]


def rare_calls():
    return [
        *calls("copy", (X.astype(">f4"),), (np.ones(3, "u1,f4")["f1"],), (X.astype("O"),), ("a",)),
        *calls("axpy", (X.astype(">f4"), X), (X.tolist(), X), (np.broadcast_to(X, X.shape), X)),
        *calls("concat", (X,), ([X, None],), ([X, X.astype(">f4")],)),
        *calls("lookup", *[(INDEX, X[0], to) for to in ("nothing", np.dtype(">f8"), 3, [])]),
        *calls("identity", (X, 1, "a", [None])),
        *[echo(n=n) for n in (2**63, enum.IntEnum("E", "a").a, {})],
        *[echo(real=real) for real in (2**70, 10**400, Fraction(1, 2), np.longdouble(1), 1j)],
        *[echo(ints=ints) for ints in (range(2), [1.5], [True], [np.int8(1)], [2**63], [[1]])],
    ]


@pytest.fixture(scope="module")
def ops(notation):
    return opwright.numpy.load(notation)


def described(value):
    if isinstance(value, list | tuple):
        return type(value), [described(item) for item in value]
    if type(value) is not np.ndarray or value.dtype == object:
        return repr(value)
    steps = [step for step, size in zip(value.strides, value.shape, strict=True) if size > 1]
    dtype = value.dtype.char, value.dtype.metadata
    return dtype, value.shape, value.size and steps, value.flags.writeable, value.tobytes()


def outcome(function, args, named):
    try:
        returned = function(*args, **named)
    except Exception as error:
        return type(error), str(error)
    return described([returned, [a for a in flat(args) if isinstance(a, np.ndarray)]])


@pytest.mark.parametrize("make", [usual_calls, rare_calls])
def test_results_and_errors_are_those_of_the_general_way(ops, make):
    for (name, args, named), (_, same_args, _) in zip(make(), make(), strict=True):
        helpers = {"_call": opwright.numpy._call, "_op": getattr(ops, name).__opwright__}
        general = define_function(helpers["_op"], "return _call(_op, {arguments})", helpers)
        expected = outcome(general, same_args, named)
        assert outcome(getattr(ops, name), args, named) == expected, (name, args, named)


@pytest.mark.parametrize(("make", "declined"), [(usual_calls, False), (rare_calls, True)])
def test_only_rare_arguments_are_left_to_python(ops, make, declined):
    entered = set()
    for name, args, named in make():
        entered.clear()
        sys.setprofile(lambda frame, *_: entered.add(frame.f_code))
        try:
            outcome(getattr(ops, name), args, named)
        finally:
            sys.setprofile(None)
        assert (opwright.numpy._call.__code__ in entered) == declined, (name, args, named)


def test_no_reference_is_gained_or_lost(ops):
    every = usual_calls() + rare_calls()
    given = flat([value for _, args, named in every for value in (*args, *named.values())])
    watched = [None, X, *map(np.dtype, ("f4", "f8", "i8", BF16)), *[args for _, args, _ in every]]
    watched += [value for value in given if not isinstance(value, int | str)]

    def after(rounds, counts):
        for name, args, named in every * rounds:
            with suppress(Exception):
                getattr(ops, name)(*args, **named)
        sys._clear_type_cache()  # it keeps the names that NumPy looks up
        gc.collect()
        counts[:] = [*map(sys.getrefcount, watched)]
        return tracemalloc.get_traced_memory()[0]

    counts = np.zeros((4, len(watched)), int)
    tracemalloc.start()
    try:
        sizes = [after(100 if i else 20, row) for i, row in enumerate(counts)]
    finally:
        tracemalloc.stop()
    # A fault in one call would make it 100 every time, where other threads move None only once.
    assert abs(np.diff(counts, axis=0)).min(axis=0).max() < 50
    assert np.diff(sizes).min() < 100 * 24


def test_a_wheel_has_the_adapter_and_shares_the_threads(tmp_path):
    command("pack", constant_project(tmp_path, 7))
    zipfile.ZipFile(*tmp_path.glob("build/*.whl")).extractall(tmp_path)
    source = """
        import pickle, sys, numpy, opwright.numpy
        opwright.numpy.set_num_threads(5)
        from constant.numpy import f
        from constant._opwright.numpy import get_num_threads

        x, entered = numpy.zeros(1, "f4"), []
        print(pickle.loads(pickle.dumps(f))(x), get_num_threads())
        sys.setprofile(lambda frame, event, _: event == "call" and entered.append(frame))
        f(x)
        print(len(entered))
    """
    assert python(source, cwd=tmp_path) == "[7.] 5\n1\n"
