"""What one node costs under jax.jit."""

import ctypes
import functools

import jax
import numpy as np
from measure import ROOT, build, compile_peer, heading, per_node, target, times

import opwright.jax


def chain(step, length):
    x = jax.numpy.ones(4)
    compiled = jax.jit(lambda x: functools.reduce(lambda x, _: step(x), range(length), x))
    assert compiled.lower(x).compile().as_text().count(" custom-call(") == length
    return lambda: compiled(x).block_until_ready()


def run():
    peer = ctypes.CDLL(compile_peer("xla_peer", f"-I{jax.ffi.include_dir()}"))
    jax.ffi.register_ffi_target("peer_neg", jax.ffi.pycapsule(peer.peer_neg), platform="cpu")
    kinds = {
        "ours": opwright.jax.load(build(ROOT / "bench/project")).neg,
        "ffi.h": lambda x: jax.ffi.ffi_call("peer_neg", x)(x),
    }
    node = per_node(chain, kinds, 1001, 10, 100)
    node |= per_node(
        chain, {"pure_callback": lambda x: jax.pure_callback(np.negative, x, x)}, 101, 1, 20
    )
    heading("One JAX node on 4 floats")
    times("from a long chain, less a chain of 1", node)
    ratio, gain = node["ours"] / node["ffi.h"], node["pure_callback"] / node["ours"]
    target("at most 1.5 of ffi.h", f"{ratio:.2f}", ratio <= 1.5)
    target("100x pure_callback", f"{gain:.0f}x", gain >= 100)
