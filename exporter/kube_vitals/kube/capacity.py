"""Fit the process for hundreds of connections: each watch holds one."""

import resource
from asyncio import BaseTransport, sslproto
from contextlib import suppress

# Most watches are nearly silent. asyncio's default is 256 KiB for each connection.
TLS_BUFFER_BYTES = 2 * 1024
_BULK_TLS_BUFFER_BYTES = 128 * 1024
# A response that has filled its buffer this often gets a larger one.
_FILLS_BEFORE_WIDENING = 32
_OPEN_FILES = 10_240


def prepare() -> None:
    # The attribute is undocumented, so a test guards it.
    sslproto.SSLProtocol.max_size = TLS_BUFFER_BYTES
    # The usual soft limits, 256 and 1,024, are fewer than a large cluster has types.
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(_OPEN_FILES, hard)
    if 0 <= soft < wanted:
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def widen(transport: BaseTransport | None, received: int) -> None:
    """Read a long response in larger steps, which spares turns of the event loop. Few types are that large or busy."""
    protocol = getattr(transport, "_ssl_protocol", None)
    if protocol and received > _FILLS_BEFORE_WIDENING * protocol.max_size:
        protocol.max_size = min(4 * protocol.max_size, _BULK_TLS_BUFFER_BYTES)
