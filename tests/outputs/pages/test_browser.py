"""The pages in a real Chromium, under a path prefix."""

import re

import pytest
from playwright.sync_api import expect

from lab import browser
from lab.waiting import wait_for
from tests.operators import FakeOperator
from tests.outputs.pages.site import HOSTILE, Site
from tests.subjects.webhooks.test_admission import block_a_workload
from tests.subjects.webhooks.test_webhooks import configure
from tests.world import World

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def chromium():
    with browser.launched() as launched:
        yield launched


@pytest.fixture
def world(clock):
    return World(clock)


@pytest.fixture
def site(world):
    with Site(world, "/tools/vitals") as running:
        yield running


@pytest.fixture
def page(chromium):
    with chromium.new_context(
        viewport={"width": 375, "height": 700}, permissions=["clipboard-read", "clipboard-write"]
    ) as context:
        opened, complaints = context.new_page(), []
        opened.on("dialog", complaints.append)
        opened.on("pageerror", complaints.append)
        opened.on("console", lambda line: "Content Security Policy" in line.text and complaints.append(line.text))
        opened.clock.install()
        yield opened
        assert complaints == []


def stuck(world, name, age=3600):
    world.terminating("configmaps", "shop", name, f"example.com/{name}", age=age)


def test_every_link_works_and_every_page_fits_a_phone_whatever_the_names(world, site, page):
    operator = FakeOperator(world)
    world.lock("ops/leader", holder=f"{operator.pod_name}_{HOSTILE}", age=25)
    operator.crash_loop(reason="OOMKilled")
    for name in (HOSTILE, "w" * 3000, "../../up"):
        stuck(world, name)
    waiting, visited = {f"{site.url}/"}, set()
    while waiting:
        visited.add(url := waiting.pop())
        assert url.startswith(f"{site.url}/")
        if url.endswith(("/metrics", "/findings.json")):
            assert page.request.get(url).ok
            continue
        assert page.goto(url).ok, url
        page.locator("details").evaluate_all("rows => rows.forEach(row => row.open = true)")
        assert "is over" not in page.locator("h1").inner_text(), url
        assert page.locator("img, main script").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 375, url
        waiting |= set(page.locator("a").evaluate_all("links => links.map(link => link.href.split('#')[0])")) - visited
    assert len([url for url in visited if "/incidents/" in url]) == 4
    assert f"{site.url}/controllers/ops/Deployment/acme" in visited


def test_the_keyboard_filters_opens_and_copies(world, site, page):
    stuck(world, "cart")
    stuck(world, "ledger")
    page.goto(f"{site.url}/")
    page.keyboard.type("/ledger\n")
    page.wait_for_url(f"{site.url}/?q=ledger*")
    # Past the search field come the namespace, the severity, Filter and Clear.
    for key in ("/", *["Tab"] * 5, "Enter", "Tab", "Enter"):
        page.keyboard.press(key)
    (command,) = (each["next_step"] for each in world.report()["findings"] if each["object"]["name"] == "ledger")
    wait_for(lambda: page.evaluate("navigator.clipboard.readText()") == command, "the command to be copied", 30)


def test_a_refresh_keeps_the_readers_place(world, site, page):
    for number in range(30):
        stuck(world, f"c{number:02}")
    page.goto(f"{site.url}/")
    page.fill("#search", "half typed")
    row = page.locator("details", has_text="shop/c20")
    row.locator("summary").click()
    top = row.bounding_box()["y"]
    site.change(lambda: stuck(world, "news", age=400))
    page.clock.run_for(10_000)
    expect(page.locator("h1")).to_contain_text("31 incidents")
    assert row.bounding_box()["y"] == pytest.approx(top, abs=1)
    expect(row.locator("code")).to_be_visible()
    expect(row.locator("summary")).to_be_focused()
    expect(page.locator("#search")).to_have_value("half typed")

    site.change(lambda: world.cache_of("configmaps").items.pop(("shop", "c20")))
    page.clock.run_for(10_000)
    expect(page.locator("details.gone")).to_contain_text("shop/c20")
    expect(page.locator("details.gone .badge.warning")).to_have_count(0)


def test_a_page_whose_exporter_has_gone_says_so(site, page):
    page.goto(f"{site.url}/")
    expect(page.get_by_role("alert")).to_be_hidden()
    site.stop_answering()
    page.clock.run_for(10_000)
    expect(page.get_by_role("alert")).to_contain_text("The exporter does not answer")


def test_it_reads_and_filters_without_javascript_and_in_the_dark(world, site, chromium):
    stuck(world, "cart")
    world.lock("kube-system/kube-scheduler", age=600)
    with chromium.new_context(java_script_enabled=False, color_scheme="dark") as context:
        page = context.new_page()
        page.goto(f"{site.url}/")
        page.get_by_label("Severity").select_option("critical")
        page.get_by_role("button", name="Filter").click()
        expect(page.locator("summary")).to_have_count(1)
        page.locator("summary").click()
        expect(page.locator("code")).to_be_visible()
        expect(page.get_by_role("button", name="Copy")).to_have_count(0)
        expect(page.locator("body")).to_have_css("background-color", "rgb(16, 19, 24)")


