"""The StableHLO that one device runs for a sharded call. XLA asks for it as text."""

from collections.abc import Sequence
from typing import Any, NamedTuple


class Type(NamedTuple):
    shape: Sequence[int]
    element: str

    def __str__(self) -> str:
        return f"tensor<{''.join(f'{size}x' for size in self.shape)}{self.element}>"


class Value(NamedTuple):
    name: str
    type: Type


# As src/hosts/xla/verdict.c reads and writes them.
_VERDICT = Type([1024], "i32")
_RECORD, _RAISE = (f"opw_verdict = dense<{step}> : tensor<1xi64>" for step in (1, 2))


def _listed(items: Any) -> str:
    return ", ".join(map(str, items))


def _layouts(types: Sequence[Type]) -> str:
    orders = [list(range(len(type_.shape)))[::-1] for type_ in types]
    return _listed(f"dense<{order or ''}> : tensor<{len(order)}xindex>" for order in orders)


class Program:
    def __init__(self, target: str, operands: Sequence[Type]) -> None:
        self.target = target
        self.operands = [Value(f"%in{i}", type_) for i, type_ in enumerate(operands)]
        self._lines: list[str] = []

    def _add(
        self, op: str, operands: Sequence[Value], types: Sequence[Type], rest: str = ""
    ) -> list[Value]:
        name = f"%v{len(self._lines)}"
        names, given = _listed(o.name for o in operands), _listed(o.type for o in operands)
        signature = f"({given}) -> ({_listed(types)})"
        self._lines.append(f'{name}:{len(types)} = "stablehlo.{op}"({names}) {rest} : {signature}')
        return [Value(f"{name}#{i}", type_) for i, type_ in enumerate(types)]

    def call(
        self, operands: Any, types: Any, attributes: Sequence[str], aliases: Any
    ) -> list[Value]:
        pairs = _listed(
            f"#stablehlo.output_operand_alias<output_tuple_indices = {[result] * (len(types) > 1)},"
            f" operand_index = {operand}, operand_tuple_indices = []>"
            for operand, result in aliases
        )
        settings = f"""{{
            call_target_name = {self.target}, api_version = 4 : i32,
            backend_config = {{{_listed(attributes)}}}, output_operand_aliases = [{pairs}],
            operand_layouts = [{_layouts([o.type for o in operands])}],
            result_layouts = [{_layouts(types)}]
        }}"""
        return self._add("custom_call", operands, types, settings)

    def call_as_one(
        self, operands: Any, types: Any, attributes: Sequence[str], aliases: Any, devices: int
    ) -> list[Value]:
        """If the call fails on any device, it fails on all, with the last such one's message."""
        *results, verdict = self.call(operands, [*types, _VERDICT], [*attributes, _RECORD], aliases)
        device = self._add("partition_id", [], [Type([], "ui32")])
        device = self._add("convert", device, [Type([], "i32")])
        device = self._add(
            "broadcast",
            device,
            [_VERDICT],
            f"{{broadcast_sizes = array<i64: {_VERDICT.shape[0]}>}}",
        )
        # A failure's numbers are 256 to 511, so a multiple of 512 decides which is the greatest.
        step = self._add("constant", [], [_VERDICT], f"{{value = dense<512> : {_VERDICT}}}")
        rank = self._add("multiply", device + step, [_VERDICT])
        rank = self._add("multiply", rank + self._add("sign", [verdict], [_VERDICT]), [_VERDICT])
        (ranked,) = self._add("add", [verdict, *rank], [_VERDICT])
        agreed = self.all_reduce(ranked, "maximum", [list(range(devices))])
        return self.call([*results, agreed], types, [_RAISE], [(i, i) for i in range(len(types))])

    def all_reduce(self, value: Value, op: str, groups: list[list[int]]) -> Value:
        one = Type([], value.type.element)
        # Older XLA orders all that share a channel as one step, though one may need another.
        channel = f"#stablehlo.channel_handle<handle = {len(self._lines)}, type = 1>"
        settings = f"""({{
          ^bb0(%left: {one}, %right: {one}):
            %both = stablehlo.{op} %left, %right : {one}
            stablehlo.return %both : {one}
        }}) {{
            replica_groups = dense<{groups}> : {Type([len(groups), len(groups[0])], "i64")},
            channel_handle = {channel}, use_global_device_ids
        }}"""
        return self._add("all_reduce", [value], [value.type], settings)[0]

    def text(self, results: Sequence[Value]) -> str:
        parameters = _listed(f"{o.name}: {o.type}" for o in self.operands)
        names, types = _listed(r.name for r in results), _listed(r.type for r in results)
        lines = [f"func.func @main({parameters}) -> ({types}) {{", *self._lines]
        return "\n".join([*lines, f"return {names} : {types}", "}"])
