"""Join a leader lock to its controller. Where two fit equally, it is joined to neither."""

import math
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache

from kube_vitals.model.records import LockRecord
from kube_vitals.model.resources import ObjectRef, ResourceType
from kube_vitals.subjects.controllers.controller import Controller, Join
from kube_vitals.subjects.controllers.names import running
from kube_vitals.subjects.controllers.rights import UPDATE
from kube_vitals.subjects.controllers.workloads import WorkloadRecord

# Generated names have no vowels, and none of the digits that look like one.
_GENERATED = "[bcdfghjklmnpqrstvwxz24-9]"
_REPLICA_SET_POD = re.compile(rf"(([a-z0-9][-a-z0-9.]*?)-{_GENERATED}{{6,10}}-{_GENERATED}{{5}})(?:-.*)?")
# What follows a workload's name in a pod's name. Then comes nothing, or a suffix of the program's own.
_POD_ENDINGS = {
    "Deployment": re.compile(rf"-[a-z0-9]{{5,10}}-[a-z0-9]{{5}}|-{_GENERATED}{{5,10}}-{_GENERATED}{{5}}-.+"),
    "StatefulSet": re.compile(r"-\d+(-.+)?"),
    "DaemonSet": re.compile(rf"-{_GENERATED}{{5}}(-.+)?"),
}
# A generated name keeps this much of its base, and adds five characters.
_LONGEST_BASE = 58
_LONGEST_UNCUT = _LONGEST_BASE - 12
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_BUCKET = re.compile(r"([^.]+)\..*\d+-of-\d+|(.+)-bucket-\d+-of-\d+")
_LOCK_WORDS = re.compile(r"([-.](leader|election|leaderelection|lock|lease))+$")
# Kubebuilder names a lock HASH.DOMAIN. Many unrelated projects share Kubernetes' own domains.
_IN_A_DOMAIN = re.compile(r"[0-9a-f]{4,16}\.(?!(?:x-)?k8s\.io$|kubernetes\.io$)([^.]+\..+)")


def host_of(holder: str) -> str:
    return holder.partition("_")[0].lower()


def is_anonymous(holder: str) -> bool:
    return not holder or bool(_UUID.fullmatch(holder))


def deployment_of(host: str) -> str | None:
    """The Deployment that a pod of this name belonged to, if the name has that form beyond doubt."""
    found = _REPLICA_SET_POD.fullmatch(host)
    return found[2] if found else None


def pod_name_in(host: str) -> str:
    found = _REPLICA_SET_POD.fullmatch(host)
    return found[1] if found else host


def name_in_lock(lock: str) -> str:
    """The component that a lock is named after: Knative's prefix, or the name less words such as `leader`."""
    return bucket_component(lock) or _LOCK_WORDS.sub("", lock)


def bucket_component(lock: str) -> str | None:
    bucket = _BUCKET.fullmatch(lock)
    return (bucket[1] or bucket[2]) if bucket else None


def domain_in_lock(lock: str) -> str:
    named = _IN_A_DOMAIN.fullmatch(lock)
    return named[1] if named else ""


def could_name_pod(record: WorkloadRecord, host: str) -> bool:
    kind, name = record.id.kind, record.id.name
    if host == record.hostname or (kind == "Pod" and host == name):
        return bool(host)
    if len(host) >= _LONGEST_BASE + 5 and len(name) > _LONGEST_UNCUT and kind != "StatefulSet":
        return host.startswith(f"{name}-"[:_LONGEST_BASE])
    if record.id.is_known_by_its_pods:
        return host.startswith(name) and any(ending.fullmatch(host, len(name)) for ending in _POD_ENDINGS.values())
    return host.startswith(name) and kind in _POD_ENDINGS and bool(_POD_ENDINGS[kind].fullmatch(host, len(name)))


def holding_pod(controller: Controller, holder: str) -> str | None:
    hosts = set(_prefixes(host_of(holder)))
    return next((pod.name for pod in controller.pods or () if pod.host in hosts or pod.name in hosts), None)


