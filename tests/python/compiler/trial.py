"""Tries the compiler on random kernels, and prints a count of what became of them.

    python tests/python/compiler/trial.py 0 5000

Vector code must agree with the C compiler's own for the same text, in any slicing, and each
derivative with finite differences. A batch of kernels is one file for each type, and the batches
take the levels and the compilers in turn.
"""

import argparse
import collections
import ctypes
import itertools
import json
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
import traceback
from pathlib import Path

import ml_dtypes
import numpy as np
from idioms import HELPERS, IDIOMS, Idiom
from random_kernels import Kernel

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[2]
TYPES = {"f64": np.float64, "f32": np.float32, "f16": np.float16, "bf16": ml_dtypes.bfloat16}
SHAPES = {"x": "RN", "w": "N", "z": "NN", "b": "R", "y": "RN", "s": "R", "h": "R", "u": "N"}
PREAMBLE = """
#include <opwright/kernel.h>
#include <opwright/generated.h>
#undef OPW_KERNEL
#define OPW_KERNEL(name) opw_status SYMBOL(const ARGUMENTS *restrict a, const opw_context *ctx)
"""


class WrongError(Exception):
    pass


def levels():
    if platform.machine() != "x86_64":
        return [[]]
    has = Path("/proc/cpuinfo").read_text()
    needs = {"x86-64-v4": "avx512vl", "x86-64-v3": "avx2", "x86-64": "sse2"}
    return [[f"-march={level}"] for level, flag in needs.items() if flag in has]


def operators(op):
    """An operator, and all that were derived from it."""
    yield op
    for derived in op["derived"]:
        if "error" not in derived:
            yield from operators(derived)


def translate(kernels, folder):
    if not kernels:
        return []
    (folder / "kernels").mkdir(parents=True, exist_ok=True)
    definitions = "".join(kernel.definition() for kernel in kernels)
    (folder / "ops.yaml").write_text(f"library: random\nops:\n{definitions}")
    for kernel in kernels:
        (folder / f"kernels/{kernel.name}.c").write_text(kernel.helpers + kernel.text)
    done = subprocess.run(
        [ROOT / "build/dev/tests/c/compile_plain"], cwd=folder, capture_output=True, text=True
    )
    ops = [json.loads(line) for line in done.stdout.splitlines()]
    if done.returncode and len(ops) < len(kernels):
        print(f"{kernels[len(ops)].name}: the compiler ends with {done.returncode} {done.stderr}")
        return [*ops, None, *translate(kernels[len(ops) + 1 :], folder)]
    assert not done.returncode, done.stderr
    return ops


def fields_of(op):
    return "".join(
        f"{kind or 'int64_t '}{field or f'reserved{i}'}{f'[{length}]' * bool(length)};"
        for i, (kind, field, length) in enumerate(op["fields"])
    )


def copies_of(op, type_name):
    """A kernel as it was written, and its vector code under the same warnings as in a build."""
    name, body = op["name"], op["variants"][type_name]["body"]
    text = f"typedef struct {{{fields_of(op)}}} {name}_args;\n#define ARGUMENTS {name}_args\n"
    text += f"#define SYMBOL {name}_written\n"
    text += op["text"][op["text"].index("OPW_KERNEL") :]
    text += "#undef SYMBOL\n"
    if body:
        template = (ROOT / "src/build/templates/vectors.c.in").read_text()
        wrapped = re.search(r"#pragma GCC diagnostic push.*diagnostic pop\n", template, re.S)[0]
        text += f"#define SYMBOL {name}_vectors\n{wrapped.replace('@body@', body)}#undef SYMBOL\n"
    return text + "#undef ARGUMENTS\n"


