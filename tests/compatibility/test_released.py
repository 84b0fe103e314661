from pathlib import Path

from tests.compatibility.surface import offered
from tests.unit.world import World

RELEASED = set(Path(__file__).with_name("released.txt").read_text().splitlines())


def test_all_that_was_released_is_still_offered(clock):
    assert sorted(RELEASED - offered(World(clock))) == []
