"""The FlowSchema, on an API server whose workload-low level is full."""

import itertools
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from lab import manifests
from lab.api import ApiError
from lab.cluster import Cluster
from lab.waiting import wait_for
from lab.webhook import Webhook
from tests.install.charts import install, restricted_namespace
from tests.install.pods import Pod

SEATS = 20


@pytest.fixture(scope="module")
def cluster():
    with Cluster([f"--max-requests-inflight={SEATS - 1}", "--max-mutating-requests-inflight=1"]) as started:
        yield started


@contextmanager
def workload_low_full(cluster):
    """An ordinary account's writes hang in a webhook, and there are more of them than the server has seats."""
    token = cluster.service_account("busy", [{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["create"]}])
    serial = itertools.count()

    def write():
        cluster.client(token).create(manifests.config_map(f"busy-{next(serial)}"))

    with ThreadPoolExecutor(2 * SEATS) as writers, Webhook(cluster, "default", "slow") as webhook:
        cluster.api.create(
            manifests.webhook_configuration(
                "slow",
                "slow.lab.example",
                webhook.client_config,
                manifests.rule("configmaps"),
                namespaceSelector=manifests.in_namespace("default"),
                timeoutSeconds=30,
            )
        )
        wait_for(lambda: write() or webhook.answers, "the webhook to be called")
        webhook.answer = lambda _: "hang"
        for _ in range(20 * SEATS):
            writers.submit(write)
        try:
            yield
        finally:
            writers.shutdown(wait=False, cancel_futures=True)


def is_kept_waiting(cluster, token):
    try:
        cluster.client(token).request("/api/v1/namespaces", timeout=3)
    except ApiError:
        raise
    except OSError:
        return True
    return False


def test_the_exporter_sees_while_ordinary_accounts_wait(cluster):
    for name, values in (("default-values", {}), ("without", {"flowSchema": {"create": False}})):
        restricted_namespace(cluster, name)
        install(cluster, name, values)
    without = cluster.token("without", "kube-vitals-without")
    cluster.api.terminate(manifests.config_map("stuck", "without", finalizers=["lab.example/hold"]))

    with workload_low_full(cluster):
        wait_for(lambda: is_kept_waiting(cluster, without), "workload-low to fill")
        with Pod(cluster, "default-values", "kube-vitals-default-values") as pod:
            assert not is_kept_waiting(cluster, pod.token)
            pod.wait_ready().expect("finalizer_objects", 1)
            pod.wait_until(lambda: all(up for _, up in pod.scrape().series("input_up")))
        wait_for(lambda: is_kept_waiting(cluster, without), "workload-low to be still full")
