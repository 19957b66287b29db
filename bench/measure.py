"""Timing side by side, and the table of targets."""

import os
import subprocess
import timeit
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
missed = []


def build(project, *flags):
    command = os.environ.get("OPWRIGHT_COMMAND", "opwright")
    subprocess.run([command, "build", project, *flags], check=True, stdout=subprocess.DEVNULL)
    (library,) = Path(project).glob("build/lib*.so")
    return library


def race(contenders, number, rounds, names=None, clock=timeit.default_timer):
    """Each one's best time for one call, in microseconds. They take turns, so noise is shared."""
    timers = {
        name: timeit.Timer(call, timer=clock, globals=names) for name, call in contenders.items()
    }
    best = dict.fromkeys(contenders, float("inf"))
    for _ in range(rounds):
        for name, timer in timers.items():
            timer.timeit(1)
            best[name] = min(best[name], timer.timeit(number) / number * 1e6)
    return best


def heading(text):
    print(f"\n{text}", flush=True)


def times(label, best, unit="us"):
    print(f"  {label}: " + ", ".join(f"{name} {time:.4g}" for name, time in best.items()), unit)


def target(what, figure, holds):
    print(f"    {'ok    ' if holds else 'MISSED'} {what}: {figure}", flush=True)
    if not holds:
        missed.append(what)


def compile_peer(name, *flags):
    """A C++ peer of bench/, as a shared library."""
    source, library = ROOT / f"bench/{name}.cpp", ROOT / f"build/{name}.so"
    if not library.exists() or library.stat().st_mtime < source.stat().st_mtime:
        options = ["-std=c++17", "-O2", "-DNDEBUG", "-w", "-shared", "-fPIC"]
        subprocess.run(["c++", *options, source, *flags, "-o", library], check=True)
    return str(library)


def per_node(chain, kinds, long, number, rounds):
    """Microseconds for a node: a chain of `long`, less one of 1. `chain` gives what runs one."""
    best = race(
        {(name, n): chain(kind, n) for name, kind in kinds.items() for n in (1, long)},
        number,
        rounds,
    )
    return {name: (best[name, long] - best[name, 1]) / (long - 1) for name in kinds}


def peak_memory(words):
    """In bytes. GNU time forks from a small process, so this one's size is not counted."""
    done = subprocess.run(["time", "-f", "%M", *words], check=True, capture_output=True, text=True)
    return 1024 * int(done.stderr.split()[-1])
