"""Troubles that must alert, each with the minute in which it first does, and states that must not."""

from dataclasses import dataclass

from tests.mixin.promtool import alert, between, rising, series
from tests.mixin.published import ONSET, ca_expiry, controller, deletion, informer, lease, webhook

DAY = 86400
FOR_EVER = (ONSET, float("inf"))
CLEANUP = "customresourcecleanup.apiextensions.k8s.io"
CRDS = "customresourcedefinitions.apiextensions.k8s.io"
CONFIGURED = "\nConfigured in: policies (Service hooks/hook)."
SHOW_BACKEND = "\nNext: kubectl -n hooks get pods,endpointslices -o wide"
SHOW_CONFIGURATION = "\nNext: kubectl get validatingwebhookconfigurations policies -o yaml"


@dataclass(frozen=True)
class Trouble:
    """`also` names further alerts that its object raises in the end, for Alertmanager to mute."""

    published: list
    alert: str
    labels: dict
    fires: int
    description: str | None = None
    severity: str = "warning"
    also: tuple = ()

    def labelled(self, **target):
        return alert(self.alert, self.severity, **self.labels, **target)

    def in_the_end(self, **target):
        return [self.labelled(**target), *(alert(name, **self.labels, **target) for name in self.also)]


def of_webhook(name, phase="validating"):
    return {"webhook": name, "phase": phase} | ({"api_resource": name} if phase == "conversion" else {})


def of_lease(name, lock="lease", namespace="operators"):
    return {"namespace": namespace, "lease": name, "lock": lock}


def of_workload(name):
    return {"namespace": "operators", "workload_kind": "Deployment", "workload": name}


def needing(name, low, high):
    """In MiB, from the onset on."""
    return [
        series("controller_memory_needed_bytes", between(ONSET, value=size * 2**20), **of_workload(name), bound=bound)
        for bound, size in (("low", low), ("high", high))
    ]


def slowed(name, share, calls):
    ratio = series("webhook_timeout_used_ratio", between(ONSET, value=share), **of_webhook(name))
    return [*webhook(name, calls=calls), ratio]


def broken_policy(name, when):
    return [series("policy_problem", when, binding=name, phase="validating", policy="limits", reason="param_missing")]


def of_type(api_resource, **labels):
    resource, _, group = api_resource.partition(".")
    return {"api_resource": api_resource, "resource": resource, "group": group, **labels}


def of_informer(api_resource, controller=None):
    return of_type(api_resource, source="audit" if controller else "self", controller=controller or "kube-vitals")


def becomes(state):
    return between(ONSET, value=state, otherwise="held")


def size(api_resource, objects, size_bytes):
    resource, _, group = api_resource.partition(".")
    return [
        series("resource_objects", objects, group=group, resource=resource),
        series("resource_size_bytes", size_bytes, group=group, resource=resource),
    ]


OUTAGE = rising(12, ONSET)

