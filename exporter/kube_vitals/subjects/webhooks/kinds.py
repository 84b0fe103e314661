"""The kinds of finding on webhooks."""

from kube_vitals.engine.kind import DAY, HOUR, Kind, Threshold

# fmt: off
WEBHOOK_BLOCKING = Kind(
    "webhook_blocking", "critical", "WebhookBlocking",
    "A webhook that fails closed failed over {errorShare} of its recent calls, and at least {minErrors}; "
    "or it has a problem, and has failed a call or blocks workloads; "
    "or webhooks that fail open hang for longer than a request may take",
    {"errorShare": Threshold(0.5, "share"), "minErrors": Threshold(5, "count")},
    timed_by_sight=True, effect="webhook")
WEBHOOK_UNAVAILABLE = Kind(
    "webhook_unavailable", "warning", "WebhookUnavailable",
    "It has a problem; or it keeps blocking workloads, and no call works; "
    "or over {errorShare} of its recent conversions failed, and at least {minErrors}",
    {"errorShare": Threshold(0.5, "share"), "minErrors": Threshold(1, "count")},
    timed_by_sight=True, effect="webhook")
WEBHOOK_BYPASSED = Kind(
    "webhook_bypassed", "warning", "WebhookBypassed",
    "A webhook that fails open failed over {errorShare} of its recent calls, and at least {minErrors}",
    {"errorShare": Threshold(0.1, "share"), "minErrors": Threshold(3, "count")},
    timed_by_sight=True, effect="webhook")
WEBHOOK_ERRORS = Kind(
    "webhook_errors", "warning", "WebhookErrorsIntermittent",
    "Over {errorShare} of its calls failed: at least 3 recent ones, or some in {minWindows} five-minute windows "
    "of the last {period}",
    {"errorShare": Threshold(0.01, "share"),
     "minWindows": Threshold(6, "count"),
     "period": Threshold(HOUR, "seconds")},
    timed_by_sight=True, effect="webhook")
WEBHOOK_SLOW = Kind(
    "webhook_slow", "warning", "WebhookSlow",
    "Its recent calls, at least {minCalls}, succeed but take over {timeoutShare} of its time-out",
    {"timeoutShare": Threshold(0.5, "share"), "minCalls": Threshold(3, "count")},
    timed_by_sight=True, effect="webhook")
WEBHOOK_CA_EXPIRING = Kind(
    "webhook_ca_expiring", "warning", "WebhookCAExpiring",
    "Its CA is in the last {lifetimeShare} of its life, and ends within {within}; "
    "within {withinIfRotating} if its whole life is no more than twice {within}",
    {"lifetimeShare": Threshold(0.1, "share"),
     "within": Threshold(7 * DAY, "seconds"),
     "withinIfRotating": Threshold(12 * HOUR, "seconds")},
    effect="webhook")
WEBHOOK_INVOLVED = Kind(
    "webhook_involved", "info", None,
    "A webhook that works denies or delays a request",
    only_as_cause=True, effect="webhook")
WORKLOAD_BLOCKED = Kind(
    "workload_blocked", "warning", None,
    "A webhook or a policy keeps it from creating pods",
    effect="workload")
