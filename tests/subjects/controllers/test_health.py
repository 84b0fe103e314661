import pytest
from hypothesis import given, strategies

from kube_vitals.model.dated import Writes
from kube_vitals.model.resources import PODS, ResourceType
from kube_vitals.subjects.controllers.known_failures import recognise
from kube_vitals.subjects.controllers.pods import memory_bytes
from kube_vitals.subjects.controllers.progress import StatusWrites, Waiting, status_of
from lab.incidents.controllers import forbidden_then_timed_out
from tests.operators import DAY, FakeOperator, signal_of

OOM = {"reason": "OOMKilled", "exitCode": 137}
BACKING_OFF = "CrashLoopBackOff"


@pytest.fixture
def operator(world):
    return FakeOperator(world)


@pytest.mark.parametrize(
    ("pod", "state"),
    [
        ({"waiting": BACKING_OFF, "restarts": 52, "last": (34, 60, OOM)}, "oom_killed"),
        ({"waiting": BACKING_OFF, "restarts": 52, "last": (34, 60, {"exitCode": 137})}, "crashing"),
        ({"waiting": BACKING_OFF, "restarts": 5, "last": (2, 9, {"exitCode": 0, "reason": "Completed"})}, "crashing"),
        ({"restarts": 52, "last": (300, 400), "running_for": 290}, "crashing"),
        ({"restarts": 9, "last": (2400, 1000, OOM), "age": 23000}, "oom_killed"),
        # Recovered, long ago or just now.
        ({"restarts": 52, "last": (34, 30 * DAY, OOM)}, "running"),
        ({"restarts": 6, "last": (2, 30)}, "running"),
        # One restart, though the count is high.
        ({"restarts": 52, "last": (7 * DAY, 3, OOM)}, "running"),
        ({"restarts": 52, "last": (2400, 3, OOM)}, "running"),
        ({"restarts": 1, "last": (3, 3), "age": 10}, "running"),
        ({"restarts": 0, "waiting": BACKING_OFF, "last": (3, 3), "age": 10}, "starting"),
        # Its node was rebooted twice.
        ({"restarts": 9, "last": (200, 20, {"reason": "Unknown", "exitCode": 255})}, "running"),
        ({"waiting": "ContainerCreating", "age": 100}, "starting"),
        ({"waiting": "ImagePullBackOff", "age": 30}, "starting"),
        ({"waiting": "ImagePullBackOff", "age": 200}, "not_running"),
        ({"ready": False, "age": 400}, "not_running"),
    ],
)
def test_one_look_at_a_pod_gives_its_state(operator, pod, state):
    assert operator.has(operator.pod(**pod)).state == state


def test_a_crash_loop_does_not_blink_and_ends_soon_after_recovery(world, clock, operator):
    seen = set()
    for restarts in range(2, 6):
        operator.has(operator.pod(waiting=BACKING_OFF, restarts=restarts, last=(30, 0, OOM), age=600 + clock.elapsed))
        seen |= {(found["kind"], found["id"], found["since"]) for found in world.report()["findings"]}
        clock.advance(40)
        operator.has(operator.pod(restarts=restarts + 1, last=(30, 40, OOM), running_for=0, age=600 + clock.elapsed))
        for _ in range(3):
            clock.advance(10)
            assert operator.state == "oom_killed"
    assert len(seen) == 1
    clock.advance(40)
    assert operator.state == "oom_killed", "a silent watch shows no recovery"
    operator.read_again()
    assert not world.report()["findings"]
    assert world.scrape().value("controller_restarts_total", reason="oom_killed") == 6


def test_deleting_the_pod_does_not_start_the_count_again(clock, operator):
    for restarts in range(3):
        clock.advance(60)
        operator.has(operator.pod(waiting=BACKING_OFF, restarts=restarts, last=(30, 0)))
    clock.advance(60)
    assert operator.has(operator.pod("acme-5d8b4d56d9-bbbbb", restarts=1, last=(30, 1), age=32)).state == "crashing"


