"""What the demo runs: a stock control plane, the exporter, Prometheus and Alertmanager."""

import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from lab import apt, programs
from lab.api import fetch
from lab.cluster import FRESH_SIZES, Cluster
from lab.exporter import Exporter
from lab.monitoring import SHORT_THRESHOLDS, SHORT_WINDOWS, Monitoring

_PROGRAMS = ("etcd", "kube-apiserver", "kube-controller-manager", "kubectl", "prometheus", "alertmanager", "jsonnet")
# What Debian's Prometheus depends on for its pages.
_UI_PACKAGES = (
    *("libjs-bootstrap4", "libjs-d3", "libjs-eonasdan-bootstrap-datetimepicker", "libjs-jquery", "libjs-moment"),
    *("libjs-jquery-hotkeys", "libjs-moment-timezone", "libjs-mustache", "libjs-popper.js", "libjs-rickshaw"),
    "fonts-glyphicons-halflings",
)
_EXPORTER_FLAGS = (
    *("--apiserver-metrics.interval=3s", "--stuck-after=10s", *SHORT_THRESHOLDS),
    # The killed controller's link is narrow, so that its load can be watched. Once fixed, it must not count as slow.
    "--threshold=InformerSyncSlow.longerThan=1m",
)


class Stack(NamedTuple):
    cluster: Cluster
    exporter: Exporter
    monitoring: Monitoring
    # Title -> URL. Each has been opened.
    addresses: dict[str, str]


def fetch_programs() -> None:
    for program in _PROGRAMS:
        programs.find(program)


@contextmanager
def started(report: Callable[[str], None]) -> Iterator[Stack]:
    pages = _prometheus_pages()
    with ExitStack() as running:
        report("Starting etcd and kube-apiserver")
        cluster = running.enter_context(Cluster(FRESH_SIZES))
        report("Starting kube-vitals, Prometheus and Alertmanager")
        # By the variable rather than the flag, which every suggested command would repeat.
        kubeconfig, variables = cluster.admin_kubeconfig, {"KUBECONFIG": str(cluster.admin_kubeconfig)}
        exporter = running.enter_context(Exporter(kubeconfig, "--kubeconfig=", *_EXPORTER_FLAGS, env=variables))
        settings = SHORT_WINDOWS | {"exporterURL": exporter.url}
        flags = [f"--web.local-assets={pages}"] if pages else []
        monitoring = running.enter_context(Monitoring([exporter.url], settings, flags))
        exporter.wait_ready()
        prometheus = monitoring.prometheus.url + ("/classic" if pages else "")
        addresses = {
            "Status page": f"{exporter.url}/",
            "Metrics": f"{exporter.url}/metrics",
            "Prometheus alerts": f"{prometheus}/alerts",
            "Prometheus graphs": f"{prometheus}/graph",
            # Debian's build has no web interface.
            "Alertmanager, as JSON": f"{monitoring.alertmanager.url}/api/v2/alerts",
        }
        for title, url in addresses.items():
            try:
                fetch(url)
            except OSError as error:
                raise RuntimeError(f"{title} does not open at {url}: {error}") from error
        yield Stack(cluster, exporter, monitoring, addresses)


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
