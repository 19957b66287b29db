"""`opwright check` on tangents and second derivatives."""

import shlex
import sys

import pytest
from planted import EACH, TO_ONE, Op, check, project, types, with_gradient
from support import SANITIZED, copy_project


def each(names, inputs, **outputs):
    """An elementwise operator, whose expressions call the inputs by their names."""
    given, made = (", ".join(f"{n}: 'T[N]'" for n in side) for side in (inputs.split(), outputs))
    loads = "".join(f"const T_acc {n} = opw_load(a->{n} + i);" for n in inputs.split())
    stores = "".join(f"opw_store(a->{n} + i, {value});" for n, value in outputs.items())
    rule = f"inputs: {{{given}}}, outputs: {{{made}}}"
    return Op(types(names) + rule, f"{EACH} {{ {loads} {stores} }}")


def linked(op, **links):
    vars(op).update(links)
    return op


def with_tangent(names, forward, tangent):
    return linked(each(names, "x", y=forward), tangent=each(names, "x t_x", t_y=tangent))


def cube(first, second):
    """Of its second derivatives it has just this one, which is 1% out."""
    wrong = {
        ("grad", "grad"): ("x d_y d_d_x", {"d_x": "6.06f * x * d_y * d_d_x"}),
        ("grad", "tangent"): ("x d_y t_x", {"t_d_x": "6.06f * x * d_y * t_x"}),
        ("tangent", "grad"): ("x d_t_y", {"d_t_x": "3.03f * x * x * d_t_y"}),
        ("tangent", "tangent"): ("x t_x t2_x", {"t2_t_y": "6.06f * x * t_x * t2_x"}),
    }[first, second]
    right = {
        "grad": each("f32", "x d_y", d_x="3 * x * x * d_y"),
        "tangent": each("f32", "x t_x", t_y="3 * x * x * t_x"),
    }[first]
    right = linked(right, **{second: each("f32", wrong[0], **wrong[1])})
    return linked(each("f32", "x", y="x * x * x"), **{first: right})


def total(tangent):
    rule = "inputs: {t_x: 'T[N]'}, outputs: {t_y: 'T[]'}"
    body = f"*a->t_y = 0; {EACH} {tangent};"
    forward = Op(types("f32") + TO_ONE, f"*a->y = 0; {EACH} *a->y += a->x[i];")
    return linked(forward, tangent=Op(types("f32") + rule, body))


SIGMOID, STEEP = "1 / (1 + expf(-x))", "expf(-x) / ((1 + expf(-x)) * (1 + expf(-x)))"
LONGER = Op(
    types("f32") + "inputs: {t_x: 'T[N]'}, outputs: {t_y: 'T[N + 1]'}",
    f"a->t_y[a->N] = 0; {EACH} a->t_y[i] = a->t_x[i];",
)
FAULTS = {
    "slope": (with_tangent("f32", "x * x", "2.02f * x * t_x"), "wrong tangent: slope_tangent"),
    "unscaled": (with_tangent("f64", "sin(x)", "t_x ? cos(x) : 0"), "when t_x[0] is"),
    "half": (with_tangent("f32, bf16", "x * x", "(sizeof(T) == 2 ? 3 : 2) * x * t_x"), "tangent"),
    "overwrites": (total("*a->t_y = a->t_x[i]"), "overwrites_tangent gives t_y = 0 when"),
    "longer": (linked(each("f32", "x", y="x"), tangent=LONGER), "but its output has"),
    "steep": (with_tangent("f32", SIGMOID, f"{STEEP} * t_x"), "and its slopes are finite"),
    "steep_back": (with_gradient("f32", SIGMOID, STEEP), "and its slope are finite"),
    "silu": (
        with_gradient("bf16", f"x * {SIGMOID}", f"{SIGMOID} + x * {STEEP}"),
        "and its slope are finite",
    ),
} | {
    f"cube{2 * i + j}": (cube(first, second), f"cube{2 * i + j}_{first}_{second} gives")
    for i, first in enumerate(["grad", "tangent"])
    for j, second in enumerate(["grad", "tangent"])
}
CORRECT = {
    "relu": with_tangent("f32, bf16", "x < 0 ? 0 : x", "x > 0 ? t_x : 0"),
    "root": with_tangent("f32", "sqrtf(fabsf(x))", "copysignf(0.5f, x) / sqrtf(fabsf(x)) * t_x"),
    "pole": with_tangent("f16", "1 / x", "-t_x / x / x"),
    "from_result": linked(
        each("f32, bf16", "x", y="tanhf(x)"),
        tangent=each("f32, bf16", "y t_x", t_y="(1 - y * y) * t_x"),
    ),
}


@pytest.fixture(scope="module")
def tried(tmp_path_factory):
    ops = {name: op for name, (op, _) in FAULTS.items()} | CORRECT
    return check(project(tmp_path_factory.mktemp("derivatives"), ops), status=1)


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_found_in_the_derivative_that_has_it(tried, name):
    (finding,) = [f for f in tried["findings"] if f["op"] == name]
    assert finding["kind"] == "gradient"
    assert FAULTS[name][1] in finding["message"]


def test_kinks_poles_and_rounding_are_no_faults(tried):
    assert {finding["op"] for finding in tried["findings"]} == set(FAULTS)
    ops = {op["name"]: op for op in tried["ops"]}
    for name in CORRECT:
        assert ops[f"{name}_tangent"]["finite_differences"] > 100, name


def test_a_second_derivatives_finding_replays(tried):
    (finding,) = [f for f in tried["findings"] if f["op"] == "cube3"]
    _, _, folder, *words = shlex.split(finding["replay"])
    (again,) = check(folder, *words, status=1, command=SANITIZED)["findings"]
    assert again["message"] == finding["message"]


def test_hosts_differentiate_a_whole_family_as_its_kernels_do(curved, tmp_path):
    folder = copy_project(curved.parents[1], tmp_path)
    case = "--op", "wave", "--case", "rows=2 D=3"
    ops = check(folder, "--hosts", *case, env={"PYTHON": sys.executable})["ops"]
    assert len(ops) == 7
    for op in ops[1:]:
        assert op["host_gradients"] == 3, op
        assert op["finite_differences"] > 8, op
