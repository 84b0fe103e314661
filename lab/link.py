"""A loopback TCP link that can be made slow, narrow or silent. TLS passes through it untouched."""

import asyncio
import itertools
import socket
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Self

from lab import background

_WINDOW = 200_000


class Link:
    """Set `delay` (added to each request) or `bytes_per_second` (shared by all responses) at any time.

    With several target ports it is a load balancer: each new connection goes to the next.
    """

    def __init__(
        self, target_port: int | Sequence[int], delay: float = 0, bytes_per_second: float | None = None
    ) -> None:
        self.delay = delay
        self.bytes_per_second = bytes_per_second
        self._target_ports = itertools.cycle([target_port] if isinstance(target_port, int) else target_port)
        self._connections: set[asyncio.Task[None]] = set()
        self._silenced: set[asyncio.Task[None]] = set()
        self._line_free_at = 0.0
        self._server = background.run(asyncio.start_server(self._connect, "127.0.0.1", 0, backlog=1024))
        self.port: int = self._server.sockets[0].getsockname()[1]
        self.url = f"https://127.0.0.1:{self.port}"

    def silence_open_connections(self) -> None:
        """They stay open and swallow everything, as after a firewall forgets them. New ones work."""
        self._silenced |= self._connections

    async def _connect(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        connection = asyncio.current_task()
        assert connection
        self._connections.add(connection)
        writers, pumps = [writer], []
        try:
            with suppress(OSError):
                from_server, to_server = await asyncio.open_connection("127.0.0.1", next(self._target_ports))
                writers.append(to_server)
                # Or the kernel would take megabytes from the server that have yet to cross the link.
                to_server.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _WINDOW)
                pumps = [
                    asyncio.create_task(self._requests(connection, reader, to_server)),
                    asyncio.create_task(self._responses(connection, from_server, writer)),
                ]
                await asyncio.wait(pumps, return_when=asyncio.FIRST_COMPLETED)
                if connection in self._silenced:
                    await pumps[0]
        finally:
            self._connections.discard(connection)
            for pump in pumps:
                pump.cancel()
            for end in writers:
                end.close()

    async def _requests(
        self, connection: asyncio.Task[None], source: asyncio.StreamReader, sink: asyncio.StreamWriter
    ) -> None:
        in_flight: asyncio.Queue[tuple[float, bytes]] = asyncio.Queue()

        async def deliver() -> None:
            while True:
                due, data = await in_flight.get()
                await asyncio.sleep(due - time.monotonic())
                sink.write(data)

        delivery = asyncio.create_task(deliver())
        try:
            while data := await source.read(65536):
                if connection not in self._silenced:
                    in_flight.put_nowait((time.monotonic() + self.delay, data))
        finally:
            delivery.cancel()

    async def _responses(
        self, connection: asyncio.Task[None], source: asyncio.StreamReader, sink: asyncio.StreamWriter
    ) -> None:
        while data := await source.read(65536):
            if self.bytes_per_second:
                self._line_free_at = max(self._line_free_at, time.monotonic()) + len(data) / self.bytes_per_second
                await asyncio.sleep(self._line_free_at - time.monotonic())
            if connection not in self._silenced:
                sink.write(data)
                await sink.drain()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        async def close() -> None:
            self._server.close()
            for connection in self._connections:
                connection.cancel()

        background.run(close())
