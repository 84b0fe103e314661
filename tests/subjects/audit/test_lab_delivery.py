"""The two set-ups that docs/audit.md gives for an API server of one's own."""

import secrets

from lab import audit, manifests
from lab.cluster import Cluster
from lab.exporter import Exporter
from lab.pki import Authority
from lab.process import free_port
from tests.subjects.audit.audited_lab import LEAN

# Long addresses make large events, so that few of them fill a log file.
REQUESTS, PADDING = 250, "x" * 10_000


def test_no_event_is_lost_over_tls_with_a_token_or_through_the_api_servers_log_rotation(tmp_path):
    port, token, ca = free_port(), secrets.token_hex(16), Authority()
    ca.issue("kube-vitals", ["127.0.0.1"]).write(tmp_path / "tls")
    (tmp_path / "token").write_text(token + "\n")
    (tmp_path / "web.yaml").write_text("tls_server_config: {cert_file: tls.crt, key_file: tls.key}\n")
    log = tmp_path / "audit.log"
    flags = [*audit.webhook_flags(tmp_path, port, ca.pem, token), *audit.log_flags(log), "--audit-log-maxsize=1"]
    listening = [f"--audit.listen-address=127.0.0.1:{port}", f"--audit.token-file={tmp_path}/token"]

    with (
        Cluster(flags) as cluster,
        Exporter(
            cluster.admin_kubeconfig, *listening, f"--audit.web.config.file={tmp_path}/web.yaml", *LEAN
        ) as listener,
        Exporter(cluster.admin_kubeconfig, f"--audit.log-path={log}", *LEAN) as follower,
    ):
        listener.wait_ready()
        follower.wait_ready()
        absent = manifests.service_client_config("default", "absent")
        cluster.api.create(manifests.webhook_configuration("dead", "dead.lab.io", absent, manifests.rule("configmaps")))
        failed = 0
        for number in range(10 * REQUESTS):
            body = manifests.config_map(f"try-{number}")
            try:
                cluster.api.request(f"/api/v1/namespaces/default/configmaps?padding={PADDING}", "POST", body)
            except OSError:
                failed += 1
            # Keep in step: the follower looks four times a second, and real logs do not rotate twice in that time.
            if failed and failed % 50 == 0:
                follower.expect("audit_webhook_errors_total", failed, controller="_users")
            if failed == REQUESTS:
                break
        listener.expect("audit_webhook_errors_total", REQUESTS, controller="_users")
        assert len(list(tmp_path.glob("audit-*.log"))) >= 2
        assert token not in listener.output()
