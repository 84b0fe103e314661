import asyncio

import pytest

from kube_vitals.kube.listing import field_is
from kube_vitals.model.resources import CONFIG_MAPS
from kube_vitals.subjects.controllers.watch.backlog import Backlog
from lab import manifests
from lab.incidents.controllers import READ, rule
from tests.operators import LEASES, WIDGETS, FakeOperator, grant, signal_of
from tests.subjects.webhooks.test_webhooks import NAME, configure, counters, serve

UUID = "0b9e4c4e-6f0a-4c57-9d0e-2f6a3f1c7b11"
FINALIZER = "acme.io/cleanup"


def chain(world):
    """Each finding's kind, with the kinds of its causes."""
    signal_of(world).rejoin()
    return {found["kind"]: [cause["kind"] for cause in found["causes"]] for found in world.report()["findings"]}


def owner(world, type_="widgets.acme.io", finalizer=FINALIZER, manager="manager", namespace="shop"):
    world.terminating(type_, namespace, "w", finalizer, managers=((finalizer, manager),))
    signal_of(world).rejoin()
    (stuck,) = (found for found in world.report()["findings"] if found["kind"] == "finalizer_stuck")
    return stuck["controller"] and f"{stuck['controller']['namespace']}/{stuck['controller']['name']}"


@pytest.mark.parametrize(
    ("workload", "lock", "holder", "joined"),
    [
        ({}, "ops/x", f"acme-5d8b4d56d9-4nhww_{UUID}", True),
        ({}, "ops/x", "acme-5d8b4d56d9-4nhww", True),
        ({}, "kube-system/x", "acme-5d8b4d56d9-4nhww-external-acme-controller", True),
        # Pods that are gone.
        ({}, "ops/x", f"acme-77c9b8f6d-zzzzz_{UUID}", True),
        ({"kind": "StatefulSet"}, "ops/x", "acme-2", True),
        ({"kind": "DaemonSet"}, "ops/x", f"acme-zzzzz_{UUID}", True),
        ({"hostname": "fixed"}, "ops/x", f"fixed_{UUID}", True),
        ({"hostNetwork": True}, "ops/x", f"node-1_{UUID}", True),
        ({}, "ops/x", UUID, True),
        ({}, "ops/acme-leader-election", "a configured name", True),
        ({}, "ops/x", "", True),
        # Other workloads' pods, and a control plane that runs unseen.
        ({}, "ops/x", f"acme-webhook-5d8b4d56d9-4nhww_{UUID}", False),
        ({}, "ops/acme-lock", f"other-5d8b4d56d9-4nhww_{UUID}", False),
        ({}, "ops/x", f"laptop_{UUID}", False),
        ({}, "other/x", UUID, False),
        ({"hostNetwork": True, "name": "kube-system/cni"}, "kube-system/kube-scheduler", f"node-1_{UUID}", False),
        ({"name": "kube-system/cni"}, "kube-system/kube-scheduler", "", False),
    ],
)
def test_each_form_of_holder(world, workload, lock, holder, joined):
    operator = FakeOperator(world, **workload)
    world.lock(lock, holder=holder)
    assert bool(operator.locks) == joined


def test_a_long_name_is_cut_in_its_pods_name(world):
    name = "a-very-long-release-name-opentelemetry-operator-controller-manager"
    operator = FakeOperator(world, f"ops/{name}")
    world.lock("ops/x", holder=f"{name[:58]}4nhww_{UUID}")
    assert operator.locks == ["x"]


def test_a_lock_that_fits_two_is_joined_to_neither_until_one_holds_it(world):
    first, second = (FakeOperator(world, f"ops/{name}", account="shared") for name in ("first", "second"))
    lock = world.lock("ops/x", holder="")
    assert first.locks == second.locks == []
    lock.acquire(f"{second.pod_name}_{UUID}")
    assert second.locks == ["x"]
    lock.release()
    assert (first.locks, second.locks) == ([], ["x"])


