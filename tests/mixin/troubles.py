"""Troubles, put into an exporter's state."""

from itertools import count

from lab import manifests
from lab.incidents.controllers import rule
from lab.pki import Authority
from tests.operators import LEASES, FakeOperator, signal_of
from tests.subjects.webhooks.test_webhooks import NAME, counters, endpoints, serve
from tests.world import World


def sighted_world(clock, **settings):
    world = World(clock, **{"owner_labels": {"team": "team"}} | settings)
    world.server_metrics("")
    return world


class Operator(FakeOperator):
    """The Deployment NAMESPACE/acme, which reconciles widgets.NAMESPACE.io."""

    def __init__(self, world, namespace="ops", team=""):
        self.world, self.group = world, f"{namespace}.io"
        world.namespace({"metadata": {"name": namespace, "labels": {"team": team} if team else {}}})
        super().__init__(world, f"{namespace}/acme", (rule(self.group, "widgets widgets/status"), LEASES))
        world.cache_of(f"widgets.{self.group}")

    def dies(self, reason="OOMKilled"):
        return self.crash_loop(reason=reason)

    def recovers(self):
        mended = self.pod(f"{self.name}-6c9f7b8d4-x2x2x", age=0)
        mended["metadata"]["labels"] = {"pod-template-hash": "6c9f7b8d4"}
        return self.has(mended)

    def loses_its_lock(self, name="acme"):
        lock = self.world.lock(f"{self.namespace}/{name}", holder=f"{self.pod_name}_1", age=20)
        signal_of(self.world).rejoin()
        return lock

    def leaves_a_widget(self, age=3600):
        self.world.terminating(f"widgets.{self.group}", "shop", "w", f"{self.group}/clean", age=age)

    def cleans_up(self):
        self.world.cache_of(f"widgets.{self.group}").items.clear()


class Webhook:
    """It fails closed, and is served by hooks/hook."""

    def __init__(self, world):
        self._world, self._counts = world, {"ok": 0, "blocked": 0}
        sound = manifests.service_client_config("hooks", "hook", ca=Authority(days=9000, days_old=9000).pem)
        world.webhooks(manifests.webhook_configuration("config", NAME, sound, manifests.rule("pods")))
        serve(world, manifests.service("hook", "hooks"), endpoints())
        world.server_metrics(counters())

    def loses_its_endpoints(self):
        serve(self._world, manifests.service("hook", "hooks"))

    def calls(self, ok=0, blocked=0, blocked_every=1):
        """What to do at each step."""
        steps = count()

        def step():
            self._counts["ok"] += ok
            self._counts["blocked"] += blocked * (next(steps) % blocked_every == 0)
            self._world.server_metrics(counters(**self._counts))

        return step
