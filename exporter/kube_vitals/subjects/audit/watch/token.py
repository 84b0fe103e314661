"""The bearer token that senders must present. Its file is read again as it changes."""

import hmac
import logging
import time
from codecs import BOM_UTF8
from pathlib import Path

from kube_vitals.model.errors import UsageError

log = logging.getLogger(__name__)

_REREAD_SECONDS = 1.0
_MAX_BYTES = 8000


class BearerToken:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._token = self._read()
        self._read_at = time.monotonic()
        self._complaint = ""

    def accepts(self, authorization: str) -> bool:
        if time.monotonic() - self._read_at >= _REREAD_SECONDS:
            self._refresh()
        scheme, _, offered = authorization.partition(" ")
        matches = hmac.compare_digest(offered.strip().encode(errors="surrogateescape"), self._token)
        return matches and scheme.lower() == "bearer"

    def _refresh(self) -> None:
        self._read_at = time.monotonic()
        try:
            self._token, self._complaint = self._read(), ""
        except UsageError as error:
            if self._complaint != str(error):
                log.warning("Keeping the previous audit token: %s", error)
            self._complaint = str(error)

    def _read(self) -> bytes:
        try:
            with self._path.open("rb") as file:
                content = file.read(_MAX_BYTES + 1)
        except OSError as error:
            raise UsageError(f"--audit.token-file {self._path}: {error.strerror}") from None
        token = content.removeprefix(BOM_UTF8).strip()
        if not token:
            raise UsageError(f"--audit.token-file {self._path} is empty")
        if len(content) > _MAX_BYTES or not all(0x21 <= byte <= 0x7E for byte in token):
            raise UsageError(f"--audit.token-file {self._path} must hold one token: ASCII, on one line, with no spaces")
        return token
