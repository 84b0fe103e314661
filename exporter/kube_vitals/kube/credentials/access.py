"""Keep credentials fresh for any number of concurrent requests."""

import asyncio
import logging
import math
import ssl
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Self

from multidict import CIMultiDict, CIMultiDictProxy
from yarl import URL

from kube_vitals.kube.credentials import child, routes, search
from kube_vitals.kube.credentials.profile import CredentialsError, Grant, Issuer, Profile
from kube_vitals.model import pem
from kube_vitals.model.errors import UsageError
from kube_vitals.model.text import duration, printable

log = logging.getLogger(__name__)

# The kubelet replaces a token at least two minutes before it ends.
REREAD_INTERVAL = 60.0
# A grant is renewed this long before it ends, so that no request waits for a plugin.
RENEW_AHEAD = 60.0
# Shorter than any request's own time-out, which would blame the API server. The plugin itself may run on.
PATIENCE = 7.0
# With nobody at a terminal, a plugin that takes this long waits for a login that will not come.
TIMEOUT = 30.0
_LOGIN_HINT = "if it waits for a login, log in with kubectl first"
# After a failure or a repeated rejection. A plugin's pause doubles, since each run may call a cloud's API.
FIRST_PAUSE = 1.0
LONGEST_PAUSE = 30.0


@dataclass(frozen=True)
class Access:
    """What one request needs. `headers` may repeat a name; `ssl` stays the same object until a certificate changes."""

    headers: Mapping[str, str] = field(repr=False)
    ssl: ssl.SSLContext
    proxy: URL | None = field(repr=False)
    server_hostname: str | None


