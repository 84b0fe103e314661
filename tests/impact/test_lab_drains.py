"""Ask `impact` about nodes, drain or lose them on a real control plane, and compare with what `check` finds."""

import shlex
from concurrent.futures import ThreadPoolExecutor

import pytest

from lab import manifests
from lab.waiting import wait_for
from tests.impact.stage import Operator, Stage, is_ready, lasting, outline

DOWN = "controller_not_running", "deployments"
BLOCKING = "webhook_blocking", "validatingwebhookconfigurations"
DEADLOCK = {BLOCKING, DOWN, ("workload_blocked", "replicasets")}
NODE_LOST = "node_lost", "nodes"
BUDGET = "drain_blocked", "poddisruptionbudgets"
# Each case has a node of its own name. What its loss breaks for good, and what for a while.
DRAINED = {
    "selfish": (DEADLOCK, set()),
    "moved": (DEADLOCK, set()),
    "exempt": (set(), {BLOCKING, DOWN}),
    "paired": (set(), set()),
    "lenient": (set(), {DOWN}),
    "guarded": ({BUDGET}, set()),
    "paced": (set(), set()),
    "pinned": ({DOWN}, set()),
}
LOST = {
    "stateful": ({("controller_not_running", "statefulsets"), NODE_LOST}, set()),
    "lifelong": ({("lock_held_by_dead_pod", "configmaps")}, set()),
    "ordinary": (set(), {DOWN}),
}
CASES = DRAINED | LOST


def budget(name):
    spec = {"minAvailable": 1, "selector": {"matchLabels": {"app": name}}}
    return manifests.manifest("policy/v1", "PodDisruptionBudget", name, name) | {"spec": spec}


@pytest.fixture(scope="module")
def stage(cluster):
    return Stage(cluster)


@pytest.fixture(scope="module")
def operators(stage):
    options = {
        "paired": {"nodes": "paired spare"},
        "paced": {"nodes": "paced paced"},
        "pinned": {"nodeSelector": {"host": "pinned"}},
        "stateful": {"kind": "StatefulSet"},
    }
    made = {}
    for name in CASES:
        stage.add_node(name, pool="drained" if name in DRAINED else "lost")
        operator = made[name] = Operator(stage, name, finalizer=False, **{"nodes": name} | options.get(name, {}))
        if name in DRAINED and name != "pinned":
            covered = manifests.in_namespace(operator.users if name == "exempt" else name)
            policy = "Ignore" if name == "lenient" else "Fail"
            operator.with_webhook(manifests.rule("pods"), namespaceSelector=covered, failurePolicy=policy)
        operator.install()
    for operator in made.values():
        operator.start()
    for name in ("guarded", "paced"):
        stage.api.create(budget(name))
        wait_for(lambda name=name: stage.api.get(budget(name))["status"]["currentHealthy"], "the budget's status")
    [leader] = stage.pods("lifelong")
    owner = {"apiVersion": "v1", "kind": "Pod", **{key: leader["metadata"][key] for key in ("name", "uid")}}
    stage.api.create(manifests.config_map("lifelong-lock", "lifelong", ownerReferences=[owner]))
    return made


@pytest.fixture(scope="module")
def answers(stage, operators):
    return {name: stage.ask(f"node/{name}", *["--lost"] * (name in LOST)) for name in CASES}


@pytest.mark.parametrize("case", CASES)
def test_it_foretells(answers, case):
    answer, (for_good, for_a_while) = answers[case], CASES[case]
    assert (lasting(answer), outline(answer["effects"]) - lasting(answer)) == (for_good, for_a_while)
    assert (answer["status"], answer["not_covered"]) == (int(bool(for_good)), [])


def test_nodes_are_drained_together(stage, operators):
    assert outline(stage.ask("nodes", "-l", "pool=drained")["effects"], "paired") == set()
    assert BLOCKING in outline(stage.ask("node/paired", "node/spare")["effects"], "paired")


def test_a_drain_replaces_what_a_lost_node_strands(stage, operators):
    assert stage.ask("node/stateful", "node/lifelong")["status"] == 0


def test_weak_points_come_worst_first(stage, operators):
    answer = stage.ask()
    points = list(dict.fromkeys((one["without"]["resource"], one["without"]["name"]) for one in answer["effects"]))
    assert points.index(("nodes", "selfish")) < points.index(("nodes", "stateful")) < points.index(("nodes", "exempt"))
    assert ("deployments", "paired") in points
    assert {("nodes", "paired"), ("nodes", "ordinary"), ("deployments", "lenient")}.isdisjoint(points)
    assert answer["status"] == 1


def test_check_finds_what_was_foretold_and_nothing_else(stage, operators, answers):
    assert stage.check() == []
    for commands in answers["moved"]["first_commands"]:
        for command in commands:
            stage.kubectl(*shlex.split(command)[1:])
    wait_for(lambda: [pod["spec"]["nodeName"] for pod in stage.pods("moved")] == ["spare"], "its old pod to go")
    assert stage.ask("node/moved")["effects"] == []
    for name in LOST:
        stage.lose_node(name)
    with ThreadPoolExecutor(len(DRAINED)) as pool:
        stage.kubectl("cordon", "-l", "pool=drained")
        held = pool.submit(stage.kubectl, "drain", "guarded", "--timeout=6s", check=False)
        list(pool.map(lambda name: stage.kubectl("drain", name, "--timeout=50s"), DRAINED.keys() - {"guarded"}))
        assert "disruption budget" in held.result().stderr and held.result().returncode
    for name in ("moved", "exempt", "paired", "lenient", "paced", "lifelong", "ordinary"):
        operators[name].wait_ready()
    assert not any(is_ready(pod) for name in ("selfish", "pinned", "stateful") for pod in stage.pods(name))
    [waiting] = stage.pods("pinned")
    stage.report_unschedulable(waiting)

    findings = stage.check()
    foretold = {name: lasting(answers[name]) - {BUDGET, NODE_LOST} for name in CASES}
    for name in LOST:
        assert "stay in Terminating" in answers[name]["notes"][0]
        foretold[name].add(("deletion_overdue", "pods"))
    assert {name: outline(findings, name) for name in CASES} == foretold | {"moved": set()}
    assert all(any(outline([finding], name) for name in CASES) for finding in findings)
