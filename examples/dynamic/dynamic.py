"""A mixed-argument operator and a fused group, saved four ways and run in fresh processes."""

import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import torch

import opwright
import opwright.torch

HERE = Path(__file__).resolve().parent
for project in (HERE, HERE.parents[1] / "ops"):
    subprocess.run([Path(sys.executable).with_name("opwright"), "build", project], check=True)
LIBRARIES = [HERE / "build/libdynamic.so", HERE.parents[1] / "ops/build/libopwright_ops.so"]
ours, bundled = map(opwright.torch.load, LIBRARIES)


def norm_then_clip() -> opwright.Graph:
    """A subgraph with operators from two libraries."""
    graph = opwright.Graph()
    normed = graph.call(bundled.rms_norm, graph.input("x"), graph.input("weight"), eps=0.125)
    graph.output(normed)
    graph.output(graph.call(ours.clip, normed, limits=[-1.5, 1.5]))
    return graph


class Model(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("weight", torch.linspace(0.5, 2, 8))
        self.body = norm_then_clip().text()

    def forward(self, x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        y, count, product, _, _ = ours.blend(x, 3, True, [1, 2], 0.1, x.shape[0], x, offset=0.25)
        assert isinstance(y, torch.Tensor)  # TorchScript needs to be told each result's type
        normed, clipped = bundled.fused_group(y, self.weight, body=self.body, label="norm")
        assert isinstance(normed, torch.Tensor)
        assert isinstance(clipped, torch.Tensor)
        if torch.jit.is_scripting():
            assert isinstance(count, int)
            assert isinstance(product, float)
        return clipped, normed * count + product


def save_all(model: Model, folder: Path) -> None:
    example = (torch.randn(2, 8),)
    shapes = ({0: torch.export.Dim("batch")},)
    with warnings.catch_warnings():  # newer releases of PyTorch keep TorchScript, but deprecate it
        warnings.simplefilter("ignore", FutureWarning)
        torch.jit._script.script(model).save(folder / "scripted.pt")
        torch.jit._trace.trace(model, example).save(folder / "traced.pt")
    torch.export.save(
        torch.export.export(model, example, dynamic_shapes=shapes), folder / "exported.pt2"
    )
    torch.onnx.export(
        model, example, folder / "model.onnx", dynamo=True, dynamic_shapes=shapes, verbose=False
    )


def main(folder: Path) -> None:
    print("blend gives", ours.blend(torch.ones(2), 3, True, [1, 2], 0.5))
    model = Model().eval()
    save_all(model, folder)
    x = torch.randn(5, 8)  # not the batch size that it was saved with
    np.save(folder / "x.npy", x.numpy())
    for name in ("scripted.pt", "traced.pt", "exported.pt2", "model.onnx"):
        serve = [sys.executable, HERE / "serve.py", folder / name, folder / "x.npy", *LIBRARIES]
        subprocess.run(serve, check=True)
        for result, wanted in zip(np.load(folder / f"{name}.npy"), model(x), strict=True):
            np.testing.assert_allclose(result, wanted, rtol=1e-6, atol=1e-6)
        print(f"{name}: the same results in a fresh process")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
