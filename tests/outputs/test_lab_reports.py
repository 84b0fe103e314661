"""`kube-vitals check` in a terminal, and the status page in a browser."""

import re
import shlex
import subprocess
import time

import pytest
import yaml

from lab import browser, manifests, programs
from lab.exporter import run
from lab.leader import Leader
from lab.process import free_port
from lab.waiting import wait_for
from tests.support import HOLD, check, findings, has_causes, reading, stuck_config_map, wait_for_finding

# RBAC objects may be called almost anything.
HOSTILE_NAME = "--all; $(touch pwned) '<img src=x onerror=alert(1)>' [bold red]"
HOSTILE_HOLDER = "\x1b]0;title\x07\x1b[2J<script>alert(1)<script>\u202e\nCRITICAL forged"


def test_a_healthy_cluster_exits_0_and_says_what_was_not_covered(cluster):
    done = run("check", f"--kubeconfig={cluster.admin_kubeconfig}", "--duration=1s", "--no-inflight")
    assert done.returncode == 0
    assert done.stdout.startswith("Nothing is wrong")
    assert "Not covered" in done.stdout
    assert "Watching https://127.0.0.1" in done.stderr


def test_an_unreadable_input_exits_2(cluster):
    status, report = check(cluster.kubeconfig(cluster.service_account("pods-only", [reading("pods")])))
    assert (status, report["findings"]) == (2, [])
    assert {"leases.coordination.k8s.io", "secrets"} <= {gap["what"] for gap in report["not_covered"]}


@pytest.mark.parametrize(("fault", "cause"), [("url", "cannot connect"), ("token", "401")])
def test_a_cluster_that_cannot_be_used_exits_2_with_the_cause(cluster, fault, cause):
    wrong = {"url": f"https://127.0.0.1:{free_port()}", "token": "wrong"}[fault]
    status, report = check(cluster.kubeconfig(**{fault: wrong}), "--duration=10m")
    (gap,) = report["not_covered"]
    assert (status, report["findings"]) == (2, [])
    assert cause in gap["detail"]


def test_a_young_deletion_is_no_finding(cluster, namespace):
    stuck_config_map(cluster, "young", namespace)
    status, report = check(cluster.admin_kubeconfig, "--stuck-after=5m", f"--namespaces={namespace}")
    assert (status, report["findings"]) == (0, [])
    assert f"{namespace}/young" in report["notes"][0]


@pytest.fixture(scope="module")
def troubled(cluster, exporter):
    cluster.api.create(manifests.namespace("shop"))
    cluster.api.terminate(
        manifests.manifest("rbac.authorization.k8s.io/v1", "ClusterRole", HOSTILE_NAME, finalizers=[HOLD])
    )
    leader = Leader(cluster.client(user_agent="stranger"), "default", "hostile")
    leader.acquire(identity=HOSTILE_HOLDER)
    leader.abandon(600)
    missing = manifests.service_client_config("default", "gone")
    rule, scope = manifests.rule("configmaps", "UPDATE"), manifests.in_namespace("shop")
    cluster.api.create(
        manifests.webhook_configuration("policy", "policy.example.com", missing, rule, namespaceSelector=scope)
    )
    wait_for_finding(exporter, "webhook_unavailable", "policy")
    stuck_config_map(cluster, "cart", "shop")
    cluster.api.delete(manifests.namespace("shop"))
    wait_for_finding(exporter, "namespace_stuck", "shop", has_causes)


def test_the_tree_leads_from_cause_to_effect_and_cluster_text_stays_text(cluster, troubled):
    done = run("check", f"--kubeconfig={cluster.admin_kubeconfig}", "--duration=1s", "--stuck-after=0")
    assert done.returncode == 1
    headings = [line for line in done.stdout.splitlines() if "WARNING" in line]
    start = next(index for index, line in enumerate(headings) if "policy.example.com" in line)
    assert headings[start].startswith("WARNING Validating webhook")
    assert headings[start + 1].startswith("└─ WARNING configmaps shop/cart")
    assert headings[start + 2].startswith("   └─ WARNING namespaces shop")
    assert all(line.isprintable() for line in done.stdout.split("\n"))
    assert "\nCRITICAL" not in done.stdout
    assert "[bold red]" in done.stdout


