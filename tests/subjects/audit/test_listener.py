import asyncio
import gzip
import http.client
import json
import logging
import socket
import threading

import pytest

from kube_vitals.model.errors import UsageError
from kube_vitals.settings import Address
from kube_vitals.subjects.audit.objects import Result
from kube_vitals.subjects.audit.watch import listener
from kube_vitals.subjects.audit.watch.feed import Feed
from lab.api import ApiError, fetch
from lab.pki import Authority
from lab.process import free_port
from lab.waiting import wait_for
from tests.subjects.audit.events import Client, as_event_list, as_lines

SYNC = Client().sync(0, 2)
BATCH = as_event_list(SYNC)


class Sender:
    def __init__(self, stream):
        self.stream = stream
        self.address = Address("127.0.0.1", free_port())

    def post(self, body, context=None, **headers):
        url = f"{'https' if context else 'http'}://{self.address}/audit"
        return fetch(url, "POST", body, {name.replace("_", "-"): value for name, value in headers.items()}, context)

    def refusal(self, body, **headers):
        with pytest.raises(ApiError) as refused:
            self.post(body, **headers)
        return str(refused.value)

    def wait_for_events(self, **counts):
        expected = {Result(result): count for result, count in counts.items()}
        wait_for(lambda: self.stream.audit.events == expected, f"{expected} in {self.stream.audit.events}", 20, 0.01)

    def start_request(self, length):
        connection = socket.create_connection(self.address, 20)
        connection.sendall(f"POST /audit HTTP/1.1\r\nHost: lab\r\nContent-Length: {length}\r\n\r\n".encode())
        return connection


@pytest.fixture
def unstarted(stream):
    return Sender(stream)


@pytest.fixture
def sender(unstarted, start_inputs):
    start_inputs(listen_address=unstarted.address)
    return unstarted


BODIES = {
    "API server": BATCH,
    "array": json.dumps(SYNC).encode(),
    "indented array": json.dumps(SYNC, indent=2).encode(),
    "lines": as_lines(SYNC),
    "CRLF and BOM": b"\xef\xbb\xbf" + as_lines(SYNC).replace(b"\n", b"\r\n"),
    "objects run together": as_lines(SYNC).replace(b"\n", b""),
    "Vector": json.dumps([{"file": "/audit.log", "message": json.dumps(event)} for event in SYNC]).encode(),
    "Fluent Bit": json.dumps([{"date": 1.5, "log": json.dumps(event) + "\n"} for event in SYNC]).encode(),
    "Fluent Bit, parsed": as_lines([{"date": 1.5, **event} for event in SYNC]),
}


@pytest.mark.parametrize("body", BODIES.values(), ids=BODIES)
def test_each_form_of_batch_is_read(sender, stream, body):
    sender.post(body)
    sender.wait_for_events(used=2)
    assert stream.state().duration == 2


@pytest.mark.parametrize("headers", [{"Content_Encoding": "gzip"}, {}], ids=["declared", "undeclared"])
def test_gzip_is_read(sender, headers):
    padding = Client().request("get", 0) * 2000
    sender.post(gzip.compress(as_lines(padding)) + gzip.compress(as_lines(SYNC)), **headers)
    sender.wait_for_events(used=2, ignored=2000)


@pytest.mark.parametrize(
    "body",
    [
        as_event_list([{"auditID": "x", "verb": 5}, SYNC[0], 7, SYNC[1]]),
        as_event_list([SYNC[0] | {"stageTimestamp": "yesterday"}, *SYNC, {"unrelated": True}]),
        b'{"cut\n' + as_lines(SYNC) + b'{"auditID": "\xff"}\n',
        b"[" * 5000 + b"{}\n" + b'{"log":' * 20 + b"{}" + b"}" * 20 + b"\n" + as_lines(SYNC),
    ],
    ids=["wrong types", "bad time", "broken lines", "deep nesting"],
)
def test_bad_events_do_not_lose_their_batch(sender, body):
    sender.post(body)
    sender.wait_for_events(used=2, invalid=2)


