format: 1
library: paged
ops:
  paged_decode:
    doc: Attention of one new token in each sequence, over the keys and values in its cache's pages.
    types: &reals
      T: [f32, bf16]
    inputs:
      q: T[S, H, D]
      k_cache: strided T[blocks, page, HK, D]
      v_cache: strided T[blocks, page, HK, D]
      block_table:
        rule: i32[S, P] in 0..blocks
        doc: The blocks that hold each sequence's tokens, in order.
      seq_lens:
        rule: i32[S] in 0..P * page + 1
        doc: A sequence with no tokens gives zeros.
    attrs:
      scale: float
    require:
      - HK > 0
      - H % HK == 0
    outputs:
      out: T[S, H, D]
    # A head's position decides which of the HK cached heads it reads, so H is only parallel.
    batch: S
    parallel: [S, H]
    autocast: like k_cache
    flops: 4 * S * H * P * page * D

  cache_write:
    doc: Stores each token's keys, or its values, in its slot of a paged cache.
    types: *reals
    inputs:
      k: strided T[S, HK, D]
      k_cache: mut strided T[blocks, page, HK, D]
      slot:
        rule: i64[S] in 0..blocks * page or -1
        doc: block * page + place in the block, or -1 for padding, which is not stored.
    # Of two tokens with one slot the later stays, so tokens are not independent. Heads are.
    batch: HK
