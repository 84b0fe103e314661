import json
import re

import pytest

from lab import manifests
from lab.api import ApiError
from lab.incidents import founding
from lab.leader import Leader
from lab.waiting import wait_for
from lab.webhook import Webhook
from tests.support import (
    HOLD,
    causes,
    check,
    findings,
    has_causes,
    reading,
    stuck_config_map,
    subject,
    wait_for_finding,
)

pytestmark = pytest.mark.usefixtures("controller_manager")


def never_advises_stripping(report):
    steps = [entry["next_step"] for entry in report["findings"]]
    assert all(re.match(r"kubectl (get|describe|auth can-i|api-resources) ", step) for step in steps), steps
    assert not re.search(r"patch|strip|--force|remove the finalizer\.", json.dumps(report))


def refused(request):
    try:
        request()
    except ApiError:
        return True
    return False


def refused_update(cluster, manifest):
    return refused(lambda: cluster.api.patch(manifest, {"metadata": {"annotations": {"trial": "1"}}}))


@pytest.fixture
def guard(cluster, namespace, stack, temporary):
    """A webhook on one operation in the namespace, with one answer."""

    def install(resource, operation, answer):
        webhook = stack.enter_context(Webhook(cluster, "default", namespace))
        webhook.answer = lambda _: answer
        rule, scope = manifests.rule(resource, operation), manifests.in_namespace(namespace)
        name = f"guard-{namespace}"
        temporary(
            manifests.webhook_configuration(
                name, f"{name}.example.com", webhook.client_config, rule, namespaceSelector=scope
            )
        )
        return webhook, name

    return install


def test_an_object_is_counted_under_each_finalizer_until_it_goes(cluster, exporter, namespace):
    held = cluster.api.terminate(manifests.config_map("held", namespace, finalizers=[HOLD, "other.example.com/too"]))
    stuck_config_map(cluster, "opted-out", namespace, annotations={"kube-vitals/ignore": "true"})
    stuck_config_map(cluster, "second", namespace)
    scrape = exporter.expect("finalizer_objects", 3, namespace=namespace)
    assert scrape.value("finalizer_objects", namespace=namespace, finalizer=HOLD) == 2
    assert scrape.active("finalizer_object_deletion_timestamp_seconds", "name", namespace=namespace) == {
        "held",
        "second",
    }
    assert 0 <= scrape.value("finalizer_age_seconds", namespace=namespace, finalizer=HOLD) < 60
    cluster.api.let_go(held)
    exporter.expect("finalizer_objects", 1, namespace=namespace)


def test_a_grace_period_is_not_overdue_but_its_end_is(cluster, exporter, namespace):
    cluster.api.create(manifests.manifest("v1", "Node", "silent"))
    for name, grace in (("patient", 3600), ("late", 1)):
        cluster.api.terminate(
            manifests.pod(name, namespace, {"nodeName": "silent", "terminationGracePeriodSeconds": grace})
        )
    scrape = exporter.expect("finalizer_objects", 1, namespace=namespace, finalizer="")
    assert scrape.active("finalizer_object_deletion_timestamp_seconds", "name", namespace=namespace) == {"late"}
    assert "kubelet" in wait_for_finding(exporter, "deletion_overdue", "late")["advice"]
    assert "patient" not in map(subject, exporter.report()["findings"])


def test_a_resource_outlives_the_crd_that_its_operator_needs(cluster, exporter):
    founding.vanished_crd(cluster)
    exporter.expect("finalizer_objects", 1, resource="servings", finalizer=founding.STUCK_FINALIZER)
    assert founding.STUCK_FINALIZER in wait_for_finding(exporter, "finalizer_stuck", "main")["summary"]
    wait_for(lambda: "networking.example.com" not in exporter.scrape().text, "the removed type's series to go")


