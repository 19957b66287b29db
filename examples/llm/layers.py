"""Builds this folder's four kernels, and puts them into a Llama model of Transformers."""

import subprocess
import sys
from functools import partial
from pathlib import Path

import torch
from transformers.models.llama import modeling_llama

import opwright.torch

HERE = Path(__file__).resolve().parent
LIBRARY = HERE / "build/libllm.so"

subprocess.run([Path(sys.executable).with_name("opwright"), "build", HERE], check=True)
ops = opwright.torch.load(LIBRARY)


def norm(module, x):
    return ops.rms_norm(x, module.weight, module.variance_epsilon)


def mlp(module, x):
    return module.down_proj(ops.swiglu(module.gate_proj(x), module.up_proj(x)))


def rotary(query, key, cos, sin):
    """Attention has put heads before tokens, but only in a view, so nothing is copied."""
    return [ops.rotate(x.transpose(1, 2), cos, sin).transpose(1, 2) for x in (query, key)]


def loss(logits, labels, **_):
    following = torch.nn.functional.pad(labels[:, 1:], (0, 1), value=-100)
    return ops.cross_entropy(logits, following).sum() / (following != -100).sum()


def use_kernels(model):
    for module in model.modules():
        if isinstance(module, modeling_llama.LlamaRMSNorm):
            module.forward = partial(norm, module)
        if isinstance(module, modeling_llama.LlamaMLP):
            module.forward = partial(mlp, module)
    model.loss_function = loss
    modeling_llama.apply_rotary_pos_emb = rotary  # a function, which every Llama model shares