class Credentials:
    def __init__(self, profile: Profile) -> None:
        url = routes.server_url(profile.server)
        self.server = str(url).rstrip("/")
        self.origin, self.context = profile.origin, profile.context
        self.namespace = profile.namespace or "default"
        # While true, a plugin may be prompting on the terminal. `before_prompt` is called first, to clear it.
        self.prompting = False
        self.before_prompt: Callable[[], None] = lambda: None
        self._profile = profile
        self._proxy = routes.proxy_for(url, profile.proxy)
        self._issuer = profile.issuer
        self._tls: tuple[tuple[str, str, str], ssl.SSLContext] | None = None
        self._grant = Grant()
        self._access = self._assemble(self._grant)
        self._failure: str | None = None
        self._complaint: str | None = None
        self._renewal: asyncio.Task[None] | None = None
        # The wall clock, since plugins give expiry on it and it runs on while a laptop sleeps.
        self._grant_due = 0.0 if self._issuer else math.inf
        self._grant_ends = 0.0
        self._reread_due = time.monotonic() + REREAD_INTERVAL
        self._paused_until = 0.0
        self._pause = 0.0
        self._last_setback = -math.inf

    @classmethod
    async def load(cls, kubeconfig: str | None, context: str | None) -> Self:
        """Find and check the configuration. It dials nothing and runs no plugin."""
        try:
            profile = search.locate(kubeconfig, context)
        except CredentialsError as error:
            raise UsageError(printable(str(error))) from None
        try:
            return cls(profile)
        except CredentialsError as error:
            raise UsageError(f"{profile.origin}: {error}") from None

    async def log_in(self) -> None:
        """Wait for the first credentials for as long as they take, as kubectl does."""
        if self._issuer:
            await self._renew(patient=True)
            if self._failure and child.has_terminal():  # a retry would prompt again
                raise UsageError(self._failure)

    async def access(self) -> Access:
        now = time.monotonic()
        due = now >= self._reread_due or time.time() >= self._grant_due
        if due and now >= self._paused_until and not self._renewal:
            self._renewal = asyncio.create_task(self._renew(), name="renew credentials")
        if time.time() < self._grant_ends:
            return self._access
        if self._renewal:
            _, unfinished = await asyncio.wait([self._renewal], timeout=PATIENCE)
            if unfinished:
                raise CredentialsError(f"{self._issuer}: no answer yet; {_LOGIN_HINT}")
        if self._failure:
            raise CredentialsError(self._failure)
        return self._access

    def rejected(self, access: Access) -> None:
        """The API server answered 401. Late news of credentials that were since replaced is ignored."""
        if access is not self._access:
            return
        self._grant_ends = 0
        if self._reread_due and not self._renewal:
            self._reread_due = 0
            if self._issuer:
                self._grant_due = 0
            self._back_off(at_least=0)

    def _back_off(self, at_least: float) -> None:
        now = time.monotonic()
        repeated = now - self._last_setback < 3 * LONGEST_PAUSE
        longest = LONGEST_PAUSE if self._issuer else FIRST_PAUSE
        self._pause = min(max(2 * self._pause, FIRST_PAUSE), longest) if repeated else at_least
        self._last_setback = now
        self._paused_until = now + self._pause

    async def _renew(self, patient: bool = False) -> None:
        try:
            if self._issuer and time.time() >= self._grant_due:
                self._accept(await self._ask(self._issuer, patient))
            else:
                self._access = self._assemble(self._grant)
            self._failure = None
        except CredentialsError as error:
            self._back_off(at_least=FIRST_PAUSE)
            if self._issuer:
                self._failure, self._grant_due = f"{self._issuer}: {error}", 0
            elif self._complaint != str(error):
                # A file may be caught half-written, and what it held before may well still work.
                log.warning("keeping the previous credentials", extra={"fields": {"error": str(error)}})
                self._complaint = str(error)
        finally:
            self._reread_due = time.monotonic() + REREAD_INTERVAL
            self._renewal = None

    async def _ask(self, issuer: Issuer, patient: bool) -> Grant:
        self.prompting = issuer.may_prompt and child.has_terminal()
        try:
            if self.prompting:
                self.before_prompt()
            async with asyncio.timeout(None if self.prompting or (patient and issuer.may_prompt) else TIMEOUT):
                return await issuer.issue(self.prompting)
        except TimeoutError:
            raise CredentialsError(f"no answer within {duration(TIMEOUT)}; {_LOGIN_HINT}") from None
        finally:
            self.prompting = False

    def _accept(self, grant: Grant) -> None:
        self._access, self._grant = self._assemble(grant), grant
        now = time.time()
        left = math.inf if grant.expires is None else grant.expires - now
        if left <= 0:  # our clock may be what is wrong, so let the API server judge
            left = LONGEST_PAUSE
        self._grant_ends = now + left
        self._grant_due = now + max(left - RENEW_AHEAD, left / 2, FIRST_PAUSE)

    def _assemble(self, grant: Grant) -> Access:
        profile = self._profile
        headers = CIMultiDict(profile.headers)
        if token := (grant.token or profile.token.read("token file")).strip():
            if not (token.isascii() and token.isprintable()):
                raise CredentialsError("the token holds a line break or another character that no token has")
            headers["Authorization"] = f"Bearer {token}"
        return Access(CIMultiDictProxy(headers), self._tls_context(grant), self._proxy, profile.server_name)

    def _tls_context(self, grant: Grant) -> ssl.SSLContext:
        profile = self._profile
        authority, certificate, key = material = (
            profile.authority.read("CA file"),
            grant.certificate or profile.certificate.read("client certificate"),
            grant.key or profile.key.read("client key"),
        )
        if self._tls and self._tls[0] == material:
            return self._tls[1]
        # Not create_default_context: from Python 3.13 it is stricter than Go, and refuses older clusters' CAs.
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # Go trusts an intermediate CA given alone
        try:
            if not profile.verify:
                context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
            elif authority:
                pem.trust(context, authority)
            else:
                context.load_default_certs()
            if certificate:
                pem.present(context, certificate, key)
        except ValueError as error:
            raise CredentialsError(str(error)) from None
        self._tls = material, context
        return context
