"""Real Prometheus and Alertmanager on loopback, running the mixin, and a receiver for what they deliver."""

import json
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from urllib.parse import urlencode, urlsplit

from aiohttp import web

from kube_vitals.assembly import THRESHOLDS
from lab import mixin, programs
from lab.api import Json, fetch
from lab.background import HttpServer
from lab.process import Process, free_port
from lab.waiting import wait_for

# The mixin's own rules, with minutes and hours cut to seconds. Causes still fire before their effects.
SHORT_WINDOWS: Json = {
    "restartGrace": "4s",
    "webhookWindow": "15s",
    "alerts": {
        "ControllerDown": {"for": "5s", "keepFiringFor": "10s"},
        "ControllerForbidden": {"for": "5s", "keepFiringFor": "10s"},
        "ControllerStalled": {"for": "10s"},
        "ControllerFailing": {"for": "5s", "keepFiringFor": "10s"},
        "ControllersFighting": {"for": "5s", "keepFiringFor": "10s"},
        "ControllerLooping": {"for": "5s", "keepFiringFor": "10s"},
        "ControllerThrottled": {"for": "5s", "keepFiringFor": "10s"},
        "ControllerMemoryTight": {"for": "1m"},
        "LockHeldByDeadPod": {"for": "10s"},
        "WebhookSlow": {"for": "20s"},
        "PolicyBroken": {"for": "10s"},
        "WebhookBlocking": {"for": "15s", "keepFiringFor": "5s"},
        "WebhookUnavailable": {"for": "40s", "keepFiringFor": "5s"},
        "WebhookBypassed": {"for": "20s"},
        "WebhookErrorsIntermittent": {"for": "10s", "period": "3m", "minWindows": 3},
        "WebhookCAExpiring": {"for": "20s"},
        "RequiredLeaseUnheld": {"for": "15s", "keepFiringFor": "2s"},
        "LeaseExpired": {"for": "30s", "keepFiringFor": "2s"},
        "LeaseRenewSlow": {"for": "5s"},
        "LeaderFlapping": {"for": "5s", "restarts": 3, "window": "10m", "step": "5s", "quietFor": "5m"},
        "InformerNotSyncing": {"for": "45s"},
        "APIGroupUnavailable": {"for": "10s", "keepFiringFor": "10s"},
        "InformerSyncSlow": {"for": "5s"},
        "ResourceLarge": {"for": "1m"},
        "TypesNotCovered": {"for": "1m"},
        "FinalizerStuck": {
            "for": "5s",
            "keepFiringFor": "10s",
            "overdue": "15s",
            "overdueByFinalizer": {"foregroundDeletion": "30s"},
        },
        "NamespaceStuck": {"for": "20s", "overdue": "15s"},
        "Blind": {"for": "15s"},
        "Down": {"for": "15s"},
    },
}
# What the exporter must be told for its findings to agree with those.
SHORT_THRESHOLDS = tuple(
    f"--threshold={alert}.{setting}={value}"
    for alert, settings in SHORT_WINDOWS["alerts"].items()
    for setting, value in settings.items()
    if f"{alert}.{setting}" in THRESHOLDS
)
# As anyone might have them: they know nothing of kube-vitals.
_PLAIN_ROUTES: Json = {
    "route": {
        "receiver": "on-call",
        "group_by": ["alertname", "cluster", "namespace"],
        "group_wait": "2s",
        "group_interval": "2s",
    },
    "receivers": [{"name": "on-call"}],
}


@dataclass(frozen=True)
class Notification:
    """One delivery. Each alert has Alertmanager's `status`, `labels` and `annotations`."""

    status: str
    name: str
    alerts: list[Json]

    def has(self, **labels: str) -> bool:
        return any(labels.items() <= alert["labels"].items() for alert in self.alerts)


class _Server(Process):
    def __init__(self, command: Sequence[str], config: Json, folder: Path, flags: Sequence[str]) -> None:
        self.address = f"127.0.0.1:{free_port()}"
        self.url = f"http://{self.address}"
        config_file = folder / f"{Path(command[-1]).name}.yaml"
        config_file.write_text(mixin.to_yaml(config))
        web_flags = [f"--web.listen-address={self.address}", f"--web.external-url={self.url}"]
        super().__init__(
            [*command, f"--config.file={config_file}", *web_flags, *flags], config_file.with_suffix(".log")
        )

    def wait_ready(self) -> Self:
        self.wait_until(lambda: fetch(f"{self.url}/-/ready"))
        return self


class Receiver(HttpServer):
    def __init__(self) -> None:
        self.notifications: list[Notification] = []
        super().__init__(self._receive)

    async def _receive(self, request: web.BaseRequest) -> web.Response:
        body = json.loads(await request.content.read())
        name = body["commonLabels"].get("alertname", "")
        self.notifications.append(Notification(body["status"], name, body["alerts"]))
        return web.Response()


