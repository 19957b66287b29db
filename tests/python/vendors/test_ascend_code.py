"""What the conformance suite does not ask of the C++ that `gen` writes for Ascend."""

import random
import re
import resource
import shutil
import struct

import numpy as np
import pytest
from hosts.ascend_driver import (
    AICPU,
    ASCEND_C,
    CXX,
    NUMBERS,
    UNDEFINED,
    VENDOR,
    generate,
    one_file,
    sources_of,
)
from hosts.common import describe, flat, signature
from hosts.in_ascend import CANNOT_TAKE, Host, Node, answer, camel, driver
from hosts.vendors import PROJECTS, Case, each
from support import ROOT, build, opwright, run, write

DATA = ROOT.parent / "shared/data"
BLANK = UNDEFINED, []


@pytest.fixture(scope="module")
def ascend():
    return driver("notation")


@pytest.fixture(scope="module")
def extra(tmp_path_factory):
    project = shutil.copytree(VENDOR / "project", tmp_path_factory.mktemp("own") / "extra")
    for op in describe(project)["ops"]:
        name = op["name"]
        if not (project / f"kernels/{name}.c").exists():  # only its rules are compared
            kernel = f'#include "{name}.h"\nOPW_KERNEL({name}) {{ return OPW_OK; }}\n'
            write(project, {f"kernels/{name}.c": kernel})
    return build(project, env={"CFLAGS": "-O0"})


@pytest.fixture(scope="module")
def library_of(notation, extra, precision):
    libraries = precision, extra, notation  # the last wins
    return {op["name"]: path for path in libraries for op in describe(path)["ops"]}.get


def f(*shape, dtype="f4"):
    return np.random.default_rng(sum(shape)).normal(size=shape).astype(dtype)


def d(*shape):
    return f(*shape, dtype="f8")


def ints(*values, dtype="i8"):
    return np.array(values, dtype)


def cases(rows):
    return pytest.mark.parametrize("case", rows, ids=[row[0] for row in rows])


def test_the_vendors_run_whatever_the_conformance_suite_runs_in_every_host():
    for path in (ROOT / "tests/python/conformance").glob("test_*.py"):
        text = path.read_text()
        assert "VENDORS" in text or not re.search(r"(?m)^from hosts import .*\bHOSTS", text), path


@pytest.mark.parametrize("project", PROJECTS)
def test_what_the_conformance_suite_leaves_out_is_refused_by_name(tmp_path, project):
    words = "gen", "-i", PROJECTS[project], *AICPU, "-out"
    said = opwright(*words, tmp_path / "all").stderr
    assert set(re.findall(r"the C kernel of (\w+) is not wrapped", said)) == set(
        CANNOT_TAKE[project]
    )
    for op, why in CANNOT_TAKE[project].items():
        said = opwright(*words, tmp_path / op, "-op", op, status=1).stderr
        assert f"cannot run the C kernel of {op}: {why}" in said
        assert not (tmp_path / op).exists()


def test_values_that_nothing_checks_are_named(tmp_path):
    words = "gen", "-i", PROJECTS["notation"], "-op", "gather", "-out"
    assert "check those of index" in opwright(*words, tmp_path / "core", *ASCEND_C).stderr
    assert not opwright(*words, tmp_path / "cpu", *AICPU).stderr


