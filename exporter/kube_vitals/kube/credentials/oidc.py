"""A kubeconfig's `auth-provider: oidc`."""

import base64
import json
import sys
import time
from dataclasses import dataclass
from typing import ClassVar

from kube_vitals.kube.credentials.child import Child
from kube_vitals.kube.credentials.profile import CredentialsError, Grant

# The `kubernetes` package renews no token that has longer than this to live.
_RENEWABLE_WITHIN = 300
# -P keeps the working directory off the helper's import path.
_HELPER = (sys.executable, "-P", "-m", "kube_vitals.kube.credentials.oidc_helper")


@dataclass(repr=False)
class OidcProvider:
    may_prompt: ClassVar[bool] = False
    settings: dict[str, str]

    def __str__(self) -> str:
        return f"OIDC provider {self.settings.get('idp-issuer-url', '')}".rstrip()

    async def issue(self, on_terminal: bool) -> Grant:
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
        self.settings, cause = json.loads(child.stdout)
        return str(cause)

    def _lasts(self, seconds: float) -> bool:
        return (self._expiry() or 0) > time.time() + seconds

    def _expiry(self) -> float | None:
        try:
            return float(json.loads(base64.urlsafe_b64decode(self.settings["id-token"].split(".")[1] + "=="))["exp"])
        except (LookupError, TypeError, ValueError):
            return None
