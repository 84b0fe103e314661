"""Audit events in the API server's form, for histories too long or too odd to stage. Times are seconds from EPOCH."""

import itertools
import json

from lab.manifests import timestamp

EPOCH = 1_800_000_000
OPERATOR = "system:serviceaccount:apps:operator"
FIRST_LIST = "limit=500&resourceVersion=0"
RELIST = "resourceVersion=812"
PLAIN_LIST = "limit=500"
STREAMING = "sendInitialEvents=true&resourceVersionMatch=NotOlderThan"

_ids = itertools.count()


class Client:
    """Each method returns a list of events, so that a history is their sum."""

    def __init__(self, user=OPERATOR, resource="secrets", address="10.0.0.1", agent="operator/v1", **place):
        self.user, self.address, self.agent = user, address, agent
        self.selector = place.pop("selector", "")
        name, _, group = resource.partition(".")
        self.target = {"resource": name, "apiVersion": "v1", **({"apiGroup": group} if group else {}), **place}

    def request(self, verb, at, seconds=0.01, query="", code=200, message=None, **fields):
        query = "&".join(filter(None, (query, self.selector)))
        return [
            {
                "kind": "Event",
                "apiVersion": "audit.k8s.io/v1",
                "level": "Metadata",
                "auditID": f"request-{next(_ids)}",
                "stage": "ResponseComplete",
                "requestURI": f"/api/v1/{self.target['resource']}?{query}",
                "verb": verb,
                "user": {"username": self.user, "groups": ["system:authenticated"]},
                "sourceIPs": [self.address],
                "userAgent": self.agent,
                "objectRef": self.target,
                "responseStatus": {"metadata": {}, "code": code, **({"message": message} if message else {})},
                "requestReceivedTimestamp": timestamp(EPOCH + at),
                "stageTimestamp": timestamp(EPOCH + at + seconds),
                **fields,
            }
        ]

    def list(self, at, query=FIRST_LIST, seconds=0.01, **answer):
        return self.request("list", at, seconds, query, **answer)

    def watch(self, at, until=None, query="resourceVersion=812", timeout=400, **answer):
        """It stays open unless it fails or `until` is given."""
        query = f"allowWatchBookmarks=true&{query}&timeoutSeconds={timeout}&watch=true"
        [started] = self.request("watch", at, 0.001, query, stage="ResponseStarted", **answer)
        if until is None and answer.get("code", 200) < 400:
            return [started]
        ended = timestamp(EPOCH + (at + 0.002 if until is None else until))
        return [started, started | {"stage": "ResponseComplete", "stageTimestamp": ended}]

    def sync(self, at, seconds=1.0, until=None):
        return self.list(at, seconds=seconds / 2) + self.watch(at + seconds, until)

    def renewals(self, start, end):
        """Watches that each run to their timeout, the last of them still open at `end`."""
        starts = [start + 400.002 * turn for turn in range(int((end - start) // 400.002) + 1)]
        return [event for at in starts for event in self.watch(at, None if at == starts[-1] else at + 400.001)]

    def lists(self, times, query=FIRST_LIST, **answer):
        return [event for at in times for event in self.list(at, query, **answer)]


def backoff(start, end):
    """The times of a reflector's retries: doubling from 0.8 s to 30 s, with up to 100% added."""
    pause, jitter = 0.8, itertools.cycle((1.3, 1.9, 1.1, 1.6))
    while start < end:
        yield start
        start, pause = start + pause * next(jitter), min(30, pause * 2)


def in_log_order(events):
    return sorted(events, key=lambda event: event["stageTimestamp"])


def as_lines(events):
    return "".join(json.dumps(event) + "\n" for event in events).encode()


def as_event_list(events):
    return json.dumps({"kind": "EventList", "apiVersion": "audit.k8s.io/v1", "metadata": {}, "items": events}).encode()


def call_failure(webhook, detail):
    return f'Internal error occurred: failed calling webhook "{webhook}": failed to call webhook: {detail}'
