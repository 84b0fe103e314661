"""The install page's Slack and PagerDuty receivers, through the chart's route and a real Alertmanager."""

import json
from datetime import UTC, datetime

import pytest
from aiohttp import web

from lab.background import HttpServer
from lab.monitoring import Alertmanager, Receiver
from lab.waiting import wait_for
from tests.install.charts import as_the_operator_writes, documented_yaml, only, render


class Services(HttpServer):
    """Stands in for both, and keeps what each was sent."""

    def __init__(self):
        self.sent = {"/slack": [], "/pagerduty": []}
        super().__init__(self._receive)

    async def _receive(self, request):
        self.sent[request.path].append(json.loads(await request.content.read()))
        return web.Response(text="ok")


@pytest.fixture
def delivery(tmp_path):
    (values,) = (block for block in documented_yaml() if "alertmanagerConfig" in block)
    config = as_the_operator_writes(only(render(values), "AlertmanagerConfig")["spec"])
    (route,) = config["route"]["routes"]
    for each in (route, *route["routes"]):
        each.update(group_wait="1s", group_interval="1s")
    with Services() as services, Receiver() as receiver:
        base = services.url.rstrip("/")
        for each in config["receivers"]:
            for slack in each.get("slack_configs", ()):
                slack["api_url"] = f"{base}/slack"
            for pagerduty in each.get("pagerduty_configs", ()):
                pagerduty.update(routing_key="key", url=f"{base}/pagerduty")
        with Alertmanager(config, receiver, tmp_path) as alertmanager:
            yield alertmanager.wait_ready(), services.sent["/slack"], services.sent["/pagerduty"]


def alert(severity, workload):
    labels = {"alertname": "KubeVitalsControllerDown", "severity": severity, "namespace": "shop", "workload": workload}
    words = {"summary": f"{workload} is down", "description": "Details", "incident_url": f"http://v.example/{workload}"}
    return {"labels": labels, "annotations": words}


def test_each_incident_is_sent_alone_under_its_root_cause_with_a_link_and_then_as_resolved(delivery):
    alertmanager, slack, pagerduty = delivery
    alerts = [alert("warning", "a"), alert("warning", "b"), alert("critical", "c")]
    alertmanager.post(alerts)
    wait_for(lambda: (len(slack), len(pagerduty)) == (2, 1), "three notifications")
    alertmanager.post([each | {"endsAt": datetime.now(UTC).isoformat()} for each in alerts])
    wait_for(lambda: (len(slack), len(pagerduty)) == (4, 2), "three more")

    assert {(told["title"], told["title_link"]) for message in slack for told in message["attachments"]} == {
        (f"{state}{name} is down", f"http://v.example/{name}") for name in "ab" for state in ("", "Resolved: ")
    }
    page, end = pagerduty
    assert (page["payload"]["summary"], page["client_url"]) == ("c is down", "http://v.example/c")
    assert (page["event_action"], end["event_action"], end["dedup_key"]) == ("trigger", "resolve", page["dedup_key"])