def test_each_tenants_copy_keeps_its_own_lock_and_finalizers(world):
    tenants = [FakeOperator(world, f"{name}/acme", [LEASES, rule("", "pods")], "StatefulSet") for name in "ab"]
    for tenant in tenants:
        grant(world, tenant.namespace, "acme", WIDGETS, only_in=tenant.namespace)
    world.lock("b/x", holder="acme-0")
    assert [tenant.locks for tenant in tenants] == [[], ["x"]]
    assert owner(world, namespace="a") == "a/acme"


@pytest.mark.parametrize(
    ("rules", "found"),
    [
        ([WIDGETS], True),
        ([rule("", "pods", ["watch"]), rule("", "configmaps", ["create"])], True),
        ([rule("", "pods", READ)], False),
        ([rule("", "pods", READ), rule("", "events", ["create", "patch"])], False),
        ([rule("", "pods", ["get", "create"])], False),
    ],
)
def test_rights_make_a_controller_only_if_it_watches_and_writes(world, rules, found):
    assert bool(FakeOperator(world, rules=rules).verdict) == found


def test_a_controller_that_loses_all_its_rights_stays_one_and_the_loss_is_named(world, clock):
    operator = FakeOperator(world)
    grant(world, "ops", "acme")
    clock.advance(60)
    operator.crash_loop()
    assert "lost the right to list/watch/create/update/patch widgets.acme.io" in "\n".join(
        world.report()["findings"][0]["evidence"]
    )


def test_wildcards_and_rights_on_built_in_types_own_no_finalizer(world):
    FakeOperator(world, "ops/gitops", [rule("*", "*")]).crash_loop()
    FakeOperator(world, "ops/reloader", [rule("", "configmaps")]).crash_loop()
    assert owner(world) is None
    del world.cache_of("widgets.acme.io").items["shop", "w"]
    assert owner(world, "configmaps") is None
    assert owner(world, "configmaps", manager="gitops") == "ops/gitops"


def test_two_that_may_update_a_type_are_told_apart_only_by_something_particular(world):
    first, _ = (FakeOperator(world, f"ops/{name}", account="shared") for name in ("first", "second"))
    assert owner(world) is None
    assert owner(world, manager="second") == "ops/second"
    world.lock("ops/first.acme.io.reconciler.widget.reconciler.00-of-01", holder=first.pod_name)
    assert owner(world) == "ops/first"


def test_a_finalizer_in_another_controllers_domain_is_not_the_types_owners(world):
    FakeOperator(world).crash_loop()
    FakeOperator(world, "ops/backup", [rule("backup.dev", "plans"), rule("*", "*")])
    assert owner(world, finalizer="backup.dev/snapshot") == "ops/backup"
    assert chain(world)["finalizer_stuck"] == []


def test_a_crash_is_not_the_cause_of_what_stuck_while_it_still_worked(world):
    operator = FakeOperator(world)
    owner(world)
    operator.crash_loop()
    assert chain(world) == {"controller_crashing": [], "finalizer_stuck": []}
    world.terminating("widgets.acme.io", "shop", "w", FINALIZER, age=-1)
    world.clock.advance(400)
    assert chain(world)["finalizer_stuck"] == ["controller_crashing"]


def test_a_right_in_another_namespace_does_not_free_the_object(world):
    FakeOperator(world, rules=[rule("acme.io", "widgets", READ), LEASES])
    grant(world, "ops", "acme", WIDGETS, only_in="ops")
    owner(world)
    assert chain(world) == {"controller_forbidden": [], "finalizer_stuck": ["controller_forbidden"]}
    grant(world, "ops", "acme", WIDGETS, only_in="shop")
    assert chain(world) == {"finalizer_stuck": []}


def test_a_lock_with_no_leader_says_that_its_pods_are_ready(world):
    operator = FakeOperator(world)
    world.lock("ops/x", holder=operator.pod_name, age=7200)
    owner(world)
    assert chain(world) == {"lease_expired": [], "finalizer_stuck": ["lease_expired"]}
    assert "it has no leader, although Deployment ops/acme has 1 Ready pod" in world.report()["findings"][0]["evidence"]


