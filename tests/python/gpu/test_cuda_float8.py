"""The 8-bit reals in generated CUDA and in the accelerator's checks, on the test device."""

import re

from support import opwright, stand_in_cuda, write

OPS = """
library: narrow
ops:
  f:
    inputs:
      x: f8e4m3[N] in -448..448
    outputs:
      y: f8e5m2[N]
      back: f8e4m3[N]
"""
LOOP = """
  for (int64_t i = 0; i < a->N; i++) {
    opw_store(a->y + i, opw_load(a->x + i) * 100.0);
    opw_store(a->back + i, opw_load(a->y + i) / 64);
  }
"""
SOURCES = {
    "ops.yaml": OPS,
    "kernels/f.c": f'#include "f.h"\nOPW_KERNEL(f) {{{LOOP} return OPW_OK; }}',
}


def test_a_cuda_kernel_agrees_with_the_c_one(tmp_path):
    done = opwright("check", write(tmp_path, SOURCES), "--device", "cuda", env=stand_in_cuda())
    assert re.search(r"f: ok, \d+ cases, \d{3} on the GPU", done.stderr)
