# Each place where a batch axis can be. Every kernel counts its runs.
library: batched
build:
  sources: runs.c
ops:
  runs:
    doc: How many times a kernel has run since this was last asked.
    inputs:
      unused: f32[]?
    outputs:
      count: i32[]
    stateful: true

  scale:
    inputs:
      x: f32[*rows, D]
      weight: f32[D]
      bias: f32[*rows]?
    attrs:
      gain: float = 1
    outputs:
      y: f32[*rows, D]
    batch: rows
    grad: scale_grad

  scale_grad:
    inputs:
      x: f32[*rows, D]
      weight: f32[D]
      d_y: f32[*rows, D]
      bias: f32[*rows]?
    attrs:
      gain: float = 1
    outputs:
      d_x: f32[*rows, D]
      d_weight: sum f32[D]
      d_bias: f32[*rows] if has(bias)
    batch: rows

  heads:
    inputs:
      x: f32[B, D, H]
      gain: f32[H]
    attrs:
      totals: bool = false
    outputs:
      y: f32[H, B]
      total: sum f32[H] if totals
    batch: [B, H]

  product:
    inputs:
      p: broadcast f32[*S]
      q: broadcast f32[*S]
    outputs:
      y: f32[*S]
    batch: S
    grad: product_grad

  product_grad:
    inputs:
      p: broadcast f32[*S]
      q: broadcast f32[*S]
      d_y: f32[*S]
    outputs:
      d_p: f32[*S]
      d_q: f32[*S]
    batch: S

  running:
    inputs:
      x: f32[*A, S at axis, *F]
      gain: broadcast f32[*A]?
    attrs:
      axis: int
    outputs:
      y: f32[*A, S, *F]
    batch: A

  bump:
    inputs:
      x: mut f32[B, D]
      step: strided f32[B]
    batch: B

  put:
    inputs:
      table: mut f32[V]
      index: i32[B] in 0..V
    batch: B

  look_up:
    inputs:
      table: f32[V]
      index: i32[B] in 0..V
    outputs:
      y: f32[B]
    batch: B

  doubled:
    inputs:
      xs: f32[B, n[i]] for i < N
    outputs:
      ys: f32[B, n[i]] for i < N
    batch: B

  few:
    inputs:
      x: f32[B]
    require:
      - B <= 4
    outputs:
      y: f32[B]
    batch: B

  flip:
    inputs:
      x: f32[N]
    outputs:
      y: f32[N]
    grad: flip_grad

  flip_grad:
    inputs:
      d_y: f32[N]
    outputs:
      d_x: f32[N]

  equal_pairs:
    doc: Neighbours that are equal, under the bound of all pairs.
    inputs:
      p: i32[N]
    outputs:
      pairs: i64[E <= N * N, 2]
