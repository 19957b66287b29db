# Plain kernels that each ask something particular of a GPU.
library: teams
ops:
  guarded:
    inputs:
      x: f32[R, N]
    attrs:
      skipped: int[]
    outputs:
      y: f32[R]
    parallel: R

  tiled:
    doc: Its guards read an array and scratch, in a loop that data may end.
    inputs:
      x: f32[R, N]
    attrs:
      height: int
      width: int
      order: int[]
    outputs:
      y: f32[R]

  whole_slice:
    doc: Its scratch holds all the rows of a slice.
    inputs:
      x: f32[R, N]
    outputs:
      y: f32[R, N]
      total: sum f32[]
    parallel: R

  histogram:
    inputs:
      bins: i32[R, N] in 0..B
      weights: f32[R, N]
    attrs:
      B: int
    outputs:
      totals: sum f32[B]
      counts: sum i64[B]
    parallel: R

  column_sums:
    inputs:
      x: f32[G, R, N]
    outputs:
      of_groups: sum f32[G, N]
      of_all: sum f32[]
    parallel: [G, R]

  polynomial:
    types:
      T: [f32, bf16]
    inputs:
      x: strided T[R, N]
      gain: f32[] on host
    attrs:
      terms: float[]
      ending: enum(none, negate) = none
    outputs:
      y: T[R, N]
    parallel: R

  reversed_start:
    inputs:
      x: f32[R, N]
      length: i32[R] in 0..N + 1
    outputs:
      y: f32[R, N]
    parallel: R

  positives_last:
    doc: The size of its scratch is a count.
    inputs:
      x: f32[R, N]
    outputs:
      y: f32[R, N]
    parallel: R

  greatest:
    inputs:
      x: f32[R, N]
    outputs:
      y: f32[R]
      place: i64[R]
    parallel: R

  standardise:
    doc: Its team meets for a sum, for a maximum and to share scratch.
    inputs:
      x: mut f32[R, N]
    outputs:
      totals: f32[R]
    parallel: R

  unbounded:
    inputs:
      count: i64[R]
    outputs:
      y: f32[R]
    parallel: R

  recurrence:
    inputs:
      x: f32[N]
    outputs:
      y: f32[N]

  plan:
    doc: On a GPU, its message says how a call of these sizes would be launched.
    inputs:
      x: f32[]
    attrs:
      items: int
      rounds: int
      traits: int
      passes: int
      team_bytes: int = 0
      member_bytes: int = 0
    outputs:
      y: f32[]
