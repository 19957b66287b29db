"""A node on Ascend: its verifier and inference, those of Ascend C, and its AI CPU operator."""

import functools
import mmap
import re
import tempfile
from pathlib import Path

import numpy as np
import pytest
from support import rms_norm_project

from hosts.ascend_driver import (
    AICPU,
    ASCEND_C,
    TYPES,
    UNDEFINED,
    VENDOR,
    Driver,
    compile_driver,
    generate,
    sources_of,
)
from hosts.common import describe, flat, signature
from hosts.vendors import OF_VALUES, PROJECTS, Case, agree, compiled, once

# The suite's operators whose kernels no AI CPU can run, with what `gen` says of each.
CANNOT_TAKE = {
    "notation": {
        "awkward": "'table' is a tensor attribute",
        "identity": "'args' is of type any",
        "kinds": "'args' is of type any",
        "lookup": "'table' is a tensor attribute",
    },
    "precision": {"same": "'args' is of type any"},
}
MAP_NORESERVE = 0x4000


def camel(op):
    return op.title().replace("_", "")


@once
def driver(library):
    """A project's prototypes, AI CPU operators and Ascend C host sides."""
    if library not in PROJECTS:  # those of test_ascend_code.py share the notation's build
        return driver("notation")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        cpu, core = folder / "cpu", folder / "core"
        others = [rms_norm_project(folder / "ops"), VENDOR / "project"] * (library == "notation")
        for i, project in enumerate([PROJECTS[library], *others]):
            mode = ["-m", str(min(i, 1))]
            generate(project / "ops.yaml", cpu, "pytorch", AICPU + mode)
            generate(project / "ops.yaml", core, "pytorch", ASCEND_C + mode)
        prototypes = [p for p in sources_of(cpu, "op_proto/*.cc") if p.stem != "opwright_context"]
        unit = [
            *prototypes,
            *sources_of(cpu, "cpukernel/impl/*.cc"),
            VENDOR / "driver.cc",
        ]
        units = [unit, sources_of(core, "op_host/*.cpp")]
        kernels = sources_of(cpu, "cpukernel/impl/*.c")
        job = functools.partial(compile_driver, folder, units, kernels)
        return Driver(compiled(f"ascend_{library}", [cpu, core, VENDOR], job))


def room(dtype, dims):
    """Memory that is not zero, or for a huge bound, that costs nothing until it is written."""
    dims = [max(size, 0) for size in dims]
    size = int(np.prod(dims)) * dtype.itemsize
    if size < 1 << 28:
        return np.full(size, 0x63, np.uint8).view(dtype).reshape(dims)
    flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | MAP_NORESERVE
    return np.frombuffer(mmap.mmap(-1, size, flags), dtype).reshape(dims)


class Node:
    """A call as a plugin would leave it."""

    KINDS = (("int", int), ("float", float), ("bool", bool), ("str", str), ("dtype", np.dtype))

    def __init__(self, case, count=None):
        self.case, self.type = case, camel(case.op["name"])
        self.attrs, self.well_typed = {}, True
        for entry in case.op["attrs"]:
            if case.attrs.get(entry["name"]) is not None and entry["kind"] != "tensor":
                self.add_attribute(entry, case.attrs[entry["name"]])
        for value, entry in zip(case.inputs, case.op["inputs"], strict=True):
            if isinstance(value, list):
                self.attrs[f"__dynamic_input_{entry['name']}_cnt"] = len(value)
        lists = [
            [None] * (count or 1) if e["kind"] == "tensor[]" else None for e in case.op["outputs"]
        ]
        blank = UNDEFINED, []
        self.outputs = [
            [blank] * len(result) if isinstance(result, list) else blank
            for result in case.results or lists + case.written
        ]

    def add_attribute(self, entry, value):
        name, kind = entry["name"], entry["kind"]
        if kind.startswith("float") and not isinstance(value, str):
            self.attrs[f"opw_exact_{name}"] = np.array(value, ">f8").tobytes().hex()
            value = np.float64(value) if kind == "float[]" else float(value)
        self.well_typed &= isinstance(value, dict(self.KINDS).get(kind, object))
        self.attrs[name] = value
        if entry["optional"]:  # for Ascend C
            self.attrs[f"has_{name}"] = True

    def __call__(self, job):
        return driver(self.case.library)(job, self.type, self.case.inputs, self.outputs, self.attrs)

    def compute(self, inferred):
        """Allocates by what inference says, as the graph engine does."""
        rooms = [
            room(TYPES.get(number, np.dtype("f4")), dims)
            for number, dims in zip(inferred["types"], inferred["bounds"], strict=True)
        ]
        inputs = [(UNDEFINED, []) if x is None else x for x in self.case.inputs]
        done = driver(self.case.library)("compute", self.type, inputs, rooms, self.attrs)
        done["values"] = [
            whole.ravel()[: int(np.prod(dims))].reshape(dims)
            for whole, dims in zip(rooms, done["shapes"], strict=True)
        ]
        return done


