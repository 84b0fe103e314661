"""Leave out two kinds of start-up work that the exporter has no use for."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager

# At the default of 700, the garbage collector takes a tenth of the imports' time, and a third of a large diagnosis's.
ALLOCATIONS_BETWEEN_COLLECTIONS = 50_000
_SYSTEM_ROOTS = "SSL_CERT_FILE"


@contextmanager
def lean_imports() -> Iterator[None]:
    """On import, aiohttp loads the system's root certificates twice, for TLS contexts that no request of ours uses."""
    gc.set_threshold(ALLOCATIONS_BETWEEN_COLLECTIONS)
    given = os.environ.get(_SYSTEM_ROOTS)
    os.environ[_SYSTEM_ROOTS] = os.devnull
    try:
        yield
    finally:
        if given is None:
            del os.environ[_SYSTEM_ROOTS]
        else:
            os.environ[_SYSTEM_ROOTS] = given
