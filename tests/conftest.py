import pytest
from hypothesis import settings

from lab.cluster import FRUGAL, Cluster

Cluster.env = FRUGAL
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark the tests that start a control plane, and run their files first: they mostly wait, so the rest fill in."""
    for item in items:
        if "cluster" in item.fixturenames or item.path.name.startswith(("test_lab_", "test_demo")):
            item.add_marker(pytest.mark.lab)
    lab_files = {item.path for item in items if item.get_closest_marker("lab")}
    items.sort(
        key=lambda item: (item.path.parent.name != "mixin" or item.path not in lab_files, item.path not in lab_files)
    )


class FakeClock:
    def __init__(self):
        self.elapsed = 0.0

    def monotonic(self):
        return 5_000 + self.elapsed

    def now(self):
        return 1_800_000_000 + self.elapsed

    def advance(self, seconds):
        self.elapsed += seconds


@pytest.fixture
def clock():
    return FakeClock()


@pytest.fixture(scope="module")
def cluster():
    """One control plane per test file. Tests that share it keep to names of their own."""
    with Cluster() as started:
        yield started
