"""A whole training step of examples/llm, against the stock model in eager and under torch.compile.

It has no target: matrix products take most of a step, and they are the same in all three.
"""

import copy
import runpy
from unittest import mock

import torch
from measure import ROOT, heading, race, times
from transformers import AutoModelForCausalLM
from transformers.models.llama import modeling_llama

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SEQUENCES, LENGTH = 2, 256


def compile_regions(model):
    """The layers share one compiled program, so this takes far less time than the whole model."""
    for module in *model.model.layers, model.model.norm:
        module.compile(fullgraph=True, dynamic=False)
    model.loss_function = torch.compile(model.loss_function, fullgraph=True, dynamic=False)


def trainer(model, change, ids):
    """Gives what makes one step, and gives its loss."""
    # All models share this function, so each contender brings its own to its turn.
    with mock.patch.object(
        modeling_llama, "apply_rotary_pos_emb", modeling_llama.apply_rotary_pos_emb
    ):
        change(model)
        rotary = modeling_llama.apply_rotary_pos_emb
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-5, fused=True)

    def step():
        with mock.patch.object(modeling_llama, "apply_rotary_pos_emb", rotary):
            loss = model(ids, labels=ids).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        return loss.item()

    return step


def run(threads=2, rounds=3):
    use_kernels = runpy.run_path(f"{ROOT}/examples/llm/layers.py")["use_kernels"]
    changes = {"ours": use_kernels, "eager": lambda _: None, "compile": compile_regions}
    heading(f"A training step of SmolLM2-135M with AdamW, on {SEQUENCES}x{LENGTH} tokens")
    torch.manual_seed(0)
    torch.set_num_threads(threads)
    for dtype in torch.float32, torch.bfloat16:
        stock = AutoModelForCausalLM.from_pretrained(MODEL, dtype=dtype, use_cache=False).train()
        ids = torch.randint(stock.config.vocab_size, (SEQUENCES, LENGTH))
        torch.compiler.reset()
        steps = {name: trainer(copy.deepcopy(stock), f, ids) for name, f in changes.items()}
        losses = [step() for step in steps.values()]
        limit = 1e-4 if dtype == torch.float32 else 2e-2
        torch.testing.assert_close(losses, [losses[1]] * 3, rtol=limit, atol=0)
        best = {name: time / 1e6 for name, time in race(steps, 1, rounds).items()}
        times(f"{str(dtype).removeprefix('torch.')}, {threads} threads", best, "s")
        eager, compiled = (best[peer] / best["ours"] for peer in ("eager", "compile"))
        print(f"           {eager:.2f}x eager, {compiled:.2f}x torch.compile")
    torch.set_num_threads(1)
