"""One run of a real program as a pod's container: it ends by itself, at its memory limit, or at its probe."""

import re
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from lab import programs
from lab.api import Json
from lab.cluster import Cluster
from lab.node_status import Exit
from lab.process import Process

_CHECK_EVERY = 0.05
_UNITS = {"": 1, "k": 10**3, "M": 10**6, "G": 10**9, "Ki": 2**10, "Mi": 2**20, "Gi": 2**30}


@dataclass(frozen=True)
class Sandbox:
    """What a container is given. `termination_log` stands for /dev/termination-log."""

    pod: Json
    token: str
    kubeconfig: Path
    termination_log: Path


@dataclass
class Program:
    """What an image does. Its fields may be changed at any time; `command`, `url` and `env` count from the next run.

    `ready` and `alive` are its readiness and liveness probes. If `alive` has not been true by `probe_deadline` seconds
    after the start, the program gets SIGTERM, and SIGKILL after the pod's grace period.
    """

    command: Callable[[Sandbox], Sequence[str | Path]]
    url: str | None = None
    env: Mapping[str, str] = field(default_factory=dict)
    ready: Callable[[Process], object] = lambda _: True
    alive: Callable[[Process], object] = lambda _: False
    probe_deadline: float | None = None


def controller_manager(*flags: str, url: str | None = None) -> Program:
    """The real controller manager as an image: a client-go program that uses the pod's service account."""
    program = programs.find("kube-controller-manager")
    return Program(lambda sandbox: [program, f"--kubeconfig={sandbox.kubeconfig}", "--secure-port=0", *flags], url)


class Run:
    def __init__(self, cluster: Cluster, pod: Json, program: Program) -> None:
        metadata, spec = pod["metadata"], pod["spec"]
        token = cluster.token(metadata["namespace"], spec.get("serviceAccountName", "default"))
        self._sandbox = Sandbox(pod, token, cluster.kubeconfig(token, program.url), cluster.path("termination-log"))
        self._sandbox.termination_log.touch()
        self._program = program
        self._limit = _memory_limit(spec["containers"][0]) or _memory_limit(spec)
        self._grace = spec["terminationGracePeriodSeconds"]
        env = {
            # Go's default, whatever the lab's own is: a pod's memory is measured.
            "GOGC": "100",
            "HOSTNAME": spec.get("hostname", metadata["name"]),
            "POD_NAME": metadata["name"],
            "POD_NAMESPACE": metadata["namespace"],
            "KUBECONFIG": str(self._sandbox.kubeconfig),
            "TERMINATION_LOG": str(self._sandbox.termination_log),
            **{item["name"]: item["value"] for item in spec["containers"][0].get("env", []) if "value" in item},
            **program.env,
        }
        self.started = time.time()
        self.process = Process(program.command(self._sandbox), cluster.path(f"{metadata['name']}.log"), env)
        self.peak_memory = 0
        self.exit: Exit | None = None

    def supervise(self, stop: threading.Event, on_ready: Callable[[], None], on_probe_kill: Callable[[], None]) -> Exit:
        """Return when the program has ended. `stop` ends it gracefully."""
        ready = alive = oom = False
        while self.process.running:
            self.peak_memory = max(self.peak_memory, self._memory())
            deadline = self._program.probe_deadline
            alive = alive or (deadline is not None and bool(self._program.alive(self.process)))
            if self._limit and self.peak_memory > self._limit:
                oom = True
                self.process.kill()
            elif deadline is not None and not alive and time.time() - self.started > deadline:
                on_probe_kill()
                self._terminate()
            elif not ready and self._program.ready(self.process):
                ready = True
                on_ready()
            elif stop.wait(_CHECK_EVERY):
                self._terminate()
        status = self.process.popen.returncode
        code = 128 - status if status < 0 else status
        message = self._sandbox.termination_log.read_text(errors="replace")
        self.exit = Exit(code, self.started, time.time(), oom, message, self.process.output())
        return self.exit

    def _terminate(self) -> None:
        try:
            self.process.terminate(self._grace)
        except subprocess.TimeoutExpired:
            self.process.kill()

    def _memory(self) -> int:
        """Anonymous memory only: at a real limit, the kernel drops the program's mapped files rather than kill it."""
        try:
            found = re.search(r"RssAnon:\s+(\d+) kB", Path(f"/proc/{self.process.popen.pid}/status").read_text())
        except OSError:
            return 0
        return int(found[1]) * 1024 if found else 0


def _memory_limit(container_or_pod: Json) -> int:
    quantity = container_or_pod.get("resources", {}).get("limits", {}).get("memory", "0")
    unit = quantity.lstrip("0123456789")
    return int(quantity.removesuffix(unit)) * _UNITS[unit]
