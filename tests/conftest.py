import asyncio
import gc
import itertools
import os
from contextlib import ExitStack

import pytest
from hypothesis import HealthCheck, settings

from kube_vitals.kube.credentials import search
from lab import manifests
from lab.cluster import WITHOUT_BULKY_METRICS, Cluster
from lab.exporter import Exporter
from tests.support import QUICK
from tests.world import World

# Go programs spend a quarter less CPU with one thread and fewer collections.
os.environ.update(GOGC="400", GOMAXPROCS="1")
Cluster.common_flags = [WITHOUT_BULKY_METRICS]
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark the tests that start a control plane, and run their files first: they mostly wait, so the rest fill in."""
    for item in items:
        if "cluster" in item.fixturenames or item.path.name.startswith(("test_lab_", "test_demo")):
            item.add_marker(pytest.mark.lab)
    lab_files = {item.path for item in items if item.get_closest_marker("lab")}
    items.sort(key=lambda item: item.path not in lab_files)


def pytest_collection_finish():
    gc.freeze()  # the tests and their imports stay, so the collector need not walk them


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
def cluster(request):
    """One control plane per test file, with its APISERVER_FLAGS. Tests that share it keep to names of their own."""
    with Cluster(getattr(request.module, "APISERVER_FLAGS", ())) as started:
        yield started


@pytest.fixture
def world(clock):
    return World(clock)


_serial = itertools.count()


@pytest.fixture
def stack():
    with ExitStack() as entered:
        yield entered


@pytest.fixture(scope="module")
def exporter(cluster):
    with Exporter(cluster.admin_kubeconfig, *QUICK) as running:
        yield running.wait_ready()
        assert "Traceback" not in running.output()


@pytest.fixture
def start_exporter(cluster, stack):
    """For a test that needs flags or rights of its own."""
    started = []

    def start(*flags, token=None, url=None):
        started.append(stack.enter_context(Exporter(cluster.kubeconfig(token, url), *QUICK, *flags)))
        return started[-1].wait_ready()

    yield start
    for running in started:
        assert "Traceback" not in running.output()


@pytest.fixture(scope="module")
def controller_manager(cluster):
    return cluster.start_controller_manager()


@pytest.fixture
def namespace(cluster):
    name = f"case-{next(_serial)}"
    cluster.api.create(manifests.namespace(name))
    return name


@pytest.fixture
def temporary(cluster, stack):
    """Creates an object that would disturb later tests, and deletes it afterwards."""

    def create(manifest):
        cluster.api.create(manifest)
        stack.callback(lambda: cluster.api.exists(manifest) and cluster.api.delete(manifest))
        return manifest

    return create


@pytest.fixture
def empty_home(tmp_path, monkeypatch):
    """Keep this machine's own kubeconfig and service account out of every test."""
    home = tmp_path / "home"
    home.mkdir()
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setattr(search, "SERVICE_ACCOUNT", tmp_path / "serviceaccount")
    for name in list(os.environ):
        if name.startswith(("KUBECONFIG", "KUBERNETES_SERVICE_")):
            monkeypatch.delenv(name)
    return home


@pytest.fixture
def run():
    """Runs coroutines on one loop."""
    with asyncio.Runner() as runner:
        yield runner.run
