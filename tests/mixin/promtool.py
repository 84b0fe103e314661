"""Record what real exporter state publishes as its clock runs, and have promtool say which alerts that raises."""

import json
import re
import subprocess
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import yaml
from prometheus_client.parser import text_string_to_metric_families

from lab import mixin, programs

# Seconds between scrapes, and between evaluations. An alert reads the election of the evaluation before, so it fires
# and resolves half a minute after its settings say.
STEP = 30


@cache
def shipped_rules():
    return yaml.load((mixin.ROOT / "alerts/rules.yaml").read_text(), yaml.CSafeLoader)


def alerts_in(rules):
    return {rule["alert"]: rule for group in rules["groups"] for rule in group["rules"] if "alert" in rule}


@cache
def _metrics_read():
    return tuple(set(re.findall(r"(kubevitals_\w+\{)", json.dumps(shipped_rules()))))


class Pod:
    """One exporter as Prometheus scrapes it. `samples` maps a series' labels to its value at each step."""

    def __init__(self, world, **target):
        self.world, self.samples, self.answers = world, {}, True
        self.target = {"job": "kube-vitals", "instance": "a", **target}
        self._started = world.clock.elapsed

    def restart(self, world):
        self.world, self._started = world, world.clock.elapsed

    def scrape(self):
        clock = self.world.clock
        found = [("up", {}, int(self.answers))]
        if self.answers:
            found.append(("process_start_time_seconds", {}, self._started))
            text = "\n".join(line for line in self.world.scrape().text.split("\n") if line.startswith(_metrics_read()))
            found += (sample[:3] for family in text_string_to_metric_families(text) for sample in family.samples)
        for name, labels, value in found:
            # promtool's clock starts at 0.
            shift = clock.now() - clock.elapsed if name.endswith("_timestamp_seconds") else 0
            # As without honorLabels.
            own = {f"exported_{key}" if key in self.target else key: text for key, text in labels.items()}
            series = frozenset({"__name__": name, **own, **self.target}.items())
            self.samples.setdefault(series, {})[round(clock.elapsed / STEP)] = value - shift


def wait(minutes, *pods, each_step=lambda: None):
    """The pods share a clock."""
    for _ in range(round(minutes * 60 / STEP)):
        each_step()
        for pod in pods:
            pod.scrape()
        pods[0].world.clock.advance(STEP)


@dataclass
class Fired:
    """One unbroken stretch of firing, in minutes. `end` is None if it fired to the last."""

    labels: dict
    start: float
    end: float | None
    # At each step.
    annotations: list

    @property
    def name(self):
        return self.labels["alertname"].removeprefix("KubeVitals")


def spans(fired, *labels):
    return [(one.name, *(one.labels.get(label) for label in labels), one.start, one.end) for one in fired]


def run(*pods, rules=None):
    """Every alert that fired, in order. promtool can only assert, so this expects none and reads its complaints."""
    rules, samples = rules or shipped_rules(), {series: at for pod in pods for series, at in pod.samples.items()}
    steps = range(max(max(at) for at in samples.values()) + 1)
    test = {
        "interval": f"{STEP}s",
        "input_series": [{"series": _selector(series), "values": _values(at, steps)} for series, at in samples.items()],
        "alert_rule_test": [
            {"alertname": name, "eval_time": f"{n * STEP}s"} for n in steps for name in alerts_in(rules)
        ],
    }
    suite = {
        "rule_files": ["rules.json"],
        "evaluation_interval": f"{STEP}s",
        "group_eval_order": [group["name"] for group in rules["groups"]],
        "tests": [test],
    }
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "rules.json").write_text(json.dumps(rules))
        Path(folder, "test.json").write_text(json.dumps(suite, ensure_ascii=False))
        command = [programs.find("promtool"), "test", "rules", "test.json"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    output = done.stdout + done.stderr
    fired = _read(output, STEP / 60, steps[-1] * STEP / 60)
    assert bool(fired) == bool(done.returncode) and not re.search("err:|error expanding", output), output
    return fired


def _selector(series):
    return "{" + ", ".join(f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in series if value) + "}"


def _values(at, steps):
    return " ".join(repr(at[n]) if n in at else "stale" if n - 1 in at else "_" for n in steps)


def _read(output, step, last):
    def pairs(text):
        return {key: json.loads(value) for key, value in re.findall(r'(\w+)=("(?:[^"\\]|\\.)*")', text)}

    fired = []
    for time, complaint in re.findall(r"alertname: \w+, time: (\w+),(.*?)(?=alertname: |\Z)", output, re.S):
        units = {"d": 1440, "h": 60, "m": 1, "s": 1 / 60}
        minute = sum(int(number) * units[unit] for number, unit in re.findall(r"(\d+)(\w)", time))
        for labels, annotations in re.findall(r"Labels:(.*)\n\s*Annotations:(.*)", complaint):
            same = next((one for one in fired if (one.labels, one.end) == (pairs(labels), minute)), None)
            if not same:
                fired.append(same := Fired(pairs(labels), minute, None, []))
            same.end = minute + step if minute < last else None
            same.annotations.append(pairs(annotations))
    return sorted(fired, key=lambda one: (one.start, sorted(one.labels.items())))
