"""A real control plane whose API server posts its audit stream to the real `kube-vitals serve`."""

import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from lab import audit, programs
from lab.cluster import Cluster
from lab.exporter import Exporter
from lab.process import Process, free_port

CONTROLLER_MANAGER = "system:kube-controller-manager"
# Before 1.30 the gate does not exist, and clients never stream.
WITHOUT_STREAMING = ["--feature-gates=WatchListClient=false"] if programs.KUBERNETES_MINOR >= 30 else []
# Fewer watches make the exporter start sooner. Audited informers do not depend on them.
LEAN = ("--resources.include=configmaps", "--no-apiserver-metrics")


@dataclass
class AuditedLab:
    cluster: Cluster
    exporter: Exporter
    log: Path

    def run_as(self, token, program, *flags, url=None):
        kubeconfig = self.cluster.kubeconfig(token, url)
        command = [programs.find(program), f"--kubeconfig={kubeconfig}", "--secure-port=0", "--leader-elect=false"]
        return Process([*command, *flags], self.cluster.path(f"{program}.log"))

    def account(self, name, *verbs):
        """A service account with `verbs` on every type: its token, and its labels in the audit series."""
        rules = [{"apiGroups": ["*"], "resources": ["*"], "verbs": verbs}] if verbs else []
        labels = {"source": "audit", "controller": f"system:serviceaccount:default:{name}"}
        return self.cluster.service_account(name, rules), labels


@contextmanager
def audited_lab():
    port = free_port()
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder) / "audit.log"
        with (
            Cluster([*audit.log_flags(log), *audit.webhook_flags(Path(folder), port)]) as cluster,
            Exporter(cluster.admin_kubeconfig, f"--audit.listen-address=127.0.0.1:{port}", *LEAN) as exporter,
        ):
            exporter.wait_ready().expect("input_up", 1, input="audit")
            yield AuditedLab(cluster, exporter, log)