def _alertmanager_command(folder: Path) -> list[str]:
    """Debian's build reads its templates from a fixed path that no flag moves, and will not start without them.

    So where it is merely unpacked, run a copy in which that path is relative, from the folder that it was unpacked to.
    """
    binary = Path(programs.find("alertmanager")).resolve()
    root = binary.parent.parent.parent
    if root == Path("/") or not (root / "usr/share/prometheus/alertmanager/default.tmpl").exists():
        return [str(binary)]
    fixed, relative = b"/usr/share/prometheus/alertmanager", b"usr/share/prometheus//alertmanager"  # of one length
    relocated = folder / "alertmanager"
    relocated.write_bytes(binary.read_bytes().replace(fixed, relative))
    relocated.chmod(0o700)
    return ["env", f"--chdir={root}", str(relocated)]


class Alertmanager(_Server):
    """Runs `config`, with a copy of each notification going to `receiver`."""

    def __init__(self, config: Json, receiver: Receiver, folder: Path) -> None:
        copied = {"webhook_configs": [{"url": receiver.url, "send_resolved": True}]}
        config = config | {"receivers": [entry | copied for entry in config["receivers"]]}
        flags = [f"--storage.path={folder}/silences", "--cluster.listen-address="]
        super().__init__(_alertmanager_command(folder), config, folder, flags)

    def post(self, alerts: Sequence[Json]) -> None:
        """Raise alerts, as Prometheus would."""
        fetch(f"{self.url}/api/v2/alerts", "POST", json.dumps(alerts).encode(), {"Content-Type": "application/json"})

    def alerts(self) -> list[Json]:
        """The active alerts, muted ones included."""
        found: list[Json] = json.loads(fetch(f"{self.url}/api/v2/alerts"))
        return found


class Monitoring:
    """Scrapes `exporters` as the job kube-vitals. Use as a context manager.

    `exporters` is a list of base URLs, or one such list for each value of the cluster label.
    `settings` are merged into the mixin's; the default is SHORT_WINDOWS. All `replicas` of Prometheus send to one
    Alertmanager, and `prometheus` is the first.
    """

    def __init__(
        self,
        exporters: Sequence[str] | Mapping[str, Sequence[str]],
        settings: mixin.Overrides = SHORT_WINDOWS,
        prometheus_flags: Sequence[str] = (),
        replicas: int = 1,
    ) -> None:
        self._exporters = exporters if isinstance(exporters, Mapping) else {"": exporters}
        self._settings = settings
        self._prometheus_flags = prometheus_flags
        self._replicas = replicas

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="kube-vitals-monitoring-")))
            receiver = stack.enter_context(Receiver())
            self.notifications = receiver.notifications
            self.alertmanager = stack.enter_context(Alertmanager(_PLAIN_ROUTES, receiver, folder))
            rules = mixin.to_yaml(mixin.rules(self._settings))
            self.replicas = [
                stack.enter_context(self._start_prometheus(rules, folder / f"replica-{number}"))
                for number in range(self._replicas)
            ]
            self.prometheus = self.replicas[0]
            for server in (self.alertmanager, *self.replicas):
                server.wait_ready()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def api(self, path: str, **parameters: str | float) -> Json:
        """The `data` of a call to Prometheus's /api/v1."""
        url, form = f"{self.prometheus.url}/api/v1/{path}", urlencode(parameters)
        # Dashboard queries are too long for a URL.
        answer = fetch(url, "POST", form.encode()) if path.startswith("query") else fetch(f"{url}?{form}")
        data: Json = json.loads(answer)["data"]
        return data

    def query(self, expression: str) -> list[tuple[dict[str, str], float]]:
        return [
            (sample["metric"], float(sample["value"][1])) for sample in self.api("query", query=expression)["result"]
        ]

    def delivered(self, name: str, status: str = "firing", /, **labels: str) -> list[Notification]:
        """The notifications so far of the alert `name` that hold an alert with these labels."""
        return [
            sent for sent in self.notifications if (sent.name, sent.status) == (name, status) and sent.has(**labels)
        ]

    def expect(self, name: str, status: str = "firing", /, timeout: float = 90, **labels: str) -> Notification:
        return wait_for(lambda: self.delivered(name, status, **labels), f"{name}{labels} as {status}", timeout)[0]

    def _start_prometheus(self, rules: str, folder: Path) -> _Server:
        folder.mkdir()
        (folder / "rules.yaml").write_text(rules)
        targets = [
            {"targets": [urlsplit(url).netloc for url in urls], "labels": {"cluster": cluster}}
            for cluster, urls in self._exporters.items()
        ]
        config = {
            # A scrape may not outlast its interval, and on a busy machine one can take over a second.
            "global": {"scrape_interval": "2s", "evaluation_interval": "2s"},
            "rule_files": ["rules.yaml"],
            "alerting": {"alertmanagers": [{"static_configs": [{"targets": [self.alertmanager.address]}]}]},
            "scrape_configs": [{"job_name": "kube-vitals", "static_configs": targets}],
        }
        flags = [f"--storage.tsdb.path={folder}/prometheus", "--rules.alert.resend-delay=10s", *self._prometheus_flags]
        return _Server([programs.find("prometheus")], config, folder, flags)
