"""Controllers that run and do no good, beside their healthy twins. All are staged at once, under the default role."""

import itertools
import json
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from kube_vitals.subjects.loads.objects import PATH
from lab import manifests
from lab.api import object_path
from lab.background import Repeater
from lab.exporter import Exporter, run
from lab.incidents import useless
from lab.incidents.controllers import Operator, rule
from lab.incidents.useless import acting_as, child_of, ready_widgets, set_condition, warner
from lab.node import Node
from lab.waiting import wait_for
from tests.support import findings, reading, wait_for_finding

DEFAULT_RULES = yaml.safe_load((Path(__file__).parents[3] / "deploy/chart/files/cluster-role-rules.yaml").read_text())
SERVER_PAGES = {"nonResourceURLs": ["/metrics", PATH], "verbs": ["get"]}
INGRESSES = rule("networking.k8s.io", "ingresses ingresses/status")
STATEFUL_SETS = rule("apps", "statefulsets")
# A new field, because Kubernetes 1.24 does not date a change to one that its writer owns already.
EDIT = {"spec": {"colour": "red"}}
NAMES = (
    "sound",
    "balancer",
    "edge-a",
    "edge-b",
    "barred",
    "paused",
    "classy",
    "looper",
    "breeder",
    "retrier",
    "bereft",
)


def ingress(cluster, name, *finalizers):
    backend = {"defaultBackend": {"service": {"name": "web", "port": {"number": 80}}}}
    manifest = manifests.manifest("networking.k8s.io/v1", "Ingress", name, "default", finalizers=list(finalizers))
    return cluster.api.create(manifest | {"spec": backend})


@pytest.fixture(scope="module")
def staged(cluster, controller_manager):
    stack, serial = cluster.stack, itertools.count()
    node = stack.enter_context(Node(cluster))
    more = {"balancer": [INGRESSES], "edge-a": [INGRESSES], "edge-b": [INGRESSES], "barred": [STATEFUL_SETS]}
    more |= {"breeder": [rule("", "configmaps")], "sound": [rule("", "configmaps")], "retrier": [STATEFUL_SETS]}
    more |= {"bereft": [rule("bereft.example.com", "gadgets")]}
    images = {"edge-a": "edge-proxy", "edge-b": "edge-proxy"}
    operators = {
        name: Operator(cluster, node, name, *more.get(name, ()), container={"image": images.get(name, name)})
        for name in NAMES
    }
    widgets = {}
    for name, operator in operators.items():
        node.set_running(operator.pod, since=time.time() - 600)
        if name not in ("balancer", "edge-a", "edge-b", "retrier"):
            operator.install_type()
            widgets[name] = ready_widgets(cluster, operator, [name], 4 if name == "sound" else 2)
    gadgets = operators["bereft"].install_type("Gadget")
    api = {name: acting_as(cluster, operator) for name, operator in operators.items()}

    # Before the exporter starts.
    useless.expired_credentials(cluster, node)
    set_condition(api["sound"], widgets["sound"][0], "Ready", "False", "InvalidSpec", "size must be even")
    served = [ingress(cluster, f"shop-{number}", "ingress.balancer.example.com/resources") for number in range(3)]
    for number in range(4):
        ingress(cluster, f"other-class-{number}")
    stack.enter_context(Repeater(warner(cluster.api, served, "ingress", "FailedDeployModel", "no subnets: denied"), 3))

    groups = [f"{name}.example.com" for name in (*NAMES, useless.FAILING_CONTROLLER)]
    token = cluster.service_account(
        "vitals", [*DEFAULT_RULES, SERVER_PAGES, *(reading("*", group=group) for group in groups)]
    )
    flags = "--stuck-after=3s", "--apiserver-metrics.interval=5s", "--inflight.interval=250ms"
    exporter = stack.enter_context(Exporter(cluster.kubeconfig(token), *flags)).wait_ready()

    def repeat(pause, step):
        stack.enter_context(Repeater(step, pause))

    def write_status(name, place, **status):
        api[name].request(f"{object_path(widgets[name][place])}/status", "PATCH", {"status": status})

    repeat(0.1, lambda: write_status("looper", 0, checked=time.time()))
    repeat(1, lambda: [api["breeder"].create(child_of(owner, f"child-{next(serial)}")) for owner in widgets["breeder"]])
    immutable = manifests.deployment("db", "retrier") | {"kind": "StatefulSet"}
    immutable["spec"] |= {"replicas": 0, "serviceName": "db"}
    cluster.api.create(immutable)
    repeat(0.1, lambda: api["retrier"].patch(immutable, {"spec": {"serviceName": "other"}}))
    useless.fight_over_replicas(cluster, node, pause=1.5)
    shared = ingress(cluster, "shared")
    edges = itertools.cycle([(acting_as(cluster, operators[f"edge-{name}"], "edge-proxy"), name) for name in "ab"])

    def publish_own_address():
        client, name = next(edges)
        status = {"loadBalancer": {"ingress": [{"hostname": f"{name}.example.com"}]}}
        client.request(f"{object_path(shared)}/status", "PATCH", {"status": status})

    repeat(1, publish_own_address)

    # The healthy twins.
    repeat(1, lambda: write_status("sound", 1, progress=next(serial)))
    phases = itertools.cycle(("Idle", "Syncing"))
    repeat(1, lambda: write_status("sound", 2, phase=next(phases)))
    repeat(1, lambda: cluster.api.delete(api["sound"].create(child_of(widgets["sound"][3], f"brief-{next(serial)}"))))
    both = cluster.api.create(manifests.config_map("two-authors", "default"))
    authors = itertools.cycle((cluster.client(user_agent=name), name) for name in ("first-author", "second-author"))

    def write_own_key_and_a_shared_counter():
        client, name = next(authors)
        client.patch(both, {"data": {name: str(next(serial)), "last": str(next(serial))}})

    repeat(1, write_own_key_and_a_shared_counter)
    for number in range(100):
        api["sound"].create(child_of(widgets["sound"][1], f"imported-{number}"))

    barred = operators["barred"]
    barred.set_rules(*barred.rules[:-1], rule("apps", "statefulsets", ("list", "watch")))
    with pytest.raises(OSError, match="cannot create resource") as refusal:
        api["barred"].create(immutable | {"metadata": {"name": "db", "namespace": "barred"}})
    quoted = json.loads(str(refusal.value).partition(": ")[2])["message"]
    set_condition(api["barred"], widgets["barred"][0], "Reconciled", "False", "ReconciliationFailed", quoted)
    cluster.api.patch(widgets["paused"][0], EDIT)
    foreign = manifests.manifest("classy.example.com/v1", "Widget", "foreign", "classy")
    cluster.api.create(foreign | {"spec": {"size": 1, "widgetClassName": "another"}})
    cluster.api.delete(gadgets)
    yield SimpleNamespace(exporter=exporter, widgets=widgets, token=token)
    assert "Traceback" not in exporter.output()


