"""What is read only while a controller's pod cannot be scheduled: who else waits, and for which network plug-in."""

import asyncio
from contextlib import suppress

from kube_vitals.kube.codecs import Codec
from kube_vitals.kube.errors import ApiError
from kube_vitals.model.resources import PODS, ObjectRef, ResourceType
from kube_vitals.subjects.controllers.controller import NetworkPlugin
from kube_vitals.subjects.controllers.deadlocks import awaits_network
from kube_vitals.subjects.controllers.health import obstacle
from kube_vitals.subjects.controllers.objects import PodObject, WorkloadObject
from kube_vitals.subjects.controllers.pods import PodRecord
from kube_vitals.subjects.controllers.state import ControllerSignal
from kube_vitals.subjects.controllers.watch.backlog import Backlog
from kube_vitals.subjects.controllers.watch.source import Source
from kube_vitals.subjects.controllers.workloads import REPLICATED
from kube_vitals.subjects.webhooks.workloads import FAILED_CALL, FailedCreate, Workloads

_DAEMON_SETS = REPLICATED["DaemonSet"]
_MOST_PODS = 500
_MOST_DAEMON_SETS = 10


def _gives_a_network(daemon_set: WorkloadObject) -> bool | None:
    """True if it installs a CNI plug-in, False if it only may, and None if it does something else."""
    spec = daemon_set.spec.template.spec
    paths = [volume.host_path.path for volume in spec.volumes if volume.host_path]
    if any("cni" in name for name in (*paths, *(one.image for one in (*spec.containers, *spec.init_containers)))):
        return True
    return False if spec.host_network and not paths and not daemon_set.status.number_ready else None


def _unscheduled(pod: PodObject) -> FailedCreate | None:
    record, meta = PodRecord.of(pod), pod.metadata
    if not (record.live and (named := FAILED_CALL.search(record.unschedulable))):
        return None
    workload = PODS.ref(meta.namespace, meta.name)
    for owner in meta.owner_references[:1]:
        type_ = ResourceType(owner.api_version.rpartition("/")[0], f"{owner.kind.lower()}s")
        workload = type_.ref(meta.namespace, owner.name)
    created = record.created
    return FailedCreate(workload, False, named[1], created, created, record.unschedulable, scheduling=True)


_DAEMON_SET, _UNSCHEDULED = Codec(WorkloadObject, _gives_a_network), Codec(PodObject, _unscheduled)


class Deadlocks:
    """A read that fails here only leaves a finding less exact."""

    def __init__(self, source: Source, signal: ControllerSignal) -> None:
        self._source = source
        self._signal = signal
        self._pace = Backlog[ResourceType](source.clock, asyncio.Event())
        self._daemon_sets: dict[ObjectRef, bool | None] = {}

    async def refresh(self) -> None:
        if not (webhooks := self._signal.webhooks):
            return
        waiting = {one: obstacle(one) for one in self._signal.controllers() if one.unready_since}
        with suppress(ApiError):
            if any(health.reason == "webhook" and health.pod for health in waiting.values()):
                await self._read_unscheduled(webhooks.workloads)
            else:
                webhooks.workloads.unscheduled = []
            needy = [one for one, health in waiting.items() if awaits_network(health)]
            plugin = await self._blocked_plugin(webhooks.workloads.blocked() if needy else [])
            for controller in waiting:
                controller.awaited_network = plugin

    async def _read_unscheduled(self, workloads: Workloads) -> None:
        self._pace.add(PODS)
        if not self._pace.take():
            return
        self._pace.done(PODS, fruitful=False)
        found: list[FailedCreate] = []
        for namespace in self._signal.settings.scope.watched_namespaces:
            objects = 0
            async for page in self._source.pages(PODS, namespace, _UNSCHEDULED, fieldSelector="spec.nodeName="):
                found += page.kept.values()
                if (objects := objects + page.objects) >= _MOST_PODS:
                    break
        oldest_last = sorted(found, key=lambda failure: -failure.first)
        now = self._source.clock.now()
        workloads.unscheduled = list({one.workload: one._replace(last=now) for one in oldest_last}.values())

    async def _blocked_plugin(self, blocked: list[FailedCreate]) -> NetworkPlugin | None:
        agents = {one.workload: one.webhook for one in sorted(blocked) if one.workload.type == _DAEMON_SETS}
        self._daemon_sets = {ref: known for ref, known in self._daemon_sets.items() if ref in agents}
        for ref in sorted(agents.keys() - self._daemon_sets.keys())[:_MOST_DAEMON_SETS]:
            self._daemon_sets[ref] = await self._source.one(_DAEMON_SETS, (ref.namespace, ref.name), _DAEMON_SET)
        found = [
            NetworkPlugin(ref, agents[ref], not sure) for ref, sure in self._daemon_sets.items() if sure is not None
        ]
        return min(found, key=lambda plugin: (plugin.likely, plugin.ref), default=None)
