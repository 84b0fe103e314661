"""What real nodes do to controllers, each beside the healthy case that looks most like it."""

import pytest

from kube_vitals.model.lifelong_locks import LifelongLock, OwnedMeta
from kube_vitals.model.resources import CONFIG_MAPS, PODS
from kube_vitals.subjects.controllers.nodes import LostNode
from kube_vitals.subjects.controllers.pod_events import Hindrance, Sighting, killed_by_probe
from kube_vitals.subjects.controllers.pods import Run
from kube_vitals.subjects.controllers.watch.past import Past
from tests.operators import DAY, LEASES, WIDGETS, FakeOperator, grant, read_once, signal_of
from tests.subjects.controllers.test_joins import behind_a_webhook, chain
from tests.subjects.webhooks.test_webhooks import NAME
from tests.world import World, decoded

OOM = {"reason": "OOMKilled", "exitCode": 137}
LOST = {"message": "leader election lost"}
BACKING_OFF = "CrashLoopBackOff"
SUCCESSOR = "acme-5d8b4d56d9-bbbbb"


@pytest.fixture
def operator(world):
    return FakeOperator(world)


def incidents(world):
    """Each incident's name, root and start."""
    signal_of(world).rejoin()
    report = world.report()
    roots = {found["incident"]: found for found in reversed(report["findings"])}
    return [(one["name"], roots[one["name"]]["kind"], one["since"]) for one in report["incidents"]]


def root(world):
    return world.report()["findings"][0]


def lose(world, operator, *others, silent=True, deleted=False):
    """The node stopped a minute ago, and was marked ten seconds ago."""
    pod = operator.pod()
    pod["status"]["conditions"] = [
        {"type": "Ready", "status": "False", "lastTransitionTime": operator.ago(10)},
        {"type": "ContainersReady", "status": "True"},
    ]
    pod["metadata"] |= {"deletionTimestamp": operator.ago(-30)} if deleted else {}
    on_it = frozenset({(operator.namespace, operator.pod_name), ("shop", "web")})
    signal_of(world).lost_nodes = {"node-1": LostNode("node-1", world.clock.now() - 10, silent, "gone", on_it)}
    return operator.has(pod, *others)


def pending(operator, message, reason="Unschedulable", name=SUCCESSOR, age=0):
    condition = {"type": "PodScheduled", "status": "False", "reason": reason, "message": message}
    pod = operator.pod(name, age=age, phase="Pending", conditions=[condition], containerStatuses=[])
    return pod | {"spec": pod["spec"] | {"nodeName": ""}}


def elsewhere(pod):
    return pod | {"spec": pod["spec"] | {"nodeName": "node-2"}}


@pytest.mark.parametrize("silent", [True, False])
def test_a_lost_node_is_the_root_and_its_effects_alert(world, silent):
    operator = FakeOperator(world, kind="StatefulSet")
    world.lock("ops/x", holder=operator.pod_name, age=60)
    lose(world, operator, silent=silent)
    assert chain(world) == {
        "node_lost": [],
        "controller_not_running": ["node_lost"],
        "lease_expired": ["controller_not_running"],
    }
    alerts = world.scrape().series("alert_text", alert="ControllerDown")
    assert [labels["title"].startswith("Node node-1 ") for labels, _ in alerts] == [True]


def test_a_lost_node_stays_the_root_once_its_pods_are_in_deletion(world, clock):
    operator = behind_a_webhook(world, ready=False)
    lose(world, operator)
    before = incidents(world)
    lose(world, operator, pending(operator, "0/2 nodes are available"), deleted=True)
    clock.advance(900)
    world.terminating(str(PODS), "hooks", operator.pod_name, age=870)
    world.terminating(str(PODS), "shop", "web", age=870)
    assert incidents(world) == before == [("nodes/node-1", "node_lost", before[0][2])]


