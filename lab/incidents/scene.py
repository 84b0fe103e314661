"""A cluster with something of every signal in it, to disturb with faults and then compare with the truth."""

import itertools
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from lab import manifests, programs
from lab.api import Json
from lab.background import Repeater
from lab.cluster import Cluster
from lab.exporter import Exporter, Scrape
from lab.incidents import admission
from lab.leader import Leader
from lab.waiting import wait_for
from lab.webhook import Webhook

_TYPES = ("configmaps", "secrets", "pods")
_FINALIZER = "scene.example.com/hold"
_CATCH_UP_WITHIN = 45
_VERDICT_WITHIN = 5
_HAS_POLICIES = programs.KUBERNETES_MINOR >= 30
_NEVER_TRUE = ("contested_objects", "looping_objects", "refused_write_rate", "controller_queue_wait_seconds")


class Scene:
    def __init__(self, cluster: Cluster) -> None:
        self._api = cluster.api
        self._serial = itertools.count()
        self._held: list[Json] = []
        webhook = cluster.stack.enter_context(Webhook(cluster, "default", "steady"))
        rule = manifests.rule("nothing")
        cluster.api.create(manifests.webhook_configuration("steady", "steady.example.com", webhook.client_config, rule))
        if _HAS_POLICIES:
            cluster.api.create(manifests.config_map("limits"))
            for name, parameter in (("steady", "limits"), ("broken", "absent")):
                cluster.api.create(admission.policy(name, paramKind=admission.CONFIG_MAP_PARAMETER))
                cluster.api.create(admission.binding(name, {"namespace": "default", "name": parameter}))
        # Long enough to outlast every outage, so that calling it expired is always wrong.
        leader = Leader(cluster.api, "default", "steady", duration=240)
        leader.acquire()
        cluster.stack.enter_context(Repeater(leader.renew, 1))
        self.change()

    def change(self) -> None:
        """Hold three new objects, and let older ones go."""
        name = f"held-{next(self._serial)}"
        for manifest in (manifests.config_map(name), manifests.secret(name, "default", b""), manifests.pod(name)):
            manifest["metadata"]["finalizers"] = [_FINALIZER]
            self._held.append(self._api.terminate(manifest))
        while len(self._held) > 5:
            self._api.let_go(self._held.pop(0))

    def caught_up(self, exporter: Exporter) -> None:
        """Wait until /metrics is the cluster's true state."""
        try:
            wait_for(lambda: _published(exporter.scrape()) == self._truth(), "the truth", _CATCH_UP_WITHIN, 0.5)
        except TimeoutError:
            published, truth, log = _published(exporter.scrape()), self._truth(), exporter.output()[-3000:]
            raise AssertionError(f"published {published}\nbut true is {truth}\n{log}") from None

    @contextmanager
    def without_false_verdicts(self, exporter: Exporter) -> Iterator[None]:
        """Scrapes all the while, and ends once the exporter has caught up."""
        looks: list[set[str]] = []
        with Repeater(lambda: looks.append(_false_verdicts(exporter.scrape())), 0.5):
            yield
            self.caught_up(exporter)
        if not looks or any(looks):
            raise AssertionError(f"false verdicts in {len(looks)} scrapes: {set[str]().union(*looks)}")

    def _truth(self) -> Json:
        listed = {name: [item["metadata"] for item in self._api.request(f"/api/v1/{name}")["items"]] for name in _TYPES}
        held = {(name, meta["name"]) for name in _TYPES for meta in listed[name] if meta.get("deletionTimestamp")}
        return {
            "objects": {name: len(items) for name, items in listed.items()},
            "held": held,
            "overdue": dict(Counter(name for name, _ in held)),
            "down": [],
            "lease": {"held"},
            "broken policies": {"broken"} if _HAS_POLICIES else set(),
        }


def _published(scrape: Scrape) -> Json:
    named = scrape.series("finalizer_object_deletion_timestamp_seconds", finalizer=_FINALIZER)
    return {
        "objects": {name: scrape.value("resource_objects", group="", resource=name) for name in _TYPES},
        "held": {(labels["resource"], labels["name"]) for labels, _ in named},
        "overdue": {labels["resource"]: n for labels, n in scrape.series("finalizer_objects", finalizer=_FINALIZER)},
        "down": [
            labels for metric in ("input_up", "informer_synced") for labels, up in scrape.series(metric) if not up
        ],
        "lease": scrape.active("lease_state", "state", lease="steady"),
        "broken policies": scrape.active("policy_problem", "binding"),
    }


def _false_verdicts(scrape: Scrape) -> set[str]:
    false = scrape.active("lease_state", "state", lease="steady") - {"held", "unknown"}
    false |= scrape.active("lease_holder_changes_total", "cause", lease="steady")
    false |= scrape.active("webhook_problem", "reason")
    false |= scrape.active("policy_problem", "reason", binding="steady")
    false |= set(filter(scrape.value, _NEVER_TRUE))
    false |= {f"{labels} unavailable" for labels, available in scrape.series("api_group_available") if not available}
    durations, held = _by_lock(scrape, "lease_duration_seconds"), _by_lock(scrape, "lease_state", state="held")
    for lock, age in _by_lock(scrape, "lease_renew_age_seconds").items():
        if age - durations.get(lock, 0) > _VERDICT_WITHIN and held.get(lock):
            false.add(f"{lock} still held")
    return false


def _by_lock(scrape: Scrape, metric: str, **labels: str) -> dict[tuple[str, str, str], float]:
    return {(of["namespace"], of["lease"], of["lock"]): value for of, value in scrape.series(metric, **labels)}