def test_every_suggested_command_runs_in_a_shell_and_does_only_that(cluster, troubled, tmp_path):
    _, report = check(cluster.admin_kubeconfig)
    assert len(report["findings"]) >= 5
    for finding in report["findings"]:
        command = shlex.quote(programs.find("kubectl")) + finding["next_step"].removeprefix("kubectl")
        done = subprocess.run(
            command, shell=True, cwd=tmp_path, env={"HOME": str(cluster.folder)}, capture_output=True, text=True
        )
        assert done.returncode == 0, (command, done.stderr)
    assert not list(tmp_path.iterdir())


def test_a_filter_decides_the_exit_status_and_the_json(cluster, troubled):
    status, report = check(cluster.admin_kubeconfig, "--incident=leases/*", "--incident=services/default/gone")
    assert status == 1
    assert {each["name"] for each in report["incidents"]} == {"leases/default/hostile", "services/default/gone"}
    assert {each["incident"] for each in report["findings"]} == {"leases/default/hostile", "services/default/gone"}
    status, report = check(cluster.admin_kubeconfig, "--severity=critical", "--incident=leases/*")
    assert (status, report["findings"]) == (0, [])


def test_a_namespace_shows_its_incidents_with_their_causes_and_one_can_be_excluded(cluster, troubled):
    flags = f"--kubeconfig={cluster.admin_kubeconfig}", "--duration=1s", "--stuck-after=0"
    report = yaml.safe_load(run("check", *flags, "-n", "shop", "-o", "yaml").stdout)
    assert [each["name"] for each in report["incidents"]] == ["services/default/gone"]
    assert report["cluster"]["server"].startswith("https://127.0.0.1") and report["version"] and report["time"]
    done = run("check", *flags, "-A", "--exclude=services/*", "--incident=services/default/gon")
    assert done.returncode == 0
    assert "No incident is called services/default/gon." in done.stdout and "services/default/gone" in done.stdout


def test_it_sees_what_the_impersonated_user_would(cluster):
    status, report = check(cluster.admin_kubeconfig, "--as=nobody", "--as-group=system:authenticated")
    assert status == 2
    assert "leases.coordination.k8s.io" in {gap["what"] for gap in report["not_covered"]}


def test_an_accepted_problem_is_listed_and_returns_at_its_date(cluster, exporter, namespace):
    until = manifests.timestamp(time.time() + 10, whole=True)
    for name, value in (("accepted", f"{until} ticket 12"), ("misspelt", "tomorrow")):
        stuck_config_map(cluster, name, namespace, f"{HOLD}-{name}", annotations={"kube-vitals/ignore": value})
    wait_for_finding(exporter, "finalizer_stuck", "misspelt")
    report = exporter.report()
    assert [(each["object"]["name"], each["until"], each["reason"]) for each in report["ignored"]] == [
        ("accepted", until, "ticket 12")
    ]
    assert not findings(report, "finalizer_stuck", "accepted")
    assert f"has no effect on configmaps {namespace}/misspelt" in str(report["notes"])
    wait_for_finding(exporter, "finalizer_stuck", "accepted")
    assert exporter.report()["ignored"] == []

    wait_for(lambda: re.search("incident opened.*hold-accepted", exporter.output()), "the start to be logged")
    cluster.api.let_go(manifests.config_map("accepted", namespace))
    wait_for(lambda: re.search("incident ended.*hold-accepted", exporter.output()), "the end to be logged")
    assert f"finalizers/{HOLD}-accepted" in [each["name"] for each in exporter.report()["past_incidents"]]


def test_the_pages_show_the_same_findings_in_a_browser(exporter, troubled):
    # This exporter saw the lock's last write, so it waits out the lease's duration.
    wait_for_finding(exporter, "lease_expired", "hostile")
    with browser.launched() as chromium:
        page = chromium.new_page(viewport={"width": 400, "height": 800})
        requests, dialogs = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("dialog", dialogs.append)
        page.goto(exporter.url)
        assert HOSTILE_NAME in page.locator("main").text_content()
        shown = set()
        for link in page.locator("details > p a").evaluate_all("links => links.map(link => link.href)"):
            page.goto(link)
            shown |= set(page.locator("h3 > span + span").all_text_contents())
            assert page.locator("main img, main script").count() == 0
            assert page.evaluate("document.documentElement.scrollWidth") <= 400, "it fits a phone"
        assert shown == {finding["summary"] for finding in exporter.report()["findings"]}
        assert dialogs == []
        assert all(url.startswith(f"{exporter.url}/") for url in requests)
