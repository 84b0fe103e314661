"""The subjects, put together: each is built with what it needs, and its parts are listed once."""

from collections.abc import Iterator, Sequence
from functools import partial
from types import ModuleType
from typing import NamedTuple

from kube_vitals.causes import audit as audit_causes
from kube_vitals.causes import controllers as controller_causes
from kube_vitals.causes import deletions as deletion_causes
from kube_vitals.causes import informers as informer_causes
from kube_vitals.causes import leases as lease_causes
from kube_vitals.causes import loads as load_causes
from kube_vitals.causes import policies as policy_causes
from kube_vitals.causes import throttling as throttling_causes
from kube_vitals.causes import webhooks as webhook_causes
from kube_vitals.causes import work as work_causes
from kube_vitals.causes import writes as write_causes
from kube_vitals.engine.detection import Detector, Linker
from kube_vitals.engine.findings import Report
from kube_vitals.engine.kind import Kind
from kube_vitals.engine.report import evaluate
from kube_vitals.engine.signal import Signal
from kube_vitals.engine.vitals import Vitals
from kube_vitals.impact.holdings import HoldingSignal
from kube_vitals.model.cache import Cache
from kube_vitals.model.clock import Clock
from kube_vitals.settings import Settings
from kube_vitals.subjects.audit import metrics as audit_metrics
from kube_vitals.subjects.audit.state import AuditSignal
from kube_vitals.subjects.controllers import findings as controller_findings
from kube_vitals.subjects.controllers import kinds as controller_kinds
from kube_vitals.subjects.controllers import metrics as controller_metrics
from kube_vitals.subjects.controllers.state import ControllerSignal
from kube_vitals.subjects.controllers.writers import Writers
from kube_vitals.subjects.deletions import findings as deletion_findings
from kube_vitals.subjects.deletions import kinds as deletion_kinds
from kube_vitals.subjects.deletions import metrics as deletion_metrics
from kube_vitals.subjects.deletions.state import DeletionSignal
from kube_vitals.subjects.informers import findings as informer_findings
from kube_vitals.subjects.informers import kinds as informer_kinds
from kube_vitals.subjects.informers import metrics as informer_metrics
from kube_vitals.subjects.leases import findings as lease_findings
from kube_vitals.subjects.leases import kinds as lease_kinds
from kube_vitals.subjects.leases import metrics as lease_metrics
from kube_vitals.subjects.leases.state import LeaseSignal
from kube_vitals.subjects.loads import findings as load_findings
from kube_vitals.subjects.loads import kinds as load_kinds
from kube_vitals.subjects.loads import metrics as load_metrics
from kube_vitals.subjects.loads.accounts import Accounts
from kube_vitals.subjects.loads.state import LoadSignal
from kube_vitals.subjects.policies import findings as policy_findings
from kube_vitals.subjects.policies import kinds as policy_kinds
from kube_vitals.subjects.policies import metrics as policy_metrics
from kube_vitals.subjects.policies.state import PolicySignal
from kube_vitals.subjects.server.state import ApiServers
from kube_vitals.subjects.throttling import findings as throttling_findings
from kube_vitals.subjects.throttling import kinds as throttling_kinds
from kube_vitals.subjects.throttling import metrics as throttling_metrics
from kube_vitals.subjects.throttling.state import ThrottlingSignal
from kube_vitals.subjects.types import findings as type_findings
from kube_vitals.subjects.types import kinds as type_kinds
from kube_vitals.subjects.types.state import TypeSignal
from kube_vitals.subjects.webhooks import findings as webhook_findings
from kube_vitals.subjects.webhooks import kinds as webhook_kinds
from kube_vitals.subjects.webhooks import metrics as webhook_metrics
from kube_vitals.subjects.webhooks.catalog import Webhook
from kube_vitals.subjects.webhooks.state import WebhookSignal
from kube_vitals.subjects.work import findings as work_findings
from kube_vitals.subjects.work import kinds as work_kinds
from kube_vitals.subjects.work import metrics as work_metrics
from kube_vitals.subjects.work.state import WorkSignal
from kube_vitals.subjects.work.verdicts import failing_controllers
from kube_vitals.subjects.writes import findings as write_findings
from kube_vitals.subjects.writes import kinds as write_kinds
from kube_vitals.subjects.writes import metrics as write_metrics
from kube_vitals.subjects.writes.state import WriteSignal
from kube_vitals.subjects.writes.verdicts import useless_writers


class Parts(NamedTuple):
    name: str
    # The other parts run only while this is switched on.
    signal: type[Signal]
    kinds: ModuleType | None
    detectors: Sequence[Detector]
    linkers: Sequence[Linker]
    # It has a `SECTION`, and `sources(vitals)`.
    metrics: ModuleType | None