def test_a_lost_node_explains_nothing_once_another_pod_has_worked(world, clock, operator):
    lose(world, operator, elsewhere(operator.pod(SUCCESSOR, age=0)), deleted=True)
    assert not incidents(world)
    clock.advance(DAY)
    operator.has(operator.pod(SUCCESSOR))
    unready = elsewhere(operator.pod(SUCCESSOR, age=DAY, ready=False, running_for=400))
    assert lose(world, operator, unready, deleted=True).verdict.health.reason == "not_ready"


def test_a_node_that_waits_for_its_network_is_not_the_cause_of_the_plug_ins_trouble(world, operator):
    signal_of(world).lost_nodes = {"node-1": LostNode("node-1", world.clock.now() - 900, False, "no network")}
    operator.has(operator.pod(ready=False, age=900))
    assert chain(world) == {"controller_not_running": []}


@pytest.mark.parametrize("node_is_lost", [True, False])
def test_a_lock_for_life_is_dead_only_if_its_unready_pod_is_on_a_lost_node(world, operator, node_is_lost):
    owner = {"kind": "Pod", "name": operator.pod_name, "uid": operator.pod_name}
    lock = LifelongLock.of(decoded({"name": "acme-lock", "ownerReferences": [owner]}, OwnedMeta))
    world.leases.feeds[CONFIG_MAPS, ""].cache.items["ops", "acme-lock"] = lock
    lose(world, operator, elsewhere(operator.pod(SUCCESSOR)))
    if not node_is_lost:
        signal_of(world).lost_nodes = {}
    assert chain(world) == ({"node_lost": [], "lock_held_by_dead_pod": ["node_lost"]} if node_is_lost else {})
    advice = [found["advice"] for found in world.report()["findings"][1:]]
    assert [one.startswith("Once you know that its node is off") for one in advice] == [True] * node_is_lost


def events(*entries):
    return [Sighting("p", "", reason, first, last, times, message) for reason, first, last, times, message in entries]


KILLS = ("Killing", 0, 400, 6, "Container manager failed liveness probe, will be restarted")
FAILED_PROBES = ("Unhealthy", 0, 1500, 40, "Liveness probe failed: EOF")


@pytest.mark.parametrize(
    ("exit_code", "seen", "before", "probed"),
    [
        (137, [KILLS], None, True),
        (0, [FAILED_PROBES], None, True),
        (1, [KILLS, FAILED_PROBES], None, True),
        # Every Event has expired.
        (1, [], (1, 41), True),
        (1, [], (1, 400), False),
        (1, [KILLS, FAILED_PROBES], (143, 40), False),
        (137, [("Killing", 0, 0, 1, KILLS[-1])], None, False),
        (137, [("Unhealthy", 0, 1500, 40, "Readiness probe failed: EOF")], None, False),
        (1, [FAILED_PROBES], None, False),
    ],
)
def test_a_probes_kills_are_known_after_its_events_run_out(exit_code, seen, before, probed):
    run = Run("p", "manager", 11, 1760, 1800, "error", exit_code)
    earlier = before and run._replace(exit_code=before[0], started=1400, ended=1400 + before[1], probed=True)
    assert killed_by_probe(run, earlier, 0, events(*seen)) is probed


def evicted(operator, number, created, ended):
    pod = operator.pod(f"acme-{number}", age=created, phase="Failed", reason="Evicted", ready=False, running_for=ended)
    pod["status"]["message"] = 'Usage of EmptyDir volume "cache" exceeds the limit "1Gi". '
    return pod


def test_evictions_one_after_the_other_are_a_loop_until_a_pod_outlives_them(world, clock, operator):
    operator.has(*(evicted(operator, n, 120 * n + 30, 120 * n - 90) for n in (1, 2, 3)), operator.pod(age=30))
    assert root(world)["summary"].endswith("keeps being evicted, because an emptyDir volume outgrows its size limit")
    clock.advance(100)
    assert operator.read_again().state == "crashing"
    clock.advance(100)
    assert operator.read_again().state == "running"


@pytest.mark.parametrize("ends", [(30, 30, 31), (30, DAY, 2 * DAY)], ids=["all at once", "days apart"])
def test_other_evictions_are_no_loop(operator, ends):
    operator.scale(3)
    gone = [evicted(operator, number, ended + DAY, ended) for number, ended in enumerate(ends)]
    assert operator.has(*gone, operator.pod(age=30)).state == "running"


