"""`kube-vitals controllers`: each controller, its state and what it owns."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from kube_vitals.assembly import diagnose
from kube_vitals.engine.findings import Finding
from kube_vitals.engine.gaps import listing
from kube_vitals.engine.vitals import Vitals
from kube_vitals.model import text
from kube_vitals.model.builtin_types import is_custom
from kube_vitals.model.errors import UsageError
from kube_vitals.model.resources import LOCK_KINDS, ResourceType
from kube_vitals.outputs import report_json, wording
from kube_vitals.outputs.controller_reliance import Reliance
from kube_vitals.outputs.controller_work import WorkFacts
from kube_vitals.outputs.selection import is_called
from kube_vitals.subjects.controllers.changes import ago
from kube_vitals.subjects.controllers.health import State
from kube_vitals.subjects.controllers.pods import PodRecord, Run
from kube_vitals.subjects.controllers.rights import UPDATE
from kube_vitals.subjects.controllers.state import ControllerSignal
from kube_vitals.subjects.controllers.verdicts import Verdict, verdicts_of
from kube_vitals.subjects.leases.state import State as LockState
from kube_vitals.subjects.types.state import TypeSignal

Json = dict[str, Any]

_RUNS_SHOWN = 5
_OWN_KINDS = ("controller_", "lock_held", "write_loop", "runaway_creation", "object_contested")
_UNHELD = (LockState.EXPIRED, LockState.RELEASED)


class Facts:
    """What is known of a controller, in words. The status page shows the same."""

    def __init__(self, vitals: Vitals) -> None:
        discovery = vitals.of(TypeSignal).discovery
        self._custom_types = sorted(filter(is_custom, discovery.types if discovery else ()))
        self.informers = list(vitals.informer_rows())
        self.reliance = Reliance(vitals)
        self.work = WorkFacts(vitals) if vitals.get(ControllerSignal) else None

    def written_types(self, verdict: Verdict) -> list[str]:
        """The custom types that its roles are meant to let it update."""
        return [str(type_) for type_ in self._custom_types if verdict.controller.rights.names(UPDATE, type_)]

    def of(self, verdict: Verdict, now: float) -> dict[str, Sequence[str]]:
        """Heading -> lines."""
        controller = verdict.controller
        return {
            "state": [_state(verdict)],
            "work": self.work.lines(controller) if self.work and not controller.removed else [],
            "found by": [", ".join(controller.grounds).replace("api_service", "APIService")],
            "account": [controller.record.account or "none"],
            "memory": [f"limit {text.size(controller.memory_limit)}" if controller.memory_limit else "no limit"],
            "pods": [
                f"{pod.name}: {_status(pod)}, {text.count(_restarts([pod]), 'restart')}"
                for pod in controller.pods or ()
            ],
            "exits": [_exit(run, now) for run in list(controller.runs)[: -_RUNS_SHOWN - 1 : -1]],
            "locks": [
                f"{lock.ref.namespace}/{lock.ref.name}: {lock.state}"
                + (f" (likely its own: {join.why})" if (join := controller.locks[lock.ref]).likely else "")
                for lock in verdict.locks
            ]
            + [
                f"{ref.namespace}/{ref.name}: held for life by {pod.name}"
                for ref, pod in controller.lifelong_locks.items()
            ],
            "webhooks": [f"{webhook.id.name} ({webhook.id.phase})" for webhook in verdict.webhooks],
            "APIs": verdict.api_services,
            "may update": [listing(types, 4)] if (types := self.written_types(verdict)) else [],
            "finalizers": [
                f"{one['name']}: on {one['live_objects']:,} {ResourceType(one['group'], one['resource'])}"
                + (f", {one['objects']:,} in deletion" if one["objects"] else "")
                for one in self.reliance.finalizers(verdict)
            ],
            "without it": self.reliance.without_it(verdict),
            "informers": [
                f"{row.type}: {'synced' if row.state.synced else 'not synced'}"
                + (f" in {text.duration(row.state.duration)}" if row.state.synced and row.state.duration else "")
                for row in self.informers
                if row.controller == controller.user
            ],
        }


class Overview:
    def __init__(self, vitals: Vitals, only: str | None, namespace: str = "") -> None:
        """`only` is NAME, KIND/NAME or NAMESPACE/NAME."""
        signal = vitals.of(ControllerSignal)
        report = self._report = diagnose(vitals)
        self._detailed = only is not None
        self._facts = Facts(vitals)
        self._gaps = list(report.not_covered if vitals.outage else signal.gaps())
        everyone = verdicts_of(signal)
        self._verdicts = [v for v in everyone if is_called(v.controller.workload, only, namespace)]
        self.blind = not report.inputs.get("controllers")
        if only and not self._verdicts and not self.blind:
            known = ["{0}/{2}".format(*verdict.controller.workload) for verdict in everyone]
            hint = text.nearest(only.rpartition("/")[2], known) or f" There are: {listing(known, 8) or 'none'}."
            where = f" in {namespace}" if namespace else ""
            raise UsageError(f"{only} is not among the controllers that were found{where}.{hint}")

    def json(self) -> str:
        controllers = [self._entry(verdict) for verdict in self._verdicts]
        document = {"controllers": controllers, "not_covered": [gap._asdict() for gap in self._gaps]}
        return json.dumps(report_json.heading(self._report) | document, indent=2) + "\n"

    def text(self) -> str:
        if not self._verdicts:
            lines = ["Cannot tell which controllers there are." if self.blind else "No controller was found."]
        elif self._detailed:
            lines = [line for verdict in self._verdicts for line in (*self._details(verdict), "")][:-1]
        else:
            heading = ("NAMESPACE", "NAME", "KIND", "STATE", "READY", "RESTARTS", "LIMIT", "OWNS")
            lines = _table([heading, *(table_row(one, self._facts.reliance) for one in self._verdicts)])
            troubles = [found.summary for verdict in self._verdicts for found in self._own_findings(verdict)]
            work, running = self._facts.work, [v.controller for v in self._verdicts if v.health.state is State.RUNNING]
            if unseen := [str(one.workload) for one in running if work and work.unseen(one)]:
                troubles.append(f"The work of {listing(unseen, 8)} is not seen, as the types are not covered.")
            lines += ["", *troubles, "For details, add a controller's name."] if troubles else []
        if self._gaps:
            gaps = wording.gap_lines(replace(self._report, not_covered=self._gaps))
            lines += ["", "Not covered", *(f"- {line}" for line in gaps)]
        return "".join(f"{text.printable(line)}\n" for line in lines)

    def _findings(self, verdict: Verdict) -> list[Finding]:
        workload = verdict.controller.workload
        return [found for found in self._report.findings if found.controller and found.controller[:3] == workload]

    def _own_findings(self, verdict: Verdict) -> list[Finding]:
        return [found for found in self._findings(verdict) if found.kind.startswith(_OWN_KINDS)]

    def _entry(self, verdict: Verdict) -> Json:
        controller, health = verdict.controller, verdict.health
        return controller.workload._asdict() | {
            "state": health.state,
            "reason": health.reason or None,
            "since": _timestamp(health.since),
            "work": self._facts.work and self._facts.work.json(controller),
            "found_by": controller.grounds,
            "service_account": controller.record.account or None,
            "memory_limit_bytes": controller.memory_limit,
            "wanted_pods": controller.record.wanted,
            "pods": [
                {
                    "name": pod.name,
                    "node": pod.node,
                    "ready": pod.ready,
                    "status": _status(pod),
                    "restarts": _restarts([pod]),
                }
                for pod in controller.pods or ()
            ],
            "exits": [
                {
                    "pod": run.pod,
                    "container": run.container,
                    "started": _timestamp(run.started),
                    "ended": _timestamp(run.ended),
                    "reason": run.reason,
                    "exit_code": run.exit_code,
                    "recognised": run.failure.reason if run.failure else "probe" if run.probed else None,
                }
                for run in controller.runs
            ],
            "locks": [
                {"namespace": lock.ref.namespace, "name": lock.ref.name, "lock": LOCK_KINDS[lock.ref.type]}
                | {"state": lock.state, "likely": controller.locks[lock.ref].likely}
                for lock in verdict.locks
            ],
            "lifelong_locks": [{"name": ref.name, "pod": pod.name} for ref, pod in controller.lifelong_locks.items()],
            "webhooks": [
                {"name": webhook.id.name, "phase": webhook.id.phase, "configuration": webhook.configuration}
                for webhook in verdict.webhooks
            ],
            "api_services": verdict.api_services,
            "finalizers": self._facts.reliance.finalizers(verdict),
            "without_it": self._facts.reliance.without_it(verdict),
            "may_update": self._facts.written_types(verdict),
            "informers": [
                {**row.type._asdict(), "source": row.source, "synced": row.state.synced, "seconds": row.state.duration}
                for row in self._facts.informers
                if row.controller == controller.user
            ],
            "findings": [
                {"id": found.id, "kind": found.kind, "incident": found.incident, "summary": found.summary}
                for found in self._findings(verdict)
            ],
        }

    def _details(self, verdict: Verdict) -> Iterator[str]:
        own = self._own_findings(verdict)
        sections = self._facts.of(verdict, self._report.now) | {
            "findings": [
                line
                for found in self._findings(verdict)
                for line in (found.summary, *(f"  {line}" for line in found.evidence if found in own))
            ],
            "advice": [found.advice for found in own],
            "next": [found.next_step for found in own],
        }
        yield str(verdict.controller.workload)
        for heading, lines in sections.items():
            yield from (f"  {'' if index else heading:<12}{line}" for index, line in enumerate(lines))


def table_row(verdict: Verdict, reliance: Reliance) -> tuple[str, ...]:
    controller = verdict.controller
    workload, record, live = controller.workload, controller.record, controller.live_pods()
    ready = sum(pod.ready for pod in live) if len(live) >= record.ready else record.ready
    counts = {
        "lock": len(verdict.locks) + len(controller.lifelong_locks),
        "webhook": len(verdict.webhooks),
        "API": len(verdict.api_services),
        "held object": reliance.held(verdict).total(),
        "deletion": sum(len(hold.objects) for hold in verdict.holds),
    }
    return (
        workload.namespace,
        workload.name,
        workload.kind,
        _state(verdict),
        "-" if controller.removed or controller.pods is None else f"{ready}/{record.wanted}",
        str(_restarts(live)),
        text.size(controller.memory_limit) if controller.memory_limit else "-",
        ", ".join(text.count(number, noun) for noun, number in counts.items() if number) or "-",
    )


def _table(rows: Sequence[tuple[str, ...]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip() for row in rows]


def _state(verdict: Verdict) -> str:
    leaderless = verdict.dead_holders or (verdict.locks and all(lock.state in _UNHELD for lock in verdict.locks))
    return f"{verdict.health.state}{', no leader' if leaderless and verdict.health.state is State.RUNNING else ''}"


def _status(pod: PodRecord) -> str:
    waiting = next((container.waiting for container in pod.containers if container.waiting), "")
    return (
        "Terminating" if pod.deleting else "Ready" if pod.ready else pod.reason or waiting or f"{pod.phase}, not Ready"
    )


def _restarts(pods: Sequence[PodRecord]) -> int:
    return sum(container.restarts for pod in pods for container in pod.containers)


def _exit(run: Run, now: float) -> str:
    return f"{ago(run.ended, now)}, after {text.duration(run.seconds)}: {run.ending}, in {run.pod}"


def _timestamp(moment: float | None) -> str | None:
    return f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%dT%H:%M:%SZ}" if moment else None