PARTS = (
    Parts("leases", LeaseSignal, lease_kinds, lease_findings.DETECTORS, lease_causes.LINKERS, lease_metrics),
    Parts(
        "webhooks", WebhookSignal, webhook_kinds, webhook_findings.DETECTORS, webhook_causes.LINKERS, webhook_metrics
    ),
    Parts("types", TypeSignal, type_kinds, type_findings.DETECTORS, (), None),
    Parts("policies", PolicySignal, policy_kinds, policy_findings.DETECTORS, policy_causes.LINKERS, policy_metrics),
    Parts(
        "finalizers",
        DeletionSignal,
        deletion_kinds,
        deletion_findings.DETECTORS,
        deletion_causes.LINKERS,
        deletion_metrics,
    ),
    Parts(
        "controllers",
        ControllerSignal,
        controller_kinds,
        controller_findings.DETECTORS,
        controller_causes.LINKERS,
        controller_metrics,
    ),
    Parts("inflight", LoadSignal, load_kinds, load_findings.DETECTORS, load_causes.LINKERS, load_metrics),
    Parts("audit", AuditSignal, None, (), audit_causes.LINKERS, audit_metrics),
    Parts(
        "informers", TypeSignal, informer_kinds, informer_findings.DETECTORS, informer_causes.LINKERS, informer_metrics
    ),
    Parts("work", WorkSignal, work_kinds, work_findings.DETECTORS, work_causes.LINKERS, work_metrics),
    Parts("writes", WriteSignal, write_kinds, write_findings.DETECTORS, write_causes.LINKERS, write_metrics),
    Parts(
        "throttling",
        ThrottlingSignal,
        throttling_kinds,
        throttling_findings.DETECTORS,
        throttling_causes.LINKERS,
        throttling_metrics,
    ),
)

KINDS = [kind for part in PARTS if part.kinds for kind in vars(part.kinds).values() if isinstance(kind, Kind)]
ALERTS = sorted({alert for kind in KINDS for alert in (kind.alert, kind.page) if alert})
THRESHOLDS = {f"{kind.alert}.{name}": limit for kind in KINDS for name, limit in kind.thresholds.items()}


def assemble(settings: Settings, clock: Clock) -> Vitals:
    vitals, on = Vitals(settings, clock), settings.collectors
    conversions: Cache[tuple[Webhook, ...]] = Cache()
    # It holds what is served, so it exists whatever is switched off.
    types = vitals.add(TypeSignal(conversions, settings, clock))
    leases = webhooks = deletions = controllers = loads = None
    if "leases" in on:
        leases = vitals.add(LeaseSignal(settings, clock))
    if "webhooks" in on:
        webhooks = vitals.add(WebhookSignal(conversions, vitals.namespaces, settings, clock))
        vitals.add(PolicySignal(webhooks.workloads, clock))
    if "finalizers" in on:
        deletions = vitals.add(DeletionSignal(types, vitals.namespaces, settings, clock))
    if "controllers" in on:
        controllers = vitals.add(ControllerSignal(types, leases, webhooks, deletions, settings, clock))
    if settings.apiserver_metrics_interval and on & {"informers", "webhooks"}:
        vitals.add(ApiServers(clock, settings.apiserver_metrics_interval))
    if settings.inflight_interval and "informers" in on:
        loads = vitals.add(LoadSignal(Accounts(controllers, leases), types, settings, clock))
        if controllers:
            controllers.load_of_run = loads.interrupted_load
    if controllers:
        _judge_work(vitals, controllers, loads)
    if settings.audit.enabled:
        vitals.add(AuditSignal(clock, leases.is_leader_lock if leases else None, loads))
    return vitals


def _judge_work(vitals: Vitals, controllers: ControllerSignal, loads: LoadSignal | None) -> None:
    """Where several of these hold for one controller, the first names its state."""
    writers = Writers(controllers.directory)
    if loads:
        throttling = vitals.add(ThrottlingSignal(loads.accounts, vitals.clock))
        loads.page_observers.append(throttling.observe)
        controllers.work_judges.append(throttling.healths)
    if controllers.types.watches_types:
        vitals.add(HoldingSignal(controllers))
        work = vitals.add(WorkSignal(controllers, writers))
        writes = vitals.add(WriteSignal(writers, vitals.settings, vitals.clock))
        controllers.work_judges += [partial(failing_controllers, work), partial(useless_writers, writes)]
        if loads:
            loads.page_observers.append(writes.observe_page)


def switched_on(vitals: Vitals) -> Iterator[Parts]:
    return (part for part in PARTS if part.signal in vitals.signals)


def diagnose(vitals: Vitals) -> Report:
    parts = list(switched_on(vitals))
    return evaluate(vitals, {part.name: part.detectors for part in parts}, {part.name: part.linkers for part in parts})
