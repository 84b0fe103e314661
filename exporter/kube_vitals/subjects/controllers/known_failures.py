"""Recognise why a controller gave up, from its termination message or the end of its log.

That text may hold secrets. Only a fixed reason, a verb and names that are valid in the API ever leave this module.
"""

import re
from typing import NamedTuple

from kube_vitals.model.resources import ResourceType

# JSON and klog escape the quotes of a nested error, sometimes more than once.
_QUOTE = r'\\{0,7}"'
_NAME = r"[a-z0-9][-a-z0-9.]{0,252}"
_VERBS = "get|list|watch|create|update|patch|delete"
_FORBIDDEN = re.compile(
    rf"cannot (?P<verb>{_VERBS}) resource {_QUOTE}(?P<resource>{_NAME})(?:/[a-z]{{1,30}})?{_QUOTE} "
    rf"in API group {_QUOTE}(?P<group>{_NAME})?{_QUOTE}(?: in the namespace {_QUOTE}(?P<namespace>{_NAME}){_QUOTE})?"
)
_NO_KIND = re.compile(
    rf"no matches for kind {_QUOTE}(?P<kind>[A-Za-z][A-Za-z0-9]{{0,62}}){_QUOTE} "
    rf"in (?:version|group) {_QUOTE}(?P<group>{_NAME})[/\\\"]"
)
_FAILED_CALL = re.compile(rf"failed calling webhook {_QUOTE}(?P<name>{_NAME}){_QUOTE}")
_NOT_SERVED = re.compile(rf"could not find the requested resource \(get (?P<type>{_NAME})\)")
_LOST_LEADERSHIP = re.compile(r"leader ?election lost|failed to renew lease|leadership lost", re.IGNORECASE)
_CACHE_TIMEOUT = re.compile(
    r"timed out waiting for cache to be synced|failed to wait for .{0,80}?cache.{0,30}? to sync"
)
# An orderly stop of controller-runtime ends its election, and logs that as an error.
_ORDERLY_STOP = re.compile(r"^.*after stop sequence was engaged.*$", re.MULTILINE)
# A line of a dump by Go's runtime. The stack traces that loggers add to errors have no offsets.
_STACK_DUMP = re.compile(r"^(\s+\S+\.(go|s):\d+ \+0x[0-9a-f]+|goroutine \d+ .*\]:|panic: |fatal error: )", re.MULTILINE)
_LAST_LINES = 8
_LEASES = ResourceType("coordination.k8s.io", "leases")


class KnownFailure(NamedTuple):
    # forbidden, missing_type, lost_leadership, webhook, cache_timeout or panic.
    reason: str
    type: ResourceType | None = None
    verb: str = ""
    # Where the right is lacking; "" is the cluster scope.
    namespace: str = ""
    webhook: str = ""


def recognise(output: str) -> KnownFailure | None:
    """A cache time-out names whichever kind was waited for first, so it counts only when nothing explains it."""
    output = _ORDERLY_STOP.sub("", output)
    # Whatever a program logged before a panic of another kind is not why it ended.
    panic = output.rpartition("\npanic: ")[2]
    panicked = panic != output
    if panicked and not (_CACHE_TIMEOUT.search(panic) or _LOST_LEADERSHIP.search(panic)):
        output = panic
    refusals = [
        KnownFailure("forbidden", ResourceType(m["group"] or "", m["resource"]), m["verb"], m["namespace"] or "")
        for m in _FORBIDDEN.finditer(output)
    ]
    timed_out = _CACHE_TIMEOUT.search(output)
    # A program that stops for another reason also stops renewing, and may say so on its way out.
    if _LOST_LEADERSHIP.search(output) and not timed_out:
        return next((found for found in refusals if found.type == _LEASES), KnownFailure("lost_leadership"))
    # Programs outlive other refusals, such as that of an Event.
    if fatal := [found for found in refusals if found.verb in ("list", "watch") or found.type == _LEASES]:
        return fatal[-1]
    if found := _NO_KIND.search(output):
        return KnownFailure("missing_type", ResourceType(found["group"], plural(found["kind"])))
    if found := _NOT_SERVED.search(output):
        return KnownFailure("missing_type", ResourceType.parse(found["type"]))
    if timed_out:
        return KnownFailure("cache_timeout")
    # A failed call that it outlived is followed by more of its log, and so is a panic that it recovered from.
    lines = output.rstrip().splitlines()
    if found := _FAILED_CALL.search("".join(lines[:1] if panicked else lines[-1:])):
        return KnownFailure("webhook", webhook=found["name"])
    # A long dump pushes its own first line out.
    ending = "\n".join(lines[-_LAST_LINES:])
    return KnownFailure("panic") if panicked or _STACK_DUMP.search(ending) else None


def plural(kind: str) -> str:
    """The type is not served, so the cluster cannot say. This is the guess that client-go makes."""
    name = kind.lower()
    return re.sub(r"(?<![aeiou])y$", "ie", name) + ("es" if name.endswith(("s", "x", "ch", "sh")) else "s")
