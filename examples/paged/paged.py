"""Decodes a few sequences in PyTorch, a token at a time. Their keys and values share one cache, and
the kernels write and read its two halves where they lie."""

import subprocess
import sys
from pathlib import Path

import torch
from torch.nn.functional import scaled_dot_product_attention

import opwright.torch

HERE = Path(__file__).resolve().parent
BLOCKS, PAGE, HEADS, CACHED_HEADS, WIDTH = 64, 16, 8, 2, 64
STARTS = torch.tensor([0, 5, 21])  # the step at which each sequence joins; until then it is padding
STEPS = 40

subprocess.run([Path(sys.executable).with_name("opwright"), "build", HERE], check=True)
ops = opwright.torch.load(HERE / "build/libpaged.so")

torch.manual_seed(0)
kv = torch.zeros(BLOCKS, 2, PAGE, CACHED_HEADS, WIDTH)
block_table = torch.randperm(BLOCKS, dtype=torch.int32)[: len(STARTS) * 3].view(-1, 3)
projected = torch.randn(STEPS, len(STARTS), HEADS + 2 * CACHED_HEADS, WIDTH)
q, k, v = projected.split([HEADS, CACHED_HEADS, CACHED_HEADS], dim=2)

worst = 0.0
for step in range(STEPS):
    lengths = (step + 1 - STARTS).clamp(min=0)
    last = (lengths - 1).clamp(min=0)
    block = block_table[torch.arange(len(STARTS)), last // PAGE]
    slot = torch.where(lengths > 0, block * PAGE + last % PAGE, -1)

    ops.cache_write(k[step], kv[:, 0], slot)
    ops.cache_write(v[step], kv[:, 1], slot)
    out = ops.paged_decode(q[step], kv[:, 0], kv[:, 1], block_table, lengths.int(), WIDTH**-0.5)

    for s in lengths.nonzero().flatten().tolist():
        keys, values = (t[STARTS[s] : step + 1, s].transpose(0, 1) for t in (k, v))
        expected = scaled_dot_product_attention(q[step, s, :, None], keys, values, enable_gqa=True)
        worst = max(worst, (out[s] - expected[:, 0]).abs().max().item())

assert worst < 1e-5, worst
print(f"{STEPS} steps agree with PyTorch's attention to {worst:.1e}")
