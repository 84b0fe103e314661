"""A small blocking client that stages objects. It shares no code with the exporter, so each checks the other."""

import http.client
import json
import re
import ssl
import urllib.error
import urllib.request
from typing import Any, Self
from urllib.parse import quote

import urllib3

Json = dict[str, Any]


class ApiError(OSError):
    def __init__(self, status: int, body: str) -> None:
        super().__init__(f"HTTP {status}: {body[:600]}")
        self.status = status


def fetch(
    url: str,
    method: str = "GET",
    body: bytes | None = None,
    headers: dict[str, str] | None = None,
    context: ssl.SSLContext | None = None,
    timeout: float = 30,
) -> bytes:
    """One request, never through a proxy. Any status from 400 up is an ApiError."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context))
    try:
        with opener.open(urllib.request.Request(url, body, headers or {}, method=method), timeout=timeout) as response:
            return bytes(response.read())
    except urllib.error.HTTPError as error:
        raise ApiError(error.code, error.read().decode(errors="replace")) from None
    except http.client.HTTPException as error:
        raise OSError(repr(error)) from error


def plural(kind: str) -> str:
    name = kind.lower()
    if name == "endpoints":
        return name
    return re.sub(r"(?<![aeou])y$", "ie", name) + ("es" if name.endswith("s") else "s")


def collection_path(manifest: Json) -> str:
    version = manifest["apiVersion"]
    namespace = manifest["metadata"].get("namespace")
    scope = f"/namespaces/{namespace}" if namespace else ""
    return f"/{'apis' if '/' in version else 'api'}/{version}{scope}/{plural(manifest['kind'])}"


def object_path(manifest: Json) -> str:
    return f"{collection_path(manifest)}/{quote(manifest['metadata']['name'], safe='')}"


class Api:
    """It keeps its connections, as a TLS handshake costs both ends several times what a request does."""

    def __init__(self, url: str, token: str, context: ssl.SSLContext, user_agent: str = "lab") -> None:
        self._url = url
        self._pool = urllib3.PoolManager(ssl_context=context, maxsize=16, retries=False)
        self._headers = {"Authorization": f"Bearer {token}", "User-Agent": user_agent}

    def reconnecting(self) -> Self:
        """Make a connection for each request, so that a balancer chooses anew and a silenced link is left behind."""
        self._headers["Connection"] = "close"
        return self

    def raw(self, path: str, method: str = "GET", body: object = None, timeout: float = 30) -> bytes:
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        data = None if body is None else json.dumps(body).encode()
        headers = {**self._headers, "Content-Type": kind}
        try:
            response = self._pool.request(method, self._url + path, body=data, headers=headers, timeout=timeout)
        except urllib3.exceptions.HTTPError as error:
            raise OSError(repr(error)) from error
        if response.status >= 400:
            raise ApiError(response.status, response.data.decode(errors="replace"))
        return response.data

    def request(self, path: str, method: str = "GET", body: object = None, timeout: float = 30) -> Json:
        answer: Json = json.loads(self.raw(path, method, body, timeout))
        return answer

    def create(self, manifest: Json) -> Json:
        return self.request(collection_path(manifest), "POST", manifest)

    def get(self, manifest: Json) -> Json:
        return self.request(object_path(manifest))

    def patch(self, manifest: Json, patch: Json) -> Json:
        return self.request(object_path(manifest), "PATCH", patch)

    def delete(self, manifest: Json, **options: object) -> Json:
        return self.request(object_path(manifest), "DELETE", options or None)

    def terminate(self, manifest: Json) -> Json:
        """Create and delete it, so that its finalizers or grace period hold it."""
        self.create(manifest)
        self.delete(manifest)
        return manifest

    def let_go(self, manifest: Json) -> None:
        self.patch(manifest, {"metadata": {"finalizers": None}})

    def exists(self, manifest: Json) -> bool:
        try:
            self.get(manifest)
        except ApiError as error:
            if error.status != 404:
                raise
            return False
        return True
