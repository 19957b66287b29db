format: 1
library: opwright_ops
ops:
  rms_norm:
    doc: Root-mean-square normalisation over the last axis, x / sqrt(mean(x^2) + eps) * weight.
    types:
      T: [f32, f64, f16, bf16]
    inputs:
      x: T[*rows, D]
      weight: param T[D]
    attrs:
      eps: float = 1e-6
    outputs:
      y: T[*rows, D]
    parallel: rows
    flops: 4 * rows * D
    grad: rms_norm_grad

  rms_norm_grad:
    doc: The gradient of rms_norm. d_weight is the same on any number of threads.
    private: true
    types:
      T: [f32, f64, f16, bf16]
    inputs:
      x: T[*rows, D]
      weight: T[D]
      d_y: T[*rows, D]
    attrs:
      eps: float = 1e-6
    outputs:
      d_x: T[*rows, D]
      d_weight: sum T[D]
    parallel: rows
    flops: 12 * rows * D

  fused_group:
    doc: Runs a subgraph of registered operators as one node.
    inputs:
      args:
        rule: any
        doc: One for each of the subgraph's inputs. A number is a tensor of rank 0.
    attrs:
      body: graph
      label:
        rule: str = ""
        doc: Names the group for whoever reads the model.
    outputs:
      results: any like body
