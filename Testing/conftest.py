import os

import pytest
from hypothesis import settings

from Testing.real_data import DATA

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The real data folder. Without it a test skips, except in CI, where that would hide faults."""
    if not (DATA / "scans.csv").exists():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop(f"no real CT data in {DATA}; set EMPHYSEMA_SVM_DATA")
    return DATA
