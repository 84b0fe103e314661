import math
from datetime import UTC, datetime

import pytest

from kube_vitals.model.ignoring import Ignore, is_ignored

FEBRUARY = datetime(2030, 2, 1, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("true", (math.inf, "")),
        ("True: it is a mutex", (math.inf, "it is a mutex")),
        ("2030-01-31", (FEBRUARY, "")),
        ("2030-01-31 until the vendor answers\n", (FEBRUARY, "until the vendor answers")),
        ("until=2030-01-31,reason=ticket 12", (FEBRUARY, "ticket 12")),
        ("2030-02-01T02:00+02:00 - the migration", (FEBRUARY, "the migration")),
        ("false", None),
        ("", None),
    ],
)
def test_a_date_lasts_to_the_end_of_its_day_and_the_rest_is_the_reason(value, expected):
    assert Ignore.parse(value) == expected


@pytest.mark.parametrize(
    "value", ["yes", "next week", "2030-02-30", "2030-01-311", "31.01.2030", "9999-12-31", "2020-01-01"]
)
def test_what_is_past_or_not_understood_hides_nothing(value):
    assert not is_ignored(value)
