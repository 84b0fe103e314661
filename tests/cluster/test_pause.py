from lab.background import Repeater
from lab.incidents.scene import Scene
from lab.leader import Leader
from lab.waiting import holds, wait_for


def test_the_exporter_itself_is_paused_for_a_minute(cluster, stack, start_exporter):
    scene = Scene(cluster)
    leader = Leader(cluster.api, "default", "lively", duration=15)
    leader.acquire()
    stack.enter_context(Repeater(leader.renew, 2))
    exporter = start_exporter()
    labels = {"lease": "lively"}
    wait_for(lambda: exporter.scrape().value("lease_renew_latency_seconds_count", **labels), "a cadence to be learnt")
    with scene.without_false_verdicts(exporter):
        with exporter.paused():
            scene.change()
            holds(lambda: exporter.running, "it is only paused", 60, interval=1)
        holds(lambda: not exporter.scrape().value("lease_state", state="expired"), "nothing is called expired", 6)
    scrape = exporter.expect("lease_state", 1, state="held", **labels)
    assert scrape.value("lease_holder_changes_total", **labels) == 0
    count = scrape.value("lease_renew_latency_seconds_count", **labels)
    assert scrape.value("lease_renew_latency_seconds_bucket", le="5.0", **labels) == count, "the pause is no sample"
