"""The operators of bench/plain: their inputs, and how PyTorch computes them.

Each case gives its label, its arguments, and two peers that take the same arguments: one to run
eagerly and one that is compiled. BENCH_ONLY=gelu,softmax picks among them.
"""

import functools
import os
import time

import torch
import torch.nn.functional as F  # noqa: N812
from measure import race

F32, F16, BF16 = torch.float32, torch.float16, torch.bfloat16
ERRORS = {F32: 1e-5, F16: 1e-3, BF16: 1e-2}
THREADS = sorted({1, len(os.sched_getaffinity(0))})
SCAN_CHUNK = 8  # steps that are compiled as one graph; all of them would take many minutes


def compiled(function):
    return torch.compile(function, fullgraph=True, dynamic=False)


def normal(dtype, *shapes):
    return [torch.randn(shape, dtype=dtype) for shape in shapes]


def gelu(dtype):
    def peer(x):
        return F.gelu(x)

    return "1024x3072", normal(dtype, (1024, 3072)), peer, compiled(peer)


def softmax(dtype):
    def peer(x):
        return F.softmax(x, -1)

    return "12x512x512", normal(dtype, (12, 512, 512)), peer, compiled(peer)


def layer_norm(dtype):
    def peer(x, weight, bias):
        return F.layer_norm(x, weight.shape, weight, bias)

    return "4096x1024", normal(dtype, (4096, 1024), 1024, 1024), peer, compiled(peer)


def rms_norm(dtype):
    def peer(x, weight):
        return F.rms_norm(x, weight.shape, weight, 1e-6)

    return "1024x4096", normal(dtype, (1024, 4096), 4096), peer, compiled(peer)


def silu_and_mul(dtype):
    def peer(x):
        gate, up = x.chunk(2, -1)
        return F.silu(gate) * up

    return "256 tokens of 2x11008", normal(dtype, (256, 2 * 11008)), peer, compiled(peer)


def cross_entropy(dtype):
    def peer(logits, target):
        return F.cross_entropy(logits, target, reduction="none")

    target = torch.randint(32000, (128,))
    target[::32] = -100
    args = [3 * torch.randn(128, 32000, dtype=dtype), target]
    return "128 tokens of 32,000 classes", args, peer, compiled(peer)


def selective_scan(dtype):
    def steps(state, rates, skip, *sequences):
        ys = []
        for u, delta, b, c in zip(*(x.float().unbind() for x in sequences), strict=True):
            state = (delta[:, None] * rates).exp() * state + (delta * u)[:, None] * b[..., None]
            ys.append((state * c[..., None]).sum(1) + skip * u)
        return state, torch.stack(ys).to(sequences[0].dtype)

    def scan(chunk, u, delta, rates, b, c, skip):
        """Time comes first and channels last, which is the order that PyTorch runs fastest."""
        sequences = (x.permute(2, 0, 1).contiguous().split(SCAN_CHUNK) for x in (u, delta, b, c))
        rates, ys = rates.T.contiguous(), []
        # Like the later states, so that the first chunk needs no graph of its own.
        state = rates.expand(len(u), -1, -1) * 0
        for parts in zip(*sequences, strict=True):
            state, y = chunk(state, rates, skip, *parts)
            ys.append(y)
        return torch.cat(ys).permute(1, 2, 0)

    u, b, c = normal(dtype, (1, 1536, 256), (1, 16, 256), (1, 16, 256))
    args = [u, torch.rand_like(u) / 10, -16 * torch.rand(1536, 16), b, c, torch.randn(1536)]
    peers = (functools.partial(scan, chunk) for chunk in (steps, compiled(steps)))
    return "1536 channels, 256 steps, 16 states", args, *peers