def test_one_restart_is_no_finding_until_the_successor_should_have_taken_over(world, clock):
    operator = FakeOperator(world)
    world.lock("ops/x", holder=operator.pod_name, duration=60, age=80)
    operator.has(operator.pod(restarts=1, last=(86400, 75, {"exitCode": 137})))
    assert chain(world) == {}
    clock.advance(50)
    assert chain(world) == {"lease_expired": []}


def test_a_restart_does_not_hide_a_lock_that_had_already_expired(world):
    operator = FakeOperator(world)
    world.lock("ops/x", holder=operator.pod_name, duration=60, age=80)
    operator.has(operator.pod(restarts=1, last=(86400, 5)))
    assert chain(world) == {"lease_expired": []}


def test_a_restart_does_not_hide_one_bucket_that_had_already_expired(world):
    operator = FakeOperator(world)
    for bucket, age in enumerate((80, 600)):
        world.lock(f"ops/acme.reconciler.0{bucket}-of-02", holder=operator.pod_name, duration=60, age=age)
    operator.has(operator.pod(restarts=1, last=(86400, 75)))
    assert chain(world) == {"lease_expired": []}


def test_a_parked_controller_is_no_finding_for_its_own_lock_alone(world, clock):
    operator = FakeOperator(world)
    world.lock("ops/x", holder=operator.pod_name, age=60)
    operator.scale(0)
    assert chain(world) == {"lease_expired": []}


@pytest.mark.parametrize("message", ["leader election lost", ""])
def test_slow_renewals_join_the_incident_of_the_crashes_that_they_explain(world, message):
    operator = FakeOperator(world)
    lock = world.lock("ops/x", CONFIG_MAPS, holder=f"{operator.pod_name}_0")
    lock.renew(12)
    lock.renew(6, request_delay=4)
    operator.crash_loop(message=message)
    assert chain(world) == {"lease_slow": [], "controller_crashing": []}
    root = world.report()["findings"][0]
    assert root["kind"] == "controller_crashing"
    assert "renewals of x took up to" in root["evidence"][-1]
    assert [incident["name"] for incident in world.report()["incidents"]] == ["deployments/ops/acme"]


def test_a_leader_that_is_killed_for_memory_is_not_excused_by_slow_renewals(world):
    operator = FakeOperator(world)
    lock = world.lock("ops/x", holder=f"{operator.pod_name}_0")
    lock.renew(12)
    lock.renew(6, request_delay=4)
    operator.crash_loop(reason="OOMKilled")
    assert chain(world)["controller_oom_killed"] == []


def test_ten_lost_locks_in_four_days_are_one_incident_of_the_workload(world, clock):
    operator = FakeOperator(world)
    lock = world.lock("ops/x", CONFIG_MAPS, holder=f"{operator.pod_name}_0")
    for restart in range(1, 11):
        clock.advance(30_000)
        lock.acquire(f"{operator.pod_name}_{restart}")
        operator.has(operator.pod(restarts=restart, last=(30_000, 1, {"message": "leader election lost"})))
    (found,) = world.report()["findings"]
    assert (found["kind"], found["incident"]) == ("leader_flapping", "deployments/ops/acme")
    assert "Deployment ops/acme has had 10 restarts" in found["evidence"][-1]
    assert found["evidence"][-1].endswith("ended 1s ago: exit code 1 (lost leadership)")


def test_a_read_that_keeps_finding_nothing_is_put_off(clock):
    backlog, reads = Backlog(clock, asyncio.Event()), 0
    for _ in range(600):
        clock.advance(1)
        backlog.add("busy")
        for job in backlog.take():
            reads += 1
            backlog.done(job, fruitful=False)
    assert 10 < reads < 20
    backlog.add("busy", urgent=True)
    assert backlog.take() == ["busy"]


def test_a_roles_name_cannot_add_a_term_to_a_selector():
    assert field_is("metadata.name", r"a,b=c\d") == r"metadata.name=a\,b\=c\\d"


def behind_a_webhook(world, *, ready):
    configure(world)
    service = manifests.service("hook", "hooks", selector={"app": "acme"})
    serve(world, service, manifests.endpoint_slice("hook", "hooks", ready=ready))
    world.webhook_signal.backends["hooks", "hook"].service.sync.syncs = 1
    return FakeOperator(world, "hooks/acme")


