"""Every Prometheus Operator object that we ship, against that operator's real CRDs.

No package carries the CRDs, so `make test` does not collect this file. Name the folder that holds them:

    OPERATOR_CRDS=CHECKOUT/example/prometheus-operator-crd .venv/bin/pytest tests/install/check_operator_crds.py
"""

import json
import os
import subprocess
from pathlib import Path

import pytest
import yaml

from lab import programs
from lab.helm import DEPLOY, ROOT
from tests.install.charts import ROUTED, TLS, documented_yaml, install, only, render, restricted_namespace
from tests.install.test_chart_alerts import CASES


@pytest.fixture(scope="module")
def apply(cluster):
    kubectl = [programs.find("kubectl"), f"--kubeconfig={cluster.admin_kubeconfig}"]
    for plural in ("alertmanagerconfigs", "prometheusrules", "servicemonitors"):
        (path,) = Path(os.environ["OPERATOR_CRDS"]).glob(f"*{plural}.yaml")
        subprocess.run([*kubectl, "create", f"--filename={path}"], check=True)
    subprocess.run([*kubectl, "wait", "--for=condition=Established", "crd", "--all", "--timeout=2m"], check=True)
    for name in ("vitals", "monitoring"):
        restricted_namespace(cluster, name)

    def strictly(*manifests):
        """kubectl's complaints. It applies from the client, so the limit on annotations is tried too."""
        command = [*kubectl, "apply", "--validate=strict"]
        text = "\n".join(map(json.dumps, manifests))
        done = subprocess.run([*command, "-f=-"], input=text, capture_output=True, text=True, check=False)
        return done.stderr

    return strictly


def test_the_charts_objects(apply):
    secured = {"webConfig": {"tls_server_config": TLS}, "secretMounts": ["serving"]}
    secured["serviceMonitor"] = {"tlsConfig": {"serverName": "kube-vitals"}}
    examples = [block for block in documented_yaml() if "alertmanagerConfig" in block]
    for values in (ROUTED | secured, *(values for values, _ in CASES.values()), *examples):
        manifests = render(values)
        assert apply(*(each for each in manifests if each["apiVersion"].startswith("monitoring."))) == ""


def test_each_child_route_which_the_crd_leaves_unchecked(apply):
    config = only(render(ROUTED), "AlertmanagerConfig")
    children = config["spec"]["route"]["routes"]
    assert apply(*(config | {"spec": config["spec"] | {"route": child}} for child in children)) == ""
    assert "group_by" in apply(config | {"spec": config["spec"] | {"route": {"group_by": ["misspelt"]}}})


def test_the_plain_files(apply):
    rule, monitor = (
        yaml.safe_load(path.read_text())
        for path in (ROOT / "alerts/prometheusrule.yaml", DEPLOY / "manifests/servicemonitor.yaml")
    )
    monitor["metadata"]["namespace"] = rule["metadata"]["namespace"] = "vitals"
    assert apply(rule, monitor) == ""


def test_helm_installs_them(apply, cluster):
    assert "STATUS: deployed" in install(cluster, "vitals", ROUTED)