def paged_decode(dtype):
    def attended(q, k_cache, v_cache, block_table, lengths, scale):
        k, v = (
            cache.index_select(0, block_table.flatten()).view(len(q), -1, *cache.shape[2:])
            for cache in (k_cache, v_cache)
        )
        seen = torch.arange(k.shape[1], device=q.device) < lengths[:, None, None, None]
        # The heads that share keys are one head's queries, so that no key is repeated.
        groups = q.unflatten(1, (k.shape[2], -1))
        return F.scaled_dot_product_attention(
            groups, k.transpose(1, 2), v.transpose(1, 2), seen, scale=scale
        ).flatten(1, 2)

    def fused(q, k_cache, v_cache, block_table, lengths, scale):
        """With no call that Inductor must leave whole, it need not store what is gathered."""
        k, v = (x[block_table].flatten(1, 2)[:, :, :, None].float() for x in (k_cache, v_cache))
        scores = (q.unflatten(1, (k.shape[2], -1))[:, None] * k).sum(-1) * scale
        unseen = torch.arange(k.shape[1], device=q.device) >= lengths[:, None]
        weights = scores.masked_fill(unseen[..., None, None], -torch.inf).softmax(1)
        return (weights[..., None] * v).sum(1).flatten(1, 2).to(q.dtype)

    args = normal(dtype, (8, 32, 128), (256, 16, 8, 128), (256, 16, 8, 128))
    args += [torch.randperm(256).view(8, 32).int(), torch.linspace(384, 512, 8).int(), 128**-0.5]
    return "8 sequences of 384 to 512, 32+8 heads of 128", args, attended, compiled(fused)


def causal_conv(dtype):
    def convolved(x, weight, bias):
        return F.conv1d(x, weight[:, None], bias, padding=3, groups=len(bias))[..., :-3]

    def shifted(x, weight, bias):
        taps = (F.pad(x, (3 - j, j - 3)) * weight[:, j, None] for j in range(4))
        return sum(taps, bias[:, None])

    args = normal(dtype, (1, 1536, 2048), (1536, 4), 1536)
    return "1536 channels, 2048 steps, width 4", args, convolved, compiled(shifted)


def embedding_bag(dtype):
    def bagged(table, indices, weights):
        return F.embedding_bag(indices, table, mode="sum", per_sample_weights=weights)

    def gathered(table, indices, weights):
        return (F.embedding(indices, table) * weights[..., None]).sum(1)

    table, weights = normal(dtype, (100_000, 64), (2048, 40))
    args = [table, torch.randint(len(table), weights.shape), weights]
    return "2048 bags of 40, from 100,000x64", args, bagged, compiled(gathered)


CASES = {
    case.__name__: case
    for case in (
        gelu,
        softmax,
        layer_norm,
        rms_norm,
        silu_and_mul,
        cross_entropy,
        selective_scan,
        paged_decode,
        causal_conv,
        embedding_bag,
    )
}


def chosen():
    names = os.environ.get("BENCH_ONLY", ",".join(CASES)).split(",")
    if unknown := set(names) - set(CASES):
        raise SystemExit(f"BENCH_ONLY has {sorted(unknown)}; choose from {', '.join(CASES)}")
    return names


def case(name, dtype):
    torch.manual_seed(0)
    return CASES[name](dtype)


def is_real(x):
    return isinstance(x, torch.Tensor) and x.is_floating_point()


def setting(dtype):
    count, name = torch.get_num_threads(), {F32: "f32", F16: "f16", BF16: "bf16"}[dtype]
    return f"{name}, {count} thread{'s' * (count > 1)}"


def agree(what, results, wanted, limit):
    """By the norm of the difference, since single items of a long sum may cancel."""
    for i, (x, y) in enumerate(zip(results, wanted, strict=True)):
        error = (x.float() - y.float()).norm() / y.float().norm()
        if x.shape != y.shape or not error <= limit:
            raise SystemExit(f"{what}: result {i} of shape {list(x.shape)} is off by {error:.2g}")


def race_on_threads(calls, number, rounds):
    """One thread is timed by its CPU time, which other processes disturb less."""
    clock = time.thread_time if torch.get_num_threads() == 1 else time.perf_counter
    return race(calls, number, rounds, clock=clock)
