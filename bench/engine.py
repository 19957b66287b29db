"""libopwright from C: executing, looking up, and large graphs."""

import importlib.resources
import subprocess
import tempfile

from measure import ROOT, build, heading, target, times


def measured():
    shared = importlib.resources.files("opwright") / "libopwright.so"
    with tempfile.TemporaryDirectory() as folder:
        source = ROOT / "bench/engine.c"
        link = [shared, f"-Wl,-rpath,{shared.parent}", "-lm"]
        subprocess.run(["cc", "-O2", "-I", ROOT / "include", source, *link], cwd=folder, check=True)
        printed = subprocess.check_output(
            ["./a.out", build(ROOT / "bench/project")], cwd=folder, text=True
        )
    return {name: float(figure) for name, figure in map(str.split, printed.splitlines())}


def run():
    ns = measured()
    heading("libopwright, from C")
    times(
        "4 floats into a given output",
        {"execute": ns["execute"], "an empty call": ns["empty"]},
        "ns",
    )
    calls = ns["execute"] / ns["empty"]
    target("at most 100 empty calls", f"{calls:.0f}", calls <= 100)
    target("no allocation", f"{ns['allocations']:.0f}", ns["allocations"] == 0)

    found = {"among 100": ns["find_few"], "among 100,000": ns["find_many"]}
    times(
        "finding 100 names",
        found | {"every name of 100,000, scattered": ns["find_scattered"]},
        "ns",
    )
    growth = ns["find_many"] / ns["find_few"]
    target("look-up is flat, within 1.5x", f"{growth:.2f}x", growth <= 1.5)

    for step, label in (("load", "loading and verifying"), ("run", "running")):
        short, long = ns[f"{step}_10000"], ns[f"{step}_100000"]
        times(f"{label}, for each node", {"of 10,000": short, "of 100,000": long}, "ns")
        target(
            f"{label} is linear, within 1.5x a node", f"{long / short:.2f}x", long / short <= 1.5
        )
    target("intermediates are freed", f"{ns['held']:.0f} held at most", ns["held"] <= 2)
