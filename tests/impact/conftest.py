import pytest

from tests.impact.scenes import Sketch


@pytest.fixture
def sketch(world):
    return Sketch(world)
