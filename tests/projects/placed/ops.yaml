# What a call on a GPU does in its own way.
format: 1
library: placed
build:
  sources: callbacks.c
ops:
  scale:
    doc: Also says which device it ran on, or -1.
    types:
      T: [f32, f16]
    inputs:
      x: T[N]
      factor: f32[] on host in 0..10
    outputs:
      y: T[N]
      device: i32[] on host

  head:
    doc: Its shape function reads `count`, which its `devices` callback may put on the host.
    inputs:
      x: f32[N]
      count: i32[]
    attrs:
      place: enum(host, device, elsewhere) = host
    outputs:
      y:
        rule: f32
        shape: head_shape
    callbacks:
      devices: head_devices
      validate: head_validate

  rest:
    doc: Its shape function takes it for granted that there is data.
    inputs:
      x: f32[N]
      count: i32[]
    outputs:
      y:
        rule: f32
        shape: rest_shape

  parts:
    doc: Its shape function divides by an integer and by a real, and takes scratch.
    inputs:
      x: f32[N]
      size: i32[]
      group: f32[]
    outputs:
      y:
        rule: f32
        shape: parts_shape

  spaced:
    doc: Its callback reads a view only if asked, and divides by what cannot be zero.
    inputs:
      x: strided f32[R, C]
      step: i32[]? in 1..9
    attrs:
      reads: bool = true
    outputs:
      y: f32[] on host
    callbacks:
      validate: spaced_validate

  listed:
    doc: Its result is on the host if `table` has one item, or several of which the first is not 0.
    inputs:
      x: f32[N]
    attrs:
      table: tensor
    outputs:
      y: f32[0]
    callbacks:
      devices: listed_devices

  first:
    doc: The host chooses the size.
    inputs:
      x: f32[N]
    attrs:
      count: int
    outputs:
      y: f32[K <= N]

  fill:
    doc: Ones, by way of scratch.
    inputs:
      x: f32[N]
    attrs:
      threads: int = 32
      scratch: int = 4096
    outputs:
      y: f32[N]

  columns:
    types:
      T: [f32, f16, i32]
    inputs:
      x: T[R, D]
    outputs:
      sums: sum T[D]
    parallel: R

  square:
    inputs:
      x: i64[N]
    outputs:
      y: i64[N]

  vetted:
    inputs:
      index: i32[K]? in 0..5
      rows: i32[R, C]? ascending
      lengths: i64[M]? sum 7
      chance: f32[P]? in 0..1 or -0.1
      given: i32[]
    outputs:
      same: i32[] in 0..3 or -7

  repeats:
    inputs:
      x: f32[]
    outputs:
      must: bool[] on host

  only_c:
    inputs:
      x: f32[]
    outputs:
      y: f32[]
