"""Guess which controller is meant to remove a finalizer. Nothing in the API says, so every link is only likely."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from kube_vitals.model.resources import ResourceType
from kube_vitals.signals import kinds
from kube_vitals.signals.diagnosis.detection import Detection, Link, Survey
from kube_vitals.signals.diagnosis.detectors.finalizers import Deletion
from kube_vitals.signals.diagnosis.detectors.leases import Locks
from kube_vitals.signals.leases.board import LeaseVerdict

_CONTROLLER_MANAGERS_OWN = {
    "kubernetes",
    "foregroundDeletion",
    "orphan",
    "kubernetes.io/pvc-protection",
    "kubernetes.io/pv-protection",
    "kubernetes.io/pv-controller",
    "batch.kubernetes.io/job-tracking",
}
# Words that many unrelated controllers share.
_COMMON_WORDS = frozenset(
    [
        "com",
        "net",
        "org",
        "dev",
        "k8s",
        "kube",
        "kubernetes",
        "sigs",
        "example",
        "app",
        "apps",
        "api",
        "core",
        "cluster",
        "default",
        "system",
        "service",
        "serviceaccount",
        "controller",
        "controllers",
        "manager",
        "operator",
        "operators",
        "main",
        "leader",
        "election",
        "lock",
        "lease",
        "finalizer",
        "finalizers",
        "cleanup",
        "protection",
        "delete",
        "deletion",
        "resource",
        "resources",
        "hold",
    ]
)
# Managers that name a tool or a library, not a controller.
_TOOLS = re.compile(
    r"kubectl|helm|curl|python|go-http|openapi|swagger|fabric8|okhttp|node-fetch|unknown|before-first|kube-apiserver",
    re.I,
)


def likely_controllers(survey: Survey, deletions: Sequence[Detection[Deletion]]) -> Iterator[Link]:
    running = (kinds.LEASE_SLOW, kinds.LEADER_FLAPPING)
    unheld = {
        v.ref: locks for locks in survey.detected(Locks) if locks.kind not in running for v in locks.about.verdicts
    }
    verdicts = list(survey.vitals.leases.verdicts()) if survey.vitals.leases and unheld else []

    @lru_cache(None)
    def suspect(
        finalizer: str, type_: ResourceType, added_by: tuple[tuple[str, str], ...]
    ) -> tuple[Detection[Locks], str] | None:
        managers = {
            manager for name, manager in added_by if name == finalizer and _words(manager) and not _TOOLS.match(manager)
        }
        scored = [(*_resemblance(finalizer, type_, managers, verdict), verdict.ref) for verdict in verdicts]
        best = max((score for score, _, _ in scored), default=0)
        # A live controller that fits as well clears the dead ones.
        fitting = {unheld.get(ref): why for score, why, ref in sorted(scored) if score == best > 0}
        return next(((locks, why) for locks, why in fitting.items() if locks), None) if len(fitting) == 1 else None

    for effect in deletions:
        found = effect.about.objects[0]
        for finalizer in found.finalizers:
            if blamed := suspect(finalizer, effect.about.type, found.managers):
                yield Link(blamed[0], effect, blamed[1], likely=True)


def _resemblance(finalizer: str, type_: ResourceType, managers: set[str], verdict: LeaseVerdict) -> tuple[int, str]:
    ref = verdict.ref
    if finalizer in _CONTROLLER_MANAGERS_OWN:
        is_owner = (ref.namespace, ref.name) == ("kube-system", "kube-controller-manager")
        return int(is_owner), f"the controller manager removes the finalizer {finalizer}"
    shared = _words(f"{ref.namespace} {ref.name}") & _words(f"{finalizer} {type_.group}")
    if verdict.lock and verdict.lock.record.manager in managers:
        return 10 + len(
            shared
        ), f"{verdict.lock.record.manager} both added the finalizer {finalizer} and wrote that lock"
    return len(
        shared
    ), f"the finalizer {finalizer}, or its type, and that lock share the name {', '.join(sorted(shared))}"


@lru_cache(4096)
def _words(name: str) -> frozenset[str]:
    return frozenset(re.findall(r"[a-z][a-z0-9]{2,}", name.lower())) - _COMMON_WORDS
