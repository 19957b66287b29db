"""The 8-bit reals and T_acc, in ops.yaml and in the other formats."""

import json

import pytest
from support import ROOT, opwright, write

PRECISION = ROOT / "tests/projects/precision"


def operands(path):
    ops = json.loads(opwright("show", path, "--json").stdout)["ops"]
    return {
        f"{op['name'].lower()}.{item['name']}": item
        for op in ops
        for item in op["inputs"] + op["outputs"]
    }


def project(folder, types, x, y):
    op = f"{{types: {{{types}}}, inputs: {{x: '{x}[N]'}}, outputs: {{y: '{y}[N]'}}}}"
    return write(folder, {"ops.yaml": f"library: l\nops:\n  f: {op}\n"})


def test_all_leaves_out_the_8_bit_reals_and_their_long_names_mean_them(tmp_path):
    found = operands(project(tmp_path, "T: all, U: [f32, Float8_E4M3FN]", "T", "U"))
    assert len(found["f.x"]["dtypes"]) == 15
    assert found["f.y"]["dtypes"] == ["f32", "f8e4m3"]


def test_a_variable_that_is_named_t_acc_is_its_own(tmp_path):
    found = operands(project(tmp_path, "T: [bf16, f64], T_acc: [i8, f16]", "T", "T_acc"))["f.y"]
    assert (found["dtypes"], found.get("acc_of")) == (["i8", "f16"], None)
    found = operands(project(tmp_path, "T: [bf16, f16, f64]", "T", "T_acc"))["f.y"]
    assert (found["dtypes"], found["acc_of"]) == (["f32", "f64"], "T")


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        ("T_acc", "T", "'x' cannot tell a call what T is, since f32 and bf16 both compute in f32"),
        ("f32", "T_acc", "no input has type T"),
        ("T", "T_ac", "unknown type 'T_ac'; did you mean 'T_acc'"),
    ],
)
def test_a_type_that_no_call_could_tell_is_refused(tmp_path, x, y, message):
    folder = project(tmp_path, "T: [f32, bf16]", x, y)
    assert message in opwright("build", folder, status=1).stderr


def test_ir_keeps_every_signature(tmp_path):
    opwright("convert", PRECISION, "--to", "json", "-o", tmp_path / "a.json")
    assert operands(tmp_path / "a.json")["decode.x"]["dtypes"] == ["f8e4m3", "f8e5m2"]
    opwright("convert", tmp_path / "a.json", "--to", "yaml", "-o", tmp_path / "a.yaml")
    assert "lse: f32 ND, f64 ND, f32 ND" in (tmp_path / "a.yaml").read_text()


def test_register_op_says_what_it_loses_and_is_read_back(tmp_path):
    lost = opwright("convert", PRECISION, "--to", "tensorflow", "-o", tmp_path / "a.cc").stderr
    assert "that lse is T_acc" in lost
    assert "which types x takes" in lost
    found = operands(tmp_path / "a.cc")
    assert found["encode.fine"]["dtypes"] == ["f8e4m3"]
    assert found["softmax.lse"]["dtypes"] == ["f32", "f64"]
    assert "convert.y" in found
