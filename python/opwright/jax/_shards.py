"""A call in a program for several devices, which XLA replaces by one call on each shard.

Until XLA knows the shardings, a placeholder stands for the call. Its text says all that is needed
to write the real one, so equal programs stay equal for the compilation cache.
"""

import ctypes
import json
import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from jax.extend.mlir import ir
from jax.interpreters import mlir

from opwright._arguments import dtype_code
from opwright._results import flat
from opwright.jax import _private
from opwright.jax._devices import uses_shardy
from opwright.jax._forms import Cuts
from opwright.jax._plan import Plan
from opwright.jax._programs import Program, Type

_PLACEHOLDER = __name__  # each packed wheel has its own copy of this module


def may_shard(context: Any) -> bool:
    """An exported program keeps the operator's own target, which any later release can run."""
    return _private.device_count(context) > 1 and not _private.is_exporting(context)


def _may_refuse_values(plan: Plan) -> bool:
    """So that one shard could fail alone. Without x64, a result may not fit in 32 bits."""
    library = plan.op.library
    digits = (ctypes.c_char * len(library.ops)).in_dll(library.native, "opwright_refuses_values")
    results = zip(flat(plan.views), plan.results, strict=False)
    narrowed = any(view.dtype != dtype_code(result.dtype) for view, result in results)
    return narrowed or digits[plan.op.index] == b"1"


def lower(context: Any, operands: Any, plan: Plan, attributes: Any, cuts: Cuts) -> Any:
    tensors = [*context.avals_in, *context.avals_out]
    call = {
        "target": str(ir.StringAttr.get(plan.target)),
        "attributes": [f"{k} = {_private.ir_attribute(v)}" for k, v in attributes.items()],
        "agrees": _private.is_for_cpu(context) and _may_refuse_values(plan),
        "aliases": list(plan.aliases().items()),
        "elements": [str(mlir.dtype_to_ir_type(tensor.dtype)) for tensor in tensors],
        "shapes": [tensor.shape for tensor in tensors],
        "cuts": cuts,
        "devices": _private.device_count(context),
    }
    hints = {}
    if uses_shardy():
        rule = _shardy_rule([tensor.shape for tensor in tensors], len(operands), cuts)
        hints["sdy.sharding_rule"] = ir.Attribute.parse(rule)
    lowering = jax.ffi.ffi_lowering(
        _PLACEHOLDER, api_version=2, backend_config=json.dumps(call), extra_attributes=hints
    )
    return lowering(context, *operands)


def _shardy_rule(shapes: Sequence[Any], operand_count: int, cuts: Cuts) -> str:
    """Axes that have one letter are sharded alike. Shardy's letters are i to z, and then z_1."""
    letters: dict[Any, str] = {}
    sizes, tensors = {}, []
    for i, shape in enumerate(shapes):
        shared = {cut[i]: cut for cut in cuts}
        axes = []
        for axis, size in enumerate(shape):
            n = len(letters)
            new = chr(ord("i") + n) if n < 18 else f"z_{n - 17}"
            axes.append(letters.setdefault(shared.get(axis, f"{i} {axis}"), new))
            sizes[axes[-1]] = size
        tensors.append(f"[{', '.join(axes)}]")
    operands, results = ", ".join(tensors[:operand_count]), ", ".join(tensors[operand_count:])
    listed = ", ".join(f"{letter}={size}" for letter, size in sizes.items())
    # As JAX marks its own. Older XLA makes the call an mhlo one, on which Shardy refuses the mark.
    custom = ", custom" * (jax.__version_info__ >= (0, 6, 2))
    return f"#sdy.op_sharding_rule<({operands})->({results}) {{{listed}}}{custom}>"


def _tiles_along(sharding: Any, axis: int) -> list[int] | None:
    """For each device, which part of the axis it has."""
    if sharding is None or sharding.is_replicated() or not sharding.is_tiled():
        return None
    places = np.argsort(sharding.tile_assignment_devices())
    tiles: list[int] = np.unravel_index(places, sharding.tile_assignment_dimensions())[
        axis
    ].tolist()
    return tiles


