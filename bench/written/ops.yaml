# The peers of bench/plain's derived gradients, and of its rms_norm, tuned by hand in T_vec.
library: written
ops:
  gelu_grad:
    types: &types
      T: [f32, bf16]
    inputs:
      x: T[*n]
      d_y: T[*n]
    outputs:
      d_x: T[*n]
    batch: n
    flops: 30 * n

  softmax_grad:
    doc: Takes the forward call's output.
    types: *types
    inputs:
      y: T[*rows, D]
      d_y: T[*rows, D]
    outputs:
      d_x: T[*rows, D]
    batch: rows
    flops: 4 * rows * D

  layer_norm_grad:
    types: *types
    inputs:
      x: T[*rows, D]
      weight: T[D]
      d_y: T[*rows, D]
    attrs:
      eps: float = 1e-5
    outputs:
      d_x: T[*rows, D]
      d_weight: sum T[D]
      d_bias: sum T[D]
    batch: rows
    flops: 16 * rows * D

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

  rms_norm_grad:
    types: *types
    inputs:
      x: T[*rows, D]
      weight: T[D]
      d_y: T[*rows, D]
    attrs:
      eps: float = 1e-6
    outputs:
      d_x: T[*rows, D]
      d_weight: sum T[D]
    batch: rows
    flops: 12 * rows * D

  silu_and_mul_grad:
    types: *types
    inputs:
      x: T[*rows, 2 * D]
      d_y: T[*rows, D]
    outputs:
      d_x: T[*rows, 2 * D]
    batch: rows
    flops: 11 * rows * D

  cross_entropy_grad:
    doc: Takes each row's log-sum-exp, which the forward call would have saved.
    types: *types
    inputs:
      logits: T[*rows, V]
      target: i64[*rows] in 0..V or ignore_index
      lse: f32[*rows]
      d_loss: T[*rows]
    attrs:
      ignore_index: int = -100
    outputs:
      d_logits: T[*rows, V]
    batch: rows
    flops: 10 * rows * V

  selective_scan_grad:
    types: *types
    inputs:
      u: T[nb, nd, L]
      delta: T[nb, nd, L] fill 0..1
      A: f32[nd, N] fill -2..0
      B: T[nb, N, L]
      C: T[nb, N, L]
      D: f32[nd]
      d_y: T[nb, nd, L]
    outputs:
      d_u: T[nb, nd, L]
      d_delta: T[nb, nd, L]
      d_A: sum f32[nd, N]
      d_B: sum T[nb, N, L]
      d_C: sum T[nb, N, L]
      d_D: sum f32[nd]
    parallel: [nb, nd]
    flops: 27 * nb * nd * L * N

  paged_decode_grad:
    doc: A slice owns some heads of the caches, so their gradients need no partial sums.
    types: *types
    inputs:
      q: T[S, H, D]
      k_cache: T[blocks, page, HK, D]
      v_cache: T[blocks, page, HK, D]
      block_table: i32[S, P] in 0..blocks
      seq_lens: i32[S] in 0..P * page + 1
      d_out: T[S, H, D]
    attrs:
      scale: float
    require:
      - HK > 0
      - H % HK == 0
    outputs:
      d_q: sum T[S, H, D]
      d_k_cache: T[blocks, page, HK, D]
      d_v_cache: T[blocks, page, HK, D]
    parallel: HK
    flops: 10 * S * H * P * page * D

  causal_conv_grad:
    doc: For the usual width, whose taps fit in registers.
    types: *types
    inputs:
      x: T[B, C, L]
      weight: T[C, 4]
      d_y: T[B, C, L]
    outputs:
      d_x: T[B, C, L]
      d_weight: sum T[C, 4]
      d_bias: sum T[C]
    parallel: [B, C]
    flops: 16 * B * C * L

  embedding_bag_grad:
    doc: A slice owns some rows of the table, so its gradient needs no partial sums.
    types: *types
    inputs:
      table: T[V, D]
      indices: i64[B, K] in 0..V
      weights: T[B, K]
      d_y: T[B, D]
    outputs:
      d_table: T[V, D]
      d_weights: sum T[B, K]
    parallel: V
    flops: 4 * B * K * D