@pytest.mark.parametrize(
    ("pod", "ends", "looping"),
    [
        ("acme-0", (35, 155, 275), True),
        ("acme-0", (35, 155), False),
        ("acme-0", (35, DAY, 2 * DAY), False),
        ("acme-cache-0", (35, 155, 275), False),
    ],
    ids=["a loop", "only twice", "days apart", "a neighbour's"],
)
def test_evictions_are_known_from_events_where_the_pods_are_deleted(world, pod, ends, looping):
    operator = FakeOperator(world, kind="StatefulSet")
    operator.has(operator.pod(age=30))
    eviction = {"reason": "Evicted", "message": "The node was low on resource: memory."}
    about = [
        {"metadata": {"name": f"e-{ended}"}, "involvedObject": {"name": pod, "uid": str(ended)}}
        | {"lastTimestamp": operator.ago(ended)}
        for ended in ends
    ]
    read_once(world, Past, events=[eviction | one for one in about])
    summary = "StatefulSet ops/acme keeps being evicted, because its node runs low on memory"
    assert [found["summary"] for found in world.report()["findings"]] == [summary] * looping


def limit(quantity):
    return {"resources": {"limits": {"memory": quantity}}}


@pytest.mark.parametrize(
    ("of_pod", "asked", "in_force", "evidence"),
    [
        (limit("1Gi"), {}, {}, "its pod's memory limit is 1.0 GiB"),
        (limit("1Gi"), limit("64Mi"), {}, "its memory limit is 64 MiB"),
        ({}, limit("512Mi"), limit("64Mi"), "its memory limit is 64 MiB"),
    ],
)
def test_the_limit_in_force_is_named(world, of_pod, asked, in_force, evidence):
    operator = FakeOperator(world, containers=[{"name": "manager", **asked}], **of_pod)
    pod = operator.pod(waiting=BACKING_OFF, restarts=6, last=(30, 5, OOM))
    pod["status"]["containerStatuses"][0] |= in_force
    operator.has(pod)
    assert evidence in root(world)["evidence"]
    assert ("still pending" in root(world)["advice"]) is bool(in_force)


def test_a_start_error_is_named_and_sends_nobody_to_an_empty_log(world, operator):
    operator.crash_loop(reason="StartError", exitCode=128, startedAt="1970-01-01T00:00:00Z", message="no such file")
    found = root(world)
    assert "StartError" in found["summary"]
    assert (found["evidence"][-1], found["next_step"].split()[1]) == ("no such file", "describe")


def test_a_failed_mount_counts_only_until_the_kubelet_gets_further():
    missing = ("FailedMount", 0, 60, 5, 'secret "cert" not found')
    timed_out = ("FailedMount", 120, 120, 1, "Unable to attach or mount volumes: timed out waiting for the condition")
    assert Hindrance.among(events(missing, timed_out)) == ("volume", missing[-1])
    assert Hindrance.among(events(missing, ("Pulling", 70, 70, 1, ""))) is None


@pytest.mark.parametrize(
    ("policy", "init", "summary"),
    [
        ("Always", {"waiting": BACKING_OFF, "last": (3, 5, {"exitCode": 0, "reason": "Completed"})}, "with code 0"),
        ("", {"waiting": BACKING_OFF, "last": (3, 5)}, "an init container, setup, that keeps crashing"),
        # After a reboot.
        ("", {"running_for": 2, "last": (3, 30, {"exitCode": 0, "reason": "Completed"})}, None),
        ("", {"running_for": 2, "last": (3, 9 * DAY)}, None),
    ],
)
def test_a_sidecar_must_keep_running_and_an_init_container_may_run_again(world, policy, init, summary):
    operator = FakeOperator(world, initContainers=[{"name": "setup", "restartPolicy": policy}])
    (status,) = operator.pod(restarts=4, **init)["status"]["containerStatuses"]
    rebooted = {"waiting": "PodInitializing", "restarts": 4, "last": (200, 20, {"reason": "Unknown", "exitCode": 255})}
    operator.has(operator.pod(initContainerStatuses=[status | {"name": "setup"}], **rebooted))
    assert [found["summary"].endswith(summary) for found in world.report()["findings"]] == [True] * bool(summary)


