"""A loopback HTTPS gateway to real API servers. It balances per request, and adds faults that they cannot make."""

import itertools
import json
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress

import aiohttp
from aiohttp import web
from yarl import URL

from lab import background
from lab.cluster import Cluster

Fault = Callable[[web.BaseRequest], Awaitable[web.StreamResponse | None]]
_HOP_HEADERS = {"host", "connection", "content-length", "transfer-encoding"}


class Gateway(background.HttpServer):
    """`fault` may answer a request itself, or return None to let it through. `requests` lists every path and query."""

    def __init__(self, cluster: Cluster, backends: Sequence[str] = ()) -> None:
        self.backends = list(backends) or [cluster.url]
        self.fault: Fault | None = None
        self.requests: list[str] = []
        # Watches of this path stay open, and pass nothing more on.
        self.silenced_path = ""
        self._turns: dict[str, itertools.count[int]] = {}
        self._open: dict[int, web.BaseRequest] = {}

        async def session() -> aiohttp.ClientSession:
            connector = aiohttp.TCPConnector(limit=0, ssl=cluster.ca.client_context())
            return aiohttp.ClientSession(
                connector=connector,
                timeout=aiohttp.ClientTimeout(),
                auto_decompress=False,
                skip_auto_headers=["Accept-Encoding"],
            )

        self._session = background.run(session())
        super().__init__(self._handle, cluster.serving.server_context())

    async def forward(self, request: web.BaseRequest, cut_after: int | None = None) -> web.StreamResponse:
        """Pass `request` on. With `cut_after`, drop the connection after that many bytes of the answer."""
        backend = self.backends[next(self._turns.setdefault(request.path, itertools.count())) % len(self.backends)]
        headers = {name: value for name, value in request.headers.items() if name.lower() not in _HOP_HEADERS}
        body = await request.content.read() or None
        url = URL(backend + request.raw_path, encoded=True)
        try:
            upstream = await self._session.request(request.method, url, headers=headers, data=body)
        except aiohttp.ClientError:
            return web.Response(status=502, text="no backend")
        headers = {name: value for name, value in upstream.headers.items() if name.lower() not in _HOP_HEADERS}
        response = web.StreamResponse(status=upstream.status, headers=headers)
        async with upstream:
            with suppress(aiohttp.ClientError, ConnectionError):
                await response.prepare(request)
                sent = 0
                async for chunk in upstream.content.iter_any():
                    if request.path == self.silenced_path and "watch" in request.query:
                        continue
                    await response.write(chunk if cut_after is None else chunk[: cut_after - sent])
                    sent += len(chunk)
                    if cut_after is not None and sent > cut_after:
                        break
                else:
                    return response
        if request.transport:
            request.transport.close()
        return response

    def drop_connections(self, path_part: str = "") -> None:
        """Reset every open request whose path holds `path_part`."""

        async def drop() -> None:
            for request in list(self._open.values()):
                if path_part in request.path and request.transport:
                    request.transport.abort()

        background.run(drop())

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        self.requests.append(request.path_qs)
        self._open[id(request)] = request
        try:
            answer = await self.fault(request) if self.fault else None
            return await self.forward(request) if answer is None else answer
        finally:
            del self._open[id(request)]

    def close(self) -> None:
        super().close()
        background.run(self._session.close())


def status(code: int, message: str, headers: Mapping[str, str] | None = None) -> web.Response:
    """A refusal, as the API server words one."""
    return web.json_response({"kind": "Status", "code": code, "message": message}, status=code, headers=headers)


async def expired_watch(request: web.BaseRequest) -> web.Response | None:
    """Tell a resuming watch that its version is too old, which comes as an event under HTTP 200."""
    if "resourceVersion" not in request.query:
        return None
    event = {"type": "ERROR", "object": {"kind": "Status", "code": 410, "message": "too old resource version"}}
    return web.Response(text=json.dumps(event) + "\n", content_type="application/json")
