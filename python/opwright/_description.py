"""What a library says about its operators, with what an older build leaves out filled in."""

import json
from typing import Any


def read_description(text: bytes) -> dict[str, Any]:
    description: dict[str, Any] = json.loads(text)
    ops = {op["name"]: op for op in description["ops"]}
    for op in ops.values():
        op.setdefault("stateful", False)
        op.setdefault("needs_counts", False)
        if op["grad"]:
            _pair_gradients(op, ops[op["grad"]])
    return description


def _pair_gradients(op: dict[str, Any], grad: dict[str, Any]) -> None:
    own = {operand["name"] for operand in op["inputs"] + op["outputs"]}
    given = {operand["name"] for operand in grad["outputs"]}
    taken = {operand["name"] for operand in grad["inputs"]} - own
    for operands, gradients in (op["inputs"], given), (op["outputs"], taken):
        for operand in operands:
            name = f"d_{operand['name']}"
            operand.setdefault("gradient", name if name in gradients else None)
