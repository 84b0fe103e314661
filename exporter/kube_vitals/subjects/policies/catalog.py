"""What is kept of validating and mutating admission policies, and of their bindings."""

from typing import NamedTuple, Self

from kube_vitals.model.objects import Selector
from kube_vitals.model.records import Edit
from kube_vitals.model.resources import ResourceType, ServedType
from kube_vitals.subjects.policies.objects import BindingObject, ParamKind, ParamRef, PolicyObject

_GROUP = "admissionregistration.k8s.io"
PHASES = ("validating", "mutating")
POLICY_TYPES = {phase: ResourceType(_GROUP, f"{phase}admissionpolicies") for phase in PHASES}
BINDING_TYPES = {phase: ResourceType(_GROUP, f"{phase}admissionpolicybindings") for phase in PHASES}
_SELECTOR_FORMS = {"In": "{0} in ({1})", "NotIn": "{0} notin ({1})", "Exists": "{0}", "DoesNotExist": "!{0}"}


class Policy(NamedTuple):
    fails_closed: bool
    param_kind: ParamKind | None
    edit: Edit | None
    ignored: bool

    @classmethod
    def of(cls, policy: PolicyObject) -> Self:
        meta, spec = policy.metadata, policy.spec
        return cls(spec.failure_policy != "Ignore", spec.param_kind, Edit.of(meta, '"f:spec"'), meta.ignored)


class Binding(NamedTuple):
    name: str
    policy: str
    param_ref: ParamRef | None
    edit: Edit | None
    # Unix time.
    created: float | None

    @classmethod
    def of(cls, binding: BindingObject) -> Self | None:
        meta, spec = binding.metadata, binding.spec
        if meta.ignored:
            return None
        created = meta.creation_timestamp.timestamp() if meta.creation_timestamp else None
        return cls(meta.name, spec.policy_name, spec.param_ref, Edit.of(meta, '"f:spec"'), created)


class ParamQuery(NamedTuple):
    """A search for a binding's parameter: by `name`, or else by the selector `labels`."""

    served: ServedType
    namespace: str
    name: str
    labels: str

    @classmethod
    def of(cls, served: ServedType, namespace: str, reference: ParamRef) -> Self:
        return cls(served, namespace, reference.name, _as_query(reference.selector or Selector()))

    def __str__(self) -> str:
        if self.name:
            return str(self.served.type.ref(self.namespace, self.name))
        where = f" in {self.namespace}" if self.namespace else ""
        return f"{self.served.type}{where}{f' with the labels {self.labels}' if self.labels else ''}"


def _as_query(selector: Selector) -> str:
    terms = [f"{key}={value}" for key, value in sorted(selector.match_labels.items())]
    for entry in selector.match_expressions:
        terms.append(_SELECTOR_FORMS.get(entry.operator, "{0}").format(entry.key, ",".join(entry.values)))
    return ",".join(terms)