def compile_batch(ops, type_name, folder, command):
    text = PREAMBLE + f"OPW_TYPE_VARIABLE(T, opw_{type_name});\n" + HELPERS
    for op in ops:
        for part in operators(op):
            text += f'#line 1 "{part["name"]}"\n' + copies_of(part, type_name)
    (folder / f"{type_name}.c").write_text(text)
    flags = ["-std=gnu11", "-Wall", "-fwrapv", "-fno-math-errno", "-ffp-contract=off"]
    flags += ["-pipe", "-fPIC", "-shared"]
    library = folder / f"{type_name}.so"
    sources = [folder / f"{type_name}.c", HERE / "runtime.c", "-lm", "-o", library]
    done = subprocess.run(
        [*command, *flags, "-isystem", ROOT / "include", *sources], capture_output=True, text=True
    )
    written = {op["name"]: op["text"][op["text"].index("OPW_KERNEL") :].count("\n") for op in ops}
    faults = {}
    for name, line, said in re.findall(
        r"^(k\w+):(\d+):\d+: ((?:warning|error).*)", done.stderr, re.M
    ):
        if "error" in said[:5] or int(line) > written.get(name, -4) + 4:
            faults.setdefault(re.sub("(_grad|_tangent)+$", "", name), f"{name}:{line}: {said}")
    assert faults or not done.returncode, done.stderr[-3000:]
    return (None if done.returncode else library), faults


class Library:
    def __init__(self, path, type_name):
        self.c, self.type_name = ctypes.CDLL(str(path)), type_name
        self.dtype = np.dtype(TYPES[type_name])
        self.c.room.restype = ctypes.c_void_p
        self.c.room.argtypes = [ctypes.c_int, ctypes.c_size_t, ctypes.c_int]
        self.c.run.argtypes = [*[ctypes.c_void_p] * 2, *[ctypes.c_int64] * 2, ctypes.c_int]
        self.message = (ctypes.c_char * 200).in_dll(self.c, "message")
        self.inexact = ctypes.c_int.in_dll(self.c, "inexact")

    def place(self, number, values, at_end):
        address = self.c.room(number, values.nbytes, at_end)
        memory = (ctypes.c_char * values.nbytes).from_address(address)
        placed = np.frombuffer(memory, values.dtype).reshape(values.shape)
        placed[...] = values
        return address, placed

    def blank(self, name, summed, given):
        shape = [given[axis] for axis in SHAPES[name[-1]]]
        if name == "h":
            return np.full(shape, -77, np.int32)
        if summed:
            return np.zeros(shape, np.float64 if self.type_name == "f64" else np.float32)
        return np.full(shape, np.nan, self.dtype)

    def run(self, op, vectors, arguments, begin, end, at_end):
        """Gives the message of a failure."""
        vectors = vectors and op["variants"][self.type_name]["body"]
        kernel = getattr(self.c, op["name"] + ("_vectors" if vectors else "_written"))
        return self.c.run(kernel, arguments, begin, end, at_end) and self.message.value.decode()

    def call(self, op, given, vectors=True, cuts=(), in_place=False):
        """Gives the outputs as doubles, or the message of a failure."""
        slots, outputs, at_end = [], {}, given["at_end"]
        strided = any(name == "x_stride" for _, name, _ in op["fields"])
        for number, (_, name, _) in enumerate(op["fields"]):
            value = given.get(name, 0)
            if name in op["outputs"]:
                absent = name[-1] == "b" and given["b"] is None
                value = None if absent else self.blank(name, op["outputs"][name], given)
            elif isinstance(value, np.ndarray) and value.dtype == np.float64:
                value = value.astype(self.dtype)
            if name == "x" and strided:
                value = np.ascontiguousarray(value.T) if at_end else value
            if name == "x_stride":
                slots += [1, given["R"]] if at_end else [given["N"], 1]
                continue
            if isinstance(value, np.ndarray):
                if not (name == "y" and in_place):
                    value, placed = self.place(number, value, at_end)
                if name == "x":
                    x = value, placed
                if name == "y" and in_place:
                    value, placed = x
                if name in op["outputs"]:
                    outputs[name] = placed
            slots.append(int(np.float64(value).view(np.int64)) if name == "alpha" else value or 0)
        arguments = (ctypes.c_int64 * len(slots))(*slots)
        edges = [0, *cuts, given["R"]] if op["sliced"] else [0, 1]
        sums = {name: -0.0 for name in outputs if op["outputs"][name]}
        for begin, end in itertools.pairwise(edges):
            if begin < end and (failure := self.run(op, vectors, arguments, begin, end, at_end)):
                return failure
            for name in sums:
                sums[name] = sums[name] + outputs[name].astype(np.float64)
                outputs[name][...] = 0
        return {name: values.astype(np.float64) for name, values in outputs.items()} | sums


