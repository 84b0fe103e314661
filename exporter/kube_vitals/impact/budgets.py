"""Which pods a disruption budget would keep on a node that is drained."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, Self

from kube_vitals.impact.objects import BudgetObject
from kube_vitals.impact.pods import Pod, matches
from kube_vitals.model.grouping import grouped
from kube_vitals.model.objects import Selector
from kube_vitals.model.resources import ObjectRef, ResourceType

BUDGETS = ResourceType("policy", "poddisruptionbudgets")


class Budget(NamedTuple):
    ref: ObjectRef
    selector: Selector
    expected: int
    healthy: int
    needed: int
    evicts_unhealthy: bool

    @classmethod
    def of(cls, budget: BudgetObject, neighbours: Sequence[Pod] = ()) -> Self:
        """One that has no status yet is worked out from `neighbours`, the pods of its namespace."""
        meta, spec, status, selector = budget.metadata, budget.spec, budget.status, budget.spec.selector or Selector()
        counts = status.expected_pods, status.current_healthy, status.desired_healthy
        if not has_status(budget):
            own = [pod for pod in neighbours if matches(selector, pod.mould.labels)]
            needed = _scaled(spec.min_available or 0, len(own))
            if spec.max_unavailable is not None:
                needed = len(own) - _scaled(spec.max_unavailable, len(own))
            counts = len(own), sum(pod.ready for pod in own), needed
        always = spec.unhealthy_pod_eviction_policy == "AlwaysAllow"
        return cls(BUDGETS.ref(meta.namespace, meta.name), selector, *counts, always)


class Brake(NamedTuple):
    budget: Budget
    # Evicted at once. The others wait until these are replaced.
    first: list[Pod]
    waiting: list[Pod]
    # Another budget that covers the same pods. The API server then refuses to evict them at all.
    rival: Budget | None = None


def has_status(budget: BudgetObject) -> bool:
    return bool(budget.status.observed_generation or budget.status.expected_pods)


def brakes(budgets: Iterable[Budget], evicted: Iterable[Pod]) -> Iterator[Brake]:
    by_namespace = grouped((budget.ref.namespace, budget) for budget in budgets)
    covered = grouped(
        (tuple(one.ref for one in by_namespace[pod.namespace] if matches(one.selector, pod.mould.labels)), pod)
        for pod in evicted
        if pod.namespace in by_namespace and not pod.pending
    )
    for refs, pods in covered.items():
        if not refs:
            continue
        budget, *rivals = (one for one in by_namespace[refs[0].namespace] if one.ref in refs)
        spare = budget.healthy - budget.needed
        ready, unready = [pod for pod in pods if pod.ready], [pod for pod in pods if not pod.ready]
        waiting = ready[max(spare, 0) :] + (unready if spare < 0 and not budget.evicts_unhealthy else [])
        if rivals:
            yield Brake(budget, [], pods, rivals[0])
        elif waiting:
            yield Brake(budget, ready[: max(spare, 0)], waiting)


def _scaled(amount: int | str, total: int) -> int:
    return amount if isinstance(amount, int) else math.ceil(int(amount.rstrip("%")) * total / 100)
