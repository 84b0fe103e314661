"""A neighbour that fills the priority level which ordinary service accounts share."""

import itertools
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from lab import manifests
from lab.api import Json
from lab.cluster import Cluster
from lab.waiting import wait_for
from lab.webhook import Webhook

_SEATS = 20
# The API server's flags.
FEW_SEATS = (f"--max-requests-inflight={_SEATS - 1}", "--max-mutating-requests-inflight=1")


@contextmanager
def workload_low_full(cluster: Cluster) -> Iterator[None]:
    """An ordinary account's writes hang in a webhook, and there are more of them than the server has seats."""
    token = cluster.service_account("busy", [{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["create"]}])
    serial = itertools.count()

    def write() -> Json:
        return cluster.client(token).create(manifests.config_map(f"busy-{next(serial)}"))

    with ThreadPoolExecutor(2 * _SEATS) as writers, Webhook(cluster, "default", "slow") as webhook:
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
        wait_for(lambda: write() and webhook.answers, "the webhook to be called")
        webhook.answer = lambda _: "hang"
        for _ in range(20 * _SEATS):
            writers.submit(write)
        try:
            yield
        finally:
            writers.shutdown(wait=False, cancel_futures=True)