def test_a_resource_whose_operator_is_gone_holds_its_crd_and_its_namespace(cluster, exporter, namespace):
    operator = cluster.client(user_agent="postgres-operator/v1")
    crd = cluster.install_crd(manifests.crd("Database", "postgres.example.com", ["v1", "v2", "v3"]))
    database = manifests.manifest("postgres.example.com/v1", "Database", "orders", namespace, finalizers=["backup"])
    operator.create(database)
    for api, name in ((operator, "8f3a1c"), (cluster.client(user_agent="other-operator/v1"), "unrelated")):
        leader = Leader(api, "kube-public", name)
        leader.acquire()
        leader.abandon(3 * 86400)
    cluster.api.delete(crd)
    cluster.api.delete(manifests.namespace(namespace))
    exporter.expect("namespace_deletion_blocked", 1, namespace=namespace, reason="finalizers_remaining")
    scrape = exporter.expect("finalizer_objects", 1, resource="databases")
    assert scrape.value("finalizer_objects", resource="namespaces", namespace=namespace, finalizer="kubernetes") == 1

    status, report = check(cluster.admin_kubeconfig)
    assert status == 1
    (stuck_namespace,) = findings(report, "namespace_stuck", namespace)
    (stuck_crd,) = findings(report, "finalizer_stuck", "databases.postgres.example.com")
    assert causes(stuck_namespace) == causes(stuck_crd) == ["orders"]
    (lease,) = stuck_crd["causes"][0]["causes"]
    assert (subject(lease), lease["likely"]) == ("8f3a1c", True)
    assert "postgres-operator" in lease["link"]
    order = [subject(entry) for entry in report["findings"]]
    assert order.index("8f3a1c") < order.index("orders") < order.index(namespace)
    never_advises_stripping(report)

    # With its CRD's finalizer stripped, the type goes without a DELETED event.
    cluster.api.let_go(crd)
    exporter.expect("finalizer_objects", None, resource="databases")


def test_a_namespaces_conditions_name_finalizers_on_types_that_are_not_covered(cluster, exporter, namespace):
    secret = manifests.secret("held", namespace, b"")
    secret["metadata"]["finalizers"] = ["vault.example.com/revoke"]
    cluster.api.create(secret)
    cluster.api.delete(manifests.namespace(namespace))
    exporter.expect("namespace_deletion_blocked", 1, namespace=namespace, reason="finalizers_remaining")
    _, report = check(cluster.kubeconfig(cluster.service_account("namespaces-only", [reading("namespaces")])))
    ((cause,),) = [entry["causes"] for entry in findings(report, "namespace_stuck", namespace)]
    assert cause["object"] == {"group": "", "resource": "secrets", "namespace": namespace, "name": ""}
    assert "vault.example.com/revoke" in cause["evidence"][0]


