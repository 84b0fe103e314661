"""How much memory a Go controller needs at its peak to load a type into an informer.

Measured peaks. The controller manager with 48 MiB of Secrets: 88 MiB streaming, 146 to 185 MiB classic. Knative's net-
istio with 286 MiB: 610 MiB streaming, 1,255 MiB classic.
"""

from typing import NamedTuple

from kube_vitals.model import text
from kube_vitals.model.resources import ResourceType

_MIB = 2**20
# The low ends were measured on the controller manager, and the high ends on Knative's net-istio controller.
_IDLE = (16 * _MIB, 64 * _MIB)
# The cache holds each object once, and the garbage collector lets the heap grow to twice what is live.
_STREAMING = (1.5, 2.0)
# A classic list also holds the whole answer while it is decoded.
_CLASSIC = (2.7, 4.2)


class MemoryRange(NamedTuple):
    low: float
    high: float

    def __str__(self) -> str:
        return f"{_rounded(self.low)} to {_rounded(self.high)}"


def memory_needed(stored_bytes: float, streaming: bool | None = None) -> MemoryRange:
    """An estimate. With `streaming` None, the range covers both kinds of list."""
    low = _CLASSIC[0] if streaming is False else _STREAMING[0]
    high = _STREAMING[1] if streaming else _CLASSIC[1]
    return MemoryRange(_IDLE[0] + low * stored_bytes, _IDLE[1] + high * stored_bytes)


def _rounded(size_bytes: float) -> str:
    """More digits would claim a precision that the estimate lacks."""
    return text.size(float(f"{size_bytes / _MIB:.2g}") * _MIB)


class InterruptedLoad(NamedTuple):
    """What a process was loading when it died, and for how many seconds."""

    type: ResourceType
    seconds: float
    streaming: bool
    # "" for all of them.
    namespace: str