def test_memory_kills_keep_their_kind_when_the_runtime_calls_them_errors(clock, operator):
    for restarts, end in enumerate([OOM, *[{"exitCode": 137}] * 4, OOM], 5):
        clock.advance(300)
        assert (
            operator.has(operator.pod(waiting=BACKING_OFF, restarts=restarts, last=(30, 0, end))).state == "oom_killed"
        )


@pytest.mark.parametrize(("objects", "reason"), [(1, "memory"), (50_000, "suspect")])
def test_a_type_is_a_suspect_only_if_its_size_could_matter(world, objects, reason):
    operator = FakeOperator(world, containers=[{"name": "manager", **limit("256Mi")}])
    world.cache_of("widgets.acme.io").objects = objects
    assert operator.crash_loop(**OOM).verdict.health.reason == reason


@pytest.mark.parametrize("apart", [60, 240, 600])
def test_two_outages_of_the_api_server_make_no_loop(world, clock, operator, apart):
    world.lock("ops/x", holder=f"{operator.pod_name}_1", duration=DAY)
    operator.has(operator.pod(restarts=5, last=(30, 9 * DAY)))
    operator.has(operator.pod(restarts=6, last=(9 * DAY, 0, LOST)))
    clock.advance(apart)
    operator.has(operator.pod(restarts=7, last=(apart - 10, 10, LOST), running_for=0))
    assert not incidents(world)
    clock.advance(apart)
    assert operator.has(operator.pod(restarts=8, last=(apart, 0, LOST))).state == "crashing"


@pytest.mark.parametrize(
    ("apart", "pause", "state"), [(240, 10, "running"), (600, 0, "running"), (240, 300, "crashing")]
)
def test_one_look_tells_two_outages_from_a_loop_by_the_kubelets_pause(world, operator, apart, pause, state):
    world.lock("ops/x", holder=f"{operator.pod_name}_1")
    assert operator.has(operator.pod(restarts=7, last=(apart, pause + 20, LOST), running_for=20)).state == state


@pytest.mark.parametrize(
    ("wanted", "ready", "looping", "state"),
    [
        (2000, 10, 10, "oom_killed"),
        (2000, 1985, 15, "running"),
        (2000, 1998, 2, "running"),
        (6, 3, 3, "oom_killed"),
        (6, 5, 1, "running"),
    ],
)
def test_a_node_agent_has_no_standby(world, wanted, ready, looping, state):
    agent = FakeOperator(world, kind="DaemonSet")
    agent.scale(wanted, numberReady=ready)
    killed = [agent.pod(f"bad-{n}", waiting=BACKING_OFF, restarts=9, last=(30, 5, OOM)) for n in range(looping)]
    assert agent.has(*killed, *(agent.pod(f"good-{n}") for n in range(min(wanted, 20) - looping))).state == state
    assert state == "running" or root(world)["evidence"][0].startswith(f"{wanted - ready:,} of its {wanted:,} pods")


@pytest.mark.parametrize(
    ("wanted", "unready", "waiting", "age", "state"),
    [
        (20, 2, "ImagePullBackOff", 300, "not_running"),
        (2000, 200, "ImagePullBackOff", 300, "not_running"),
        (2000, 199, "ImagePullBackOff", 300, "running"),
        # One bad node, a registry's hiccup, and a rollout.
        (5, 1, "ImagePullBackOff", 300, "running"),
        (20, 2, "ImagePullBackOff", 30, "running"),
        (2000, 500, "ContainerCreating", 300, "running"),
    ],
)
def test_a_node_agent_is_down_once_a_tenth_of_its_pods_cannot_start(world, wanted, unready, waiting, age, state):
    agent = FakeOperator(world, kind="DaemonSet")
    agent.scale(wanted, numberReady=wanted - unready)
    stuck = [agent.pod(f"bad-{n}", waiting=waiting, age=age) for n in range(min(unready, 20))]
    assert agent.has(*stuck, *(agent.pod(f"good-{n}") for n in range(min(wanted, 20) - len(stuck)))).state == state
    summary = "DaemonSet ops/acme is not running: its image cannot be pulled"
    assert [found["summary"] for found in world.report()["findings"]] == [summary] * (state != "running")


