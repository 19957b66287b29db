"""`check` and `bench` with --device cuda, on the test device."""

import json
import shlex

import pytest
from support import opwright, stand_in_cuda, write

OPS = """
library: gpu
ops:
  cpu_only: &twice
    inputs:
      x: f32[N]
    outputs:
      y: f32[N]
    flops: N
  in_place:
    inputs:
      x: mut f32[N]
"""
ON_CPU = '#include "{0}.h"\nOPW_KERNEL({0}) {{ for (int64_t i = 0; i < a->N; i++) {1}; return 0; }}'
ON_GPU = """
#include "{op}.h"
static __global__ void twice(const opw_args a) {{
  for (int64_t i = threadIdx.x; i < {end}; i += blockDim.x) {statement};
}}
OPW_KERNEL({op}) {{
  {before}
  twice<<<1, {threads}, 0, {stream}>>>(*a);
  return OPW_OK;
}}
"""
RIGHT = {
    "end": "a.N",
    "statement": "a.y[i] = 2 * a.x[i]",
    "before": "",
    "threads": "2",
    "stream": "opw_stream(ctx)",
}
FAULTS = {
    "wrong": ({"statement": "a.y[i] = (i == 5 ? 3 : 2) * a.x[i]"}, "y[5] is", "f32[6]"),
    "unwritten": ({"end": "a.N - 1"}, "y[0] is", "f32[1]"),
    "too_far": (
        {"end": "a.N + 1", "statement": "a.y[i] = 2 * a.x[i % a.N]"},
        "past the end of y",
        "f32[1]",
    ),
    "other_stream": ({"stream": "0"}, "on ctx's stream?", "f32[1]"),
    "unlaunched": ({"threads": "4096"}, "the CUDA launch failed", "f32[1]"),
    "host_reads": (
        {"before": "if (*(volatile float *)a->x == 9) return OPW_FAILED;"},
        "crashes",
        "",
    ),
}


@pytest.fixture(scope="module")
def command(tmp_path_factory):
    kernels = {"right": {}, "in_place": {"statement": "a.x[i] *= 2"}}
    kernels |= {op: changes for op, (changes, _, _) in FAULTS.items()}
    files = {"ops.yaml": OPS + "".join(f"  {op}: *twice\n" for op in ["right", *FAULTS])}
    for op in ["cpu_only", *kernels]:
        statement = "a->x[i] *= 2" if op == "in_place" else "a->y[i] = 2 * a->x[i]"
        statement += '; __asm__("")' * (op == "cpu_only")  # so it is not plain
        files[f"kernels/{op}.c"] = ON_CPU.format(op, statement)
    for op, changes in kernels.items():
        files[f"kernels/{op}.cu"] = ON_GPU.format(op=op, **RIGHT | changes)
    project = write(tmp_path_factory.mktemp("gpu"), files)
    return lambda *words, **options: opwright(*words, cwd=project, env=stand_in_cuda(), **options)


def test_check_passes_kernels_that_agree(command):
    wanted = ["--op=right", "--op=in_place", "--op=cpu_only"]
    done = command("check", "--device", "CUDA", "--json", *wanted)
    tried = {op["name"]: op["on_gpu"] for op in json.loads(done.stdout)["ops"]}
    assert tried["cpu_only"] == 0
    assert min(tried["right"], tried["in_place"]) > 100
    assert "it has no CUDA kernel" in done.stderr


@pytest.mark.parametrize("op", FAULTS)
def test_check_finds_a_fault_and_replays_it(command, op):
    _, message, smallest = FAULTS[op]
    done = command("check", "--device", "cuda", "--json", "--op", op, status=1)
    (finding,) = json.loads(done.stdout)["findings"]
    assert finding["kind"] == "device"
    assert message in finding["message"]
    assert smallest in finding["arguments"]
    assert finding["message"] in command(*shlex.split(finding["replay"])[1:], status=1).stdout


def test_bench_times_kernels_against_the_devices_limits(command):
    words = ["bench", "--device", "cuda", "--size", "N=4096", "--time", "0.01"]
    done = command(*words, "--json", "--op", "right,in_place,cpu_only,unlaunched", status=1)
    results = {result["op"]: result for result in json.loads(done.stdout)["results"]}
    assert {result["isa"] for result in results.values()} == {"cuda"}
    assert results["cpu_only"]["message"] == "it has no CUDA kernel"
    assert "the CUDA launch failed" in results["unlaunched"]["message"]
    for op in ("right", "in_place"):
        result = results[op]
        assert result["bytes"] == 2 * 4 * 4096
        assert result["bandwidth_share"] == pytest.approx(
            result["gbps"] / result["peak_gbps"], 0.01
        )
    assert results["right"]["peak_gflops"] > 0
    assert "f32 peak, cuda, the GPU" in command(*words, "--op", "right").stdout


def test_wrong_usage(command):
    assert "cpu or cuda" in command("check", "--device", "cuda:1", status=2).stderr
    assert "for the CPU" in command("bench", "--device=cuda", "--threads=2", status=2).stderr
