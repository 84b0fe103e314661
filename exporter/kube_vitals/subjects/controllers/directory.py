"""The workloads that may be controllers, and their joins to locks, Services and rights.

The input writes what it has read, and then calls `rejoin`, which also says where to look next.
"""

from collections.abc import Collection, Iterator, Mapping

from kube_vitals.model.cache import Key
from kube_vitals.model.grouping import grouped
from kube_vitals.model.lifelong_locks import NamedOwner
from kube_vitals.model.records import Labels, LockRecord
from kube_vitals.model.resources import DNS_LABEL, ObjectRef, ResourceType
from kube_vitals.settings import Scope
from kube_vitals.subjects.controllers.controller import Controller, Join
from kube_vitals.subjects.controllers.holders import Holders, host_of, name_in_lock
from kube_vitals.subjects.controllers.ownership import Ownership
from kube_vitals.subjects.controllers.progress import StatusWrites
from kube_vitals.subjects.controllers.rights import RoleIndex
from kube_vitals.subjects.controllers.roles import ANY
from kube_vitals.subjects.controllers.search import Clue
from kube_vitals.subjects.controllers.services import Served, join_leftovers, join_services
from kube_vitals.subjects.controllers.uninstalled import Traces, uninstalled
from kube_vitals.subjects.controllers.workloads import WorkloadId, WorkloadRecord

MAX_WORKLOADS = 10_000
# How long a removed workload is remembered, and one that has lost its rights stays a controller.
_REMEMBER = 24 * 3600
_REMEMBERED_REMOVALS = 200
_MOST_PEERS = 20


