import pytest

from tests.outputs.pages.site import Site
from tests.world import World


@pytest.fixture
def world(clock):
    return World(clock, apiserver_metrics_interval=None)


@pytest.fixture
def site(world):
    with Site(world) as running:
        yield running
