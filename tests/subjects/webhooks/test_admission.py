"""Slow webhooks, changes and recoveries, and the API server's words on policies."""

import pytest

from kube_vitals.model.events import Event
from kube_vitals.model.server_metrics import PolicyErrorCounter
from kube_vitals.subjects.server.watch import Parser
from kube_vitals.subjects.webhooks.workloads import FailedCreate, PolicyError
from lab import manifests
from lab.incidents import admission
from tests.subjects.webhooks.test_webhooks import NAME, SERVICE, configure, counters
from tests.world import decoded


def timed(seconds, **calls):
    labels = f'name="{NAME}",type="validating"'
    return f"{counters(**calls)}\napiserver_admission_webhook_admission_duration_seconds_sum{{{labels}}} {seconds}"


def kinds(world):
    return [finding["kind"] for finding in world.report()["findings"]]


@pytest.mark.parametrize(
    ("seconds", "calls", "expected"),
    [
        (24, {"ok": 4}, ["webhook_slow"]),
        (24, {"ok": 2, "denied": 2}, ["webhook_slow"]),
        (19, {"ok": 4}, []),
        (18, {"ok": 2}, []),
        (20.1, {"ok": 1, "blocked": 2}, []),
        (100, {"blocked": 10}, ["webhook_blocking"]),
    ],
)
def test_only_calls_that_succeed_make_a_webhook_slow(world, seconds, calls, expected):
    configure(world, timeoutSeconds=10)
    world.server_metrics(timed(0))
    world.server_metrics(timed(seconds, **calls))
    assert kinds(world) == expected


def edit(world, manager, **settings):
    manifest = manifests.webhook_configuration("config", NAME, SERVICE, manifests.rule("pods"), **settings)
    when = manifests.timestamp(world.clock.now(), whole=True)
    manifest["metadata"]["managedFields"] = [{"manager": manager, "time": when, "fieldsV1": {"f:webhooks": {}}}]
    world.webhooks(manifest)
    world.webhook_signal.note_configurations()


@pytest.mark.parametrize(("quiet_for", "blamed"), [(10, True), (400, False)])
def test_a_change_is_named_only_if_failures_follow_it_closely(world, clock, quiet_for, blamed):
    edit(world, "helm")
    clock.advance(3600)
    edit(world, "argocd", timeoutSeconds=2)
    world.server_metrics(counters())
    clock.advance(quiet_for)
    world.server_metrics(counters(blocked=9))
    clock.advance(30)
    edit(world, "rescuer", timeoutSeconds=9)
    said = str(world.report()["findings"][0]["evidence"])
    assert ("after argocd changed its timeoutSeconds" in said, "rescuer" in said) == (blamed, False)


def test_a_webhook_that_has_recovered_no_longer_blocks(world, clock):
    configure(world)
    world.server_metrics(counters())
    world.server_metrics(counters(blocked=50))
    clock.advance(90)
    assert kinds(world) == ["webhook_blocking"]
    world.server_metrics(counters(blocked=50, ok=2))
    assert kinds(world) == ["webhook_errors"]


def block_a_workload(world):
    signal = world.webhook_signal
    world.server_metrics(counters(blocked=2))
    event = admission.event(manifests.manifest("apps/v1", "ReplicaSet", "web", "shop"), "FailedCreate", "")
    when = manifests.timestamp(world.clock.now(), whole=True)
    event |= {"message": f'failed calling webhook "{NAME}"', "firstTimestamp": when, "lastTimestamp": when}
    signal.workloads.events[""].items["shop", "web"] = FailedCreate.of(decoded(event, Event))
    signal.note_problems()


def test_a_webhook_that_was_seen_to_be_removed_blocks_nothing(world):
    configure(world)
    block_a_workload(world)
    assert "workload_blocked" in kinds(world)
    world.webhook_signal.admission["validating"].items.clear()
    assert kinds(world) == []


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (
            "policy 'p' with binding 'b' denied request: failed to configure binding: no params found for policy",
            ("mutating", "p", "b", "param_missing"),
        ),
        (
            "ValidatingAdmissionPolicy 'p' with binding 'b' denied request: expression 'a\n'x'' resulted in error: e",
            ("validating", "p", "b", "rule_errors"),
        ),
        (
            "ValidatingAdmissionPolicy 'p' with binding 'b' denied request: failed to configure binding: paramRef",
            ("validating", "p", "b", "misconfigured"),
        ),
        ("ValidatingAdmissionPolicy 'p' with binding 'b' denied request: failed expression: false", ("",) * 4),
        ("ValidatingAdmissionPolicy 'p' with binding 'b' denied request: your scan resulted in error", ("",) * 4),
    ],
)
def test_a_policys_error_is_told_from_its_denial(message, expected):
    assert PolicyError.named_in(f"Error creating: {message}")[:4] == expected


def test_only_counters_that_cannot_be_denials_are_policy_errors():
    check = "apiserver_validating_admission_policy_check_total"
    parser = Parser()
    parser.feed(
        f"""process_start_time_seconds 1
{check}{{enforcement_action="deny",error_type="invalid_error",policy="denies",policy_binding="b"}} 9
{check}{{enforcement_action="allow",error_type="invalid_error",policy="open",policy_binding="b"}} 2
{check}{{enforcement_action="deny",error_type="out_of_budget",policy="costly",policy_binding="b"}} 3
apiserver_mutating_admission_policy_check_total{{error_type="invalid_error",policy="m",policy_binding="b"}} 4
apiserver_mutating_admission_policy_check_total{{error_type="no_error",policy="m",policy_binding="b"}} 50
apiserver_admission_match_condition_evaluation_errors_total{{kind="policy",name="c",type="validate"}} 5
apiserver_admission_match_condition_evaluation_errors_total{{kind="webhook",name="w",type="validate"}} 6""".encode()
    )
    assert parser.finish().counters == {
        PolicyErrorCounter("validating", "open", "b"): 2,
        PolicyErrorCounter("validating", "costly", "b"): 3,
        PolicyErrorCounter("mutating", "m", "b"): 4,
        PolicyErrorCounter("validating", "c", ""): 5,
    }
