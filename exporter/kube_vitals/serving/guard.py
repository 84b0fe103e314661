"""Apply the part of a web configuration that concerns single requests."""

import ipaddress
from collections.abc import Collection

from aiohttp import hdrs, web
from aiohttp.typedefs import Handler

from kube_vitals.serving.config import WebConfig
from kube_vitals.serving.passwords import Passwords

_LOGGED_IN = web.RequestKey("logged_in", bool)


def is_trusted(request: web.Request) -> bool:
    """Whether the reader has logged in, or is on this host, as with `kubectl port-forward`.

    It is the connection's own end that counts: behind a mesh's sidecar, every peer's address is loopback.
    """
    local = ipaddress.ip_address(request.get_extra_info("sockname", ("0.0.0.0",))[0])
    return request.get(_LOGGED_IN, False) or (getattr(local, "ipv4_mapped", None) or local).is_loopback


class Guard:
    def __init__(self, config: WebConfig, open_paths: Collection[str]) -> None:
        self._open_paths = frozenset(open_paths)
        self.apply(config)

    def apply(self, config: WebConfig) -> None:
        users = config.file.basic_auth_users
        self._passwords = Passwords(users) if users else None
        self._allowed_names = config.file.tls_server_config.client_allowed_sans
        self._headers = {name: value.strip() for name, value in config.file.http_server_config.headers.items()}

    def protect(self, app: web.Application) -> None:
        app.middlewares.insert(0, self._admit)
        app.on_response_prepare.append(self._add_headers)

    @web.middleware
    async def _admit(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        if self._allowed_names is not None and _client_names(request).isdisjoint(self._allowed_names):
            return web.Response(status=403, text="The client certificate has no name in client_allowed_sans\n")
        passwords = None if request.path in self._open_paths else self._passwords
        if passwords and not await passwords.accept(request.headers.get(hdrs.AUTHORIZATION, "")):
            challenge = {hdrs.WWW_AUTHENTICATE: 'Basic realm="kube-vitals"'}
            return web.Response(status=401, text="Unauthorized\n", headers=challenge)
        request[_LOGGED_IN] = bool(passwords or request.get_extra_info("peercert"))
        return await handler(request)

    async def _add_headers(self, _: web.Request, response: web.StreamResponse) -> None:
        # Added, not replaced: a browser enforces a page's own Content-Security-Policy along with the configured one.
        response.headers.extend([item for item in self._headers.items() if item not in response.headers.items()])


def _client_names(request: web.Request) -> set[str]:
    certificate = request.get_extra_info("peercert") or {}
    return {
        str(ipaddress.ip_address(name.strip())) if kind == "IP Address" else name
        for kind, name in certificate.get("subjectAltName", ())
        if kind in ("DNS", "IP Address", "URI", "email")
    }
