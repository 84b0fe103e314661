"""Messages from the cluster are served only to a reader who has logged in, or who is on this host."""

import json
import re

import pytest
from aiohttp import web
from aiohttp.test_utils import make_mocked_request

from kube_vitals.model.ignoring import Ignore
from kube_vitals.model.sync import Failure, Reason
from kube_vitals.serving.guard import is_trusted
from tests.operators import FakeOperator
from tests.subjects.work.test_work import WIDGET, six, warn

SECRET = "the passphrase is tangerine"


@pytest.fixture
def talkative(world, site):
    """Past and present incidents that quote a condition, an Event, an error and a reason for ignoring."""
    world.cache_of(str(WIDGET))
    FakeOperator(world)
    six(world, message=SECRET)
    site.tick()
    six(world, status="True")
    site.tick()
    six(world, type_="")
    for name in ("a/1", "a/2", "b/1", "b/2", "c/1", "c/2"):
        warn(world, name, message=SECRET)
    sync = world.cache_of("things.example.com").sync
    sync.synced, sync.failure = False, Failure(Reason.CONVERSION, f"HTTP 500: {SECRET}")
    world.cache_of("configmaps").ignores["shop", "cart"] = Ignore.parse(f"true {SECRET}")


def everything(site):
    paths = ["/", "/findings.json", "/metrics", "/history", "/coverage", "/controllers"]
    paths += ["/controllers/ops/Deployment/acme", *re.findall(r'href="\.(/incidents/[^"]+)"', site.get("/"))]
    return {path: site.get(path) for path in paths}


def test_a_reader_on_this_host_gets_the_messages(site, talkative):
    pages = everything(site)
    report = json.loads(pages["/findings.json"])
    assert all(SECRET in str(report[key]) for key in ("findings", "past_incidents", "ignored"))
    assert SECRET in pages["/"] and SECRET not in pages["/metrics"]


def test_a_stranger_gets_no_message_but_the_command_that_shows_it(site, talkative, monkeypatch):
    everything(site)
    monkeypatch.setattr(web.BaseRequest, "get_extra_info", lambda *_: ("10.244.0.7", 8080))
    pages = everything(site)
    assert [path for path, page in pages.items() if "tangerine" in page] == []
    assert "[message withheld]" in pages["/"]
    assert "kube-vitals check --incident=deployments/ops/acme" in pages["/findings.json"]


@pytest.mark.parametrize(
    ("local", "trusted"), [("127.0.0.1", True), ("::1", True), ("::ffff:127.0.0.1", True), ("10.244.0.7", False)]
)
def test_the_connections_own_address_counts_and_not_the_peers(local, trusted):
    request = make_mocked_request("GET", "/", headers={"X-Forwarded-For": "127.0.0.1"})
    request.transport.get_extra_info.side_effect = {"sockname": (local, 8080), "peername": ("127.0.0.6", 1)}.get
    assert is_trusted(request) == trusted