def draw(rng, op, exact, sizes=None):
    """Exact data is quarters, with many ties, and at times with special values."""
    rows, length = [(2, 70), (19, 7), (5, 37), (3, 19), (18, 2), (2, 1)][rng.integers(6)]
    length += int(rng.integers(4)) * (length > 1)
    rows, length = sizes or (rows, length)
    given = {
        "R": rows,
        "N": length,
        "k": int(rng.choice([0, 1, 2, 3, 7, 8, 15, 16, 33, 100])),
        "mode": int(rng.integers(4)),
        "alpha": 0.75,
        "at": rng.integers(length, size=(rows, length), dtype=np.int32),
        "n": rng.integers(length + 1, size=rows),
        "q": (rng.integers(256, size=(rows, length)) * (rng.random((rows, length)) > 0.1)).astype(
            "u1"
        ),
        "at_end": int(rng.integers(2)),
    }
    specials = [[], [0.0, -0.0] * 9, [np.nan, -0.0], [np.inf, -np.inf, np.nan]][rng.integers(4)]
    absent = rng.random() < 0.4
    for _, name, _ in op["fields"]:
        if not name or name[-1] not in "xwzbysu" or name in op["outputs"] or "has_" in name:
            continue
        shape = [given[axis] for axis in SHAPES[name[-1]]]
        values = rng.integers(-6, 7, shape) / 4 if exact else rng.uniform(-1.5, 1.5, shape)
        if exact and specials:
            share = 0.04 * len(specials) if len(specials) > 3 else 1 / length
            values = np.where(rng.random(shape) < share, rng.choice(specials, shape), values)
        if exact and len(specials) > 3:  # so that a maximum chooses between the two zeros
            values = np.where(values > 0, -values, values)
        if exact and length == 1 and name == "x":
            values[0] = np.nan
        given[name] = None if absent and name[-1] == "b" else values
    return given


def reals_in(given):
    return [name for name, value in given.items() if getattr(value, "dtype", 0) == np.float64]


def same_bits(first, second):
    equal = (first == second) & (np.signbit(first) == np.signbit(second))
    return bool(np.all(equal | (np.isnan(first) & np.isnan(second))))


def expect_same(what, got, wanted, leave_out=()):
    if isinstance(got, str) or isinstance(wanted, str):
        if got != wanted:
            raise WrongError(f"{what}: {str(got)[:80]} in place of {str(wanted)[:80]}")
        return
    for name in wanted:
        if name not in leave_out and not same_bits(got[name], wanted[name]):
            raise WrongError(f"{what}: {name} differs")


def is_tame(results):
    return not isinstance(results, str) and all(
        np.all(np.abs(values) < 1e4) for name, values in results.items() if name != "h"
    )


def is_close(library, op, given, in_place):
    """Within what a slight change of the inputs does. None if that says nothing."""
    wanted = library.call(op, given, False, in_place=in_place)
    got = library.call(op, given, in_place=in_place)
    if not is_tame(wanted):
        return None
    slight = float(ml_dtypes.finfo(library.dtype).eps)
    nudged = given | {name: given[name] * (1 + 4 * slight) for name in reals_in(given)}
    nearby = library.call(op, nudged, False, in_place=in_place)
    return not isinstance(got, str) and all(
        np.abs(got[name] - values).max()
        <= 20 * np.abs(nearby[name] - values).max()
        + (name != "h") * min(2000 * slight, 0.03) * (1 + np.abs(values).max())
        for name, values in wanted.items()
    )


