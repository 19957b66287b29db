"""How `make gpu-test` runs its stages, with a script in the place of the command."""

import re
import sys
import time

import pytest
from support import ROOT, run, write


@pytest.fixture
def gpu_test(tmp_path):
    def with_command(script, status, **variables):
        command = write(tmp_path, {"opwright": f"#!/bin/bash\n{script}\n"}) / "opwright"
        command.chmod(0o755)
        env = {"REHEARSE": "1", "OPWRIGHT": str(command), **variables}
        return run(sys.executable, ROOT / "scripts/gpu-test", cwd=tmp_path, env=env, status=status)

    return with_command


def summary(done):
    return re.findall(r"^  (\S+) +(.*\S) +\d+ s$", done.stdout, re.M)


@pytest.mark.parametrize(
    ("first", "outcome"), [("exit 3", "FAILED"), ("{ sleep 60 & wait; }", "OUT OF TIME")]
)
def test_it_goes_on_after_a_stage_that_fails_or_hangs(gpu_test, first, outcome):
    start = time.monotonic()
    done = gpu_test(f"[[ $* != *ops ]] || {first}", 1, STAGES="bundled check", STAGE_SECONDS="2")
    assert summary(done) == [("bundled", outcome), ("check", "passed")]
    assert time.monotonic() - start < 55, "what the stage started has outlived it"


def test_only_the_chosen_stages_run(gpu_test):
    done = gpu_test('echo "ran ${!#}"', 0, STAGES="check")
    assert re.findall(r"ran .*", done.stdout) == ["ran bench/plain"]
    assert "not on a GPU" in done.stdout
    assert "no stage chek; choose from check training" in gpu_test("", 1, STAGES="chek").stderr