@pytest.mark.parametrize(
    ("body", "headers", "cause"),
    [
        (b"", {}, "the body is empty"),
        (b"hello", {}, "not JSON"),
        (BATCH[:-20], {}, "cut short"),
        (b'{"kind": "Pod"}', {}, "not a Kubernetes audit event"),
        (b'{"auditID": "a", "stage": "Panic"}', {}, "missing required field `verb`"),
        (b'[{"protoPayload": {"methodName": "io.k8s.core.v1.pods.list"}}]', {}, "GKE"),
        (gzip.compress(BATCH)[:-30], {}, "cut short"),
        (b"\x1f\x8b" + BATCH, {}, "not compressed as it claims"),
        (BATCH, {"Content_Encoding": "gzip"}, ""),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_malformed_body_gets_400_with_its_cause(sender, stream, body, headers, cause):
    refusal = sender.refusal(body, **headers)
    assert refusal.startswith("HTTP 400")
    assert cause in refusal
    assert not stream.audit.is_up()


def test_an_empty_batch_is_accepted_but_is_no_sign_of_life(sender, stream):
    assert sender.post(as_event_list([])) == sender.post(b"[]") == b"accepted\n"
    assert not stream.audit.is_up()


def test_events_after_a_long_run_of_blanks_are_read(sender):
    sender.post(as_event_list([None, []] * 1000 + SYNC))
    sender.wait_for_events(used=2)


def test_an_oversized_body_is_refused_before_it_is_sent(sender, stream):
    with sender.start_request(listener.MAX_BODY_BYTES + 1) as connection:
        answer = http.client.HTTPResponse(connection)
        answer.begin()
        assert (answer.status, answer.read()) == (413, b"the body is over 16 MiB; send smaller batches\n")
    assert stream.audit.refusals == {"audit_body_size": 1}


@pytest.mark.parametrize("headers", [{"Content_Encoding": "gzip"}, {}], ids=["declared", "undeclared"])
def test_the_size_limit_applies_after_decompression(sender, headers):
    assert "413: the body is over 16 MiB" in sender.refusal(gzip.compress(b" " * 20 * 2**20), **headers)


def test_a_body_of_countless_tiny_records_is_refused(sender):
    assert "413: the body holds over 1,000,000 JSON values" in sender.refusal(
        gzip.compress(b"[" + b"1," * 2**20 + b"1]")
    )


def test_a_stalled_body_is_given_up(sender, monkeypatch):
    monkeypatch.setattr(listener, "BODY_TIMEOUT", 0.2)
    with sender.start_request(100) as connection:
        assert b" 408 " in connection.recv(100)


def test_overload_is_answered_with_success_and_counted_and_passes(sender, stream, monkeypatch):
    monkeypatch.setattr(listener, "MAX_BACKLOG_BYTES", 2 * len(BATCH))
    deliver, unblocked = Feed.deliver, threading.Event()

    async def blocked(feed, records):
        await asyncio.to_thread(unblocked.wait, 60)
        await deliver(feed, records)

    monkeypatch.setattr(Feed, "deliver", blocked)
    assert [sender.post(BATCH) for _ in range(3)] == [b"accepted\n", b"accepted\n", b"dropped: overloaded\n"]
    assert (stream.audit.events[Result.DROPPED], stream.audit.refusals) == (2, {"audit_backlog": 1})
    unblocked.set()
    wait_for(lambda: sender.post(BATCH) == b"accepted\n", "the backlog to be released")
    wait_for(stream.state, "the sync")


def test_a_fault_on_one_batch_does_not_end_the_stream(sender, stream, monkeypatch, caplog):
    with monkeypatch.context() as patch:
        patch.setattr(stream.audit, "observe", lambda _: 1 / 0)
        sender.post(BATCH)
        wait_for(lambda: "a task crashed" in caplog.text, "the fault to be logged")
    sender.post(BATCH)
    sender.wait_for_events(used=2)


def test_the_token_is_required_follows_its_file_and_is_never_logged(unstarted, start_inputs, tmp_path, caplog):
    caplog.set_level(logging.DEBUG)
    token = tmp_path / "token"
    token.write_bytes(b"\xef\xbb\xbffirst-s3cret\r\n")
    start_inputs(listen_address=unstarted.address, token_file=token)
    for wrong in ("", "Bearer ", "Bearer wrong-s3cret", "Basic first-s3cret", "Bearer é"):
        assert "401: the bearer token is missing or wrong" in unstarted.refusal(BATCH, Authorization=wrong)
    assert not unstarted.stream.audit.events
    assert unstarted.post(BATCH, Authorization="bearer first-s3cret")

    token.write_text("")
    wait_for(
        lambda: unstarted.post(BATCH, Authorization="Bearer first-s3cret") and "Keeping" in caplog.text, "a warning"
    )
    token.write_text("second-s3cret")
    wait_for(lambda: unstarted.post(BATCH, Authorization="Bearer second-s3cret"), "the new token")
    assert "401" in unstarted.refusal(BATCH, Authorization="Bearer first-s3cret")
    assert "s3cret" not in "".join(str(vars(record)) for record in caplog.records)


def test_a_client_certificate_can_be_required(unstarted, start_inputs, tmp_path):
    ca = Authority()
    ca.issue("listener", ["127.0.0.1"]).write(tmp_path / "server")
    (tmp_path / "ca.crt").write_bytes(ca.pem)
    tls = {"cert_file": "server.crt", "key_file": "server.key", "client_ca_file": "ca.crt"}
    config = tmp_path / "web.yaml"
    config.write_text(json.dumps({"tls_server_config": tls | {"client_auth_type": "RequireAndVerifyClientCert"}}))
    start_inputs(listen_address=unstarted.address, web_config_file=config)
    context = ca.client_context()
    with pytest.raises(OSError):
        unstarted.post(BATCH, context)
    context.load_cert_chain(*ca.issue("kube-apiserver").write(tmp_path / "client"))
    unstarted.post(BATCH, context)
    unstarted.wait_for_events(used=2)


@pytest.mark.parametrize("host", ["", "0.0.0.0", "::", "192.0.2.1", "example.invalid"])
def test_an_open_listener_is_refused_off_loopback(start_inputs, host):
    with pytest.raises(UsageError, match=r"not on loopback, so it needs --audit\.token-file"):
        start_inputs(listen_address=Address(host, 9))


@pytest.mark.parametrize(("content", "cause"), [(None, "No such file"), ("\n", "is empty"), ("a\nb", "one token")])
def test_a_bad_token_file_is_named(unstarted, start_inputs, tmp_path, content, cause):
    if content:
        (tmp_path / "token").write_text(content)
    with pytest.raises(UsageError, match=f"--audit.token-file .*{cause}"):
        start_inputs(listen_address=unstarted.address, token_file=tmp_path / "token")


def test_a_token_without_a_listener_is_a_mistake(start_inputs, tmp_path):
    with pytest.raises(UsageError, match=r"needs --audit\.listen-address"):
        start_inputs(token_file=tmp_path / "token", log_path=tmp_path / "audit.log")