TROUBLES = {
    "controller is killed for memory, and then crashes": Trouble(
        [
            *controller("net", "oom_killed", "suspect", "secrets", between(ONSET, 13)),
            *controller("net", "crashing", "missing_type", "routes.net.io", between(13))[3:5],
        ],
        "ControllerDown",
        of_workload("net"),
        15,
        "Deployment operators/net keeps crashing, because the cluster does not serve routes.net.io."
        "\nFix: install that type again, or run a version that does not need it."
        "\nNext: kubectl describe pod net-5d8-4nh -n operators",
    ),
    "controller has no pod": Trouble(
        controller("absent", "not_running", "quota"),
        "ControllerDown",
        of_workload("absent"),
        15,
        "Deployment operators/absent has no Ready pod: a quota refuses them.\nFix: raise the namespace's quota."
        "\nNext: kubectl describe deployment absent -n operators",
    ),
    "controller lacks a right": Trouble(
        controller("refused", "forbidden", "list", "clusterroles.rbac.authorization.k8s.io"),
        "ControllerForbidden",
        of_workload("refused"),
        15,
        "Deployment operators/refused may not list clusterroles.rbac.authorization.k8s.io."
        "\n6 restarts, the last 25s after start.\nFix: add that right to a role of the controller's service account."
        "\nNext: kubectl describe pod refused-5d8-4nh -n operators",
    ),
    "controller does no work": Trouble(
        controller("idle", "stalled", "no_status", "widgets.lab.io"),
        "ControllerStalled",
        of_workload("idle"),
        15,
        "Deployment operators/idle is Ready, but gives new widgets.lab.io no status."
        "\nFix: save its log, and then restart it.\nNext: kubectl describe deployment idle -n operators",
    ),
    "controller is near its memory limit": Trouble(
        controller("tight", "starting", when=between(0, 1)) + needing("tight", 280, 340),
        "ControllerMemoryTight",
        of_workload("tight"),
        25,
        "Deployment operators/tight still runs, but what it loads is near its memory limit."
        "\nLimit 400Mi; it needs about 280Mi to 340Mi."
        "\nFix: raise the limit, or have the controller filter what its informers load."
        "\nNext: kubectl describe deployment tight -n operators",
    ),
    "evicted pod holds a lock for life": Trouble(
        [series("lock_held_by_dead_pod", between(ONSET), **of_lease("for-life", "configmap"), dead_pod="old-1")],
        "LockHeldByDeadPod",
        of_lease("for-life", "configmap"),
        15,
        "The configmap operators/for-life is held for life by the pod old-1, which has ended. The pod that replaced "
        "it waits for ever, and reconciles nothing.\nFix: delete the pod that has ended, and the lock goes with it."
        "\nNext: kubectl describe pod old-1 -n operators",
    ),
    "webhook uses most of its time-out": Trouble(
        slowed("tardy.io", 0.7, rising(5)),
        "WebhookSlow",
        of_webhook("tardy.io"),
        25,
        "The validating webhook tardy.io takes 70% of its time-out to answer. Every request that it intercepts waits "
        f"that long, and a little more load will make its calls fail.{CONFIGURED}{SHOW_BACKEND}",
    ),
    "policy lacks its parameter": Trouble(
        [
            *broken_policy("limits-all", between(ONSET)),
            series(
                "policy_blocked_workloads",
                2,
                binding="limits-all",
                phase="validating",
                policy="limits",
                namespace="shop",
            ),
        ],
        "PolicyBroken",
        {"binding": "limits-all", "phase": "validating"},
        15,
        "The validating admission policy limits, bound by limits-all, cannot be evaluated: param_missing. The requests "
        "that it matches are refused, or pass unchecked.\nWorkloads that cannot create pods: 2 in shop."
        "\nNext: kubectl get validatingadmissionpolicybindings limits-all -o yaml",
    ),
    "CA of a week is not renewed": Trouble(
        ca_expiry("late.io", DAY // 2 + 60 * ONSET - 1, lifetime=7 * DAY),
        "WebhookCAExpiring",
        of_webhook("late.io") | {"configuration": "policies"},
        25,
    ),
    "CA of a month enters its last tenth": Trouble(
        ca_expiry("monthly.io", 3 * DAY + 60 * ONSET - 1, lifetime=30 * DAY),
        "WebhookCAExpiring",
        of_webhook("monthly.io") | {"configuration": "policies"},
        25,
    ),
    "fail-closed webhook refuses every call": Trouble(
        webhook("refuses.io", calls=OUTAGE, blocked=OUTAGE),
        "WebhookBlocking",
        of_webhook("refuses.io"),
        15,
        "The validating webhook refuses.io cannot be called, so the requests that it intercepts fail."
        f"{CONFIGURED}\nFailed calls in 5m: 60 blocked.{SHOW_BACKEND}",
        "critical",
    ),
    "fail-closed webhook outlasts its clients": Trouble(
        webhook("hangs.io", calls=OUTAGE, cancelled=OUTAGE),
        "WebhookBlocking",
        of_webhook("hangs.io"),
        15,
        severity="critical",
    ),
    "webhook from a manifest file refuses every call": Trouble(
        webhook("file.io", None, "mutating", calls=OUTAGE, blocked=OUTAGE),
        "WebhookBlocking",
        of_webhook("file.io", "mutating"),
        15,
        "The mutating webhook file.io cannot be called, so the requests that it intercepts fail."
        "\nFailed calls in 5m: 60 blocked.\nNext: kubectl get mutatingwebhookconfigurations -o yaml",
        "critical",
    ),
    "webhook without a Service blocks workloads that have backed off": Trouble(
        webhook(
            "orphan.io",
            problems={"service_missing": between(ONSET)},
            workloads={"shop": between(ONSET, value=3), "blog": between(ONSET)},
        ),
        "WebhookBlocking",
        of_webhook("orphan.io"),
        15,
        f"The validating webhook orphan.io cannot be called, so the requests that it intercepts fail.{CONFIGURED}"
        f"\nProblem: service_missing.\nWorkloads that cannot create pods: 1 in blog, 3 in shop.{SHOW_CONFIGURATION}",
        "critical",
        also=("WebhookUnavailable",),
    ),
    "idle webhook has one problem and then another": Trouble(
        webhook("idle.io", problems={"no_endpoints": between(ONSET, 15), "service_missing": between(15)}),
        "WebhookUnavailable",
        of_webhook("idle.io"),
        20,
        "The validating webhook idle.io is unavailable. Any request that it intercepts will be refused."
        f"{CONFIGURED}\nProblem: service_missing.{SHOW_CONFIGURATION}",
    ),
    "idle fail-open webhook has no endpoints": Trouble(
        webhook("lax.io", "Ignore", problems={"no_endpoints": between(ONSET)}),
        "WebhookUnavailable",
        of_webhook("lax.io"),
        20,
        "The validating webhook lax.io is unavailable. Any request that it intercepts will pass unchecked."
        f"{CONFIGURED}\nProblem: no_endpoints.{SHOW_BACKEND}",
    ),
    "webhook with a sound configuration blocks a workload that has backed off": Trouble(
        webhook(
            "cert.io",
            calls=rising(8, ONSET, 12),
            blocked=rising(8, ONSET, 12),
            workloads={"shop": between(ONSET)},
        ),
        "WebhookUnavailable",
        of_webhook("cert.io"),
        20,
        "The validating webhook cert.io is unavailable. Any request that it intercepts will be refused."
        f"{CONFIGURED}\nWorkloads that cannot create pods: 1 in shop.{SHOW_BACKEND}",
    ),
    "conversions keep failing": Trouble(
        webhook("gadgets.lab.io", phase="conversion", calls=OUTAGE, blocked=OUTAGE),
        "WebhookUnavailable",
        of_webhook("gadgets.lab.io", "conversion"),
        20,
        "The conversion webhook gadgets.lab.io is unavailable. Its objects cannot be read or written in other "
        "versions, which stalls informers and deletions.\nConfigured in: gadgets.lab.io (Service hooks/hook)."
        f"\nFailed calls in 5m: 60 blocked.{SHOW_BACKEND}",
    ),
    "fail-open webhook fails": Trouble(
        webhook("open.io", "Ignore", calls=rising(24, ONSET), bypassed=OUTAGE),
        "WebhookBypassed",
        of_webhook("open.io"),
        20,
        "The validating webhook open.io fails 50% of its calls. Requests pass without it (bypassed), or wait until "
        f"their client gives up (cancelled).{CONFIGURED}\nFailed calls in 5m: 60 bypassed.{SHOW_BACKEND}",
    ),
    "fail-open webhook outlasts its clients": Trouble(
        webhook("slow.io", "Ignore", calls=OUTAGE, cancelled=OUTAGE), "WebhookBypassed", of_webhook("slow.io"), 20
    ),
    "one call in twenty fails": Trouble(
        webhook("flaky.io", calls=rising(20, ONSET), blocked=rising(1, ONSET)),
        "WebhookErrorsIntermittent",
        of_webhook("flaky.io"),
        50,
        "The validating webhook flaky.io failed 5% of its calls over 1h, not counting denials. Now and then a request "
        f"is refused, or passes unchecked.{CONFIGURED}\nFailed calls in 5m: 5 blocked.{SHOW_BACKEND}",
    ),
    "CA enters its last week": Trouble(
        ca_expiry("old.io", 7 * DAY + 60 * ONSET - 1),
        "WebhookCAExpiring",
        of_webhook("old.io") | {"configuration": "policies"},
        25,
        "The validating webhook old.io in policies has no CA that is valid after 1970-01-08 00:09:59 +0000 UTC. "
        f"From then on, every call to it fails.{SHOW_CONFIGURATION}",
    ),
    "short-lived CA is not replaced in time": Trouble(
        ca_expiry("rotates.io", between(5, value=DAY // 2 + 60 * ONSET - 1, otherwise=DAY // 2 + 60 * 5)),
        "WebhookCAExpiring",
        of_webhook("rotates.io") | {"configuration": "policies"},
        25,
    ),
    "required lease is released and then deleted": Trouble(
        lease("scheduler", lambda t: "held" if t < ONSET else "released" if t == ONSET else "missing", required=1),
        "RequiredLeaseUnheld",
        of_lease("scheduler"),
        13,
        "The required lease operators/scheduler is missing. Its controller has no leader, so it reconciles nothing."
        "\nNext: kubectl -n operators get pods -o wide",
        "critical",
    ),
    "required lease expires": Trouble(
        lease("manager", becomes("expired"), required=1),
        "RequiredLeaseUnheld",
        of_lease("manager"),
        13,
        severity="critical",
    ),
    "ConfigMap lock expires": Trouble(
        lease("legacy", becomes("expired"), lock="configmap"),
        "LeaseExpired",
        of_lease("legacy", "configmap"),
        20,
        "The configmap operators/legacy has expired and nobody has taken it over. Unless it was uninstalled, its "
        "controller is down and reconciles nothing.\nNext: kubectl -n operators get configmap legacy -o yaml",
    ),
    "renewals take four seconds": Trouble(
        lease("sluggish", latency=4),
        "LeaseRenewSlow",
        of_lease("sluggish"),
        16,
        "Renewing the lease operators/sluggish takes about 4s. A request times out at about a third of the lock's "
        "duration of 15s; the leader then exits, and its work stops."
        "\nNext: kubectl -n operators get lease sluggish -o yaml",
    ),
    "leader is in a crash loop": Trouble(
        lease("crashing", restart=rising(1, 21)),
        "LeaderFlapping",
        of_lease("crashing"),
        35,
        "The leader of the lease operators/crashing restarted 10 times in 4d. Each time, its work stops until it has "
        "the lock and its caches again.\nNext: kubectl -n operators get pods -o wide",
    ),
    "controller may not list its type": Trouble(
        informer("ingresses.net.io", "system:serviceaccount:net:router", unsynced=FOR_EVER, reason="forbidden"),
        "InformerNotSyncing",
        of_informer("ingresses.net.io", "system:serviceaccount:net:router"),
        20,
        "The informer of system:serviceaccount:net:router for ingresses.net.io does not sync: forbidden. The "
        "controller cannot start, or acts on stale data.\nNext: kubectl auth can-i list ingresses.net.io "
        "--all-namespaces --as=system:serviceaccount:net:router",
    ),
    "controller dies before it watches": Trouble(
        informer("pods", "system:serviceaccount:net:router", unsynced=FOR_EVER),
        "InformerNotSyncing",
        of_informer("pods", "system:serviceaccount:net:router"),
        20,
        "The informer of system:serviceaccount:net:router for pods does not sync: it starts and never finishes. "
        "The controller cannot start, or "
        "acts on stale data."
        "\nNext: kubectl get pods --namespace=net --field-selector=spec.serviceAccountName=router",
    ),
    "expected type is not served": Trouble(
        informer("routes.net.io", unsynced=FOR_EVER, reason="not_found", expected=True),
        "InformerNotSyncing",
        of_informer("routes.net.io"),
        20,
        "The exporter's metadata informer for routes.net.io does not sync: not_found. Controllers of this type may be "
        "stalled too, and its stuck deletions are unseen.\nNext: kubectl api-resources --api-group=net.io",
    ),
    "expected type is forbidden": Trouble(
        informer("keys.net.io", unsynced=FOR_EVER, reason="forbidden", expected=True),
        "InformerNotSyncing",
        of_informer("keys.net.io"),
        20,
    ),
    "served and permitted type fails": Trouble(
        informer("widgets.lab.io", unsynced=FOR_EVER, reason="conversion"),
        "InformerNotSyncing",
        of_informer("widgets.lab.io"),
        20,
    ),
    "aggregated API is down": Trouble(
        [series("api_group_available", between(ONSET, value=0, otherwise=1), group="metrics.k8s.io", version="v1")],
        "APIGroupUnavailable",
        {"group": "metrics.k8s.io", "version": "v1"},
        20,
        "The API metrics.k8s.io/v1 is unavailable. Its clients fail, and no namespace can finish deleting."
        "\nNext: kubectl describe apiservice v1.metrics.k8s.io",
    ),
    "controller syncs slowly, after a time-out": Trouble(
        informer("secrets", "router", unsynced=(8, ONSET), reason="timeout", duration=between(ONSET, value=34))
        + size("secrets", 900, 90 * 2**20),
        "InformerSyncSlow",
        of_informer("secrets", "router"),
        15,
        "The informer of router for secrets took 34s to sync. The controller does no work until its caches are full, "
        "and a probe may kill it first.\nObjects: 900.\nSize: 90MiB."
        "\nFix: give it a startup probe, have it filter that informer, or delete the objects that nobody needs."
        "\nNext: kubectl get --raw='/readyz?verbose'",
    ),
    "type has too many bytes": Trouble(
        size("reports.scan.io", 4000, between(ONSET, value=2**30, otherwise=2**20)),
        "ResourceLarge",
        of_type("reports.scan.io"),
        25,
        "Every controller that watches all reports.scan.io holds them in memory, and may be killed for it."
        "\nObjects: 4000.\nSize: 1GiB."
        "\nFix: delete the objects that nobody needs, or have controllers filter their informers."
        "\nNext: kubectl top pods --all-namespaces --sort-by=memory",
        "info",
    ),
    "type has too many objects": Trouble(
        size("jobs.batch", between(ONSET, value=100_001, otherwise=100_000), None),
        "ResourceLarge",
        of_type("jobs.batch"),
        25,
        severity="info",
    ),
    "finalizer holds thousands of pods": Trouble(
        deletion("pods", "batch", "batch.kubernetes.io/job-tracking", "run-1", objects=4000),
        "FinalizerStuck",
        of_type("pods", namespace="batch", finalizer="batch.kubernetes.io/job-tracking"),
        13,
        "Deleting pods run-1 in batch is 1h 3m 1s overdue, held by the finalizer batch.kubernetes.io/job-tracking. "
        "Until it ends, the name cannot be reused, and its namespace or CRD cannot be deleted."
        "\nObjects held like this: 4000.\nNext: kubectl -n batch describe pods run-1",
    ),
    "pod is overdue with no finalizer": Trouble(
        deletion("pods", "web", ""),
        "FinalizerStuck",
        of_type("pods", namespace="web"),
        13,
        "Deleting pods thing in web is 1h 3m 1s overdue, with no finalizer: for a pod, its node does not answer. Until "
        "it ends, the name cannot be reused, and its namespace or CRD cannot be deleted."
        "\nNext: kubectl -n web describe pods thing",
    ),
    "object holds its CRD": Trouble(
        deletion("meshes.mesh.io", "", "mesh", "main") + deletion(CRDS, "", CLEANUP, "meshes.mesh.io", age=3300),
        "FinalizerStuck",
        of_type("meshes.mesh.io", finalizer="mesh"),
        13,
        "Deleting meshes.mesh.io main is 1h 3m 1s overdue, held by the finalizer mesh. Until it ends, the name cannot "
        "be reused, and its namespace or CRD cannot be deleted.\nNext: kubectl describe meshes.mesh.io main",
    ),
    "Namespace has a finalizer of its own": Trouble(
        deletion("namespaces", "tenant", "tenants.io/cleanup", "tenant"),
        "FinalizerStuck",
        of_type("namespaces", namespace="tenant", finalizer="tenants.io/cleanup"),
        13,
        "Deleting namespaces tenant is 1h 3m 1s overdue, held by the finalizer tenants.io/cleanup. Until it ends, the "
        "name cannot be reused, and its namespace or CRD cannot be deleted.\nNext: kubectl describe namespaces tenant",
    ),
    "owner waits for its dependents": Trouble(
        deletion("deployments.apps", "owners", "foregroundDeletion"),
        "FinalizerStuck",
        of_type("deployments.apps", namespace="owners", finalizer="foregroundDeletion"),
        18,
    ),
    "namespace does not finish terminating": Trouble(
        [
            *deletion("namespaces", "old", "kubernetes", "old"),
            *deletion("claims.store.io", "old", "store.io/backup", age=0, end=30),
            series("namespace_deletion_blocked", 1, namespace="old", reason="finalizers_remaining"),
        ],
        "NamespaceStuck",
        {"namespace": "old"},
        15,
        "The namespace old has been terminating for 1h 5m 1s. Nothing can be created in it, and its name cannot be "
        "reused.\nBlocked by: finalizers_remaining.\nFinalizers left in it: store.io/backup."
        "\nNext: kubectl describe namespace old",
    ),
}

BLIP = rising(30, ONSET, ONSET + 2)

HARMLESS = {
    "controller that is down for four minutes": controller(
        "moved", "not_running", "not_ready", when=between(ONSET, 14)
    ),
    "parked controller": controller("parked", "scaled_to_zero"),
    "controller with room to spare": controller("roomy", "starting", when=between(0, 1)) + needing("roomy", 200, 380),
    "one slow call": slowed("once.io", 0.9, rising(1, ONSET, ONSET + 1)),
    "webhook well within its time-out": slowed("quick.io", 0.45, rising(5)),
    "policy that is being installed": broken_policy("new", between(ONSET, 13)),
    "CA of a week that was just issued": ca_expiry("new.io", 7 * DAY, lifetime=7 * DAY),
    "CA of a week on its sixth day": ca_expiry("due.io", DAY, lifetime=7 * DAY),
    "released lease": lease("released", "released"),
    "abandoned lease": lease("abandoned", "abandoned"),
    "dead ConfigMap lock beside a live Lease": lease("both", "abandoned", lock="configmap") + lease("both", required=1),
    "required lease changes hands": lease("moved", between(ONSET, 13, "released", "held"), required=1),
    "lease is expired for nine minutes": lease("late", between(ONSET, 20, "expired", "held")),
    "lease is released after ordinary renewals": lease(
        "stopped", between(20, value="released", otherwise="held"), latency=0.3
    ),
    "renewals just within the limit": lease("steady", latency=1.4),
    "many rollouts": lease("rolled", handover=rising(1), takeover=rising(1), restart=rising(1, 21, 28)),
    "type that RBAC keeps from the exporter": informer("secrets", unsynced=(0, 999), reason="forbidden"),
    "probe that RBAC refuses": informer("secrets", source="probe", unsynced=(0, 999), reason="forbidden"),
    "type that has just been removed": informer("gone.lab.io", unsynced=FOR_EVER, reason="not_found"),
    "sync whose duration is an outage's": informer(
        "nodes", unsynced=(ONSET, 15), reason="timeout", duration=between(15, value=300, otherwise=0.1)
    ),
    "controller that waited for its RBAC": informer(
        "nodes", "new", unsynced=(ONSET, 15), reason="forbidden", duration=between(15, value=300)
    ),
    "many events": size("events", 500_000, 2**30),
    "policy denies everything": webhook("strict.io", calls=rising(50), denials=rising(50)),
    "blip on an otherwise idle webhook": webhook("blip.io", calls=BLIP, blocked=BLIP),
    "blip on a fail-open webhook": webhook("blip-open.io", "Ignore", calls=BLIP, bypassed=BLIP),
    "rare errors on a busy webhook": webhook("busy.io", calls=rising(1000), blocked=rising(1)),
    "webhook rolls out": webhook(
        "rollout.io",
        calls=rising(20),
        blocked=rising(20, ONSET, 13),
        problems={"no_endpoints": between(ONSET, 13)},
        workloads={"shop": between(ONSET, 14)},
    ),
    "short-lived CA that has just been replaced": ca_expiry("weekly.io", between(5, value=7 * DAY, otherwise=DAY)),
    "deletion that ends within the hour": deletion("volumes.store.io", "data", "store.io/detach", end=ONSET),
}
