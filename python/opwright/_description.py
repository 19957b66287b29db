"""What a library says about its operators, whichever release built it."""

import json
from typing import Any

from opwright import _abi

# An operator lists under "needs" whatever a package must know of to drive it rightly, beyond what
# the first one of format 2 knew. Each word that a release brings is added here.
_KNOWN_NEEDS: frozenset[str] = frozenset()


def read_description(text: bytes) -> dict[str, Any]:
    """What an older build leaves out is filled in. An operator's "lacks" names what it has from a
    later release, and is empty if this package can drive it."""
    description: dict[str, Any] = json.loads(text)
    ops = {op["name"]: op for op in description["ops"]}
    for op in ops.values():
        op.setdefault("stateful", False)
        op.setdefault("needs_counts", False)
        op.setdefault("batch", None)
        op.setdefault("chosen", [])
        op.setdefault("tangent", None)
        op.setdefault("as_written", False)
        op.setdefault("autocast", {"policy": None, "like": []})
        if op["grad"]:
            _pair_gradients(op, ops[op["grad"]])
    for op in ops.values():
        op["lacks"] = sorted({word for name in _family(ops, op) for word in _unknown_in(ops[name])})
    return description


def _family(ops: dict[str, Any], op: dict[str, Any]) -> list[str]:
    """The operator, and all that its derivatives of any order call."""
    names = [op["name"]]
    for name in names:
        names += {ops[name]["grad"], ops[name]["tangent"]} - {None, *names}
    return names


def _unknown_in(op: dict[str, Any]) -> set[str]:
    types = {name for operand in op["inputs"] + op["outputs"] for name in operand["dtypes"]}
    return (types | set(op.get("needs", ()))) - _KNOWN_NEEDS - _abi.CODES.keys()


def _pair_gradients(op: dict[str, Any], grad: dict[str, Any]) -> None:
    own = {operand["name"] for operand in op["inputs"] + op["outputs"]}
    given = {operand["name"] for operand in grad["outputs"]}
    taken = {operand["name"] for operand in grad["inputs"]} - own
    for operands, gradients in (op["inputs"], given), (op["outputs"], taken):
        for operand in operands:
            name = f"d_{operand['name']}"
            operand.setdefault("gradient", name if name in gradients else None)
