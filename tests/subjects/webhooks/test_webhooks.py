import pytest

from kube_vitals.kube.errors import ApiError
from kube_vitals.model.events import Event
from kube_vitals.model.sync import Failure, Reason
from kube_vitals.subjects.server.watch import Parser
from kube_vitals.subjects.webhooks.objects import EndpointSlice, Service
from kube_vitals.subjects.webhooks.problems import Backend, served_ports
from kube_vitals.subjects.webhooks.workloads import FailedCreate
from lab import manifests
from lab.pki import Authority
from tests.world import decoded

NAME = "hook.example.com"
SERVICE = manifests.service_client_config("hooks", "hook")


def counters(ok=0, denied=0, blocked=0, bypassed=0, cancelled=0):
    """As an API server before 1.34 writes them: errors and denials share a code."""
    prefix, hook = "apiserver_admission_webhook", f'name="{NAME}",type="validating"'
    return f"""
{prefix}_request_total{{code="200",{hook},rejected="false"}} {ok}
{prefix}_request_total{{code="400",{hook},rejected="true"}} {denied + blocked + cancelled}
{prefix}_request_total{{code="400",{hook},rejected="false"}} {bypassed}
{prefix}_rejection_count{{error_type="no_error",{hook}}} {denied}
{prefix}_rejection_count{{error_type="calling_webhook_error",{hook}}} {blocked}
{prefix}_fail_open_count{{{hook}}} {bypassed}"""


def configure(world, rule=None, name="config", **settings):
    world.webhooks(manifests.webhook_configuration(name, NAME, SERVICE, rule or manifests.rule("pods"), **settings))


def serve(world, service, *slices, namespace="hooks"):
    backend = world.webhook_signal.backends[namespace, "hook"] = Backend()
    backend.service.sync.synced = backend.slices.sync.synced = True
    if service:
        backend.service.items[namespace, "hook"] = decoded(service, Service)
    for number, manifest in enumerate(slices):
        if (ports := served_ports(decoded(manifest, EndpointSlice))) is not None:
            backend.slices.items[namespace, str(number)] = ports


def errors(world):
    return {labels["outcome"]: n for labels, n in world.scrape().series("webhook_call_errors_total") if n}


def test_outcomes_are_disjoint_and_start_from_the_first_reading(world):
    configure(world)
    world.server_metrics(counters(blocked=1000))
    assert world.scrape().value("webhook_call_errors_total") == 0
    world.server_metrics(counters(ok=10, denied=1, blocked=1002, bypassed=3, cancelled=4))
    assert errors(world) == {"blocked": 2, "bypassed": 3, "cancelled": 4}
    assert (world.scrape().value("webhook_calls_total"), world.scrape().value("webhook_denials_total")) == (20, 1)


def test_a_series_that_appears_in_a_known_process_counts_from_zero(world):
    world.server_metrics("")
    world.server_metrics(counters(blocked=2))
    assert errors(world) == {"blocked": 2}, "even with no configuration, as with a webhook from a manifest file"
    world.clock.advance(3600)
    assert errors(world) == {}


def test_a_reading_taken_between_two_counters_steps_never_makes_a_total_fall(world):
    world.server_metrics(counters())
    world.server_metrics(counters(cancelled=1))
    world.server_metrics(counters(denied=1))
    world.server_metrics(counters(denied=1, cancelled=1))
    assert errors(world) == {"cancelled": 1}


def test_a_process_that_returns_after_long_brings_no_old_errors(world, clock):
    configure(world)
    world.server_metrics(counters(), process=1)
    clock.advance(3600)
    world.server_metrics(counters(), process=2)
    assert world.scrape().value("apiserver_processes_seen") == 1
    world.server_metrics(counters(blocked=500), process=1)
    assert errors(world) == {}


def test_histograms_of_servers_with_different_buckets_stay_cumulative(world):
    def buckets(counts):
        name = "apiserver_admission_webhook_admission_duration_seconds_bucket"
        return "\n".join(f'{name}{{name="{NAME}",type="admit",le="{bound}"}} {n}' for bound, n in counts.items())

    for process, counts in ((1, {"0.5": 1, "2.5": 3, "+Inf": 4}), (2, {"0.5": 2, "5": 2, "+Inf": 3})):
        world.server_metrics("", process)
        world.server_metrics(buckets(counts), process)
    seen = {labels["le"]: n for labels, n in world.scrape().series("webhook_call_duration_seconds_bucket")}
    assert [seen[bound] for bound in ("0.1", "0.5", "1.0", "2.5", "5.0", "+Inf")] == [0, 3, 3, 5, 5, 7]


@pytest.mark.parametrize(
    "text", ["<html>a login page</html>", 'apiserver_admission_webhook_request_total{other="x"} 1']
)
def test_metrics_of_an_unknown_form_are_an_error_not_a_zero(text):
    parser = Parser()
    with pytest.raises(ApiError):
        parser.feed(text.encode())
        parser.finish()


