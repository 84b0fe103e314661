from pathlib import Path

import pytest

from kube_vitals.kube.clock import ClusterClock
from kube_vitals.model.resources import PODS
from kube_vitals.outputs import report_json
from kube_vitals.settings import Settings
from kube_vitals.signals.diagnosis.findings import Finding, Report
from kube_vitals.signals.diagnosis.report import diagnose
from kube_vitals.signals.vitals import Vitals
from tests.compatibility.surface import offered
from tests.unit.world import World

RELEASED = set(Path(__file__).with_name("released.txt").read_text().splitlines())


def test_all_that_was_released_is_still_offered(clock):
    assert sorted(RELEASED - offered(World(clock))) == []


@pytest.mark.parametrize("settings", [Settings(), Settings(collectors=frozenset({"leases"}))])
def test_a_report_is_made_as_released_code_makes_it(settings):
    report = diagnose(Vitals(settings, ClusterClock()))
    assert (report.findings, report.tree(), report.blind) == ([], [], True)


def test_findings_and_reports_take_their_released_arguments():
    finding = Finding("deletion_overdue", "warning", PODS.ref("shop", "web"), "It stays", "kubectl get pods")
    report = Report([finding], [], [], {"leases": True}, "nothing", 0)
    assert [branch.finding for branch in report.tree()] == [finding]
    assert "It stays" in report_json.render(report)
