"""What the exporter publishes of one webhook, lock, informer or deletion."""

from tests.mixin.promtool import DECLARED, between, rising, series

# Every staged trouble begins in this minute, after a healthy stretch.
ONSET = 10
LEASE_STATES = ("held", "expired", "released", "abandoned", "missing", "unknown")


def webhook(name, policy="Fail", phase="validating", calls=0, denials=0, problems=None, workloads=None, **errors):
    """A policy of None is a webhook from a manifest file. Counters are functions of the minute."""
    own = {"webhook": name, "phase": phase}
    configured = own | {"configuration": name if phase == "conversion" else "policies"}
    service = {"service_namespace": "hooks", "service_name": "hook"}
    return [
        *([series("webhook_info", 1, **configured, failure_policy=policy, **service)] if policy else []),
        series("webhook_calls_total", calls, **own),
        series("webhook_denials_total", denials, **own),
        *(
            series("webhook_call_errors_total", errors.get(outcome, 0), **own, outcome=outcome)
            for outcome in ("blocked", "bypassed", "cancelled")
        ),
        *(series("webhook_problem", when, **configured, reason=reason) for reason, when in (problems or {}).items()),
        *(series("webhook_blocked_workloads", count, **own, namespace=ns) for ns, count in (workloads or {}).items()),
    ]


def ca_expiry(name, value, lifetime=None):
    labels = {"webhook": name, "phase": "validating", "configuration": "policies"}
    known = [series("webhook_ca_lifetime_seconds", lifetime, **labels)] if lifetime else []
    return [series("webhook_ca_expiry_timestamp_seconds", value, **labels), *known]


def lease(name, state="held", required=0, namespace="operators", lock="lease", latency=0, **changes):
    """`state` is a name, or a function of the minute. `latency` is that of every renewal from the onset on."""
    own = {"namespace": namespace, "lease": name, "lock": lock}
    current = state if callable(state) else lambda _: state
    return [
        *(series("lease_state", lambda t, s=each: int(current(t) == s), **own, state=each) for each in LEASE_STATES),
        series("lease_required", required, **own),
        series("lease_duration_seconds", lambda minute: 1 if current(minute) == "released" else 15, **own),
        series("lease_renew_latency_seconds_count", rising(20), **own),
        series("lease_renew_latency_seconds_sum", rising(20 * latency, ONSET), **own),
        *(
            series("lease_holder_changes_total", changes.get(cause, 0), **own, cause=cause)
            for cause in ("restart", "handover", "takeover")
        ),
    ]


def informer(api_resource, controller=None, source=None, unsynced=(0, 0), reason=None, duration=0.1, expected=False):
    """Not synced in the span of minutes `unsynced`, and then failing with `reason`, if there is one."""
    resource, _, group = api_resource.partition(".")
    source = source or ("audit" if controller else "self")
    own = {"source": source, "controller": controller or "kube-vitals", "group": group, "resource": resource}
    found = [
        series("informer_synced", between(*unsynced, value=0, otherwise=1), **own),
        series("informer_sync_duration_seconds", duration, **own),
        *([series("informer_expected", 1, **own)] if expected else []),
    ]
    if reason:
        failures = rising(2, *unsynced)
        found.append(series("informer_failing", between(*unsynced), **own, reason=reason))
        found.append(series("informer_sync_failures_total", lambda t: failures(t) or None, **own, reason=reason))
    return found


def deletion(api_resource, namespace, finalizer, name="thing", objects=1, age=3000, end=float("inf")):
    """Objects that are `age` seconds overdue in minute 0, so by default an hour at the onset."""
    resource, _, group = api_resource.partition(".")
    own = {"group": group, "resource": resource, "namespace": namespace, "finalizer": finalizer}
    return [
        series("finalizer_age_seconds", lambda minute: age + 1 + 60 * minute if minute < end else None, **own),
        series("finalizer_objects", between(0, end, objects), **own),
        series("finalizer_object_deletion_timestamp_seconds", between(0, end, -age), **own, name=name),
    ]


def controller(name, state, reason="", api_resource="", when=None):
    """It runs, but for the minutes `when` (by default from the onset on), in which it is in `state`."""
    own, when = {"namespace": "operators", "workload_kind": "Deployment", "workload": name}, when or between(ONSET)
    resource, _, group = api_resource.partition(".")
    found = [
        series("controller_info", 1, **own, service_account=name),
        series("controller_memory_limit_bytes", 400 * 2**20, **own),
        series("controller_state", lambda minute: None if when(minute) else 1, **own, state="running"),
        series("controller_state", when, **own, state=state),
    ]
    crashes = state in ("oom_killed", "crashing", "forbidden")
    if reason:
        failing = {"reason": reason, "group": group, "resource": resource, "failing_pod": f"{name}-5d8-4nh" * crashes}
        found.append(series("controller_failure_info", when, **own, **failing))
    if crashes:
        found.append(series("controller_failure_restarts", lambda minute: when(minute) and 6, **own))
        found.append(series("controller_failure_run_seconds", lambda minute: when(minute) and 25, **own))
    return found


def incident(name, kind, resource, namespace, root, when=1):
    return [
        series(
            "incident_info", when, incident=name, kind=kind, group="", resource=resource, namespace=namespace, name=root
        )
    ]


def member(name, position, cause, when, **subject):
    labels = dict.fromkeys(DECLARED["alert_subject_position"].labels, "") | {
        "incident": name,
        "cause": cause,
        **subject,
    }
    return series("alert_subject_position", lambda minute: position if when(minute) else None, **labels)