def test_a_controller_whose_objects_all_fail_for_one_reason_is_named(staged):
    found = wait_for_finding(staged.exporter, "controller_failing", useless.FAILING_CONTROLLER)
    assert found["summary"].endswith(f"fails on most of its widgets.dns-operator.example.com: {useless.EXPIRED}")
    assert found["evidence"][0].startswith("6 of its 6 widgets.dns-operator.example.com fail so, in 3 namespaces")


def test_events_and_a_finalizer_name_a_controller_that_writes_no_status(staged):
    found = wait_for_finding(staged.exporter, "controller_failing", "balancer")
    assert "FailedDeployModel" in found["summary"]
    assert found["evidence"][0].startswith("3 of its 3 ingresses")


def test_one_refusal_in_a_condition_names_the_right_and_the_edit_that_took_it(staged):
    found = wait_for_finding(staged.exporter, "controller_failing", "barred")
    assert found["summary"].endswith("because it may not create statefulsets.apps")
    assert any("lost the right to create/update/patch statefulsets.apps" in line for line in found["evidence"])


def test_conditions_that_lag_are_a_stall(staged):
    assert wait_for_finding(staged.exporter, "controller_stalled", "paused")["alert"] == "KubeVitalsControllerStalled"


def test_a_deleted_crd_is_a_note_until_the_controller_suffers(staged, cluster):
    def noted():
        return any("gadgets.bereft.example.com was deleted" in note for note in staged.exporter.report()["notes"])

    wait_for(noted, "the note")
    assert not findings(staged.exporter.report(), "informer_not_syncing", "gadgets")
    cluster.api.patch(staged.widgets["bereft"][0], EDIT)
    stalled = wait_for_finding(staged.exporter, "controller_stalled", "bereft")
    assert [(cause["kind"], cause["object"]["resource"]) for cause in stalled["causes"]] == [
        ("informer_not_syncing", "gadgets")
    ]


def test_a_fight_names_both_writers_the_field_and_who_should_yield(staged):
    found = wait_for_finding(staged.exporter, "object_contested", useless.FOUGHT_OVER)
    assert found["summary"].startswith("Deployment autoscaler/autoscaler and Deployment gitops/gitops keep undoing")
    assert "spec.replicas" in found["summary"]
    assert "remove it from what Deployment gitops/gitops applies" in found["advice"]


def test_namesakes_are_told_apart_by_their_values(staged):
    summary = wait_for_finding(staged.exporter, "object_contested", "shared")["summary"]
    assert all(part in summary for part in ("edge-a/edge-a", "edge-b/edge-b", "status.loadBalancer.ingress"))


def test_loops_name_the_controller_and_what_it_writes(staged):
    assert "looper/widget-0 without end" in wait_for_finding(staged.exporter, "write_loop", "looper")["summary"]
    both = "keeps creating configmaps for Widget breeder/widget-0, Widget breeder/widget-1"
    wait_for_finding(staged.exporter, "runaway_creation", "breeder", lambda found: found["summary"].endswith(both))


def refused(report):
    return [
        each for each in report["findings"] if "patch statefulsets.apps, and is refused with 422" in each["summary"]
    ]


def test_writes_that_are_always_refused_name_the_type_and_the_code(staged):
    (found,) = wait_for(lambda: refused(staged.exporter.report()), "the refusals")
    assert (found["kind"], found["incident"]) == ("write_loop", "statefulsets")


def test_the_healthy_twins_are_quiet_and_only_they_are_running(staged):
    report, scrape = staged.exporter.report(), staged.exporter.scrape()
    about = {each["object"]["name"] for each in report["findings"] if each not in refused(report)}
    failing = {useless.FAILING_CONTROLLER, "balancer", "barred", "paused", "bereft", "looper", "breeder"}
    assert about - {""} == failing | {useless.FOUGHT_OVER, "shared"}
    assert scrape.active("controller_state", "workload", state="running") - {"retrier"} == {"sound", "classy"}
    assert scrape.value("controller_failing_objects", workload="sound") == 1
    assert scrape.value("controller_write_rate", workload="looper") > 0


def test_a_controllers_details_count_the_one_object_that_is_its_owners_mistake(staged, cluster):
    done = run("controllers", "sound/sound", f"--kubeconfig={cluster.kubeconfig(staged.token)}", "--stuck-after=3s")
    assert "1 of 4 widgets.sound.example.com fail" in done.stdout
    assert "sound/widget-0: Ready=False InvalidSpec" in done.stdout