def test_agents_that_are_ready_between_their_kills_count_too(world):
    agent = FakeOperator(world, kind="DaemonSet")
    agent.scale(2000, numberReady=1900)
    assert agent.has(*(agent.pod(f"a-{n}", restarts=9, last=(100, 5, OOM)) for n in range(20))).state == "oom_killed"


def test_a_drain_does_not_end_a_loop_but_a_pod_that_outlives_it_does(world, clock, operator):
    world.lock("ops/x", holder=operator.pod_name, age=100)
    operator.crash_loop(**OOM)
    before = incidents(world)
    steps = [{"waiting": "ContainerCreating"}, {}, {"restarts": 1, "last": (30, 1, OOM)}]
    for pods in [[], *([step] for step in steps)]:
        clock.advance(20)
        operator.has(*(operator.pod(SUCCESSOR, age=clock.elapsed - 40, **step) for step in pods))
        assert incidents(world) == before
    clock.advance(70)
    assert operator.read_again().state == "running"


def test_a_pod_from_a_new_template_does_not_inherit_the_loop(operator):
    mended = operator.pod(SUCCESSOR, age=1)
    mended["metadata"]["labels"] = {"pod-template-hash": "new"}
    assert operator.crash_loop(**OOM).has(mended).state == "running"


@pytest.mark.parametrize(
    "successor", [{"waiting": "ContainerCreating"}, {}, {"restarts": 1, "last": (200, 5, OOM), "age": 210}], ids=str
)
def test_an_exporter_that_the_drain_moved_too_finds_the_same_incident(world, operator, successor):
    world.lock("ops/x", holder=operator.pod_name, age=900)
    world.terminating("widgets.acme.io", "shop", "w", "acme.io/cleanup", age=800)
    operator.controller.pods = None
    operator.has(operator.pod(SUCCESSOR, **{"age": 20} | successor))
    assert [name for name, *_ in incidents(world)] == ["deployments/ops/acme"]


def test_a_loop_is_known_from_a_pod_that_is_still_being_deleted(operator):
    leaving = operator.pod(waiting=BACKING_OFF, restarts=6, last=(30, 60, OOM))
    leaving["metadata"]["deletionTimestamp"] = operator.ago(-20)
    operator.controller.pods = None
    assert operator.has(leaving, operator.pod(SUCCESSOR, age=10)).state == "oom_killed"


@pytest.mark.parametrize(
    ("age", "pod", "reported"),
    [
        (20, {"age": 20, "waiting": "ContainerCreating"}, False),
        (20, {"age": 20, "waiting": "ImagePullBackOff"}, True),
        (200, {"age": 20, "waiting": "ContainerCreating"}, True),
        (400, {"age": 400, "ready": False}, True),
    ],
)
def test_only_a_fresh_install_that_is_on_its_way_up_is_a_note(world, clock, age, pod, reported):
    hook = behind_a_webhook(world, ready=False)
    configurations = world.webhook_signal.admission["validating"].items
    for key, webhooks in configurations.items():
        configurations[key] = tuple(webhook._replace(created=clock.now() - age) for webhook in webhooks)
    hook.controller.record, hook.controller.pods = hook.controller.record._replace(created=clock.now() - age), None
    hook.has(hook.pod(**pod))
    report = world.report()
    assert (bool(report["findings"]), any("just installed" in note for note in report["notes"])) == (
        reported,
        not reported,
    )


def test_a_controller_that_lost_its_rights_is_followed_for_as_long_as_it_fails(world, clock, operator):
    grant(world, "ops", "acme")
    operator.crash_loop()
    clock.advance(2 * DAY)
    assert operator.crash_loop().state == "crashing"


