import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kube_vitals.model.errors import UsageError
from kube_vitals.model.lines import LineSplitter
from kube_vitals.subjects.audit.objects import Result
from kube_vitals.subjects.audit.watch import follower
from lab.waiting import wait_for
from tests.subjects.audit.events import Client, as_lines


def sync_of(resource):
    return as_lines(Client(resource=resource).sync(0))


def append(path, content):
    with path.open("ab") as file:
        file.write(content)


@pytest.fixture
def log(tmp_path, monkeypatch):
    monkeypatch.setattr(follower, "POLL_SECONDS", 0.01)
    return tmp_path / "audit.log"


@pytest.fixture
def expect(stream):
    def expect(*resources, invalid=0):
        events = stream.audit.events
        wait_for(lambda: events[Result.USED] == 2 * len(resources), f"syncs of {resources}", 20, 0.01)
        assert sorted(resource for _, resource in stream.rows()) == sorted(resources)
        assert (events[Result.INVALID], events[Result.DUPLICATE]) == (invalid, 0)

    return expect


def test_it_starts_at_the_end_even_in_the_middle_of_a_line(log, start_inputs, expect):
    old = sync_of("old")
    log.write_bytes(old[:-40])
    start_inputs(log_path=log)
    append(log, old[-40:] + sync_of("new"))
    expect("new")


def test_a_line_is_read_once_it_is_whole(log, start_inputs, expect):
    log.touch()
    start_inputs(log_path=log)
    second = sync_of("second")
    append(log, sync_of("first") + second[:100])
    expect("first")
    append(log, second[100:])
    expect("first", "second")


def test_a_file_that_appears_later_is_read_from_its_start(log, start_inputs, expect, caplog):
    start_inputs(log_path=log)
    wait_for(lambda: "Cannot read the audit log" in caplog.text, "a warning")
    log.write_bytes(sync_of("first"))
    expect("first")


def test_rotation_loses_nothing_that_was_written_to_either_file(log, start_inputs, expect):
    log.touch()
    start_inputs(log_path=log)
    rotated = log.rename(log.with_suffix(".1"))
    log.touch()
    append(rotated, sync_of("first"))
    expect("first")
    append(rotated, sync_of("second").rstrip())
    append(log, sync_of("third"))
    expect("first", "second", "third")


@pytest.mark.parametrize("after", [["b"], ["b", "c", "d"]], ids=["shorter", "longer"])
def test_truncation_is_noticed_even_when_the_file_has_grown_back(log, start_inputs, expect, after):
    log.touch()
    start_inputs(log_path=log)
    append(log, sync_of("first"))
    expect("first")
    log.write_bytes(b"".join(map(sync_of, after)))
    expect("first", *after)


def test_an_overlong_line_is_skipped_and_counted(log, start_inputs, expect, stream, monkeypatch):
    monkeypatch.setattr(follower, "MAX_LINE_BYTES", 2000)
    start_inputs(log_path=log)
    log.write_bytes(b"x" * 600_000 + b"\nnot json\n" + sync_of("first"))
    expect("first", invalid=2)
    assert stream.audit.refusals == {"audit_line_size": 1}


@pytest.mark.parametrize("make", [os.mkdir, os.mkfifo])
def test_only_a_regular_file_can_be_followed(log, start_inputs, make):
    make(log)
    with pytest.raises(UsageError, match=r"--audit\.log-path .*: not a regular file"):
        start_inputs(log_path=log)


@given(st.lists(st.text("ab\n", max_size=12).map(str.encode)))
def test_lines_do_not_depend_on_where_chunks_end(chunks):
    splitter = LineSplitter(4)
    lines = [line for chunk in chunks for line in splitter.feed(chunk)] + splitter.finish()
    assert lines == [line if len(line) <= 4 else None for line in b"".join(chunks).split(b"\n")]
