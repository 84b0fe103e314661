"""Every kind of finding: its severity, its alert and its thresholds. docs/check.md lists this table.

A threshold is named as the mixin names it, `ALERT.setting`, and a test keeps the two defaults equal.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from kube_vitals.settings import Settings

Severity = Literal["critical", "warning", "info"]
ALERT_PREFIX = "KubeVitals"

_HOUR, _DAY = 3600, 86400


class Threshold(NamedTuple):
    default: float
    unit: Literal["count", "share", "seconds"]


def _count(default: float) -> Threshold:
    return Threshold(default, "count")


def _share(default: float) -> Threshold:
    return Threshold(default, "share")


def _seconds(default: float) -> Threshold:
    return Threshold(default, "seconds")


@dataclass(frozen=True, eq=False)
class Kind:
    name: str
    severity: Severity
    # Without its prefix.
    alert: str | None
    # For the manual. A threshold's name in braces stands for its default.
    when: str
    thresholds: Mapping[str, Threshold] = field(default_factory=dict)
    # The alert that pages instead, where the subject is a required one.
    page: str | None = None
    # The cluster keeps no record of when it began, so `since` is when it was first seen.
    timed_by_sight: bool = False
    # It is reported only when it explains another finding.
    only_as_cause: bool = False

    def limit(self, settings: Settings, threshold: str) -> float:
        return settings.thresholds.get(f"{self.alert}.{threshold}", self.thresholds[threshold].default)


# fmt: off
CONTROLLER_OOM_KILLED = Kind(
    "controller_oom_killed", "warning", "ControllerDown", "It is killed for memory, again and again")
CONTROLLER_CRASHING = Kind(
    "controller_crashing", "warning", "ControllerDown", "It exits or is killed by a probe, again and again")
CONTROLLER_NOT_RUNNING = Kind(
    "controller_not_running", "warning", "ControllerDown", "It wants pods, and none is Ready")
CONTROLLER_FORBIDDEN = Kind(
    "controller_forbidden", "warning", "ControllerForbidden", "It lacks a right that it needs")
CONTROLLER_STALLED = Kind(
    "controller_stalled", "warning", "ControllerStalled",
    "It is Ready, but work has waited for `--stuck-after` with nothing written")
CONTROLLER_MEMORY_TIGHT = Kind(
    "controller_memory_tight", "warning", "ControllerMemoryTight",
    "It still runs, but the middle of the estimate for what it was seen to load is over {limitShare} of its limit",
    {"limitShare": _share(0.75)})
TYPES_NOT_COVERED = Kind(
    "types_not_covered", "info", "TypesNotCovered",
    "kube-vitals may list no type of an API group that the controller reconciles. This is only ever a note")
CONTROLLER_SCALED_TO_ZERO = Kind(
    "controller_scaled_to_zero", "warning", None, "It is scaled to zero", only_as_cause=True)
CONTROLLER_REMOVED = Kind(
    "controller_removed", "warning", None, "Its workload no longer exists", only_as_cause=True)
LOCK_HELD_BY_DEAD_POD = Kind(
    "lock_held_by_dead_pod", "warning", "LockHeldByDeadPod",
    "A lock that is held for life belongs to a pod that has ended, so its successor waits for ever")

WEBHOOK_BLOCKING = Kind(
    "webhook_blocking", "critical", "WebhookBlocking",
    "A webhook that fails closed failed over {errorShare} of its recent calls, and at least {minErrors}; "
    "or it has a problem, and has failed a call or blocks workloads",
    {"errorShare": _share(0.5), "minErrors": _count(5)}, timed_by_sight=True)
WEBHOOK_UNAVAILABLE = Kind(
    "webhook_unavailable", "warning", "WebhookUnavailable",
    "It has a problem; or it keeps blocking workloads, and no call works; "
    "or over {errorShare} of its recent conversions failed, and at least {minErrors}",
    {"errorShare": _share(0.5), "minErrors": _count(1)}, timed_by_sight=True)
WEBHOOK_BYPASSED = Kind(
    "webhook_bypassed", "warning", "WebhookBypassed",
    "A webhook that fails open failed over {errorShare} of its recent calls, and at least {minErrors}",
    {"errorShare": _share(0.1), "minErrors": _count(3)}, timed_by_sight=True)
WEBHOOK_ERRORS = Kind(
    "webhook_errors", "warning", "WebhookErrorsIntermittent",
    "Over {errorShare} of its calls failed: at least 3 recent ones, or some in {minWindows} five-minute windows "
    "of the last {period}",
    {"errorShare": _share(0.01), "minWindows": _count(6), "period": _seconds(_HOUR)}, timed_by_sight=True)
WEBHOOK_SLOW = Kind(
    "webhook_slow", "warning", "WebhookSlow",
    "Its recent calls, at least {minCalls}, succeed but take over {timeoutShare} of its time-out",
    {"timeoutShare": _share(0.5), "minCalls": _count(3)}, timed_by_sight=True)
WEBHOOK_CA_EXPIRING = Kind(
    "webhook_ca_expiring", "warning", "WebhookCAExpiring",
    "Its CA is in the last {lifetimeShare} of its life, and ends within {within}; "
    "within {withinIfRotating} if its whole life is no more than twice {within}",
    {"lifetimeShare": _share(0.1), "within": _seconds(7 * _DAY), "withinIfRotating": _seconds(12 * _HOUR)})
WEBHOOK_INVOLVED = Kind(
    "webhook_involved", "info", None, "A webhook that works denies or delays a request", only_as_cause=True)
POLICY_BROKEN = Kind(
    "policy_broken", "warning", "PolicyBroken",
    "A policy binding cannot be evaluated: its policy, parameter or parameter type is missing, or a rule keeps erring",
    timed_by_sight=True)
WORKLOAD_BLOCKED = Kind(
    "workload_blocked", "warning", None, "A webhook or a policy keeps it from creating pods")

LEASE_EXPIRED = Kind(
    "lease_expired", "warning", "LeaseExpired", "Its leader stopped renewing it, and nobody took over",
    page="RequiredLeaseUnheld")
LEASE_RELEASED = Kind(
    "lease_released", "warning", None,
    "Nobody has taken it since its release, although it is required or its controller wants to run",
    page="RequiredLeaseUnheld")
LEASE_MISSING = Kind(
    "lease_missing", "warning", None, "A required lease does not exist", page="RequiredLeaseUnheld")
LEASE_ABANDONED = Kind(
    "lease_abandoned", "info", None, "Nobody has renewed it for `--lease.abandoned-after`", only_as_cause=True)
LEASE_SLOW = Kind(
    "lease_slow", "warning", "LeaseRenewSlow", "Its latest renewals took over {durationShare} of its duration",
    {"durationShare": _share(0.1)}, timed_by_sight=True)
LEADER_FLAPPING = Kind(
    "leader_flapping", "warning", "LeaderFlapping",
    "Its holder restarted {restarts} times in {window}, most recently within {quietFor}",
    {"restarts": _count(8), "window": _seconds(4 * _DAY), "quietFor": _seconds(_DAY)}, timed_by_sight=True)
APISERVER_SLOW = Kind(
    "apiserver_slow", "warning", None, "At least 2 leaders, and 80% of them, are slow together",
    timed_by_sight=True, only_as_cause=True)

INFORMER_NOT_SYNCING = Kind(
    "informer_not_syncing", "warning", "InformerNotSyncing",
    "A controller's informer, an expected type, or a served and permitted type keeps failing", timed_by_sight=True)
INFORMER_SYNC_SLOW = Kind(
    "informer_sync_slow", "warning", "InformerSyncSlow", "A controller's sync, or a probe, took over {longerThan}",
    {"longerThan": _seconds(20)})
API_GROUP_UNAVAILABLE = Kind(
    "api_group_unavailable", "warning", "APIGroupUnavailable", "Its discovery is stale or fails", timed_by_sight=True)
RESOURCE_LARGE = Kind(
    "resource_large", "info", "ResourceLarge",
    "A type holds over {bytes} bytes or {objects} objects. This is only ever a note",
    {"bytes": _count(256 * 2**20), "objects": _count(100_000)})

FINALIZER_STUCK = Kind(
    "finalizer_stuck", "warning", "FinalizerStuck", "A finalizer has held its deletion for `--stuck-after`")
NAMESPACE_STUCK = Kind(
    "namespace_stuck", "warning", "NamespaceStuck", "It has been terminating for `--stuck-after`")
DELETION_OVERDUE = Kind(
    "deletion_overdue", "warning", "FinalizerStuck", "Its deletion is overdue by `--stuck-after`, with no finalizer")
DELETION_IN_GRACE = Kind(
    "deletion_in_grace", "info", None, "It is being deleted, and its grace period has not ended", only_as_cause=True)
POD_USES_CLAIM = Kind(
    "pod_uses_claim", "info", None, "A pod names a claim that is being deleted", only_as_cause=True)
CLAIM_USES_VOLUME = Kind(
    "claim_uses_volume", "info", None, "A claim is bound to a volume that is being deleted", only_as_cause=True)
VOLUME_ATTACHED = Kind(
    "volume_attached", "info", None, "A volume that is being deleted is still attached to a node", only_as_cause=True)
CONTENT_REMAINING = Kind(
    "content_remaining", "warning", None, "Objects of a type that is not covered remain in a terminating namespace",
    only_as_cause=True)
# fmt: on

ALL = {kind.name: kind for kind in list(globals().values()) if isinstance(kind, Kind)}
ALERTS = sorted({alert for kind in ALL.values() for alert in (kind.alert, kind.page) if alert})
THRESHOLDS = {f"{kind.alert}.{name}": limit for kind in ALL.values() for name, limit in kind.thresholds.items()}