class Directory:
    def __init__(self, scope: Scope, status_writes: Mapping[ResourceType, StatusWrites]) -> None:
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
        self.ignored_locks: set[ObjectRef] = set()
        self.ignored_users: set[str] = set()
        self.by_service: dict[Key, list[Controller]] = {}
        self.ownership = Ownership((), status_writes)
        self._status_writes = status_writes
        self._scope = scope
        # The clues that are not one account's name, which are few.
        self._vague_clues: dict[str, list[Clue]] = {}
        # Those of `known` that take no place under the cap, and those that would give theirs up.
        self._removed: set[WorkloadId] = set()
        self._dispensable: list[Controller] = []
        # A released lock names nobody, so remember who held it.
        self._held: dict[ObjectRef, tuple[Controller, Join, str]] = {}

    def wants(self, record: WorkloadRecord) -> bool:
        return record.annotated or record.id in self.known or self._has_clue(record)

    def observe(self, record: WorkloadRecord, now: float) -> Controller | None:
        if known := self.known.get(record.id):
            known.observe(record, now)
            self._removed.discard(record.id)
        elif self._has_room() or self._make_room_for(record):
            known = self.known[record.id] = Controller(record)
            self._dispensable.append(known)
        return known

    def observe_removal(self, workload: WorkloadId, now: float) -> None:
        if (known := self.known.get(workload)) and not known.removed:
            known.observe_removal(now)
            self._removed.add(workload)

    def rejoin(
        self,
        locks: Mapping[ObjectRef, LockRecord],
        unheld: Collection[ObjectRef],
        webhook_services: Mapping[Key, Served],
        now: float,
    ) -> None:
        """`unheld` are the locks with no leader, in namespaces whose workloads can be seen."""
        for controller in self.known.values():
            if not controller.removed:  # its roles may have gone with it, and they say what it owned
                controller.observe_rights(self.roles.of(controller.account), now)
        self._join_locks(locks)
        self._join_lifelong_locks()
        services = dict.fromkeys(self.api_services.values(), Served()) | dict(webhook_services)
        self.by_service = join_services(self.known.values(), services, self.selectors)
        self._gather_clues()
        leading = {one.record.component for one in self.known.values() if one.locks} - {""}
        for controller in self.known.values():
            self._find_grounds(controller, webhook_services, leading, now)
        self._forget(now)
        self.unused_accounts &= self.roles.reconcilers
        traces = Traces(self.known, self.roles, self.unused_accounts, self.unjoined, self.holder_namespaces)
        leftovers = list(uninstalled(traces, unheld))
        join_leftovers(self.by_service, services, self.selectors, self.known.values(), leftovers)
        everyone = [*self.known.values(), *leftovers]
        self.controllers = sorted((one for one in everyone if one.grounds), key=lambda one: one.workload)
        self.by_lock = {ref: one for one in self.controllers for ref in one.locks}
        self.by_user = grouped((one.user, one) for one in self.controllers if one.user and not one.removed)
        ignored = [one for one in self.known.values() if one.record.ignored]
        self.ignored_locks = {ref for one in ignored for ref in one.locks}
        self.ignored_users = {one.user for one in ignored if one.user} - self.by_user.keys()
        components = grouped(((one.workload.namespace, one.record.component), one) for one in self.controllers)
        for (_, component), copies in components.items():
            for one in copies if component else ():
                one.peers = [other for other in copies[:_MOST_PEERS] if other is not one]
        owners = [one for one in everyone if one.grounds or one.record.ignored]
        for one in owners:
            one.lock_writers = frozenset(locks[ref].manager for ref in one.locks)
        self.ownership = Ownership([*owners, *self._unseen_users(everyone)], self._status_writes)

    def _unseen_users(self, everyone: list[Controller]) -> Iterator[Controller]:
        """Accounts with a controller's rights, whose pods belong to no workload here, such as a database's own."""
        for account in sorted(self.roles.reconcilers - self.unused_accounts - {one.account for one in everyone}):
            if account[1] != ANY:
                user = Controller(
                    WorkloadRecord(WorkloadId(account[0], "ServiceAccount", account[1]), account=account[1])
                )
                user.rights = self.roles.of(account)
                yield user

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
        self._vague_clues = grouped(
            (space, clue) for space, clue in clues if clue.kind != "account" or clue.text == ANY
        )

    def _has_clue(self, record: WorkloadRecord) -> bool:
        namespace = record.id.namespace
        by_account = Clue("account", record.account) in self.clues.get(namespace, ())
        return by_account or any(clue.fits(record) for clue in self._vague_clues.get(namespace, ()))

    def _find_grounds(
        self, controller: Controller, webhook_services: Collection[Key], leading: set[str], now: float
    ) -> None:
        """`leading` are the static pods of which a copy on some node has a lock."""
        if controller.removed:
            return
        accounts = {controller.account} | (
            {(controller.account[0], ANY)} if controller.record.account != "default" else set()
        )
        still_fails = controller.last_had_rights and (controller.unready_since or controller.failing(now))
        if still_fails or (controller.record.account and not accounts.isdisjoint(self.roles.reconcilers)):
            controller.last_had_rights = now
        grounds = {
            "lock": bool(controller.locks or controller.lifelong_locks) or controller.record.component in leading,
            "webhook": any(key in webhook_services for key in controller.services),
            "api_service": any(key in self.api_services.values() for key in controller.services),
            # Losing its rights is one way for a controller to fail, so that must not hide it.
            "rights": now - (controller.last_had_rights or -_REMEMBER) < _REMEMBER,
            "annotation": controller.record.annotated,
        }
        controller.grounds = () if controller.record.ignored else tuple(name for name in grounds if grounds[name])

    def _has_room(self) -> bool:
        return len(self.known) - len(self._removed) < MAX_WORKLOADS

    def _make_room_for(self, record: WorkloadRecord) -> bool:
        self.overflowed = True
        while self._dispensable and self._looks_important(record):
            other = self._dispensable.pop()
            if self.known.get(other.workload) is other and not (other.removed or self.comes_first(other)):
                del self.known[other.workload]
                return True
        return False

    def comes_first(self, one: Controller) -> bool:
        """Where there is not room or time for all."""
        return bool(one.locks or one.lifelong_locks or one.services or one.runs) or self._looks_important(one.record)

    def _looks_important(self, record: WorkloadRecord) -> bool:
        """Whether it fails, or may hold a lock, serve a webhook or work for the whole cluster."""
        namespace, clues = record.id.namespace, self._vague_clues.get(record.id.namespace, ())
        return (
            record.annotated
            or record.ready < record.wanted
            or any(clue.kind != "account" and clue.fits(record) for clue in clues)
            or any(not grant.namespace for grant in self.roles.of((namespace, record.account)).grants)
        )

    def _forget(self, now: float) -> None:
        # Tenants come and go all day, and must not push out the operator whose removal left things behind.
        removed = sorted(
            (one for one in self.known.values() if one.removed),
            key=lambda one: (not (one.locks or one.services or one.rights.reconciled_groups()), -(one.removed_at or 0)),
        )
        for index, one in enumerate(removed):
            if not one.grounds or index >= _REMEMBERED_REMOVALS or now - (one.removed_at or 0) > _REMEMBER:
                del self.known[one.workload]
        for workload, one in list(self.known.items()):
            if not (one.grounds or one.locks or self._has_clue(one.record)):
                del self.known[workload]
        self._removed &= self.known.keys()
        self._dispensable = list(self.known.values())
        self.overflowed &= not self._has_room()
