"""Run a kubeconfig's exec plugin as client-go does."""

import asyncio
import json
import logging
import os
import re
from dataclasses import dataclass
from datetime import datetime
from subprocess import DEVNULL
from typing import Any, ClassVar

import msgspec

from kube_vitals.kube.credentials.child import Child
from kube_vitals.kube.credentials.kubeconfig import Plugin
from kube_vitals.kube.credentials.profile import CredentialsError, Grant
from kube_vitals.model.text import printable

log = logging.getLogger(__name__)

# Cloud plugins answer sooner than this, unless they wait for a person.
SLOW_AFTER = 5.0
# Twenty or more token characters with a digit among them.
_TOKEN_LIKE = re.compile(r"(?<![\w+/=.~-])(?=[\w+/=.~-]*\d)[\w+/=.~-]{20,}")


class _Status(msgspec.Struct, rename="camel"):
    token: str | None = None
    client_certificate_data: str | None = None
    client_key_data: str | None = None
    expiration_timestamp: datetime | None = None


class _ExecCredential(msgspec.Struct, rename="camel"):
    api_version: str
    status: _Status


@dataclass(frozen=True, repr=False)
class ExecPlugin:
    """`cluster` is what the plugin is told of the cluster, if it asks to be."""

    may_prompt: ClassVar[bool] = True
    settings: Plugin
    cluster: dict[str, Any]

    def __str__(self) -> str:
        return f"exec plugin {self.settings.command}"

    async def issue(self, on_terminal: bool) -> Grant:
        settings, child = self.settings, Child()
        interactive = on_terminal and os.isatty(0) and settings.interactive_mode != "Never"
        if settings.interactive_mode == "Always" and not interactive:
            raise CredentialsError("it needs a terminal (interactiveMode: Always), and standard input is not one")
        notice = asyncio.get_running_loop().call_later(SLOW_AFTER, self._log_wait, child)
        if on_terminal and os.isatty(2):
            notice.cancel()  # the plugin speaks for itself there
        try:
            status = await child.run(
                [settings.command, *settings.args],
                self._environment(interactive),
                stdin=0 if interactive else DEVNULL,
                on_terminal=on_terminal,
            )
        except FileNotFoundError:
            raise CredentialsError(" ".join(f"not found. {settings.install_hint}".split()).rstrip(".")) from None
        except (OSError, ValueError) as error:
            raise CredentialsError(f"cannot be run: {getattr(error, 'strerror', error)}") from None
        finally:
            notice.cancel()
        if status:
            raise CredentialsError(f"process returned {status}. {self._last_words(child)}".removesuffix(". "))
        return self._grant(child.stdout)

    def _environment(self, interactive: bool) -> dict[str, str]:
        spec = {"interactive": interactive, **({"cluster": self.cluster} if self.settings.provide_cluster_info else {})}
        info = {"apiVersion": self.settings.api_version, "kind": "ExecCredential", "spec": spec}
        given = {variable.name: variable.value for variable in self.settings.env}
        return {**os.environ, **given, "KUBERNETES_EXEC_INFO": json.dumps(info)}

    def _grant(self, output: bytearray) -> Grant:
        try:
            answer = msgspec.json.decode(output, type=_ExecCredential)
        except (msgspec.DecodeError, UnicodeError) as error:  # neither quotes the output
            raise CredentialsError(f"it printed no ExecCredential: {error}") from None
        if answer.api_version != self.settings.api_version:
            raise CredentialsError(f"its answer's apiVersion does not match {self.settings.api_version}")
        status = answer.status
        if bool(status.client_certificate_data) != bool(status.client_key_data):
            raise CredentialsError("it gave a client certificate or a key, but not both")
        if not (status.token or status.client_key_data):
            raise CredentialsError("it gave neither a token nor a client certificate")
        expires = status.expiration_timestamp.timestamp() if status.expiration_timestamp else None
        return Grant(status.token or "", status.client_certificate_data or "", status.client_key_data or "", expires)

    def _log_wait(self, child: Child) -> None:
        fields = {"plugin": self.settings.command, "says": self._last_words(child)}
        # One that has spoken and still runs waits for a person, and `check` shows only errors.
        log.log(
            logging.ERROR if child.stderr else logging.WARNING, "waiting for the exec plugin", extra={"fields": fields}
        )

    def _last_words(self, child: Child) -> str:
        """They name the cause, such as an expired login, but may repeat what the plugin was given or got."""
        words = child.stderr.decode(errors="replace")
        given = [variable.value for variable in self.settings.env] + self.settings.args
        for value in sorted(given, key=len, reverse=True):
            secret = value.partition("=")[2] if value.startswith("-") else value
            if len(secret) >= 8:
                words = words.replace(secret, "[hidden]")
        words = re.sub(r"(?i)(bearer\s+|(?:token|secret|password)\"?\s*[=:]\s*\")[^\s\"]+", r"\1[hidden]", words)
        words = printable(" ".join(_TOKEN_LIKE.sub("[hidden]", words).split()))
        return words if len(words) <= 300 else f"{words[:60]} … {words[-240:]}"
