# Every derivative of `wave` up to the second, written out; and tangents that lack something.
library: curved
ops:
  wave:
    doc: y is gain * count * sin(x * weight + bias), and total adds up the cosines likewise.
    types:
      T: [f32, f64]
    inputs:
      x: T[*rows, D]
      weight: T[D]
      count: i32[*rows] in -3..4
      bias: T[*rows]?
    attrs:
      gain: float = 1
    outputs:
      y: T[*rows, D]
      total: sum T[D]
    batch: rows
    grad: wave_grad
    tangent: wave_tangent

  wave_grad:
    types:
      T: [f32, f64]
    inputs:
      x: T[*rows, D]
      weight: T[D]
      count: i32[*rows] in -3..4
      bias: T[*rows]?
      d_y: T[*rows, D]
      d_total: T[D]
    attrs:
      gain: float = 1
    outputs:
      d_x: T[*rows, D]
      d_weight: sum T[D]
      d_bias: T[*rows] if has(bias)
    batch: rows
    grad: wave_grad_grad
    tangent: wave_grad_tangent

  wave_tangent:
    types:
      T: [f32, f64]
    inputs:
      x: T[*rows, D]
      weight: T[D]
      count: i32[*rows] in -3..4
      bias: T[*rows]?
      t_x: T[*rows, D]
      t_weight: T[D]
      t_bias: T[*rows]?
    attrs:
      gain: float = 1
    outputs:
      t_y: T[*rows, D]
      t_total: sum T[D]
    batch: rows
    grad: wave_tangent_grad
    tangent: wave_tangent_tangent

  wave_grad_grad:
    types:
      T: [f32, f64]
    inputs:
      x: T[*rows, D]
      weight: T[D]
      count: i32[*rows] in -3..4
      bias: T[*rows]?
      d_y: T[*rows, D]
      d_total: T[D]
      d_d_x: T[*rows, D]
      d_d_weight: T[D]
      d_d_bias: T[*rows]?
    attrs:
      gain: float = 1
    outputs:
      d_x: T[*rows, D]
      d_weight: sum T[D]
      d_bias: T[*rows] if has(bias)
      d_d_y: T[*rows, D]
      d_d_total: sum T[D]
    batch: rows

  wave_grad_tangent:
    types:
      T: [f32, f64]
    inputs:
      x: T[*rows, D]
      weight: T[D]
      count: i32[*rows] in -3..4
      bias: T[*rows]?
      d_y: T[*rows, D]
      d_total: T[D]
      t_x: T[*rows, D]
      t_weight: T[D]
      t_bias: T[*rows]?
      t_d_y: T[*rows, D]
      t_d_total: T[D]
    attrs:
      gain: float = 1
    outputs:
      t_d_x: T[*rows, D]
      t_d_weight: sum T[D]
      t_d_bias: T[*rows] if has(bias)
    batch: rows

  wave_tangent_grad:
    types:
      T: [f32, f64]
    inputs:
      x: T[*rows, D]
      weight: T[D]
      count: i32[*rows] in -3..4
      bias: T[*rows]?
      t_x: T[*rows, D]
      t_weight: T[D]
      t_bias: T[*rows]?
      d_t_y: T[*rows, D]
      d_t_total: T[D]
    attrs:
      gain: float = 1
    outputs:
      d_x: T[*rows, D]
      d_weight: sum T[D]
      d_bias: T[*rows] if has(bias)
      d_t_x: T[*rows, D]
      d_t_weight: sum T[D]
      d_t_bias: T[*rows] if has(bias)
    batch: rows

  wave_tangent_tangent:
    types:
      T: [f32, f64]
    inputs:
      x: T[*rows, D]
      weight: T[D]
      count: i32[*rows] in -3..4
      bias: T[*rows]?
      t_x: T[*rows, D]
      t_weight: T[D]
      t_bias: T[*rows]?
      t2_x: T[*rows, D]
      t2_weight: T[D]
      t2_bias: T[*rows]?
      t2_t_x: T[*rows, D]
      t2_t_weight: T[D]
      t2_t_bias: T[*rows]?
    attrs:
      gain: float = 1
    outputs:
      t2_t_y: T[*rows, D]
      t2_t_total: sum T[D]
    batch: rows

  grow:
    doc: y is rate * exp of the sum of xs, and twice is 2 * y. It has no gradient.
    inputs:
      xs: f32[N] for i < K
      rate: f32[]
    attrs:
      doubles: bool = false
    require: K > 0
    outputs:
      y: f32[N]
      twice: f32[N] if doubles
      count: i32[]
    tangent: grow_tangent

  grow_tangent:
    inputs:
      y: f32[N]
      t_xs: f32[N] for i < K
    outputs:
      t_y: f32[N]