def refresh(site, page, change):
    site.tick(0)
    site.change(change)
    site.tick()
    page.clock.run_for(10_000)


def test_selected_text_neither_stops_the_refresh_nor_is_lost(world, site, page):
    stuck(world, "cart")
    page.goto(f"{site.url}/incidents/finalizers/example.com/cart")
    page.locator("code").select_text()
    command = page.evaluate("getSelection().toString()")
    refresh(site, page, world.cache_of("configmaps").items.clear)
    expect(page.locator("h1")).to_have_text("This incident is over.")
    assert page.evaluate("getSelection().toString()") == command


def test_an_incident_that_ends_keeps_its_root_its_evidence_and_the_readers_place(world, site, page):
    operator = FakeOperator(world)
    locks = [world.lock(f"ops/leader-{number}", holder=f"{operator.pod_name}_1", age=25) for number in range(6)]
    operator.crash_loop(reason="OOMKilled")
    page.goto(f"{site.url}/incidents/deployments/ops/acme")
    root = page.locator("h1").inner_text()
    assert re.search(r"For \w+\. Holds up", page.locator("#incident").inner_text())
    link = page.locator("article article").nth(3).get_by_role("link", name="Runbook")
    link.focus()
    top = link.bounding_box()["y"]

    # The root recovers first, and its locks a moment later.
    refresh(site, page, lambda: operator.has(operator.pod(running_for=1)))
    refresh(site, page, lambda: [lock.renew(every=0.1) for lock in locks] and operator.has(operator.pod()))
    expect(page.locator("h1")).to_have_text("This incident is over.")
    expect(page.locator("#incident b")).to_contain_text(root)
    expect(link).to_be_focused()
    assert link.bounding_box()["y"] == pytest.approx(top, abs=2)
    expect(page.locator("#incident .badge.warning")).to_have_count(0)


def test_the_end_of_a_webhook_is_not_green_while_a_workload_still_waits(world, site, page):
    configure(world)
    block_a_workload(world)
    page.goto(f"{site.url}/incidents/{world.report()['incidents'][0]['name']}")
    refresh(site, page, world.webhook_signal.admission["validating"].items.clear)
    expect(page.locator("h1.warning")).to_contain_text("1 workload that it blocked still has no new pod")
    expect(page.locator("main")).to_contain_text("17 minutes")
    expect(page.locator("#waiting code")).to_contain_text("kubectl annotate replicasets.apps/web -n shop")


def test_previous_leads_back_by_a_whole_page(world, site, page):
    for number in range(60):
        stuck(world, f"c{number:02}")
    page.goto(f"{site.url}/")
    page.get_by_role("link", name="Next").click()
    expect(page.locator("#pager")).to_contain_text("51 to 60 of 60")
    page.get_by_role("link", name="Previous").click()
    expect(page.locator("#pager")).to_contain_text("1 to 50 of 60")


def test_filters_forgive_and_going_back_empties_them(world, site, page):
    world.terminating("configmaps", "payments-eu", "cart", "example.com/hold")
    configure(world, name="config-of-the-mesh")
    block_a_workload(world)
    world.lock("ops/the-lock", holder=f"{FakeOperator(world).pod_name}_1")
    FakeOperator(world, "ops/other")
    for path, label, typed, rows in (
        ("/", "Namespace", "Payments", "details"),
        ("/", "Search", "CONFIG-OF", "details"),
        ("/controllers", "Search", "the-lock", "tbody tr"),
    ):
        page.goto(site.url + path)
        page.get_by_label(label).fill(typed)
        page.keyboard.press("Enter")
        expect(page.locator(rows)).to_have_count(1)
        page.go_back()
        expect(page.locator(rows)).to_have_count(2)
        expect(page.get_by_label(label)).to_have_value("")


def test_on_a_phone_tables_fit_words_stay_whole_and_the_banner_is_in_view(world, site, page):
    page.goto(f"{site.url}/runbooks")
    assert max(page.locator("table").evaluate_all("all => all.map(one => one.getBoundingClientRect().right)")) <= 375
    assert set(page.locator("header nav a").evaluate_all("all => all.map(one => one.offsetHeight < 2 * 24)")) == {True}
    for number in range(30):
        stuck(world, f"c{number:02}")
    page.goto(f"{site.url}/")
    page.locator("summary").last.click()
    assert min(map(page.get_by_role("button", name="Copy").last.bounding_box().get, ("width", "height"))) >= 44
    site.stop_answering()
    page.clock.run_for(10_000)
    expect(page.get_by_role("alert")).to_be_in_viewport()


@pytest.mark.parametrize(("path", "status"), [("/no/such/page", 404), ("/?severity=grave", 400)])
def test_a_bad_address_leads_back(site, page, path, status):
    assert page.goto(site.url + path).status == status
    page.get_by_role("link", name="current incidents").click()
    expect(page).to_have_url(f"{site.url}/")


def test_a_controllers_page_names_what_was_not_seen(world, site, page):
    FakeOperator(world)
    page.goto(f"{site.url}/controllers/ops/Deployment/acme")
    expect(page.locator("#facts")).to_contain_text("no load was seen")
