"""A real Chromium that can reach nothing but loopback."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from unittest.mock import patch

from playwright.sync_api import Browser, sync_playwright

from lab import programs

_OFFLINE = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"


@contextmanager
def launched() -> Iterator[Browser]:
    libraries = ":".join(filter(None, (programs.browser_library_path(), os.environ.get("LD_LIBRARY_PATH"))))
    with patch.dict(os.environ, LD_LIBRARY_PATH=libraries):
        playwright = sync_playwright().start()
    try:
        with playwright.chromium.launch(executable_path=programs.find("chromium"), args=[_OFFLINE]) as chromium:
            yield chromium
    finally:
        playwright.stop()
