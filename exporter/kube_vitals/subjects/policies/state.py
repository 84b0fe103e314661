"""All bindings of admission policies, and why one cannot be evaluated.

The API server counts a rule's error and an ordinary denial alike, and a missing parameter not at all. So the verdict
rests on the objects themselves, on FailedCreate Events, and on the few counters that can only mean an error.
"""

from collections import defaultdict, deque
from collections.abc import Iterator
from typing import NamedTuple

from kube_vitals.engine.gaps import Gap
from kube_vitals.engine.signal import Signal, Watch
from kube_vitals.model import text
from kube_vitals.model.cache import Cache
from kube_vitals.model.clock import Clock
from kube_vitals.model.records import Edit
from kube_vitals.model.resources import ObjectRef, ServedType
from kube_vitals.model.server_metrics import Increments, PolicyErrorCounter, ServerMetrics
from kube_vitals.model.sync import Failure
from kube_vitals.subjects.policies.catalog import BINDING_TYPES, POLICY_TYPES, Binding, ParamQuery, Policy
from kube_vitals.subjects.policies.objects import ParamKind
from kube_vitals.subjects.webhooks.calls import RECENT
from kube_vitals.subjects.webhooks.problems import Problem
from kube_vitals.subjects.webhooks.workloads import FailedCreate, Workloads

# Fewer errors than this are a blip.
_ERRORS_TO_REPORT = 3
_OBSERVED = {
    "param_type_missing": "its parameter type is not served",
    "param_missing": "its parameter is missing",
    "misconfigured": "its parameters are set up wrongly",
    "rule_errors": "its expressions end in an error",
}


class Bound(NamedTuple):
    """A binding, its policy if that exists, and the workloads whose Events say that it could not be evaluated."""

    phase: str
    binding: Binding
    policy: Policy | None
    refused: list[FailedCreate]

    @property
    def ref(self) -> ObjectRef:
        return BINDING_TYPES[self.phase].ref("", self.binding.name)

    @property
    def policy_ref(self) -> ObjectRef:
        return POLICY_TYPES[self.phase].ref("", self.binding.policy)

    @property
    def param_kind(self) -> ParamKind | None:
        return self.policy.param_kind if self.policy else None

    @property
    def edit(self) -> Edit | None:
        """The last change to either."""
        return max(filter(None, (self.binding.edit, self.policy and self.policy.edit)), default=None)


class BrokenBinding(NamedTuple):
    bound: Bound
    problem: Problem
    blocked: list[FailedCreate]
    # Where the objects look sound: the API server's own words, or its count of errors.
    observed: str = ""


