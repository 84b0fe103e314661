"""Cuts a stream of bytes into lines of bounded length."""

from codecs import BOM_UTF8


class LineSplitter:
    """A line longer than `limit` is not kept: it comes out as None, as soon as it passes the limit."""

    def __init__(self, limit: int, *, mid_line: bool = False) -> None:
        self._limit = limit
        self._partial = bytearray()
        self._skipping = mid_line

    @property
    def mid_line(self) -> bool:
        return bool(self._partial)

    def feed(self, chunk: bytes) -> list[bytes | None]:
        *ended, rest = chunk.split(b"\n")
        lines: list[bytes | None] = []
        if ended:
            lines += self._extend(ended[0])
            lines += self.finish()
            lines += (line.removeprefix(BOM_UTF8) if len(line) <= self._limit else None for line in ended[1:])
        return lines + self._extend(rest)

    def finish(self) -> list[bytes | None]:
        """The line that has no end yet, if there is one."""
        line, skipped = bytes(self._partial), self._skipping
        self._partial, self._skipping = bytearray(), False
        return [] if skipped else [line.removeprefix(BOM_UTF8)]

    def _extend(self, part: bytes) -> list[bytes | None]:
        if self._skipping:
            return []
        self._partial += part
        if len(self._partial) <= self._limit:
            return []
        self._partial, self._skipping = bytearray(), True
        return [None]
