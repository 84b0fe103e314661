"""Slow and misconfigured webhooks, broken policies, and deletions that explain themselves. All are staged at once."""

from types import SimpleNamespace

import pytest
import yaml

from lab import manifests
from lab.background import Repeater
from lab.exporter import Exporter
from lab.incidents import admission, storage
from lab.pki import Authority
from lab.waiting import wait_for
from lab.webhook import Webhook
from tests.support import HOLD, QUICK, causes, check, findings, has_causes, refusal, wait_for_finding

ROLE = "deploy/chart/files/cluster-role-rules.yaml"
POLICIES = {
    "no-param": ({"paramKind": admission.CONFIG_MAP_PARAMETER}, {"name": "limits", "namespace": "default"}),
    "no-local-param": ({"paramKind": admission.CONFIG_MAP_PARAMETER}, {"selector": {"matchLabels": {"a": "b"}}}),
    "no-type": ({"paramKind": {"apiVersion": "gone.example.com/v1", "kind": "Limit"}}, {"name": "limits"}),
    "erring": ({"expression": "object.spec.nope == 1"}, None),
    "erring-open": ({"expression": "object.spec.nope == 1", "failurePolicy": "Ignore"}, None),
    "denying": ({"expression": "false"}, None),
    "optional": (
        {"paramKind": admission.CONFIG_MAP_PARAMETER},
        {"name": "absent", "namespace": "default", "parameterNotFoundAction": "Allow"},
    ),
    "hidden-param": ({"paramKind": {"apiVersion": "v1", "kind": "Secret"}}, {"name": "x", "namespace": "default"}),
}


def evidence(finding):
    return " | ".join(finding["evidence"])


def calls(cluster, namespace):
    return cluster.stack.enter_context(Repeater(lambda: refusal(cluster, manifests.config_map("x", namespace)), 0.5))


@pytest.fixture(scope="module")
def serves_policies(cluster):
    return b"validatingadmissionpolicies" in cluster.api.raw("/apis/admissionregistration.k8s.io/v1")


@pytest.fixture(scope="module")
def exporter(cluster, pytestconfig, from_a_file):
    """It has the chart's default rights, and the custom group of these tests."""
    custom = {"apiGroups": ["db.example.com"], "resources": ["*"], "verbs": ["list", "watch"]}
    metrics = {"nonResourceURLs": ["/metrics"], "verbs": ["get"]}
    token = cluster.service_account(
        "vitals", [*yaml.safe_load((pytestconfig.rootpath / ROLE).read_text()), metrics, custom]
    )
    with Exporter(cluster.kubeconfig(token), *QUICK) as running:
        yield running.wait_ready()
        assert "Traceback" not in running.output()


@pytest.fixture(scope="module")
def from_a_file(cluster):
    """What a webhook in a manifest file shows: counters with errors, and no configuration object."""
    webhook, configuration = admission.guarded_namespace(cluster, "filed")
    webhook.answer = lambda _: "error"
    wait_for(lambda: refusal(cluster, manifests.config_map("x", "filed")), "the webhook to fail")
    cluster.api.delete(configuration)


@pytest.fixture(scope="module")
def policies(cluster, serves_policies, controller_manager):
    if not serves_policies:
        pytest.skip("Kubernetes has admission policies from 1.30")
    for name, (spec, parameter) in POLICIES.items():
        cluster.api.create(manifests.namespace(name))
        cluster.api.create(admission.policy(name, **spec))
        cluster.api.create(admission.binding(name, parameter))
    cluster.api.create(admission.binding("no-policy"))
    for name in ("no-param", "no-local-param", "no-type", "erring", "denying"):
        wait_for(lambda name=name: "denied request" in refusal(cluster, manifests.pod("x", name)), f"{name} to apply")
        cluster.api.create(manifests.deployment("web", name))
    with Repeater(lambda: [refusal(cluster, manifests.pod("x", name)) for name in ("erring-open", "denying")], 0.5):
        yield


