"""From an installed pod to the shipped rules, through a real Prometheus."""

import json
from urllib.parse import urlencode

import pytest
import yaml

from lab import manifests, programs
from lab.api import fetch
from lab.helm import DEPLOY, ROOT
from lab.process import Process, free_port
from lab.waiting import holds, wait_for
from tests.install.charts import install, only, render, restricted_namespace
from tests.install.pods import Pod

FAST = {"scrape_interval": "2s", "scrape_timeout": "2s"}


class Prometheus(Process):
    def __init__(self, cluster, job):
        self.address = f"127.0.0.1:{free_port()}"
        config = {"global": {"evaluation_interval": "1s"}, "rule_files": [f"{ROOT}/alerts/rules.yaml"]}
        path = cluster.path("prometheus.yaml")
        path.write_text(yaml.safe_dump({**config, "scrape_configs": [{**job, **FAST}]}))
        flags = [f"--config.file={path}", f"--web.listen-address={self.address}", f"--storage.tsdb.path={path}.data"]
        super().__init__([programs.find("prometheus"), *flags], cluster.path("prometheus.log"))

    def labels(self, query):
        answer = json.loads(fetch(f"http://{self.address}/api/v1/query?{urlencode({'query': query})}"))
        return [sample["metric"] for sample in answer["data"]["result"]]


@pytest.fixture(scope="module", autouse=True)
def healthy(cluster):
    """With a custom resource that the role does not cover, as nearly every cluster has."""
    cluster.start_controller_manager("--controllers=serviceaccount")
    cluster.install_crd(manifests.crd("Widget", "shop.example"))
    restricted_namespace(cluster, "kube-vitals")
    lock = manifests.lease("kube-controller-manager", "kube-system", {})
    wait_for(lambda: cluster.api.exists(lock), "the controller manager to lead")


def documented_job(cluster, pod):
    """deploy/prometheus/scrape.yaml, finding a Pod that says it runs on loopback."""
    template = only(render(), "Deployment")["spec"]["template"]
    template["spec"]["containers"][0]["ports"][0]["containerPort"] = pod.port
    running = manifests.pod("exporter", "kube-vitals", template["spec"], **template["metadata"])
    cluster.api.create(running)
    status = {"status": {"phase": "Running", "podIP": "127.0.0.1"}}
    cluster.api.request("/api/v1/namespaces/kube-vitals/pods/exporter/status", "PATCH", status)
    (job,) = yaml.safe_load((DEPLOY / "prometheus/scrape.yaml").read_text())["scrape_configs"]
    job["kubernetes_sd_configs"][0]["kubeconfig_file"] = str(cluster.admin_kubeconfig)
    return job


def operator_job(_, pod):
    """The ServiceMonitor, with the target labels that the Prometheus Operator gives every endpoint."""
    rendered = render({"serviceMonitor": {"enabled": True}}, release="any-name")
    monitor, service = only(rendered, "ServiceMonitor")["spec"], only(rendered, "Service")
    (endpoint,) = monitor["endpoints"]
    assert monitor["selector"]["matchLabels"].items() <= service["metadata"]["labels"].items()
    assert endpoint["port"] == service["spec"]["ports"][0]["name"]
    labels = dict.fromkeys(("namespace", "pod", "service", "endpoint", "container"), "of-the-exporter")
    labels["job"] = service["metadata"]["labels"][monitor["jobLabel"]]
    return {
        "job_name": "serviceMonitor/vitals/any-name/0",
        "honor_labels": endpoint["honorLabels"],
        "relabel_configs": endpoint["relabelings"],
        "static_configs": [{"targets": [f"127.0.0.1:{pod.port}"], "labels": labels}],
    }


@pytest.mark.parametrize(
    ("job", "values"), [(documented_job, {}), (operator_job, {"namespaces": ["kube-system", "default"]})]
)
def test_a_healthy_cluster_raises_no_alert_and_findings_keep_their_namespace(cluster, job, values):
    install(cluster, "kube-vitals", values)
    with Pod(cluster, "kube-vitals", "kube-vitals-kube-vitals") as pod:
        pod.wait_ready().expect("lease_state", 1, state="held")
        with Prometheus(cluster, job(cluster, pod)) as prometheus:
            prometheus.wait_until(lambda: prometheus.labels('kubevitals_informer_failing{reason="forbidden"} == 1'))
            # KubeVitalsDown is pending until the first scrape. After that, nothing may even be pending.
            prometheus.wait_until(lambda: not prometheus.labels('ALERTS{alertname="KubeVitalsDown"}'))
            prometheus.wait_until(lambda: prometheus.labels('{__name__=~".+:.+"}'))  # the rules have run
            holds(lambda: not prometheus.labels("ALERTS"), "no alert is pending", 5, interval=1)

            (lease,) = prometheus.labels('kubevitals_lease_state{job="kube-vitals", state="held"} == 1')
            assert lease["namespace"] == "kube-system"
            assert prometheus.labels("up")[0].keys() == {"__name__", "job", "instance"}
