"""The programs under measurement, and how their CPU and memory are read."""

import compileall
import re
import sysconfig
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil

import kube_vitals
from benchmarks import workload
from lab.api import fetch
from lab.cluster import Cluster
from lab.exporter import COMMAND, Scrape
from lab.process import Process, free_port

MIB = 2**20


def cpu_seconds(process: Process) -> float:
    """User and system time, with that of children that have ended."""
    return float(sum(psutil.Process(process.popen.pid).cpu_times()[:4]))


def resident_mib(process: Process) -> float:
    """With that of living children."""
    total, parent = 0, psutil.Process(process.popen.pid)
    for each in (parent, *parent.children(recursive=True)):
        with suppress(psutil.Error):
            # Between fork and exec, a child shows its parent's memory as its own.
            if each is parent or each.cmdline() != parent.cmdline():
                total += each.memory_info().rss
    return total / MIB


class Subject(Process):
    name: str

    def __init__(self, cluster: Cluster, command: list[str], port: int) -> None:
        self.url = f"http://127.0.0.1:{port}"
        self._sampled_peak = 0.0
        super().__init__([*command, f"--kubeconfig={cluster.admin_kubeconfig}"], cluster.path(f"{self.name}.log"))

    def scrape(self) -> str:
        return fetch(f"{self.url}/metrics").decode()

    def sees_all(self, namespaces: int) -> bool:
        """Whether it publishes every terminating object that it can know of."""
        raise NotImplementedError

    def peak_mib(self) -> float:
        """The kernel's high-water mark, or the highest sum with a child process that was sampled."""
        status = Path(f"/proc/{self.popen.pid}/status").read_text()
        return max(int(re.findall(r"VmHWM:\s+(\d+)", status)[0]) / 1024, self._sampled_peak)

    def wait_for_sync(self, namespaces: int) -> float:
        """Returns the CPU seconds used. Scrapes only once the program has gone quiet, as a scrape costs CPU too."""
        for _ in range(600):
            before = cpu_seconds(self)
            for _ in range(20):
                self._sampled_peak = max(self._sampled_peak, resident_mib(self))
                time.sleep(0.05)
            used = cpu_seconds(self)
            with suppress(OSError):
                if used - before < 0.03 and self.sees_all(namespaces):
                    return used
        raise TimeoutError(f"{self.name} did not sync:\n{self.output()[-2000:]}")


@cache
def compile_bytecode() -> None:
    """As pip does for users. Compiling on import would double the CPU of a start, and leave 5 MiB behind."""
    for folder in (Path(kube_vitals.__file__).parent, sysconfig.get_path("purelib")):
        compileall.compile_dir(folder, quiet=2)


class KubeVitals(Subject):
    name = "kube-vitals"

    def __init__(self, cluster: Cluster, *flags: str) -> None:
        compile_bytecode()
        port = free_port()
        super().__init__(cluster, [*COMMAND, "serve", f"--web.listen-address=127.0.0.1:{port}", *flags], port)

    def sees_all(self, namespaces: int) -> bool:
        fetch(f"{self.url}/readyz")
        scrape = Scrape(self.scrape())
        all_synced = all(synced for _, synced in scrape.series("informer_synced"))
        return all_synced and scrape.value("finalizer_objects") == namespaces * workload.TERMINATING_PER_NAMESPACE


class Peer(Subject):
    """kube-state-metrics, cut down to the types and metrics that come closest to kube-vitals' signals."""

    name = "kube-state-metrics"

    def __init__(self, cluster: Cluster, binary: Path) -> None:
        port = free_port()
        command = [
            str(binary),
            "--host=127.0.0.1",
            f"--port={port}",
            "--telemetry-host=127.0.0.1",
            f"--telemetry-port={free_port()}",
            "--resources=pods,configmaps,secrets,leases,mutatingwebhookconfigurations,validatingwebhookconfigurations",
            "--metric-allowlist=kube_.*_deletion_timestamp,kube_lease_.*,kube_.*webhookconfiguration_.*",
        ]
        super().__init__(cluster, command, port)

    def sees_all(self, namespaces: int) -> bool:
        found = self.scrape().count("\nkube_pod_deletion_timestamp{")
        return found == namespaces * workload.TERMINATING_PODS_PER_NAMESPACE