@pytest.fixture(scope="module")
def webhooks(cluster, exporter):
    staged = {
        name: admission.guarded_namespace(cluster, name, timeoutSeconds=4)
        for name in ("slow", "brisk", "draining", "external", "rotated")
    }
    hooks = SimpleNamespace(**{name: webhook for name, (webhook, _) in staged.items()})
    hooks.slow.delay, hooks.brisk.delay = 2.2, 0.6
    shutting_down = {"addresses": ["192.0.2.1"], "conditions": {"ready": False, "serving": True, "terminating": True}}
    cluster.api.patch(hooks.draining.endpoints, {"endpoints": [shutting_down]})
    cluster.api.delete(hooks.external.service)
    alias = manifests.service(
        "hook", "external", hooks.external.port, type="ExternalName", externalName=hooks.external.host
    )
    cluster.api.create(alias)
    hooks.rotated_configuration = staged["rotated"][1]
    for name in staged:
        calls(cluster, name)
    return hooks


def test_a_ca_that_lasts_a_week_is_reported_only_near_its_end(cluster, exporter, webhooks):
    for name, days_old in (("new-ca", 0), ("due-ca", 6), ("late-ca", 6.8)):
        bundle = Authority(days=7 - days_old, days_old=days_old).pem
        config = manifests.service_client_config("brisk", "hook", webhooks.brisk.port, bundle)
        cluster.api.create(manifests.webhook_configuration(name, f"{name}.example.com", config, manifests.rule("none")))
    wait_for_finding(exporter, "webhook_ca_expiring", "late-ca")
    assert [each["object"]["name"] for each in exporter.report()["findings"] if "_ca_" in each["kind"]] == ["late-ca"]
    assert exporter.scrape().value("webhook_ca_lifetime_seconds", configuration="new-ca") == pytest.approx(7 * 86400)


@pytest.mark.parametrize(
    ("name", "reason", "says"),
    [
        ("no-param", "param_missing", "configmaps default/limits"),
        ("no-local-param", "param_missing", "configmaps in no-local-param with the labels a=b"),
        ("no-type", "param_type_missing", "gone.example.com/v1 Limit is not served"),
        ("erring", "rule_errors", "no such key: nope"),
    ],
)
def test_a_broken_policy_is_the_cause_of_the_workloads_that_it_blocks(exporter, policies, name, reason, says):
    finding = wait_for_finding(
        exporter, "policy_broken", name, lambda found: says in str(found) and "1 workload" in evidence(found)
    )
    assert finding["object"]["resource"] == "validatingadmissionpolicybindings"
    (blocked,) = [each for each in exporter.report()["findings"] if each["object"]["namespace"] == name]
    assert (blocked["kind"], causes(blocked), blocked["incident"]) == ("workload_blocked", [name], finding["incident"])
    scrape = exporter.expect("policy_blocked_workloads", 1, binding=name, namespace=name)
    assert scrape.active("policy_problem", "reason", binding=name) == {reason}


def test_policies_that_enforce_nothing_are_reported_and_ordinary_denials_are_not(exporter, policies):
    assert "nothing is enforced" in evidence(wait_for_finding(exporter, "policy_broken", "no-policy"))
    assert "pass unchecked" in evidence(wait_for_finding(exporter, "policy_broken", "erring-open"))
    report, scrape = exporter.report(), exporter.scrape()
    assert not scrape.active("policy_problem", "binding") & {"denying", "optional", "hidden-param"}
    assert not [each for each in report["findings"] if each["object"]["namespace"] == "denying"]
    assert "secrets that admission policies take as parameters" in str(report["not_covered"])
    assert scrape.value("input_up", input="webhooks") == 1


def test_a_short_check_finds_a_missing_parameter_whatever_else_is_switched_off(cluster, policies):
    status, report = check(cluster.admin_kubeconfig, "--no-collector.informers", "--no-collector.finalizers")
    assert (status, len(findings(report, "policy_broken", "hidden-param"))) == (1, 1)


def test_a_repaired_policy_is_cleared_although_its_event_remains(cluster, exporter, policies):
    cluster.api.create(manifests.config_map("limits"))
    cluster.api.patch(admission.policy("erring"), {"spec": {"validations": [{"expression": "false"}]}})
    for name in ("no-param", "erring"):
        exporter.expect("policy_problem", None, binding=name)


