"""Controllers that were removed before the exporter started, known by the account or the locks that they left."""

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from kube_vitals.model.builtin_types import is_custom
from kube_vitals.model.cache import Key
from kube_vitals.model.grouping import grouped
from kube_vitals.model.records import LockRecord
from kube_vitals.model.resources import ObjectRef, ResourceType
from kube_vitals.subjects.controllers.controller import Controller, Join
from kube_vitals.subjects.controllers.holders import bucket_component, deployment_of, host_of
from kube_vitals.subjects.controllers.rights import RoleIndex
from kube_vitals.subjects.controllers.workloads import WorkloadId, WorkloadRecord


class Traces(NamedTuple):
    """What the directory knows. Its fields of the same names say what each holds."""

    known: Mapping[WorkloadId, Controller]
    roles: RoleIndex
    unused_accounts: set[Key]
    unjoined: Mapping[ObjectRef, LockRecord]
    holder_namespaces: Mapping[str, str]


def uninstalled(traces: Traces, unheld: Collection[ObjectRef]) -> Iterator[Controller]:
    known = traces.known
    joined = {ref for one in known.values() for ref in one.locks}
    orphans = grouped((ref.namespace, ref) for ref in traces.unjoined if ref not in joined)
    accounts = grouped(
        account
        for account in sorted(traces.unused_accounts - {one.account for one in known.values()})
        if any(is_custom(ResourceType(group, "")) for rule in traces.roles.of(account).rules() for group in rule.groups)
    )
    for namespace in orphans.keys() | accounts.keys():
        locks = orphans.get(namespace, [])
        named = grouped((_deployment(traces, ref), ref) for ref in locks if ref in unheld)
        nameless = named.pop(None, [])
        # Where something unseen still leads, it may be this account's, and run outside the cluster.
        unused = accounts.get(namespace, []) if all(ref in unheld for ref in locks) else []
        alone = len(unused) == 1 and len(named) <= 1
        released = [ref for ref in nameless if alone and not traces.unjoined[ref].holder]
        for name, own in named.items():
            account = name if name in unused else unused[0] if alone else ""
            unused = [other for other in unused if other != account]
            if name and (namespace, "Deployment", name) not in known:
                yield _removed(traces, WorkloadId(namespace, "Deployment", name), account, [*own, *released])
        for account in unused:
            yield _removed(traces, WorkloadId(namespace, "ServiceAccount", account), account, released)


def _deployment(traces: Traces, ref: ObjectRef) -> str | None:
    host = host_of(traces.unjoined[ref].holder)
    # kube-system holds the locks of workloads in any namespace, and of a control plane that runs unseen.
    if ref.namespace == "kube-system" or host in traces.holder_namespaces:
        return None
    return deployment_of(host) if host else bucket_component(ref.name)


def _removed(traces: Traces, workload: WorkloadId, account: str, locks: list[ObjectRef]) -> Controller:
    removed = Controller(WorkloadRecord(workload, account=account, programs=frozenset((workload.name,))))
    removed.observe_removal(None)
    removed.rights = traces.roles.of(removed.account)
    removed.grounds = tuple(ground for ground, has in (("lock", locks), ("rights", account)) if has)
    removed.locks = dict.fromkeys(locks, Join("it was the last to hold the lock", likely=True))
    return removed
