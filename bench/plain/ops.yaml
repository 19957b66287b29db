# Ten operators, each as the loop that one would first write.
library: plain
ops:
  gelu:
    types: &types
      T: [f32, bf16]
    inputs:
      x: T[*n]
    outputs:
      y: T[*n]
    batch: n
    flops: 10 * n
    grad: auto

  softmax:
    types: *types
    inputs:
      x: T[*rows, D]
    outputs:
      y: T[*rows, D]
    batch: rows
    flops: 10 * rows * D
    grad: auto

  layer_norm:
    types: *types
    inputs:
      x: T[*rows, D]
      weight: T[D]
      bias: T[D]
    attrs:
      eps: float = 1e-5
    outputs:
      y: T[*rows, D]
    batch: rows
    flops: 8 * rows * D
    grad: auto

  rms_norm:
    types:
      T: [f32, bf16, f16]
    inputs:
      x: T[*rows, D]
      weight: T[D]
    attrs:
      eps: float = 1e-6
    outputs:
      y: T[*rows, D]
    batch: rows
    flops: 4 * rows * D
    grad: auto

  silu_and_mul:
    types: *types
    inputs:
      x: T[*rows, 2 * D]
    outputs:
      y: T[*rows, D]
    batch: rows
    flops: 10 * rows * D
    grad: auto

  cross_entropy:
    types: *types
    inputs:
      logits: T[*rows, V]
      target: i64[*rows] in 0..V or ignore_index
    attrs:
      ignore_index: int = -100
    outputs:
      loss: T[*rows]
    batch: rows
    flops: 10 * rows * V
    grad: auto

  selective_scan:
    types: *types
    inputs:
      u: T[nb, nd, L]
      delta: T[nb, nd, L] fill 0..1
      A: f32[nd, N] fill -2..0
      B: T[nb, N, L]
      C: T[nb, N, L]
      D: f32[nd]?
    outputs:
      y: T[nb, nd, L]
    batch: [nb, nd]
    flops: 9 * nb * nd * L * N
    grad: auto

  paged_decode:
    types: *types
    inputs:
      q: T[S, H, D]
      k_cache: T[blocks, page, HK, D]
      v_cache: T[blocks, page, HK, D]
      block_table: i32[S, P] in 0..blocks
      seq_lens: i32[S] in 0..P * page + 1
    attrs:
      scale: float
    require:
      - HK > 0
      - H % HK == 0
    outputs:
      out: T[S, H, D]
    batch: S
    parallel: [S, H]
    flops: 4 * S * H * P * page * D
    grad: auto

  causal_conv:
    types: *types
    inputs:
      x: T[B, C, L]
      weight: T[C, W]
      bias: T[C]
    outputs:
      y: T[B, C, L]
    batch: [B, C]
    flops: 2 * B * C * L * W
    grad: auto

  embedding_bag:
    types: *types
    inputs:
      table: T[V, D]
      indices: i64[B, K] in 0..V
      weights: T[B, K]
    outputs:
      y: T[B, D]
    batch: B
    flops: 2 * B * K * D
    grad: auto
