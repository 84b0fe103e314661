"""The workloads that may be controllers, and their joins to locks, Services and rights.

The input writes what it has read, and then calls `rejoin`, which also says where to look next.
"""

from collections.abc import Collection, Mapping

from kube_vitals.model.cache import Key
from kube_vitals.model.grouping import grouped
from kube_vitals.model.lifelong_locks import NamedOwner
from kube_vitals.model.records import Labels, LockRecord
from kube_vitals.model.resources import DNS_LABEL, ObjectRef
from kube_vitals.settings import Scope
from kube_vitals.subjects.controllers.controller import Controller, Join
from kube_vitals.subjects.controllers.holders import Holders, host_of, name_in_lock
from kube_vitals.subjects.controllers.ownership import Ownership
from kube_vitals.subjects.controllers.rights import RoleIndex
from kube_vitals.subjects.controllers.roles import ANY
from kube_vitals.subjects.controllers.search import Clue, selects
from kube_vitals.subjects.controllers.uninstalled import Traces, uninstalled
from kube_vitals.subjects.controllers.workloads import WorkloadId, WorkloadRecord

MAX_WORKLOADS = 1000
# How long a removed workload is remembered, and one that has lost its rights stays a controller.
_REMEMBER = 24 * 3600
_REMEMBERED_REMOVALS = 200


