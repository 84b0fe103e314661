"""The signals with no I/O: tests put objects in as an informer would, and read /metrics or the report."""

import json

import msgspec
from prometheus_client import CollectorRegistry, generate_latest

from kube_vitals.assembly import assemble, diagnose
from kube_vitals.model.cache import Cache
from kube_vitals.model.objects import Namespace
from kube_vitals.model.records import LockRecord, Marked, NamespaceRecord, Terminating
from kube_vitals.model.resources import LEASES, Discovery, ResourceType, ServedType
from kube_vitals.outputs import report_json
from kube_vitals.outputs.collector import Activity, VitalsCollector
from kube_vitals.settings import Settings
from kube_vitals.subjects.audit.state import AuditSignal
from kube_vitals.subjects.controllers.state import ControllerSignal
from kube_vitals.subjects.deletions.state import DeletionSignal
from kube_vitals.subjects.leases.state import LeaseSignal
from kube_vitals.subjects.server.state import ApiServers
from kube_vitals.subjects.server.watch import Parser, hand_out
from kube_vitals.subjects.types.state import TypeSignal
from kube_vitals.subjects.webhooks import catalog
from kube_vitals.subjects.webhooks.objects import WebhookConfiguration
from kube_vitals.subjects.webhooks.state import WebhookSignal
from lab.exporter import Scrape


def decoded(manifest, schema):
    return msgspec.json.decode(json.dumps(manifest), type=schema)


class World:
    def __init__(self, clock, **settings):
        self.clock = clock
        self.vitals = assemble(Settings(**settings), clock)
        get = self.vitals.get
        self.types, self.leases, self.webhook_signal = get(TypeSignal), get(LeaseSignal), get(WebhookSignal)
        self.deletions, self.controllers = get(DeletionSignal), get(ControllerSignal)
        self.apiservers, self.audit = get(ApiServers), get(AuditSignal)
        self.types.discovered(Discovery({}, {}))
        for _, cache in self.vitals.caches():
            cache.sync.synced = True
        self.vitals.ready = lambda: True
        self._registry = CollectorRegistry()
        self._registry.register(VitalsCollector(self.vitals, Activity({}, {}, lambda: 0)))

    def scrape(self):
        return Scrape(generate_latest(self._registry).decode())

    def report(self):
        report = diagnose(self.vitals)
        assert all(gap.reason != "crashed" for gap in report.not_covered), (
            "a detector or linker crashed; see the captured log"
        )
        return json.loads(report_json.render(report))

    def cache_of(self, name):
        type_, informers = ResourceType.parse(name), self.types
        informers.discovery.types[type_] = ServedType(type_, "v1", True, type_.resource.removesuffix("s").capitalize())
        if type_ not in informers.caches:
            informers.caches[type_] = [Cache()]
            informers.caches[type_][0].sync.synced = True
        return informers.caches[type_][0]

    def terminating(self, type_, namespace, name, *finalizers, age=3600, uid=None, **fields):
        found = Terminating(
            namespace, name, uid or f"{type_}/{namespace}/{name}", self.clock.now() - age, finalizers, **fields
        )
        self.cache_of(type_).items[namespace, name] = Marked(found, None)

    def namespace(self, manifest):
        self.vitals.namespaces.items["", manifest["metadata"]["name"]] = NamespaceRecord.of(
            decoded(manifest, Namespace)
        )

    def webhooks(self, manifest, phase="validating"):
        configured = catalog.of_configuration(phase, decoded(manifest, WebhookConfiguration))
        self.webhook_signal.admission[phase].items["", manifest["metadata"]["name"]] = configured

    def server_metrics(self, text, process=1):
        parser = Parser()
        parser.feed(f"{text}\nprocess_start_time_seconds {process}".encode())
        hand_out(self.vitals, parser.finish())

    def lock(self, name="ops/leader", type_=LEASES, **record):
        return FakeLock(self, type_, tuple(name.split("/")), **record)


class FakeLock:
    def __init__(self, world, type_, key, holder="host-a_1", duration=15, age=0, manager=""):
        self._world, self._key = world, key
        self.ref = type_.ref(*key)
        self.feed = world.leases.feeds[type_, ""]
        self.skew = 0
        self._whole_seconds = type_ != LEASES
        then = world.clock.now() - age
        self.record = LockRecord(holder, duration, then - 100, then, written=then, manager=manager)
        self.write(relist=True)

    def write(self, relist=False, **changes):
        self.record = self.record._replace(**changes)
        self.feed.cache.items[self._key] = Marked(None, self.record)
        self.feed.listed() if relist else self.feed.changed(self._key)

    def stamp(self):
        now = self._world.clock.now() + self.skew
        return now // 1 if self._whole_seconds else now

    def renew(self, times=1, every=2.0, request_delay=0.0, relist=False):
        """As client-go does: rest, stamp, send."""
        for _ in range(times):
            self._world.clock.advance(every)
            stamp = self.stamp()
            self._world.clock.advance(request_delay)
            self.write(relist, renewed=stamp)

    def acquire(self, holder):
        self._world.clock.advance(1)
        self.write(holder=holder, duration=15, acquired=self.stamp(), renewed=self.stamp())

    def release(self):
        self._world.clock.advance(1)
        self.write(holder="", duration=1, acquired=self.stamp(), renewed=self.stamp())

    def delete(self):
        del self.feed.cache.items[self._key]
        self.feed.changed(self._key)

    @property
    def tracked(self):
        return self._world.leases.locks[self.ref]

    @property
    def state(self):
        return next((v.state for v in self._world.leases.verdicts() if v.ref == self.ref), None)

    @property
    def latencies(self):
        return [round(latency, 2) for _, latency in self.tracked.recent_latencies()]
