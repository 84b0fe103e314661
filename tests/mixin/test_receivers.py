"""The manual's Slack and PagerDuty examples as they are printed, and the optional routes, in a real Alertmanager."""

import re
import subprocess
import time
from urllib.parse import urljoin

import pytest
import yaml

from lab import manifests, mixin, programs
from lab.monitoring import Alertmanager, Receiver
from lab.waiting import wait_for
from tests.install.test_chart_delivery import Services
from tests.mixin.promtool import run, wait
from tests.mixin.troubles import Operator, Webhook

MANUAL = (mixin.ROOT / "docs/alerts.md").read_text()


def printed(heading):
    return yaml.safe_load(re.search(rf"## {heading}\n.*?```yaml\n(.*?)```", MANUAL, re.S)[1])


def manuals_config(services, folder):
    """With the two services' addresses on loopback, and no waiting."""
    (slack,), (pagerduty,) = printed("Slack"), printed("PagerDuty")
    (folder / "url").write_text(urljoin(services.url, "/slack"))
    events = urljoin(services.url, "/pagerduty")
    (folder / "key").write_text("key")
    slack["slack_configs"][0]["api_url_file"] = str(folder / "url")
    pagerduty["pagerduty_configs"][0] |= {"routing_key_file": str(folder / "key"), "url": events}
    route = {"receiver": "theirs", "group_wait": "0s", "group_interval": "1s", "routes": printed("Alertmanager")}
    return {"route": route, "receivers": [{"name": "theirs"}, slack, pagerduty]}


def test_each_incident_arrives_under_its_root_cause_with_a_link_and_then_as_resolved(world, pod, tmp_path):
    webhook = Webhook(world)
    webhook.loses_its_endpoints()
    for namespace in ("ml", "ops"):
        Operator(world, namespace).dies()
    wait(7, pod, each_step=webhook.calls(blocked=5))
    fired = run(pod, rules=mixin.rules({"exporterURL": "https://vitals.example.com"}))
    alerts = [{"labels": one.labels, "annotations": one.annotations[-1]} for one in fired]
    page, *tickets = (alert["annotations"] for alert in alerts)
    assert tickets[1]["summary"] == "Deployment ops/acme is killed for memory"

    with (
        Services() as services,
        Receiver() as receiver,
        Alertmanager(manuals_config(services, tmp_path), receiver, tmp_path) as alertmanager,
    ):
        slack, pagerduty = services.sent["/slack"], services.sent["/pagerduty"]
        alertmanager.wait_ready().post(alerts)
        wait_for(lambda: (len(slack), len(pagerduty)) == (2, 1), "two messages and a page")
        alertmanager.post([alert | {"endsAt": manifests.timestamp(time.time())} for alert in alerts])
        wait_for(lambda: (len(slack), len(pagerduty)) == (4, 2), "their resolutions")

    messages = [attachment for message in slack for attachment in message["attachments"]]
    assert {(sent["title"], sent["title_link"], sent["text"], sent["color"]) for sent in messages} == {
        *((words["summary"], words["incident_url"], words["description"], "danger") for words in tickets),
        *(("Resolved: " + words["summary"], words["incident_url"], "", "good") for words in tickets),
    }
    trigger, resolve = pagerduty
    assert (trigger["payload"]["summary"], trigger["payload"]["severity"]) == (page["summary"], "critical")
    assert trigger["payload"]["custom_details"]["description"] == page["description"]
    assert [link["href"] for link in trigger["links"]] == [page["incident_url"]]
    assert (resolve["event_action"], resolve["dedup_key"]) == ("resolve", trigger["dedup_key"])


@pytest.mark.parametrize(("severity", "receiver"), [("critical", "page"), ("warning", "ticket"), ("info", "info")])
def test_the_optional_routes_go_by_severity(severity, receiver):
    command = [programs.find("amtool"), "config", "routes", "test", f"--verify.receivers=kube-vitals-{receiver}"]
    config = f"--config.file={mixin.ROOT / 'alerts/alertmanager.yaml'}"
    subprocess.run([*command, config, "alertname=KubeVitalsAny", f"severity={severity}"], check=True)
