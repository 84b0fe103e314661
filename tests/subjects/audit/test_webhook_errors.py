import pytest

from kube_vitals.subjects.audit import webhook_errors
from tests.subjects.audit.events import EPOCH, OPERATOR, Client, call_failure

POST = 'Post "https://hook.apps.svc:443/tls/validate?timeout=10s": '


def blocked(message, user=OPERATOR, at=0, code=500):
    return Client(user, "pods").request("create", at, 1, code=code, message=message)


def counted(stream):
    return {(each.webhook, each.controller, each.cause): each.count for each in stream.audit.webhook_errors()}


@pytest.mark.parametrize(
    ("detail", "cause"),
    [
        (POST + "context deadline exceeded", "timeout"),
        (POST + "net/http: request canceled (Client.Timeout exceeded while awaiting headers)", "timeout"),
        (POST + "dial tcp 10.96.0.9:443: i/o timeout", "timeout"),
        (POST + "context canceled", "cancelled"),
        (POST + "dial tcp 10.96.0.9:443: connect: connection refused", "refused"),
        (POST + "dial tcp 10.96.0.9:443: connect: no route to host", "unreachable"),
        (POST + "EOF", "unreachable"),
        (POST + 'service "hook" not found', "no_service"),
        (POST + 'no service port 443 found for service "hook"', "no_service"),
        (POST + 'no endpoints available for service "hook"', "no_endpoints"),
        (POST + "tls: failed to verify certificate: x509: certificate signed by unknown authority", "tls"),
        (POST + "x509: certificate has expired or is not yet valid", "tls"),
        ('an error on the server ("database: connection refused") has prevented the request', "bad_response"),
        (POST + "something new", "other"),
    ],
)
def test_the_cause_is_read_from_the_message(stream, detail, cause):
    assert counted(stream.play(blocked(call_failure("hook.io", detail)))) == {("hook.io", OPERATOR, cause): 1}


@pytest.mark.parametrize(
    "quoted", ["no", call_failure("other.io", "EOF"), "conversion webhook for /v1, Kind=Pod failed"]
)
def test_a_denial_is_no_error_whatever_it_quotes(stream, quoted):
    assert counted(stream.play(blocked(f'admission webhook "hook.io" denied the request: {quoted}'))) == {}


def test_each_call_that_failed_open_is_counted(stream):
    annotations = {
        "failed-open.validating.webhook.admission.k8s.io/round_0_index_0": "check.io",
        "failed-open.mutation.webhook.admission.k8s.io/round_0_index_3": "inject.io",
        "authorization.k8s.io/decision": "allow",
    }
    stream.play(Client().request("create", 0, code=201, annotations=annotations))
    assert counted(stream) == {("check.io", OPERATOR, "failed_open"): 1, ("inject.io", OPERATOR, "failed_open"): 1}


def test_a_conversion_webhook_goes_by_its_crd_and_a_watch_counts_once(stream):
    message = f"conversion webhook for lab.io/v1, Kind=Gadget failed: {POST}connect: connection refused"
    stream.play(Client(resource="gadgets.lab.io").watch(0, code=500, message=message))
    assert counted(stream) == {("gadgets.lab.io", OPERATOR, "refused"): 1}


def test_people_and_nodes_make_one_series_each(stream):
    users = ["ada@example.com", "grace", "system:node:a", "system:node:b", "system:kube-scheduler"]
    stream.play([event for at, user in enumerate(users) for event in blocked(call_failure("h", "EOF"), user, at)])
    assert {each.controller: (each.count, each.last_seen - EPOCH) for each in stream.audit.webhook_errors()} == {
        "_users": (2, 2),
        "_nodes": (2, 4),
        "system:kube-scheduler": (1, 5),
    }


def test_clients_past_the_limit_fold_and_old_errors_age_out(stream, monkeypatch):
    monkeypatch.setattr(webhook_errors, "MAX_SERIES", 2)
    stream.play([event for n in range(5) for event in blocked(call_failure("h", "EOF"), f"{OPERATOR}{n}", n)])
    assert sorted(counted(stream).values()) == [1, 1, 3]
    assert counted(stream)["h", "_other", "unreachable"] == stream.audit.refusals["audit_webhook_series"] == 3
    assert counted(stream.reach(7 * 3600)) == {}
