"""`autocast:` in a definition."""

import json

import pytest
from support import opwright, write

DEFINITION = """
    library: casts
    ops:
      f:
        types: {T: [f32, f64], I: [i32, i64]}
        inputs: {q: "T[N]", low: "T[N]", scale: "f32[]", i: "I[N]", j: "I[N]", state: "mut f16[N]"}
        outputs: {y: "T[N]"}
        autocast: POLICY
"""


def project(folder, policy):
    return write(folder, {"ops.yaml": DEFINITION.replace("POLICY", policy)}) / "ops.yaml"


def test_a_list_is_described_and_written_back(tmp_path):
    copy = tmp_path / "copy.yaml"
    opwright("convert", project(tmp_path, "[Like low, F32]"), "--to", "yaml", "-o", copy)
    (op,) = json.loads(opwright("show", copy, "--json").stdout)["ops"]
    assert op["autocast"] == {"policy": "f32", "like": ["low"]}


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ("q", "none, low, f32, widest or like <input>"),
        ("like", "an input's name"),
        ("like y", "follows 'y', which is not an input of f"),
        ("like scale", "nothing can follow 'scale'"),
        ("like i", "nothing can follow 'i'"),
        ("[f32, none]", "has both f32 and none"),
        ("low", "needs an input that may be f16 or bf16, and is not mut"),
    ],
)
def test_a_mistake_is_named(tmp_path, policy, message):
    error = opwright("show", project(tmp_path, policy), status=1).stderr
    assert "ops.yaml:7" in error
    assert message in error