UNKNOWN = [
    ("runs", [[5, 2, 3, 4, 5], [-2], [1, 3, 2]], {}, [[-2]]),
    ("gate", [[-1, 8]], {}, [[-1, 4]]),
    ("gate", [[3, -1]], {}, [[3, -1]]),
    ("gate", [[-2]], {}, [[-2]]),
    ("affine", [[2, -1], None, [3]], {}, [[2, 3]]),
    ("affine", [[-1, 4], [3], None], {}, None),
    ("affine_grad", [[-2], [-2], [3], None], {"gain": 1.0}, [[0], [-2], [3]]),
    ("affine_grad", [[-2], [-2], [-1], [-2]], {"gain": 1.0}, [[-1], [-2], [-1]]),
    ("affine_grad", [[-1, 3], [5, -1], None, [-1]], {"gain": 1.0}, [[3], [5, 3], [0]]),
    ("pool", [[2, -1]], {"width": 3}, [[2, -1]]),
    ("pool", [[-2]], {"width": 3}, [[-1, -1]]),
    ("pool", [[-2]], {"width": 3, "stride": 0}, None),
    ("pool", [[2, -1]], {"width": 0}, None),
    ("concat", [[[-1, 2], [3, 4]]], {"axis": 1}, [[3, 6]]),
    ("concat", [[[3, -1], [3, 4]]], {"axis": 1}, [[3, -1]]),
    ("concat", [[[-2], [3, 4]]], {"axis": 1}, [[3, -1]]),
    ("concat", [[[3, 4], [-2]]], {"axis": 1}, [[3, -1]]),
    ("split", [[-1, 2]], {"sizes": [1, 4]}, [[1, 2], [4, 2]]),
    ("product", [[-1, 1], [4, -1]], {}, [[4, -1]]),
    ("product", [[-2], [4]], {}, [[-2]]),
    ("total", [None, [[-2]]], {}, [[-1]]),
    ("positives", [[-1]], {}, [[-1], [2, -1]]),
]


@pytest.mark.parametrize("job", ["infer", "host"])
@cases(UNKNOWN)
def test_unknown_sizes_and_ranks(ascend, library_of, job, case):
    op, shapes, attrs, expected = case
    inputs = [s and ([(0, x) for x in s] if isinstance(s[0], list) else (0, s)) for s in shapes]
    outputs = [BLANK] * len(signature(library_of(op), op)["outputs"])
    got = ascend(job, camel(op), inputs, [[BLANK] * 2] if op == "split" else outputs, attrs)
    assert (None if got["status"] else got["shapes"]) == expected


def vary(rng, value):
    if isinstance(value, list):
        items = [vary(rng, item) for item in value]
        return items if rng.random() < 0.85 else rng.choice([items[1:], items + items[:1]])
    if rng.random() < 0.65 or value is None or isinstance(value, str | np.dtype):
        return value
    if isinstance(value, bool):
        return not value
    if isinstance(value, int | float):
        return value + rng.randint(-3, 3)
    if rng.random() < 0.1:
        return value.astype(rng.choice(["f2", "f4", "f8", "i4"]))
    if value.size and rng.random() < 0.3:
        changed = value.copy()
        changed.flat[rng.randrange(value.size)] = np.int64(rng.choice([-1, 0, 2, 4, 9])).astype(
            value.dtype
        )
        return changed
    shape = list(value.shape)
    at = rng.randint(0, len(shape))
    shape[at : at + rng.choice([0, 1, 1])] = rng.choice([[], [1], [rng.randint(0, 6)]])
    return np.resize(value, shape)


def hide(rng, x):
    dims = [-2] if rng.random() < 0.2 else [-1 if rng.random() < 0.3 else n for n in x.shape]
    return NUMBERS[x.dtype], dims


