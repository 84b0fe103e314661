"""A real leader behind a priority level that a neighbour has filled."""

import socket

import pytest

from lab import programs
from lab.incidents import flow_control
from lab.incidents.controllers import Operator, real_leader, rule
from lab.node import Node
from tests.support import wait_for_finding

APISERVER_FLAGS = flow_control.FEW_SEATS


@pytest.mark.skipif(programs.KUBERNETES_MINOR < 28, reason="the page lists requests in flight from 1.28")
def test_the_level_and_the_neighbour_are_the_cause_of_the_lost_lock(cluster, controller_manager, stack, start_exporter):
    node = stack.enter_context(Node(cluster, socket.gethostname().lower()))
    # With these rights it lists only once, so its renewals are all that can be seen waiting.
    operator = Operator(cluster, node, "starved", rule("", "nodes events"), hostNetwork=True)
    operator.run()
    stack.enter_context(real_leader(cluster, operator, cluster.url))
    exporter = start_exporter("--inflight.interval=500ms")
    exporter.expect("controller_lock_info", 1, workload="starved")
    assert not exporter.report()["findings"]

    with flow_control.workload_low_full(cluster):
        lost = wait_for_finding(exporter, "lease_expired", "starved-leader", lambda found: found["causes"])
        (cause,) = lost["causes"]
        assert cause["summary"] == (
            "Deployment starved/starved is throttled at the priority level workload-low, "
            "which the service account default/busy fills"
        )
        assert (lost["incident"], cause["severity"]) == ("prioritylevelconfigurations/workload-low", "warning")
        assert exporter.scrape().value("controller_queue_wait_seconds", workload="starved") > 0
