"""The lab's scoring command, on a small operator with the shapes that real ones have."""

import json
import subprocess
import sys

import yaml

from lab import manifests
from lab.incidents.controllers import binding, rule

GROUP = "pkg.crossplane.io"  # one that the chart's default role covers


def workload(name, *rules, kind="Deployment", **pod_spec):
    manifest = manifests.deployment(name, "") | {"kind": kind}
    manifest["spec"]["template"]["spec"] |= {"serviceAccountName": name, **pod_spec}
    if kind == "DaemonSet":
        del manifest["spec"]["replicas"]
    return [
        manifests.manifest("v1", "ServiceAccount", name),
        manifests.manifest("rbac.authorization.k8s.io/v1", "ClusterRole", name)
        | {"rules": [*rules, rule("coordination.k8s.io", "leases")]},
        binding(name, name, {"kind": "ServiceAccount", "namespace": "acme", "name": name}),
        manifest,
    ]


def test_each_effect_is_traced_to_its_owner_and_a_false_expectation_is_caught(tmp_path):
    target = manifests.service_client_config("acme", "hook")
    opt_in = {"matchLabels": {"inject": "true"}}
    files = {
        "engine": [
            manifests.crd("Widget", GROUP),
            *workload("engine", rule(GROUP, "widgets"), initContainers=[{"name": "migrate", "image": "migrate"}]),
            *workload("portal", rule(GROUP, "widgets")),
        ],
        "agent": [
            manifests.webhook_configuration(
                "agent", "a.acme.io", target, manifests.rule("pods"), objectSelector=opt_in
            ),
            manifests.service("hook", "acme", selector={"serves": "hook"}),
            *workload("agent", rule("", "nodes"), kind="DaemonSet"),
        ],
    }
    for name, documents in files.items():
        (tmp_path / f"{name}.yaml").write_text(yaml.safe_dump_all(json.loads(json.dumps(documents))))
    lock = {"workload": "acme/engine", "holder": "{pod}", "seconds": 60, "field_manager": "engine"}
    finalizer = {"type": f"widgets.{GROUP}", "added_by_field_manager": "portal", "status_by_field_manager": "engine"}
    expected = {
        "namespaces_for_manifests_that_name_none": dict.fromkeys(files, "acme"),
        "labels_that_pods_give_themselves": {"acme/agent": {"serves": "hook"}},
        "locks": [
            lock | {"lock": "leader"},
            lock | {"lock": "migration", "style": "once", "seconds": 1},
            lock | {"lock": "rotation", "workload": "acme/agent", "holder": "{node}", "field_manager": "manager"},
        ],
        "finalizers": [
            finalizer | {"finalizer": f"{GROUP}/true", "removed_by": "acme/engine"},
            finalizer | {"finalizer": f"{GROUP}/false", "removed_by": "acme/portal"},
        ],
    }
    (tmp_path / "expected.json").write_text(json.dumps(expected))

    command = [sys.executable, "-m", "lab.zoo", tmp_path, "--expect", tmp_path / "expected.json"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)

    assert result.stdout.splitlines()[:7] == [
        "Findings when healthy: 0",
        "Notes when healthy: 0",
        "Wrong causes, killed in turn: 1",
        f"  finalizer {GROUP}/false on widgets.{GROUP}, added by portal: blamed on acme/engine",
        "Missed, killed in turn: 1",
        f"  finalizer {GROUP}/false on widgets.{GROUP}, added by portal: not traced to its owner",
        "Right root, killed in turn: 4 of 5 (80.0%)",
    ], result.stdout + result.stderr
    assert result.returncode == 1
