format: 1
library: opwright_ops
build:
  sources: callbacks.c
ops:
  rms_norm:
    doc: Root-mean-square normalisation over the last axis, x / sqrt(mean(x^2) + eps) * weight.
    types: &reals
      T: [f32, f64, f16, bf16]
    inputs:
      x: T[*rows, D]
      weight: param T[D]
    attrs:
      eps: float = 1e-6
    outputs:
      y: T[*rows, D]
    batch: rows
    flops: 4 * rows * D
    grad: auto

  fused_add_rms_norm:
    doc: Adds x to residual, then writes rms_norm of that sum to x.
    types: *reals
    inputs:
      x: mut T[*rows, D]
      residual: mut T[*rows, D]
      weight:
        rule: param T[D]?
        doc: Ones, if absent.
    attrs:
      eps: float = 1e-6
    batch: rows
    flops: 5 * rows * D

  layer_norm:
    doc: Normalisation over the last axis, (x - mean) / sqrt(variance + eps) * weight + bias.
    types: *reals
    inputs:
      x: T[*rows, D]
      weight: param T[D]?
      bias: param T[D]?
    attrs:
      eps: float = 1e-5
    outputs:
      y: T[*rows, D]
    batch: rows
    flops: 8 * rows * D
    grad: auto

  cross_entropy:
    doc: Each row's loss, the negative logarithm of the softmax of its logits at its target.
    types: *reals
    inputs:
      logits: T[*rows, V] fill -4..4
      target: i64[*rows] in 0..V or ignore_index
      weight:
        rule: T[V]?
        doc: For each class; ones, if absent.
    attrs:
      ignore_index:
        rule: int = -100
        doc: A row with this target gives 0.
      label_smoothing:
        rule: float = 0
        doc: The share of the target that is spread evenly over all classes.
    require:
      - 0 <= label_smoothing <= 1
    outputs:
      loss: T_acc[*rows]
    batch: rows
    flops: 10 * rows * V
    grad: auto

  silu_and_mul:
    doc: The SwiGLU gate, silu(x[..., :D]) * x[..., D:].
    types: *reals
    inputs:
      x: T[*rows, 2 * D] fill -4..4
    outputs:
      y: T[*rows, D]
    batch: rows
    flops: 5 * rows * D
    grad: silu_and_mul_grad

  silu_and_mul_grad:
    private: true
    types: *reals
    inputs:
      x: T[*rows, 2 * D] fill -4..4
      d_y: T[*rows, D]
    outputs:
      d_x: T[*rows, 2 * D]
    batch: rows
    flops: 11 * rows * D

  rotary_embedding:
    doc: Rotates the first R pairs of each head of query and key by their token's angles.
    types: *reals
    inputs:
      positions: i64[*tokens] in 0..P
      query: mut T[*tokens, query_heads * head_size]
      key: mut T[*tokens, key_heads * head_size]?
      cos_sin_cache:
        rule: T[P, 2 * R] fill -1..1
        doc: For each position, R cosines and then R sines.
    attrs:
      head_size: int
      is_neox:
        rule: bool = true
        doc: Pairs i with i + R. Otherwise, as in GPT-J, pairs 2i with 2i + 1.
    require:
      - head_size > 0
      - 2 * R <= head_size
    batch: tokens
    flops: 6 * tokens * (query_heads + key_heads) * R

  apply_rotary_emb:
    doc: A copy of x, with the first R pairs of each head rotated by their token's angles.
    types: *reals
    inputs:
      x: T[*tokens, heads, head_size]
      cos: broadcast T[*tokens, R] fill -1..1
      sin: broadcast T[*tokens, R] fill -1..1
    attrs:
      interleaved:
        rule: bool = false
        doc: Pairs 2i with 2i + 1, as in GPT-J. Otherwise pairs i with i + R.
    require:
      - 2 * R <= head_size
    outputs:
      y: T[*tokens, heads, head_size]
    batch: tokens
    flops: 6 * tokens * heads * R
    grad: auto

  selective_scan:
    doc: Mamba's recurrence, h = exp(delta * A) * h + delta * B * u, read out as C . h + D * u.
    types: *reals
    inputs:
      u: T[sequences, channels, L] fill -1..1
      delta: T[sequences, channels, L] fill 0..1
      A: param T_acc[channels, N] fill -2..0
      B: T[sequences, N, L] fill -1..1
      C: T[sequences, N, L] fill -1..1
      D: param T_acc[channels]?
      z:
        rule: T[sequences, channels, L]? fill -4..4
        doc: The result is multiplied by silu(z).
      delta_bias:
        rule: param T_acc[channels]? fill 0..1
        doc: Added to delta, before the softplus.
    attrs:
      delta_softplus: bool = false
      return_last_state: bool = false
    outputs:
      y: T[sequences, channels, L]
      last_state: T_acc[sequences, channels, N] if return_last_state
    batch: [sequences, channels]
    flops: 16 * sequences * channels * L * N
    grad: auto

  causal_conv1d:
    doc: A depthwise convolution in which each step sees itself and the W - 1 before it.
    types: *reals
    inputs:
      x: T[B, D, L] fill -1..1
      weight: param T[D, W] fill -1..1
      bias: param T[D]?
      seq_idx:
        rule: i32[B, L]? fill -1..2
        doc: A new sequence starts wherever this changes. A negative one is padding, and gives 0.
      initial_states:
        rule: T[B, D, W - 1]?
        doc: The steps before x; zeros, if absent.
    attrs:
      return_final_states: bool = false
      activation: enum(none, silu) = none
    require:
      - W >= 1
      - not (has(seq_idx) and (has(initial_states) or return_final_states))
    outputs:
      y: T[B, D, L]
      final_states: T[B, D, W - 1] if return_final_states
    batch: [B, D]
    flops: 2 * B * D * L * W
    grad: causal_conv1d_grad

  causal_conv1d_grad:
    private: true
    types: *reals
    inputs:
      x: T[B, D, L] fill -1..1
      weight: T[D, W] fill -1..1
      d_y: T[B, D, L]
      bias: T[D]?
      seq_idx: i32[B, L]? fill -1..2
      initial_states: T[B, D, W - 1]?
      d_final_states: T[B, D, W - 1]?
    attrs:
      activation: enum(none, silu) = none
    require:
      - W >= 1
      - not (has(seq_idx) and (has(initial_states) or has(d_final_states)))
    outputs:
      d_x: T[B, D, L]
      d_weight: sum T[D, W]
      d_bias: sum T[D]
      d_initial_states: T[B, D, W - 1]
    batch: [B, D]
    flops: 6 * B * D * L * W

  sparse_lengths_weighted_sum:
    doc: Weighted sums of rows of data. Sum m takes the next lengths[m] indices and weights.
    types: &tables
      T: [f32, f16, bf16]
      Index: [i32, i64]
    inputs:
      data: param T[N, *F]
      weights: f32[K]
      indices: Index[K] in 0..N
      lengths: i32[M] sum K fill 0..K + 1
    outputs:
      y: f32[M, *F]
    parallel: M
    flops: 2 * K * F
    grad: sparse_lengths_weighted_sum_grad

  sparse_lengths_weighted_sum_grad:
    private: true
    types: *tables
    inputs:
      data: T[N, *F]
      weights: f32[K]
      indices: Index[K] in 0..N
      lengths: i32[M] sum K fill 0..K + 1
      d_y: f32[M, *F]
    outputs:
      d_data: T[N, *F]
      d_weights: f32[K]
    flops: 4 * K * F

  segment_csr:
    doc: Reduces src from indptr[m] up to indptr[m + 1], along the axis that is indptr's last.
    types: *reals
    inputs:
      src: T[*A, E, *F] fill -1..1
      indptr: broadcast i64[*A, M + 1] in 0..E + 1 ascending
    attrs:
      reduce: enum(sum, mean, min, max) = sum
    outputs:
      y:
        rule: T[*A, M, *F]
        doc: 0 for an empty segment.
      arg:
        rule: i64[*A, M, *F] if reduce == min or reduce == max
        doc: Where the first extreme is; E for an empty segment.
    batch: A
    parallel: [A, M]
    flops: A * E * F
    grad: segment_csr_grad

  segment_csr_grad:
    private: true
    types: *reals
    inputs:
      src: T[*A, E, *F]
      indptr: broadcast i64[*A, M + 1] in 0..E + 1 ascending
      d_y: T[*A, M, *F]
      arg: i64[*A, M, *F]? fill 0..E + 1
    attrs:
      reduce: enum(sum, mean, min, max) = sum
    require:
      - has(arg) == (reduce == min or reduce == max)
    outputs:
      d_src: T[*A, E, *F]
    batch: A
    parallel: [A, E]
    flops: A * E * F

  topk:
    doc: The k largest or smallest along an axis, in order. NaN is largest; the first of equals leads.
    types: *reals
    inputs:
      x: T[*A, N at dim, *F] fill -1..1
    attrs:
      k: int
      dim: int = -1
      largest: bool = true
    require:
      - 0 <= k <= N
    outputs:
      values: T[*A, k, *F]
      indices: i64[*A, k, *F]
    batch: A
    flops: A * N * F
    grad: topk_grad

  topk_grad:
    private: true
    types: *reals
    inputs:
      x: T[*A, N at dim, *F]
      indices: i64[*A, K, *F] in 0..N
      d_values: T[*A, K, *F]
    attrs:
      dim: int = -1
    outputs:
      d_x: T[*A, N, *F]
    batch: A
    flops: A * K * F

  nms:
    doc: Keeps, from the best score down, each box that overlaps no kept one by more than the threshold.
    types:
      T: [f32, f64]
    inputs:
      boxes:
        rule: T[N, 4]
        doc: x1, y1, x2, y2.
      scores: T[N]
    attrs:
      iou_threshold: float = 0.5
    outputs:
      keep: i64[K <= N]
    flops: 6 * N * N
    callbacks:
      fill: fill_boxes

  roi_align:
    doc: Pools each region of an image to one size, averaging bilinear samples.
    types: &images
      T: [f32, f64, f16]
    inputs:
      x: T[N, C, H, W]
      rois:
        rule: T[K, 5]
        doc: The image's index, x1, y1, x2, y2.
    attrs:
      output_size: int[2]
      spatial_scale: float = 1
      sampling_ratio:
        rule: int = -1
        doc: Samples along each side of a bin. If not positive, its size in pixels, rounded up.
      aligned:
        rule: bool = false
        doc: Shifts regions by half a pixel, and lets them be smaller than one.
    let:
      PH: output_size[0]
      PW: output_size[1]
    require:
      - PH > 0 and PW > 0
      - sampling_ratio <= 1024
    outputs:
      y: T[K, C, PH, PW]
    batch: C
    flops: 32 * K * C * PH * PW
    grad: roi_align_grad
    callbacks:
      fill: fill_rois

  roi_align_grad:
    private: true
    types: *images
    inputs:
      x: T[N, C, H, W]
      rois: T[K, 5]
      d_y: T[K, C, PH, PW]
    attrs:
      spatial_scale: float = 1
      sampling_ratio: int = -1
      aligned: bool = false
    require:
      - PH > 0 and PW > 0
      - sampling_ratio <= 1024
    outputs:
      d_x: T[N, C, H, W]
    batch: C
    flops: 32 * K * C * PH * PW
    callbacks:
      fill: fill_rois

  fused_group:
    doc: Runs a subgraph of registered operators as one node.
    inputs:
      args:
        rule: any
        doc: One for each of the subgraph's inputs. A number is a tensor of rank 0.
    attrs:
      body: graph
      label:
        rule: str = ""
        doc: Names the group for whoever reads the model.
    outputs:
      results: any like body