def check_vectors(library, kernel, op, rng, counts):
    is_users = op["name"] == kernel.name
    what = f"{op['name']} in {library.type_name}"
    summed = [name for name, is_sum in op["outputs"].items() if is_sum]
    for attempt in range(6 if is_users else 2):
        strict = is_users and kernel.strict
        given = draw(rng, op, exact=attempt > 0)
        in_place = is_users and kernel.in_place and attempt % 2
        wanted = library.call(op, given, False, in_place=in_place)
        exact = strict or not (library.inexact.value or kernel.libm)
        got = library.call(op, given, in_place=in_place)
        if (exact and is_users) or isinstance(wanted, str):
            expect_same(f"{what}, against the C", got, wanted)
            counts["exact comparisons"] += 1
        if attempt < 2:
            cuts = sorted(rng.integers(given["R"] + 1, size=2).tolist())
            sliced = library.call(op, given, cuts=cuts, in_place=in_place)
            expect_same(f"{what}, in slices", sliced, got, summed)
    # Rounding may tip a comparison once, but hardly twice.
    verdicts = [is_close(library, op, draw(rng, op, False), False) for _ in range(2)]
    if False in verdicts:
        verdicts += [is_close(library, op, draw(rng, op, False), False) for _ in range(8)]
    if verdicts.count(False) > (1 if library.dtype.itemsize > 2 else 5):
        raise WrongError(f"{what} is far from the C")


def slope_is_right(library, op, derived, is_grad, rng):
    """Along a random direction in each input. None if the differences cannot be trusted."""
    given = draw(rng, op, exact=False)
    results = library.call(op, given, False)
    if not is_tame(results):
        return None
    prefix, inputs = derived["prefix"], reals_in(given)
    weights = {name: rng.uniform(-1, 1, v.shape) for name, v in results.items() if name != "h"}
    ways = {name: rng.uniform(-1, 1, given[name].shape) for name in inputs}
    cuts = [int(rng.integers(given["R"] + 1))]
    taken = {prefix + name: value for name, value in (weights if is_grad else ways).items()}
    made = library.call(derived, given | taken, cuts=cuts)
    if isinstance(made, str):
        raise WrongError(f"{derived['name']} fails: {made}")

    def difference(names, step):
        ends = [
            library.call(op, given | {n: given[n] + sign * step * ways[n] for n in names}, False)
            for sign in (1, -1)
        ]
        return sum(np.sum((ends[0][n] - ends[1][n]) * weights[n]) for n in weights) / (2 * step)

    for names in [[name] for name in inputs] if is_grad else [inputs]:
        paired = {names[0]: ways[names[0]]} if is_grad else weights
        got = sum(np.sum(made[prefix + name] * value) for name, value in paired.items())
        wanted = difference(names, 1e-6)
        allowed = 1e-5 * (1 + abs(wanted)) + 1e-8 * sum(np.abs(results[n]).sum() for n in weights)
        if not abs(got - wanted) <= allowed:
            return False if abs(difference(names, 3e-7) - wanted) <= allowed else None
    return True


def check_derivatives(library, op, rng, counts):
    for link, derived in enumerate(op["derived"]):
        if "error" in derived:
            if not re.match(r"kernels/\w+\.c:\d+: \w", derived["error"]):
                raise WrongError(f"an error names no line: {derived['error']}")
            counts["not derived: " + derived["error"].split(": ", 1)[1][:60]] += 1
            continue
        verdicts = [slope_is_right(library, op, derived, link == 0, rng) for _ in range(3)]
        if False in verdicts:
            verdicts += [slope_is_right(library, op, derived, link == 0, rng) for _ in range(9)]
        if verdicts.count(False) > 1:
            raise WrongError(f"{derived['name']} disagrees with finite differences")
        again = op["name"].endswith(("_grad", "_tangent"))
        order = "second derivatives" if again else ["gradients", "tangents"][link]
        counts[order if True in verdicts else f"{order} too wild to check"] += 1