SEEDS = [
    ("affine", [f(2, 2, 3), f(3), f(3)], {}),
    ("affine_grad", [f(4, 3), f(4, 3), f(3), None], {"gain": 0.5}),
    ("anchored", [f(2, 3, 2), f(4, 3, 5)], {"axis": 1}),
    ("arithmetic", [f(5, 4), f(3, 6)], {"k": 3, "limit": 2, "steps": [2, 1]}),
    ("arithmetic", [f(2, 3), None], {"k": 1}),
    ("cast", [f(6)], {"to": np.dtype("i4")}),
    ("concat", [[f(2, 1, 3), f(2, 4, 3), f(2, 0, 3)]], {"axis": -2}),
    ("concat_grad", [[f(2, 1), f(2, 3)], f(2, 4)], {"axis": 1}),
    ("either", [f(3), f(3)], {}),
    ("gate", [f(2, 3, 8)], {}),
    ("gather", [f(4, 2, 3), ints(3, 0, dtype="i4")], {}),
    ("lacking", [f(4, 6), f(2, 3, 2), f(4)], {"k0": 2, "gains": [0.5], "strict": True}),
    *[
        ("levels", [ints([0, 1, 1], [2, 3, 3], dtype=t)], {"other": 4.0, "high": 3.5})
        for t in "edLb"
    ],
    ("many", [f(3), [f(3), f(3)]], {}),
    ("moments", [d(2, 3), d()], {"with_sum": True}),
    ("narrow", [f(3)], {}),
    ("pick", [f(3), ints(0, 2, 4, dtype="u1")], {"skipped": 4, "marker": -1}),
    ("pool", [f(2, 9)], {"width": 4, "stride": 2, "pad": [1, 2]}),
    ("positives", [f(9)], {"lie": 0}),
    ("product", [f(2, 1, 3), f(4, 1)], {}),
    ("product_grad", [f(3), f(2, 1), f(2, 3)], {}),
    ("row_sums", [[f(2, 3), f(4)], [f()]], {}),
    ("step", [[f(2, 3), f()], [f(2, 3), f()], [f(2, 3), f()], f()], {}),
    ("runs", [f(2, 3, 4, 5), f(5), f(1, 3, 2)], {}),
    ("runs", [f(2, 3), f(), None], {}),
    ("segment_sum", [f(5), ints(2, 0, 3, dtype="i4")], {}),
    ("softmax", [f(2, 3), f()], {}),
    ("split", [f(2, 5)], {"sizes": [1, 0, 4], "axis": 1}),
    ("swap", [f(4), f(4) + 1], {}),
    ("total", [f(3), [f(3), f(3) + 1]], {}),
    ("vector_bytes", [], {"shape": [2, 0]}),
    ("widths", [ints(1, 1, 5)], {}),
]


@cases(SEEDS)
def test_calls_nearby_get_a_built_librarys_answers(library_of, case):
    op, seed, defaults = case
    rng = random.Random(0)
    optional = [entry["optional"] for entry in signature(library_of(op), op)["inputs"]]
    for attempt in range(120):
        inputs, attrs = seed, defaults
        if attempt:
            pairs = zip(seed, optional, strict=True)
            inputs = [None if may and rng.random() < 0.3 else vary(rng, x) for x, may in pairs]
            attrs = {key: vary(rng, value) for key, value in defaults.items()}
        call = Case.run(library_of(op), op, inputs, attrs)
        assert attempt or not call.refusal
        done = answer(call)
        if call.refusal:
            continue
        # One names the CPU's level, and the other may claim more than it wrote.
        computed = [] if op in ("vector_bytes", "positives") else done.get("results", [])
        for got, wanted in zip(
            computed, [r for r in flat(call.results) if r is not None], strict=False
        ):
            np.testing.assert_allclose(got, wanted, rtol=1e-3, atol=1e-5)
        # With sizes hidden it may know less, but nothing false.
        node, hidden = Node(call), [each(x, lambda tensor: hide(rng, tensor)) for x in inputs]
        got = driver(call.library)("infer", node.type, hidden, node.outputs, node.attrs)
        assert got["status"] == 0, (hidden, attrs, got["log"])
        for dims, shape in zip(got["shapes"], node("infer")["shapes"], strict=True):
            fits = len(dims) == len(shape) and all(
                a in (-1, b) for a, b in zip(dims, shape, strict=True)
            )
            assert dims == [-2] or fits, (hidden, attrs, dims, shape)


