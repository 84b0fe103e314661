"""Wait on conditions."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def wait_for(condition: Callable[[], T | None], what: str, timeout: float = 60, interval: float = 0.2) -> T:
    """Return the first true value of `condition`. An OSError counts as "not yet"."""
    began = time.monotonic()
    while True:
        last: object
        try:
            if result := condition():
                return result
            last = result
        except OSError as error:
            last = error
        if (waited := time.monotonic() - began) > timeout:
            raise TimeoutError(f"waited {timeout:g}s for {what}; last saw {last!r}")
        # Each look costs a scrape or a request, so a long wait looks less often.
        time.sleep(max(interval, min(waited / 5, 1)))


def holds(condition: Callable[[], object], what: str, seconds: float, interval: float = 0.2) -> None:
    """Fail as soon as `condition` is false within the next `seconds`."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        if not condition():
            raise AssertionError(f"no longer true: {what}")
        time.sleep(interval)
