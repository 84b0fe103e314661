"""Follows an audit log file from its end, through rotation and truncation."""

import asyncio
import os
import stat
from itertools import chain
from pathlib import Path
from typing import Self

from kube_vitals.model.errors import UsageError
from kube_vitals.model.lines import LineSplitter
from kube_vitals.model.text import size
from kube_vitals.subjects.audit.watch.envelopes import Unusable, records_in_line
from kube_vitals.subjects.audit.watch.feed import Feed

MAX_LINE_BYTES = 16 * 2**20
POLL_SECONDS = 0.25
_CHUNK_BYTES = 2**18
# This much of what was last read is compared with the file, to notice a truncation that has been written over.
_ANCHOR_BYTES = 1024


class _OpenLog:
    def __init__(self, path: Path, *, from_end: bool) -> None:
        # Without O_NONBLOCK, opening a pipe would wait for a writer.
        self._descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        self.identity = os.fstat(self._descriptor)
        if not stat.S_ISREG(self.identity.st_mode):
            self.close()
            raise OSError(0, "not a regular file")
        self._offset = self.identity.st_size if from_end else 0
        self._anchor = os.pread(
            self._descriptor, min(self._offset, _ANCHOR_BYTES), max(0, self._offset - _ANCHOR_BYTES)
        )
        self.splitter = LineSplitter(MAX_LINE_BYTES, mid_line=self._anchor[-1:] not in (b"", b"\n"))

    def read(self) -> list[bytes | None] | None:
        """The next lines, or None at the end of the file."""
        data = os.pread(self._descriptor, len(self._anchor) + _CHUNK_BYTES, self._offset - len(self._anchor))
        if not data.startswith(self._anchor):
            self._offset, self._anchor, self.splitter = 0, b"", LineSplitter(MAX_LINE_BYTES)
            return []
        chunk = data[len(self._anchor) :]
        self._offset += len(chunk)
        self._anchor = data[-_ANCHOR_BYTES:]
        # A writer that does not append leaves a hole of zeros after a truncation.
        return self.splitter.feed(chunk.lstrip(b"\0")) if chunk else None

    def close(self) -> None:
        os.close(self._descriptor)


class Follower:
    """Use as a context manager. A file that appears later is read from its start."""

    def __init__(self, path: Path, feed: Feed) -> None:
        self._path = path
        self._feed = feed
        self._log: _OpenLog | None = None

    def __enter__(self) -> Self:
        try:
            self._log = _OpenLog(self._path, from_end=True)
        except FileNotFoundError:
            pass
        except OSError as error:
            raise UsageError(f"--audit.log-path {self._path}: {error.strerror}") from None
        return self

    def __exit__(self, *_: object) -> None:
        if self._log:
            self._log.close()

    async def work(self) -> None:
        while True:
            try:
                lines = await asyncio.to_thread(self._next_lines)
            except OSError as error:
                self._feed.warn("Cannot read the audit log", f"{self._path}: {error.strerror}")
                lines = None
            if lines is None:
                await asyncio.sleep(POLL_SECONDS)
                continue
            if too_long := lines.count(None):
                self._feed.audit.refusals["audit_line_size"] += too_long
                await self._feed.deliver(iter([Unusable(f"a line of over {size(MAX_LINE_BYTES)}")] * too_long))
            await self._feed.deliver(chain.from_iterable(map(records_in_line, filter(None, lines))))

    def _next_lines(self) -> list[bytes | None] | None:
        old = self._log
        if not old:
            self._log = _OpenLog(self._path, from_end=False)
            return []
        if (lines := old.read()) is not None:
            return lines
        # A renamed file may be written to until the writer starts on the new one. Only then is it read a last time.
        current = self._path.stat()
        if os.path.samestat(current, old.identity) or not current.st_size:
            return None
        if (lines := old.read()) is not None:
            return lines
        self._log = _OpenLog(self._path, from_end=False)
        old.close()
        return old.splitter.finish()
