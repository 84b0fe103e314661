"""The FlowSchema, on an API server whose workload-low level is full."""

from lab import manifests
from lab.api import ApiError
from lab.incidents.flow_control import FEW_SEATS, workload_low_full
from lab.waiting import wait_for
from tests.install.charts import install, restricted_namespace
from tests.install.pods import Pod

APISERVER_FLAGS = FEW_SEATS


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
