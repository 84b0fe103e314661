import asyncio
import selectors
import socket
from types import SimpleNamespace

from kube_vitals import event_loop


def test_it_dozes_only_when_busy_and_caught_up(monkeypatch, clock):
    dozes = []
    monkeypatch.setattr(event_loop, "time", SimpleNamespace(monotonic=clock.monotonic, sleep=dozes.append))
    ours, theirs = socket.socketpair()
    with ours, theirs, event_loop.DozingSelector() as selector:
        selector.register(ours, selectors.EVENT_READ)

        def receive(after):
            clock.advance(after)
            theirs.send(b"x")
            assert selector.select(1)
            ours.recv(1)

        for _ in range(3):
            receive(after=1)
            assert not selector.select(0.001)
        assert dozes == [], "an occasional event"
        for _ in range(10):
            receive(after=0.001)
        assert dozes == [], "there was always more to read"
        assert not selector.select(0.002)
        assert dozes == [0.002], "never past the next timer"


def test_a_probe_waits_for_one_long_stretch_although_several_are_due(monkeypatch, clock, run):
    monkeypatch.setattr(event_loop, "time", SimpleNamespace(thread_time=clock.monotonic))
    waits, probes = [], []

    async def probe(sent):
        for _ in range(7):
            await asyncio.sleep(0)
        waits.append(clock.elapsed - sent)

    async def work():
        for _ in range(2):
            await event_loop.catch_up()
            probes.append(asyncio.create_task(probe(clock.elapsed)))
            clock.advance(1)

    async def all_at_once():
        await asyncio.gather(work(), work())
        await asyncio.gather(*probes)

    run(all_at_once())
    assert waits == [1] * 4
