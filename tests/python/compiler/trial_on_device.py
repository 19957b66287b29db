"""Tries the CUDA that the compiler writes for random kernels and their derivatives.

    python tests/python/compiler/trial_on_device.py 0 500 --batch 20

On the test device, with teams of any size, it must have no race and agree with the C compiler's
code for the same text. When it is asked to repeat itself, no order of threads may change a bit.
With TRIAL_NVCC set to a real nvcc, that must compile it too.
"""

import collections
import contextlib
import ctypes
import os
import re
import subprocess
import sys
import tempfile

import numpy as np
import trial
from trial import HERE, ROOT, WrongError

DEVICE = ROOT / "build/device"
PREAMBLE = """
extern int team_size, most_teams;
#define OPW_TEAM_SIZE team_size
#define OPW_MOST_TEAMS most_teams
#include <opwright/kernel.h>
#include <opwright/team.cuh>
#undef OPW_KERNEL
#define OPW_KERNEL(name) extern "C" opw_status name(const opw_args *a, const opw_context *ctx)
"""
# The compiler's own choice, part of a warp, a warp, and several.
TEAM_SIZES = [(0,), (1, 2, 4, 8, 16), (32,), (64, 64, 64, 128, 128, 512, 1024)]
ALIGNED = [(2, 80), (5, 32), (18, 16), (3, 48)]
ASSERTED = "device-side assert triggered"

Way = collections.namedtuple("Way", "team_size most_teams must_repeat order sizes shifts")


def compile_for_device(ops, type_name, folder):
    """Gives the library, or else what is wrong with each kernel."""
    text = PREAMBLE + f"OPW_TYPE_VARIABLE(T, opw_{type_name});\n"
    for part in (part for op in ops for part in trial.operators(op)):
        if cuda := part["variants"][type_name]["cuda"]:
            text += (
                f"namespace of_{part['name']} {{\nstruct opw_args {{{trial.fields_of(part)}}};\n"
            )
            text += f"{cuda}}}\n"
    source = folder / f"{type_name}.cu"
    source.write_text(text)
    flags = ["-std=c++17", "-w", "-Xcompiler=-fPIC", f"-I{ROOT}/include", "-c", source, "-o"]
    compiled, library = source.with_suffix(".o"), folder / f"{type_name}-device.so"
    commands = [[DEVICE / "bin/nvcc", "-O0", "-g1", *flags, compiled]]
    if real := os.environ.get("TRIAL_NVCC"):
        commands.append([real, "-arch=sm_80", *flags, folder / "real.o"])
    for command in commands:
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            return None, faults_in(done.stderr, text)
    runtime = [f"-I{DEVICE}/include", f"-I{ROOT}/include", HERE / "device_runtime.cpp"]
    link = ["-shared", "-fPIC", compiled, DEVICE / "lib/libcudart_static.so", "-Wl,-z,defs"]
    subprocess.run(["c++", *runtime, *link, "-o", library], check=True)
    return library, {}


def faults_in(log, text):
    lines, faults = text.splitlines(), {}
    for line, said in re.findall(r"\.cu[:(](\d+)[:)\d]* +((?:error|required from here).*)", log):
        name = re.findall(r"^namespace of_(\w+)", "\n".join(lines[: int(line)]), re.M)[-1]
        faults.setdefault(re.sub("(_grad|_tangent)+$", "", name), f"{name}, line {line}: {said}")
    assert faults, log[-3000:]
    return faults


@contextlib.contextmanager
def printing_to(file):
    kept = [os.dup(1), os.dup(2)]
    for number in (1, 2):
        os.dup2(file.fileno(), number)
    try:
        yield
    finally:
        for number, copy in enumerate(kept, 1):
            os.dup2(copy, number)
            os.close(copy)


class OnDevice(trial.Library):
    """Runs on the device, in its `way`, what the other would run as vector code."""

    def __init__(self, paths, type_name):
        super().__init__(paths[0], type_name)
        self.written, self.way = trial.Library(paths[0], type_name), None
        self.device = ctypes.CDLL(str(paths[1]))
        self.device.place.restype = ctypes.c_void_p
        self.device.place.argtypes = [ctypes.c_void_p, *[ctypes.c_int64] * 3]
        self.device.run.argtypes = [ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int64]
        self.device.cudaGetErrorString.restype = ctypes.c_char_p

    def place(self, number, values, at_end):
        _, placed = super().place(number, values, at_end)
        shift = placed.itemsize * (self.way.shifts >> number & 1)
        return self.device.place(placed.ctypes.data, placed.nbytes, placed.size, shift), placed

    def run(self, op, vectors, arguments, begin, end, at_end):
        for name in ("team_size", "most_teams", "must_repeat"):
            ctypes.c_int.in_dll(self.device, name).value = getattr(self.way, name)
        ctypes.c_int64.in_dll(self.device, "test_device_order").value = self.way.order
        with tempfile.TemporaryFile("w+") as log:
            with printing_to(log):
                status = self.device.run(self.device[op["name"]], arguments, end)
            log.seek(0)
            printed = log.read()
        if status >= 0:
            message = (ctypes.c_char * 200).in_dll(self.device, "message").value.decode()
            return status and (message or f"status {status}")
        error = self.device.cudaGetErrorString(-status).decode()
        if error != ASSERTED:
            raise WrongError(f"{op['name']} in {self.type_name}, {self.way}: {error}: {printed}")
        return f"{ASSERTED}: {printed}"

    def call(self, op, given, vectors=True, **options):
        call = super().call if vectors else self.written.call
        return call(op, given, vectors, **options)


