"""The kinds of finding on leader locks."""

from kube_vitals.engine.kind import DAY, Kind, Threshold

# fmt: off
LEASE_EXPIRED = Kind(
    "lease_expired", "warning", "LeaseExpired",
    "Its leader stopped renewing it, and nobody took over",
    page="RequiredLeaseUnheld", effect="lock")
LEASE_RELEASED = Kind(
    "lease_released", "warning", None,
    "Nobody has taken it since its release, although it is required or its controller wants to run",
    page="RequiredLeaseUnheld", effect="lock")
LEASE_MISSING = Kind(
    "lease_missing", "warning", None,
    "A required lease does not exist",
    page="RequiredLeaseUnheld", effect="lock")
LEASE_ABANDONED = Kind(
    "lease_abandoned", "info", None,
    "Its workload no longer uses it; or it has none, and was not renewed for `--lease.abandoned-after`",
    only_as_cause=True, effect="lock")
LEASE_SLOW = Kind(
    "lease_slow", "warning", "LeaseRenewSlow",
    "Its latest renewals took over {durationShare} of its duration",
    {"durationShare": Threshold(0.1, "share")},
    timed_by_sight=True, effect="lock")
LEADER_FLAPPING = Kind(
    "leader_flapping", "warning", "LeaderFlapping",
    "Its holder restarted {restarts} times in {window}, most recently within {quietFor}",
    {"restarts": Threshold(8, "count"),
     "window": Threshold(4 * DAY, "seconds"),
     "quietFor": Threshold(DAY, "seconds")},
    timed_by_sight=True, effect="lock")
APISERVER_SLOW = Kind(
    "apiserver_slow", "warning", None,
    "At least 2 leaders, and 80% of them, are slow together",
    timed_by_sight=True, only_as_cause=True)
