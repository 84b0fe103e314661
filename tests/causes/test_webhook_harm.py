"""What webhooks are blamed for, and what only looks like their fault."""

import pytest

from kube_vitals.model.events import Event
from kube_vitals.subjects.webhooks import catalog
from kube_vitals.subjects.webhooks.objects import Crd
from kube_vitals.subjects.webhooks.workloads import FailedCreate
from lab import manifests
from tests.operators import WIDGETS, FakeOperator, grant, signal_of
from tests.subjects.controllers.test_joins import behind_a_webhook, chain
from tests.subjects.webhooks.test_webhooks import NAME, SERVICE, configure, counters, serve
from tests.world import decoded

TIMED_OUT = "Error creating: Timeout: request did not complete within requested timeout - context deadline exceeded"
PREFIX = "apiserver_admission_webhook"


def refuse_pods(world, message, ago=0):
    subject = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "namespace": "shop", "name": "web"}
    event = {
        "involvedObject": subject,
        "message": message,
        "lastTimestamp": manifests.timestamp(world.clock.now() - ago),
    }
    world.webhook_signal.workloads.events[""].items["shop", "web"] = FailedCreate.of(decoded(event, Event))


def failed_open(name, phase, calls, seconds):
    labels = f'name="{name}",type="{"admit" if phase == "mutating" else phase}"'
    return f"""
{PREFIX}_request_total{{code="503",{labels},rejected="false"}} {calls}
{PREFIX}_fail_open_count{{{labels}}} {calls}
{PREFIX}_admission_duration_seconds_sum{{{labels}}} {calls * seconds}
"""


def roots(world):
    signal_of(world).rejoin()
    return [incident["root"]["kind"] for incident in world.report()["incidents"]]


@pytest.mark.parametrize(
    ("phase", "timeout", "takes", "blocks"),
    [
        ("mutating", 20, 17, True),
        ("mutating", 10, 10, False),
        ("mutating", 20, 0, False),
        ("validating", 20, 20, False),
    ],
)
def test_webhooks_that_fail_open_block_when_their_time_outs_add_up(world, phase, timeout, takes, blocks):
    names = ["a.example.com", "b.example.com"]
    for name in names:
        target, settings = manifests.service_client_config(name[0], "hook"), {"timeoutSeconds": timeout}
        hook = manifests.webhook_configuration(
            name, name, target, manifests.rule("pods"), failurePolicy="Ignore", **settings
        )
        world.webhooks(hook, phase)
    world.server_metrics("".join(failed_open(name, phase, 2, takes) for name in names))
    refuse_pods(world, TIMED_OUT)
    expected = {"webhook_blocking": [], "workload_blocked": ["webhook_blocking"] * 2}
    assert (chain(world), roots(world)) == ((expected, ["webhook_blocking"]) if blocks else ({}, []))


@pytest.mark.parametrize(
    ("error", "reason"),
    [
        ("x509: certificate signed by unknown authority", ": its caBundle lacks the CA that signed its certificate"),
        ("EOF", ""),
    ],
)
def test_a_blocked_workloads_event_gives_the_webhook_its_reason(world, error, reason):
    configure(world)
    world.server_metrics(counters())
    world.server_metrics(counters(blocked=9))
    refuse_pods(world, f'failed calling webhook "{NAME}": {error}')
    assert world.report()["findings"][0]["summary"] == f"Validating webhook {NAME} blocks requests{reason}"


@pytest.mark.parametrize("served", [False, True])
def test_a_conversion_webhook_and_the_lock_of_its_deleted_operator_are_one_incident(world, served):
    conversion = {"webhook": {"clientConfig": SERVICE}}
    crd = decoded(manifests.crd("Widget", "acme.io", conversion=conversion), Crd)
    world.webhook_signal.conversions.items["", "widgets.acme.io"] = catalog.of_crd(crd)
    service = manifests.service("hook", "hooks", selector={"app": "acme"})
    serve(world, service, manifests.endpoint_slice("hook", "hooks", ready=served))
    world.webhook_signal.backends["hooks", "hook"].service.sync.syncs = 1
    grant(world, "hooks", "acme", WIDGETS)
    signal_of(world).directory.unused_accounts.add(("hooks", "acme"))
    world.lock("hooks/leader", holder="acme-5d8b4d56d9-4nhww", age=600)
    assert roots(world) == (["lease_expired"] if served else ["controller_removed"])
    assert ("garbage collection and quota" in str(world.report()["findings"])) != served


