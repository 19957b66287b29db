format: 1
library: llm
ops:
  rms_norm:
    types: &reals
      T: [f32, bf16]
    inputs:
      x: T[*rows, D]
      weight: T[D]
    attrs:
      eps: float = 1e-6
    outputs:
      y: T[*rows, D]
    batch: rows
    grad: auto

  rotate:
    doc: The rotary embedding, which turns value i of each head with value R + i.
    types: *reals
    inputs:
      x: T[*tokens, heads, 2 * R]
      cosines: broadcast T[*tokens, 2 * R]
      sines: broadcast T[*tokens, 2 * R]
    outputs:
      y: T[*tokens, heads, 2 * R]
    batch: tokens
    grad: auto

  swiglu:
    types: *reals
    inputs:
      gate: T[*n]
      up: T[*n]
    outputs:
      y: T[*n]
    batch: n
    grad: auto

  cross_entropy:
    doc: Each token's loss, which is 0 where the label is -100.
    types: *reals
    inputs:
      logits: T[*tokens, V]
      labels: i64[*tokens] in 0..V or -100
    outputs:
      loss: T_acc[*tokens]
    batch: tokens
    grad: auto
