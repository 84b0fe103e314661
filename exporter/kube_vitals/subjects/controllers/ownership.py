"""Which controller is meant to remove a finalizer, or to write a type's status. No field says, so it is only likely.

The candidates are those whose role is meant for the type. Field managers and lock names choose among them.
"""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from kube_vitals.model.builtin_types import is_custom
from kube_vitals.model.grouping import grouped
from kube_vitals.model.records import Terminating
from kube_vitals.model.resources import ResourceType
from kube_vitals.subjects.controllers.controller import Controller
from kube_vitals.subjects.controllers.holders import domain_in_lock, is_particular
from kube_vitals.subjects.controllers.rights import READ, UPDATE

CONTROLLER_MANAGERS_OWN = frozenset(
    (
        "kubernetes",
        "foregroundDeletion",
        "orphan",
        "kubernetes.io/pvc-protection",
        "kubernetes.io/pv-protection",
        "kubernetes.io/pv-controller",
        "batch.kubernetes.io/job-tracking",
    )
)
_MOST_REMEMBERED = 5000
# (finalizer, field manager)
_AddedBy = tuple[tuple[str, str], ...]


class Owner(NamedTuple):
    controller: Controller
    why: str


class Ownership:
    def __init__(
        self,
        controllers: Iterable[Controller],
        lock_writers: Mapping[Controller, set[str]],
    ) -> None:
        """`lock_writers` has the field managers that wrote each controller's locks."""
        self._controllers = list(controllers)
        self._lock_writers = lock_writers
        self._found: dict[tuple[ResourceType, str, _AddedBy], list[Owner]] = {}

    def of_finalizer(self, type_: ResourceType, found: Terminating, finalizer: str) -> Owner | None:
        return _choose(self._candidates(type_, finalizer, found.managers), type_, found.namespace)

    def of_objects(
        self, type_: ResourceType, alike: list[Terminating], finalizer: str
    ) -> Iterator[tuple[Owner, list[Terminating]]]:
        """The objects are alike in their finalizers and who added them. Their namespace matters only between rivals."""
        candidates = self._candidates(type_, finalizer, alike[0].managers)
        parts = grouped((found.namespace, found) for found in alike) if len(candidates) > 1 else {"": alike}
        for namespace, part in parts.items():
            if owner := _choose(candidates, type_, namespace):
                yield owner, part

    def of_status(self, type_: ResourceType, manager: str, namespace: str) -> Owner | None:
        return _choose(self._candidates(type_, "", (("", manager),)), type_, namespace)

    def _candidates(self, type_: ResourceType, finalizer: str, added_by: _AddedBy) -> list[Owner]:
        key = type_, finalizer, added_by
        if key not in self._found:
            if len(self._found) > _MOST_REMEMBERED:  # some finalizers embed an object's name
                self._found.clear()
            managers = frozenset(manager for name, manager in added_by if name == finalizer)
            self._found[key] = self._find(type_, finalizer, managers)
        return self._found[key]

    def _find(self, type_: ResourceType, finalizer: str, managers: frozenset[str]) -> list[Owner]:
        if finalizer in CONTROLLER_MANAGERS_OWN:
            leading = [one for one in self._controllers if any(_is_controller_manager(*ref[2:]) for ref in one.locks)]
            return [Owner(one, f"the controller manager removes the finalizer {finalizer}") for one in leading]
        did = f"added the finalizer {finalizer}" if finalizer else f"wrote the status of other {type_}"
        writers = {
            one: Owner(one, f"{manager}, which it runs, {did}")
            for manager in sorted(filter(is_particular, managers))
            for one in self._by_program.get(manager, ())
            if not one.rights.grants or one.rights.allows((*READ, *UPDATE), type_, None) or _lost(one, type_)
        }
        if writers:
            return list(writers.values())
        found = next(filter(None, self._by_role(type_, finalizer, managers)), [])
        # An unused account may be a deploy script's, while the real controller runs under a wildcard role.
        if found and all(_is_any_account(owner.controller, type_) for owner in found):
            rivals = (one for one in self._by_group.get("*", ()) if not one.removed)
            return [] if any(one.rights.allows(UPDATE, type_, None) for one in rivals) else found
        return found

    def _by_role(self, type_: ResourceType, finalizer: str, managers: frozenset[str]) -> Iterable[list[Owner]]:
        """The strongest kind of hint first."""
        domain = finalizer.partition("/")[0]
        if finalizer == str(type_):  # as Knative names them
            why = f"it holds the lock of the reconciler of {type_}"
            yield [
                Owner(one, why) for one in self._controllers if any(_reconciles(ref.name, type_) for ref in one.locks)
            ]
        # A finalizer in the domain of some controller's own types is that controller's, whatever it is put on.
        if not _within(domain, type_.group):
            why = f"the finalizer {finalizer} is in the domain of its own types, and it may update {type_}"
            near = self._writers_by_domain.get(_registered(domain), {})
            at_home = {one: None for group, found in near.items() if _within(domain, group) for one in found}
            yield [Owner(one, why) for one in at_home if one.rights.allows(UPDATE, type_, None)]
        # Many controllers write a built-in type, and anything can put a finalizer on one.
        if not is_custom(type_):
            return
        naming = self._by_group.get(type_.group, ())
        for subresource in ("/finalizers", "/status", "") if finalizer else ("/status", ""):
            target = type_._replace(resource=type_.resource + subresource)
            why = f"its role lets it update {target.resource} in {type_.group}"
            yield [Owner(one, why) for one in naming if one.rights.names(UPDATE, target)]
        yield [Owner(one, f"its role let it update {type_} until lately") for one in naming if _lost(one, type_)]
        writing = self._writers_by_domain.get(_registered(type_.group), {}).get(type_.group, ())
        yield [
            Owner(one, f"it watches {type_}, and no other controller's role names them")
            for one in naming
            if finalizer and one.rights.names(READ, type_) and (one in writing or managers & one.record.programs)
        ]
        yield [
            Owner(one, f"its lock is named after {named}, the domain of the finalizer {finalizer}")
            for named, one in self._by_lock_domain.get(_registered(domain), ())
            if _within(domain, named) and (not one.rights.grants or one.rights.allows(UPDATE, type_, None))
        ]

    @cached_property
    def _by_lock_domain(self) -> dict[str, list[tuple[str, Controller]]]:
        named = {(domain_in_lock(ref.name), one): None for one in self._controllers for ref in one.locks}
        return grouped((_registered(pair[0]), pair) for pair in named if pair[0])

    @cached_property
    def _by_program(self) -> dict[str, list[Controller]]:
        return grouped(
            (name, one) for one in self._controllers for name in one.record.programs | self._lock_writers[one]
        )

    @cached_property
    def _by_group(self) -> dict[str, list[Controller]]:
        """Those whose roles name each API group, or did."""
        return grouped(
            (group, one)
            for one in self._controllers
            for group in {group for rule in one.rights.rules() for group in rule.groups}.union(
                lost.type.group for lost in one.lost_rights
            )
        )

    @cached_property
    def _writers_by_domain(self) -> dict[str, dict[str, list[Controller]]]:
        """Those that may update something in each custom API group, under the last two labels of its name."""
        writers = grouped(
            (group, one)
            for one in self._controllers
            for group in {group for rule in one.rights.rules() if rule.has_verb(*UPDATE) for group in rule.groups}
            if is_custom(ResourceType(group, ""))
        )
        domains = grouped((_registered(group), group) for group in writers)
        return {domain: {group: writers[group] for group in groups} for domain, groups in domains.items()}


