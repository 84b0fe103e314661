from lab.background import Repeater
from lab.incidents.scene import Scene
from lab.leader import Leader
from lab.waiting import holds, wait_for


def test_the_exporter_itself_is_paused_for_longer_than_a_lease_lasts(cluster, stack, start_exporter):
    scene = Scene(cluster)
    leader = Leader(cluster.api, "default", "lively", duration=8)
    leader.acquire()
    renewals = []
    stack.enter_context(Repeater(lambda: renewals.append(leader.renew()), 1))
    exporter = start_exporter()
    labels = {"lease": "lively"}
    wait_for(lambda: exporter.scrape().value("lease_renew_latency_seconds_count", **labels), "a cadence to be learnt")
    with scene.without_false_verdicts(exporter):
        with exporter.paused():
            scene.change()
            renewals.clear()
            wait_for(lambda: len(renewals) > 10, "the lease's duration and the heartbeat's time-out to pass")
        holds(lambda: not exporter.scrape().value("lease_state", state="expired"), "nothing is called expired", 6)
    scrape = exporter.expect("lease_state", 1, state="held", **labels)
    assert scrape.value("lease_holder_changes_total", **labels) == 0
    count = scrape.value("lease_renew_latency_seconds_count", **labels)
    assert scrape.value("lease_renew_latency_seconds_bucket", le="5.0", **labels) == count, "the pause is no sample"
