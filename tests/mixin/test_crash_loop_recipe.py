"""The manual's recipe for muting KubePodCrashLooping, as it is printed."""

import json
import re
import subprocess

import yaml

from lab import mixin, programs
from lab.monitoring import Alertmanager, Receiver
from lab.waiting import wait_for
from tests.mixin import promtool
from tests.mixin.promtool import inputs, pod, returns, shipped_rules
from tests.mixin.published import ONSET, controller

MANUAL = (mixin.ROOT / "docs/mixin.md").read_text()
HELPER = {"alertname": "KubeVitalsPartOfIncident", "alert": "KubePodCrashLooping", "severity": "none"}
POD = {"namespace": "operators", "pod": "net-5d8-4nh"}


def printed(program):
    return yaml.safe_load(re.search(rf"```yaml\n(# {program}.*?)```", MANUAL, re.S)[1])


def test_the_rule_names_the_pod_once_our_alert_fires():
    rules = {"groups": [*shipped_rules()["groups"], {"name": "recipe", "rules": printed("Prometheus")}]}
    raised = f'max by ({", ".join(HELPER | POD)}) (ALERTS{{alert="KubePodCrashLooping", alertstate="firing"}})'
    checks = [returns(raised, ONSET + 4, []), returns(raised, ONSET + 5, [(HELPER | POD, 1)])]
    promtool.run(pod(inputs() + controller("net", "oom_killed", "memory")), checks, rules)


def test_the_inhibition_mutes_that_pod_alone(tmp_path):
    config = yaml.safe_load((mixin.ROOT / "alerts/alertmanager.yaml").read_text())
    config["inhibit_rules"] += printed("Alertmanager")
    (tmp_path / "merged.json").write_text(json.dumps(config))
    subprocess.run([programs.find("amtool"), "check-config", tmp_path / "merged.json"], check=True)

    crashing = [{"alertname": "KubePodCrashLooping", **POD, "pod": name} for name in (POD["pod"], "web-1")]
    ours = {"alertname": "KubeVitalsControllerDown", "namespace": "operators", "workload": "net"}
    with Receiver() as receiver, Alertmanager(config, receiver, tmp_path) as alertmanager:
        alertmanager.wait_ready()
        alertmanager.post([{"labels": labels} for labels in (ours, HELPER | POD, *crashing)])

        def unmuted():
            return {found["labels"].get("pod") for found in alertmanager.alerts() if not found["status"]["inhibitedBy"]}

        wait_for(lambda: unmuted() == {None, "web-1"}, "only our alert and the other pod's to be left")