@pytest.mark.parametrize(
    ("timeout", "errors", "ending", "blamed"),
    [
        (3, 1, {}, False),
        (3, 40, {}, False),
        (10, 1, {}, False),
        (10, 40, {"reason": "OOMKilled"}, False),
        (10, 40, {}, True),
    ],
)
def test_a_webhook_that_fails_open_costs_a_lock_only_if_it_outlasts_the_leader(world, timeout, errors, ending, blamed):
    configure(world, manifests.rule("*", "*", group="*"), failurePolicy="Ignore", timeoutSeconds=timeout)
    world.server_metrics(counters())
    world.clock.advance(30)
    operator = FakeOperator(world)
    world.lock("ops/leader", holder=operator.pod_name, age=25)
    operator.crash_loop(**ending)
    world.server_metrics(failed_open(NAME, "validating", errors, timeout))
    assert any(kind.startswith("webhook") for kind in chain(world)["lease_expired"]) == blamed


def test_a_webhook_that_began_to_fail_after_a_lock_ran_out_is_not_its_cause(world):
    configure(world, manifests.rule("*", "*", group="*"), failurePolicy="Ignore", timeoutSeconds=10)
    world.lock("ops/leader", age=600)
    world.server_metrics(counters())
    world.server_metrics(failed_open(NAME, "validating", 40, 10))
    assert chain(world)["lease_expired"] == []


def test_a_service_is_joined_by_the_label_that_a_pod_gives_itself(world):
    operator = behind_a_webhook(world, ready=False)
    world.webhook_signal.backends["hooks", "hook"].spec.selector.update(serves="hooks")
    operator.crash_loop()
    assert len(roots(world)) == 2
    pod = operator.pod(waiting="CrashLoopBackOff", restarts=6, last=(30, 5))
    operator.has(pod | {"metadata": pod["metadata"] | {"labels": {"app": "acme", "serves": "hooks"}}})
    assert roots(world) == ["controller_crashing"]


@pytest.mark.parametrize(("selector", "warned"), [({"inject": "true"}, False), ({"app": "acme"}, True)])
def test_a_webhook_intercepts_its_own_pods_only_if_their_labels_say_so(world, selector, warned):
    behind_a_webhook(world, ready=True)
    configure(world, objectSelector={"matchLabels": selector})
    signal_of(world).rejoin()
    assert any("its own pods" in note for note in world.report()["notes"]) == warned


@pytest.mark.parametrize(("revised", "expected"), [(True, []), (False, ["webhook_errors"])])
def test_a_few_calls_that_failed_during_a_rollout_are_a_note(world, clock, revised, expected):
    operator = behind_a_webhook(world, ready=True)
    operator.controller.record = operator.controller.record._replace(revised=revised)
    world.server_metrics(counters())
    operator.has(operator.pod(age=2))
    world.server_metrics(counters(ok=20, blocked=4))
    assert roots(world) == expected
    clock.advance(30)
    world.server_metrics(counters(ok=40, blocked=4))
    assert roots(world) == []
    assert any("failed 4 of" in note for note in world.report()["notes"])
    clock.advance(60)
    world.server_metrics(counters(ok=60, blocked=8))
    assert roots(world) == ["webhook_errors"]


@pytest.mark.parametrize("seen_to_go", [True, False])
def test_a_removed_webhook_is_blamed_only_if_it_is_still_called(world, clock, seen_to_go):
    if seen_to_go:
        configure(world)
        world.server_metrics(counters())
        world.webhook_signal.note_problems()
        world.webhook_signal.admission["validating"].items.clear()
    world.server_metrics(counters(blocked=20))
    refuse_pods(world, f'failed calling webhook "{NAME}": EOF', ago=1)
    assert roots(world) == []
    clock.advance(120)
    world.server_metrics(counters(blocked=40))
    refuse_pods(world, f'failed calling webhook "{NAME}": EOF')
    assert roots(world) == ["webhook_blocking"]


@pytest.mark.parametrize("holder", ["", "acme-5d8b4d56d9-4nhww"], ids=["released", "held"])
def test_a_webhook_that_a_leader_can_wait_for_does_not_explain_its_exits(world, holder):
    configure(world, manifests.rule("*", "*", group="*"), failurePolicy="Ignore", timeoutSeconds=3)
    world.server_metrics(counters())
    operator = FakeOperator(world)
    world.lock("ops/leader", holder=holder, duration=12 if holder else 1, age=20)
    operator.crash_loop()
    world.server_metrics(failed_open(NAME, "validating", 40, 3))
    assert chain(world)["controller_crashing"] == []
