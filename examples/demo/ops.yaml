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
    grad: snake_grad

  snake_grad:
    types:
      T: [f32, f64]
    inputs:
      x: T[*rows, D]
      alpha: T[D]
      d_y: T[*rows, D]
    outputs:
      d_x: T[*rows, D]
      d_alpha: sum T[D]
    batch: rows
    flops: 60 * rows * D
