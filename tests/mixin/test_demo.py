"""The demo as its user sees it: incidents, the exporter, Prometheus, Alertmanager, and the dashboards' queries."""

import json
import re
import signal
import subprocess
import sys
import time
from urllib.parse import urlencode, urljoin

import psutil
import pytest

from lab import mixin, programs
from lab.api import fetch
from lab.demo import narration
from lab.demo.stories import STORIES
from lab.incidents import founding, loading
from lab.monitoring import Monitoring
from lab.process import Process
from tests.mixin.grafana import DASHBOARDS, PANELS, interpolated

SEES_LOADS = programs.KUBERNETES_MINOR >= 28


class Demo(Process):
    def __init__(self, folder, *flags):
        self.scratch = folder / "tmp"
        self.scratch.mkdir()
        environment = {"TMPDIR": str(self.scratch), "PYTHONPATH": str(mixin.ROOT)}
        super().__init__([sys.executable, "-m", "lab.demo", *flags], folder / "demo.log", environment)

    def wait_to_print(self, text):
        try:
            self.wait_until(lambda: text in self.output(), timeout=200)
        except TimeoutError as error:
            raise TimeoutError(f"never printed {text!r}:\n{self.output()}") from error

    def url(self, title):
        return re.search(rf"{title} +(http\S+)", self.output())[1]

    def kubectl(self, *arguments):
        kubeconfig = re.search(r"KUBECONFIG=(\S+)", self.output())[1]
        command = [programs.find("kubectl"), f"--kubeconfig={kubeconfig}", f"--cache-dir={self.log.parent}", *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    def prometheus(self, path, **form):
        url = urljoin(self.url("Prometheus alerts"), f"/api/v1/{path}")
        return json.loads(fetch(url, "POST", urlencode(form).encode()) if form else fetch(url))["data"]

    def stop_with(self, number):
        """Its exit code, once nothing of it is left."""
        children = psutil.Process(self.popen.pid).children(recursive=True)
        assert children
        self.popen.send_signal(number)
        code = self.popen.wait(60)
        assert [child for child in children if child.is_running()] == []
        assert list(self.scratch.iterdir()) == []
        assert "Traceback" not in self.output()
        return code


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with Demo(tmp_path_factory.mktemp("demo")) as started:
        started.wait_to_print("All incidents were delivered")
        started.first_output = started.output()
        yield started
        if started.running:
            started.terminate()


def test_each_incident_is_one_notification_and_the_first_names_deployment_type_and_fix(running):
    assert sorted(re.findall(r"FIRING (\w+)", running.first_output)) == sorted(story.alert for story in STORIES)
    notifications = " ".join(running.first_output.split()).split("FIRING")[1:]
    (killed,) = (each for each in notifications if loading.CONTROLLER in each)
    assert f"Deployment {loading.NAMESPACE}/{loading.CONTROLLER} is killed for memory" in killed
    assert "Fix: Raise its memory limit" in killed
    assert ("loads secrets" in killed) == SEES_LOADS
    assert "error expanding template" not in running.first_output


def test_impact_foretells_the_orphaned_webhook(running):
    assert "Deleting Namespace mesh would leave 1 thing broken for good" in running.first_output


def test_the_links_in_each_notification_open_its_incident_and_its_runbook(running):
    incidents, runbooks = (re.findall(rf"{title}: (\S+)", running.first_output) for title in ("Incident", "Runbook"))
    assert len(set(incidents)) == len(runbooks) == len(STORIES)
    for url in incidents:
        assert re.search("From cause to effect|part of another incident", fetch(url).decode()), url
    for page, anchor in (url.split("#") for url in runbooks):
        assert f'id="{anchor}"' in fetch(page).decode()


def test_the_controllers_page_draws_its_kills_and_loads(running):
    path = f"controllers/{loading.NAMESPACE}/Deployment/{loading.CONTROLLER}"
    page = fetch(running.url("Status page") + path).decode()
    assert "OOMKilled after" in page
    assert all(words in page for words in ("Loads of secrets", "its process died")) == SEES_LOADS


def test_prometheus_holds_a_series_for_each_finding(running):
    def agree():
        found = json.loads(fetch(running.url("Status page") + "findings.json"))["findings"]
        series = running.prometheus("query", query="kubevitals_finding_since_timestamp_seconds")["result"]
        told, held = (
            {(each["id"], each["kind"], each["incident"]) for each in side}
            for side in (found, [one["metric"] for one in series])
        )
        return len(told) > len(STORIES) and told == held

    running.wait_until(agree, timeout=60)


def test_every_printed_url_works_with_all_that_its_page_loads(running):
    urls = re.findall(r"  (http://127\.0\.0\.1:\S+)", running.output())
    assert len(urls) == 5
    for url in urls:
        page = fetch(url).decode()
        assert re.search("kube.?vitals|Prometheus", page, re.I), url
        for asset in re.findall(r'(?:<script[^>]* src|<link[^>]* href)="(/[^"]+)"', page):
            assert fetch(urljoin(url, asset))


def test_every_rule_evaluates(running):
    rules = [rule for group in running.prometheus("rules")["groups"] for rule in group["rules"]]
    assert {rule["health"] for rule in rules} == {"ok"}


def test_every_dashboard_query_runs_and_the_overview_lists_each_incident(running):
    shown = [
        (name, result["metric"].get("title"))
        for name, panel in PANELS.items()
        for target in panel.get("targets", ())
        for result in running.prometheus("query", query=interpolated(target["expr"]))["result"]
    ]
    titles = {title for name, title in shown if name.startswith("overview/")}
    incidents = running.prometheus("query", query="kubevitals_incident_since_timestamp_seconds")["result"]
    assert len(incidents) >= len(STORIES)
    assert {incident["metric"]["title"] for incident in incidents} <= titles


def test_every_variable_query_runs(running):
    found = {}
    for variable in DASHBOARDS["overview"]["templating"]["list"][1:]:
        selector, label = re.fullmatch(r"label_values\((.+), (\w+)\)", interpolated(variable["query"])).groups()
        found[label] = running.prometheus(f"label/{label}/values?{urlencode({'match[]': selector})}")
    assert (found["job"], found["cluster"]) == (["kube-vitals"], [])
    assert {"kube-system", "serving", "payments"} <= set(found["namespace"])


def test_an_incident_is_delivered_once_and_then_its_resolution(running):
    described = re.search(r"Next: kubectl (describe .* -n serving)", running.output())[1].split()
    assert founding.STUCK_FINALIZER in running.kubectl(*described)
    running.kubectl("patch", *described[1:], "--type=merge", '-p={"metadata":{"finalizers":null}}')
    running.wait_to_print("RESOLVED KubeVitalsFinalizerStuck")
    assert re.findall(r"(\w+) KubeVitalsFinalizerStuck", running.output()) == ["FIRING", "RESOLVED"]


def test_the_walk_throughs_fix_ends_its_incident(running):
    fix = re.search(r"^kubectl (.*)", (mixin.ROOT / "docs/findings.md").read_text(), re.MULTILINE)[1]
    running.kubectl(*fix.split())
    running.wait_to_print(f"Over: Deployment {loading.NAMESPACE}/{loading.CONTROLLER}")
    address = re.search(rf"Incident: (\S+{loading.CONTROLLER})", running.output())[1]
    running.wait_until(lambda: b"This incident is over." in fetch(address))
    assert running.output().count(f"Incident: {address}") == 1, "none of its effects is sent"


def test_sigterm_stops_everything(running):
    assert running.stop_with(signal.SIGTERM) == 0


def test_ctrl_c_during_start_up_stops_everything_and_fails_a_single_run(tmp_path):
    with Demo(tmp_path, "--once") as starting:
        starting.wait_to_print("Starting etcd")
        starting.wait_until(lambda: len(psutil.Process(starting.popen.pid).children()) == 2)
        assert starting.stop_with(signal.SIGINT) == 1


def test_a_single_run_succeeds_only_when_all_are_delivered(capsys):
    annotations = {"summary": "It is broken", "description": "It is broken.\nNext: look", "runbook_url": "here"}
    *first, last = (
        {"labels": {"alertname": story.alert, "severity": "warning", **story.labels}, "annotations": annotations}
        for story in STORIES
    )
    with Monitoring([], {}) as monitoring:
        monitoring.alertmanager.post(first)
        for story in STORIES[:-1]:
            monitoring.expect(story.alert, **story.labels)
        assert narration.follow(monitoring, [], print, deadline=0) == 1
        assert f"Not delivered: {last['labels']['alertname']} (" in capsys.readouterr().err
        monitoring.alertmanager.post([last])
        assert narration.follow(monitoring, [], print, deadline=time.monotonic() + 60) == 0
