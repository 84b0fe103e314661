"""Nodes that have stopped running the pods of controllers."""

from collections.abc import Mapping
from typing import NamedTuple, Self

from kube_vitals.model.cache import Key
from kube_vitals.model.dated import unix
from kube_vitals.model.text import shortened
from kube_vitals.subjects.controllers.objects import NodeObject
from kube_vitals.subjects.controllers.pods import PodRecord

# The node controller marks a node and its pods within this long of each other, and a ReplicaSet replaces a pod.
_TOGETHER = 120


class LostNode(NamedTuple):
    name: str
    since: float | None
    # Whether it has stopped reporting. If not, its kubelet says that it is not Ready.
    silent: bool
    message: str
    # Every pod on it, also those that are no controller's.
    pods: frozenset[Key] = frozenset()

    @classmethod
    def of(cls, node: NodeObject) -> Self | None:
        ready = next((entry for entry in node.status.conditions if entry.type == "Ready"), None)
        if ready is None or ready.status == "True":
            return None
        since, message = unix(ready.last_transition_time), shortened(ready.message or ready.reason, 300)
        return cls(node.metadata.name, since, ready.status == "Unknown", message)

    def strands(self, pod: PodRecord) -> bool:
        """A pod that failed before is not its doing. A new node is not Ready until such a pod gives it a network."""
        if pod.finished or not self.silent:
            return not pod.finished and pod.containers_ready and not pod.ready
        return pod.ready or pod.containers_ready or pod.ready_changed >= (self.since or 0) - _TOGETHER


LostNodes = Mapping[str, LostNode]


def stranded(pods: list[PodRecord], lost: LostNodes) -> list[PodRecord]:
    return [pod for pod in pods if pod.node in lost and lost[pod.node].strands(pod)] if lost else []


def still_missed(pod: PodRecord, live: list[PodRecord]) -> bool:
    """A stranded pod stays in deletion for as long as its node is lost, also after another has done its work."""
    return pod.due is None or all(
        other.created <= pod.due + _TOGETHER and (other.phase == "Pending" or other.ready_changed <= other.created + 10)
        for other in live
    )
