"""Webhooks that are down, and block what they need in order to come back.

That is the creation or the scheduling of their own pods, or of the pods of another webhook that blocks theirs, or the
network without which no node takes their pods, or a request that their program makes as it starts.
"""

import re
from collections.abc import Iterator, Mapping, Sequence

from kube_vitals.model.grouping import grouped
from kube_vitals.subjects.controllers.controller import Controller
from kube_vitals.subjects.controllers.health import Deadlock, Health, obstacle
from kube_vitals.subjects.webhooks.catalog import Webhook
from kube_vitals.subjects.webhooks.workloads import FAILED_CALL

# Newer schedulers do not name the taint.
_NO_NETWORK = re.compile(
    r"node\.kubernetes\.io/(not-ready|network-unavailable)|untolerated taint\(s\)|network is not ready|cni plugin",
    re.IGNORECASE,
)


def awaits_network(health: Health) -> bool:
    return health.reason in ("unschedulable", "sandbox") and bool(_NO_NETWORK.search(health.detail))


def deadlocked(
    webhooks: Mapping[Controller, Sequence[Webhook]], unserved: Mapping[Controller, Health]
) -> Iterator[tuple[Controller, Health]]:
    """`unserved` are the controllers with no pod that works."""
    servers = grouped((webhook.id.name, (one, webhook)) for one, own in webhooks.items() for webhook in own)
    # Each controller, with what is in its way: a webhook and the controller behind that.
    waits: dict[Controller, tuple[Health, Webhook, Controller]] = {}
    for controller, judged in unserved.items():
        health = judged if judged.run else obstacle(controller)
        behind = [pair for pair in servers.get(_blocker(controller, health), ()) if pair[1].fails_closed]
        if behind and all(server in unserved for server, _ in behind):
            server, webhook = min(behind, key=lambda pair: pair[0] is not controller)
            waits[controller] = health, webhook, server
    for controller, (health, _, server) in waits.items():
        passed = {server}
        while server is not controller and server in waits and (server := waits[server][2]) not in passed:
            passed.add(server)
        if server is controller:
            yield controller, health._replace(deadlock=_described(controller, *waits[controller]))


def _blocker(controller: Controller, health: Health) -> str:
    """The name of the webhook. A pod that is on its way up may yet serve it."""
    if awaits_network(health):
        return controller.awaited_network.webhook if controller.awaited_network else ""
    named = FAILED_CALL.search(health.detail)
    return named[1] if named and (health.run or all(pod.unschedulable for pod in controller.live_pods())) else ""


def _described(controller: Controller, health: Health, webhook: Webhook, server: Controller) -> Deadlock:
    if health.run:
        # Its own webhook may be up just in time on a later try.
        return Deadlock(webhook, "a request that it needs in order to start", likely=True)
    if health.reason != "webhook" and (plugin := controller.awaited_network):
        agent = f"DaemonSet {plugin.ref.namespace}/{plugin.ref.name}"
        return Deadlock(
            webhook, f"the pods of the network plug-in, {agent}, and its pod needs a network", plugin.likely
        )
    blocked = f"the {'scheduling' if health.pod else 'creation'} of its pods"
    return Deadlock(
        webhook, blocked if server is controller else f"{blocked}, and {server.workload} waits for it in turn"
    )
