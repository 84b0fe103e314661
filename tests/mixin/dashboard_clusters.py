"""Ten minutes of a sick cluster, a healthy one, and some that cannot be seen."""

from pathlib import Path

import msgspec

from kube_vitals.model.resources import ResourceType
from kube_vitals.model.sync import Failure, Reason
from kube_vitals.settings import AuditSettings
from kube_vitals.subjects.audit.objects import Event
from lab import manifests
from lab.incidents.controllers import rule
from lab.pki import Authority
from tests.conftest import FakeClock
from tests.mixin.recording import STEP, Recording
from tests.operators import FakeOperator
from tests.subjects.audit.events import Client, call_failure
from tests.subjects.audit.test_renewals import writer
from tests.subjects.loads.loads import EPOCH, LoadWorld
from tests.subjects.loads.test_loads import crash_loop
from tests.subjects.throttling.test_throttling import pages
from tests.subjects.webhooks.test_webhooks import FAILED, NAME, counters, failed_create, serve
from tests.subjects.work.test_work import widget
from tests.subjects.writes.test_writes import Stored

LENGTH = 600
END = EPOCH + LENGTH


class Cluster(LoadWorld):
    """Healthy: a leader that renews, and a webhook that answers."""

    def __init__(self, **settings):
        super().__init__(FakeClock(), **settings)
        self.calls = {"ok": 0, "denied": 0, "blocked": 0}
        self.leader = FakeOperator(self, "ops/widgets")
        self.renewing = [self.lock("ops/widgets", holder=f"{self.leader.pod_name}_1")]
        backend = manifests.service_client_config("hooks", "hook", ca=Authority(days=9000).pem)
        self.webhooks(manifests.webhook_configuration("config", NAME, backend, manifests.rule("pods")))
        self.serve_webhook(ready=True)
        self.policy = FakeOperator(self, "hooks/policy", rules=())

    def serve_webhook(self, *, ready):
        service = manifests.service("hook", "hooks", selector={"app": "policy"})
        serve(self, service, manifests.endpoint_slice("hook", "hooks", ready=ready))
        self.webhook_signal.backends["hooks", "hook"].service.sync.syncs = 1
        self.outcomes = ("ok", "denied") if ready else ("blocked",)

    def server_metrics(self, text, process=1):
        name, labels = "apiserver_admission_webhook_admission_duration_seconds", f'name="{NAME}",type="validating"'
        calls = sum(self.calls.values())
        lines = [f'{name}_bucket{{{labels},le="{bound}"}} {calls}' for bound in ("0.025", "+Inf")]
        lines += [f"{name}_count{{{labels}}} {calls}", f"{name}_sum{{{labels}}} {calls / 100}"]
        super().server_metrics("\n".join([text, counters(**self.calls), *lines]), process)

    def on_each_step(self):
        for lock in self.renewing:
            if lock.stamp() - lock.record.renewed >= 2:
                lock.write(renewed=lock.stamp())
        for outcome in self.outcomes:
            self.calls[outcome] += 1

    def record(self, recording, *targets, until=LENGTH):
        self.on_step = self.on_each_step
        for second in range(STEP, until + 1, STEP):
            self.play(second).happen(second)
            self.renewing[0].feed.listed()
            self.controllers.rejoin()
            recording.scrape(self, *targets)

    def happen(self, second):
        pass


class Sick(Cluster):
    def __init__(self):
        super().__init__(audit=AuditSettings(log_path=Path("audit.log")))
        self.secrets_mib = 287
        crash_loop(self, 180, start=70)
        self.stream(250, 8, user="system:serviceaccount:hooks:policy")
        self.cache_of("gadgets.lab.io").sync.synced = False
        self.cache_of("gadgets.lab.io").sync.failure = Failure(Reason.FORBIDDEN, "no")
        self.cron = self.lock("batch/cron", holder="cron_1")
        self.cache_of("widgets.acme.io")
        self.cache_of("secrets").objects = 5000

    def happen(self, second):
        events = writer(name="widgets", namespace="ops").request("update", second - 1)
        match second:
            case 120:
                self.leader.crash_loop(reason="OOMKilled")
                self.renewing = [self.lock("other/fine")]
                deleted = manifests.timestamp(self.clock.now(), whole=True)
                self.namespace(
                    manifests.namespace("shop", deletionTimestamp=deleted) | {"spec": {"finalizers": ["kubernetes"]}}
                )
                self.terminating("widgets.acme.io", "shop", "blue", "acme.io/clean", age=0)
                events += Client("system:serviceaccount:hooks:policy", "pods").sync(100, 2)
            case 180:
                events += Client("system:serviceaccount:hooks:policy", "pods", "10.0.0.2").sync(170, 3)
            case 240:
                self.cron.write(holder="cron_2", acquired=self.cron.stamp(), renewed=self.cron.stamp())
                self.renewing.append(self.cron)
            case 420:
                self.policy.crash_loop()
                self.serve_webhook(ready=False)
            case 480:
                failed_create(self, "web", FAILED)
            case 570:
                FakeOperator(self, "dns/zones", rules=(rule("zones.io", "widgets"),))
                self.cache_of("widgets.zones.io")
                widget(self, "a/typo", group="zones.io")
                Stored(self, ResourceType("zones.io", "widgets")).write("zones", size=1)
                pages(self, 1, waits=2, waiting="system:serviceaccount:dns:zones")
        if second > 420:
            message = call_failure(NAME, "no endpoints available for service")
            events += Client(resource="pods").request("create", second - 1, code=500, message=message)
        events += Client("system:serviceaccount:ops:widgets", "nodes").list(second - 1, code=403)
        self.audit.observe(msgspec.convert(events, list[Event]))


class Blind(Cluster):
    def happen(self, second):
        failure = Failure(Reason.TIMEOUT, "late")
        self.vitals.note_outage(failure)
        for _, cache in self.vitals.caches():
            cache.sync.synced, cache.sync.failure, cache.sync.unsynced_since = False, failure, EPOCH


def recorded():
    """The recording, and the sick cluster as it is at the end."""
    recording = Recording()
    replicas = [{"cluster": "sick", "instance": instance} for instance in "ab"]
    sick = Sick()
    sick.record(recording, *replicas, {"cluster": "openshift", "namespace": "monitoring"})
    Cluster().record(recording, {"cluster": "healthy"})
    Cluster().record(recording, {"cluster": "gone"}, until=2 * STEP)
    Blind().record(recording, {"cluster": "blind"})
    return recording, sick
