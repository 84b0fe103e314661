"""Stage five incidents on a real control plane, and print each alert as Alertmanager delivers it."""

import argparse
import shutil
import signal
import sys
import tempfile
import textwrap
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from lab import apt, audit, programs
from lab.cluster import Cluster
from lab.exporter import Exporter
from lab.incidents import founding
from lab.mixin import MixinError
from lab.monitoring import SHORT_WINDOWS, Monitoring, Notification
from lab.process import Process, free_port

_PROGRAMS = ("etcd", "kube-apiserver", "kube-controller-manager", "kubectl", "prometheus", "alertmanager", "jsonnet")
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
# What Debian's Prometheus depends on for its pages.
_UI_PACKAGES = (
    *("libjs-bootstrap4", "libjs-d3", "libjs-eonasdan-bootstrap-datetimepicker", "libjs-jquery", "libjs-moment"),
    *("libjs-jquery-hotkeys", "libjs-moment-timezone", "libjs-mustache", "libjs-popper.js", "libjs-rickshaw"),
    "fonts-glyphicons-halflings",
)
# The delayed controller manager takes minutes over any namespace, which is not one of the stories.
SETTINGS = SHORT_WINDOWS | {"alerts": SHORT_WINDOWS["alerts"] | {"NamespaceStuck": {"overdue": "15m"}}}


class Incident(NamedTuple):
    """A story, and the alerts that tell it: each a name, and labels that it must carry."""

    story: str
    alerts: dict[str, dict[str, str]]

    def undelivered(self, monitoring: Monitoring) -> list[str]:
        return [name for name, labels in self.alerts.items() if not monitoring.delivered(name, **labels)]


INCIDENTS = (
    Incident(
        "A controller is slow to load many large Secrets",
        {"KubeVitalsInformerSyncSlow": {"controller": founding.SECRETS_CONTROLLER, "resource": "secrets"}},
    ),
    Incident(
        "A webhook hangs on one call in five",
        {"KubeVitalsWebhookErrorsIntermittent": {"webhook": founding.FLAKY_WEBHOOK}},
    ),
    Incident(
        "A CRD is removed under an operator, whose finalizer then stays",
        {
            "KubeVitalsFinalizerStuck": {"finalizer": founding.STUCK_FINALIZER},
            "KubeVitalsInformerNotSyncing": {"source": "audit", "resource": "routes"},
        },
    ),
    Incident(
        "Slow API calls put one leader at risk, and another keeps restarting",
        {
            "KubeVitalsLeaseRenewSlow": {"lease": "kube-controller-manager"},
            "KubeVitalsLeaderFlapping": {"lease": "db-operator-lock"},
        },
    ),
    Incident(
        "A webhook outlives its namespace, and blocks a Deployment",
        {"KubeVitalsWebhookBlocking": {"webhook": founding.ORPHANED_WEBHOOK}},
    ),
)


class Lab(NamedTuple):
    cluster: Cluster
    exporter: Exporter
    monitoring: Monitoring


@contextmanager
def _started(report: Callable[[str], None], prometheus_flags: Sequence[str]) -> Iterator[Lab]:
    """A control plane that audits to an exporter, which Prometheus scrapes."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="kube-vitals-demo-")))
        audit_port = free_port()
        report("Starting etcd and kube-apiserver")
        cluster = stack.enter_context(Cluster(audit.webhook_flags(folder, audit_port)))
        report("Starting kube-vitals, Prometheus and Alertmanager")
        flags = [f"--audit.listen-address=127.0.0.1:{audit_port}", "--apiserver-metrics.interval=3s"]
        exporter = stack.enter_context(Exporter(cluster.admin_kubeconfig, *flags)).wait_ready()
        monitoring = stack.enter_context(Monitoring([exporter.url], SETTINGS, prometheus_flags))
        yield Lab(cluster, exporter, monitoring)


def _stage(cluster: Cluster, report: Callable[[str], None]) -> None:
    secrets, flaky, crd, leaders, orphan = (f"Staging: {incident.story}" for incident in INCIDENTS)
    report(secrets)
    founding.slow_secrets_informer(cluster)
    report(flaky)
    founding.flaky_webhook(cluster)
    report(crd)
    founding.vanished_crd(cluster)
    report(leaders)
    founding.restarting_operator(cluster)
    founding.slow_controller_manager(cluster)
    report(orphan)
    founding.orphaned_webhook(cluster)
    founding.deploy_behind_orphaned_webhook(cluster)


def _prometheus_pages() -> Path | None:
    """A complete copy of the pages of Debian's Prometheus. None for a build that brings its own."""
    root = Path(programs.find("prometheus")).resolve().parent.parent.parent
    pages = Path("usr/share/prometheus/web")
    if not (root / pages / "templates").is_dir():
        return None
    if (root / pages / "static/jquery").exists():
        return root / pages
    copy = programs.CACHE / "prometheus-pages"
    if not (copy / pages).exists():
        try:
            apt.unpack(_UI_PACKAGES, apt.distribution()[1], copy)
        except apt.FetchError as error:
            print(f"Prometheus's pages will be unstyled: {error}", file=sys.stderr)
            return root / pages
        # They reach the libraries by relative links.
        shutil.copytree(root / pages, copy / pages, symlinks=True)
    return copy / pages


