# What the notation project lacks: a wrapped kernel with a dtype attribute, plugins, and hard rules.
library: extra
ops:
  cast:
    types:
      U: [f32, f64, i32]
    inputs:
      x: f32[*n]
    attrs:
      to: dtype(U) = f64
    outputs:
      y: U[*n]

  mapped:
    inputs:
      x: f32[N]
      w: f32[N]
    attrs:
      gain: float
      n: int = 1
      flag: bool = false
      text: str = ""
      ints: int[] = []
      reals: float[] = []
      kind: dtype = f32
      mode: str = "a"
      pad: int[] = [0]
      one: float = 0
      as: dtype = f32
    outputs:
      y: f32[N]
    from:
      - framework: onnx
        origin: com.acme::2..3::Theirs
        attrs: &renames
          gain: alpha
        constants: &constants
          mode: b
          pad: "[4]"
          one: 1
          as: i64
        ignore: unused
      - framework: tensorflow
        origin: Theirs
        attrs: *renames
        constants: *constants
        inputs:
          x: 1
          w: 0
      - framework: caffe
        origin: Theirs
        attrs: *renames
        constants: *constants

  many:
    inputs:
      first: f32[D]
      xs: f32[D] for i < N
    outputs:
      ys: f32[D] for i < N
      zs: f32[D] for i < N

  arithmetic:
    inputs:
      x: f32[3 * A - 1, B]
      w: f32[C, A + B]?
    attrs:
      k: int = 2
      limit: int?
      steps: int[] = [1]
    let:
      H: cdiv(B - 4, k)
    require:
      - limit >= A
      - k != 3 or B % 2 == 0
    outputs:
      y: f32[max(H, 0), min(A, B), C + 1, (A - 5) % k + 3, (A - 5) / k + 4, max(steps) + steps[-1]]

  runs:
    inputs:
      x: f32[*P, M, *Q]
      w: f32[*Q]
      z: broadcast f32[*P, 2]?
    outputs:
      y: f32[*Q, P * M, *P]

  lacking:
    inputs:
      q: f32[HQ, 2 * D]
      k: f32[HK, D, *R]?
      v: f32[k0 * (E - 1)]?
    attrs:
      k0: int = 1
      gains: float[] = []
      strict: bool = false
    let:
      G: HQ / HK
    require:
      - G < 4
      - sum(gains) < 1.5
      - not strict or D > 2
    outputs:
      y: f32[G, R, E]
    counts: inputs != 2

  anchored:
    inputs:
      x: f32[*A, S at axis, 2]
      w: f32[*B, S at -axis - 1, *C]?
    attrs:
      axis: int
    outputs:
      y: f32[*C, *A, S]

  levels:
    types:
      T: [f16, f64, u64, i8]
    inputs:
      x: T[M, N] in low..high or other ascending
    attrs:
      low: float = 0
      high: float = 4.5
      other: float = 9
    outputs:
      y: T[M, N] in 0..4
    batch: [M, N]

  steps:
    inputs:
      x: strided f32[*B, N, 2, *Q]
      w: strided f32[*Q]?
    outputs:
      y: i64[5]

  ends:
    inputs:
      x: f32[N]
    outputs:
      y: i64[2, E <= N * N]

  reals:
    attrs:
      real: float = 0.1
      zero: float = 0
    outputs:
      y: f64[2]

  maybe:
    attrs:
      n: int?
    outputs:
      y: f32[9 - has(n) * 9]