def _is_any_account(controller: Controller, type_: ResourceType) -> bool:
    """Whether it is known only as an account, whose rights a person or a script might have as well."""
    telling = {f"{type_.resource}/status", f"{type_.resource}/finalizers", "*/status", "*/finalizers", "leases"}
    rules = controller.rights.rules()
    return controller.workload.kind == "ServiceAccount" and all(telling.isdisjoint(rule.resources) for rule in rules)


def _registered(domain: str) -> str:
    return ".".join(domain.split(".")[-2:])


def _choose(candidates: list[Owner], type_: ResourceType, namespace: str) -> Owner | None:
    """An ignored workload can be the one that fits, and is then not named."""
    owner = _best(candidates, type_, namespace) if len(candidates) > 1 else next(iter(candidates), None)
    return owner if owner and owner.controller.grounds else None


def _best(candidates: list[Owner], type_: ResourceType, namespace: str) -> Owner | None:
    # Each tenant may have its own copy of an operator.
    candidates = [owner for owner in candidates if owner.controller.rights.allows(UPDATE, type_, namespace)]
    # A leftover account or a removed workload counts only where nothing that exists fits as well.
    candidates = [owner for owner in candidates if not owner.controller.removed] or candidates
    if len(candidates) == 1:
        return candidates[0]
    # Knative names each lock after its reconciler, which tells apart the programs that share one account.
    reconciling = [
        Owner(owner.controller, f"{owner.why}, and it holds the lock of their reconciler")
        for owner in candidates
        if any(_reconciles(ref.name, type_) for ref in owner.controller.locks)
    ]
    return reconciling[0] if len(reconciling) == 1 else None


def _reconciles(lock: str, type_: ResourceType) -> bool:
    words = lock.split(".")
    kinds = {words[index - 1] for index, word in enumerate(words) if word == "reconciler" and index}
    return any(type_.resource in (f"{kind}s", f"{kind}es", f"{kind[:-1]}ies") for kind in kinds)


def _within(domain: str, group: str) -> bool:
    own = "." in domain and domain not in ("k8s.io", "x-k8s.io", "kubernetes.io")
    return own and "." in group and (f".{domain}".endswith(f".{group}") or group.endswith(f".{domain}"))


def _lost(controller: Controller, type_: ResourceType) -> bool:
    return any(lost.type == type_ and lost.verb in UPDATE for lost in controller.lost_rights)


def _is_controller_manager(namespace: str, lock: str) -> bool:
    return (namespace, lock) == ("kube-system", "kube-controller-manager")
