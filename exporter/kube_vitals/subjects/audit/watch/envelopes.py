"""Finds audit events in JSON, bare or in the envelopes of the API server, log shippers and cloud log services."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import msgspec
from msgspec import Raw, Struct, field

from kube_vitals.model.text import shortened
from kube_vitals.subjects.audit.objects import Event


class Unusable(NamedTuple):
    """Stands in for a record that is not an audit event. `why` quotes nothing of its content."""

    why: str


# None stands for a blank, so that a reader regains control even within a long run of them.
Record = Event | Unusable | None

NOT_JSON = Unusable("not JSON, or cut short")
FOREIGN = Unusable("JSON, but not a Kubernetes audit event")
GKE = Unusable("a GKE (Google Cloud Audit Logs) entry, whose schema is not supported")
JSON_ERRORS = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)
_MAX_NESTING = 8
_ABSENT = Raw()


class _AnyObject(Struct, gc=False):
    pass


class _Envelope(Struct):
    # An EventList.
    items: Raw = _ABSENT
    # CloudWatch Logs: filter-log-events and get-log-events, a subscription, and a Logs Insights query.
    events: Raw = _ABSENT
    log_events: Raw = field(default=_ABSENT, name="logEvents")
    results: Raw = _ABSENT
    at_message: Raw = field(default=_ABSENT, name="@message")
    column: Raw = field(default=_ABSENT, name="field")
    value: Raw = _ABSENT
    # Azure Monitor: an event hub's batch, a resource log's record, and rows of AzureDiagnostics and of AKSAudit.
    records: Raw = _ABSENT
    properties: Raw = _ABSENT
    log_s: Raw = _ABSENT
    aks_audit_uri: Raw = field(default=_ABSENT, name="RequestUri")
    # A line that Fluent Bit, Vector or one of the above did not parse.
    log: Raw = _ABSENT
    message: Raw = _ABSENT
    # Fluent Bit's Kafka input, which reads an Azure event hub.
    payload: Raw = _ABSENT

    proto_payload: Raw = field(default=_ABSENT, name="protoPayload")
    audit_id: Raw = field(default=_ABSENT, name="auditID")

    def content(self) -> Raw | None:
        batches = (self.items, self.events, self.log_events, self.results, self.records)
        singles = (self.at_message, self.properties, self.log_s, self.log, self.message, self.payload)
        return next(filter(None, batches + singles), self.value if self.column else None)


_AKS_AUDIT_TEXT = {
    "AuditId": "auditID",
    "Stage": "stage",
    "Verb": "verb",
    "RequestUri": "requestURI",
    "UserAgent": "userAgent",
    "RequestReceivedTime": "requestReceivedTimestamp",
    "StageReceivedTime": "stageTimestamp",
}
_AKS_AUDIT_DYNAMIC = {
    "User": "user",
    "SourceIps": "sourceIPs",
    "ObjectRef": "objectRef",
    "ResponseStatus": "responseStatus",
    "Annotations": "annotations",
}
# Not strict, as some log stores turn the status code into text.
_decode_event = msgspec.json.Decoder(Event, strict=False).decode
_decode_wrapper = msgspec.json.Decoder(_Envelope | list[Raw] | str | None).decode
_decode_row = msgspec.json.Decoder(dict[str, Raw]).decode
_decode_one = msgspec.json.Decoder(Raw).decode
_decode_many = msgspec.json.Decoder(Raw).decode_lines
_check_objects = msgspec.json.Decoder(_AnyObject).decode_lines


def split_documents(text: bytes | bytearray) -> list[Raw]:
    """One JSON document, or several objects with or without space between them."""
    with suppress(msgspec.DecodeError):
        return [_decode_one(text)]
    # Refused before splitting, as a long run of bare numbers would take thirty times its size in memory.
    _check_objects(text)
    return _decode_many(text)


def records_in_line(line: bytes) -> Iterator[Record]:
    """One line of a log. Exports put a time or a name before the JSON, and run documents together."""
    try:
        event = _decode_event(line)
    except JSON_ERRORS:
        pass
    else:
        yield event
        return
    if not line.strip(b"[], \t\r\n\0"):
        yield None
        return
    # The last form is a line of an array that has one element on each line.
    for text in (line, line[max(0, line.find(b"{")) : line.rfind(b"}") + 1]):
        try:
            documents = split_documents(text)
        except JSON_ERRORS:
            continue
        if documents:
            for document in documents:
                yield from records_in(document)
            return
    yield NOT_JSON


def records_in(document: bytes | Raw, depth: int = 0) -> Iterator[Record]:
    try:
        event = _decode_event(document)
    except msgspec.ValidationError as error:
        yield from _unwrapped(document, str(error), depth)
    except JSON_ERRORS:
        yield NOT_JSON
    else:
        yield event


def _unwrapped(document: bytes | Raw, complaint: str, depth: int) -> Iterator[Record]:
    try:
        wrapper = _decode_wrapper(document)
    except msgspec.ValidationError:
        yield FOREIGN
        return
    except JSON_ERRORS:
        yield NOT_JSON
        return
    if depth > _MAX_NESTING:
        yield FOREIGN
    elif wrapper is None or wrapper == []:
        yield None
    elif isinstance(wrapper, list):
        for element in wrapper:
            yield from records_in(element, depth + 1)
    elif isinstance(wrapper, str):
        yield from records_in(wrapper.encode(), depth + 1)
    elif wrapper.column and bytes(wrapper.column) != b'"@message"':
        yield None
    elif wrapper.audit_id:
        yield Unusable(f"a malformed audit event ({shortened(complaint, 120)})")
    elif wrapper.proto_payload:
        yield GKE
    elif wrapper.aks_audit_uri:
        yield _from_aks_audit_row(document)
    elif content := wrapper.content():
        yield from records_in(content, depth + 1)
    else:
        yield FOREIGN


def _from_aks_audit_row(document: bytes | Raw) -> Record:
    try:
        row = _decode_row(document)
        fields = {name: row[column] for column, name in _AKS_AUDIT_TEXT.items() if column in row}
        for column, name in _AKS_AUDIT_DYNAMIC.items():
            value = row.get(column, Raw(b"null"))
            # The Azure CLI and CSV exports write a dynamic column as JSON inside a string, and a null as "None".
            with suppress(msgspec.ValidationError):
                value = Raw(msgspec.json.decode(value, type=str))
            if bytes(value) not in (b"", b"null", b"None"):
                fields[name] = value
        return _decode_event(msgspec.json.encode(fields))
    except JSON_ERRORS as error:
        return Unusable(f"a malformed AKSAudit row ({shortened(str(error), 120)})")