def test_a_webhook_that_uses_over_half_its_time_out_is_slow_and_not_down(exporter, webhooks):
    finding = wait_for_finding(exporter, "webhook_slow", "slow")
    assert ("close to its 4s time-out" in finding["summary"], finding["alert"]) == (True, "KubeVitalsWebhookSlow")
    scrape, report = exporter.scrape(), exporter.report()
    assert scrape.value("webhook_timeout_used_ratio", webhook="brisk.example.com") < 0.5
    assert scrape.value("webhook_timeout_used_ratio", webhook="slow.example.com") > 0.5
    assert [each for each in report["findings"] if each["object"]["name"] in ("slow", "brisk")] == findings(
        report, "webhook_slow", "slow"
    )


def test_forms_that_some_api_servers_refuse_are_named_only_while_calls_fail(exporter, webhooks):
    cases = {
        "draining": ("no_endpoints", "serving but not ready"),
        "external": ("service_external_name", "ExternalName"),
    }
    for name in cases:
        wait_for(
            lambda name=name: exporter.scrape().value("webhook_calls_total", webhook=f"{name}.example.com"), "calls"
        )
        exporter.expect("webhook_problem", None, configuration=name)
        getattr(webhooks, name).answer = lambda _: "error"
    for name, (reason, says) in cases.items():
        exporter.expect("webhook_problem", 1, configuration=name, reason=reason)
        wait_for(lambda says=says: any(says in each["summary"] for each in exporter.report()["findings"]), says)
        getattr(webhooks, name).answer = lambda _: "allow"
    for name in cases:
        exporter.expect("webhook_problem", None, configuration=name)


def test_failures_are_set_beside_the_change_of_bundle_that_preceded_them(cluster, exporter, webhooks):
    wait_for(lambda: exporter.scrape().value("webhook_calls_total", webhook="rotated.example.com"), "calls that work")
    successor = Authority("successor")
    admission.replace_bundle(
        cluster.client(user_agent="cainjector"), webhooks.rotated_configuration, webhooks.rotated, successor.pem
    )

    def failing():
        """It becomes `webhook_blocking` once its failures outnumber the calls that worked before."""
        report = exporter.report()
        return findings(report, "webhook_errors", "rotated") or findings(report, "webhook_blocking", "rotated")

    (finding,) = wait_for(failing, "its failures")
    assert "after cainjector changed its caBundle" in evidence(finding)
    assert "expired" not in str(finding)
    webhooks.rotated.present(successor.issue("hook", ["hook.rotated.svc"]))
    wait_for(lambda: not refusal(cluster, manifests.config_map("x", "rotated")), "the webhook to work again")


def test_a_bundle_that_was_never_injected_is_the_problem(cluster, exporter, namespace, stack):
    webhook = stack.enter_context(Webhook(cluster, namespace, "convert"))
    config = {"service": webhook.client_config["service"]}
    conversion = {"strategy": "Webhook", "webhook": {"clientConfig": config, "conversionReviewVersions": ["v1"]}}
    crd = manifests.crd("Widget", "ca.example.com", conversion=conversion)
    crd["metadata"]["annotations"] = {"cert-manager.io/inject-ca-from": "ops/serving-cert"}
    cluster.api.create(crd)
    finding = wait_for_finding(exporter, "webhook_unavailable", "widgets.ca.example.com")
    assert "never injected" in finding["summary"] and "ops/serving-cert" in finding["summary"]
    assert (finding["causes"], "pods" in finding["next_step"]) == ([], False)
    cluster.api.patch(crd, {"spec": {"conversion": {"webhook": {"clientConfig": webhook.client_config}}}})
    exporter.expect("webhook_problem", None, configuration="widgets.ca.example.com")


