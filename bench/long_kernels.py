"""How the time to read, derive and vectorise a kernel grows with its length."""

import functools
import subprocess
import tempfile
from pathlib import Path

from measure import heading, race, target, times

SHORT, LONG = 200, 2000  # steps
DEFINITION = """\
library: lengthy
ops:
  chain:
    inputs:
      x: f32[*rows, D]
    outputs:
      y: f32[*rows, D]
    batch: rows
    grad: auto
"""
KERNEL = """\
#include "chain.h"

#include <tgmath.h>

OPW_KERNEL(chain) {{
  for (int64_t r = ctx->begin; r < ctx->end; r++) {{
    const float *x = a->x + r * a->D;
    float s0 = 1;
{before}
    for (int64_t i = 0; i < a->D; i++) {{
      float v = x[i] * s{last};
{inside}
      a->y[r * a->D + i] = v;
    }}
  }}
  return OPW_OK;
}}
"""


def statements(count):
    lines = (f"v = tanh(v * {k}.5f + x[i]);" for k in range(count))
    return KERNEL.format(before="", inside="\n".join(lines), last=0)


def branches(count):
    lines = (f"if (v > {k}.5f) v = v * x[i]; else v += {k};" for k in range(count))
    return KERNEL.format(before="", inside="\n".join(lines), last=0)


def loops(count):
    lines = (
        f"float s{k + 1} = 0; for (int64_t i = 0; i < a->D; i++) s{k + 1} += tanh(x[i] * s{k});"
        for k in range(count)
    )
    return KERNEL.format(before="\n".join(lines), inside="", last=count)


def show(project):
    words = ["opwright", "show", project]
    shown = subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True).stdout
    if "chain is plain" not in shown or "chain_grad is plain" not in shown:
        raise SystemExit(f"The compiler gave up on {project.name}, so its time would mean nothing")


def growth(folder, kernel):
    calls = {}
    for count in 0, SHORT, LONG:
        project = Path(folder, f"{count}_{kernel.__name__}")
        (project / "kernels").mkdir(parents=True)
        (project / "ops.yaml").write_text(DEFINITION)
        (project / "kernels/chain.c").write_text(kernel(count))
        calls[count] = functools.partial(show, project)
    best = race(calls, 1, 4)
    times(f"that many {kernel.__name__}", {n: time / 1e3 for n, time in best.items()}, "ms")
    ratio = (best[LONG] - best[0]) / (best[SHORT] - best[0])
    what = f"ten times the {kernel.__name__} in at most 15 times the time"
    target(what, f"{ratio:.1f}", ratio <= 15)


def run():
    heading("opwright show, on a kernel with grad: auto")
    with tempfile.TemporaryDirectory() as folder:
        for kernel in statements, branches, loops:
            growth(folder, kernel)