def test_a_crashing_standby_is_a_note_but_a_crashing_leader_is_a_finding(world, operator):
    standby = "acme-5d8b4d56d9-bbbbb"
    operator.scale(2)
    lock = world.lock("ops/leader", holder=f"{operator.pod_name}_1")
    operator.has(operator.pod(), operator.pod(standby, waiting=BACKING_OFF, restarts=9, last=(3, 3)))
    assert not world.report()["findings"]
    assert standby in world.report()["notes"][0]
    lock.acquire(f"{standby}_1")
    assert operator.state == "crashing"


def test_a_drain_is_no_finding_unless_the_new_pod_finds_no_node(world, clock, operator):
    unschedulable = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": "0/3 nodes"}
    operator.has()
    clock.advance(5)
    operator.has(operator.pod("new", age=0, waiting="-", phase="Pending", conditions=[unschedulable]))
    clock.advance(100)
    assert not world.report()["findings"]
    clock.advance(30)
    (found,) = world.report()["findings"]
    assert found["summary"] == "Deployment ops/acme is not running: no node can take its pod"
    assert "pod new: 0/3 nodes" in found["evidence"]


def test_a_quota_is_named(clock, operator):
    refusal = {"type": "ReplicaFailure", "status": "True", "message": 'pods "x" is forbidden: exceeded quota: small'}
    operator.scale(1, conditions=[refusal])
    operator.has()
    clock.advance(130)
    assert operator.verdict.health[:2] == ("not_running", "quota")


def test_unseen_pods_are_never_running_and_a_failure_stays_as_last_seen(world, clock, operator):
    healthy = FakeOperator(world, "ops/healthy")
    operator.crash_loop()
    sync = world.cache_of(str(PODS)).sync
    sync.synced, sync.unsynced_since = False, clock.now()
    assert operator.state == "crashing"
    clock.advance(61)
    assert (operator.state, healthy.state) == ("crashing", "unknown")
    assert "last seen 1m1s ago" in world.report()["findings"][0]["evidence"][-1]
    clock.advance(3600)
    assert operator.state == "unknown"


def test_a_probes_kill_is_told_from_a_crash(world, operator):
    operator.crash_loop(exitCode=143, message="failed to wait for cache at index 5 to sync")
    assert operator.verdict.health.reason == "cache_timeout"
    operator.controller.explain_run(operator.controller.runs[-1], None, probed=True)
    assert world.report()["findings"][0]["summary"].endswith("is killed by its probe")


@pytest.mark.parametrize(
    ("last_written", "namespace", "passed_over", "state"),
    [
        (DAY, "shop", 0, "stalled"),
        # It has answered another object since.
        (500, "shop", 0, "running"),
        (DAY, "elsewhere", 0, "running"),
        # Most objects of this type never get a status.
        (DAY, "shop", 3, "running"),
    ],
)
def test_a_stall_needs_reason_to_expect_an_answer(world, clock, operator, last_written, namespace, passed_over, state):
    world.cache_of("widgets.acme.io")
    writes = signal_of(world).status_writes[ResourceType("acme.io", "widgets")] = StatusWrites()
    writes.observe(("shop", "old"), clock.now() - last_written, "manager", None)
    for number in range(passed_over):
        writes.observe(("shop", f"plain-{number}"), 0, "", Waiting(clock.now() - 9 * DAY, changed=False))
    writes.observe((namespace, "new"), 0, "", Waiting(clock.now() - 600, changed=False))
    assert operator.state == "running"
    writes.note_read((namespace, "new"), waits=True)
    assert operator.state == state
    assert operator.has(operator.pod(age=20)).state == "running", "a new pod gets time for its backlog"


