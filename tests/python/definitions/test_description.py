"""The JSON that `show --json` prints, and that a library hands to Python."""

import json

import pytest
from support import ROOT, opwright, write

from opwright._description import read_description

SHADOWED = """
format: 1
library: shadowed
ops:
  f:
    inputs:
      x: f32[N]
      d_y: f32[N]
    outputs:
      y: f32[N]
      z: f32[N]
    grad: g
  g:
    inputs:
      d_y: f32[N]
      d_z: f32[N]
    outputs:
      d_d_y: f32[N]
"""


@pytest.fixture
def shadowed(tmp_path):
    write(tmp_path, {"ops.yaml": SHADOWED})
    return tmp_path / "ops.yaml"


def described(path):
    return json.loads(opwright("show", "--json", path).stdout)


def test_each_operand_names_its_gradient(shadowed):
    forward = described(shadowed)["ops"][0]
    paired = {p["name"]: p["gradient"] for p in forward["inputs"] + forward["outputs"]}
    assert paired == {"x": None, "d_y": "d_d_y", "y": None, "z": "d_z"}


def test_an_older_description_gets_the_same_pairs(shadowed):
    for path in shadowed, ROOT / "tests/projects/notation/ops.yaml", ROOT / "ops/ops.yaml":
        older = described(path)
        for op in older["ops"]:
            for operand in op["inputs"] + op["outputs"] if op["grad"] else []:
                del operand["gradient"]
        read = [read_description(json.dumps(d).encode()) for d in (older, described(path))]
        assert read[0] == read[1]