def test_a_flaky_webhook_names_its_workload_and_only_the_restarts_that_fit(world, clock):
    operator = behind_a_webhook(world, ready=True)
    operator.has(operator.pod(restarts=1, last=(86400, 86400)))
    world.server_metrics(counters())
    world.server_metrics(counters(ok=40, blocked=4))
    (found,) = world.report()["findings"]
    assert (found["kind"], found["controller"]["name"]) == ("webhook_errors", "acme")
    assert not any("restarted" in line for line in found["evidence"])
    operator.has(operator.pod(restarts=2, last=(86400, 10, {"reason": "OOMKilled"})))
    (found,) = world.report()["findings"]
    assert "Deployment hooks/acme restarted 1 time in that period, last 10s ago, for memory" in found["evidence"]


def test_a_controller_that_its_own_webhook_blocks_is_the_root(world, clock):
    operator = behind_a_webhook(world, ready=False)
    refusal = {"type": "ReplicaFailure", "status": "True", "message": f'failed calling webhook "{NAME}": no endpoints'}
    operator.scale(1, conditions=[refusal])
    operator.has()
    clock.advance(200)
    assert chain(world) == {"controller_not_running": [], "webhook_unavailable": ["controller_not_running"]}
    assert "deadlock that will not heal by itself: its own webhook" in world.report()["findings"][0]["summary"]


def test_a_crash_does_not_explain_a_service_that_was_deleted(world):
    operator = behind_a_webhook(world, ready=False)
    serve(world, None)
    world.webhook_signal.backends["hooks", "hook"].service.sync.syncs = 1
    operator.crash_loop()
    assert chain(world) == {"controller_crashing": [], "webhook_unavailable": []}


@pytest.mark.parametrize(("rules", "blamed"), [([rule("acme.io", "widgets")], None), ([WIDGETS], "ci/unused")])
def test_an_unused_account_is_a_removed_controller_only_if_nothing_else_could_be_the_owner(world, rules, blamed):
    grant(world, "ci", "unused", *rules)
    signal_of(world).directory.unused_accounts.add(("ci", "unused"))
    assert owner(world) == "ci/unused"
    FakeOperator(world, "ops/admin", [rule("*", "*")])
    assert owner(world) == blamed


def test_a_webhook_that_blocks_renewals_explains_the_crashes_of_the_leader(world, clock):
    configure(world, manifests.rule("leases", "UPDATE", group="coordination.k8s.io"))
    serve(world, None)
    operator = FakeOperator(world)
    world.lock("ops/x", holder=operator.pod_name, age=60)
    operator.crash_loop()
    assert chain(world)["controller_crashing"] == ["webhook_unavailable"]
    assert [incident["name"] for incident in world.report()["incidents"]] == ["services/hooks/hook"]


def test_an_expired_lock_tells_of_a_first_memory_kill(world):
    operator = FakeOperator(world)
    world.lock("ops/x", holder=operator.pod_name, age=30)
    operator.has(operator.pod(ready=False, restarts=1, last=(86400, 29, {"reason": "OOMKilled"})))
    assert chain(world) == {"controller_oom_killed": [], "lease_expired": ["controller_oom_killed"]}
    assert [found["alert"] for found in world.report()["findings"]] == [None, "KubeVitalsLeaseExpired"]


@pytest.mark.parametrize(
    ("lock", "holder", "finalizer"),
    [
        ("ops/4f2a.acme.io", f"gone-5d8b4d56d9-4nhww_{UUID}", FINALIZER),
        ("ops/gone.acme.io.reconciler.widget.reconciler.00-of-01", "", "widgets.acme.io"),
    ],
)
def test_a_controller_that_left_only_its_lock_is_the_root(world, lock, holder, finalizer):
    world.lock(lock, holder=holder, age=7200)
    signal_of(world).rejoin()
    assert "controller_removed" not in chain(world)
    assert owner(world, finalizer=finalizer) == "ops/gone"
    assert [incident["root"]["kind"] for incident in world.report()["incidents"]] == ["controller_removed"]
