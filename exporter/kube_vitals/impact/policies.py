"""Bindings of admission policies that a step leaves without their policy, their parameter or its type."""

from collections.abc import Iterator

from kube_vitals.impact.effects import Effect, Precaution, Sign, Stage
from kube_vitals.impact.outage import Outage
from kube_vitals.impact.scene import Reliant
from kube_vitals.model.resources import CRDS, ObjectRef, ServedType
from kube_vitals.subjects.policies.kinds import POLICY_BROKEN
from kube_vitals.subjects.policies.state import Bound, PolicySignal


def reliants(signal: PolicySignal) -> Iterator[Reliant]:
    for bound in signal.bound():
        if bound.policy:
            yield Reliant(bound.ref, bound.policy_ref, tuple(_parameters(signal, bound)), bound.policy.fails_closed)


def _parameters(signal: PolicySignal, bound: Bound) -> Iterator[ObjectRef]:
    kind = bound.policy and bound.policy.param_kind
    if kind and isinstance(served := signal.param_types.get(kind), ServedType):
        yield CRDS.ref("", str(served.type))
    if (query := signal.queries(bound).get("")) and query.name and signal.params.get(query) is not False:
        yield query.served.type.ref(query.namespace, query.name)


def foretell(outage: Outage) -> Iterator[Sign]:
    takes, title = outage.removal.takes, outage.scene.title
    for binding, policy, parameters, fails_closed in outage.scene.policy_bindings:
        lost = next(filter(takes, (policy, *parameters)), None)
        if lost and not takes(binding):
            harm = "be refused" if fails_closed and lost != policy else "go unchecked"
            summary = f"{title(binding)} would lose {title(lost)}, so the requests that it matches would {harm}."
            command = "delete", f"{binding.type}/{binding.name}"
            first = Precaution(Stage.CALLERS, f"Delete {title(binding)}. Its checks end with it.", (command,))
            yield Effect(POLICY_BROKEN.name, binding, summary, True, first=(first,))