def check_inference(stage, case, answer, takes_values):
    """`takes_values` says that no shape function could make the case's refusal."""
    if answer["status"]:
        for message in answer["log"].splitlines()[: 1 if stage == "Ascend C" else None]:
            case.refuses_as(stage, message)
    elif not takes_values:
        case.refuses_as(stage, "")
    if case.refusal:
        return
    # A size that the kernel chooses is unknown, and Ascend C runs no shape callback.
    chooses = any("<=" in entry["rule"] for entry in case.op["outputs"])
    called = stage == "Ascend C" and any(entry["shape"] for entry in case.op["outputs"])
    for number, dims, result in zip(
        answer["types"], answer["shapes"], flat(case.results), strict=True
    ):
        wanted = [0] if result is None else list(result.shape)
        if result is not None:
            agree(stage, TYPES[number], result.dtype)
        if chooses and len(dims) == len(wanted):
            dims = [size if size != -1 else known for size, known in zip(dims, wanted, strict=True)]
        agree(stage, wanted if called and dims == [-2] else dims, wanted)


def answer(case, count=None):
    """Holds each stage to the case, and gives what the last of them did."""
    node = Node(case, count)
    inferred = node("infer")
    agree("the verifier", inferred["verifier"], inferred["status"])
    if not node.well_typed:  # the node gets no further
        check_inference("inference", case, inferred, False)
        return inferred
    done = node.compute(inferred)
    unwritten = done["log"].endswith("is not written yet")
    validates = any(callback["name"] == "validate" for callback in case.op["callbacks"])
    takes_values = done["status"] == 2 or OF_VALUES.search(done["log"])
    takes_values = takes_values or (
        validates and not re.search("requires|fit|must be", done["log"])
    )
    check_inference("inference", case, inferred, takes_values)
    core = node("host")
    check_inference("Ascend C", case, core, takes_values)
    if not core["status"]:
        agree("Ascend C's tiling", bool(core["tiler"]), validates)
    if unwritten:
        return inferred
    case.refuses_as("the AI CPU", done["log"])
    if not done["status"]:
        exists = [result is not None for result in flat(case.results)]
        done["results"] = [
            value for value, kept in zip(done["values"], exists, strict=True) if kept
        ]
        case.describes("the AI CPU", [(result.dtype, result.shape) for result in done["results"]])
    return done


class Host:
    def __init__(self, library):
        self.library = library

    def __call__(self, name, /, *inputs, _results=None, **attrs):
        op = signature(self.library, name)
        if all(entry["kind"] != "any" for entry in op["inputs"] + op["outputs"]):
            done = answer(Case.run(self.library, name, inputs, attrs), _results)
            if done["status"]:
                raise RuntimeError(done["log"])
            if "results" in done:
                return done["results"]
        why = CANNOT_TAKE[describe(self.library)["library"]].get(name)
        if not why:
            pytest.fail(f"the kernel of {name} is not wrapped; mend that, or add it to CANNOT_TAKE")
        pytest.skip(f"gen says: {why}")
