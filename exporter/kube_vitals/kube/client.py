"""GET requests to the API server, and nothing else. Every failure leaves here as an ApiError."""

import asyncio
import logging
import socket
from collections import Counter
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext, suppress
from typing import Any, Literal, NamedTuple, Self

import aiohttp

from kube_vitals import __version__
from kube_vitals.kube import capacity
from kube_vitals.kube.clock import ClusterClock
from kube_vitals.kube.codecs import error_message
from kube_vitals.kube.credentials.access import Access, Credentials
from kube_vitals.kube.credentials.profile import CredentialsError
from kube_vitals.kube.errors import ApiError, TooLargeError
from kube_vitals.kube.pacing import Pacing
from kube_vitals.model.resources import Identity
from kube_vitals.model.sync import Failure, Reason

log = logging.getLogger(__name__)

MAX_BODY_BYTES = 32 * 2**20
_MAX_RETRY_AFTER = 300
_HEARTBEAT_INTERVAL = 5.0
_HEARTBEAT_INTERVAL_WHILE_DOWN = 2.0
_HEARTBEAT_TIMEOUT = 8.0
# The API server closes a connection that is idle for 90 s.
_LINE_IDLE_SECONDS = 80

# "fresh" never reuses a connection, so that a load balancer picks an API server anew.
Pool = Literal["shared", "fresh", "heartbeat"]


class Line:
    """A kept connection of its own, which a TCP load balancer leaves on one API server. Its owner closes it."""

    def __init__(self) -> None:
        # Rises when the connection is made, and each time that it is replaced.
        self.connections = 0
        self.session = _new_session(self._connect, idle_seconds=_LINE_IDLE_SECONDS)

    async def close(self) -> None:
        await self.session.close()

    def _connect(self, address: tuple[Any, ...]) -> socket.socket:
        self.connections += 1
        return _probing_socket(address)


class Exchange:
    """A request in flight, which ends with a time-out at its deadline."""

    response: aiohttp.ClientResponse

    def __init__(self, deadline: asyncio.Timeout) -> None:
        self._deadline = deadline
        self._cut = False
        self._received = 0

    def allow(self, seconds: float) -> None:
        if not self._cut and not self._deadline.expired():
            self._deadline.reschedule(asyncio.get_running_loop().time() + seconds)

    async def next_chunk(self) -> bytes:
        """Empty at the end."""
        if connection := self.response.connection:
            capacity.fit_tls_buffer(connection.transport, self._received)
        chunk = await self.response.content.readany()
        self._received += len(chunk)
        return chunk

    def cut(self) -> None:
        self.allow(0)
        self._cut = True

    async def read(self, limit: int = MAX_BODY_BYTES, limit_name: str = "body_size") -> bytes:
        chunks = []
        while chunk := await self.next_chunk():
            if self._received > limit:
                raise TooLargeError(limit_name, limit)
            chunks.append(chunk)
        return b"".join(chunks)


class Answer(NamedTuple):
    status: int
    content_type: str
    etag: str
    body: bytes


