"""The few fields of the API's protobuf messages that a metadata informer reads.

The schema is built at import, so that no compiler or generated file is needed. Field numbers are those of
k8s.io/apimachinery's generated.proto files.
"""

from datetime import UTC, datetime
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from msgspec import Raw

from kube_vitals.model.ignoring import IGNORE_ANNOTATION
from kube_vitals.model.lifelong_locks import NamedOwner, OwnedMeta
from kube_vitals.model.objects import (
    INITIAL_EVENTS_END_ANNOTATION,
    LEADER_ANNOTATION,
    Annotations,
    ManagedFields,
)

CONTENT_TYPE = "application/vnd.kubernetes.protobuf"
# Every object comes in an envelope that follows these bytes.
MAGIC = b"k8s\x00"
# How an owner reference to a pod begins.
POD_OWNER = b"\x0a\x03Pod"

_SCHEMA = {
    "Bytes": {1: "bytes raw"},
    # Enough to pass over an ordinary object.
    "BriefMeta": {1: "string name", 3: "string namespace", 6: "string version", 9: "bytes deleted"},
    "Brief": {1: "BriefMeta metadata"},
    "BriefEnvelope": {2: "Brief body"},
    "Time": {1: "int64 seconds"},
    "Pair": {1: "string key", 2: "bytes value"},
    "Owner": {1: "string kind", 3: "string name", 4: "string uid"},
    "ManagedFields": {1: "string manager", 4: "Time time", 7: "Bytes fields"},
    "Meta": {
        1: "string name",
        3: "string namespace",
        5: "string uid",
        6: "string version",
        7: "int64 generation",
        8: "Time created",
        9: "Time deleted",
        11: "Pair* labels",
        12: "Pair* annotations",
        13: "Owner* owners",
        14: "string* finalizers",
        17: "ManagedFields* managed",
    },
    "Object": {1: "Meta metadata"},
    "Envelope": {2: "Object body"},
    "ListMeta": {2: "string version", 3: "string next"},
    "List": {1: "ListMeta metadata", 2: "Object* items"},
    "ListEnvelope": {2: "List body"},
    "Status": {3: "string message", 6: "int32 code"},
    "StatusEnvelope": {2: "Status body"},
}


def message_classes(schema: dict[str, dict[int, str]]) -> dict[str, Any]:
    """`schema` gives each message's fields by number, as "TYPE name"; a * after the type makes it repeated."""
    kinds = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="kube_vitals.proto", syntax="proto2")
    for name, fields in schema.items():
        message = file.message_type.add(name=name)
        for number, declaration in fields.items():
            kind, field_name = declaration.split()
            label = kinds.LABEL_REPEATED if kind.endswith("*") else kinds.LABEL_OPTIONAL
            field = message.field.add(name=field_name, number=number, label=label)
            kind = kind.rstrip("*")
            if kind in schema:
                field.type, field.type_name = kinds.TYPE_MESSAGE, f".{kind}"
            else:
                field.type = getattr(kinds, f"TYPE_{kind.upper()}")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return {name: message_factory.GetMessageClass(pool.FindMessageTypeByName(name)) for name in schema}


_classes = message_classes(_SCHEMA)
parse_brief = _classes["BriefEnvelope"].FromString
parse_object = _classes["Envelope"].FromString
parse_list = _classes["ListEnvelope"].FromString
parse_status = _classes["StatusEnvelope"].FromString

_ANNOTATION_FIELDS = {
    IGNORE_ANNOTATION: "ignore",
    LEADER_ANNOTATION: "leader",
    INITIAL_EVENTS_END_ANNOTATION: "initial_events_end",
}


def split_watch_event(frame: bytes) -> tuple[str, bytes]:
    """An event's type and its object's envelope.

    A frame is the type, as a short field 1, and then only the object, which begins with MAGIC. Cutting it here saves a
    parse and two copies for every object in the cluster.
    """
    start = frame.index(MAGIC) + len(MAGIC)
    if frame[0] != 0x0A:
        raise ValueError("an event does not begin with its type")
    return frame[2 : 2 + frame[1]].decode(), frame[start:]


def full_meta(meta: Any) -> OwnedMeta:
    """A Meta message as the value that its JSON form decodes to."""
    annotations = {
        _ANNOTATION_FIELDS[pair.key]: _text(pair.value) for pair in meta.annotations if pair.key in _ANNOTATION_FIELDS
    }
    return OwnedMeta(
        name=_text(meta.name),
        namespace=_text(meta.namespace),
        resource_version=_text(meta.version),
        annotations=Annotations(**annotations),
        uid=_text(meta.uid),
        creation_timestamp=_time(meta.created),
        deletion_timestamp=_time(meta.deleted),
        labels={_text(pair.key): _text(pair.value) for pair in meta.labels},
        finalizers=tuple(map(_text, meta.finalizers)),
        owner_references=tuple(
            NamedOwner(_text(owner.kind), _text(owner.uid), _text(owner.name)) for owner in meta.owners
        ),
        managed_fields=tuple(
            ManagedFields(_text(entry.manager), _time(entry.time), Raw(entry.fields.raw)) for entry in meta.managed
        ),
    )


def _text(value: str | bytes) -> str:
    """The library gives a string field as bytes if it is not UTF-8. One such object must not fail its type."""
    return value if isinstance(value, str) else value.decode(errors="replace")


def _time(time: Any) -> datetime | None:
    return datetime.fromtimestamp(time.seconds, UTC) if time.HasField("seconds") else None
