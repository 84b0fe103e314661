"""The parts of admission policies, and of their bindings, that the exporter reads."""

from msgspec import field

from kube_vitals.model.objects import FullObject, Schema, Selector


class ParamKind(Schema, frozen=True):
    api_version: str = ""
    kind: str = ""


class PolicySpec(Schema, frozen=True):
    failure_policy: str = "Fail"
    param_kind: ParamKind | None = None


class PolicyObject(FullObject, frozen=True):
    spec: PolicySpec = PolicySpec()


class ParamRef(Schema, frozen=True):
    name: str = ""
    namespace: str = ""
    selector: Selector | None = None
    parameter_not_found_action: str = ""


class BindingSpec(Schema, frozen=True):
    policy_name: str = ""
    param_ref: ParamRef | None = None


class BindingObject(FullObject, frozen=True):
    spec: BindingSpec = field(default_factory=BindingSpec)
