"""Small projects for `opwright check` to try, with a fault planted in each operator or none."""

import json
import sys
import textwrap
from dataclasses import dataclass

from support import INSTALLED, run, write

PYTHON = {"PYTHON": sys.executable, "CFLAGS": "-O0 -w"}
HEAD = "#define _GNU_SOURCE\n#include <errno.h>\n#include <stdio.h>\n#include <stdlib.h>\n"
EACH = "for (int64_t i = 0; i < a->N; i++)"
SLICE = "for (int64_t i = ctx->begin; i < ctx->end; i++)"
COPY = f"{EACH} a->y[i] = a->x[i];"
MAP = "inputs: {x: 'f32[N]'}, outputs: {y: 'f32[N]'}"
SLICED = MAP + ", parallel: N"
ROWS = "inputs: {x: 'f32[N, D]'}, outputs: {y: 'f32[N, D]'}, parallel: N"
TO_ONE = "inputs: {x: 'T[N]'}, outputs: {y: 'T[]'}"
TYPED = "inputs: {x: 'T[N]'}, outputs: {y: 'T[N]'}"
BACK = "inputs: {x: 'T[N]', d_y: 'T[N]'}, outputs: {d_x: 'T[N]'}"
X, D_Y = "opw_load(a->x + i)", "opw_load(a->d_y + i)"


@dataclass
class Op:
    rule: str
    body: str
    kind: str = ""  # of the one finding
    says: str = ""
    case: str = ""
    reference: str = ""
    grad: "Op | None" = None
    tangent: "Op | None" = None


def types(names):
    return f"types: {{T: [{names}]}}, "


def with_gradient(names, forward, slope, *finding, **more):
    """An elementwise operator of `x`."""
    load = f"{EACH} {{ const T_acc x = {X};"
    grad = Op(types(names) + BACK, f"{load} opw_store(a->d_x + i, {D_Y} * ({slope})); }}")
    body = f"{load} opw_store(a->y + i, {forward}); }}"
    return Op(types(names) + TYPED, body, *finding, grad=grad, **more)


def family(name, op):
    """Each operator's name, itself, and its links as YAML."""
    links = {key: linked for key in ("grad", "tangent") if (linked := getattr(op, key))}
    yield name, op, "".join(f", {key}: {name}_{key}" for key in links)
    for key, linked in links.items():
        yield from family(f"{name}_{key}", linked)


def project(folder, ops):
    files, rules, references = {}, [], ["import numpy as np"]
    for name, op in ops.items():
        for own, part, more in family(name, op):
            rules.append(f"  {own}: {{{part.rule}{more}}}")
            files[f"kernels/{own}.c"] = (
                f'{HEAD}#include "{own}.h"\nOPW_KERNEL({own}) {{\n{part.body}\nreturn OPW_OK; }}\n'
            )
        if op.reference:
            references.append(f"def {name}{textwrap.dedent(op.reference)}")
    files["ops.yaml"] = "library: tried\nops:\n" + "\n".join(rules) + "\n"
    if references[1:]:
        files["reference.py"] = "\n".join(references) + "\n"
    return write(folder, files)


def check(folder, *words, status=0, command=INSTALLED, env=PYTHON):
    """The optimised command by default, since a sanitized process is slow to fork."""
    return json.loads(
        run(command, "check", folder, "--json", *words, status=status, env=env).stdout
    )
