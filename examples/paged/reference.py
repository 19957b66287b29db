"""What each operator should compute, in NumPy."""

import numpy as np


def paged_decode(q, k_cache, v_cache, block_table, seq_lens, scale):
    _, page, cached_heads, _ = k_cache.shape
    out = np.zeros_like(q)
    for s in np.flatnonzero(seq_lens):
        block, place = np.divmod(np.arange(seq_lens[s]), page)
        keys, values = (
            cache[block_table[s, block], place].repeat(q.shape[1] // cached_heads, axis=1)
            for cache in (k_cache, v_cache)
        )
        scores = (q[s] * keys).sum(axis=-1, keepdims=True) * scale
        weights = np.exp(scores - scores.max(axis=0))
        out[s] = (weights * values).sum(axis=0) / weights.sum(axis=0)
    return out


def cache_write(k, k_cache, slot):
    for token in np.flatnonzero(slot >= 0):
        k_cache[divmod(slot[token], k_cache.shape[1])] = k[token]
