format: 1
library: dynamic
ops:
  blend:
    doc: >
      Takes tensors, numbers and lists in any order. The first tensor is multiplied by each number
      and negated by each true, and later tensors are added to it. Returns that, the count of
      arguments, the product of the numbers, whether it was negated, and each list reversed.
    inputs:
      args: any
    attrs:
      offset: float = 0
    outputs:
      results: any
    callbacks:
      infer: blend_results
    partial_shapes: true

  clip:
    inputs:
      x: f32[*n]
    attrs:
      limits: float[2] = [0, 1]
    outputs:
      y: f32[*n]
    batch: n
    flops: 2 * n

build:
  sources: callbacks.c
