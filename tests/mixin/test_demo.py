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

from lab import manifests, mixin, programs
from lab.api import fetch
from lab.demo import narration, stack
from lab.demo.stories import STORIES
from lab.incidents import founding, loading
from lab.monitoring import Monitoring
from lab.process import Process
from tests.mixin.grafana import DASHBOARDS, NONE_ROW, PANELS, UNSEEN_ROW, interpolated, panels_of

# In the demo nothing is unseen, forbidden or relisted, and no namespace stays terminating. It has no audit stream, no
# controller that serves a webhook, and no informer that is refused. Its killed controller never completes a sync.
# test_dashboard_queries.py gives these queries their data.
NOTHING_TO_SHOW = {
    ("overview/Inputs down", "A"),
    ("overview/What is unseen", "A"),
    ("informers/Types without permission", "A"),
    ("informers/Syncs per hour", "A"),
    ("informers/Failed attempts per hour", "A"),
    ("informers/Informers that are not synced", "B"),
    ("controllers/Syncs", "B"),
    ("controllers/Webhooks", "A"),
    ("leases/Time in the API server, 99th percentile", "A"),
    ("webhooks/Who was hit, and why", "A"),
    ("finalizers/Terminating namespaces", "A"),
    *(("finalizers/What holds each namespace", ref) for ref in "ABCDE"),
}
if programs.KUBERNETES_MINOR < 34:  # no size estimates or streaming lists
    NOTHING_TO_SHOW |= {
        ("informers/Largest types", "C"),
        ("informers/Slowest syncs", "C"),
        ("informers/Streaming list duration", "A"),
        *(("controllers/Load against the memory limit", ref) for ref in "AB"),
    }
SEES_LOADS = programs.KUBERNETES_MINOR >= 28
if not SEES_LOADS:
    NOTHING_TO_SHOW |= {
        (panel, "A")
        for panel in ("controllers/Syncs", "informers/Controllers seen", "informers/Informers that are not synced")
    }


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

    def kubectl(self, *arguments, stdin=None):
        kubeconfig = re.search(r"KUBECONFIG=(\S+)", self.output())[1]
        command = [programs.find("kubectl"), f"--kubeconfig={kubeconfig}", f"--cache-dir={self.log.parent}", *arguments]
        return subprocess.run(command, input=stdin, capture_output=True, text=True, check=True).stdout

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


def further_findings():
    """What some panels need, and the five incidents lack."""
    now = manifests.timestamp(time.time())
    record = {"leaseDurationSeconds": 1, "leaseTransitions": 0, "acquireTime": now, "renewTime": now}
    no_service = manifests.service_client_config("default", "none")
    return [
        manifests.dead_api_service("dead.example.com"),
        manifests.lease("released", "default", record | {"holderIdentity": ""}),
        manifests.lease("expired", "default", record | {"holderIdentity": "gone_1"}),
        manifests.webhook_configuration("wide", "wide.example.com", no_service, manifests.rule("pods")),
    ]


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with Demo(tmp_path_factory.mktemp("demo")) as started:
        started.wait_to_print("All five incidents were delivered")
        started.first_output = started.output()
        started.kubectl("create", "-f", "-", stdin="\n".join(map(json.dumps, further_findings())))
        yield started
        if started.running:
            started.terminate()


def has_data(running, panel, target):
    query, now = interpolated(target["expr"]), time.time()
    if panel["type"] == "timeseries":
        lines = running.prometheus("query_range", query=query, start=now - 300, end=now, step=15)["result"]
        return any(line["metric"]["line"] != "none" for line in lines)
    values = [float(result["value"][1]) for result in running.prometheus("query", query=query)["result"]]
    if panel["type"] == "stat":
        return values[0] > 0
    if "Needs the audit stream" in query:
        assert values == [UNSEEN_ROW]
        return False
    assert not {UNSEEN_ROW, -UNSEEN_ROW} & set(values), f"{panel['title']} is incomplete"
    return bool(values) and (target["refId"] != "A" or NONE_ROW not in values)


def test_each_incident_is_one_notification_and_the_first_names_deployment_type_time_and_limit(running):
    assert sorted(re.findall(r"FIRING (\w+)", running.first_output)) == sorted(story.alert for story in STORIES)
    notifications = " ".join(running.first_output.split()).split("FIRING")[1:]
    (killed,) = (each for each in notifications if loading.CONTROLLER in each)
    assert f"Deployment {loading.NAMESPACE}/{loading.CONTROLLER} is killed for memory" in killed
    assert re.search(r"\b\d+s\b", killed) and "48Mi" in killed.replace(" ", "")
    assert ("loads secrets" in killed) == SEES_LOADS
    assert "error expanding template" not in running.first_output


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


