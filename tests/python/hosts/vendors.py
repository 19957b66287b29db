"""What the drivers of the vendors' generated code share.

They hold every call to what a built library makes of it: the same shapes and types, or the same
refusal, word for word. A difference is a `pytest.fail`, which no `pytest.raises` can take for the
refusal that a test expects.
"""

import dataclasses
import fcntl
import functools
import hashlib
import re

import numpy as np
import pytest
from support import ROOT

import opwright.numpy
from hosts.common import describe, flat, signature

# The conformance suite's projects.
PROJECTS = {name: ROOT / "tests/projects" / name for name in ("notation", "precision")}
# A refusal that takes an operand's values, and not just its shape.
OF_VALUES = re.compile(
    r", but must be in |must be ascending|but values with the sum| but must sum to "
)


def once(function):
    """Keeps a failure too, so that not every test waits for the compiler to repeat it."""

    @functools.cache
    def outcome(*arguments):
        try:
            return function(*arguments), None
        except AssertionError as error:
            return None, error

    def kept(*arguments):
        result, error = outcome(*arguments)
        if error:
            pytest.fail(str(error)[:4000])
        return result

    return kept


def compiled(name, sources, compile_):
    """A library that is compiled once for all processes, and again when `sources` change."""
    digest = hashlib.sha256()
    for folder in sources:
        for path in sorted(path for path in folder.rglob("*") if path.is_file()):
            digest.update(bytes(path.relative_to(folder)) + path.read_bytes())
    library = ROOT / f"build/vendors/{name}-{digest.hexdigest()[:16]}.so"
    library.parent.mkdir(parents=True, exist_ok=True)
    with open(library.with_name(f"{name}.lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not library.exists():
            for older in library.parent.glob(f"{name}-*"):
                older.unlink()
            compile_(library.with_suffix(".part"))
            library.with_suffix(".part").rename(library)
    return library


def each(value, function):
    if isinstance(value, list | tuple):
        return [function(item) for item in value]
    return None if value is None else function(value)


def agree(stage, got, wanted):
    if got != wanted:
        pytest.fail(f"{stage} gives\n  {got}\nbut a built library gives\n  {wanted}")


@dataclasses.dataclass
class Case:
    """One call, and what a built library makes of it."""

    library: str
    op: dict
    inputs: list  # one for each that is declared
    attrs: dict
    results: list | None = None  # one for each output, and then for each `mut` input
    refusal: Exception | None = None

    @classmethod
    def run(cls, library, name, inputs, attrs):
        op = signature(library, name)
        inputs = [each(value, lambda x: np.asarray(x, order="C")) for value in inputs]
        case = cls(
            describe(library)["library"],
            op,
            inputs + [None] * (len(op["inputs"]) - len(inputs)),
            attrs,
        )
        declared = list(zip(case.inputs, op["inputs"], strict=True))
        given = [each(value, np.array) if entry["mut"] else value for value, entry in declared]
        try:
            made = getattr(opwright.numpy.load(library), name)(*given, **attrs)
        except (opwright.Error, TypeError) as error:
            case.refusal = error
            return case
        case.results = [made] if len(op["outputs"]) == 1 else list(made or ())
        case.results += [x for x, entry in zip(given, op["inputs"], strict=True) if entry["mut"]]
        return case

    @property
    def written(self):
        pairs = zip(self.inputs, self.op["inputs"], strict=True)
        return [value for value, entry in pairs if entry["mut"]]

    def refuses_as(self, stage, message):
        """Python itself words a TypeError, so any refusal will do for that."""
        if not (message and isinstance(self.refusal, TypeError)):
            agree(stage, message, str(self.refusal or ""))

    def describes(self, stage, tensors):
        """`tensors` has the type and the shape of each result that exists."""
        agree(stage, tensors, [(r.dtype, r.shape) for r in flat(self.results) if r is not None])
