import re
import tempfile

import numpy as np
import onnx
from support import opwright as command

from hosts.common import BF16, E4M3, E5M2
from hosts.nodes import OnnxHost


class Host(OnnxHost):
    """`opwright run`."""

    def run(self, model, feeds):
        with tempfile.TemporaryDirectory() as folder:
            onnx.save(model, f"{folder}/model.onnx")
            for key, array in feeds.items():
                np.save(f"{folder}/{key}.npy", array)
            inputs = [f"--input={key}={key}.npy" for key in feeds]
            report = command(
                "run", "model.onnx", "--lib", self.library, *inputs, "-o", "out", cwd=folder
            )
            results = [np.load(f"{folder}/out/{port.name}.npy") for port in model.graph.output]
        raw = {"bf16": BF16, "f8e4m3": E4M3, "f8e5m2": E5M2}
        names = re.findall(r"\.npy: (\w+)", report.stdout)
        return [r.view(raw.get(name, r.dtype)) for r, name in zip(results, names, strict=True)]