class _Grid:
    """The cuts that a call makes, as its tensors' shardings suggest, and each device's shard."""

    def __init__(self, text: bytes, shardings: Sequence[Any]) -> None:
        self.call = json.loads(text)
        self.shapes: list[list[int]] = self.call["shapes"]
        self.cuts: list[Any] = []
        self.parts: list[int] = []
        self.cells: list[tuple[int, ...]] = [()] * self.call["devices"]
        # The largest tensor is the dearest to move.
        for i in sorted(range(len(shardings)), key=lambda i: -math.prod(self.shapes[i])):
            for cut in self.call["cuts"]:
                if cut[i] is not None and cut not in self.cuts:
                    self._try_cut(cut, self.shapes[i][cut[i]], _tiles_along(shardings[i], cut[i]))

    def _try_cut(self, cut: Any, size: int, tiles: list[int] | None) -> None:
        """XLA pads an uneven shard with values that no kernel should see."""
        if not tiles or (parts := max(tiles) + 1) == 1 or size % parts:
            return
        cells = [(*cell, tile) for cell, tile in zip(self.cells, tiles, strict=True)]
        counts = np.unique(cells, axis=0, return_counts=True)[1]
        if len(counts) == math.prod(self.parts) * parts and len(set(counts)) == 1:
            self.cuts, self.parts, self.cells = [*self.cuts, cut], [*self.parts, parts], cells

    def _divisors(self, i: int) -> list[int]:
        parts = {cut[i]: parts for cut, parts in zip(self.cuts, self.parts, strict=True)}
        return [parts.get(axis, 1) for axis in range(len(self.shapes[i]))]

    def _shard(self, i: int, device: int) -> tuple[int, ...]:
        tiles = {cut[i]: tile for cut, tile in zip(self.cuts, self.cells[device], strict=True)}
        return tuple(tiles.get(axis, 0) for axis in range(len(self.shapes[i])))

    def sharding(self, i: int) -> Any:
        divisors = self._divisors(i)
        if math.prod(divisors) == 1:
            return _private.HloSharding.replicate()
        devices = sorted(range(len(self.cells)), key=lambda device: self._shard(i, device))
        copies = len(devices) // math.prod(divisors)
        tiles = ",".join(map(str, divisors + [copies] * (copies > 1)))
        last = " last_tile_dim_replicate" * (copies > 1)
        text = f"{{devices=[{tiles}]{','.join(map(str, devices))}{last}}}"
        return _private.HloSharding.from_string(text)

    def local(self, i: int) -> Type:
        sizes = [size // n for size, n in zip(self.shapes[i], self._divisors(i), strict=True)]
        return Type(sizes, self.call["elements"][i])

    def summands(self, i: int) -> list[list[int]]:
        """Groups of devices whose results add up. Devices that repeat a call are kept apart."""
        groups = defaultdict(list)
        for device, cell in enumerate(self.cells):
            groups[self._shard(i, device), self.cells[:device].count(cell)].append(device)
        return list(groups.values())

    def result_sharding(self, operand_count: int, result: Any) -> Any:
        each = [self.sharding(i) for i in range(operand_count, len(self.shapes))]
        return _private.HloSharding.tuple_sharding(result, each) if result.is_tuple() else each[0]


def _program(grid: _Grid, operand_count: int) -> str:
    """What each device runs."""
    call, tensors = grid.call, [grid.local(i) for i in range(len(grid.shapes))]
    program = Program(call["target"], tensors[:operand_count])
    calling = program.operands, tensors[operand_count:], call["attributes"], call["aliases"]
    results = (
        program.call_as_one(*calling, len(grid.cells)) if call["agrees"] else program.call(*calling)
    )
    for i, result in enumerate(results):
        groups = grid.summands(operand_count + i)
        if len(groups[0]) > 1 and 0 not in result.type.shape:
            results[i] = program.all_reduce(result, "add", groups)
    return program.text(results)


def _infer(_: Any, shardings: Sequence[Any], result: Any, text: bytes) -> Any:
    return _Grid(text, shardings).result_sharding(len(shardings), result)


def _partition(_: Any, shardings: Sequence[Any], result: Any, wanted: Any, text: bytes) -> Any:
    count = len(shardings)
    grid = _Grid(text, [*shardings, *(wanted.tuple_elements() if result.is_tuple() else [wanted])])
    operands = [grid.sharding(i) for i in range(count)]
    return _program(grid, count).encode(), operands, grid.result_sharding(count, result)


_private.register_partitioner(_PLACEHOLDER, _infer, _partition)
