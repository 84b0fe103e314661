"""One list of events, as each cloud log service exports it. The shapes follow the providers' documentation."""

import csv
import gzip
import io
import json
import re

from tests.subjects.audit.events import as_event_list, as_lines

STREAM = "kube-apiserver-audit-0123456789abcdef"
TIME = "2027-01-15T08:00:00.000Z"


def indented(document):
    return json.dumps(document, indent=4).encode() + b"\n"


def as_csv(rows):
    text = io.StringIO()
    writer = csv.DictWriter(text, rows[0])
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode("utf-8-sig")


def cloudwatch(events):
    return [{"logStreamName": STREAM, "timestamp": 1800000000000, "message": json.dumps(event)} for event in events]


def subscription(events):
    message = {"messageType": "DATA_MESSAGE", "logStream": STREAM, "logEvents": cloudwatch(events)}
    return gzip.compress(json.dumps(message).encode())


def insights(event):
    return [{"field": "@timestamp", "value": TIME}, {"field": "@message", "value": json.dumps(event)}]


def azure(events):
    return [
        {"category": "kube-audit", "time": TIME, "properties": {"stream": "stdout", "log": json.dumps(event) + "\n"}}
        for event in events
    ]


def aks_audit(events, dynamic):
    return [
        {
            "AuditId": event["auditID"],
            "Stage": event["stage"],
            "Verb": event["verb"],
            "RequestUri": event["requestURI"],
            "UserAgent": event["userAgent"],
            "RequestReceivedTime": event["requestReceivedTimestamp"].replace("Z", "0Z"),
            "StageReceivedTime": event["stageTimestamp"],
            "User": dynamic(event["user"]),
            "SourceIps": dynamic(event["sourceIPs"]),
            "ObjectRef": dynamic(event["objectRef"]),
            "ResponseStatus": dynamic(event["responseStatus"]),
            "Annotations": dynamic(None),
            "Type": "AKSAudit",
        }
        for event in events
    ]


def prefixed(prefix, events):
    return b"".join(prefix.encode() + line for line in as_lines(events).splitlines(keepends=True))


FORMS = {
    "gzip": lambda events: gzip.compress(as_lines(events)),
    "CRLF and BOM": lambda events: b"\xef\xbb\xbf" + as_lines(events).replace(b"\n", b"\r\n\r\n"),
    "UTF-16": lambda events: as_lines(events).decode().encode("utf-16"),
    "no final newline": lambda events: as_lines(events).rstrip(),
    "newest first": lambda events: as_lines(events[::-1]),
    "twice over": lambda events: as_lines(events) * 2,
    "numbers as text": lambda events: re.sub(rb'"code": (\d+)', rb'"code": "\1"', as_lines(events)),
    "through jq": lambda events: b"".join(map(indented, events)),
    "array": lambda events: json.dumps(events).encode(),
    "array, indented": indented,
    "array, one element a line": lambda events: b"[" + as_lines(events).rstrip().replace(b"\n", b",\n") + b"]",
    "webhook batches": lambda events: as_event_list(events[:3]) + b"\n" + as_event_list(events[3:]),
    "container log": lambda events: prefixed(f"{TIME} stdout F ", events),
    "EKS filter-log-events": lambda events: indented({"events": cloudwatch(events), "searchedLogStreams": []}),
    "EKS logs tail": lambda events: prefixed(f"{TIME} {STREAM} ", events),
    "EKS export to S3": lambda events: gzip.compress(prefixed(f"{TIME} ", events)),
    "EKS Firehose": lambda events: subscription(events[:3]) + subscription(events[3:]),
    "EKS Firehose, compressed again": lambda events: gzip.compress(subscription(events)),
    "EKS get-query-results": lambda events: indented({"results": list(map(insights, events)), "status": "Complete"}),
    "EKS Insights JSON": lambda events: indented([{"@timestamp": TIME, "@message": event} for event in events]),
    "EKS Insights CSV": lambda events: as_csv([{"@timestamp": TIME, "@message": json.dumps(e)} for e in events]),
    "AKS storage account": lambda events: as_lines(azure(events)),
    "AKS event hub": lambda events: json.dumps({"records": azure(events)}).encode(),
    "AKS event hub, through Fluent Bit": lambda events: as_lines(
        [{"topic": "audit", "partition": 0, "offset": 7, "error": None, "payload": {"records": azure(events)}}]
    ),
    "AKS event hub, through Fluent Bit as text": lambda events: as_lines(
        [{"topic": "audit", "key": None, "payload": json.dumps({"records": azure(events)})}]
    ),
    "AKS AzureDiagnostics": lambda events: indented(
        [{"Category": "kube-audit", "log_s": json.dumps(e)} for e in events]
    ),
    "AKS AzureDiagnostics CSV": lambda events: as_csv([{"log_s": json.dumps(event)} for event in events]),
    "AKS AKSAudit": lambda events: as_lines(aks_audit(events, lambda value: value)),
    "AKS AKSAudit, Azure CLI": lambda events: indented(aks_audit(events, lambda v: json.dumps(v) if v else "None")),
}
