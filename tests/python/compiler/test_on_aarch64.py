"""Vector code and derived gradients on aarch64, under qemu."""

import shutil

import numpy as np
from formulas import SCAN, reals
from numpy.testing import assert_allclose
from support import ROOT, run

from opwright import Graph
from opwright.numpy import load

EMULATED = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", ROOT / "build/aarch64/opwright"]


def test_results_are_those_of_this_machine(derived, tmp_path):
    source = ROOT / "tests/projects/derived"
    shutil.copytree(source / "kernels", tmp_path / "kernels")
    (tmp_path / "ops.yaml").write_text((source / "ops.yaml").read_text().replace(": all", ": auto"))
    assert run(*EMULATED, "build", tmp_path, env={"CC": "aarch64-linux-gnu-gcc"}).stderr == ""
    assert len(list((tmp_path / "build/vectors").iterdir())) == 6

    ops, graph = load(derived), Graph()
    x, mask, given = (values.astype("f4") for values in reals(*[(5, 37)] * 3))
    mask[mask < 0] = -np.inf
    wanted = []
    for op, inputs, attributes in (
        (ops.scan, SCAN, {}),
        (ops.scan_grad, [*SCAN, SCAN[0]], {}),
        (ops.edges, [x, mask], {"which": "softmax"}),
        (ops.edges_grad, [x, mask, given], {"which": "softmax"}),
        (ops.edges_grad, [x * 100, mask, given], {"which": "sigmoid"}),
    ):
        pair = graph.call(op, *inputs, **attributes), op(*inputs, **attributes)
        for result, here in zip(*pair, strict=True) if isinstance(pair[1], tuple) else [pair]:
            graph.output(result, f"r{len(wanted)}")
            wanted.append(here)
    graph.save(tmp_path / "m.onnx")
    library = "--lib=build/libderived.so"
    run(*EMULATED, "run", "m.onnx", library, "-o", ".", cwd=tmp_path)
    for i, here in enumerate(wanted):
        assert_allclose(np.load(tmp_path / f"r{i}.npy"), here, rtol=1e-5, atol=1e-6)
