"""The event loop. It wakes less often under steady traffic, and catches up between long stretches of work."""

import asyncio
import selectors
import sys
import time
from collections.abc import Coroutine
from typing import Any, TypeVar

T = TypeVar("T")

# Waking up costs more than an event does.
# The API server ends a watch whose reader holds it up. Sockets buffer far more than this, and one that has
# anything to read is never left waiting: the loop dozes only once it has caught up.
_DOZE = 0.02
# While a thread renders a page, the loop waits this long for the interpreter after each read or write, not 5 ms.
_SWITCH_INTERVAL = 0.001
# A probe takes some seven turns of the loop, from its connection to its answer.
_TURNS_TO_CATCH_UP, _MOST_TURNS = 10, 50
_LONG_TURN = 0.05


class DozingSelector(selectors.DefaultSelector):
    _ready_at = 0.0
    _busy = False

    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        if self._busy and (timeout is None or timeout > 0):
            if ready := super().select(0):
                return ready
            time.sleep(min(_DOZE, timeout or _DOZE))
            self._busy, timeout = False, 0
        if ready := super().select(timeout):
            now = time.monotonic()
            self._busy, self._ready_at = now - self._ready_at < 2 * _DOZE, now
        return ready


def run(main: Coroutine[Any, Any, T]) -> T:
    sys.setswitchinterval(_SWITCH_INTERVAL)
    with asyncio.Runner(loop_factory=lambda: asyncio.SelectorEventLoop(DozingSelector())) as runner:
        return runner.run(main)


async def catch_up() -> None:
    """Call before work that may be long. Probes and watches then wait for one such stretch, never for a chain."""
    short_turns = 0
    for _ in range(_MOST_TURNS):
        began = time.thread_time()
        await asyncio.sleep(0)
        short_turns = short_turns + 1 if time.thread_time() - began < _LONG_TURN else 0
        if short_turns == _TURNS_TO_CATCH_UP:
            return
