"""Which controller is meant to remove a finalizer, or to write a type's status. No field says, so it is only likely.

Ask `Ownership.attribution`, for a live object or one in deletion. This module finds the possible controllers,
and `weighing` chooses among them.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property, lru_cache
from operator import attrgetter

from kube_vitals.model.builtin_types import is_custom
from kube_vitals.model.grouping import grouped
from kube_vitals.model.records import Terminating, Writers
from kube_vitals.model.resources import ResourceType
from kube_vitals.subjects.controllers import names
from kube_vitals.subjects.controllers.controller import Controller, LostRight
from kube_vitals.subjects.controllers.holders import domain_in_lock
from kube_vitals.subjects.controllers.losses import upgraded_around
from kube_vitals.subjects.controllers.progress import StatusWrites
from kube_vitals.subjects.controllers.rights import READ, UPDATE
from kube_vitals.subjects.controllers.weighing import Attribution as Attribution
from kube_vitals.subjects.controllers.weighing import Owner as Owner
from kube_vitals.subjects.controllers.weighing import Question, Weighing, lost_update, targets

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
# More copies of one program are tenants', and say nothing of another tenant's objects.
_MOST_NAMESAKES = 20
# How long before an object's deletion the loss of a right still fits it, and how late a loss may be noticed.
_LOST_BEFORE, _NOTICED_WITHIN = 24 * 3600, 60


class Ownership:
    def __init__(self, controllers: Iterable[Controller], status_writes: Mapping[ResourceType, StatusWrites]) -> None:
        """Those of `controllers` that have no grounds compete with the others, but are never named as the owner."""
        self._controllers = list(controllers)
        self._status_writes = status_writes
        self._able: dict[ResourceType, dict[str, list[Controller]]] = {}
        self._answers: dict[tuple[Question, tuple[Controller, ...]], Attribution] = {}

    def of_finalizer(self, type_: ResourceType, found: Terminating, finalizer: str) -> Owner | None:
        return self.attribution(type_, found, finalizer).owner

    def attribution(self, type_: ResourceType, found: Terminating, finalizer: str) -> Attribution:
        """Who removes the finalizer from the object, and how sure that is. For a live object, `found.due` is now."""
        siblings = self._status_writes.get(type_)
        question = _question(type_, finalizer, found.managers, found.writers, siblings.manager if siblings else "")
        answer = self._answer(question, found.namespace)
        if answer.candidates or finalizer in CONTROLLER_MANAGERS_OWN or type_ not in self._deprived:
            return answer
        # A namespace that is deleted takes every binding in it along, and that says nothing of any finalizer.
        deprived = [
            one
            for one in self._deprived[type_]
            if any(one.rights.is_bound_in(lost.namespace) for lost in _lost_before(one, type_, found))
        ]
        return Attribution.among(deprived, f"it is the only workload that lately lost a right to change {type_}")

    def of_objects(
        self, type_: ResourceType, alike: list[Terminating], finalizer: str
    ) -> Iterator[tuple[Owner, list[Terminating]]]:
        """The objects are alike in their finalizers and their field managers."""
        able, deprived = self._able_to_update(type_), type_ in self._deprived
        # The namespaces in which nobody has rights of their own share one answer.
        parts = grouped((found.namespace if deprived or found.namespace in able else "", found) for found in alike)
        for part in parts.values():
            if owner := self.of_finalizer(type_, max(part, key=attrgetter("due")), finalizer):
                yield owner, part

    def of_status(self, type_: ResourceType, manager: str, namespace: str) -> Owner | None:
        return self._answer(Question(type_, "", frozenset(), Writers(status=manager)), namespace).owner

    def _answer(self, question: Question, namespace: str) -> Attribution:
        # Each tenant may have its own copy of an operator. Namespaces with the same controllers share one answer.
        able = self._able_to_update(question.type)
        key = question, tuple(able.get(namespace, ()) if namespace else ())
        if key not in self._answers:
            if len(self._answers) > _MOST_REMEMBERED:  # some finalizers embed an object's name
                self._answers.clear()
            here = list(dict.fromkeys((*able.get("", ()), *key[1])))
            self._answers[key] = self._find(question, here)
        return self._answers[key]

    def _find(self, question: Question, here: list[Controller]) -> Attribution:
        """`here` are those that may update the type in the object's namespace."""
        type_, finalizer = question.type, question.finalizer
        if finalizer in CONTROLLER_MANAGERS_OWN:
            leading = [one for one in self._with_locks if any(_is_controller_manager(*ref[2:]) for ref in one.locks)]
            return Attribution.among(leading, f"the controller manager removes the finalizer {finalizer}")
        if finalizer == str(type_):  # as Knative names them
            leading = [
                one for one in self._with_locks if any(names.is_lock_of_reconciler(r.name, type_) for r in one.locks)
            ]
            leading = [one for one in leading if one in here] or leading
            if leading:
                return Attribution.among(leading, f"it holds the lock of the reconciler of {type_}")
        answer = Weighing(question, [*here, *self._barred_writers(question, here)]).answer()
        return answer if answer.candidates or not is_custom(type_) else self._by_lesser_hints(question, here)

    def _barred_writers(self, question: Question, here: list[Controller]) -> list[Controller]:
        """Those that wrote to the object, although their roles do not allow it there, or cannot be seen."""
        found = []
        for manager in filter(names.is_particular, (*question.added_by, question.writers.status)):
            namesakes = self._by_program.get(names.dashed(manager), [])
            if len(namesakes) <= _MOST_NAMESAKES and not names.running(manager, here):
                fitting = (
                    one
                    for one in namesakes
                    if one.rights.allows((*READ, *UPDATE), question.type, None)
                    # With no role to go by, a lock of the same writer proves little: one tool may have written both.
                    or (not one.rights.grants and manager in one.record.programs)
                )
                found += names.running(manager, fitting)
        return list(dict.fromkeys(found))

    def _by_lesser_hints(self, question: Question, here: list[Controller]) -> Attribution:
        """Nobody may update the object, which may be why it is stuck."""
        type_, finalizer = question.type, question.finalizer
        naming, domain = self._by_group.get(type_.group, []), finalizer.partition("/")[0]
        if elsewhere := [one for one in naming if one.rights.names(UPDATE, type_)]:
            return (
                Weighing(question, elsewhere).answer()
                if len(elsewhere) == 1 and elsewhere[0] not in here
                else Attribution()
            )
        watching = [
            one
            for one in naming
            if finalizer and one.rights.names(READ, type_)
            if question.added_by & one.record.programs
            or any(type_.group in rule.groups and rule.has_verb(*UPDATE) for rule in one.rights.rules())
        ]
        if watching:
            return Attribution.among(watching, f"it watches {type_}, and no other controller's role names them")
        leading = [
            one
            for one in self._with_locks
            if any(names.within(domain, domain_in_lock(ref.name)) for ref in one.locks)
            if not one.rights.grants or one.rights.allows(UPDATE, type_, None)
        ]
        return Attribution.among(leading, f"its lock is named after the domain of the finalizer {finalizer}")

    def _able_to_update(self, type_: ResourceType) -> dict[str, list[Controller]]:
        """By namespace; "" is everywhere. One that has lately lost that right still counts."""
        if type_ not in self._able:
            able = defaultdict(list)
            naming = (
                *self._by_group.get(type_.group, ()),
                *self._by_group.get("*", ()),
                *self._deprived.get(type_, ()),
            )
            for one in dict.fromkeys(naming):
                lost = {right.namespace for right in lost_update(one, type_)}
                for namespace in one.rights.where(UPDATE, *targets(type_)) | lost:
                    able[namespace].append(one)
            self._able[type_] = dict(able)
        return self._able[type_]

    @cached_property
    def _with_locks(self) -> list[Controller]:
        return [one for one in self._controllers if one.locks]

    @cached_property
    def _deprived(self) -> dict[ResourceType, list[Controller]]:
        present = (one for one in self._controllers if not one.removed)
        return grouped((type_, one) for one in present for type_ in {lost.type for lost in one.lost_rights})

    @cached_property
    def _by_program(self) -> dict[str, list[Controller]]:
        return grouped(
            (name, one)
            for one in self._controllers
            for name in set(map(names.dashed, one.record.programs | one.lock_writers))
        )

    @cached_property
    def _by_group(self) -> dict[str, list[Controller]]:
        return grouped((group, one) for one in self._controllers for group in one.rights.groups)


@lru_cache(_MOST_REMEMBERED)
def _question(
    type_: ResourceType, finalizer: str, managers: tuple[tuple[str, str], ...], writers: Writers, siblings_status: str
) -> Question:
    added_by = frozenset(manager for name, manager in managers if name == finalizer)
    return Question(type_, finalizer, added_by, writers._replace(status=writers.status or siblings_status))


def may_let_go(controller: Controller, type_: ResourceType, found: Terminating) -> bool:
    """Whether its roles allow the removal of a finalizer. A program uses one verb, so the loss of either may do."""
    allowed = controller.rights.allows(UPDATE, type_, found.namespace, found.name)
    return allowed and not _lost_before(controller, type_, found)


def _lost_before(controller: Controller, type_: ResourceType, found: Terminating) -> list[LostRight]:
    return [
        lost
        for lost in lost_update(controller, type_)
        if lost.namespace in ("", found.namespace) and -_NOTICED_WITHIN <= found.due - lost.at < _LOST_BEFORE
        if not upgraded_around(controller, lost.at)
    ]


def _is_controller_manager(namespace: str, lock: str) -> bool:
    return (namespace, lock) == ("kube-system", "kube-controller-manager")
