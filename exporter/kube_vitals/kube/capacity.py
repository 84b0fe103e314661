"""Fit the process for hundreds of connections: each watch holds one."""

import resource
from asyncio import BaseTransport
from contextlib import suppress

# Most watches are nearly silent. asyncio's default is 256 KiB for each connection.
TLS_BUFFER_BYTES = 2 * 1024
_BULK_TLS_BUFFER_BYTES = 128 * 1024
# A response that has filled its buffer this often gets a larger one.
_FILLS_BEFORE_WIDENING = 32
_OPEN_FILES = 10_240


def raise_open_files_limit() -> None:
    # The usual soft limits, 256 and 1,024, are fewer than a large cluster has types.
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(_OPEN_FILES, hard)
    if 0 <= soft < wanted:
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def fit_tls_buffer(transport: BaseTransport | None, received: int) -> None:
    """Size one connection's buffer by the length of its response so far. Few types are large or busy.

    asyncio has no setting for this, and the attributes are undocumented, so a test guards them.
    """
    protocol = getattr(transport, "_ssl_protocol", None)
    size = TLS_BUFFER_BYTES
    while size < _BULK_TLS_BUFFER_BYTES and received > _FILLS_BEFORE_WIDENING * size:
        size *= 4
    if protocol and protocol.max_size != size:
        protocol.max_size, protocol._ssl_buffer = size, bytearray(size)
        protocol._ssl_buffer_view = memoryview(protocol._ssl_buffer)
