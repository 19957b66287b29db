import pytest
from hypothesis import settings
from support import ROOT, build

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def notation():
    return build(ROOT / "tests/projects/notation")


@pytest.fixture(scope="session")
def bundled():
    return build(ROOT / "ops")
