"""`tangent:`, the words that `grad:` takes, and `as_written:`, in a definition."""

import json

import pytest
import yaml
from support import opwright

LINKED = """\
library: demo
ops:
  f:
    inputs: {x: 'f32[N]', b: 'f32[N]?', k: 'i32[N]'}
    outputs: {y: 'f32[N]', z: 'f32[N]'}
    tangent: g
  g:
    inputs: {y: 'f32[N]', t_x: 'f32[N]', t_b: 'f32[N]?'}
    outputs: {t_y: 'f32[N]'}
    tangent: h
  h:
    inputs: {t_x: 'f32[N]', t2_y: 'f32[N]', t2_t_x: 'f32[N]'}
    outputs: {t2_t_y: 'f32[N]'}
"""
ALONE = "library: demo\nops:\n  f: {inputs: {x: 'f32[N]'}, outputs: {y: 'f32[N]'}, %s}\n"


def show(tmp_path, text, status=0):
    (tmp_path / "ops.yaml").write_text(text)
    done = opwright("show", "--json", "ops.yaml", cwd=tmp_path, status=status)
    return done.stderr if status else json.loads(done.stdout)["ops"]


def test_each_operand_names_its_tangent(tmp_path):
    f, g, h = show(tmp_path, LINKED)
    assert [op["tangent"] for op in (f, g, h)] == ["g", "h", None]
    paired = [{p["name"]: p["tangent"] for p in op["inputs"] + op["outputs"]} for op in (f, g)]
    assert paired == [
        {"x": "t_x", "b": "t_b", "k": None, "y": "t_y", "z": None},
        {"y": "t2_y", "t_x": "t2_t_x", "t_b": None, "t_y": "t2_t_y"},
    ]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("t_b: 'f32[N]?'", "t_c: 'f32[N]'", "not an input, an output or a t_<input> of f"),
        ("t_b: 'f32[N]?'", "t_b: 'f32[N]'", "'b' may be absent in f"),
        ("{t_y: 'f32[N]'}", "{t_k: 'f32[N]'}", "'t_k' is not a t_<output> of f"),
        ("{t_y: 'f32[N]'}", "{t_y: 'f64[N]'}", "must have the type and shape of y in f"),
        ("t2_y:", "t_y2:", "or a t2_<input> of g"),
        ("{x: 'f32[N]'", "{x: 'mut f32[N]'", "a 'mut' input, so it cannot have a tangent:"),
        ("tangent: g", "tangent: auto", "to derive a tangent, write 'grad: all'"),
        ("tangent: g", "grad: autto", "did you mean 'auto'?"),
    ],
)
def test_a_tangent_must_fit(tmp_path, old, new, message):
    assert message in show(tmp_path, LINKED.replace(old, new), status=1)


@pytest.mark.parametrize("word", ["auto", "all", "Auto", "ALL"])
def test_a_word_asks_to_derive_unless_an_operator_has_that_name(tmp_path, word):
    text = ALONE % f"grad: {word}"
    assert show(tmp_path, text)[0]["derives"] == word.lower()
    assert f"`{word}`" in opwright("show", "--markdown", "ops.yaml", cwd=tmp_path).stdout
    for rule in "mut f32[N]", "any":
        assert "cannot have a grad:" in show(
            tmp_path, text.replace("f32[N]", rule, 1).replace("y: 'f32[N]'", "y: f32"), status=1
        )
    text += f"  {word}: {{inputs: {{d_y: 'f32[N]'}}, outputs: {{d_x: 'f32[N]'}}}}\n"
    forward = show(tmp_path, text)[0]
    assert forward["grad"] == word
    assert "derives" not in forward


def test_the_keys_are_written_back_or_said_to_be_lost(tmp_path):
    (tmp_path / "a.yaml").write_text(LINKED + "    grad: all\n    as_written: true\n")
    opwright("convert", "a.yaml", "--to", "yaml", "-o", "b.yaml", cwd=tmp_path)
    ops = yaml.safe_load((tmp_path / "b.yaml").read_text())["ops"]
    assert (ops["f"]["tangent"], ops["h"]["grad"], ops["h"]["as_written"]) == ("g", "all", True)
    lost = opwright("convert", "a.yaml", "--to", "tensorflow", "-o", "b.cc", cwd=tmp_path).stderr
    assert "tangent:" in lost
    assert "grad:, its flags" in lost
