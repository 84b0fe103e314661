"""Choose, among the controllers that may update an object, the one that removes its finalizer.

Who writes the object's status, and whose role and name fit the finalizer, outweigh who added it: API servers, parent
controllers and deploy tools all add finalizers that others remove. Where the evidence is split, nobody is chosen.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

from kube_vitals.model.builtin_types import is_custom
from kube_vitals.model.records import Writers
from kube_vitals.model.resources import ResourceType
from kube_vitals.subjects.controllers import names
from kube_vitals.subjects.controllers.controller import Controller, LostRight
from kube_vitals.subjects.controllers.rights import UPDATE


class Owner(NamedTuple):
    controller: Controller
    why: str


class Attribution(NamedTuple):
    """An `owner` is likely. Without one, the `candidates` are mere guesses, and `doubt` says why."""

    owner: Owner | None = None
    candidates: Sequence[Controller] = ()
    doubt: str = ""

    @classmethod
    def among(cls, found: Iterable[Controller], why: str) -> Self:
        """A leftover account or a removed workload counts only where nothing that exists fits as well."""
        fitting = list(dict.fromkeys(found))
        fitting = [one for one in fitting if not one.removed] or fitting
        if len(fitting) > 1:
            return cls(None, fitting, "nothing tells which of them it is")
        if fitting and not fitting[0].grounds:
            return cls(None, fitting, "it is not among the controllers that are judged")
        return cls(Owner(fitting[0], why), fitting) if fitting else cls()


class Question(NamedTuple):
    type: ResourceType
    # Empty asks who writes the status.
    finalizer: str
    added_by: frozenset[str]
    writers: Writers


def targets(type_: ResourceType) -> list[ResourceType]:
    """What a role may name, the most telling first."""
    return [type_._replace(resource=type_.resource + part) for part in ("/finalizers", "/status", "")]


def lost_update(controller: Controller, type_: ResourceType) -> list[LostRight]:
    return [lost for lost in controller.lost_rights if lost.type == type_ and lost.verb in UPDATE]


class Weighing:
    def __init__(self, question: Question, able: list[Controller]) -> None:
        self._question, self._able = question, able
        self._type, self._finalizer = question.type, question.finalizer
        self._finalizers, self._status, _ = targets(question.type)
        self._domain = question.finalizer.partition("/")[0]
        self._adders = [one for manager in sorted(question.added_by) for one in self._running(manager)]
        self._adders = [one for one in self._adders if not self._only_deploys(one)]

    def answer(self) -> Attribution:
        type_, finalizer, status = self._type, self._finalizer, self._question.writers.status
        # A finalizer in the domain of some controller's own types is that controller's, whatever it is put on.
        if not names.within(self._domain, type_.group) and (at_home := self._at_home()):
            why = f"the finalizer {finalizer} is in the domain of its own types, and it may update {type_}"
            return self._narrowed(at_home, why)
        project = names.project(self._domain)
        foreign = bool(project) and project != names.project(type_.group)
        if self._adders and (foreign or not is_custom(type_)):
            return self._narrowed(self._adders, self._added())
        # Many controllers write a built-in type, and anything can put a finalizer on one.
        if not is_custom(type_):
            return self._of_built_in_type(project)
        answer = self._of_custom_type()
        if foreign and answer.owner and status and status not in self._question.added_by:
            return Attribution(None, answer.candidates, f"another program added it, and {project} is not its domain")
        return answer

    def _of_built_in_type(self, project: str) -> Attribution:
        if not self._finalizer:
            return Attribution.among(self._running(self._question.writers.status), self._wrote())
        naming = [one for one in self._able if project and one.rights.names(UPDATE, self._type)]
        own = [
            one for one in naming if project in map(names.project, one.rights.reconciled_groups() - {self._type.group})
        ]
        if not own and project.count(".") == 1 and names.within(project, project):
            own = names.named_after({project.partition(".")[0]}, naming)
        return self._narrowed(own, f"it belongs to {project} as the finalizer does, and its role names {self._type}")

    def _of_custom_type(self) -> Attribution:
        by_role, role = self._by_role()
        writers, adders = self._running(self._question.writers.status), self._adders
        rivals = list(dict.fromkeys((*by_role, *adders, *writers)))
        named = names.named_after(names.finalizer_words(self._finalizer, self._type), rivals)
        if len(named) == 1 and len(rivals) > 1:
            if not writers or named[0] in (*writers, *adders):
                return Attribution.among(named, f"the finalizer {self._finalizer} bears its name")
            if writers != adders:
                return Attribution(None, [*writers, *named], "one writes the status, and one has the finalizer's name")
        if writers:
            accounts = {one.account for one in writers}
            peers = [one for one in adders if one.account not in accounts and self._finalizes(one)]
            if peers:
                return Attribution(None, [*writers, *peers], "one writes the status, and one adds finalizers")
            return self._narrowed(writers, self._wrote())
        if not by_role:
            return self._undoubted(self._narrowed(adders, self._added()))
        # Dashboards and scripts may update a type too, while its controller runs under a wildcard role.
        reconciles = any(one.rights.names(UPDATE, part) for one in by_role for part in (self._finalizers, self._status))
        if not reconciles and (wider := [one for one in adders if not one.rights.names(UPDATE, self._type)]):
            return Attribution(None, [*wider, *by_role], "one added the finalizer, and another's role names the type")
        return self._undoubted(self._narrowed(by_role, role))

    def _by_role(self) -> tuple[list[Controller], str]:
        type_ = self._type
        for target in targets(type_)[not self._finalizer :]:
            if found := [one for one in self._able if one.rights.names(UPDATE, target)]:
                if all(_is_any_account(one, type_) for one in found) and any(
                    not one.removed and one.rights.allows(UPDATE, type_, None) for one in self._able if one not in found
                ):
                    break
                return found, f"its role lets it update {target.resource} in {type_.group}"
        return [one for one in self._able if lost_update(one, type_)], f"its role let it update {type_} until lately"

    def _narrowed(self, found: list[Controller], why: str) -> Attribution:
        """Each hint that fits some of them, but not all, leaves the others out."""
        type_, found = self._type, list(dict.fromkeys(found))
        leading = [one for one in found if any(names.is_lock_of_reconciler(ref.name, type_) for ref in one.locks)]
        for fitting, hint in (
            (leading, "it holds the lock of their reconciler"),
            (names.named_after(names.type_words(type_), found) if is_custom(type_) else [], "it is named after them"),
        ):
            if 0 < len(kept := [one for one in found if one in fitting]) < len(found):
                found, why = kept, f"{why}, and {hint}"
        # Workloads that share a role have rights that only one of them uses. Equal rights of their own mean more.
        shared = len(found) > 1 and len({one.rights.roles_for(UPDATE, type_.group) for one in found}) == 1
        if (shared or not names.within(self._domain, type_.group)) and (own := [x for x in found if x in self._adders]):
            found, why = own, why if own == found else self._added()
        elif shared and all(one.locks or one.services for one in found) and any(one.locks for one in found):
            found, why = [one for one in found if one.locks], f"{why}, and it does not merely serve requests"
        return Attribution.among(found, why)

    def _undoubted(self, answer: Attribution) -> Attribution:
        """For an owner that was not seen to write the status."""
        if not (answer.owner and self._finalizer):
            return answer
        one, status = answer.owner.controller, self._question.writers.status
        if one in self._adders:
            others_status = status and status not in self._question.added_by and not self._may_write_status(one)
            return Attribution(None, [one], f"it added it, but {status} writes the status") if others_status else answer
        finalizes_others = any(
            self._type.group in rule.groups and any(name.endswith("/finalizers") for name in rule.resources)
            for rule in one.rights.rules()
        )
        if finalizes_others and not one.rights.names(UPDATE, self._finalizers) and not lost_update(one, self._type):
            return Attribution(None, [one], f"its role names the finalizers of other types, but not of {self._type}")
        return answer

    def _at_home(self) -> list[Controller]:
        def has(groups: Iterable[str]) -> bool:
            return any(names.within(self._domain, group) and is_custom(ResourceType(group, "")) for group in groups)

        found = [
            one
            for one in self._able
            if has(one.rights.groups)
            and any(rule.has_verb(*UPDATE) and has(rule.groups) for rule in one.rights.rules())
        ]
        return [one for one in found if has(one.rights.reconciled_groups())] or found

    def _running(self, manager: str) -> list[Controller]:
        naming = (one for one in self._able if one.rights.names(UPDATE, self._type))
        return names.running(manager, self._able) or names.running(manager, naming, loosely=True)

    def _only_deploys(self, one: Controller) -> bool:
        """Whether it has copied the finalizer from a manifest, as a tool does that may write anything."""
        rights, content = one.rights, self._question.writers.content
        if not rights.grants or rights.names(UPDATE, self._type) or lost_update(one, self._type):
            return False
        own = names.named_after(names.finalizer_words(self._finalizer, self._type), [one])
        return not own and any(names.running(manager, [one]) for manager in content)

    def _finalizes(self, one: Controller) -> bool:
        return one.rights.spells_out(UPDATE, self._finalizers)

    def _may_write_status(self, one: Controller) -> bool:
        return not one.rights.grants or one.rights.allows(UPDATE, self._status, None)

    def _added(self) -> str:
        return f"{min(self._question.added_by, default='')}, which it runs, added the finalizer {self._finalizer}"

    def _wrote(self) -> str:
        return f"{self._question.writers.status}, which it runs, writes the status of {self._type}"


def _is_any_account(controller: Controller, type_: ResourceType) -> bool:
    """Whether it is known only as an account, whose rights a person or a script might have as well."""
    telling = {f"{type_.resource}/status", f"{type_.resource}/finalizers", "*/status", "*/finalizers", "leases"}
    rules = controller.rights.rules()
    return controller.workload.kind == "ServiceAccount" and all(telling.isdisjoint(rule.resources) for rule in rules)