class Holders:
    def __init__(self, controllers: Iterable[Controller]) -> None:
        self._by_pod: dict[str, list[Controller]] = defaultdict(list)
        self._by_host: dict[str, list[Controller]] = defaultdict(list)
        self._by_name: dict[str, list[Controller]] = defaultdict(list)
        self._by_namespace: dict[str, list[Controller]] = defaultdict(list)
        self._by_named_object: dict[str, list[Controller]] = defaultdict(list)
        self._by_component: dict[tuple[str, str], list[Controller]] = defaultdict(list)
        # By namespace. Their pods' names are cut short, and so do not begin with theirs.
        self._long_named: dict[str, list[Controller]] = defaultdict(list)
        self._nodes: set[str] = set()
        # One namespace may hold a lock for each of thousands of nodes.
        self._able, self._suspects = cache(self._find_able), cache(self._find_suspects)
        for controller in controllers:
            record = controller.record
            for name in {name for rule in controller.rights.rules() for name in rule.names}:
                self._by_named_object[name].append(controller)
            self._by_name[record.id.name].append(controller)
            self._by_namespace[record.id.namespace].append(controller)
            self._by_component[record.id.namespace, record.component].append(controller)
            if len(record.id.name) > _LONGEST_UNCUT:
                self._long_named[record.id.namespace].append(controller)
            if record.hostname:
                self._by_name[record.hostname].append(controller)
            for pod in controller.pods or ():
                self._by_pod[pod.name].append(controller)
                self._nodes.update(filter(None, [pod.node]))
                if pod.host and pod.host != pod.name:
                    self._by_host[pod.host].append(controller)
                    if "." in pod.host:  # a node's host name may be its name without the domain
                        self._by_host[pod.host.partition(".")[0]].append(controller)

    def by_holder(self, ref: ObjectRef, record: LockRecord) -> tuple[Controller, Join] | None:
        host = host_of(record.holder)
        for name in _prefixes(host):
            found = self._by_pod.get(name, [])
            # A short name such as `db-0` or `agent` recurs across namespaces, and may begin another pod's name.
            if not deployment_of(name):
                found = [one for one in found if _may_hold(one, ref) and could_name_pod(one.record, host)] or [
                    one for one in found if name == host
                ]
            if only := _only(found, ref):
                return only, Join(f"the holder is its pod {name}")
        for name in _prefixes(host):
            # Many pods share a node's name, so the lock has to fit too.
            on_host = [one for one in self._by_host.get(name, ()) if _fits_host_lock(one, ref)]
            if only := _only(on_host, ref):
                certain = only.record.component == ref.name or not only.record.host_network
                return only, Join(f"the holder is {name}, the host name of its pod", likely=not certain)
        near = [one for name in _prefixes(host) for one in self._by_name.get(name, ()) if _may_hold(one, ref)]
        named = [one for one in (*near, *self._long_named.get(ref.namespace, ())) if could_name_pod(one.record, host)]
        longest = max((len(one.workload.name) for one in named), default=0)
        if only := _only([one for one in named if len(one.workload.name) == longest], ref):
            certain = only.workload.namespace == ref.namespace
            return only, Join(f"the holder, {host}, is named as its pods are", likely=not certain)
        return None

    def by_circumstance(self, ref: ObjectRef, record: LockRecord) -> tuple[Controller, Join] | None:
        """For a lock whose holder names no pod: a released one, or one held under a UUID or a configured name."""
        if deployment_of(host_of(record.holder)):
            return None
        component = name_in_lock(ref.name)
        if not record.holder and (static := self._by_component.get((ref.namespace, ref.name))):
            return min(static, key=lambda one: one.workload), Join("the lock has its name", likely=True)
        if only := _only([one for one in self._by_name.get(component, ()) if _may_hold(one, ref)], ref):
            return only, Join("the lock is named after it", likely=True)
        if only := _only([one for one in self._by_named_object.get(ref.name, ()) if _role_names(one, ref)], ref):
            return only, Join("its role names the lock", likely=True)
        # A lock that was last written before the workload existed is a leftover of another.
        able = self._able(ref.namespace, ref.type)
        touched = max(record.written or 0, record.created) or math.inf
        old_enough = bisect_right(able, touched, key=lambda one: one.record.created)
        writer, agent, alone = self._suspects(ref._replace(name=""), old_enough, record.manager)
        if writer:
            return writer, Join(f"the lock was written by {record.manager}, which it runs", likely=True)
        # kube-system has the locks of a control plane that may run unseen.
        if ref.namespace == "kube-system":
            return None
        if agent and host_of(record.holder) in self._nodes:
            return agent, Join("the holder is a node, on which it runs", likely=True)
        if alone and (not record.holder or _UUID.fullmatch(record.holder)):
            return alone, Join("nothing else in the lock's namespace may write it", likely=True)
        return None

    def _find_able(self, namespace: str, type_: ResourceType) -> list[Controller]:
        """The oldest first."""
        able = (one for one in self._by_namespace.get(namespace, ()) if one.rights.names(UPDATE, type_))
        return sorted(able, key=lambda one: one.record.created)

    def _find_suspects(self, place: ObjectRef, oldest: int, manager: str) -> list[Controller | None]:
        """Among the `oldest` able ones: the only one that runs `manager`, the only DaemonSet, and the only one."""
        able = self._able(place.namespace, place.type)[:oldest]
        agents = [one for one in able if one.workload.kind == "DaemonSet"]
        return [_only(found, place) for found in (running(manager, able), agents, able)]


def _prefixes(host: str) -> Iterator[str]:
    """Longest first. Some programs add a suffix of their own, after a dash."""
    while host:
        yield host
        host = host.rpartition("-")[0]


def _may_hold(controller: Controller, ref: ObjectRef) -> bool:
    near = controller.workload.namespace == ref.namespace
    return near or controller.rights.allows(UPDATE, ref.type, ref.namespace, ref.name)


def _role_names(controller: Controller, ref: ObjectRef) -> bool:
    named = any(ref.name in rule.names and rule.covers(ref.type) for rule in controller.rights.rules())
    return named and controller.rights.allows(UPDATE, ref.type, ref.namespace, ref.name)


def _fits_host_lock(controller: Controller, ref: ObjectRef) -> bool:
    record = controller.record
    if not record.host_network:
        return _may_hold(controller, ref)
    if name_in_lock(ref.name) in (record.component, record.id.name) or _role_names(controller, ref):
        return True
    if "kube-system" in (ref.namespace, record.id.namespace):
        return False  # every node has several such pods there, and many may write any Lease
    return record.id.namespace == ref.namespace


def _only(found: list[Controller], ref: ObjectRef) -> Controller | None:
    """The one that fits, if need be by being the only one that still exists, or the only one beside the lock."""
    distinct = set(found)
    distinct = {one for one in distinct if not one.removed} or distinct
    distinct = {one for one in distinct if one.workload.namespace == ref.namespace} or distinct
    return distinct.pop() if len(distinct) == 1 else None
