"""Which controller is behind a field manager, an Event's source or a live object's finalizer.

No field says, so each answer is only likely.
"""

import re
from collections.abc import Iterable
from functools import cached_property

from kube_vitals.model.builtin_types import is_custom
from kube_vitals.model.grouping import grouped
from kube_vitals.model.resources import ResourceType
from kube_vitals.subjects.controllers.controller import Controller
from kube_vitals.subjects.controllers.directory import Directory
from kube_vitals.subjects.controllers.names import is_particular
from kube_vitals.subjects.controllers.ownership import CONTROLLER_MANAGERS_OWN
from kube_vitals.subjects.controllers.rights import UPDATE

# Kubernetes' own programs. What they write follows pods and nodes, and may be as frequent as those change.
KUBERNETES_OWN = frozenset(("kube-controller-manager", "kube-scheduler", "kube-apiserver", "kubelet"))
_WRITE = ("create", *UPDATE)
_WORD = re.compile(r"[A-Z]?[a-z0-9]+|[A-Z]+(?![a-z])")
_ANYONES_WORDS = frozenset(("controller", "manager", "operator", "io", "com", "k8s", "kubernetes", "system"))
_MOST_REMEMBERED = 5000


class Writers:
    def __init__(self, directory: Directory) -> None:
        self._directory = directory
        self._index = _Index([])

    def called(self, name: str, type_: ResourceType, namespace: str) -> list[Controller]:
        """Those that may write there and bear the name; if the name says nothing, those whose role names the type."""
        return [one for one in self._current.called(name, type_) if _may_write(one, type_, namespace)]

    def sole(self, name: str, type_: ResourceType, namespace: str) -> Controller | None:
        """A custom type's own controller is the best guess where the name leads nowhere."""
        found = self.called(name, type_, namespace)
        if len(found) == 1:
            return found[0]
        owner = self._directory.ownership.of_status(type_, name, namespace) if is_custom(type_) else None
        fits = owner and (owner.controller in found or not is_particular(name))
        return owner.controller if owner and fits and not owner.controller.removed else None

    def is_named(self, type_: ResourceType) -> bool:
        """Whether any controller's role is meant to let it write the type."""
        return is_custom(type_) or bool(self._current.naming(type_))

    @staticmethod
    def is_telling(name: str, type_: ResourceType) -> bool:
        return bool(_telling_words(name, type_))

    def of_user(self, user: str) -> Controller | None:
        sharing = self._directory.by_user.get(user, [])
        return sharing[0] if len(sharing) == 1 else None

    def of_finalizers(self, finalizers: Iterable[str], type_: ResourceType, namespace: str) -> Controller | None:
        """Of those whose role names the type, the one whose name or API groups share most words with a finalizer."""
        able = [one for one in self._current.naming(type_) if _may_write(one, type_, namespace)]
        own = [name for name in finalizers if name not in CONTROLLER_MANAGERS_OWN]
        if own and len(able) == 1:
            return able[0]
        words = _telling_words(" ".join(own), type_)
        scores = grouped((len(words & self._current.vocabulary(one)), one) for one in able)
        best = max(scores, default=0)
        return scores[best][0] if best and len(scores[best]) == 1 else None

    @property
    def _current(self) -> "_Index":
        if self._index.controllers is not self._directory.controllers:
            self._index = _Index(self._directory.controllers)
        return self._index


class _Index:
    """Of one list of controllers, which is replaced whenever the joins change."""

    def __init__(self, controllers: list[Controller]) -> None:
        self.controllers = controllers
        self._found: dict[tuple[str, ResourceType], list[Controller]] = {}

    def called(self, name: str, type_: ResourceType) -> list[Controller]:
        if (name, type_) not in self._found:
            if len(self._found) > _MOST_REMEMBERED:
                self._found.clear()
            self._found[name, type_] = self._find(name, type_)
        return self._found[name, type_]

    def naming(self, type_: ResourceType) -> list[Controller]:
        return self.called("", type_)

    def vocabulary(self, controller: Controller) -> set[str]:
        groups = (group for group in controller.rights.reconciled_groups() if is_custom(ResourceType(group, "")))
        return _words(" ".join((controller.workload.namespace, *controller.record.programs, *groups)))

    def _find(self, name: str, type_: ResourceType) -> list[Controller]:
        words = _words(name)
        telling = words - _ANYONES_WORDS
        if not telling:
            meant = [one for one in self._by_group.get(type_.group, ()) if _is_meant_for(one, type_)]
            return [one for one in meant if name in one.record.programs] or meant
        # A field manager need not be the binary's name: argocd-controller is argocd-application-controller.
        near = [one for one in self._by_word.get(min(telling), ()) if _may_write(one, type_, None)]
        return (
            [one for one in near if name in one.record.programs]
            or [one for one in near if words <= _own_words(one)]
            or [one for one in near if telling <= _own_words(one)]
        )

    @cached_property
    def _by_word(self) -> dict[str, list[Controller]]:
        return grouped((word, one) for one in self.controllers if not one.removed for word in _own_words(one))

    @cached_property
    def _by_group(self) -> dict[str, list[Controller]]:
        return grouped(
            (group, one)
            for one in self.controllers
            if not one.removed
            for group in {group for rule in one.rights.rules() for group in rule.groups}
        )


def _words(name: str) -> set[str]:
    return {word.lower() for word in _WORD.findall(name)}


def _telling_words(name: str, type_: ResourceType) -> set[str]:
    """Any controller of Ingresses may be called something with "ingress"."""
    return {word for word in _words(name) - _ANYONES_WORDS - _words(type_.group) if not type_.resource.startswith(word)}


def _own_words(controller: Controller) -> set[str]:
    return _words(" ".join((controller.workload.name, *controller.record.programs)))


def _parts(type_: ResourceType) -> list[ResourceType]:
    return [type_._replace(resource=type_.resource + part) for part in ("", "/status", "/scale")]


def _is_meant_for(controller: Controller, type_: ResourceType) -> bool:
    return any(controller.rights.names(_WRITE, part) for part in _parts(type_))


def _may_write(controller: Controller, type_: ResourceType, namespace: str | None) -> bool:
    """A static pod has no roles that can be seen."""
    rights = controller.rights
    return not rights.grants or any(rights.allows(_WRITE, part, namespace) for part in _parts(type_))
