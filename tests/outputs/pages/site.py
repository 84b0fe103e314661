"""The exporter's real routes on loopback, over signals that a test fills in."""

import asyncio
import threading
from urllib.error import HTTPError
from urllib.request import urlopen

from aiohttp import web

from kube_vitals.outputs.collector import Activity, VitalsCollector
from kube_vitals.outputs.web import application
from lab.process import free_port

HOSTILE = "\"'><img src=x onerror=alert(1)><script>alert(2)</script> {{7*7}} %2F?#&+\u202e"


class Site:
    """With a prefix, it is reached as through a proxy that strips it."""

    def __init__(self, world, prefix=""):
        world.vitals.ready = lambda: True
        self._world, self._prefix, self._port = world, prefix, free_port()
        self.url = f"http://127.0.0.1:{self._port}{prefix}"
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever)

    def __enter__(self):
        self._thread.start()
        self._run(self._start())
        return self

    def __exit__(self, *_):
        self.stop_answering()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def stop_answering(self):
        if self._runner.server:
            self._run(self._runner.cleanup())

    def change(self, action):
        """On the event loop, as an input would."""

        async def act():
            action()

        self._run(act())

    def tick(self, seconds=5):
        """As the history's timer does."""
        self._world.clock.advance(seconds)
        self.change(self._collector.latest.advance_history)

    def get(self, path, status=200):
        try:
            answer = urlopen(self.url + path, timeout=120)
        except HTTPError as error:
            answer = error
        with answer:
            assert answer.status == status
            return answer.read().decode()

    def _run(self, coroutine):
        asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    async def _start(self):
        vitals = self._world.vitals
        self._collector = VitalsCollector(vitals, Activity({}, {}, lambda: 0))
        app = application(vitals, self._collector)

        @web.middleware
        async def strip_prefix(request, handler):
            if not request.raw_path.startswith(f"{self._prefix}/"):
                raise web.HTTPNotFound
            request = request.clone(rel_url=type(request.rel_url)(request.raw_path[len(self._prefix) :], encoded=True))
            request._match_info = await app.router.resolve(request)
            return await request.match_info.handler(request)

        self._runner = web.AppRunner(web.Application(middlewares=[strip_prefix]) if self._prefix else app)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self._port).start()


def sicken(world, count=1300, name=lambda number: f"object-{number}"):
    """An incident each, and many notes and gaps."""
    for number in range(count):
        world.terminating("configmaps", f"ns-{number % 90}", name(number), f"example.com/{name(number)}"[:300])
    for number in range(250):
        world.terminating("secrets", f"young-{number}", name(number), f"example.com/young-{number}", age=70)
        sync = world.cache_of(f"things{number}.example.com").sync
        sync.synced = False
