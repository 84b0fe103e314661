"""Keep one connection to each API server behind the cluster's address. Each lists only its own requests."""

from contextlib import suppress
from datetime import datetime

import msgspec
from msgspec import Struct

from kube_vitals.kube.client import ApiClient, Line
from kube_vitals.kube.errors import ApiError

MAX_SERVERS = 16
_IDENTITY_LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases"
_IDENTITY_LABEL = "apiserver.kubernetes.io/identity=kube-apiserver"
# An API server renews its lease every 10 s. The lease outlives the server by an hour.
_RENEWED_WITHIN = 60
# A search ends after this many new connections in a row have led to known servers; later, if some are still missing.
_REPEATS, _REPEATS_WHILE_MISSING = 4, 12


class _Address(Struct, rename="camel"):
    server_address: str = ""


class _Versions(Struct):
    addresses: list[_Address] = msgspec.field(name="serverAddressByClientCIDRs", default_factory=list)


class _LeaseSpec(Struct, rename="camel"):
    renew_time: datetime | None = None


class _Lease(Struct):
    spec: _LeaseSpec


class _Leases(Struct):
    items: list[_Lease]


class ServerLines:
    """A server is known by the address that it advertises at /api, which any user may read. It is never dialled."""

    def __init__(self, client: ApiClient) -> None:
        # How many API servers hold an identity lease, or 0 if that cannot be read.
        self.leased = 0
        self._client = client
        # In the order in which they are due to be read.
        self._lines: dict[str, Line] = {}

    def __len__(self) -> int:
        return len(self._lines)

    async def next(self) -> tuple[str, Line]:
        if not self._lines:
            await self.adopt(Line())
        server = next(iter(self._lines))
        line = self._lines[server] = self._lines.pop(server)
        return server, line

    async def search(self, at_least: int) -> None:
        """Open new connections for as long as they lead to new servers."""
        with suppress(ApiError, msgspec.DecodeError):
            self.leased = await self._count_leases()
        repeats = 0
        with suppress(ApiError):
            while len(self) < MAX_SERVERS and repeats < (
                _REPEATS_WHILE_MISSING if len(self) < max(self.leased, at_least) else _REPEATS
            ):
                repeats = 0 if await self.adopt(Line()) else repeats + 1

    async def adopt(self, line: Line) -> bool:
        """Keep the line if it leads to a server that has none yet."""
        try:
            server = await self._identify(line)
        except BaseException:
            await line.close()
            raise
        if server in self._lines:
            await line.close()
            return False
        self._lines[server] = line
        return True

    def release(self, server: str) -> Line:
        return self._lines.pop(server)

    async def close(self) -> None:
        while self._lines:
            await self._lines.popitem()[1].close()

    async def _identify(self, line: Line) -> str:
        answer = await self._client.get("get", "/api", timeout=10, pool=line)
        try:
            addresses = msgspec.json.decode(answer.body, type=_Versions).addresses
        except msgspec.DecodeError:
            return ""
        return addresses[0].server_address if addresses else ""

    async def _count_leases(self) -> int:
        answer = await self._client.get("list", _IDENTITY_LEASES, {"labelSelector": _IDENTITY_LABEL}, timeout=10)
        horizon = self._client.clock.now() - _RENEWED_WITHIN
        renewals = (lease.spec.renew_time for lease in msgspec.json.decode(answer.body, type=_Leases).items)
        return sum(renewed.timestamp() > horizon for renewed in renewals if renewed)
