import pytest

from kube_vitals.model.resources import CONFIG_MAPS, LEASES
from kube_vitals.subjects.audit import metrics as series
from kube_vitals.subjects.audit import renewals
from tests.subjects.audit.events import Client

LOCK = LEASES.ref("apps", "operator")


def writer(resource=str(LEASES), name="operator", namespace="apps", agent="operator/v1/leader-election", **client):
    return Client(resource=resource, name=name, namespace=namespace, agent=agent, **client)


def writes(client, times, **answer):
    return [event for at in times for event in client.request("update", at, **answer)]


def test_renewals_are_timed_and_failures_counted(stream):
    timeout = writes(writer(), [6], seconds=5, code=504, message="Timeout: request did not complete")
    found = stream.play(writes(writer(), [0, 2, 4], seconds=1) + timeout).audit.lease_renewals()[LOCK]
    assert (found.duration.count, found.duration.sum, found.recent_mean, found.failures) == (4, 8, 2, 1)
    assert found.last_failure == "Timeout: request did not complete"
    published = {metric: (labels, value) for metric, labels, value in series.samples(stream.audit)}
    assert published[series.AUDIT_LEASE_RENEW_FAILURES] == (("apps", "operator", "lease"), 1)
    assert published[series.AUDIT_LEASE_RENEW_DURATION] == (("apps", "operator", "lease"), found.duration)


def test_recent_figures_cover_five_minutes_and_counters_stay(stream):
    stream.play(writes(writer(), [0], seconds=4, code=500) + writes(writer(), [400], seconds=0.5))
    found = stream.audit.lease_renewals()[LOCK]
    assert (found.recent_mean, found.last_failure, found.failures) == (0.5, "", 1)
    assert stream.reach(800).audit.lease_renewals()[LOCK].recent_mean is None
    assert stream.reach(4100).audit.lease_renewals() == {}


def test_a_silent_stream_leaves_no_recent_figures(stream):
    stream.play(writes(writer(), [0], code=500)).clock.advance(400)
    found = stream.audit.lease_renewals()[LOCK]
    assert (found.recent_mean, found.last_failure) == (None, "")


def test_a_lost_race_is_neither_a_renewal_nor_a_failure(stream):
    stream.play(writes(writer(), [0]) + writes(writer(address="10.0.0.2"), [0.001], code=409))
    found = stream.audit.lease_renewals()[LOCK]
    assert (found.duration.count, found.failures) == (1, 0)


def test_a_request_that_was_never_answered_is_a_failure(stream):
    stream.play(writes(writer(), [0], message="Connection closed early"))
    assert stream.audit.lease_renewals()[LOCK].failures == 1


@pytest.mark.parametrize(
    ("client", "times", "is_lock"),
    [
        (writer(agent="knative"), [0, 10, 20], True),
        (writer("configmaps", "operator"), [0], True),
        (writer("configmaps", "operator-lock", agent="operator"), [0, 2, 4], True),
        (writer("endpoints", "ingress-leader", agent="operator"), [0, 2, 4], True),
        (writer(agent="backup"), [0, 200, 400], False),
        (writer("configmaps", "cluster-autoscaler-status", agent="autoscaler"), [0, 10, 20], False),
        (writer("configmaps", "ip-blocklist", agent="firewall"), [0, 10, 20], False),
        (writer("endpoints", "shop", agent="endpoint-controller"), [0, 1, 2], False),
        (writer(namespace="kube-node-lease", agent="kubelet"), [0, 10, 20], False),
        (writer(name="apiserver-x7", namespace="kube-system", user="system:apiserver", agent="a"), [0, 10, 20], False),
    ],
)
def test_leader_locks_are_recognised_without_the_lease_watches(stream, client, times, is_lock):
    assert bool(stream.play(writes(client, times)).audit.lease_renewals()) is is_lock


def test_the_lease_watches_are_trusted_when_they_run(stream):
    known = {CONFIG_MAPS.ref("apps", "plain")}
    stream.audit.is_leader_lock = known.__contains__
    stream.play(writes(writer(), [0, 2, 4]) + writes(writer("configmaps", "plain", agent="operator"), [1]))
    assert set(stream.audit.lease_renewals()) == known
    known.clear()
    assert stream.audit.lease_renewals() == {}


def test_passing_writes_make_room_for_locks_and_locks_are_capped(stream, monkeypatch):
    monkeypatch.setattr(renewals, "MAX_LOCKS", 2)
    stream.play([event for name in "ab" for event in writes(writer(name=name, agent="job"), [0])])
    stream.play([event for name in "cde" for event in writes(writer(name=name), [1])])
    assert {lock.name for lock in stream.audit.lease_renewals()} == {"c", "d"}
    assert stream.audit.refusals == {"audit_locks": 1}
