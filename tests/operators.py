"""Controllers with no I/O: tests put objects into the signal as its input would."""

import asyncio
import json
from types import SimpleNamespace

from kube_vitals.subjects.controllers.objects import BindingObject, PodObject, RoleObject, WorkloadObject
from kube_vitals.subjects.controllers.pods import PodRecord
from kube_vitals.subjects.controllers.roles import Binding, Role
from kube_vitals.subjects.controllers.state import FOLLOWED, ControllerSignal
from kube_vitals.subjects.controllers.verdicts import verdicts_of
from kube_vitals.subjects.controllers.watch.source import Source
from kube_vitals.subjects.controllers.workloads import WorkloadRecord
from lab import manifests
from lab.incidents.controllers import binding, rule
from tests.world import decoded

DAY = 86400
WIDGETS = rule("acme.io", "widgets widgets/status")
LEASES = rule("coordination.k8s.io", "leases")


def signal_of(world):
    signal = world.vitals.get(ControllerSignal)
    for type_ in FOLLOWED:
        world.cache_of(str(type_))
    signal.first_pass_done = True
    return signal


def grant(world, namespace, account, *rules, only_in=None):
    """Replaces the rules that the account was granted there before."""
    roles, name = signal_of(world).directory.roles, f"{namespace}-{account}-{only_in}"
    subject = {"kind": "ServiceAccount", "namespace": namespace, "name": account}
    roles.roles["", name] = Role.of(decoded({"rules": rules}, RoleObject))
    roles.bindings[only_in or "", name] = Binding.of(decoded(binding(name, name, subject, only_in), BindingObject))
    roles.reindex()
    signal_of(world).rejoin()


def read_once(world, reader, **objects):
    """Runs one of the input's readers. A list gives all `objects` of its resource, whatever it selects."""

    async def get(verb, path, params, headers, timeout):
        body = json.dumps({"metadata": {}, "items": objects[path.rpartition("/")[2]]})
        return SimpleNamespace(content_type="application/json", body=body.encode())

    signal = signal_of(world)
    asyncio.run(reader(Source(SimpleNamespace(clock=world.clock, get=get), signal), signal).refresh())


class FakeOperator:
    """A workload that is a year old, with one Ready pod."""

    def __init__(self, world, name="ops/acme", rules=(WIDGETS, LEASES), kind="Deployment", account=None, **pod_spec):
        self._world, self._signal, self._kind = world, signal_of(world), kind
        self.namespace, self.name = name.split("/")
        self._spec = {"serviceAccountName": account or self.name, "containers": [{"name": "manager"}]} | pod_spec
        self._created = self.ago(365 * DAY)
        self.pod_name = (
            self.name + {"Deployment": "-5d8b4d56d9-4nhww", "StatefulSet": "-0", "DaemonSet": "-4nhww"}[kind]
        )
        self.scale(1)
        self.controller.observe_pods([PodRecord.of(decoded(self.pod(), PodObject))], world.clock.now(), 0)
        grant(world, self.namespace, account or self.name, *rules)

    def ago(self, seconds):
        return manifests.timestamp(self._world.clock.now() - seconds, whole=True)

    def scale(self, replicas, **status):
        template = {"metadata": {"labels": {"app": self.name}}, "spec": self._spec}
        metadata = {"namespace": self.namespace, "name": self.name, "uid": "1", "creationTimestamp": self._created}
        manifest = {"metadata": metadata, "spec": {"replicas": replicas, "template": template}, "status": status}
        record = WorkloadRecord.of(self._kind, decoded(manifest, WorkloadObject))
        self.controller = self._signal.directory.observe(record, self._world.clock.now())

    def pod(
        self, name=None, *, age=365 * DAY, ready=True, running_for=None, waiting="", restarts=0, last=None, **status
    ):
        """`last` is (how long the last run lasted, how long ago it ended, further fields of its end)."""
        running_for = (last[1] if last else age) if running_for is None else running_for
        state = {"waiting": {"reason": waiting}} if waiting else {"running": {"startedAt": self.ago(running_for)}}
        container = {"name": "manager", "restartCount": restarts, "state": state}
        if last:
            times = {"startedAt": self.ago(last[0] + last[1]), "finishedAt": self.ago(last[1])}
            container["lastState"] = {"terminated": {"exitCode": 1, "reason": "Error", **times, **dict(*last[2:])}}
        condition = {"type": "Ready", "status": str(ready and not waiting), "lastTransitionTime": self.ago(running_for)}
        name = name or self.pod_name
        return {
            "metadata": {"name": name, "uid": name, "creationTimestamp": self.ago(age)},
            "spec": {"nodeName": "node-1", **self._spec},
            "status": {"phase": "Running", "conditions": [condition], "containerStatuses": [container], **status},
        }

    def has(self, *pods):
        records = [PodRecord.of(decoded(pod, PodObject)) for pod in pods]
        self.controller.observe_pods(records, self._world.clock.now(), self._signal.started)
        self._signal.rejoin()
        return self

    def read_again(self):
        self.controller.observe_pods(self.controller.pods, self._world.clock.now(), self._signal.started)
        return self

    def crash_loop(self, **end):
        return self.has(self.pod(waiting="CrashLoopBackOff", restarts=6, last=(30, 5, end)))

    @property
    def verdict(self):
        self._signal.rejoin()
        return next((found for found in verdicts_of(self._signal) if found.controller is self.controller), None)

    @property
    def state(self):
        return self.verdict.health.state

    @property
    def locks(self):
        return [lock.ref.name for lock in self.verdict.locks] if self.verdict else []
