"""Cut a watch stream into frames. A frame may span any number of chunks, and memory is bounded by `limit`."""

from typing import Protocol

from kube_vitals.kube.errors import TooLargeError
from kube_vitals.model.lines import LineSplitter

# etcd stores at most 1.5 MiB an object by default; JSON and escaping can multiply that.
MAX_FRAME_BYTES = 16 * 2**20


class Framer(Protocol):
    @property
    def mid_frame(self) -> bool: ...

    def feed(self, chunk: bytes) -> list[bytes]:
        """The frames that `chunk` completes."""


class LineFramer:
    """JSON: one frame a line."""

    def __init__(self, limit: int = MAX_FRAME_BYTES) -> None:
        self._limit = limit
        self._splitter = LineSplitter(limit)

    @property
    def mid_frame(self) -> bool:
        return self._splitter.mid_line

    def feed(self, chunk: bytes) -> list[bytes]:
        lines = self._splitter.feed(chunk)
        if None in lines:
            raise TooLargeError("frame_size", self._limit)
        return list(filter(None, lines))


class LengthFramer:
    """Protobuf: each frame follows its length, four bytes big-endian."""

    def __init__(self, limit: int = MAX_FRAME_BYTES) -> None:
        self._limit = limit
        self._rest = bytearray()
        self._wanted = 0

    @property
    def mid_frame(self) -> bool:
        return bool(self._rest)

    def feed(self, chunk: bytes) -> list[bytes]:
        if self._rest:
            self._rest += chunk
            if len(self._rest) < self._wanted:
                return []
            chunk, self._rest = bytes(self._rest), bytearray()
        frames = []
        start, available = 0, len(chunk)
        self._wanted = 4
        while start + 4 <= available:
            size = int.from_bytes(chunk[start : start + 4])
            if size > self._limit:
                raise TooLargeError("frame_size", self._limit)
            if start + 4 + size > available:
                self._wanted = 4 + size
                break
            frames.append(chunk[start + 4 : start + 4 + size])
            start += 4 + size
        if start < available:
            self._rest += chunk[start:]
        return frames
