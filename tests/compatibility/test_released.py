import re
from pathlib import Path

from lab.helm import ROOT
from tests.compatibility.surface import offered
from tests.world import World

RELEASED = set(Path(__file__).with_name("released.txt").read_text().splitlines())


def unannounced(released, now, notes):
    """What is gone or changed, and is not named in `notes` as code."""
    named = set(re.findall(r"`([^`\n]+)`", notes))
    return sorted(line for line in released - now if line.split()[1] not in named)


def test_all_that_was_released_is_still_offered_or_is_named_in_the_changelog(clock):
    newest_section = (ROOT / "CHANGELOG.md").read_text().split("\n## ")[1]
    assert unannounced(RELEASED, offered(World(clock)), newest_section) == []


def test_a_removal_or_a_new_default_needs_its_whole_name_and_an_addition_needs_nothing():
    released = {"config a.for =5m", "record a:b", "alert Down"}
    now = {"config a.for =3m", "alert Down", "alert Down label team=x"}
    assert unannounced(released, now, "`a.format`, `a:b:c` and a:b") == ["config a.for =5m", "record a:b"]
    assert unannounced(released, now, "`a.for` and `a:b`") == []
