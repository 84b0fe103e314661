"""Turn list pages and watch frames into the few values worth keeping."""

from collections.abc import Callable, Mapping
from typing import Any, Generic, NamedTuple, TypeVar

import msgspec
from google.protobuf.message import DecodeError

from kube_vitals.kube import protobuf
from kube_vitals.kube.errors import StreamError
from kube_vitals.kube.framing import Framer, LengthFramer, LineFramer
from kube_vitals.model.cache import Key
from kube_vitals.model.lifelong_locks import LifelongLock, OwnedMeta, OwnedObject
from kube_vitals.model.objects import LEADER_ANNOTATION, Object, Schema
from kube_vitals.model.records import LockRecord, Marked, Terminating

T = TypeVar("T")
S = TypeVar("S", bound=Schema)

# What a codec raises for bytes that are not what they should be. msgspec's errors are ValueErrors.
DECODE_ERRORS = (ValueError, OverflowError, RecursionError, DecodeError)
# The event type given to the bookmark that ends a streaming list.
LIST_END = "LIST_END"
# (type, resourceVersion, key, what is kept of the object). A plain tuple, as one is made for every object.
WatchEvent = tuple[str, str, Key, T | None]

_LEADER_KEY = LEADER_ANNOTATION.encode()


class Page(NamedTuple, Generic[T]):
    kept: dict[Key, T]
    objects: int
    version: str
    next: str
    # The values of the annotation that asks to ignore an object.
    ignores: Mapping[Key, str] = {}


class _ListMeta(Schema, frozen=True):
    resource_version: str = ""
    next: str = msgspec.field(name="continue", default="")


class _List(Schema, frozen=True):
    metadata: _ListMeta
    items: list[msgspec.Raw] | None = None


class _Frame(Schema, frozen=True):
    type: str
    object: msgspec.Raw


class _Status(Schema, frozen=True):
    code: int = 500
    message: str = ""


def error_message(body: bytes) -> str:
    """The text of a failed response: a Status in either encoding, or plain text."""
    try:
        if body.startswith(protobuf.MAGIC):
            return str(protobuf.parse_status(body[4:]).body.message)
        return msgspec.json.decode(body, type=_Status).message
    except DECODE_ERRORS:
        return body.decode(errors="replace")


class Codec(Generic[T]):
    """Reads JSON objects as `schema`, and keeps what `keep` makes of each unless that is None."""

    list_accept = watch_accept = "application/json"

    def __init__(self, schema: type[S], keep: Callable[[S], T | None]) -> None:
        self._decode: Callable[[Any], Any] = msgspec.json.Decoder(schema).decode
        self._keep: Callable[[Any], T | None] = keep

    def page(self, content_type: str, body: bytes) -> Page[T]:
        page = msgspec.json.decode(body, type=_List)
        items = page.items or []
        kept = {
            (found.metadata.namespace, found.metadata.name): item
            for found in map(self._decode, items)
            if (item := self._keep(found)) is not None
        }
        return Page(kept, len(items), page.metadata.resource_version, page.metadata.next)

    def stream(self, content_type: str) -> tuple[Framer, Callable[[bytes], WatchEvent[T]]]:
        return LineFramer(), self._json_event

    def _json_event(self, line: bytes) -> WatchEvent[T]:
        frame = msgspec.json.decode(line, type=_Frame)
        if frame.type == "ERROR":
            status = msgspec.json.decode(frame.object, type=_Status)
            raise StreamError.of_status(status.code, status.message)
        if frame.type == "BOOKMARK":
            meta = msgspec.json.decode(frame.object, type=Object).metadata
            return (
                LIST_END if meta.annotations.initial_events_end else frame.type,
                meta.resource_version,
                ("", ""),
                None,
            )
        found = self._decode(frame.object)
        meta = found.metadata
        return frame.type, meta.resource_version, (meta.namespace, meta.name), self._keep(found)


def _metadata_accept(kind: str) -> str:
    form = f"as={kind};g=meta.k8s.io;v=v1"
    # An aggregated API may offer neither metadata form; whole objects decode just the same.
    return f"{protobuf.CONTENT_TYPE};{form},application/json;{form},application/json"


class MetadataCodec(Codec[Marked]):
    """Keeps terminating objects, locks that are not Leases, or both. Prefers protobuf, which spares the API server."""

    list_accept = _metadata_accept("PartialObjectMetadataList")
    watch_accept = _metadata_accept("PartialObjectMetadata")

    def __init__(self, *, terminating: bool = True, locks: bool = False) -> None:
        super().__init__(OwnedObject, lambda found: self._mark(found.metadata))
        self._terminating = terminating
        self._locks = locks

    def page(self, content_type: str, body: bytes) -> Page[Marked]:
        if content_type != protobuf.CONTENT_TYPE:
            return super().page(content_type, body)
        page = protobuf.parse_list(body[4:]).body
        may_hold_locks = self._locks and (_LEADER_KEY in body or protobuf.POD_OWNER in body)
        kept = {
            (meta.namespace, meta.name): item
            for meta in (found.metadata for found in page.items)
            if (may_hold_locks or meta.HasField("deleted")) and (item := self._mark(protobuf.full_meta(meta)))
        }
        return Page(kept, len(page.items), page.metadata.version, page.metadata.next)

    def stream(self, content_type: str) -> tuple[Framer, Callable[[bytes], WatchEvent[Marked]]]:
        if content_type != protobuf.CONTENT_TYPE:
            return super().stream(content_type)
        return LengthFramer(), self._protobuf_event

    def _protobuf_event(self, frame: bytes) -> WatchEvent[Marked]:
        kind, envelope = protobuf.split_watch_event(frame)
        if kind == "ERROR":
            status = protobuf.parse_status(envelope).body
            raise StreamError.of_status(status.code, status.message)
        brief = protobuf.parse_brief(envelope).body.metadata
        item = None
        may_be_lock = self._locks and (_LEADER_KEY in envelope or protobuf.POD_OWNER in envelope)
        if brief.deleted or kind == "BOOKMARK" or may_be_lock:
            meta = protobuf.full_meta(protobuf.parse_object(envelope).body.metadata)
            item = self._mark(meta)
            if kind == "BOOKMARK" and meta.annotations.initial_events_end:
                kind = LIST_END
        return kind, brief.version, (brief.namespace, brief.name), item

    def _mark(self, meta: OwnedMeta) -> Marked | None:
        terminating = Terminating.of(meta) if self._terminating else None
        lock = LockRecord.of_annotation(meta) if self._locks else None
        if terminating or lock:
            return Marked(terminating, lock)
        return LifelongLock.of(meta) if self._locks else None
