# Fourteen operators that other projects ship. Those with several forms are several operators.
library: real
ops:
  nms:
    types: &reals
      T: [f32, f16]
    inputs:
      boxes: T[N, 4]
      scores: T[N]
    attrs:
      iou: float
    outputs:
      keep: i64[K <= N]

  roi_align:
    types: *reals
    inputs:
      x: T[N, C, H, W]
      rois: T[K, 5]
    attrs:
      scale: float
      ph: int
      pw: int
      ratio: int = -1
      aligned: bool = false
    outputs:
      y: T[K, C, ph, pw]
    callbacks:
      validate: first_column_is_a_batch_index

  deform_conv2d:
    types: *reals
    inputs:
      x: T[N, C, H, W]
      w: T[O, C / g, KH, KW]
      offset: T[N, 2 * G * KH * KW, OH, OW]
      mask: T[N, G * KH * KW, OH, OW]?
      bias: T[O]?
    attrs:
      stride: int[2]
      pad: int[2]
      dil: int[2]
      g: int
      G: int
    let:
      OH: (H + 2 * pad[0] - dil[0] * (KH - 1) - 1) / stride[0] + 1
      OW: (W + 2 * pad[1] - dil[1] * (KW - 1) - 1) / stride[1] + 1
    require:
      - min(stride) > 0 and g > 0 and G > 0
      - OH > 0 and OW > 0
      - C % g == 0 and O % g == 0 and C % G == 0
    outputs:
      y: T[N, O, OH, OW]

  ms_deform_attn:
    types: *reals
    inputs:
      value: T[B, S, H, C]
      shapes: i64[L, 2]
      starts: i64[L] in 0..S ascending
      loc: T[B, Q, H, L, P, 2]
      attn: T[B, Q, H, L, P]
    attrs:
      step: int
    require:
      - B % min(B, step) == 0
    outputs:
      y: T[B, Q, H * C]
    callbacks:
      validate: areas_sum_to_s
      fill: fill_levels

  ball_query:
    types: *reals
    inputs:
      xyz: T[B, N, 3]
      centers: T[B, M, 3]
    attrs:
      rmin: float
      rmax: float
      k: int
    require:
      - rmin < rmax
    outputs:
      index: i32[B, M, k]

  rotary_embedding:
    types:
      T: [f32, f16]
      U: [f32, f16]
    inputs:
      pos: i64[*A] in 0..P
      q: mut T[*A, HQ * hs]
      k: mut T[*A, HK * hs]?
      cache: U[P, R]
    attrs:
      hs: int
      neox: bool
    require:
      - 1 <= len(A) <= 2
      - HQ % HK == 0
      - R <= hs
    flops: 3 * A * (HQ + HK) * R

  silu_and_mul:
    types: *reals
    inputs:
      x: T[..., 2 * D]
    outputs:
      y: T[..., D]

  fused_add_rms_norm:
    types: *reals
    inputs:
      x: mut T[..., D]
      residual: mut T[..., D]
      w: T[D]?
    attrs:
      eps: float

  causal_conv1d:
    types:
      T: [f32, f16]
      U: [f32, f16]
    inputs:
      x: T[B, D, L]
      w: U[D, W]
      bias: U[D]?
      seq: i32[B, L]?
      init: T[B, D, W - 1]?
    attrs:
      activation: enum(none, silu) = none
      with_state: bool = false
    require:
      - 2 <= W <= 4
    outputs:
      y: T[B, D, L]
      state: T[B, D, W - 1] if with_state

  selective_scan:
    types:
      T: [f32, f16]
      U: [f32]
    inputs:
      u: T[B, D, L]
      delta: T[B, D, L]
      A: U[D, N]
      Bm: T[B, G, N, L]
      Cm: T[B, G, N, L]
      skip: U[D]?
      bias: U[D]?
      z: T[B, D, L]?
    attrs:
      softplus: bool = false
    require:
      - N <= 256
    outputs:
      y: T[B, D, L]
      states: U[B, D, cdiv(L, 2048), 2 * N]
      gated: T[B, D, L] if has(z)

  segment_csr:
    types: *reals
    inputs:
      src: T[*A, E, *F]
      ptr: broadcast i64[*A, M + 1] in 0..E + 1 ascending
    attrs:
      reduce: enum(sum, mean, min, max)
    outputs:
      y: T[*A, M, *F]
      arg: i64[*A, M, *F] if reduce == min or reduce == max

  sparse_lengths_weighted_sum:
    types:
      T: [f32, f16]
      I: [i32, i64]
    inputs:
      data: T[N, *F]
      w: f32[K]
      idx: I[K] in 0..N
      len: i32[M] sum K
    outputs:
      y: f32[M, *F]

  concat:
    types: *reals
    inputs:
      xs: T[*A, n[i] at axis, *F] for i < N
    attrs:
      axis: int
    counts: inputs >= 1
    outputs:
      y: T[*A, sum(n), *F]
      sizes: i32[len(n)]

  stack:
    types: *reals
    inputs:
      xs: T[*A, *F at axis] for i < N
    attrs:
      axis: int
    outputs:
      y: T[*A, N, *F]

  split:
    types: *reals
    inputs:
      x: T[*A, S at axis, *F]
    attrs:
      axis: int
      sizes: int[]
    require:
      - sum(sizes) == S
    outputs:
      ys: T[*A, sizes[i], *F] for i < len(sizes)

  split_evenly:
    types: *reals
    inputs:
      x: T[*A, parts * S at axis, *F]
    attrs:
      axis: int
      parts: int
    outputs:
      ys: T[*A, S, *F] for i < parts

  warp_ctc:
    inputs:
      acts: f32[S, B, V]
      labels: i32[K] in 0..V fill 1..V
      label_len: i32[B] sum K
      in_len: i32[B] in 0..S + 1
    attrs:
      blank: int = 0
    outputs:
      costs: f32[B]
      grads: f32[S, B, V]
