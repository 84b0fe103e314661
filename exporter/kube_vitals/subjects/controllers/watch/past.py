"""What Events still say of the pods that a controller had before: that they crashed, or were evicted."""

from contextlib import suppress

from kube_vitals.kube.codecs import Codec
from kube_vitals.kube.errors import ApiError
from kube_vitals.model.events import Event
from kube_vitals.model.grouping import grouped
from kube_vitals.model.resources import EVENTS
from kube_vitals.subjects.controllers.controller import MAX_PODS, Controller
from kube_vitals.subjects.controllers.evictions import Eviction
from kube_vitals.subjects.controllers.holders import could_name_pod
from kube_vitals.subjects.controllers.loops import SHORT_RUN
from kube_vitals.subjects.controllers.pod_events import Sighting
from kube_vitals.subjects.controllers.state import ControllerSignal
from kube_vitals.subjects.controllers.watch.source import Source
from kube_vitals.subjects.controllers.workloads import WorkloadId

SIGHTING = Codec(Event, Sighting.of)
_NAMESPACES_PER_ROUND = 20
_MOST_EVENTS = 300
# Where only its eviction is known of a pod, it is taken to have lived at least this long.
_SHORTEST_LIFE = 10


class Past:
    """A read that fails here only leaves a finding less exact."""

    def __init__(self, source: Source, signal: ControllerSignal) -> None:
        self._source = source
        self._signal = signal
        # The pods that each controller had when it was last looked at.
        self._pods: dict[WorkloadId, frozenset[str]] = {}

    async def refresh(self) -> None:
        now, known, due = self._source.clock.now(), self._pods, []
        self._pods = {}
        for controller in (one for one in self._signal.controllers() if one.pods is not None):
            workload, live = controller.workload, controller.live_pods()
            pods = self._pods[workload] = frozenset(pod.uid for pod in live)
            # A Deployment keeps its evicted pods. The other kinds delete them at once.
            news = workload not in known or (workload.kind != "Deployment" and not pods <= known[workload])
            young = all(now - pod.created < SHORT_RUN for pod in live) and 0 < controller.record.wanted <= MAX_PODS
            if news and young:
                due.append((workload.namespace, (controller, workload not in known)))
        # Those that are down come first. The rest wait for a later round.
        spaces = sorted(grouped(due).items(), key=lambda item: not any(one.unready_since for one, _ in item[1]))
        for namespace, controllers in spaces[:_NAMESPACES_PER_ROUND]:
            with suppress(ApiError):
                await self._read(namespace, controllers)
        for _, controllers in spaces[_NAMESPACES_PER_ROUND:]:
            for controller, _ in controllers:
                del self._pods[controller.workload]

    async def _read(self, namespace: str, controllers: list[tuple[Controller, bool]]) -> None:
        """Each comes with whether it is new to the exporter."""
        events: list[Sighting] = []
        async for page in self._source.pages(
            EVENTS, namespace, SIGHTING, fieldSelector="type=Warning,involvedObject.kind=Pod"
        ):
            events += page.kept.values()
            if len(events) >= _MOST_EVENTS:
                break
        for controller, is_new in controllers:
            live = controller.live_pods()
            present = {pod.uid for pod in live} | {pod.name for pod in live}
            gone = [one for one in events if (one.uid or one.name) not in present]
            gone = [
                one
                for one in gone
                if could_name_pod(controller.record, one.name) and one.last >= controller.record.created
            ]
            controller.note_evictions(
                {
                    one.uid: Eviction(one.name, one.last - _SHORTEST_LIFE, one.last, one.message)
                    for one in gone
                    if one.reason == "Evicted" and one.uid and one.uid not in controller.evictions
                }
            )
            # A pod's name begins with its ReplicaSet's, so one of another template does not count.
            templates = {pod.name.rpartition("-")[0] for pod in live}
            crashed = [one for one in gone if one.reason == "BackOff" and "restarting" in one.message]
            crashed = [one for one in crashed if not live or one.name.rpartition("-")[0] in templates]
            if is_new:
                controller.earlier_backoff = max(crashed, key=lambda one: one.last, default=None)