def endpoints(port_name="https", **conditions):
    entries = [{"addresses": ["192.0.2.1"], "conditions": conditions}]
    return manifests.endpoint_slice("hook", "hooks") | {"endpoints": entries, "ports": [{"name": port_name}]}


@pytest.mark.parametrize(
    ("ports", "slices", "expected"),
    [
        (None, [endpoints()], set()),
        (None, [endpoints(ready=False), endpoints(ready=True)], set()),
        (None, [endpoints(ready=False, serving=True, terminating=True)], set()),
        (None, [endpoints("metrics")], {"no_endpoints"}),
        (None, [endpoints() | {"endpoints": None, "ports": None}], {"no_endpoints"}),
        ([{"port": 443}], [endpoints("")], set()),
        ([{"port": 443, "protocol": "UDP"}], [endpoints("")], {"port_missing"}),
    ],
)
def test_service_forms(world, ports, slices, expected):
    configure(world)
    serve(world, manifests.service("hook", "hooks", **({"ports": ports} if ports else {})), *slices)
    assert world.scrape().active("webhook_problem", "reason") == expected


def test_a_service_that_has_not_been_read_is_not_missing(world):
    configure(world)
    world.webhook_signal.backends["hooks", "hook"] = Backend()
    assert world.scrape().value("webhook_problem") is None


def test_namesakes_in_one_configuration_merge_worst_first(world):
    lenient = manifests.webhook_configuration("config", NAME, {"caBundle": "Cg=="}, {}, failurePolicy="Ignore")
    strict = manifests.webhook_configuration("config", NAME, SERVICE, {})
    world.webhooks(strict | {"webhooks": lenient["webhooks"] + strict["webhooks"]})
    serve(world, None)
    scrape = world.scrape()
    assert [labels["failure_policy"] for labels, _ in scrape.series("webhook_info")] == ["Fail"]
    assert scrape.active("webhook_problem", "reason") == {"service_missing", "ca_invalid"}


def excluding(key, *values):
    return {"matchExpressions": [{"key": key, "operator": "NotIn", "values": values}]}


ITSELF, SYSTEM, LEASES = "intercepts_itself", "intercepts_kube_system", "intercepts_leases"
EVERYTHING = manifests.rule("*", "*", group="*")


@pytest.mark.parametrize(
    ("rule", "settings", "expected"),
    [
        (EVERYTHING, {}, {ITSELF, SYSTEM, LEASES}),
        (EVERYTHING, {"failurePolicy": "Ignore"}, {LEASES}),
        (EVERYTHING | {"scope": "Cluster"}, {}, set()),
        (EVERYTHING, {"namespaceSelector": excluding("kubernetes.io/metadata.name", "kube-system", "hooks")}, set()),
        (EVERYTHING, {"namespaceSelector": {"matchLabels": {"team": "hooks"}}}, {ITSELF, LEASES}),
        (
            EVERYTHING,
            {"namespaceSelector": {"matchExpressions": [{"key": "team", "operator": "DoesNotExist"}]}},
            {SYSTEM, LEASES},
        ),
        (EVERYTHING, {"objectSelector": {"matchLabels": {"inject": "true"}}}, set()),
        (EVERYTHING, {"objectSelector": excluding("app", "hook")}, {SYSTEM, LEASES}),
        (EVERYTHING, {"matchConditions": [{"name": "x", "expression": "true"}]}, set()),
        (manifests.rule("pods/*"), {}, {ITSELF, SYSTEM}),
        (manifests.rule("pods/exec", "CONNECT"), {}, set()),
        (manifests.rule("pods", "DELETE"), {}, set()),
        (manifests.rule("*", "*", group="cert-manager.io"), {}, set()),
        (manifests.rule("pods") | {"apiVersions": ["v2"]}, {"matchPolicy": "Exact"}, set()),
    ],
)
def test_risks_follow_rules_and_selectors(world, rule, settings, expected):
    for name, labels in (("kube-system", {}), ("hooks", {"team": "hooks"})):
        world.namespace(manifests.namespace(name, labels={"kubernetes.io/metadata.name": name, **labels}))
    configure(world, rule, **settings)
    serve(world, manifests.service("hook", "hooks", selector={"app": "hook"}), endpoints())
    assert world.scrape().active("webhook_risk", "risk") == expected


def test_with_match_conditions_a_risk_is_only_possible(world):
    configure(world, matchConditions=[{"name": "x", "expression": "true"}])
    serve(world, None)
    (finding,) = world.report()["findings"]
    assert any(line.startswith("it may intercept the creation of its own pods") for line in finding["evidence"])


def failed_create(world, name, message, kind="ReplicaSet"):
    subject = {"apiVersion": "apps/v1", "kind": kind, "namespace": "shop", "name": "web"}
    event = {"involvedObject": subject, "message": message, "lastTimestamp": manifests.timestamp(world.clock.now())}
    failure = world.webhook_signal.workloads.events[""].items["shop", name] = FailedCreate.of(decoded(event, Event))
    return failure


