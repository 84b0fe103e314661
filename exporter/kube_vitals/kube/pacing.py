"""When informers may ask: so that hundreds of them neither stampede nor chatter."""

import asyncio
import math
import random
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

_FIRST_DELAY = 0.5
# Short enough that everything has caught up within 45 s of a fault's end.
_LONGEST_DELAY = 20.0


def backoff(failures_in_a_row: int) -> float:
    return min(_FIRST_DELAY * 2.0 ** min(failures_in_a_row, 10), _LONGEST_DELAY) * random.uniform(0.5, 1)


class Gate:
    """Lets a few syncs run at a time. One that takes long loses its place, so it cannot hold up the rest."""

    def __init__(self, places: int = 8, longest_stay: float = 2.0) -> None:
        self._places = asyncio.Semaphore(places)
        self._longest_stay = longest_stay

    @asynccontextmanager
    async def place(self) -> AsyncIterator[Callable[[], None]]:
        """Yields a function that gives the place up early."""
        await self._places.acquire()
        held = True

        def leave() -> None:
            nonlocal held
            if held:
                held = False
                timer.cancel()
                self._places.release()

        timer = asyncio.get_running_loop().call_later(self._longest_stay, leave)
        try:
            yield leave
        finally:
            leave()


class Budget:
    """Lets requests through at a steady rate, after a burst."""

    def __init__(self, per_second: float, burst: int) -> None:
        self._interval, self._slack = 1 / per_second, burst / per_second
        self._free_at = -math.inf

    async def spend(self) -> None:
        now = asyncio.get_running_loop().time()
        self._free_at = max(self._free_at, now - self._slack) + self._interval
        if self._free_at > now:
            await asyncio.sleep(self._free_at - now)


class Pacing:
    """Shared by all informers of one client."""

    def __init__(self) -> None:
        self.informers = 0
        self._forbidden = 0
        self._held = False
        self._resumed = asyncio.Event()
        self._granted = asyncio.Event()

    def watch_seconds(self) -> int:
        """How long to ask a watch to last. Its end proves it alive; all renewals together stay near one a second."""
        return int(max(120, self.informers * 0.65) * random.uniform(1, 2.3))

    def hold(self) -> None:
        self._held = True

    def resume(self) -> None:
        self._held = False
        self._resumed.set()
        self._resumed = asyncio.Event()

    def granted(self) -> None:
        """One refused informer was let in, so the others' rights may have changed too."""
        self._granted.set()
        self._granted = asyncio.Event()

    async def rest(self, seconds: float) -> None:
        """Wait before a retry: to the end of an outage if there is one, else `seconds`."""
        await wait(self._resumed, None if self._held else seconds)

    async def rest_while_forbidden(self) -> None:
        """All refused informers together ask less than once a second."""
        granted = self._granted
        self._forbidden += 1
        try:
            await asyncio.sleep(random.uniform(10, 15))  # by then, the others have been counted
            await wait(granted, random.uniform(0, 10 + 2 * self._forbidden))
        finally:
            self._forbidden -= 1


async def wait(event: asyncio.Event, seconds: float | None) -> None:
    """Until `event` is set or the time is up."""
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
