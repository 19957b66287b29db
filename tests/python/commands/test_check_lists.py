"""`opwright check` on `mut` lists, lists of different lengths, and runs that each tensor has."""

import yaml
from planted import check
from support import ROOT, write

SOURCE = ROOT / "tests/projects/notation"
STEP = (SOURCE / "kernels/step.c").read_text()
FAULTS = {
    "overruns": ("j < a->s[i]", "j < a->s[i] + (i == 1)", "out-of-bounds"),
    "needs_peaks": ("a->M && ", "", "out-of-bounds"),
    "skips_peaks": ("a->M && ", "false && ", "reference"),
    "forgets_ranks": (
        "*a->count += a->s[i]",
        "*a->count += a->s[i] + (ctx->inputs[i].tensor.rank == 3)",
        "reference",
    ),
}
REFERENCE = """
import numpy as np

def step(params, grads, peaks, rate):
    for p, g in zip(params, grads):
        p -= g if rate is None else rate * g
    for p, g in zip(peaks, grads):
        np.maximum(p, g, out=p)
    return np.int64(sum(p.size for p in params))

def returned(params, grads, peaks, rate):
    params, peaks = [p.copy() for p in params], [p.copy() for p in peaks]
    return step(params, grads, peaks, rate), params, peaks
"""


def test_a_sound_step_passes_and_each_fault_is_found(tmp_path):
    rules = yaml.safe_load((SOURCE / "ops.yaml").read_text())["ops"]["step"] | {
        "types": {"T": "f64"}
    }
    bodies = {name: STEP.replace(old, new) for name, (old, new, _) in FAULTS.items()}
    bodies |= {"step": STEP, "returned": STEP}
    write(
        tmp_path, {f"kernels/{name}.c": body.replace("step", name) for name, body in bodies.items()}
    )
    ops = {"library": "steps", "ops": dict.fromkeys(bodies, rules)}
    reference = REFERENCE + "".join(f"{name} = step\n" for name in FAULTS)
    write(tmp_path, {"ops.yaml": yaml.dump(ops, sort_keys=False), "reference.py": reference})
    found = {finding["op"]: finding["kind"] for finding in check(tmp_path, status=1)["findings"]}
    assert found == {name: kind for name, (_, _, kind) in FAULTS.items()}
