"""A lock that has run out matters only while its workload wants it."""

import pytest

from kube_vitals.model.resources import ResourceType
from kube_vitals.subjects.controllers.progress import StatusWrites
from tests.operators import DAY, FakeOperator, signal_of
from tests.subjects.controllers.test_joins import chain

OLD_POD = "acme-77c9b8f6d-zzzzz"
INIT = {"initContainers": [{"name": "migrate"}]}


def left_at_once(world, operator, manager):
    lock = world.lock("ops/migration", holder=operator.pod_name, age=600, manager=manager)
    lock.record = lock.record._replace(acquired=lock.record.renewed)
    lock.tracked.record = lock.record
    return lock


@pytest.mark.parametrize(
    ("spec", "manager", "quiet"), [(INIT, "acme", True), ({}, "migrate", True), ({}, "acme", False)]
)
def test_a_lock_that_was_taken_for_one_step_of_the_start_is_no_finding(world, spec, manager, quiet):
    operator = FakeOperator(world, **spec)
    world.lock("ops/leader", holder=operator.pod_name, manager="acme")
    left_at_once(world, operator, manager)
    assert chain(world) == ({} if quiet else {"lease_expired": []})
    assert world.report()["notes"] == []


def test_a_lock_that_was_last_written_while_an_init_container_ran_is_no_finding(world):
    operator = FakeOperator(world, **INIT)
    ran = {"reason": "Completed", "startedAt": operator.ago(710), "finishedAt": operator.ago(590)}
    operator.has(operator.pod(initContainerStatuses=[{"name": "migrate", "state": {"terminated": ran}}]))
    world.lock("ops/migration", holder=operator.pod_name, age=600)
    assert chain(world) == {}


def test_a_sidecars_lock_that_is_no_longer_renewed_is_reported(world):
    operator = FakeOperator(world, **INIT)
    world.lock("ops/provisioner", holder=operator.pod_name, manager="provisioner")
    world.lock("ops/attacher", holder=operator.pod_name, manager="attacher", age=600)
    assert chain(world) == {"lease_expired": []}


@pytest.mark.parametrize("holder", ["acme-5d8b4d56d9-4nhww", OLD_POD])
def test_a_controller_with_no_leader_is_reported_for_as_long_as_it_is_there(world, holder):
    operator = FakeOperator(world)
    lock = world.lock("ops/leader", holder=holder, age=30 * DAY)
    assert chain(world) == {"lease_expired": []}
    operator.scale(0)
    assert (chain(world), lock.state) == ({}, "abandoned")


@pytest.mark.parametrize(("created_ago", "expected"), [(590, {}), (100 * DAY, {"lease_expired": []})])
def test_a_lock_that_an_upgrade_renamed_is_abandoned_at_once(world, clock, created_ago, expected):
    operator = FakeOperator(world)
    operator.has(operator.pod(age=610))
    world.lock("ops/before", holder=OLD_POD, age=600)
    world.lock("ops/after", holder=operator.pod_name).write(created=clock.now() - created_ago)
    assert chain(world) == expected


def test_a_controller_that_works_without_electing_has_abandoned_its_lock(world, clock):
    FakeOperator(world)
    world.lock("ops/leader", holder=OLD_POD, age=2 * DAY)
    world.cache_of("widgets.acme.io")
    writes = signal_of(world).status_writes[ResourceType("acme.io", "widgets")] = StatusWrites()
    writes.observe(("shop", "w"), clock.now(), "manager", None)
    assert chain(world) == {}


def test_ignoring_a_workload_covers_its_lock_and_not_its_neighbours(world):
    ignored, other = FakeOperator(world), FakeOperator(world, "ops/other")
    for operator in (ignored, other):
        world.lock(f"ops/{operator.name}", holder=operator.pod_name, age=600)
    ignored.controller.record = ignored.controller.record._replace(ignored=True)
    ignored.crash_loop()
    assert [found["object"]["name"] for found in world.report()["findings"]] == ["other"]


@pytest.mark.parametrize(("uid", "restarts"), [("new", 0), ("acme-0", 1)])
def test_a_stateful_sets_rollout_is_no_restart_of_its_leader(world, uid, restarts):
    operator = FakeOperator(world, kind="StatefulSet")
    lock = world.lock("ops/leader", holder="acme-0_1")
    signal_of(world).rejoin()
    pod = operator.pod()
    operator.has(pod | {"metadata": pod["metadata"] | {"uid": uid}})
    lock.acquire("acme-0_2")
    assert (lock.tracked.holder_changes["restart"], sum(lock.tracked.holder_changes.values())) == (restarts, 1)


def test_a_lock_under_a_nodes_name_is_its_daemon_sets(world):
    agent = FakeOperator(world, "ops/agent", kind="DaemonSet", account="shared")
    installer = FakeOperator(world, "ops/installer", account="shared")
    world.lock("ops/rotation", holder="node-1")
    assert (agent.locks, installer.locks) == (["rotation"], [])


def test_one_unknown_lock_or_overflowing_type_mutes_no_other_alert(world, clock):
    world.lock("ops/dead", age=600)
    unknown = world.lock("ops/unknown")
    clock.advance(60)
    world.terminating("widgets.acme.io", "shop", "w", "x.example/y")
    world.cache_of("pods").overflowed = True
    assert unknown.state == "unknown"
    assert world.scrape().active("alert_since_timestamp_seconds", "alert") == {
        "LeaseExpired",
        "FinalizerStuck",
    }
