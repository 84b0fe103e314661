"""Ways to look at the objects that a metadata watch passes over, so that one watch has several uses."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import msgspec

from kube_vitals.kube import protobuf
from kube_vitals.kube.codecs import MetadataCodec, Page, WatchEvent
from kube_vitals.kube.framing import Framer
from kube_vitals.model.cache import Key
from kube_vitals.model.dated import DatedMeta, DatedObject, Writes, unix
from kube_vitals.model.ignoring import IGNORE_ANNOTATION, is_ignored
from kube_vitals.model.lifelong_locks import NamedOwner, OwnedMeta
from kube_vitals.model.records import Marked

IGNORE_MARK = IGNORE_ANNOTATION.encode()


class _Items(msgspec.Struct):
    items: list[msgspec.Raw] | None = None


class _Event(msgspec.Struct):
    object: DatedObject


class Change(NamedTuple):
    """One event of a watch, after its first list. Never keep one: it holds the event's bytes."""

    # ADDED, MODIFIED or DELETED.
    kind: str
    key: Key
    content_type: str
    frame: bytes

    def writes(self) -> Writes:
        """This decodes the frame, so call it only for what stands out."""
        gone = self.kind == "DELETED"
        if self.content_type == protobuf.CONTENT_TYPE:
            return _of_message(self._message(), gone)
        return _of_json(msgspec.json.decode(self.frame, type=_Event).object.metadata, gone)

    def ignore_annotation(self) -> str:
        if IGNORE_MARK not in self.frame:
            return ""
        if self.content_type == protobuf.CONTENT_TYPE:
            return protobuf.full_meta(self._message()).annotations.ignore
        return msgspec.json.decode(self.frame, type=_Event).object.metadata.annotations.ignore

    def is_ignored(self) -> bool:
        return is_ignored(self.ignore_annotation())

    def _message(self) -> Any:
        return protobuf.parse_object(protobuf.split_watch_event(self.frame)[1]).body.metadata


class MarkerCodec(MetadataCodec):
    """Calls `found` for each object whose metadata holds the bytes `marker` anywhere."""

    def __init__(self, marker: bytes, found: Callable[[Key], None], *, terminating: bool) -> None:
        super().__init__(terminating=terminating)
        self._marker = marker
        self._found = found

    def page(self, content_type: str, body: bytes) -> Page[Marked]:
        if self._marker in body and content_type == protobuf.CONTENT_TYPE:
            for item in protobuf.parse_list(body[4:]).body.items:
                if self._marker in item.SerializeToString():
                    self._found((item.metadata.namespace, item.metadata.name))
        elif self._marker in body:
            for meta in _json_items(raw for raw in _raw_items(body) if self._marker in bytes(raw)):
                self._found((meta.namespace, meta.name))
        return super().page(content_type, body)

    def stream(self, content_type: str) -> tuple[Framer, Callable[[bytes], WatchEvent[Marked]]]:
        (framer, decode), marker, found = super().stream(content_type), self._marker, self._found

        def peek(frame: bytes) -> WatchEvent[Marked]:
            event = decode(frame)
            if marker in frame:
                found(event[2])
            return event

        return framer, peek


class WritesCodec(MetadataCodec):
    """Calls `seen` for every object."""

    def __init__(self, seen: Callable[[Key, Writes], None], *, terminating: bool) -> None:
        super().__init__(terminating=terminating)
        self._seen = seen

    def page(self, content_type: str, body: bytes) -> Page[Marked]:
        if content_type == protobuf.CONTENT_TYPE:
            for item in protobuf.parse_list(body[4:]).body.items:
                self._seen((item.metadata.namespace, item.metadata.name), _of_message(item.metadata, False))
        else:
            for meta in _json_items(_raw_items(body)):
                self._seen((meta.namespace, meta.name), _of_json(meta, False))
        return super().page(content_type, body)

    def stream(self, content_type: str) -> tuple[Framer, Callable[[bytes], WatchEvent[Marked]]]:
        framer, decode = super().stream(content_type)

        def peek(frame: bytes) -> WatchEvent[Marked]:
            kind, _, key, _ = event = decode(frame)
            if key[1]:
                self._seen(key, Change(kind, key, content_type, frame).writes())
            return event

        return framer, peek


def ignore_annotations(content_type: str, body: bytes) -> dict[Key, str]:
    """Of the objects on one page of a list."""
    if IGNORE_MARK not in body:
        return {}
    metas: Iterable[DatedMeta | OwnedMeta]
    if content_type == protobuf.CONTENT_TYPE:
        marked = (item for item in protobuf.parse_list(body[4:]).body.items if IGNORE_MARK in item.SerializeToString())
        metas = (protobuf.full_meta(item.metadata) for item in marked)
    else:
        metas = _json_items(raw for raw in _raw_items(body) if IGNORE_MARK in bytes(raw))
    return {(meta.namespace, meta.name): meta.annotations.ignore for meta in metas}


def _raw_items(body: bytes) -> list[msgspec.Raw]:
    return msgspec.json.decode(body, type=_Items).items or []


def _json_items(items: Iterable[msgspec.Raw]) -> Iterable[DatedMeta]:
    return (msgspec.json.decode(raw, type=DatedObject).metadata for raw in items)


def _of_message(meta: Any, gone: bool) -> Writes:
    entries = [(entry.manager, entry.time.seconds, entry.fields.raw) for entry in meta.managed]
    owner = next((NamedOwner(each.kind, each.uid, each.name) for each in meta.owners), None)
    return Writes(meta.created.seconds, meta.generation, gone or meta.HasField("deleted"), entries, owner)


def _of_json(meta: DatedMeta, gone: bool) -> Writes:
    entries = [(entry.manager, unix(entry.time) or 0, bytes(entry.fields_v1)) for entry in meta.managed_fields]
    created, owner = unix(meta.creation_timestamp) or 0, next(iter(meta.owner_references), None)
    return Writes(created, meta.generation, gone or bool(meta.deletion_timestamp), entries, owner)
