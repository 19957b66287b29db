# The 8-bit reals, and operands in the type that another computes in.
library: precision
ops:
  encode:
    types:
      T: [f32, f64]
    inputs:
      x: T[*n]
    outputs:
      fine: f8e4m3[*n]
      wide: f8e5m2[*n]
    batch: n
  decode:
    types:
      Q: [f8e4m3, f8e5m2]
    inputs:
      x: Q[*n]
    outputs:
      y: Q_acc[*n]
    batch: n
  total:
    types:
      Q: [f8e4m3, f8e5m2]
    inputs:
      x: Q[N] in -2..2
    outputs:
      rounded: sum Q[]
      exact: sum Q_acc[]
    parallel: N
  convert:
    types:
      Q: [f8e4m3, f8e5m2]
    inputs:
      x: f32[N]
    attrs:
      to: dtype(Q) = f8e5m2
    outputs:
      y: Q[N]
  same:
    inputs:
      args: any
    outputs:
      results: any like args
  scale:
    inputs:
      q: broadcast f8e4m3[*S]
      s: f32[*S]
    outputs:
      y: f32[*S]
    grad: scale_grad
  scale_grad:
    inputs:
      q: broadcast f8e4m3[*S]
      s: f32[*S]
      d_y: f32[*S]
    outputs:
      d_q: f8e4m3[*S]
      d_s: f32[*S]
  quantise:
    inputs:
      x: f32[N]
    outputs:
      q: f8e4m3[N]
    grad: quantise_grad
  quantise_grad:
    inputs:
      d_q: f8e4m3[N]
    outputs:
      d_x: f32[N]
  softmax:
    types:
      T: [f32, f64, bf16]
    inputs:
      x: T[*rows, D]
      shift: T_acc[]?
    require:
      - D > 0
    outputs:
      y: T[*rows, D]
      lse: T_acc[*rows]
    batch: rows
    grad: softmax_grad
  softmax_grad:
    types:
      T: [f32, f64, bf16]
    inputs:
      x: T[*rows, D]
      shift: T_acc[]?
      lse: T_acc[*rows]
      d_y: T[*rows, D]
      d_lse: T_acc[*rows]
    outputs:
      d_x: T[*rows, D]
      d_shift: sum T_acc[] if has(shift)
    batch: rows
  widen:
    types:
      T: [bf16, f64, i32]
    inputs:
      x: T[N]
    outputs:
      y: T_acc[N]
  narrow:
    types:
      T: [bf16, f64]
    inputs:
      x: T_acc[N]
    outputs:
      y: T[N]
  step:
    types:
      T: [bf16, f64]
    inputs:
      master: mut T_acc[N]
      like: T[]
      updates: T_acc[N] for i < K
    outputs:
      weight: T[N]
  either:
    types:
      T: [f32, bf16, f64]
    inputs:
      base: T_acc[N]
      x: T[N]?
    outputs:
      y: T[N]
