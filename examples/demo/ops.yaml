format: 1
library: demo
ops:
  snake:
    doc: The periodic activation x + sin(alpha * x)^2 / alpha, with an alpha for each feature.
    types:
      T: [f32, f64]
    inputs:
      x: T[*rows, D]
      alpha: T[D]
    outputs:
      y: T[*rows, D]
    batch: rows
    flops: 30 * rows * D
    grad: auto
