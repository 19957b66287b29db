"""vmap of a `batch:` operator, against one call on the whole batch."""

import jax
import numpy as np
import torch
from measure import ROOT, build, heading, race, target, times

import opwright.jax
import opwright.torch

ITEMS, WIDTH = 4096, 256


def compare(host, mapped, whole):
    np.testing.assert_array_equal(mapped(), whole())
    best = race({"vmap": mapped, "one call": whole}, 3, 60)
    times(host, best)
    ratio = best["vmap"] / best["one call"]
    target(f"vmap in {host}, at most 1.3 of one call", f"{ratio:.2f}", ratio <= 1.3)


def in_torch(library):
    rms_norm = opwright.torch.load(library).rms_norm
    x, weight = torch.randn(ITEMS, WIDTH), torch.randn(WIDTH)
    mapped = torch.vmap(rms_norm, in_dims=(0, None))
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    compare("PyTorch", lambda: mapped(x, weight), lambda: rms_norm(x, weight))
    built_in = torch.vmap(torch.mul, in_dims=(0, None))
    calls = {"vmap": lambda: built_in(x, weight), "one call": lambda: torch.mul(x, weight)}
    times("torch.mul, for what torch.vmap itself costs", race(calls, 3, 60))
    torch.set_num_threads(threads)


def in_jax(library):
    rms_norm = opwright.jax.load(library).rms_norm
    x, weight = (jax.random.normal(jax.random.key(0), s) for s in ((ITEMS, WIDTH), (WIDTH,)))
    mapped, whole = jax.jit(jax.vmap(rms_norm, in_axes=(0, None))), jax.jit(rms_norm)
    compare(
        "JAX",
        lambda: mapped(x, weight).block_until_ready(),
        lambda: whole(x, weight).block_until_ready(),
    )


def run():
    library = build(ROOT / "ops")
    heading(f"rms_norm over {ITEMS} items of {WIDTH} floats")
    in_torch(library)
    in_jax(library)