@pytest.mark.parametrize("dtype", ["f2", "f4"])
def test_tuned_plain_and_derived_kernels(bundled, dtype):
    x, weight = f(5, 20, dtype=dtype), f(20, dtype=dtype)
    for op, inputs, attrs in (
        ("silu_and_mul", [x], {}),
        ("rms_norm", [x, weight], {"eps": 0.25}),
        ("rms_norm_grad", [x, weight, x + 1], {"eps": 0.25}),
    ):
        call = Case.run(bundled, op, inputs, attrs)
        error = 8 * np.finfo(dtype).eps  # the library may use other instructions
        for got, wanted in zip(answer(call)["results"], call.results, strict=True):
            np.testing.assert_allclose(got, wanted, rtol=error, atol=error)


def test_strides_are_those_of_a_dense_tensor(extra):
    assert Host(extra)("steps", f(2, 3, 4, 2, 5, 7), f(5, 7))[0].tolist() == [280, 70, 35, 1, 1]


def test_a_chosen_size_touches_only_what_it_uses(extra):
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    assert Host(extra)("ends", f(60_000))[0].tolist() == [[0], [59_999]]  # of 57 GB
    assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before < 100_000


def test_an_input_is_safe_from_an_output_in_its_memory(ascend):
    memory = np.float32([1, 2, 3, 4])
    assert ascend("compute", "Axpy", [memory[1:], memory[:3]], [memory[1:]], {})["status"] == 0
    assert memory.tolist() == [1, 3, 5, 7]
    done = ascend("compute", "Swap", [memory, memory], [ints(0), memory, memory], {})
    assert "overlap in memory" in done["log"]


def test_a_shape_callback_without_values(ascend):
    got = ascend("infer", "Cut", [(0, [5]), (9, [2])], [[(UNDEFINED, [])] * 2], {})
    assert got["shapes"] == [[-1], [-1]]


@pytest.mark.parametrize("to", [None, "f4", "i4"])
def test_a_dtype_attribute_picks_the_kernel(extra, to):
    (got,) = Host(extra)("cast", f(6) * 9, to=to and np.dtype(to))
    np.testing.assert_array_equal(got, (f(6) * 9).astype(to or "f8"), strict=True)
    with pytest.raises(RuntimeError, match="attribute to is u8, but must be f32, f64 or i32"):
        Host(extra)("cast", f(6), to=np.dtype("u1"))


def test_an_absent_input_keeps_its_place(ascend):
    x, bias, y = f(2, 3), f(3), f(2, 3)
    # The graph engine's placeholder has a type, but no axes and no memory.
    assert ascend("compute", "Affine", [x, (0, []), bias], [y], {})["status"] == 0
    np.testing.assert_allclose(y, x * 0.1 + bias, rtol=1e-6)
    assert "which optional inputs" in ascend("compute", "Affine", [x, bias], [y], {})["log"]
    assert ascend("compute", "Affine", [x], [y], {})["status"] == 0
    np.testing.assert_allclose(y, x * 0.1, rtol=1e-6)


def reals(ascend, attrs):
    y = d(2)
    assert ascend("compute", "Reals", [], [y], attrs)["status"] == 0
    return y


@pytest.mark.parametrize(
    ("given", "exact", "meant"),
    [
        (1 / 3, 1 / 3, 1 / 3),
        (0.5, 1 / 3, 0.5),  # an edit to the attribute wins
        (0.1, None, 0.1),  # the default, as the prototype rounds it
        (0.1, float(np.float32(0.1)), float(np.float32(0.1))),
    ],
)
def test_a_float_keeps_its_64_bits(ascend, given, exact, meant):
    attrs = {"real": given} | ({"opw_exact_real": struct.pack(">d", exact).hex()} if exact else {})
    assert reals(ascend, attrs)[0] == meant


def test_a_negative_zero_is_not_the_default(ascend):
    assert np.signbit(reals(ascend, {"zero": -0.0})[1])


@pytest.mark.parametrize(
    ("attrs", "size"), [({}, 9), ({"n": 0}, 9), ({"n": 0, "has_n": True}, 0), ({"n": 2}, 0)]
)
def test_ascend_c_tells_absent_from_zero(ascend, attrs, size):
    assert ascend("host", "Maybe", [], [f()], attrs)["shapes"] == [[size]]