def test_a_claim_is_held_by_the_finished_pod_that_names_it(cluster, exporter, namespace):
    claim = manifests.manifest("v1", "PersistentVolumeClaim", "data", namespace)
    cluster.api.create(
        claim | {"spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}}
    )
    volume = {"name": "data", "persistentVolumeClaim": {"claimName": "data"}}
    cluster.api.create(manifests.pod("bystander", namespace))
    cluster.api.create(manifests.pod("backup", namespace, {"nodeName": "silent", "volumes": [volume]}))
    cluster.api.request(
        f"/api/v1/namespaces/{namespace}/pods/backup/status", "PATCH", {"status": {"phase": "Succeeded"}}
    )
    cluster.api.delete(claim)
    _, report = check(cluster.admin_kubeconfig, "--duration=4s", f"--namespaces={namespace}")
    (stuck,) = findings(report, "finalizer_stuck", "data")
    assert causes(stuck) == ["backup"]
    assert "Succeeded" in stuck["causes"][0]["link"]
    never_advises_stripping(report)


def test_a_foreground_deletion_is_held_by_its_dependent(cluster, exporter, namespace):
    owner = cluster.api.create(manifests.config_map("owner", namespace))
    link = {"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": owner["metadata"]["uid"]}
    references = [link | {"blockOwnerDeletion": True}]
    cluster.api.create(manifests.config_map("dependent", namespace, finalizers=[HOLD], ownerReferences=references))
    stuck_config_map(cluster, "stranger", namespace)
    cluster.api.delete(owner, propagationPolicy="Foreground")
    assert causes(wait_for_finding(exporter, "finalizer_stuck", "owner", has_causes)) == ["dependent"]


def test_a_foreground_deletion_points_at_the_webhook_that_guards_its_dependents(cluster, exporter, namespace, guard):
    owner = cluster.api.create(manifests.config_map("guarded-owner", namespace))
    link = {"apiVersion": "v1", "kind": "ConfigMap", "name": "guarded-owner", "uid": owner["metadata"]["uid"]}
    pod = cluster.api.create(manifests.pod("kept", namespace, ownerReferences=[link | {"blockOwnerDeletion": True}]))
    _, name = guard("pods", "DELETE", "deny")
    wait_for(lambda: refused(lambda: cluster.api.delete(pod, dryRun=["All"])), "the webhook to deny")
    cluster.api.delete(owner, propagationPolicy="Foreground")
    (cause,) = wait_for_finding(exporter, "finalizer_stuck", "guarded-owner", has_causes)["causes"]
    assert (subject(cause), cause["likely"]) == (name, True)


def test_a_dead_webhook_on_updates_keeps_a_finalizer_on(cluster, exporter, namespace, guard):
    webhook, name = guard("configmaps", "UPDATE", "allow")
    cluster.api.delete(webhook.service)
    wait_for_finding(exporter, "webhook_unavailable", name)
    held = stuck_config_map(cluster, "behind-a-webhook", namespace)
    (cause,) = wait_for_finding(exporter, "finalizer_stuck", held["metadata"]["name"], has_causes)["causes"]
    assert (subject(cause), cause["kind"], cause["likely"]) == (name, "webhook_unavailable", False)


def test_denied_updates_on_many_pods_are_one_series_with_a_hint(cluster, exporter, namespace, guard):
    finalizer = "batch.example.com/job-tracking"
    _, name = guard("pods", "UPDATE", "deny")
    pods = [cluster.api.terminate(manifests.pod(f"job-{n:03}", namespace, finalizers=[finalizer])) for n in range(150)]
    wait_for(lambda: refused_update(cluster, pods[0]), "the webhook to deny")
    scrape = exporter.expect("finalizer_objects", 150, finalizer=finalizer)
    assert len(scrape.series("finalizer_objects", finalizer=finalizer)) == 1
    assert len(scrape.series("finalizer_object_deletion_timestamp_seconds")) == 100
    stuck = wait_for_finding(exporter, "finalizer_stuck", "job-000", has_causes)
    assert "and 100+ more" in stuck["summary"]
    (hint,) = stuck["causes"]
    assert (subject(hint), hint["likely"], "denied" in hint["link"]) == (name, True, True)
    assert exporter.scrape().value("webhook_call_errors_total", webhook=f"{name}.example.com") == 0


def test_a_namespace_is_held_by_a_webhook_that_refuses_deletions(cluster, exporter, namespace, guard):
    secret = cluster.api.create(manifests.secret("precious", namespace, b""))
    webhook, name = guard("secrets", "DELETE", "deny")

    def denies():
        with pytest.raises(ApiError, match="denied"):
            cluster.api.delete(secret, dryRun=["All"])
            raise OSError("not yet")
        return webhook.answers

    wait_for(denies, "the webhook to deny")
    cluster.api.delete(manifests.namespace(namespace))
    exporter.expect("namespace_deletion_blocked", 1, namespace=namespace, reason="content_failure")
    assert causes(wait_for_finding(exporter, "namespace_stuck", namespace, has_causes)) == [name]


def test_an_unavailable_api_group_is_one_cause_for_every_namespace(cluster, exporter, temporary):
    dead = temporary(manifests.dead_api_service("metrics.example.com"))
    exporter.expect("api_group_available", 0, group="metrics.example.com")
    names = ["empty-a", "empty-b"]
    for name in names:
        cluster.api.terminate(manifests.namespace(name))
    for name in names:
        exporter.expect("namespace_deletion_blocked", 1, namespace=name, reason="discovery")
        assert causes(wait_for_finding(exporter, "namespace_stuck", name)) == ["v1.metrics.example.com"]
    assert len(findings(exporter.report(), "api_group_unavailable", "v1.metrics.example.com")) == 1
    scrape = exporter.scrape()
    assert scrape.value("input_up", input="discovery") == 1
    assert scrape.value("informer_failing") is None
    cluster.api.delete(dead)
    exporter.expect("api_group_available", None, group="metrics.example.com")
