"""What each address answers. No script runs here, so this is also what a reader without JavaScript gets."""

import html
import re
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from urllib.parse import quote

import pytest

from devtools.generate import runbooks_page
from kube_vitals.assembly import KINDS, diagnose
from kube_vitals.engine.gaps import Gap
from kube_vitals.model.sync import Failure, Reason
from kube_vitals.outputs.pages import incidents
from kube_vitals.outputs.pages.rendering import Frame
from kube_vitals.settings import WebSettings
from tests.operators import FakeOperator
from tests.outputs.pages.site import HOSTILE, Site, sicken
from tests.world import World


def listed(page):
    return [html.unescape(name) for name in re.findall(r">Open ([^<]+)</a>", page)]


def heading(page):
    return html.unescape(re.search(r"<h1[^>]*>([^<]*)", page)[1]).strip()


def test_incidents_come_gravest_and_newest_first_and_can_be_filtered(world, site):
    world.terminating("configmaps", "shop", "cart", "example.com/old", age=9000)
    world.terminating("configmaps", "bank", "ledger", "example.com/new", age=900)
    world.lock("kube-system/kube-scheduler", age=20000)
    lease, new, old = "leases/kube-system/kube-scheduler", "finalizers/example.com/new", "finalizers/example.com/old"
    assert listed(site.get("/")) == [lease, new, old]
    assert listed(site.get("/?severity=critical")) == [lease]
    assert listed(site.get("/?namespace=shop")) == [old]
    assert listed(site.get("/?q=LEDGER+held&severity=warning")) == [new]
    nothing = site.get("/?q=absent")
    assert (listed(nothing), heading(nothing)) == ([], "3 incidents")
    assert "--no-apiserver-metrics" in nothing, "what is not covered is never filtered"


@pytest.mark.parametrize("query", ["severity=grave", "skip=-1", "skip=" + "9" * 5000, "q=" + "x" * 201, "span=1h"])
def test_a_wrong_query_is_refused_with_its_cause(site, query):
    assert re.search("must be|at most", site.get(f"/?{query}", 400))


@pytest.mark.parametrize("seen_before", [True, False])
def test_an_incident_whose_root_got_a_cause_points_there(world, site, seen_before):
    operator = FakeOperator(world)
    world.lock("ops/leader", holder=f"{operator.pod_name}_1", age=25)
    address = "/incidents/leases/ops/leader"
    if seen_before:
        site.tick(0)
        assert "has expired" in heading(site.get(address))
    operator.crash_loop(reason="OOMKilled")
    page = site.get(address)
    assert heading(page) == "This is now part of another incident."
    assert 'href="../../../incidents/deployments/ops/acme"' in page


def test_an_incident_that_the_cap_leaves_out_is_not_called_over(world, site):
    world.terminating("configmaps", "shop", "cart", "example.com/oldest", age=10**6)
    sicken(world)
    assert heading(site.get("/incidents/finalizers/example.com/oldest")).startswith("Cannot tell")


@pytest.mark.parametrize("ending", ["/", ".", ").", ">"])
def test_a_link_opens_with_the_punctuation_that_a_chat_took_into_it(world, site, ending):
    world.terminating("configmaps", "shop", "cart", "example.com/hold")
    assert "shop/cart is held" in heading(site.get(f"/incidents/finalizers/example.com/hold{quote(ending)}"))


def test_coverage_names_every_gap_what_it_hides_and_the_value_that_covers_it(clock):
    world = World(clock, apiserver_metrics_interval=None)
    with Site(world) as site:
        for number in range(22):
            sync = world.cache_of(f"things.group{number}.example.com").sync
            sync.synced, sync.failure = False, Failure(Reason.FORBIDDEN, "HTTP 403")
        page = site.get("/coverage")
        assert all(f"things.group{number}.example.com" in page for number in range(22))
        assert "That hides their stuck deletions" in page and "to the chart value rbac.apiGroups" in page
        assert "Everything is covered" not in page
    report = replace(diagnose(world.vitals), not_covered=[])
    assert "Everything is covered" in Frame(report).render("coverage.html")


def test_a_hostile_name_opens_at_the_address_that_alerts_give(world, site):
    world.terminating("configmaps", "shop", "cart", f"{HOSTILE}\nx")
    page = site.get("/incidents/" + quote(f"finalizers/{HOSTILE}\nx"))
    assert "configmaps shop/cart is held" in heading(page)
    assert "<img" not in page and "\u202e" not in page


