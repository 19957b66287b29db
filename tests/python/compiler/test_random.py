"""A few of the random kernels. trial.py says how to try thousands."""

import json
import sys
from pathlib import Path

from support import run


def test_random_kernels_keep_their_meaning_and_have_right_derivatives():
    trial = Path(__file__).with_name("trial.py")
    counts = json.loads(run(sys.executable, trial, 0, 50, "--batch", 13).stdout)
    assert counts["kernels"] == 50
    assert counts["vectorised"] >= 45
    assert counts["exact comparisons"] >= 200
    assert counts["gradients"] >= 0.8 * counts["asked_for_gradients"] >= 24
    assert counts["tangents"] >= 1
    assert counts["second derivatives"] >= 4
