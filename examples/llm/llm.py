"""Puts four plain kernels, with no written gradient, into a language model. Checks it against the
stock model, fine-tunes it, and serves it in ONNX Runtime. Downloads SmolLM2-135M-Instruct."""

import collections
import tempfile
from pathlib import Path

import onnxruntime
import torch
from layers import LIBRARY, ops, use_kernels
from transformers import AutoModelForCausalLM, AutoTokenizer

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
LESSONS = {
    "What does opwright need?": "One plain loop.",
    "Who writes the gradient?": "Nobody, since it is derived.",
}

tokenizer = AutoTokenizer.from_pretrained(MODEL)
model = AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32, use_cache=False)
texts = [f"Q: {question}\nA: {answer}\n" for question, answer in LESSONS.items()]
batch = tokenizer(texts, padding=True, return_tensors="pt")
labels = batch.input_ids.masked_fill(batch.attention_mask == 0, -100)


def compare(what, ours, theirs, limit):
    error = max(((a - b).norm() / b.norm()).item() for a, b in zip(ours, theirs, strict=True))
    print(f"{what}: relative error {error:.1e}")
    assert error < limit, what


def loss_and_gradients():
    loss = model(**batch, labels=labels).loss
    return loss, *torch.autograd.grad(loss, model.parameters())


# The same loss and gradients as the stock model.
stock = loss_and_gradients()
use_kernels(model)
ours = loss_and_gradients()
print(f"Replaced the kernels: level {ops.__isa__}, {torch.get_num_threads()} threads")
compare("Loss", ours[:1], stock[:1], 1e-5)
compare(f"Gradients of all {len(ours) - 1} parameters", ours[1:], stock[1:], 1e-3)
del ours, stock

# Fine-tuning.
optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4, fused=True)
losses = []
for step in range(5):
    loss = model(**batch, labels=labels).loss
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    losses.append(loss.item())
    print(f"Step {step}: loss {losses[-1]:.3f}")
assert losses == sorted(losses, reverse=True)
assert losses[-1] < losses[0] / 2

# Serving, from the same library.
with tempfile.TemporaryDirectory() as folder, torch.no_grad():
    path = Path(folder, "model.onnx")
    example, axes = batch.input_ids[:1], {1: "length"}
    exported = torch.onnx.export(
        model.eval(), (example,), path, dynamo=True, dynamic_shapes=(axes,), verbose=False
    )
    nodes = collections.Counter(node.op_type for node in exported.model.graph)
    assert (nodes["rms_norm"], nodes["rotate"], nodes["swiglu"]) == (61, 60, 30)  # 30 layers
    options = onnxruntime.SessionOptions()
    options.register_custom_ops_library(str(LIBRARY))
    session = onnxruntime.InferenceSession(path, options)
    for question, answer in LESSONS.items():
        ids = tokenizer(f"Q: {question}\nA:").input_ids
        for _ in tokenizer(f" {answer}").input_ids:
            (logits,) = session.run(None, {"input_ids": [ids]})
            ids.append(int(logits[0, -1].argmax()))
        print(tokenizer.decode(ids))
        wanted = model(torch.tensor([ids[:-1]])).logits
        compare("ONNX Runtime", [torch.from_numpy(logits)], [wanted], 1e-4)
        assert tokenizer.decode(ids).endswith(answer)
