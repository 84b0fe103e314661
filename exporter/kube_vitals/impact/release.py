"""A Helm release, found by the annotations on its objects. Helm's own record is a Secret, and is not read."""

from collections.abc import Mapping

from kube_vitals.engine.gaps import Gap, listing
from kube_vitals.impact.names import suggestion
from kube_vitals.impact.scene import Action, Step
from kube_vitals.model.cache import Key
from kube_vitals.model.errors import UsageError
from kube_vitals.model.resources import ObjectRef

# Kubernetes copies their owner's annotations onto these.
_COPIES = ("replicasets", "controllerrevisions", "endpointslices")


class Release:
    def __init__(self, namespace: str, name: str) -> None:
        self._key = namespace, name
        self._deleted: set[ObjectRef] = set()
        self._kept: set[ObjectRef] = set()
        self._hooks: set[ObjectRef] = set()
        self._seen: set[Key] = set()

    def observe(self, ref: ObjectRef, annotations: Mapping[str, str], labels: Mapping[str, str], owned: bool) -> bool:
        """True if uninstalling deletes the object."""
        key = annotations.get("meta.helm.sh/release-namespace", ""), annotations.get("meta.helm.sh/release-name", "")
        if hook := annotations.get("helm.sh/hook"):
            release = key[1] or labels.get("app.kubernetes.io/instance", self._key[1])
            if "delete" in hook and ref.namespace == self._key[0] and release == self._key[1]:
                self._hooks.add(ref)
            return False
        if key[1]:
            self._seen.add(key)
        if key != self._key or (owned and ref.resource in _COPIES):
            return False
        keep = annotations.get("helm.sh/resource-policy", "").strip().lower() == "keep"
        (self._kept if keep else self._deleted).add(ref)
        return not keep

    def step(self, *, all_read: bool) -> Step:
        namespace, name = self._key
        if self._key not in self._seen:
            elsewhere = sorted(space for space, other in self._seen if other == name)
            near = suggestion(name, (other for space, other in self._seen if space == namespace))
            hint = f"; did you mean -n {elsewhere[0]}?" if elsewhere else near
            among = "" if all_read else " that could be read"
            raise UsageError(f"no object{among} belongs to a release {name} in the namespace {namespace}{hint}")
        detail = "if the chart has a delete hook, it may clean up first. `helm get hooks` shows them"
        if self._hooks:
            detail = f"{listing(sorted(map(str, self._hooks)), 2)} is part of a delete hook, which may clean up first"
        kept = [f"Helm keeps {listing(sorted(map(str, self._kept)), 3)}."] if self._kept else []
        caveat = Gap("what the release's Helm hooks do", "not_read", detail)
        return Step(Action.UNINSTALL, f"Uninstalling {name}", frozenset(self._deleted), (caveat,), tuple(kept))
