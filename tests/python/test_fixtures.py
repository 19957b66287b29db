"""What users stored with format 1 still opens. The files in tests/fixtures never change."""

import json
import shutil

import numpy as np
import pytest
import torch
from support import ROOT, build, opwright

from hosts import HOSTS, session
from opwright.torch import load

FROZEN = ROOT / "tests/fixtures/format1"
LIBRARY = FROZEN / "libfrozen.so"
X, PICKED = np.float32([[1, 2, 3]]), np.int64([2, 0])


@pytest.mark.parametrize("host", HOSTS)
def test_the_library_runs(host):
    call = HOSTS[host](LIBRARY)
    assert call("shift", X, PICKED, np.float32([1, 0]), tags=[4])[0].tolist() == [[7, 2]]
    with pytest.raises(Exception, match="off, with 1 tags"):
        call("shift", X, PICKED, mode="off")


def test_the_library_traces():
    compiled = torch.compile(load(LIBRARY).shift, fullgraph=True, dynamic=True, backend="aot_eager")
    assert compiled(torch.ones(4, 3), torch.from_numpy(PICKED)).shape == (4, 2)


def holds_all_of(now, then):
    if isinstance(then, dict):
        return all(holds_all_of(now[key], value) for key, value in then.items())
    return (
        len(now) == len(then) and all(map(holds_all_of, now, then))
        if isinstance(then, list)
        else now == then
    )


@pytest.mark.parametrize("name", ["ops.yaml", "libfrozen.so"])
def test_definitions_read_whole(name):
    shown = json.loads(opwright("show", "--json", FROZEN / name).stdout)
    assert holds_all_of(shown, json.loads((FROZEN / "shown.json").read_text()))


def test_the_project_builds_and_serves_the_model(tmp_path):
    for library in (LIBRARY, build(shutil.copytree(FROZEN, tmp_path / "copy"))):
        (y,) = session(FROZEN / "model.onnx", library).run(None, {"x": X, "picked": PICKED})
        assert y.tolist() == [[9, 3]]