FAILED = f'(combined from similar events): Error creating: Internal error occurred: failed calling webhook "{NAME}": x'


@pytest.mark.parametrize(
    "end", ["has its pods", "fails otherwise", "calls work", "fails open", "is stale", "was denied"]
)
def test_a_blocked_workload_is_cleared(world, clock, end):
    configure(world)
    world.server_metrics(counters())
    failure = failed_create(world, "first", FAILED)
    assert world.scrape().value("webhook_blocked_workloads", namespace="shop") == 1
    clock.advance(10)
    match end:
        case "has its pods":
            world.webhook_signal.workloads.note_read(failure, lacks_pods=False)
        case "fails otherwise":
            failed_create(world, "second", "exceeded quota")
        case "was denied":
            failed_create(world, "second", f'admission webhook "{NAME}" denied the request: no')
        case "calls work":
            world.server_metrics(counters(blocked=1))
            world.server_metrics(counters(blocked=1, ok=1))
        case "fails open":
            configure(world, failurePolicy="Ignore")
        case "is stale":
            clock.advance(1800)
    assert world.scrape().value("webhook_blocked_workloads") is None


def test_a_workload_that_still_lacks_pods_stays_blocked_through_back_off(world, clock):
    configure(world)
    world.webhook_signal.workloads.note_read(failed_create(world, "first", FAILED), lacks_pods=True)
    clock.advance(3000)
    assert world.scrape().value("webhook_blocked_workloads") == 1


def test_an_empty_bundle_is_a_problem_only_once_every_call_fails(world):
    configure(world)
    serve(world, manifests.service("hook", "hooks"), endpoints())
    world.server_metrics(counters())
    assert world.scrape().value("webhook_problem") is None
    world.server_metrics(counters(blocked=3))
    assert world.scrape().active("webhook_problem", "reason") == {"ca_invalid"}
    world.server_metrics(counters(blocked=3, ok=1))
    assert world.scrape().value("webhook_problem") is None


def test_a_failed_read_of_a_workload_ends_the_old_verdict_and_is_not_covered(world, clock):
    configure(world)
    workloads, failure = world.webhook_signal.workloads, failed_create(world, "first", FAILED)
    workloads.note_read(failure, lacks_pods=True)
    clock.advance(3000)
    workloads.note_failed_read(failure, Failure(Reason.FORBIDDEN, "HTTP 403"))
    assert world.scrape().value("webhook_blocked_workloads") is None
    assert any("shop/web" in gap["what"] and gap["reason"] == "forbidden" for gap in world.report()["not_covered"])


def test_reading_blocked_workloads_forgets_no_read(world):
    configure(world)
    workloads = world.webhook_signal.workloads
    workloads.note_read(failed_create(world, "first", FAILED), lacks_pods=False)
    for synced in (False, True):
        workloads.events[""].sync.synced = synced
        assert world.scrape().value("webhook_blocked_workloads") is None


@pytest.mark.parametrize("configured", [False, True])
def test_the_calls_of_a_webhook_that_is_gone_are_forgotten(world, clock, configured):
    if configured:
        configure(world)
    world.server_metrics("")
    world.server_metrics(counters(ok=1))
    clock.advance(3600)
    world.server_metrics("")
    assert len(world.webhook_signal.ledger.histories) == configured


def alerts_of(world):
    return {labels["alert"]: labels["namespace"] for labels, _ in world.scrape().series("alert_position")}


def busy(world):
    sound = manifests.service_client_config("hooks", "hook", ca=Authority(days=9000, days_old=9000).pem)
    world.webhooks(manifests.webhook_configuration("config", NAME, sound, manifests.rule("pods")))
    serve(world, manifests.service("hook", "hooks"), endpoints())
    world.server_metrics(counters())
    world.server_metrics(counters(ok=5000))
    world.clock.advance(30)


def test_a_busy_webhook_that_loses_its_endpoints_blocks_from_its_first_failed_call(world):
    busy(world)
    serve(world, manifests.service("hook", "hooks"))
    assert alerts_of(world) == {"WebhookUnavailable": "hooks"}
    world.server_metrics(counters(ok=5400, blocked=1))
    assert alerts_of(world) == {"WebhookBlocking": "hooks", "WebhookUnavailable": "hooks"}


def test_a_busy_webhook_that_looks_sound_blocks_once_its_calls_only_fail_and_not_long_after_a_burst(world):
    busy(world)
    world.server_metrics(counters(ok=5400, blocked=20))
    assert "WebhookBlocking" not in alerts_of(world)
    world.server_metrics(counters(ok=5400, blocked=40))
    assert "WebhookBlocking" in alerts_of(world)
    world.clock.advance(101)
    assert "WebhookBlocking" not in alerts_of(world)
