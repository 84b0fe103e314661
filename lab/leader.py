"""Writes a leader lock as client-go does, for the lock kinds and histories that the lab's real programs cannot give."""

import json
import time
import uuid
from typing import Literal

from lab import manifests
from lab.api import Api, Json


class Leader:
    def __init__(
        self,
        api: Api,
        namespace: str,
        name: str,
        kind: Literal["Lease", "ConfigMap", "Endpoints"] = "Lease",
        duration: int = 15,
    ) -> None:
        self._api = api
        self.duration = duration
        self._holder = ""
        self._acquired = 0.0
        self._transitions = -1
        self.lock = manifests.manifest("coordination.k8s.io/v1" if kind == "Lease" else "v1", kind, name, namespace)
        self._created = False

    def acquire(self, host: str = "host-a", identity: str | None = None) -> None:
        """Take the lock as a new process on `host`."""
        self._holder = identity or f"{host}_{uuid.uuid4()}"
        self._acquired = time.time()
        self._transitions += 1
        self._write(self._holder, self.duration, self._acquired)

    def renew(self) -> None:
        self._write(self._holder, self.duration, time.time())

    def release(self) -> None:
        self._acquired = time.time()
        self._write("", 1, self._acquired)

    def abandon(self, seconds_ago: float) -> None:
        """Make the lock look last written long ago, by the holder's clock and by the API server's."""
        then = time.time() - seconds_ago
        self._acquired = then - 60
        self._write(self._holder, self.duration, then)
        entries = self._api.get(self.lock)["metadata"]["managedFields"]
        aged = [entry | {"time": manifests.timestamp(then, whole=True)} for entry in entries]
        # The API server discards a write that changes nothing but these times, so rename the managers in between.
        for version in ([entry | {"manager": entry["manager"] + "-"} for entry in aged], aged):
            self._api.patch(self.lock, {"metadata": {"managedFields": version}})

    def _write(self, holder: str, duration: int, renewed: float) -> None:
        legacy = self.lock["kind"] != "Lease"
        record: Json = {
            "holderIdentity": holder,
            "leaseDurationSeconds": duration,
            "acquireTime": manifests.timestamp(self._acquired, whole=legacy),
            "renewTime": manifests.timestamp(renewed, whole=legacy),
            "leaderTransitions" if legacy else "leaseTransitions": self._transitions,
        }
        annotations = {"annotations": {manifests.LEADER_ANNOTATION: json.dumps(record)}}
        content: Json = {"metadata": self.lock["metadata"] | annotations} if legacy else {"spec": record}
        if self._created:
            self._api.patch(self.lock, content)
        else:
            self._api.create(self.lock | content)
            self._created = True
