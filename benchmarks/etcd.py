"""Read and write stored objects inside etcd, which is five times as fast as going through the API."""

import base64
import http.client
import json
import re
import uuid
from collections.abc import Sequence

from lab.api import Json
from lab.cluster import Cluster

Stored = tuple[bytes, bytes]
_MAX_PUTS = 100
_UID = re.compile(rb"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


class Etcd:
    def __init__(self, cluster: Cluster) -> None:
        self._connection = http.client.HTTPConnection(cluster.etcd_url.removeprefix("http://"), timeout=120)

    def holding(self, text: str) -> list[Stored]:
        """The objects with `text` in their key."""
        everything = self._ask("range", {"key": _encoded(b"/registry/"), "range_end": _encoded(b"/registry0")})["kvs"]
        stored = ((base64.b64decode(pair["key"]), base64.b64decode(pair["value"])) for pair in everything)
        return [(key, value) for key, value in stored if text.encode() in key]

    def put(self, pairs: Sequence[Stored]) -> None:
        puts = [{"requestPut": {"key": _encoded(key), "value": _encoded(value)}} for key, value in pairs]
        for start in range(0, len(puts), _MAX_PUTS):
            self._ask("txn", {"success": puts[start : start + _MAX_PUTS]})

    def delete(self, key: bytes) -> None:
        self._ask("deleterange", {"key": _encoded(key)})

    def _ask(self, operation: str, body: Json) -> Json:
        self._connection.request("POST", f"/v3/kv/{operation}", json.dumps(body).encode())
        response = self._connection.getresponse()
        answer: Json = json.load(response)
        if response.status != 200:
            raise OSError(f"etcd refused a {operation}: {answer}")
        return answer


def renamed(pattern: Sequence[Stored], old: bytes, new: bytes) -> list[Stored]:
    """Copies with new uids. The stored protobuf holds lengths, so the two names must be equally long."""
    return [
        (key.replace(old, new), _UID.sub(lambda _: str(uuid.uuid4()).encode(), value.replace(old, new)))
        for key, value in pattern
    ]


def _encoded(data: bytes) -> str:
    return base64.b64encode(data).decode()
