"""The page of requests in flight as the API server lays it out, and how often it is read."""

from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kube_vitals.model.resources import ResourceType
from kube_vitals.subjects.loads.objects import BulkRead, Collection
from kube_vitals.subjects.loads.watch.pacing import ReadPacing
from kube_vitals.subjects.loads.watch.page import NotListedError, parse
from tests.subjects.loads.loads import COLUMNS, USER, own_row, page_text, row

NOW = datetime(2027, 1, 15, 8, 0, 30, tzinfo=UTC).timestamp()
LOADS = [
    row(USER, "watch", "/api/v1/secrets", NOW - 25),
    row("system:kube-scheduler", "list", "/apis/apps/v1/namespaces/shop/replicasets", NOW - 1),
]
EXPECTED = {
    BulkRead(Collection(USER, ResourceType("", "secrets"), ""), True, NOW - 25),
    BulkRead(Collection("system:kube-scheduler", ResourceType("apps", "replicasets"), "shop"), False, NOW - 1),
}
awkward = st.lists(st.sampled_from([*", \t\n\r/:é\u2028\0a", "list", "watch", "-1", "system:"]), max_size=24).map(
    "".join
)


def test_loads_are_read_with_the_servers_own_time():
    page = parse(page_text([*LOADS, own_row(NOW)]))
    assert (page.at, page.executing, page.queued) == (NOW, EXPECTED, frozenset())


def test_times_may_have_nine_decimals_or_none():
    rows = [
        LOADS[0] | {"ArriveTime": "2027-01-15T08:00:05.000000999Z"},
        LOADS[1] | {"ArriveTime": "2027-01-15T08:00:29Z"},
    ]
    assert parse(page_text([*rows, own_row(NOW)])).executing == EXPECTED


def test_a_request_in_a_queue_is_told_from_one_that_is_served():
    page = parse(page_text([*(load | {"RequestIndexInQueue": "0"} for load in LOADS), own_row(NOW)]))
    assert (page.executing, page.queued) == (frozenset(), EXPECTED)


@pytest.mark.parametrize(
    "change",
    [
        {"UserName": "ada@example.com"},
        {"UserName": "CN=ada,O=system:serviceaccount:a:b"},
        {"UserName": "system:node:worker-1"},
        {"UserName": "system:apiserver"},
        {"UserName": own_row(NOW)["UserName"]},
        {"Verb": "get"},
        {"Verb": "deletecollection"},
        {"Name": "tls-key"},
        {"APIPath": "/api/v1/namespaces/a/secrets/tls-key"},
        {"APIPath": "/api/v1/<script>"},
        {"APIPath": "/api/v1/" + "a" * 300},
        {"ArriveTime": "soon"},
    ],
    ids=lambda change: str(change)[:50],
)
def test_people_nodes_the_exporter_and_single_objects_are_dropped(change):
    assert not parse(page_text([LOADS[0] | change, own_row(NOW)])).executing


@given(
    st.lists(st.tuples(awkward, st.sampled_from(["get", "list", "watch"]), awkward, awkward), max_size=8),
    st.permutations([*COLUMNS, "AddedLater"]),
    st.randoms(use_true_random=False),
)
def test_others_names_and_the_order_of_columns_change_nothing(others, columns, random):
    rows = [row(user, verb, f"/api/v1/{path}", NOW) | {"Name": name} for user, verb, path, name in others]
    rows += [*LOADS, own_row(NOW)]
    random.shuffle(rows)
    assert parse(page_text(rows, columns)).executing == EXPECTED


@given(st.data())
def test_a_damaged_page_is_refused_or_read_in_part(data):
    text = page_text([*LOADS, own_row(NOW)])
    start = data.draw(st.integers(0, len(text)))
    damaged = text[:start] + data.draw(st.binary(max_size=8)) + text[start + data.draw(st.integers(0, 60)) :]
    try:
        page = parse(damaged)
    except NotListedError as error:
        assert str(error).startswith("the page")
    else:
        assert len(page.executing) <= len(LOADS)
        assert all(read.collection.user.startswith("system:") for read in page.executing)


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (b"<html>Sign in</html>", "lacks the column UserName"),
        (page_text([own_row(NOW)], [name for name in COLUMNS if name != "Verb"]), "lacks the column Verb"),
        (page_text([dict.fromkeys(COLUMNS, "<none>")]), "before Kubernetes 1.28"),
        (page_text([], [name for name in COLUMNS if name != "StartTime"]), "before Kubernetes 1.28"),
    ],
    ids=["another page", "changed", "nothing served", "old"],
)
def test_a_page_that_cannot_show_loads_is_refused_with_the_reason(body, reason):
    with pytest.raises(NotListedError, match=reason):
        parse(body)


def paced(*answers):
    pacing = ReadPacing(2)
    for answer in answers:
        pacing.answered(*answer)
    return pacing.pause(loading=False), pacing.pause(loading=True)


def test_reads_are_faster_only_while_something_loads():
    assert paced((900, 0.01, 0)) == (2, 0.5)


def test_large_and_slow_answers_make_reads_rarer():
    assert paced((640_000, 0.01, 0.001)) == (10, 10)
    assert paced(*[(900, 0.8, 0)] * 2) == (8, 8)
    assert paced(*[(100_000, 0, 0.2)] * 2) == (20, 20)


def test_one_slow_answer_changes_nothing():
    assert paced((900, 0.01, 0), (900, 3, 0)) == (2, 0.5)


def test_a_refusal_is_soon_tried_again_only_if_the_page_could_be_read_before():
    pacing = ReadPacing(2)
    assert [pacing.refused() for _ in range(2)] == [25, 25]
    pacing.answered(900, 0.01, 0)
    # As in a restart: no connection at first, then refusals.
    for _ in range(3):
        pacing.failed()
    assert [pacing.refused() for _ in range(6)] == [2, 4, 8, 16, 25, 25]


def test_failures_double_the_pause_up_to_a_minute():
    pacing, pauses = ReadPacing(2), []
    for _ in range(7):
        pacing.failed()
        pauses.append(pacing.pause(loading=True))
    assert pauses == [2, 4, 8, 16, 32, 60, 60]