@pytest.mark.parametrize(
    ("inputs", "outputs", "why"),
    [
        ([f(4)], [f(3)], "less memory"),
        ([f(4)], [d(4)], "output y is f64, but must be f32"),
        ([(0, [4])], [f(4)], "less memory"),
        ([f(4), f(4)], [f(4)], "2 inputs"),
        ([f(4)], [], "0 outputs"),
    ],
)
def test_a_malformed_node_is_refused(ascend, inputs, outputs, why):
    done = ascend("compute", "Copy", inputs, outputs, {})
    assert done["status"] == 1
    assert why in done["log"]


def test_an_unwritten_kernel_fails_loudly(ascend):
    done = ascend("compute", "Mapped", [f(2), f(2)], [f(2)], {"gain": 1.0})
    assert (done["status"], done["log"]) == (2, "the kernel of Mapped is not written yet")


def test_tiling_has_the_sizes_and_attributes(ascend):
    got = ascend("host", "Pool", [f(2, 9)], [f()], {"width": 4, "stride": 2})
    assert got["tiling"] == [18, 4, 2, 3, 2, 9]  # size, width, stride, M, N, L


def test_a_kept_file_from_the_first_release_builds_with_todays_helpers(tmp_path):
    project = generate(PROJECTS["notation"], tmp_path, "pytorch", [*ASCEND_C, "-op", "split"])
    kept = shutil.copy(VENDOR / "split_host.cpp.txt", project / "op_host/split.cpp")
    run(*CXX, "-fsyntax-only", kept)


def test_adding_any_operator_refreshes_every_helper(tmp_path):
    generate(PROJECTS["notation"], tmp_path, "pytorch", [*AICPU, "-op", "split"])
    (tmp_path / "opwright/cpu_node.hpp").unlink()
    generate(
        PROJECTS["notation"], tmp_path, "tf", ["-c", "ai_core-ascend310", "-m", "1", "-op", "gate"]
    )
    assert (tmp_path / "opwright/cpu_node.hpp").exists()


def check_compiles(sources, folder):
    header = (VENDOR / "include/stand_in.h").read_text()
    known = {"DT_BF16", *re.findall(r"DT_\w+", header)}
    cpp, operators = [], 0
    for i, source in enumerate(sources):
        for j, (framework, unit) in enumerate([("onnx", AICPU), ("tf", ASCEND_C)]):
            project = generate(source, folder / f"{i}-{j}", framework, unit)
            cpp.append(
                sources_of(
                    project,
                    "op_proto/*.cc",
                    "cpukernel/impl/*.cc",
                    "op_host/*.cpp",
                    "framework/*/*.cc",
                )
            )
            # REG_OP makes these into text, so no compiler sees them.
            for prototype in project.glob("op_proto/*.h"):
                used = set(re.findall(r"\bDT_\w+", prototype.read_text()))
                assert used, prototype
                assert used <= known, prototype
                operators += 1
    assert operators >= len(sources)
    for j, projects in enumerate([cpp[::2], cpp[1::2]]):
        units = []  # an operator that two files define cannot be twice in one unit
        for project in projects:
            names = {path.name for path in project}
            unit = next((u for u in units if not names & {path.name for path in u}), None)
            if unit is None:
                units.append(unit := [])
            unit += project
        run(
            *CXX,
            "-fsyntax-only",
            *[one_file(folder / f"{j}-{k}.cc", u) for k, u in enumerate(units)],
        )


def test_every_attribute_type_and_default_compiles(tmp_path):
    check_compiles([VENDOR / "attributes.json"], tmp_path)


@pytest.mark.skipif(
    not DATA.is_dir(), reason="real users' definition files are not beside the repository"
)
def test_real_users_files_compile(tmp_path):
    check_compiles(sorted(p for p in DATA.glob("ir_*/**/*") if p.is_file()), tmp_path)