class ApiClient:
    def __init__(self, credentials: Credentials, clock: ClusterClock, acting_as: Identity | None = None) -> None:
        self._acting_as = acting_as
        self.server = credentials.server
        self.clock = clock
        self.pacing = Pacing()
        self.requests: Counter[tuple[str, str]] = Counter()
        self.refusals: Counter[str] = Counter()
        # Set while the heartbeat fails. Other requests then fail at once, without a packet sent.
        self.outage: Failure | None = None
        self._credentials = credentials
        self._in_flight: set[Exchange] = set()
        self._sessions: dict[Pool, aiohttp.ClientSession] = {}

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        for session in self._sessions.values():
            await session.close()

    @asynccontextmanager
    async def open(
        self,
        verb: str,
        path: str,
        params: Mapping[str, str] | None = None,
        headers: Mapping[str, str] | None = None,
        *,
        timeout: float = 30,
        pool: Pool | Line = "shared",
    ) -> AsyncIterator[Exchange]:
        """A successful response, still to be read. `verb` is only what the request is counted as."""
        if self.outage and pool != "heartbeat":
            raise ApiError(*self.outage)
        try:
            async with asyncio.timeout(timeout) as deadline:
                exchange = Exchange(deadline)
                self._in_flight.add(exchange)
                try:
                    async with (
                        self._session(pool) as session,
                        await self._send(session, verb, path, params, headers or {}) as exchange.response,
                    ):
                        await _raise_for_status(exchange)
                        yield exchange
                finally:
                    self._in_flight.discard(exchange)
        except TooLargeError as error:
            self.refusals[error.limit] += 1
            raise
        except TimeoutError:
            raise ApiError(*self.outage or (Reason.TIMEOUT, "the API server did not answer in time")) from None
        except CredentialsError as error:
            raise ApiError(Reason.OTHER, str(error)) from None
        except aiohttp.ClientResponseError as error:  # its text holds the request, with any proxy password
            raise ApiError(
                Reason.UNAVAILABLE, f"bad answer from the server or proxy: {error.status} {error.message}"
            ) from None
        except (aiohttp.ClientError, OSError) as error:
            raise ApiError(Reason.UNAVAILABLE, _describe(error)) from None

    async def get(
        self,
        verb: str,
        path: str,
        params: Mapping[str, str] | None = None,
        headers: Mapping[str, str] | None = None,
        *,
        timeout: float = 30,
        pool: Pool | Line = "shared",
    ) -> Answer:
        async with self.open(verb, path, params, headers, timeout=timeout, pool=pool) as exchange:
            response = exchange.response
            return Answer(
                response.status, response.content_type, response.headers.get("ETag", ""), await exchange.read()
            )

    async def keep_heartbeat(self, report: Callable[[Failure | None], None]) -> None:
        """Poll over one long-lived connection, so that a network that silently drops such connections is noticed.

        During an outage this is the only caller, and its first success wakes all others.
        """
        while True:
            try:
                await self.get("get", "/version", timeout=_HEARTBEAT_TIMEOUT, pool="heartbeat")
                failure = None
            except ApiError as error:
                # Any answer but these shows that the way is open; a refusal is each caller's own to report.
                failure = error.failure if error.status in (0, 401, 502, 503, 504) else None
            report(failure)
            if failure and not self.outage:
                await self._begin_outage(failure)
            elif self.outage and not failure:
                log.info("the API server is back")
                self.pacing.resume()
            self.outage = failure
            await asyncio.sleep(_HEARTBEAT_INTERVAL_WHILE_DOWN if failure else _HEARTBEAT_INTERVAL)

    async def _begin_outage(self, failure: Failure) -> None:
        log.warning("cannot use the API server", extra={"fields": {"server": self.server, "error": failure.message}})
        self.outage = failure
        self.pacing.hold()
        for exchange in self._in_flight:
            exchange.cut()
        while self._in_flight:
            await asyncio.sleep(0.01)
        # Idle connections may be as dead as the heartbeat's.
        if session := self._sessions.pop("shared", None):
            await session.close()

    def _session(self, pool: Pool | Line) -> AbstractAsyncContextManager[aiohttp.ClientSession]:
        if isinstance(pool, Line):
            return nullcontext(pool.session)
        # Not `Connection: close`: aiohttp drops the end of a gzip body if the server closes before it is all read.
        if pool == "fresh":
            return _new_session(_probing_socket)
        if pool not in self._sessions:
            self._sessions[pool] = _new_session(_probing_socket)
        return nullcontext(self._sessions[pool])

    def _identity(self, access: Access) -> list[tuple[str, str]]:
        """As with kubectl, --as replaces whoever the kubeconfig impersonates."""
        if not self._acting_as:
            return list(access.headers.items())
        user, groups = self._acting_as
        own = [header for header in access.headers.items() if not header[0].startswith("Impersonate-")]
        return [*own, ("Impersonate-User", user), *(("Impersonate-Group", group) for group in groups)]

    async def _send(
        self,
        session: aiohttp.ClientSession,
        verb: str,
        path: str,
        params: Mapping[str, str] | None,
        headers: Mapping[str, str],
    ) -> aiohttp.ClientResponse:
        access = await self._credentials.access()
        sent, code = self.clock.monotonic(), "error"
        try:
            response = await session.get(
                self.server + path,
                params=params,
                headers=[*self._identity(access), *headers.items()],
                ssl=access.ssl,
                proxy=access.proxy,
                server_hostname=access.server_hostname,
                allow_redirects=False,
            )
            code = str(response.status)
        finally:
            self.requests[verb, code] += 1
        if response.status == 401:
            self._credentials.rejected(access)
        # Other answers may come from an aggregated API server, with a clock of its own.
        if not path.startswith("/apis/") and (date := response.headers.get("Date")):
            self.clock.observe(date, self.clock.monotonic() - sent)
        return response


async def _raise_for_status(exchange: Exchange) -> None:
    response = exchange.response
    if response.status in (200, 304):
        return
    message = error_message(await exchange.read(2**20))
    wait = response.headers.get("Retry-After", "")
    retry_after = min(float(wait), _MAX_RETRY_AFTER) if wait.isascii() and wait.isdigit() else 0
    raise ApiError.of_status(response.status, message, retry_after)


def _describe(error: Exception) -> str:
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        return f"the certificate of {error.host}:{error.port} is not trusted: {error.certificate_error}"
    if isinstance(error, aiohttp.ClientConnectorError):
        return f"cannot connect to {error.host}:{error.port}: {error.os_error.strerror or error.os_error}"
    return f"the connection broke ({type(error).__name__})"


class _Connector(aiohttp.TCPConnector):
    async def connect(self, *args: Any, **options: Any) -> aiohttp.connector.Connection:
        connection = await super().connect(*args, **options)
        # Before the first read: OpenSSL keeps room for the largest read for as long as the connection lasts.
        capacity.fit_tls_buffer(connection.transport, 0)
        return connection


def _new_session(
    connect: Callable[[tuple[Any, ...]], socket.socket], idle_seconds: float = 15
) -> aiohttp.ClientSession:
    # No limit on connections: each watch holds one.
    connector = _Connector(limit=0, socket_factory=connect, keepalive_timeout=idle_seconds)
    return aiohttp.ClientSession(
        connector=connector,
        timeout=aiohttp.ClientTimeout(),
        cookie_jar=aiohttp.DummyCookieJar(),
        read_bufsize=2**16,
        # gzip would cost the API server about twice the CPU for each list.
        headers={
            "User-Agent": f"kube-vitals/{__version__}",
            "Accept": "application/json",
            "Accept-Encoding": "identity",
        },
    )


def _probing_socket(address: tuple[Any, ...]) -> socket.socket:
    """A socket on which the kernel notices a vanished peer within 30 s."""
    family, kind, protocol = address[:3]
    connection = socket.socket(family, kind, protocol)
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for option, value in (("TCP_KEEPIDLE", 15), ("TCP_KEEPINTVL", 5), ("TCP_KEEPCNT", 3)):
        with suppress(AttributeError, OSError):  # not every system has these
            connection.setsockopt(socket.IPPROTO_TCP, getattr(socket, option), value)
    return connection
