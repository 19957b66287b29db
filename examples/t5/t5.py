"""Puts rms_norm into every layer norm of T5's encoder, and checks it against the stock model:
outputs and gradients in PyTorch, then outputs in ONNX Runtime. Downloads google-t5/t5-small."""

import copy
import subprocess
import sys
import tempfile
from pathlib import Path

import onnx
import onnxruntime
import torch
from transformers import AutoTokenizer, T5EncoderModel
from transformers.models.t5.modeling_t5 import T5LayerNorm

import opwright.torch

MODEL = "google-t5/t5-small"
PROJECT = Path(__file__).resolve().parents[2] / "ops"
LIBRARY = PROJECT / "build/libopwright_ops.so"
SENTENCE = "translate English to German: One kernel is enough for every framework. "

subprocess.run([Path(sys.executable).with_name("opwright"), "build", PROJECT], check=True)
ops = opwright.torch.load(LIBRARY)


class RmsNorm(torch.nn.Module):
    def __init__(self, stock):
        super().__init__()
        self.weight, self.eps = stock.weight, stock.variance_epsilon

    def forward(self, x):
        return ops.rms_norm(x, self.weight, self.eps)


class Encoder(torch.nn.Module):
    def __init__(self, t5):
        super().__init__()
        self.t5 = t5

    def forward(self, ids, mask):
        return self.t5(input_ids=ids, attention_mask=mask).last_hidden_state


def compare(what, ours, theirs, limit):
    error = max(((a - b).norm() / b.norm()).item() for a, b in zip(ours, theirs, strict=True))
    print(f"{what}: relative error {error:.1e}")
    assert error < limit, what


def batch(*lengths):
    tokens = tokenizer([SENTENCE * n for n in lengths], padding=True, return_tensors="pt")
    return tokens.input_ids, tokens.attention_mask


tokenizer = AutoTokenizer.from_pretrained(MODEL)
stock = Encoder(T5EncoderModel.from_pretrained(MODEL)).eval()
model = copy.deepcopy(stock)
norms = [name for name, module in model.named_modules() if isinstance(module, T5LayerNorm)]
for name in norms:
    model.set_submodule(name, RmsNorm(model.get_submodule(name)))
print(f"Replaced {len(norms)} layer norms: level {ops.__isa__}, {torch.get_num_threads()} threads")

long = batch(8, 5, 1, 7)  # enough rows that each norm is shared among threads
outputs = [m(*long) for m in (model, stock)]
compare("Outputs", outputs[:1], outputs[1:], 1e-5)
d_y = torch.randn_like(outputs[0])
gradients = [
    torch.autograd.grad(y, m.parameters(), d_y)
    for y, m in zip(outputs, (model, stock), strict=True)
]
compare(f"Gradients of all {len(gradients[0])} parameters", *gradients, 1e-4)

with tempfile.TemporaryDirectory() as folder, torch.no_grad():
    path = Path(folder, "encoder.onnx")
    axes = {0: "batch", 1: "length"}
    torch.onnx.export(
        model.eval(), batch(1, 2), path, dynamo=True, dynamic_shapes=(axes, axes), verbose=False
    )
    nodes = onnx.load(path, load_external_data=False).graph.node
    assert sum(node.op_type == "rms_norm" for node in nodes) == len(norms)
    options = onnxruntime.SessionOptions()
    options.register_custom_ops_library(str(LIBRARY))
    session = onnxruntime.InferenceSession(path, options)
    for ids, mask in (long, batch(1)):
        (served,) = session.run(None, {"ids": ids.numpy(), "mask": mask.numpy()})
        compare(
            f"ONNX Runtime on {tuple(ids.shape)}",
            [torch.from_numpy(served)],
            [stock(ids, mask)],
            1e-5,
        )