class Directory:
    def __init__(self, scope: Scope) -> None:
        self.roles = RoleIndex()
        # With those that have no grounds yet, and those that are ignored.
        self.known: dict[WorkloadId, Controller] = {}
        self.overflowed = False
        # The Service of each aggregated API.
        self.api_services: dict[str, Key] = {}
        self.selectors: dict[Key, Labels] = {}
        # The accounts of which no pod at all was found.
        self.unused_accounts: set[Key] = set()
        # The name of a holder's pod -> its namespace, where that is not the lock's.
        self.holder_namespaces: dict[str, str] = {}
        self.lifelong_locks: dict[ObjectRef, NamedOwner] = {}
        # `rejoin` derives the rest.
        self.clues: dict[str, frozenset[Clue]] = {}
        self.unjoined: dict[ObjectRef, LockRecord] = {}
        self.controllers: list[Controller] = []
        self.by_user: dict[str, list[Controller]] = {}
        self.by_lock: dict[ObjectRef, Controller] = {}
        self.by_service: dict[Key, list[Controller]] = {}
        self.ownership = Ownership((), {})
        self._scope = scope
        # A released lock names nobody, so remember who held it.
        self._held: dict[ObjectRef, tuple[Controller, Join, str]] = {}

    def wants(self, record: WorkloadRecord) -> bool:
        clues = self.clues.get(record.id.namespace, ())
        return record.annotated or record.id in self.known or any(clue.fits(record) for clue in clues)

    def observe(self, record: WorkloadRecord, now: float) -> Controller | None:
        if known := self.known.get(record.id):
            known.observe(record, now)
        elif len(self.known) < MAX_WORKLOADS:
            known = self.known[record.id] = Controller(record)
        else:
            self.overflowed = True
        return known

    def observe_removal(self, workload: WorkloadId, now: float) -> None:
        if (known := self.known.get(workload)) and not known.removed:
            known.observe_removal(now)

    def rejoin(
        self,
        locks: Mapping[ObjectRef, LockRecord],
        unheld: Collection[ObjectRef],
        webhook_services: Collection[Key],
        now: float,
    ) -> None:
        """`unheld` are the locks with no leader, in namespaces whose workloads can be seen."""
        for controller in self.known.values():
            if not controller.removed:  # its roles may have gone with it, and they say what it owned
                controller.observe_rights(self.roles.of(controller.account), now)
        self._join_locks(locks)
        self._join_lifelong_locks()
        self._join_services({*webhook_services, *self.api_services.values()})
        self._gather_clues()
        for controller in self.known.values():
            self._find_grounds(controller, webhook_services, now)
        self._forget(now)
        self.unused_accounts &= self.roles.reconcilers
        traces = Traces(self.known, self.roles, self.unused_accounts, self.unjoined, self.holder_namespaces)
        everyone = [*self.known.values(), *uninstalled(traces, unheld)]
        self.controllers = sorted((one for one in everyone if one.grounds), key=lambda one: one.workload)
        self.by_lock = {ref: one for one in self.controllers for ref in one.locks}
        self.by_user = grouped((one.user, one) for one in self.controllers if one.user and not one.removed)
        components = grouped(((one.workload.namespace, one.record.component), one) for one in self.controllers)
        for (_, component), copies in components.items():
            for one in copies if component else ():
                one.peers = [other for other in copies if other is not one]
        owners = [one for one in everyone if one.grounds or one.record.ignored]
        writers = {one: {locks[ref].manager for ref in one.locks} for one in owners}
        self.ownership = Ownership(owners, writers)

    def _join_locks(self, locks: Mapping[ObjectRef, LockRecord]) -> None:
        holders, held = Holders(self.known.values()), {}
        self.unjoined = {}
        for controller in self.known.values():
            controller.locks = {}
        for ref, record in locks.items():
            found, before = holders.by_holder(ref, record), self._held.get(ref)
            if found:
                held[ref] = *found, record.holder
            elif before and record.holder in ("", before[2]) and self.known.get(before[0].workload) is before[0]:
                held[ref] = before
                found = before[0], before[1]._replace(why=f"it was last held by {host_of(before[2])}")
            else:
                self.unjoined[ref] = record
                found = holders.by_circumstance(ref, record)
            if found:
                found[0].locks[ref] = found[1]
        self._held = held

    def _join_lifelong_locks(self) -> None:
        by_owner = {owner.uid: ref for ref, owner in self.lifelong_locks.items()}
        for one in self.known.values():
            one.lifelong_locks = {by_owner[pod.uid]: pod for pod in one.pods or () if pod.uid in by_owner}

    def _join_services(self, services: set[Key]) -> None:
        present = grouped((one.workload.namespace, one) for one in self.known.values() if not one.removed)
        by_service = {
            key: [one for one in present.get(key[0], ()) if selects(self.selectors.get(key, ()), one.record)]
            for key in services
        }
        # Deleting a namespace takes the Service before or with the workload, and leaves the webhook.
        for one in self.known.values():
            for key in one.services & services:
                if (one.removed or key not in self.selectors) and not by_service[key]:
                    by_service[key].append(one)
            one.services = set()
        for key, backing in by_service.items():
            for one in backing:
                one.services.add(key)
        self.by_service = by_service

    def _gather_clues(self) -> None:
        clues = [(space, Clue("account", name)) for space, name in self.roles.reconcilers | self.roles.electors]
        clues += [(key[0], Clue("labels", labels=labels)) for key, labels in self.selectors.items() if labels]
        for ref, record in self.unjoined.items():
            clues.append((ref.namespace, Clue("name", name_in_lock(ref.name))))
            if host := host_of(record.holder):
                clues.append((self.holder_namespaces.get(host, ref.namespace), Clue("host", host)))
        joined = {ref for one in self.known.values() for ref in one.lifelong_locks}
        clues += [
            (ref.namespace, Clue("host", pod.name)) for ref, pod in self.lifelong_locks.items() if ref not in joined
        ]
        # A binding can name any text as a namespace, and that must not go into a URL.
        self.clues = {
            namespace: frozenset(found)
            for namespace, found in grouped(clues).items()
            if DNS_LABEL.fullmatch(namespace) and self._scope.covers(namespace)
        }

    def _find_grounds(self, controller: Controller, webhook_services: Collection[Key], now: float) -> None:
        if controller.removed:
            return
        accounts = {controller.account} | (
            {(controller.account[0], ANY)} if controller.record.account != "default" else set()
        )
        still_fails = controller.last_had_rights and (controller.unready_since or controller.failing(now))
        if still_fails or (controller.record.account and not accounts.isdisjoint(self.roles.reconcilers)):
            controller.last_had_rights = now
        grounds = {
            "lock": bool(controller.locks or controller.lifelong_locks)
            or any(peer.locks for peer in self._copies(controller)),
            "webhook": not controller.services.isdisjoint(webhook_services),
            "api_service": not controller.services.isdisjoint(self.api_services.values()),
            # Losing its rights is one way for a controller to fail, so that must not hide it.
            "rights": now - (controller.last_had_rights or -_REMEMBER) < _REMEMBER,
            "annotation": controller.record.annotated,
        }
        controller.grounds = () if controller.record.ignored else tuple(name for name in grounds if grounds[name])

    def _copies(self, controller: Controller) -> list[Controller]:
        component = controller.record.component
        return [one for one in self.known.values() if one.record.component == component] if component else []

    def _forget(self, now: float) -> None:
        removed = sorted((one for one in self.known.values() if one.removed), key=lambda one: -(one.removed_at or 0))
        for index, one in enumerate(removed):
            if not one.grounds or index >= _REMEMBERED_REMOVALS or now - (one.removed_at or 0) > _REMEMBER:
                del self.known[one.workload]
        for workload, one in list(self.known.items()):
            clues = self.clues.get(workload.namespace, ())
            if not (one.grounds or one.locks or any(clue.fits(one.record) for clue in clues)):
                del self.known[workload]
        self.overflowed &= len(self.known) >= MAX_WORKLOADS
