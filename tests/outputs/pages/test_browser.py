"""The pages in a real Chromium, under a path prefix."""

import pytest
from playwright.sync_api import expect

from lab import browser
from lab.waiting import wait_for
from tests.operators import FakeOperator
from tests.outputs.pages.site import HOSTILE, Site

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def chromium():
    with browser.launched() as launched:
        yield launched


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