@pytest.mark.parametrize("filler", ["x" * 3000, "'" * 3000, "😀" * 3000, "\U000e0001" * 100], ids=range(4))
def test_the_first_page_stays_under_200_kb(world, filler):
    sicken(world, name=lambda number: f"{number}{filler}")
    long = [f"{number}{filler}" for number in range(200)]
    report = replace(diagnose(world.vitals), notes=long, not_covered=[Gap(each, "other", each) for each in long])
    assert len(report.incidents) == 1200
    page = incidents.overview(Frame(report)).html
    assert len(page.encode()) < 200_000
    assert listed(page) and 'rel="next"' in page


def test_paging_reaches_every_incident_once_and_keeps_the_filter(world, site):
    for number in range(240):
        world.terminating("configmaps", ("shop", "bank")[number % 2], f"c{number}", f"example.com/f{number}")
    seen, query = [], "?namespace=shop"
    while query:
        page = site.get(f"/{html.unescape(query)}")
        seen += listed(page)
        query = "".join(re.findall(r'rel="next" href="([^"]+)"', page))
    assert sorted(seen) == sorted(f"finalizers/example.com/f{number}" for number in range(0, 240, 2))


def test_readers_render_one_at_a_time_and_leave_the_event_loop_free(site, monkeypatch):
    rendering, release, overview = [], threading.Event(), incidents.overview
    entered = threading.Event()

    def held(frame):
        rendering.append(frame)
        entered.set()
        assert release.wait(60)
        return overview(frame)

    monkeypatch.setattr(incidents, "overview", held)
    with ThreadPoolExecutor(30) as readers:
        pages = readers.map(site.get, (f"/?q=word{number}" for number in range(30)))
        try:
            assert entered.wait(60)
            assert site.get("/healthz") == "ok\n"
            assert "kubevitals_" in site.get("/metrics")
            assert len(rendering) == 1
        finally:
            release.set()
        assert all(f'value="word{number}"' in page for number, page in enumerate(pages))


def test_controllers_in_trouble_come_first_and_each_has_a_timeline(world, site):
    FakeOperator(world, "ops/able")
    broken = FakeOperator(world, "shop/broken")
    world.lock("shop/leader", holder=f"{broken.pod_name}_1").renew(20)
    broken.crash_loop(reason="OOMKilled")
    links = r'href="\./(controllers/[^"]+)"'
    assert re.findall(links, site.get("/controllers")) == [
        "controllers/shop/Deployment/broken",
        "controllers/ops/Deployment/able",
    ]
    assert re.findall(links, site.get("/controllers?namespace=ops")) == ["controllers/ops/Deployment/able"]
    page = site.get("/controllers/shop/Deployment/broken?span=60")
    # It ran for 30 s, until 5 s ago. A pod's times are whole seconds.
    x, width = map(float, re.search(r'<rect class="muted" x="([\d.]+)%" y="\d+%" width="([\d.]+)%"', page).groups())
    assert (x, width) == (pytest.approx(41, abs=1.5), 50)
    assert "OOMKilled after 30s" in page and "renewed in 0s" in page
    assert 'class="critical" x' not in site.get("/controllers/ops/Deployment/able")
    assert "is not among" in site.get("/controllers/ops/Deployment/absent", 404)


@pytest.mark.parametrize("path", ["/runbooks", "/controllers", "/coverage", "/incidents", "/incidents/metrics"])
def test_the_metrics_keep_a_path_that_a_page_also_has(clock, path):
    with Site(World(clock, web=WebSettings(telemetry_path=path))) as site:
        assert "# TYPE kubevitals_" in site.get(path)
        navigation = re.search(r"<nav.*?</nav>", site.get("/"), re.DOTALL)[0]
        assert all("<h1" in site.get(link) for link in re.findall(r'href="\.([^"]+)"', navigation))


def test_the_served_runbooks_are_those_of_the_manual():
    assert runbooks_page.PATH.read_text() == runbooks_page.render(), "run `make generate`"


def test_every_alert_has_its_anchor_and_no_link_in_the_runbooks_is_dead(site):
    text = re.search(r"<main.*</main>", site.get("/runbooks"), re.DOTALL)[0]
    anchors = {f"#{name}" for name in re.findall(r'<h2 id="(\w+)"', text)}
    alerts = {name for kind in KINDS for name in (kind.alert, kind.page) if name}
    assert {f"#kubevitals{name.lower()}" for name in alerts} <= anchors
    assert {link for link in re.findall(r'href="([^"]+)"', text) if not link.startswith("https:")} <= anchors


def test_start_up_imports_no_template_engine():
    probe = "import sys, kube_vitals.app; sys.exit(bool({'jinja2', 'markdown_it'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", probe]).returncode == 0