@pytest.mark.parametrize(
    ("output", "reason", "type_"),
    [
        (forbidden_then_timed_out("x"), "forbidden", "clusterroles.rbac.authorization.k8s.io"),
        (r'{"error":"User \"x\" cannot list resource \"secrets\" in API group \"\" at the"}', "forbidden", "secrets"),
        ('no matches for kind "Policy" in version "acme.io/v1"', "missing_type", "policies.acme.io"),
        (
            "the server could not find the requested resource (get gateways.istio.io)",
            "missing_type",
            "gateways.istio.io",
        ),
        ("timed out waiting for cache to be synced for Kind *v1.Pod", "cache_timeout", None),
        ('cannot create resource "events" in API group ""\nleader election lost', "lost_leadership", None),
        ("Failed to renew lease ops/x: context deadline exceeded", "lost_leadership", None),
        ('cannot create resource "events" in API group ""\npanic: nil map', "panic", None),
        ('cannot list resource "pods" in API group ""\npanic: nil map', "panic", None),
        (
            "\t/src/queue.go:88 +0x1a5\ncreated by x in goroutine 1\n\t/src/queue.go:70 +0x9e\n",
            "panic",
            None,
        ),
        ("ERROR Reconciler error\nmain.run\n\t/src/controller.go:329\n", None, None),
        ("\t/src/queue.go:88 +0x1a5\n" + "INFO recovered, and carrying on\n" * 9, None, None),
        ('ERROR error received after stop sequence was engaged {"error": "leader election lost"}', None, None),
        ('cannot list resource "pods" in API group ""\npanic: failed to wait for caches to sync', "forbidden", "pods"),
        ('cannot list resource "--kubeconfig=x" in API group ""', None, None),
    ],
)
def test_known_failures(output, reason, type_):
    found = recognise(output)
    assert (found and found.reason, found and found.type and str(found.type)) == (reason, type_)


@given(strategies.text(), strategies.text())
def test_only_valid_names_leave_a_termination_message(resource, group):
    found = recognise(f'cannot list resource "{resource}" in API group "{group}"')
    assert found is None or set(str(found.type)) <= set("abcdefghijklmnopqrstuvwxyz0123456789.-")


@pytest.mark.parametrize(
    ("quantity", "size"),
    [("400Mi", 400 * 2**20), ("1G", 10**9), ("1.5Gi", 3 * 2**29), ("12e6", 12 * 10**6), ("1288490188800m", 1288490188)],
)
def test_memory_quantities(quantity, size):
    assert memory_bytes(quantity) == size


SPEC, STATUS = b'{"f:spec":{"f:size":{}}}', b'{"f:status":{"f:observedGeneration":{}}}'
BOTH = b'{"f:spec":{"f:size":{}},"f:status":{"f:phase":{}}}'


@pytest.mark.parametrize(
    ("entries", "written", "waiting"),
    [
        ([("kubectl", 10, SPEC)], 0, Waiting(10, changed=False)),
        ([("kubectl", 10, SPEC), ("manager", 11, STATUS)], 11, None),
        ([("kubectl", 20, SPEC), ("manager", 11, STATUS)], 11, Waiting(20, changed=True)),
        ([("kubectl", 20, SPEC), ("manager", 11, b'{"f:status":{"f:phase":{}}}')], 11, None),
        ([("manager", 11, BOTH)], 11, None),
        ([("kubectl-client-side-apply", 10, BOTH)], 0, Waiting(10, changed=False)),
        ([("script", 10, b'{"f:spec":{"f:template":{"f:status":{"f:phase":{}}}}}')], 0, Waiting(10, changed=False)),
        ([], 0, None),
    ],
)
def test_managed_fields_show_whether_an_object_waits(entries, written, waiting):
    assert status_of(Writes(10, 2, False, entries))[::2] == (written, waiting)


def test_a_second_exit_is_only_a_note(world, operator):
    operator.has(operator.pod(waiting=BACKING_OFF, restarts=1, last=(8, 3, OOM), age=20))
    assert not world.report()["findings"]
    assert world.report()["notes"][0].endswith("its last run ended 3s ago with OOMKilled.")
