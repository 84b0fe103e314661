"""The exporter's event loop. Waking up costs more than an event does, so under steady traffic it wakes less often."""

import asyncio
import selectors
import sys
import time
from collections.abc import Coroutine
from typing import Any, TypeVar

T = TypeVar("T")

# The API server ends a watch whose reader holds it up. Sockets buffer far more than this, and one that has
# anything to read is never left waiting: the loop dozes only once it has caught up.
_DOZE = 0.02
# While a thread renders a page, the loop waits this long for the interpreter after each read or write, not 5 ms.
_SWITCH_INTERVAL = 0.001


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
