"""Lease renewals and webhook errors, as the real API server reports them."""

import gzip
import json
import subprocess
from contextlib import suppress

import pytest

from lab import exporter, manifests
from lab.api import ApiError
from lab.pki import Authority
from lab.process import free_port
from lab.waiting import wait_for
from lab.webhook import Webhook


def intercept(lab, name, client_config, rule=None, **settings):
    settings.setdefault("objectSelector", {"matchLabels": {"hook": name}})
    rule = rule or manifests.rule("configmaps")
    lab.cluster.api.create(manifests.webhook_configuration(name, f"{name}.lab.io", client_config, rule, **settings))


@pytest.fixture(scope="module")
def writer(lab):
    token, labels = lab.account("writer", "create")
    return lab.cluster.client(token), labels["controller"]


@pytest.mark.parametrize("cause", ["timeout", "tls", "refused", "no_service", "bad_response", "failed_open"])
def test_a_webhook_error_is_told_by_cause_and_client(lab, writer, cause):
    api, controller = writer
    name = cause.replace("_", "-")
    untrusted = Authority().issue(name, [f"{name}.default.svc"]) if cause == "tls" else None
    with Webhook(lab.cluster, "default", name, untrusted) as webhook:
        webhook.answer = lambda _: "hang" if cause == "timeout" else "error"
        client_config = {
            "refused": {"url": f"https://127.0.0.1:{free_port()}"},
            "no_service": manifests.service_client_config("default", "absent"),
        }.get(cause, webhook.client_config)
        # Only the hang should time out, however busy the machine is.
        settings = {"failurePolicy": "Ignore" if cause == "failed_open" else "Fail"}
        intercept(lab, name, client_config, timeoutSeconds=1 if cause == "timeout" else 20, **settings)

        def counted():
            with suppress(ApiError):
                api.create(manifests.config_map("", generateName="hit-", labels={"hook": name}))
            return lab.exporter.scrape().series("audit_webhook_errors_total", webhook=f"{name}.lab.io", cause=cause)

        [(labels, _)] = wait_for(counted, f"a {cause} error")
    assert labels["controller"] == controller


def test_renewals_are_timed_and_a_hanging_webhook_fails_them(lab):
    lock = {"namespace": "kube-system", "lease": "kube-scheduler", "lock": "lease"}

    def value(metric, **labels):
        return lab.exporter.scrape().value(f"audit_lease_renew_{metric}", **lock, **labels)

    timing = ("--leader-elect-retry-period=300ms", "--leader-elect-renew-deadline=6s")
    with lab.cluster.start_scheduler(*timing), Webhook(lab.cluster, "default", "leases") as webhook:
        wait_for(lambda: (value("duration_seconds_count") or 0) >= 3, "three renewals")
        assert value("failures_total") == 0
        webhook.answer = lambda _: "hang"
        rule = manifests.rule("leases", "UPDATE", group="coordination.k8s.io")
        # It fails open, but only after the holder has given up.
        intercept(
            lab, "leases", webhook.client_config, rule, objectSelector={}, failurePolicy="Ignore", timeoutSeconds=20
        )
        wait_for(lambda: value("failures_total"), "a failed renewal")
    assert value("duration_seconds_sum") > 2.5
    assert len(lab.exporter.scrape().series("audit_lease_renew_failures_total")) == 1

    piped = gzip.compress(lab.log.read_bytes())
    done = subprocess.run([*exporter.COMMAND, "audit", "-", "-o", "json"], input=piped, capture_output=True, check=True)
    [saved] = json.loads(done.stdout)["leases"]
    assert saved["lease"] == "kube-scheduler"
    assert saved["failures"] >= 1
    assert saved["slowest_seconds"] > 2.5


def test_the_command_names_a_file_that_it_cannot_read(tmp_path):
    done = exporter.run("audit", tmp_path / "absent.log")
    assert (done.returncode, done.stdout) == (2, "")
    assert "absent.log: No such file or directory" in done.stderr
    assert "Traceback" not in done.stderr
