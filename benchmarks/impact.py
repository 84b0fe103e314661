"""`kube-vitals impact` beside a sync of the exporter, on the cluster of `make bench`: python -m benchmarks.impact"""

import argparse
import json
import os
import re
import subprocess
import time
from pathlib import Path

from benchmarks.subjects import KubeVitals
from benchmarks.workload import CONTROLLERS, Workload
from lab.cluster import Cluster
from lab.exporter import COMMAND
from lab.incidents.fleet import Fleet


def _measure(cluster: Cluster, *arguments: str) -> tuple[float, float]:
    """CPU seconds, and peak memory in MiB."""
    command = [*COMMAND, "impact", *arguments, "-o", "json", f"--kubeconfig={cluster.admin_kubeconfig}"]
    output, peak = cluster.path("impact.json"), 0
    with output.open("w") as file, subprocess.Popen(command, stdout=file) as process:
        # The peak that wait4 gives would count this process's memory, from before the exec.
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            peak = max(
                [peak, *map(int, re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text()))]
            )
            time.sleep(0.01)
    answer = json.loads(output.read_text())
    if unread := [gap for gap in answer["not_covered"] if gap["reason"] != "unknown"]:
        raise RuntimeError(f"impact did not read the whole cluster: {unread}")
    return ended[2].ru_utime + ended[2].ru_stime, peak / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--objects", type=int, default=100_000)
    objects = parser.parse_args().objects
    with Cluster() as cluster:
        Fleet(cluster).add(CONTROLLERS)
        load = Workload(cluster)
        load.grow_to(objects)
        with KubeVitals(cluster) as exporter:
            sync = exporter.wait_for_sync(load.namespaces)
            print(f"| {objects:,} objects | CPU, s | Syncs | Peak memory, MiB |\n|---|---|---|---|")
            print(f"| A sync of the exporter | {sync:.1f} | 1 | {exporter.peak_mib():.0f} |")
        everything = [
            f"namespace/{found['metadata']['name']}" for found in cluster.api.request("/api/v1/namespaces")["items"]
        ]
        for title, arguments in (
            ("Weak points", []),
            ("Deleting one namespace", ["namespace/load-0000"]),
            ("Deleting every namespace", everything),
        ):
            seconds, peak = _measure(cluster, *arguments)
            print(f"| {title} | {seconds:.1f} | {seconds / sync:.2f} | {peak:.0f} |", flush=True)


main()
