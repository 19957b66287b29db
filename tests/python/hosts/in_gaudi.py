"""Gaudi's glue, on the stand-in bridge. An AI CPU operator plays the TPC kernel."""

import functools
import re

import numpy as np
import pytest
import torch

from hosts import gaudi_glue, in_ascend, in_torch
from hosts.common import describe, flat
from hosts.vendors import OF_VALUES, Case, agree, each

LIST = "is a list of tensors"
# The suite's operators that Gaudi cannot take, with what `gen` says of each.
CANNOT_TAKE = {
    "notation": {
        "awkward": "'table' is of type tensor",
        "concat": f"'xs' {LIST}",
        "concat_grad": f"'xs' {LIST}",
        "cut": "'pieces' has a shape that depends on values",
        "identity": f"'args' {LIST}",
        "kinds": f"'args' {LIST}",
        "lookup": "'table' is of type tensor",
        "positives": "'index' has a shape that depends on values",
        "row_sums": f"'xs' {LIST}",
        "step": f"'params' {LIST}",
        "split": f"'ys' {LIST}",
        "split_grad": f"'d_ys' {LIST}",
        "total": f"'xs' {LIST}",
        "vector_bytes": "its first argument must be a tensor",
    },
    "precision": {"same": f"'args' {LIST}", "step": f"'updates' {LIST}"},
}
# What a parameter struct has no room for. Only the Meta kernel answers such a call.
NO_ROOM = re.compile(r"attribute \w+ (does not fit in 32 bits|has more than \d+ (items|bytes))")
take, give = in_torch.Host.take, in_torch.Host.give


def described(tensors):
    return [(tensor.dtype, tensor.shape) for tensor in flat(tensors)]


class Kernel:
    """Gives the glue what the AI CPU made of the call at hand."""

    done = None

    def __init__(self, variant):
        self.variant = variant

    def __call__(self, *arguments):
        done, done["launched"] = self.done, True
        if done["status"] and not OF_VALUES.search(done["log"]):
            raise RuntimeError(done["log"])
        results = [take(value) for value in done["values"]]
        on_meta = [a.to("meta") if torch.is_tensor(a) else a for a in arguments]
        done["described"] = [(described(self.variant(*on_meta)), described(results))]
        try:
            on_hpu = self.variant._op_dk(torch._C.DispatchKey.HPU, *arguments)
            done["described"].append((described(on_hpu), described(results)))
        except RuntimeError as error:
            if not NO_ROOM.search(str(error)):
                raise
        return results[0] if len(results) == 1 else tuple(results)


@functools.cache
def operators(library):
    torch.ops.load_library(gaudi_glue.library())
    for name in torch._C._dispatch_get_all_op_names():
        if name.startswith(f"custom_op::{library}_gaudi_"):
            variant = getattr(torch.ops.custom_op, name.partition("::")[2]).default
            torch.library.impl(name, "CPU", Kernel(variant))
    return getattr(torch.ops, f"{library}_gaudi")


class Host:
    def __init__(self, library):
        self.library = library

    def __call__(self, name, /, *inputs, _results=None, **attrs):
        project = describe(self.library)["library"]
        if name in CANNOT_TAKE[project]:
            pytest.skip(f"gen says: {CANNOT_TAKE[project][name]}")
        if not hasattr(operators(project), name):
            pytest.fail(f"gen refuses {name}; mend that, or add it to CANNOT_TAKE")
        case = Case.run(self.library, name, inputs, attrs)
        node = in_ascend.Node(case)
        done = Kernel.done = node.compute(node("infer"))
        given = [each(value, take) for value in case.inputs]
        try:
            made = getattr(operators(project), name)(*given, **self.keywords(case))
        except RuntimeError as error:
            message = str(error).splitlines()[0].removeprefix(f"{project}_gaudi::")
            if "Declaration:" not in str(error) or not case.refusal:  # PyTorch's own check
                case.refuses_as("the glue", message)
            agree("launching the kernel", "launched" in done, done["status"] == 2)
            raise
        case.refuses_as("the glue", "")
        for got, wanted in done["described"]:
            agree("the bridge", got, wanted)
        written = [x for x, entry in zip(given, case.op["inputs"], strict=True) if entry["mut"]]
        results = [give(result) for result in flat(made) + written if result is not None]
        case.describes("the glue", [(result.dtype, result.shape) for result in results])
        return results

    @staticmethod
    def keywords(case):
        arguments = getattr(operators(case.library), case.op["name"]).default._schema.arguments
        return {
            argument.name: take(np.empty(0, value)).dtype if isinstance(value, np.dtype) else value
            for argument, entry in zip(arguments[len(case.inputs) :], case.op["attrs"], strict=True)
            if (value := case.attrs.get(entry["name"])) is not None
        }
