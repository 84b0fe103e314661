"""What exporters published over time, served by a real Prometheus."""

import json
import subprocess
from collections import defaultdict
from contextlib import contextmanager
from urllib.parse import urlencode

from prometheus_client.parser import text_string_to_metric_families

from lab import programs
from lab.api import fetch
from lab.process import Process, free_port

STEP = 30


class Recording:
    def __init__(self):
        self._samples = defaultdict(list)

    def add(self, name, labels, value, time):
        pairs = ",".join(f"{key}={json.dumps(text, ensure_ascii=False)}" for key, text in labels.items() if text)
        self._samples[f"{name}{{{pairs}}}"].append((value, int(time) // STEP * STEP))

    def scrape(self, world, *targets):
        """As without honorLabels: a label that the target has too is renamed."""
        families = text_string_to_metric_families(world.scrape().text)
        for name, labels, value in [("up", {}, 1), *(one[:3] for family in families for one in family.samples)]:
            for target in targets:
                own = {f"exported_{key}" if key in target else key: text for key, text in labels.items()}
                self.add(name, own | {"job": "kube-vitals", "instance": "a"} | target, value, world.clock.now())

    @contextmanager
    def served(self, folder):
        lines = (f"{series} {value} {time}\n" for series, at in self._samples.items() for value, time in at)
        (folder / "samples").write_text("".join(lines) + "# EOF\n")
        (folder / "config").write_text("{}")
        backfill = [programs.find("promtool"), "tsdb", "create-blocks-from", "openmetrics", "samples", "data"]
        subprocess.run(backfill, cwd=folder, check=True, capture_output=True)
        with Prometheus(folder) as prometheus:
            prometheus.wait_until(lambda: fetch(f"{prometheus.url}/-/ready"))
            yield prometheus


class Prometheus(Process):
    def __init__(self, folder):
        address = f"127.0.0.1:{free_port()}"
        self.url = f"http://{address}"
        flags = [f"--config.file={folder}/config", f"--storage.tsdb.path={folder}/data"]
        # Backfilled samples have no staleness markers, so a series must end by its age.
        flags += [f"--web.listen-address={address}", f"--query.lookback-delta={STEP - 1}s"]
        super().__init__([programs.find("prometheus"), *flags], folder / "prometheus.log")

    def query(self, query, time):
        answer = fetch(f"{self.url}/api/v1/query", "POST", urlencode({"query": query, "time": time}).encode())
        return [(one["metric"], float(one["value"][1])) for one in json.loads(answer)["data"]["result"]]
