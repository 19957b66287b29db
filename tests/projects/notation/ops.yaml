# At least one operator for each row of the notation.
format: 1
library: notation
build:
  sources: callbacks.c
ops:
  copy:
    types:
      T: [f32, f64, f16, bf16, i8, i16, i32, i64, u8, u16, u32, u64, bool, c64, c128]
    inputs:
      x: T[*n]
    outputs:
      y: T[*n]
    parallel: n

  convert:
    doc: x in the type of `like`.
    types:
      A: [f32, f64, f16, bf16]
      B: [f32, f16, bf16]
    inputs:
      x: A[*n]
      like: B[]
    outputs:
      y: B[*n]

  affine:
    types: &reals
      T: [f32, f64]
    inputs:
      x: T[*rows, D]
      scale: T[D]?
      bias:
        rule: T[D]?
        doc: Added last.
    attrs:
      gain: float = 0.1
    outputs:
      y: T[*rows, D]
    parallel: rows
    grad: affine_grad
    from:
      - framework: onnx
        origin: com.acme::1::Affine
        attrs:
          gain: alpha

  affine_grad:
    types: *reals
    inputs:
      d_y: T[*rows, D]
      x: T[*rows, D]
      scale: T[D]?
      bias: T[D]?
    attrs:
      gain: float
    outputs:
      d_bias: sum T[D]
      d_x: T[*rows, D]
      d_scale: sum T[D]
    parallel: rows

  gate:
    inputs:
      x: f32[..., 2 * D]
    outputs:
      y: f32[..., D]
    parallel: ...

  pool:
    inputs:
      x: f32[N, L]
    attrs:
      width: int
      stride: int = 1
      pad: int[2] = [0, 0]
    let:
      M: (L + pad[0] + pad[1] - width) / stride + 1
    require:
      - stride > 0
      - 1 <= width <= L + sum(pad)
    outputs:
      y: f32[N, M]
    parallel: N

  axpy:
    types: *reals
    inputs:
      y: mut T[*n]
      x: T[*n]
    attrs:
      lambda: float = 1

  swap:
    inputs:
      p: mut f32[*n]
      q: mut f32[*n]
    outputs:
      count: i64[]

  gather:
    types:
      T: [f32, f64]
      I: [i32, i64]
    inputs:
      table: T[N, *F]
      index: I[K] in 0..N
    outputs:
      rows: T[K, *F]
    parallel: K

  pick:
    doc: Entries of a table, with 0 for those that are skipped; and where each came from.
    types:
      I: [i32, i64, u8]
    inputs:
      table: f32[N]
      index: I[K] in 0..N or skipped
    attrs:
      skipped: int?
      marker: int = -1
    outputs:
      y: f32[K]
      source: i64[K] in 0..N or -1

  segment_sum:
    inputs:
      values: f32[K]
      lengths: i32[M] sum K
    outputs:
      sums: f32[M]

  widths:
    inputs:
      offsets: i64[M + 1] ascending
    outputs:
      y: i64[M]

  positives:
    inputs:
      x: f32[N]
    attrs:
      lie: int = 0
    outputs:
      index: i64[K <= N]
      both_signs: f32[2, K]

  echo:
    doc: The attributes, as numbers.
    inputs:
      x: f32[]
    attrs:
      n: int = -3
      real: float = 0.5
      flag: bool = true
      text: str = "a \"b\" */ ??/"
      mode: enum(sum, mean) = mean
      ints: int[] = [1, 2]
      reals: float[] = []
      maybe: int?
    outputs:
      y: f64[6 + len(ints) + len(reals)]

  moments:
    doc: Each row's sum of squares and its exponential, and its sum if asked.
    inputs:
      x: f64[N, D]
      shift: f64[]
    attrs:
      with_sum: bool = false
    outputs:
      squares: f64[N]
      grown: f64[N]
      total: f64[N] if with_sum
    grad: moments_grad

  moments_grad:
    doc: Has no d_shift, and takes no d_total.
    inputs:
      x: f64[N, D]
      grown: f64[N]
      d_squares: f64[N]
      d_grown: f64[N]
    outputs:
      d_x: f64[N, D]

  root:
    inputs:
      x: f32[N]
    outputs:
      y: f32[N]
    parallel: N
    flops: 1000 * N

  threads:
    doc: Which thread did each item.
    inputs:
      x: f32[N]
    attrs:
      cost: int
    outputs:
      id: i64[N]
    parallel: N
    flops: cost * N

  vector_bytes:
    attrs:
      shape: int[]
    outputs:
      y: i32[*shape]

  concat:
    types: *reals
    inputs:
      xs: T[*A, n[i] at axis, *F] for i < N
    attrs:
      axis: int = 0
    require:
      - N >= 1
    outputs:
      y: T[*A, sum(n), *F]
    grad: concat_grad

  concat_grad:
    private: true
    types: *reals
    inputs:
      xs: T[*A, n[i] at axis, *F] for i < N
      d_y: T[*A, sum(n), *F]
    attrs:
      axis: int
    outputs:
      d_xs: T[*A, n[i], *F] for i < N

  split:
    types: *reals
    inputs:
      x: T[*A, S at axis, *F]
    attrs:
      sizes: int[]
      axis: int = 0
    let:
      N: len(sizes)
    require:
      - sum(sizes) == S
    outputs:
      ys: T[*A, sizes[i], *F] for i < N
    grad: split_grad

  split_grad:
    types: *reals
    inputs:
      d_ys: T[*A, n[i] at axis, *F] for i < N
    attrs:
      axis: int
    outputs:
      d_x: T[*A, sum(n), *F]

  cut:
    doc: Pieces whose sizes are an input's values.
    inputs:
      x: f32[S]
      sizes: i64[M] sum S
    outputs:
      pieces:
        rule: f32 for i < M
        shape: cut_shape
    callbacks:
      validate: cut_validate
      fill: cut_fill
      cost: cut_cost

  product:
    types: *reals
    inputs:
      p: broadcast T[*S]
      q: broadcast T[*S]
    outputs:
      y: T[*S]
    in_place: allow p -> y
    parallel: S
    flops: S
    grad: product_grad

  product_grad:
    types: *reals
    inputs:
      p: broadcast T[*S]
      q: broadcast T[*S]
      d_y: T[*S]
    outputs:
      d_p: T[*S]
      d_q: T[*S]

  bump:
    doc: Adds 1, and reads only through its output.
    inputs:
      x: f32[*n]
    outputs:
      y: f32[*n]
    in_place: enforce x -> y

  lookup:
    doc: Entries of a constant table, in the type asked for.
    types:
      U: [f32, f64, i32]
    inputs:
      index: i64[K]
    attrs:
      table: tensor
      to: dtype(U) = f32
    outputs:
      y: U[K]

  identity:
    inputs:
      args: any
    outputs:
      results: any like args

  kinds:
    doc: The name of each argument's kind. Nothing says what it gives.
    inputs:
      first: f32[N]
      args: any
    attrs:
      separator: str = ","
    outputs:
      count: i64[]
      results: any

  total:
    inputs:
      start: f32[D]?
      xs: f32[D] for i < N
    outputs:
      y: f32[D]

  step:
    doc: Takes each gradient from its parameter, keeps the largest if asked, and counts the elements.
    types: *reals
    inputs:
      params: mut T[*s[i]] for i < N
      grads: T[*s[i]] for i < N
      peaks: mut T[*s[j]] for j < M
      rate: T[]?
    require:
      - M == 0 or M == N
    outputs:
      count: sum i64[]
    parallel: N
    flops: 2 * sum(s)

  row_sums:
    doc: The sums of the rows of each of xs, plus every one of shifts.
    inputs:
      xs: f32[*rows[i], n[i]] for i < N
      shifts: f32[] for j < M
    outputs:
      ys: f32[*rows[i]] for i < N

  top:
    doc: The last byte, for tensors past 2^31 elements.
    inputs:
      x: u8[*n]
    require: n > 0
    outputs:
      y: u8[]

  awkward:
    doc: Names and absent attributes that a host may have no way to spell.
    inputs:
      X: f32[]
      list: f32[]?
    attrs:
      name: str?
      len: int[]?
      type: float[]?
      e: float?
      on: bool?
      as: dtype?
      table: tensor?
      huge: float = -inf
    outputs:
      Given: bool[9]