def test_every_dashboard_query_returns_data(running):
    panels = panels_of(mixin.dashboards(stack.SETTINGS))
    waiting = {(name, target["refId"]): target for name, panel in panels.items() for target in panel["targets"]}

    def drain():
        for (name, ref), target in list(waiting.items()):
            if (name, ref) in NOTHING_TO_SHOW or has_data(running, panels[name], target):
                del waiting[name, ref]
        return not waiting

    try:
        running.wait_until(drain, timeout=30)
    except TimeoutError:
        pytest.fail(f"no data for {sorted(waiting)}")


def test_every_table_joins_into_named_columns(running):
    now = time.time()
    for name, panel in PANELS.items():
        if panel["type"] != "table":
            continue
        answers = (running.prometheus("query", query=interpolated(t["expr"]), time=now) for t in panel["targets"])
        rows, *joined = ([result["metric"] for result in answer["result"]] for answer in answers)
        columns = panel["transformations"][-1]["options"]["renameByName"]
        assert {label for table in (rows, *joined) for row in table for label in row} <= set(columns), name
        # Grafana's merge makes a row of its own from one that disagrees with every row of the first query.
        for extra in (row for table in joined for row in table):
            assert any(all(extra[label] == row[label] for label in extra.keys() & row.keys()) for row in rows), name


def test_every_variable_query_runs(running):
    found = {}
    for variable in DASHBOARDS["overview"]["templating"]["list"][1:]:
        selector, label = re.fullmatch(r"label_values\((.+), (\w+)\)", interpolated(variable["query"])).groups()
        found[label] = running.prometheus(f"label/{label}/values?{urlencode({'match[]': selector})}")
    assert (found["job"], found["cluster"]) == (["kube-vitals"], [])
    assert {"kube-system", "serving", "payments"} <= set(found["namespace"])


def test_an_incident_is_delivered_once_and_then_its_resolution(running):
    described = re.search(r"Next: kubectl (-n serving describe .*)", running.output())[1].split()
    assert founding.STUCK_FINALIZER in running.kubectl(*described)
    running.kubectl(*described[:2], "patch", *described[3:], "--type=merge", '-p={"metadata":{"finalizers":null}}')
    running.wait_to_print("RESOLVED KubeVitalsFinalizerStuck")
    assert re.findall(r"(\w+) KubeVitalsFinalizerStuck", running.output()) == ["FIRING", "RESOLVED"]


def test_the_walk_throughs_fix_ends_its_incident(running):
    fix = re.search(r"^kubectl (.*)", (mixin.ROOT / "docs/walkthrough.md").read_text(), re.MULTILINE)[1]
    running.kubectl("delete", "validatingwebhookconfiguration/wide")  # it would refuse the new pod
    running.kubectl(*fix.split())
    running.wait_to_print(f"Over: Deployment {loading.NAMESPACE}/{loading.CONTROLLER}")
    address = re.search(rf"Incident: (\S+{loading.CONTROLLER})", running.output())[1]
    running.wait_until(lambda: b"This incident is over." in fetch(address))
    assert running.output().count(f"Incident: {address}") == 1, "its effects stay muted to the end"


def test_sigterm_stops_everything(running):
    assert running.stop_with(signal.SIGTERM) == 0


def test_ctrl_c_during_start_up_stops_everything_and_fails_a_single_run(tmp_path):
    with Demo(tmp_path, "--once") as starting:
        starting.wait_to_print("Starting etcd")
        starting.wait_until(lambda: len(psutil.Process(starting.popen.pid).children()) == 2)
        assert starting.stop_with(signal.SIGINT) == 1


def test_a_single_run_succeeds_only_when_all_five_are_delivered(capsys):
    annotations = {"description": "It is broken.\nNext: look", "runbook_url": "here"}
    *first, last = (
        {"labels": {"alertname": story.alert, "severity": "warning", **story.labels}, "annotations": annotations}
        for story in STORIES
    )
    with Monitoring([], {"alertmanager": {"groupWait": "0s", "criticalGroupWait": "0s"}}) as monitoring:
        monitoring.alertmanager.post(first)
        for story in STORIES[:-1]:
            monitoring.expect(story.alert, **story.labels)
        assert narration.follow(monitoring, [], print, deadline=0) == 1
        assert f"Not delivered: {last['labels']['alertname']} (" in capsys.readouterr().err
        monitoring.alertmanager.post([last])
        assert narration.follow(monitoring, [], print, deadline=time.monotonic() + 60) == 0
