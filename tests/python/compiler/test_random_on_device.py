"""A few of the random kernels on the test device. trial_on_device.py says how to try hundreds."""

import json
import sys
from pathlib import Path

from idioms import IDIOMS
from support import run


def trial(*words):
    script = Path(__file__).with_name("trial_on_device.py")
    return json.loads(run(sys.executable, script, *words).stdout)


def test_random_kernels_keep_their_meaning_in_teams_of_any_size():
    counts = trial(0, 16)
    assert counts["kernels on the device"] == 16
    assert counts["derivatives on the device"] >= 10
    assert counts["exact comparisons"] >= 100
    assert counts["close comparisons"] >= 180


def test_the_loops_that_people_write_run_there_with_their_gradients():
    counts = trial("--idioms")
    assert counts["kernels on the device"] == len(IDIOMS)
    assert counts["derivatives on the device"] >= len(IDIOMS) - 3
    assert counts["comparisons in passes"] >= 10