def _where_to_look(lab: Lab, pages: Path | None) -> str:
    prometheus = lab.monitoring.prometheus.url + ("/classic" if pages else "")
    return f"""
  Findings and their causes  {lab.exporter.url}/
  Metrics                    {lab.exporter.url}/metrics
  Prometheus alerts          {prometheus}/alerts
  Prometheus graphs          {prometheus}/graph
  Alertmanager, as JSON      {lab.monitoring.alertmanager.url}/api/v2/alerts

  To run the commands that the alerts suggest, in another shell:
    export KUBECONFIG={lab.cluster.admin_kubeconfig} PATH={Path(programs.find("kubectl")).parent}:$PATH
"""


def _formatted(notification: Notification) -> str:
    """The heading names the alert and its receiver; then each alert's description, with its command unbroken."""
    severity = notification.alerts[0]["labels"]["severity"]
    lines = [f"{notification.status.upper()} {notification.name} ({severity}) to {notification.receiver}"]
    for alert in notification.alerts:
        *facts, command = alert["annotations"]["description"].splitlines()
        if alert["status"] == "resolved":
            facts, command = [f"Over: {facts[0].split('. ')[0]}"], ""
        for fact in facts:
            lines += textwrap.wrap(fact, 100, initial_indent="  ", subsequent_indent="  ", break_on_hyphens=False)
        if command:
            lines += [f"  {command}", f"  Runbook: {alert['annotations']['runbook_url']}"]
    return "\n".join(lines) + "\n"


def follow(
    monitoring: Monitoring, needed: Sequence[Process], report: Callable[[str], None], deadline: float | None
) -> int:
    """Print notifications as they come. With a deadline, return 0 once all INCIDENTS are delivered; else go on."""
    printed, complete, once = 0, False, deadline is not None
    while True:
        # Read before printing, so that nothing counts as delivered that was not shown.
        waiting = {incident.story: names for incident in INCIDENTS if (names := incident.undelivered(monitoring))}
        for notification in monitoring.notifications[printed:]:
            report(_formatted(notification))
            printed += 1
        if not waiting and not complete:
            complete = True
            report("All five incidents were delivered." + ("" if once else " Press Ctrl-C to stop."))
        if once and complete:
            return 0
        if deadline is not None and time.monotonic() > deadline:
            for story, names in waiting.items():
                print(f"Not delivered: {', '.join(names)} ({story})", file=sys.stderr)
            return 1
        for process in (*needed, monitoring.prometheus, monitoring.alertmanager):
            if not process.running:
                print(f"{' '.join(process.command)} has exited:\n{process.output()[-2000:]}", file=sys.stderr)
                return 1
        time.sleep(0.5)


def _run(once: bool, timeout: float) -> int:
    for program in _PROGRAMS:
        programs.find(program)
    pages = _prometheus_pages()
    began = time.monotonic()

    def report(text: str) -> None:
        print(f"[{time.monotonic() - began:3.0f}s] {text}", flush=True)

    with _started(report, (f"--web.local-assets={pages}",) if pages else ()) as lab:
        try:
            print(_where_to_look(lab, pages), flush=True)
            _stage(lab.cluster, report)
            report("Waiting for alerts. These are the real rules, with minutes and hours cut to seconds.\n")
            needed = [lab.cluster.apiserver, lab.exporter]
            return follow(lab.monitoring, needed, report, began + timeout if once else None)
        finally:
            _ignore_stop_signals()


def _ignore_stop_signals() -> None:
    """A second Ctrl-C must not cut the clean-up short."""
    for number in _STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)


def _stop(*_: object) -> None:
    _ignore_stop_signals()
    raise KeyboardInterrupt


def main() -> int:
    parser = argparse.ArgumentParser(prog="make demo ARGS=", description=__doc__)
    parser.add_argument("--once", action="store_true", help="exit as soon as all five have been delivered")
    parser.add_argument("--timeout", type=float, default=240, help="seconds after which --once fails (default: 240)")
    arguments = parser.parse_args()
    for number in _STOP_SIGNALS:
        signal.signal(number, _stop)
    try:
        return _run(arguments.once, arguments.timeout)
    except KeyboardInterrupt:
        with suppress(OSError):  # after SIGHUP there is no terminal
            print("\nStopped, and cleaned up.", flush=True)
        return int(arguments.once)
    except (programs.MissingProgramError, MixinError, OSError, RuntimeError) as error:
        print(f"The demo failed: {error}", file=sys.stderr)
        return 1


if __name__ == "__main__":
    sys.exit(main())
