"""The signals, each named once. Every layer finds its own part of a signal by that name.

| Part | Module | Defines |
|---|---|---|
| State | the one given here, under `signals` | a `Signal` |
| Input | `inputs.NAME` | `running(context)`, an async context manager |
| Detectors | `signals.diagnosis.detectors.NAME` | `DETECTORS` |
| Linkers | `signals.diagnosis.linkers.NAME` | `LINKERS` |
| Metrics | `outputs.series.NAME` | `SECTION` and `sources(vitals)` |

A signal leaves out the parts that it does not need.
"""

from functools import cache
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import NamedTuple


class Registered(NamedTuple):
    name: str
    # As MODULE:CLASS.
    state: str
    # Whether `--no-collector.NAME` switches it off.
    collector: bool = True


# A signal may use those above it while it is created.
SIGNALS = (
    Registered("informers", "informers:InformerSignal"),
    Registered("leases", "leases.board:LeaseSignal"),
    Registered("webhooks", "webhooks.board:WebhookSignal"),
    Registered("policies", "policies.bindings:PolicySignal", collector=False),
    Registered("finalizers", "finalizers:FinalizerSignal"),
    Registered("controllers", "controllers.state:ControllerSignal"),
    Registered("apiserver_metrics", "increments:ApiServers", collector=False),
    Registered("inflight", "inflight.signal:InflightSignal", collector=False),
    Registered("audit", "audit.stream:AuditSignal", collector=False),
)


@cache
def part(package: str, signal: str) -> ModuleType | None:
    name = f"kube_vitals.{package}.{signal}"
    return import_module(name) if find_spec(name) else None
