"""What the real nvcc makes of generated CUDA, beside kernels that were written in CUDA."""

import functools
import json
import shutil

import pytest
import yaml
from machine_code import kernels_in, uses_local_memory, wide_loops
from support import ROOT, opwright, run

PLAIN, IN_CUDA = ROOT / "bench/plain", ROOT / "tests/projects/in_cuda"
# How many times each kernel goes along a row.
PASSES = {
    "gelu": 1,
    "gelu_grad": 1,
    "silu_and_mul": 1,
    "silu_and_mul_grad": 1,
    "rms_norm": 2,
    "rms_norm_grad": 2,
    "layer_norm": 3,
    "layer_norm_grad": 3,
}
COMPARED = [(file.stem, t) for file in sorted(IN_CUDA.glob("*.cu")) for t in ("bf16", "f32")]
BUILT = sorted({(op, "bf16") for op in PASSES} | set(COMPARED))

pytestmark = pytest.mark.parametrize("architecture", [80, 90])


@pytest.fixture(scope="module")
def assemble(tmp_path_factory):
    """Runs a build's own command for one kernel. The rest of the build would treble the time."""
    project = tmp_path_factory.mktemp("machine_code")
    shutil.copytree(PLAIN / "kernels", project / "kernels")
    ops = yaml.safe_load((PLAIN / "ops.yaml").read_text())["ops"]
    kept = {op: ops[op] | {"types": {"T": ["f32", "bf16"]}} for op in PASSES if op in ops}
    (project / "ops.yaml").write_text(yaml.dump({"library": "cut", "ops": kept}, sort_keys=False))
    chosen = {"NVCC": "false", "OPWRIGHT_CUDA_ARCHS": "80,90"}
    opwright("build", project, "--cuda", env=chosen, status=1)
    commands = json.loads((project / "build/compile_commands.json").read_text())

    @functools.cache
    def assembled(op, type_name, generated):
        source = f"build/cuda/{op}-{type_name}.cu"
        (words,) = (c["arguments"] for c in commands if source in c["arguments"])
        source = source if generated else IN_CUDA / f"{op}.cu"
        made = project / f"{op}-{type_name}-{generated}.fatbin"
        flags = [*words[1 : words.index("-MD")], "-Ibuild/include"]
        run("nvcc", *flags, "-fatbin", source, "-o", made, cwd=project)
        return made

    @functools.cache
    def kernels(op, type_name, architecture, generated=True):
        return kernels_in(assembled(op, type_name, generated), architecture)

    return kernels


def loops_of(kernels):
    return [turn for code in kernels for turn in wide_loops(code)]


@pytest.mark.parametrize(("op", "type_name"), BUILT)
def test_each_pass_moves_16_bytes_at_a_time(assemble, op, type_name, architecture):
    loops = loops_of(assemble(op, type_name, architecture))
    assert len(loops) == PASSES[op], loops
    assert all(turn.loads and not turn.narrow for turn in loops), loops
    assert loops[-1].stores


@pytest.mark.parametrize(("op", "type_name"), BUILT)
def test_nothing_is_spilt(assemble, op, type_name, architecture):
    assert {uses_local_memory(code) for code in assemble(op, type_name, architecture)} == {False}


@pytest.mark.parametrize(("op", "type_name"), COMPARED)
def test_inner_loops_are_as_short_as_those_written_in_cuda(assemble, op, type_name, architecture):
    """A turn of either takes 16 bytes of a row."""
    generated, written = (loops_of(assemble(op, type_name, architecture, g)) for g in (True, False))
    assert len(generated) == len(written)
    lengths = [sum(turn.instructions for turn in loops) for loops in (generated, written)]
    assert lengths[0] <= 1.15 * lengths[1], (generated, written)


def test_the_yardstick_is_as_long_as_when_it_was_chosen(assemble, architecture):
    """Were it to grow, or to be miscounted, anything would pass beside it."""
    lengths = [t.instructions for t in loops_of(assemble("rms_norm", "bf16", architecture, False))]
    assert lengths == pytest.approx({80: [42, 80], 90: [42, 88]}[architecture], rel=0.1)
