format: 1
library: bench
ops:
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
