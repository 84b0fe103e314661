import gzip
import json
import re

import pytest

from kube_vitals.model.errors import UsageError
from kube_vitals.outputs.audit_report import print_report
from kube_vitals.subjects.audit.watch import log_files
from kube_vitals.subjects.audit.watch.saved import read_files
from tests.subjects.audit.events import (
    OPERATOR,
    PLAIN_LIST,
    STREAMING,
    Client,
    as_lines,
    backoff,
    call_failure,
    in_log_order,
)
from tests.subjects.audit.exports import FORMS, cloudwatch, indented

holder = Client(resource="leases.coordination.k8s.io", namespace="apps", name="operator", agent="op/leader-election")
LOG = in_log_order(
    Client().sync(0, 41.5, until=100)
    + Client().sync(110, 2, until=200)
    + Client(resource="pods").watch(0, 40, STREAMING)
    + Client(resource="pods").watch(40.1, 100)
    + Client(resource="pods").watch(110, 130, STREAMING)
    + Client(resource="pods").watch(140, query=STREAMING)
    + Client(resource="nodes").lists([0, 1, 3], code=429, message="Too many requests")
    + Client(resource="nodes").sync(7, 1)
    + Client(resource="widgets.lab.io").lists(backoff(300, 400), code=404)
    + Client("system:serviceaccount:net:mesh").lists([3400, 3440, 3490, 3560], seconds=29)
    + Client("cron", "jobs.batch").lists(range(0, 3600, 600), PLAIN_LIST)
    + holder.request("update", 50, 0.5)
    + holder.request("update", 60, 5, code=504, message="Timeout: request did not complete")
    + Client(resource="pods").request("create", 70, code=500, message=call_failure("inject.io", "x509: expired"))
)

REPORT = """\
38 audit events from 2027-01-15T08:00:00Z to 2027-01-15T08:59:49Z

Failing informers
  system:serviceaccount:net:mesh: lists, but never watches; not synced when the log ends
    secrets
    Tried from 2027-01-15T08:56:40Z to 2027-01-15T08:59:49Z.
    4 lists. The process dies before it can watch, or cannot take the answer in.
  system:serviceaccount:apps:operator: not_found; stopped without syncing
    widgets.lab.io
    Tried from 2027-01-15T08:05:00Z to 2027-01-15T08:06:23Z.
    7 failed requests, such as: HTTP 404
  system:serviceaccount:apps:operator: throttled; recovered
    nodes
    3 failed requests, such as: Too many requests

Slowest informer syncs
  Seconds  Syncs  Type     Controller                           Started
   41.500      2  secrets  system:serviceaccount:apps:operator  2027-01-15T08:00:00Z
    8.000      1  nodes    system:serviceaccount:apps:operator  2027-01-15T08:00:00Z

Streaming lists, whose duration no audit log shows
  Opened  Synced  Cut  Types  Controller
       3       1    1      1  system:serviceaccount:apps:operator
  Synced: the client later resumed its watch. Cut: the stream ended early and was not resumed.

Slow or failed lease renewals
  lease apps/operator
    2 renewals, 2.75s on average; the slowest took 5s at 2027-01-15T08:01:05Z.
    1 failed. The last, at 2027-01-15T08:01:05Z: Timeout: request did not complete

Webhook errors
  Errors  Cause  Webhook    Client                               Last seen
       1  tls    inject.io  system:serviceaccount:apps:operator  2027-01-15T08:01:10Z
"""


@pytest.fixture
def report(tmp_path, capsys):
    def report(*contents, output="json"):
        paths = [tmp_path / f"audit-{number}.log" for number in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content)
        print_report(read_files([str(path) for path in paths]), output)
        printed = capsys.readouterr().out.replace(f"{tmp_path}/", "")
        return json.loads(printed) if output == "json" else printed

    return report


def findings(report):
    return {key: value for key, value in report.items() if key != "events"}


def test_the_report_tells_what_happened_including_what_is_over(report):
    assert report(as_lines(LOG), output="text") == REPORT


