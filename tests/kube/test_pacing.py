import asyncio

import pytest

from kube_vitals.kube.pacing import Budget
from kube_vitals.subjects.controllers.watch.backlog import Backlog


def test_a_budget_lets_a_burst_through_and_then_spaces_requests_evenly(run, monkeypatch):
    waits = []

    async def note(seconds):
        waits.append(seconds)

    monkeypatch.setattr(asyncio, "sleep", note)
    budget = Budget(per_second=0.01, burst=3)
    for _ in range(6):
        run(budget.spend())
    assert waits == pytest.approx([100, 200, 300], abs=40)


def test_of_too_many_reads_the_urgent_come_first_and_the_rest_are_kept(clock):
    backlog = Backlog(clock, asyncio.Event())
    for job in ("tenant-1", "tenant-2", "tenant-3", "operator"):
        backlog.add(job)
    assert backlog.take(2, first="operator".__eq__) == ["operator", "tenant-1"]
    assert backlog.take(2) == ["tenant-2", "tenant-3"]
