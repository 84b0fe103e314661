import asyncio

from aiohttp.test_utils import TestClient, TestServer

from kube_vitals.outputs import latest, web
from kube_vitals.outputs.collector import Activity, VitalsCollector


def costing(world, monkeypatch, seconds):
    """Makes each evaluation take that long, and returns the list of those made."""
    made, diagnose = [], latest.diagnose

    def slow(vitals):
        made.append(diagnose(vitals))
        world.clock.advance(seconds)
        return made[-1]

    monkeypatch.setattr(latest, "diagnose", slow)
    return made


def test_a_cheap_report_is_always_fresh(world, monkeypatch):
    costing(world, monkeypatch, 0.01)
    reports = latest.LatestReport(world.vitals)
    assert reports.get() is not reports.get()


def test_a_costly_report_is_reused_but_not_for_long(world, clock, monkeypatch):
    costing(world, monkeypatch, 2)
    reports = latest.LatestReport(world.vitals)
    first = reports.get()
    clock.advance(4)
    assert reports.get() is first
    clock.advance(1)
    assert reports.get() is not first


def test_readers_who_come_together_share_one_evaluation_and_one_rendering(world, monkeypatch):
    evaluations, renderings, render = costing(world, monkeypatch, 1), [], web.report_json.render
    monkeypatch.setattr(web.report_json, "render", lambda report: renderings.append(report) or render(report))

    async def read_all():
        routes = web.application(world.vitals, VitalsCollector(world.vitals, Activity({}, {}, lambda: 0)))
        async with TestClient(TestServer(routes)) as client:
            answers = await asyncio.gather(*map(client.get, ("/metrics", "/", "/findings.json") * 10))
            return {answer.status for answer in answers}

    assert asyncio.run(read_all()) == {200}
    assert (len(evaluations), len(renderings)) == (1, 1)