def test_a_healthy_restart_is_not_blamed_for_what_was_stuck_before(world, operator):
    world.terminating("widgets.acme.io", "shop", "w", "acme.io/cleanup", age=800)
    operator.controller.pods = None
    operator.has(operator.pod(SUCCESSOR, age=20, waiting="ContainerCreating"))
    assert chain(world) == {"finalizer_stuck": []}


def test_lost_elections_keep_one_root_and_one_start(world, clock, operator):
    lock, seen = world.lock("ops/x", holder=f"{operator.pod_name}_0"), set()
    operator.has(operator.pod(restarts=4, last=(30, 23 * DAY)))
    began = operator.ago(0)
    for restarts, lasted in enumerate([23 * DAY, *[45] * 6], 4):
        operator.has(operator.pod(ready=False, waiting="-", restarts=restarts, last=(lasted, 0, LOST)))
        clock.advance(40)
        seen.update(incidents(world))
        operator.has(operator.pod(restarts=restarts + 1, last=(lasted, 40, LOST), running_for=0))
        lock.acquire(f"{operator.pod_name}_{restarts}")
        lock.renew(22)
        seen.update(incidents(world))
    assert seen == {("deployments/ops/acme", "controller_crashing", began)}


def test_a_restarted_exporter_dates_a_loop_as_the_last_one_did(clock):
    starts = set()
    for restarts in (6, 7, 20):
        world = World(clock)
        operator = FakeOperator(world)
        operator.has(operator.pod(age=900 + clock.elapsed, waiting=BACKING_OFF, restarts=restarts, last=(45, 5)))
        starts.update(incidents(world))
        clock.advance(345)
    assert len(starts) == 1


BLOCKED = f'running Bind plugin "DefaultBinder": failed calling webhook "{NAME}": no endpoints'


def test_a_webhook_that_blocks_its_own_scheduling_is_a_deadlock_with_victims(world, clock):
    hook, victim = behind_a_webhook(world, ready=False), FakeOperator(world, rules=[WIDGETS, LEASES])
    for one in (hook, victim):
        one.has(pending(one, BLOCKED, "SchedulerError"))
    clock.advance(200)
    assert [name for name, *_ in incidents(world)] == ["deployments/hooks/acme"]
    assert "will not heal by itself" in root(world)["summary"]
    assert "failurePolicy to Ignore" in root(world)["advice"]
    assert victim.verdict.health.deadlock is None


def test_a_refusal_is_no_deadlock_while_a_pod_is_on_its_way_up(world):
    hook = behind_a_webhook(world, ready=False)
    hook.scale(2, conditions=[{"type": "ReplicaFailure", "status": "True", "message": BLOCKED}])
    assert hook.has(hook.pod(age=5, waiting="ContainerCreating")).state == "starting"


@pytest.mark.parametrize("own", [True, False])
def test_a_crash_on_a_webhook_is_a_deadlock_only_if_it_serves_that_webhook(world, own):
    hook = behind_a_webhook(world, ready=False)
    crashing = hook if own else FakeOperator(world)
    crashing.crash_loop(message=f'cannot save its certificate: failed calling webhook \\"{NAME}\\": no endpoints')
    assert len(incidents(world)) == 1
    assert root(world)["kind"] == ("controller_crashing" if own else "webhook_unavailable")
    assert ("likely in a deadlock" in root(world)["summary"]) is own


def test_one_crash_after_a_rollout_is_not_blamed_for_what_was_stuck_before(world, clock, operator):
    world.terminating("widgets.acme.io", "shop", "w", "acme.io/cleanup", age=800)
    operator.has(operator.pod(SUCCESSOR, age=0))
    clock.advance(30)
    operator.has(operator.pod(SUCCESSOR, age=30, restarts=1, last=(25, 5)))
    assert chain(world) == {"finalizer_stuck": []}


def test_a_young_pod_that_restarts_once_may_wait_out_its_own_lock(world, operator):
    world.lock("ops/x", holder=f"{operator.pod_name}_1", age=20)
    operator.has(operator.pod(age=300, restarts=1, last=(290, 10, LOST)))
    assert not incidents(world)
