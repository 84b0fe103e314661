"""Tasks that are meant to run for ever."""

import asyncio
import logging
from collections import Counter
from collections.abc import Awaitable, Callable, Hashable, Iterable
from typing import Generic, Self, TypeVar

log = logging.getLogger(__name__)
K = TypeVar("K", bound=Hashable)

_RESTART_AFTER = 2.0


class Tasks(Generic[K]):
    """Named tasks that end with the `async with`. One that crashes is logged, counted and restarted alone."""

    def __init__(self, crashes: Counter[str]) -> None:
        self._crashes = crashes
        self._running: dict[K, asyncio.Task[None]] = {}
        self._unfinished: set[asyncio.Task[None]] = set()

    def __contains__(self, name: K) -> bool:
        return name in self._running

    def start(self, name: K, work: Callable[[], Awaitable[None]]) -> None:
        task = self._running[name] = asyncio.create_task(self._keep_running(name, work))
        self._unfinished.add(task)
        task.add_done_callback(self._unfinished.discard)

    def stop_all_but(self, wanted: Iterable[K]) -> list[K]:
        stopped = list(self._running.keys() - set(wanted))
        for name in stopped:
            self._running.pop(name).cancel()
        return stopped

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.stop_all_but(())
        await asyncio.gather(*self._unfinished, return_exceptions=True)

    async def _keep_running(self, name: K, work: Callable[[], Awaitable[None]]) -> None:
        while True:
            try:
                await work()
                return
            except Exception:
                log.exception("a task crashed and will be restarted", extra={"fields": {"task": str(name)}})
                # Tasks that are keyed by an object come and go with it, and share one series.
                self._crashes[name if isinstance(name, str) else "watch"] += 1
                await asyncio.sleep(_RESTART_AFTER)