class PolicySignal(Signal):
    def __init__(self, workloads: Workloads, clock: Clock) -> None:
        # By phase. A type has a cache only while it is watched: bindings if they are served, policies if any is bound.
        self.bindings: dict[str, Cache[Binding]] = {}
        self.policies: dict[str, Cache[Policy]] = {}
        # None if the kind is not served.
        self.param_types: dict[ParamKind, ServedType | Failure | None] = {}
        # Whether the search found anything.
        self.params: dict[ParamQuery, bool | Failure] = {}
        self.first_reads_pending = False
        # (the Unix time that they are counted from, when they were read, how many)
        self._errors: dict[PolicyErrorCounter, deque[tuple[float, float, int]]] = {}
        self._workloads = workloads
        self._clock = clock

    def watches(self) -> Iterator[Watch]:
        yield from ((BINDING_TYPES[phase], cache) for phase, cache in self.bindings.items())
        yield from ((POLICY_TYPES[phase], cache) for phase, cache in self.policies.items())

    def settled(self) -> bool:
        return not self.first_reads_pending

    def gaps(self) -> Iterator[Gap]:
        bound = list(self.bound())
        for kind in dict.fromkeys(each.param_kind for each in bound if each.param_kind):
            served = self.param_types.get(kind)
            if isinstance(served, Failure) or kind not in self.param_types:
                what = f"whether the policy parameter type {kind.api_version} {kind.kind} exists"
                yield Gap.of(what, served if isinstance(served, Failure) else None)
        found = {query: self.params.get(query) for each in bound for query in self.queries(each).values()}
        unread = {query.served.type: why for query, why in found.items() if not isinstance(why, bool)}
        for type_, failure in sorted(unread.items()):
            yield Gap.of(f"whether the {type_} that admission policies take as parameters exist", failure)

    def checked(self) -> str:
        bindings = sum(len(cache.items) for cache in self.bindings.values())
        return text.count(bindings, "policy binding") if bindings else ""

    def observe_server_metrics(self, reading: ServerMetrics, increments: Increments) -> None:
        now = self._clock.now()
        for counter, rise in increments.counters.items():
            if isinstance(counter, PolicyErrorCounter):
                self._errors.setdefault(counter, deque(maxlen=RECENT)).append((increments.since, now, round(rise)))
        self._errors = {counter: steps for counter, steps in self._errors.items() if now - steps[-1][1] < RECENT}

    def bound(self) -> Iterator[Bound]:
        """Only where both watches work: otherwise a policy would merely seem to be missing."""
        refusals: dict[tuple[str, str, str], list[FailedCreate]] = defaultdict(list)
        for failure in self._workloads.blocked() if self.policies else ():
            refusals[failure.policy[:3]].append(failure)
        for phase, policies in self.policies.items():
            bindings = self.bindings[phase]
            for binding in bindings.items.values() if bindings.synced and policies.synced else ():
                policy = policies.items.get(("", binding.policy))
                if not (policy and policy.ignored):
                    # An error in the policy itself names no binding.
                    refused = refusals[phase, binding.policy, binding.name] + refusals[phase, binding.policy, ""]
                    yield Bound(phase, binding, policy, sorted(refused) if policy and policy.fails_closed else [])

    def queries(self, bound: Bound) -> dict[str, ParamQuery]:
        """The parameters without which it fails, by the namespace that needs each; "" for one that all need."""
        reference, kind = bound.binding.param_ref, bound.param_kind
        served = self.param_types.get(kind) if kind else None
        if not isinstance(served, ServedType) or not reference or reference.parameter_not_found_action != "Deny":
            return {}
        if served.namespaced == bool(reference.namespace):
            return {"": ParamQuery.of(served, reference.namespace, reference)}
        # Each namespace brings its own, and only those that a workload needed are known to be wanted.
        namespaces = {failure.workload.namespace for failure in bound.refused} if served.namespaced else ()
        return {namespace: ParamQuery.of(served, namespace, reference) for namespace in sorted(namespaces)}

    def broken(self) -> Iterator[BrokenBinding]:
        for bound in self.bound():
            if problem := self._from_objects(bound):
                blocked = [failure for failure in bound.refused if self._still_holds(bound, failure, problem)]
                yield BrokenBinding(bound, problem, blocked)
            elif blocked := [failure for failure in bound.refused if self._still_holds(bound, failure, None)]:
                error = blocked[0].policy
                yield BrokenBinding(
                    bound, Problem(error.reason, _OBSERVED[error.reason]), blocked, text.quoted(error.detail)
                )
            elif (errors := self._recent_errors(bound)) >= _ERRORS_TO_REPORT:
                detail = f"its expressions ended in an error for {text.count(errors, 'recent request')}"
                yield BrokenBinding(bound, Problem("rule_errors", _OBSERVED["rule_errors"]), [], detail)

    def _from_objects(self, bound: Bound) -> Problem | None:
        if bound.policy is None:
            return Problem("policy_missing", f"its policy {bound.binding.policy} does not exist")
        kind, reference = bound.policy.param_kind, bound.binding.param_ref
        if kind is None or kind not in self.param_types:
            return None
        if (served := self.param_types[kind]) is None:
            return Problem("param_type_missing", f"its parameter type {kind.api_version} {kind.kind} is not served")
        if isinstance(served, ServedType) and not served.namespaced and reference and reference.namespace:
            return Problem("misconfigured", f"its paramRef names a namespace, but {served.type} have none")
        missing = [query for query in self.queries(bound).values() if self.params.get(query) is False]
        return Problem("param_missing", f"its parameter is missing: {missing[0]}") if missing else None

    def _still_holds(self, bound: Bound, failure: FailedCreate, problem: Problem | None) -> bool:
        """A controller retries only after minutes, so an Event outlasts the repair of what it reports."""
        reason, kind = failure.policy.reason, bound.param_kind
        if reason == "param_missing":
            queries = self.queries(bound)
            query = queries.get("") or queries.get(failure.workload.namespace)
            if query and isinstance(found := self.params.get(query), bool):
                return not found
        if reason == "param_type_missing" and kind and isinstance(self.param_types.get(kind), ServedType):
            return False
        return problem.reason == reason if problem else not bound.edit or failure.last >= bound.edit.time

    def _recent_errors(self, bound: Bound) -> int:
        """Since the last change, which may have been the repair. Errors in match conditions name no binding."""
        now, edit = self._clock.now(), bound.edit
        changed = edit.time if edit and edit.time > (bound.binding.created or 0) else 0
        counters = (PolicyErrorCounter(bound.phase, bound.binding.policy, name) for name in (bound.binding.name, ""))
        return max(
            sum(
                count
                for since, read, count in self._errors.get(counter, ())
                if since >= changed and now - read < RECENT
            )
            for counter in counters
        )