def draw_way(rng, team_sizes, aligned):
    """Aligned rows may yet have an operand that starts one element on."""
    return Way(
        team_size=int(rng.choice(team_sizes)),
        most_teams=int(rng.choice([0, 0, 1, 2, 3])) if team_sizes[0] else 0,
        must_repeat=int(rng.integers(2)),
        order=int(rng.integers(1000)),
        sizes=ALIGNED[rng.integers(len(ALIGNED))] if aligned else None,
        shifts=1 << int(rng.integers(12)) if rng.random() < 0.3 else 0,
    )


def expect_same_failure(what, got, wanted):
    """On the device, any item that fails may be the first."""
    if not (isinstance(got, str) and isinstance(wanted, str) and got.startswith(ASSERTED)):
        trial.expect_same(what, got, wanted)
    elif not re.search(re.sub(r"\d+", r"\\d+", re.escape(wanted)), got):
        raise WrongError(f"{what}: {got!r} does not say {wanted!r}")


def check_exactly(library, kernel, op, rng, what):
    """Gives whether there was anything to compare."""
    is_users = op["name"] == kernel.name
    strict, in_place = is_users and kernel.strict, is_users and kernel.in_place and rng.integers(2)
    given = trial.draw(rng, op, not strict or rng.random() < 0.7, library.way.sizes)
    wanted = library.call(op, given, False, in_place=in_place)
    if wanted == "out of memory":  # the rooms of runtime.c are small
        return False
    exact = strict or not (library.inexact.value or kernel.libm)
    got = library.call(op, given, in_place=in_place)
    if isinstance(got, str) or isinstance(wanted, str):
        expect_same_failure(what, got, wanted)
        return True
    if exact and not is_users:  # a derivative's zeros may have either sign
        got, wanted = ({name: v + 0.0 for name, v in side.items()} for side in (got, wanted))
    if exact:
        trial.expect_same(f"{what}, against the C", got, wanted)
    return exact


def check_closely(library, op, rng, what):
    """Rounding may tip a comparison once, but hardly twice."""

    def verdict():
        return trial.is_close(library, op, trial.draw(rng, op, False, library.way.sizes), False)

    first = verdict()
    allowed = 0 if library.dtype.itemsize > 2 else 4
    if first is False and [verdict() for _ in range(8)].count(False) > allowed:
        raise WrongError(f"{what} is far from the C")
    return first is not None


def check_repeats(library, op, rng, what):
    given, results = trial.draw(rng, op, False, library.way.sizes), []
    for order in (0, library.way.order + 1):
        library.way = library.way._replace(must_repeat=1, order=order)
        results.append(library.call(op, given))
    if not any(isinstance(result, str) for result in results):
        trial.expect_same(f"{what}, in another order", *results)


def check_teams(library, kernel, op, rng, counts):
    first = int(rng.integers(2))
    for turn, team_sizes in enumerate(TEAM_SIZES, first):
        for check, aligned in enumerate([turn % 2, not turn % 2]):
            library.way = draw_way(rng, team_sizes, aligned)
            what = f"{op['name']} in {library.type_name}, {library.way}"
            if check:
                counts["close comparisons"] += check_closely(library, op, rng, what)
            else:
                counts["exact comparisons"] += check_exactly(library, kernel, op, rng, what)
        if turn % 2:
            check_repeats(library, op, rng, what)


def check_passes(library, kernel, op, rng, counts):
    """Blocks that meet between launches, on rows that reach the second of them in f64."""
    for length in [1104] * (library.type_name == "f64") + [int(rng.integers(64, 68))]:
        way = draw_way(rng, (1024, 2048), False)
        library.way = way._replace(most_teams=0, sizes=(2, length))
        what = f"{op['name']} in {library.type_name}, {library.way}"
        exact = check_exactly(library, kernel, op, rng, what)
        counts["comparisons in passes"] += exact or check_closely(library, op, rng, what)
    check_repeats(library, op, rng, what)


def check(kernel, op, libraries):
    counts = collections.Counter(kernels=1)
    rng = np.random.default_rng(kernel.seed)
    for part in trial.operators(op):
        for type_name, variant in part["variants"].items():
            if not variant["cuda"]:
                counts["refused: " + variant["cuda_refusal"].split(": ", 1)[-1][:60]] += 1
            elif type_name in libraries:
                check_teams(libraries[type_name], kernel, part, rng, counts)
                if "allow_passes" in variant["cuda"]:
                    check_passes(libraries[type_name], kernel, part, rng, counts)
        if all(variant["cuda"] for variant in part["variants"].values()):
            counts["kernels on the device" if part is op else "derivatives on the device"] += 1
    return counts


def try_batch(kernels, _, folder):
    ops = trial.translate(kernels, folder)
    pairs = [pair for pair in zip(kernels, ops, strict=True) if pair[1]]
    for part in (part for _, op in pairs for part in trial.operators(op)):
        for variant in part["variants"].values():
            variant["body"] = None  # vector code has its own trial
    paths = {}
    for type_name in trial.TYPES:
        while ops := [op for _, op in pairs if type_name in op["variants"]]:
            library, faults = compile_for_device(ops, type_name, folder)
            for name, fault in faults.items():
                print(f"{name}: {fault}", flush=True)
            pairs = [pair for pair in pairs if pair[0].name not in faults]
            if library:
                written, _ = trial.compile_batch(ops, type_name, folder, trial.command_for(0))
                paths[type_name] = written, library
                break
    counts = trial.check_apart(pairs, paths, OnDevice, check)
    return counts + collections.Counter(wrong=len(kernels) - len(pairs))


if __name__ == "__main__":
    makefile = ROOT / "tests/device/Makefile"
    subprocess.run(["flock", makefile, "make", "-s", "-C", makefile.parent], check=True)
    sys.exit(trial.main(__doc__, try_batch))
