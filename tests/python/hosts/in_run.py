import tempfile

import numpy as np
import onnx
from support import opwright as command

from hosts.common import BF16
from hosts.nodes import OnnxHost


class Host(OnnxHost):
    """`opwright run`."""

    def run(self, model, feeds):
        with tempfile.TemporaryDirectory() as folder:
            onnx.save(model, f"{folder}/model.onnx")
            for key, array in feeds.items():
                np.save(f"{folder}/{key}.npy", array)
            inputs = [f"--input={key}={key}.npy" for key in feeds]
            command("run", "model.onnx", "--lib", self.library, *inputs, "-o", "out", cwd=folder)
            results = [np.load(f"{folder}/out/{port.name}.npy") for port in model.graph.output]
        return [r.view(BF16) if r.dtype.kind == "V" else r for r in results]
