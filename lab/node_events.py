"""The kubelet's Events about pods, within its budget."""

import time
from collections import Counter

from lab import manifests
from lab.api import Api, Json, object_path

# For each pod and type of Event: this many at once, and then one in so many seconds.
_BURST, _REFILL_SECONDS = 25, 300


class Recorder:
    def __init__(self, api: Api, host: str) -> None:
        self._api, self._host = api, host
        self._counts: Counter[str] = Counter()
        self._written: set[str] = set()
        # (pod, type) -> how many it may still send, and when that was so.
        self._budgets: dict[tuple[str, str], tuple[float, float]] = {}

    def record(self, pod: Json, kind: str, reason: str, message: str, at: float | None = None) -> None:
        """Repeats raise the count of one Event, also those that are not sent."""
        metadata, at = pod["metadata"], at or time.time()
        name = f"{metadata['name']}.{metadata['uid'][:8]}.{reason.lower()}"
        event = manifests.manifest("v1", "Event", name, metadata["namespace"])
        path, stamp = object_path(event), manifests.timestamp(at, whole=True)
        self._counts[path] += 1
        if not self._spend((metadata["uid"], kind), at):
            return
        latest = {"count": self._counts[path], "lastTimestamp": stamp, "message": message}
        if path in self._written:
            self._api.patch(event, latest)
            return
        subject = {"apiVersion": "v1", "kind": "Pod", **{key: metadata[key] for key in ("namespace", "name", "uid")}}
        subject["fieldPath"] = f"spec.containers{{{pod['spec']['containers'][0]['name']}}}"
        source = {"component": "kubelet", "host": self._host}
        first = {"type": kind, "reason": reason, "involvedObject": subject, "source": source, "firstTimestamp": stamp}
        self._api.create(event | first | latest)
        self._written.add(path)

    def _spend(self, key: tuple[str, str], at: float) -> bool:
        left, then = self._budgets.get(key, (_BURST, at))
        left = min(_BURST, left + max(0, at - then) / _REFILL_SECONDS)
        self._budgets[key] = left - (left >= 1), at
        return left >= 1
