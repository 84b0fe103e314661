"""A kubeconfig's `auth-provider: oidc`."""

import asyncio
import base64
import json
import logging
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import ClassVar

from kube_vitals.kube.credentials import saved_tokens
from kube_vitals.kube.credentials.child import Child
from kube_vitals.kube.credentials.kubeconfig import Source
from kube_vitals.kube.credentials.profile import CredentialsError, Grant

log = logging.getLogger(__name__)

_TRIES_FOR_THE_LOCK = 20
# The `kubernetes` package renews no token that has longer than this to live.
_RENEWABLE_WITHIN = 300
# -P keeps the working directory off the helper's import path.
_HELPER = (sys.executable, "-P", "-m", "kube_vitals.kube.credentials.oidc_helper")


@dataclass(repr=False)
class OidcProvider:
    may_prompt: ClassVar[bool] = False
    settings: dict[str, str]
    source: Source
    # The tokens that the file was last seen to hold.
    _saved: dict[str, str] | None = None

    def __str__(self) -> str:
        return f"OIDC provider {self.settings.get('idp-issuer-url', '')}".rstrip()

    async def issue(self, on_terminal: bool) -> Grant:
        self._adopt_saved_tokens()
        if self._expiry() is None:
            raise CredentialsError("the kubeconfig holds no valid id-token; log in with kubectl first")
        cause = "" if self._lasts(_RENEWABLE_WITHIN) else await self._renew()
        if not self._lasts(0):
            raise CredentialsError(f"the id-token has expired and was not renewed ({cause}); log in again")
        return Grant(self.settings["id-token"], expires=self._expiry())

    async def _renew(self) -> str:
        """What to blame if the token is still old. Never the helper's standard error, which could quote a secret."""
        child = Child()
        try:
            status = await child.run(_HELPER, stdin=json.dumps(self.settings).encode())
        except OSError as error:
            return f"cannot start {sys.executable}: {error.strerror}"
        if status:
            return f"`{' '.join(_HELPER)}` ended with status {status}"
        before = self.settings["id-token"]
        self.settings, cause = json.loads(child.stdout)
        if self.settings["id-token"] != before:
            await self._save_tokens()
        return str(cause)

    def _adopt_saved_tokens(self) -> None:
        """kubectl may have renewed them, or the user logged in again."""
        with suppress(OSError, ValueError):
            if (saved := saved_tokens.read(self.source, self.settings)) != self._saved:
                self.settings, self._saved = self.settings | saved, saved

    async def _save_tokens(self) -> None:
        for tries_left in reversed(range(_TRIES_FOR_THE_LOCK)):
            try:
                saved_tokens.write(self.source, self.settings)
                return
            except (OSError, ValueError) as error:
                if not (isinstance(error, FileExistsError) and tries_left):
                    fields = {"kubeconfig": str(self.source.path), "error": str(error)}
                    log.warning(
                        "the renewed OIDC token was not saved; kubectl may need a login", extra={"fields": fields}
                    )
                    return
            await asyncio.sleep(0.1)

    def _lasts(self, seconds: float) -> bool:
        return (self._expiry() or 0) > time.time() + seconds

    def _expiry(self) -> float | None:
        try:
            return float(json.loads(base64.urlsafe_b64decode(self.settings["id-token"].split(".")[1] + "=="))["exp"])
        except (LookupError, TypeError, ValueError):
            return None
