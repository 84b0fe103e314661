import pytest

from tests.mixin.promtool import Pod
from tests.mixin.troubles import sighted_world


@pytest.fixture
def world(clock):
    return sighted_world(clock)


@pytest.fixture
def pod(world):
    return Pod(world)
