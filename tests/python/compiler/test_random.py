"""A few of the random kernels, and the idioms. trial.py says how to try thousands."""

import json
import sys
from pathlib import Path

from idioms import IDIOMS
from support import run


def trial(*words):
    return json.loads(run(sys.executable, Path(__file__).with_name("trial.py"), *words).stdout)


def test_random_kernels_keep_their_meaning_and_have_right_derivatives():
    counts = trial(0, 50, "--batch", 13)
    assert counts["kernels"] == 50
    assert counts["vectorised"] >= 45
    assert counts["exact comparisons"] >= 200
    assert counts["gradients"] >= 0.8 * counts["asked_for_gradients"] >= 24
    assert counts["tangents"] >= 1
    assert counts["second derivatives"] >= 4


def test_the_loops_that_people_write_are_plain_and_have_right_gradients():
    counts = trial("--idioms")
    assert counts["kernels"] == counts["gradients"] == len(IDIOMS)
    assert counts["vectorised"] >= len(IDIOMS) - 2
