# Plain kernels whose derivatives are derived.
library: derived
ops:
  scan:
    doc: The gradients of A and B are sums that each have one of the batch axes.
    inputs:
      u: f64[nb, nd, L]
      A: f64[nd, N]
      B: f64[nb, N, L]
      D: f64[nd]?
    outputs:
      y: f64[nb, nd, L]
    batch: [nb, nd]
    grad: auto

  norm:
    inputs:
      x: strided f64[*rows, D]
      weight: f64[D]
      bias: f64[*rows]?
    outputs:
      y: f64[*rows, D]
      total: sum f64[D]
    batch: rows
    grad: all

  edges:
    doc: Functions whose mechanical derivative is NaN somewhere, and two that give their own.
    inputs:
      x: f32[*rows, D]
      mask: broadcast f32[*rows, D]
    attrs:
      which: enum(sigmoid, softplus, softmax, length, unit, rounded, detached)
    outputs:
      y: f32[*rows, D]
    batch: rows
    grad: auto
