format: 1
library: bench
ops:
  plain_rms_norm:
    doc: rms_norm as one would first write it, with no vector type.
    types:
      T: [f32, f16, bf16]
    inputs:
      x: T[*rows, D]
      weight: T[D]
    attrs:
      eps: float = 1e-6
    outputs:
      y: T[*rows, D]
    batch: rows
    flops: 4 * rows * D

  neg:
    doc: Next to no work, so that a call's own cost shows.
    inputs:
      x: f32[*n]
    outputs:
      y: f32[*n]
    grad: neg_grad

  neg_grad:
    inputs:
      d_y: f32[*n]
    outputs:
      d_x: f32[*n]

  add:
    doc: So little work for each element that any copy of an input shows.
    inputs:
      x: f32[*n]
      other: broadcast f32[*n]
    outputs:
      y: f32[*n]
    batch: n

  checked_root:
    doc: Takes scratch, and fails on a negative item.
    inputs:
      x: f32[*n]
    outputs:
      y: f32[*n]
