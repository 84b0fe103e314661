import asyncio
from types import SimpleNamespace

from kube_vitals.kube.errors import ApiError
from kube_vitals.model.resources import PODS
from kube_vitals.model.sync import Reason
from kube_vitals.subjects.controllers.watch.backlog import Backlog
from kube_vitals.subjects.controllers.watch.source import Source


def test_a_failed_read_stops_counting_once_a_larger_one_has_taken_its_place(world, clock, run):
    source, backlog = Source(SimpleNamespace(clock=clock), world.controllers), Backlog(clock, asyncio.Event())

    async def read(job):
        if job == "one namespace":
            raise ApiError(Reason.UNAVAILABLE, "the connection broke")

    def failing_after(job):
        run(source.work_off(backlog, [job], lambda _: PODS, read))
        return list(world.controllers.failures)

    assert failing_after("one namespace") == failing_after("another namespace") == [PODS]
    clock.advance(10)
    assert backlog.take() == ["one namespace"]
    assert failing_after("every namespace") == []