def test_json_holds_the_same_facts(report):
    result = report(as_lines(LOG))
    assert result["informers"][0] == {
        "controller": OPERATOR,
        "group": "",
        "resource": "secrets",
        "state": "synced",
        "syncs": 2,
        "streaming_syncs": 0,
        "streams_opened": 0,
        "streams_cut": 0,
        "slowest_sync_seconds": 41.5,
        "slowest_sync_at": "2027-01-15T08:00:00Z",
        "failures": {},
        "last_failure": None,
        "unsynced": None,
    }
    assert sorted(each["state"] for each in result["informers"]) == [
        "failing",
        "gone",
        "synced",
        "synced",
        "unconfirmed",
    ]
    assert [(lock["renewals"], lock["slowest_seconds"], lock["failures"]) for lock in result["leases"]] == [(2, 5, 1)]
    assert [(each["webhook"], each["cause"]) for each in result["webhook_errors"]] == [("inject.io", "tls")]


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_log_gives_the_same_report(report, form):
    assert findings(report(FORMS[form](LOG))) == findings(report(as_lines(LOG)))


def test_files_may_overlap_and_come_in_any_order(report):
    parts = as_lines(LOG[15:]), as_lines(LOG[:20:2]), gzip.compress(as_lines(LOG[1:20:2]))
    assert findings(report(*parts)) == findings(report(as_lines(LOG)))


@pytest.mark.parametrize(
    ("content", "note"),
    [
        (as_lines(LOG)[:-50], f"line {len(LOG)} is not JSON, or cut short"),
        (gzip.compress(as_lines(LOG), 0)[:-60], "gzip data, which is cut short"),
        (indented({"events": cloudwatch(LOG)})[:-80], "cut short"),
        (b"".join(map(indented, LOG))[:-80], "cut short"),
    ],
    ids=["lines", "gzip", "export", "indented"],
)
def test_a_cut_log_loses_only_its_last_event_and_says_so(report, content, note):
    result = report(content)
    assert result["events"] == len(LOG) - 1
    [said] = result["notes"]
    assert note in said


@pytest.mark.parametrize("cut", [b'{"kind":"Event","user":{', b"{"])
def test_a_line_cut_in_the_middle_of_a_log_loses_only_itself(report, cut):
    result = report(as_lines(LOG[:5]) + cut + b"\n" + as_lines(LOG[5:]))
    assert result["events"] == len(LOG)
    [note] = result["notes"]
    assert note.startswith("audit-0.log: skipped 1 record; line 6 is")


def test_a_file_without_events_does_not_lose_the_others(report):
    assert report(b"", as_lines(LOG))["notes"] == ["audit-0.log holds no audit events."]


def test_a_log_without_reads_does_not_pass_for_a_healthy_one(report):
    printed = report(as_lines(holder.request("update", 0)), output="text")
    assert "The log has no list or watch requests" in printed


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "holds no audit events"),
        (b"I0115 08:00:00 server.go:1] Serving\n", "holds no audit events: line 1 is not JSON"),
        (b'{"kind": "Pod"}\n', "line 1 is JSON, but not a Kubernetes audit event"),
        (indented([{"protoPayload": {"serviceName": "k8s.io"}}]), "GKE (Google Cloud Audit Logs)"),
        (b"PK\x03\x04rest", "zip data; unpack it first"),
        (gzip.compress(b"\0" * 257 + b"ustar" + b"\0" * 300), "a tar archive"),
        (as_lines([LOG[0] | {"stageTimestamp": "0001-01-01T00:00:00+01:00"}]), "outside the years"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_an_audit_log_is_refused_by_name(report, content, cause):
    with pytest.raises(UsageError, match=f"audit-0.log.*{re.escape(cause)}"):
        report(content)


@pytest.mark.parametrize(("name", "cause"), [("missing.log", "No such file"), (".", "Is a directory")])
def test_an_unreadable_file_is_named(tmp_path, name, cause):
    with pytest.raises(UsageError, match=cause):
        read_files([str(tmp_path / name)])


@pytest.mark.parametrize("form", ["array", "array, indented"])
def test_a_document_past_the_limit_is_refused(report, monkeypatch, form):
    monkeypatch.setattr(log_files, "MAX_DOCUMENT_BYTES", 2048)
    with pytest.raises(UsageError, match="is over 2 KiB; export less at a time"):
        report(FORMS[form](LOG))


def test_cluster_text_stays_text_and_bodies_never_appear(report):
    body = {"requestObject": {"data": {"password": "hunter2"}}, "annotations": {"patch": "hunter2"}}
    events = Client("[bold]op:smile:").lists([0, 1, 3], code=403, message="no\x1b[2J\nway[/]", **body)
    printed = report(as_lines(events), output="text")
    assert "[bold]op:smile:" in printed
    assert r"no\x1b[2J\nway[/]" in printed
    assert "hunter2" not in printed + str(report(as_lines(events)))