def check(kernel, op, libraries):
    counts = collections.Counter(kernels=1, asked_for_gradients=bool(kernel.grad))
    rng = np.random.default_rng(kernel.seed)
    counts["vectorised"] += bool(op["variants"]["f64"]["body"])
    for part in operators(op):
        for type_name, variant in part["variants"].items():
            if variant["refusal"]:
                raise WrongError(f"it is not plain: {variant['refusal']}")
            if variant["body"] and type_name in libraries:
                check_vectors(libraries[type_name], kernel, part, rng, counts)
        check_derivatives(libraries["f64"], part, rng, counts)
    return counts


def check_apart(pairs, paths, load=Library, check=check):
    """In another process, which a kernel may end. Gives the counts."""
    counts = collections.Counter()
    while pairs:
        reading, writing = os.pipe()
        if not (child := os.fork()):
            libraries = {name: load(path, name) for name, path in paths.items()}
            for kernel, op in pairs:
                try:
                    with np.errstate(all="ignore"):
                        found = check(kernel, op, libraries)
                except Exception as error:
                    said = error if isinstance(error, WrongError) else traceback.format_exc()
                    print(f"{kernel.name}: {said}", flush=True)
                    found = {"wrong": 1}
                os.write(writing, json.dumps(found).encode() + b"\n")
            os._exit(0)
        os.close(writing)
        with open(reading) as lines:
            done = [json.loads(line) for line in lines]
        status = os.waitpid(child, 0)[1]
        for found in done:
            counts.update(found)
        if status:
            print(f"{pairs[len(done)][0].name}: it ends with signal {status & 127}", flush=True)
            counts["wrong"] += 1
        pairs = pairs[len(done) + 1 :]
    return counts


def try_batch(kernels, command, folder):
    pairs = [pair for pair in zip(kernels, translate(kernels, folder), strict=True) if pair[1]]
    paths = {}
    for type_name in TYPES:
        while ops := [op for _, op in pairs if type_name in op["variants"]]:
            paths[type_name], faults = compile_batch(ops, type_name, folder, command)
            for name, fault in faults.items():
                print(f"{name}: {fault}", flush=True)
            pairs = [pair for pair in pairs if pair[0].name not in faults]
            if paths[type_name]:
                break
    return check_apart(pairs, paths) + collections.Counter(wrong=len(kernels) - len(pairs))


def command_for(number):
    """Most batches are neither optimised nor inlined, since that would take most of the time."""
    level = levels()[number % len(levels())]
    compiler = "clang" if number % 4 == 3 and shutil.which("clang") else "cc"
    return [compiler, *level, *(["-O1"] if number % 25 == 2 else ["-O0", "-Dalways_inline=unused"])]


def batches(options):
    if options.idioms:
        yield [Idiom(name) for name in IDIOMS], ["cc", *levels()[0], "-O1"]
    for first in range(options.first, options.end, options.batch):
        seeds = range(first, min(first + options.batch, options.end))
        yield [Kernel(seed) for seed in seeds], command_for(first // options.batch)


def main(description=__doc__, try_batch=try_batch):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("first", type=int, nargs="?", default=0, help="the first seed")
    parser.add_argument("end", type=int, nargs="?", default=0, help="one past the last")
    parser.add_argument("--batch", type=int, default=100, help="how many kernels go in one file")
    parser.add_argument("--idioms", action="store_true", help="try those of idioms.py")
    parser.add_argument("--keep", type=Path, help="leave the last batch's sources in this folder")
    options = parser.parse_args()
    counts = collections.Counter()
    for kernels, command in batches(options):
        with tempfile.TemporaryDirectory() as folder:
            counts += try_batch(kernels, command, options.keep or Path(folder))
        print(f"up to {kernels[-1].name}: {counts['wrong']} wrong", file=sys.stderr, flush=True)
    print(json.dumps(counts, indent=2, sort_keys=True))
    return bool(counts["wrong"])


if __name__ == "__main__":
    sys.exit(main())