def test_an_event_that_names_a_webhook_with_no_configuration_counts_if_its_counters_show_errors(
    cluster, exporter, from_a_file
):
    for name, webhook in (("unheard-of", "other.example.com"), ("held", "filed.example.com")):
        spec = {"replicas": 1, "template": manifests.deployment(name, "filed")["spec"]["template"]}
        workload = cluster.api.create(manifests.manifest("v1", "ReplicationController", name, "filed") | {"spec": spec})
        cluster.api.create(
            admission.event(workload, "FailedCreate", f'Error creating: failed calling webhook "{webhook}": boom')
        )
    assert "filed.example.com" in str(wait_for_finding(exporter, "workload_blocked", "held", has_causes)["causes"])
    exporter.expect("webhook_blocked_workloads", 1, namespace="filed")


def test_a_detach_error_holds_the_attachment_which_holds_the_volume(cluster, exporter):
    volume = storage.create_volume(cluster.api, "detaching", storage.ATTACHER_FINALIZER)
    cluster.api.delete(volume)
    cluster.api.delete(storage.attach(cluster.api, "detaching", "rpc error: disk is busy"))
    held = wait_for_finding(exporter, "finalizer_stuck", "detaching", has_causes)
    root = wait_for_finding(
        exporter, "finalizer_stuck", "csi-detaching", lambda found: "disk is busy" in evidence(found)
    )
    assert (causes(held), root["causes"], held["incident"]) == (["csi-detaching"], [], root["incident"])
    assert "disk is busy" not in exporter.scrape().text


def test_a_volume_waits_for_its_claim_and_that_for_its_pod(cluster, exporter, namespace):
    api = cluster.api
    for name in ("chained", "in-use"):
        api.delete(storage.create_volume(api, name, bound_to=api.create(storage.claim(name, namespace))))
    mounts = {"nodeName": "node-a", "volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "chained"}}]}
    api.create(manifests.pod("db", namespace, mounts))
    api.delete(storage.claim("chained", namespace))
    api.delete(storage.create_volume(api, "attached", storage.ATTACHER_FINALIZER))
    storage.attach(api, "attached")

    def chain(name):
        (finding,) = [
            each for each in findings(exporter.report(), "finalizer_stuck", name) if not each["object"]["namespace"]
        ]
        return [each["kind"] for each in exporter.report()["findings"] if each["incident"] == finding["incident"]]

    expected = {
        "chained": ["pod_uses_claim", "finalizer_stuck", "finalizer_stuck"],
        "in-use": ["claim_uses_volume", "finalizer_stuck"],
        "attached": ["volume_attached", "finalizer_stuck"],
    }
    wait_for_finding(exporter, "finalizer_stuck", "attached")
    for name, kinds in expected.items():
        wait_for(lambda name=name, kinds=kinds: chain(name) == kinds, f"{name} to be in the chain {kinds}")


def test_a_stuck_object_is_quoted(cluster, exporter):
    cluster.install_crd(manifests.crd("Database", "db.example.com"))
    conditions = [
        {"type": "Paused", "status": "False", "message": "running"},
        {"type": "Synced", "status": "False", "reason": "ReconcileError", "message": "deletion protection is on"},
        "not a condition",
    ]
    manifest = manifests.manifest("db.example.com/v1", "Database", "orders", "default", finalizers=[HOLD])
    database = cluster.api.create(manifest | {"status": {"conditions": conditions}})
    cluster.api.delete(database)
    cluster.api.create(admission.event(database, "Earlier", "an older complaint", ago=60))
    cluster.api.create(admission.event(database, "CannotDelete", "the snapshot failed", ago=5))
    cluster.api.create(admission.event(database, "Deleting", "all is well", "Normal"))
    said = evidence(
        wait_for_finding(exporter, "finalizer_stuck", "orders", lambda found: "snapshot" in evidence(found))
    )
    assert "CannotDelete: the snapshot failed" in said
    assert "Synced=False (ReconcileError): deletion protection is on" in said
    assert not any(words in said + exporter.scrape().text for words in ("older complaint", "all is well", "running |"))
    _, report = check(cluster.admin_kubeconfig, "--resources.include=*.db.example.com")
    assert "the snapshot failed" in evidence(*findings(report, "finalizer_stuck", "orders"))
