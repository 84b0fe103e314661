"""Finds the webhook calls that failed during a request, and why."""

import re
from typing import Any

from kube_vitals.model.resources import ResourceType
from kube_vitals.subjects.audit.objects import Status

# Anchored, because a webhook's denial may quote another webhook's failure.
_ADMISSION = re.compile(r'(?:Internal error occurred: )?failed (?:calling|to call) (?:admission )?webhook "([^"]+)": ')
_CONVERSION = re.compile(r"conversion webhook for ([^/ ]+)/\S+ Kind=\S+ (?:failed|returned)")
# The first that matches wins: a webhook's own answer may hold any of the later phrases.
_CAUSES = {
    "bad_response": r"an error on the server|the server (?:could not|does not|has|is|rejected|responded|was)"
    r"|invalid webhook response|json parse error|cannot unmarshal",
    "no_service": r'service "[^"]*" not found|no service port|cannot route to service',
    "no_endpoints": r"no endpoints available",
    "cancelled": r"context canceled",
    "timeout": r"deadline exceeded|i/o timeout|handshake timeout|Client\.Timeout|timed out",
    "tls": r"x509:|tls:|root certificates|HTTP response to HTTPS client",
    "refused": r"connection refused",
    "unreachable": r"no route to host|no such host|is unreachable|connection reset|EOF|No agent available",
}
_PATTERNS = [(cause, re.compile(pattern)) for cause, pattern in _CAUSES.items()]
_SEARCHED_CHARACTERS = 2000


def failed_calls(status: Status, annotations: dict[str, Any] | None, type_: ResourceType) -> list[tuple[str, str]]:
    """(webhook, cause) for each failed call. The audit stream gives no cause for a call that failed open."""
    calls = [
        (webhook, "failed_open")
        for key, webhook in (annotations or {}).items()
        if key.startswith("failed-open.") and isinstance(webhook, str)
    ]
    if status.code >= 400 and status.message:
        message = status.message[:_SEARCHED_CHARACTERS]
        if found := _ADMISSION.match(message):
            calls.append((found[1], _cause(message[found.end() :])))
        elif (found := _CONVERSION.search(message)) and found[1] == type_.group and "denied the request" not in message:
            calls.append((str(type_), _cause(message[found.end() :])))
    return calls


def _cause(detail: str) -> str:
    return next((cause for cause, pattern in _PATTERNS if pattern.search(detail)), "other")
