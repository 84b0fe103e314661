"""Hear of every change that the metadata watches see, and watch whole the few objects that may be fought over."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

import msgspec

from kube_vitals.kube.codecs import Codec
from kube_vitals.kube.informer import Informer
from kube_vitals.kube.listing import field_is
from kube_vitals.kube.peeking import Change
from kube_vitals.kube.tasks import Tasks
from kube_vitals.model.cache import Cache, Key
from kube_vitals.model.clock import Clock
from kube_vitals.model.objects import Object
from kube_vitals.model.resources import LEASES, SECRETS, ResourceType
from kube_vitals.subjects.context import Context
from kube_vitals.subjects.types.state import TypeSignal
from kube_vitals.subjects.writes import fields
from kube_vitals.subjects.writes.followed import Followed, Values
from kube_vitals.subjects.writes.state import WriteSignal

MAX_WATCHED = 40
_MOST_NAMESAKES = 10
# Most objects that one name keeps writing are healthy, so these are looked at in turn, and slowly.
_NAMESAKES_APART = 2.0
_LOOK_AT_NAMESAKES_FOR = 600
_TICK = 0.5
_Place = tuple[ResourceType, Key]


@asynccontextmanager
async def running(context: Context) -> AsyncIterator[None]:
    signal = context.vitals.of(WriteSignal)
    context.observers.append(
        lambda type_: None if type_ == LEASES or type_.resource == "events" else _Counter(signal, type_)
    )
    async with context.tasks() as tasks:
        tasks.start("contested objects", lambda: _WholeWatches(context, signal).run())
        yield


class _Counter:
    def __init__(self, signal: WriteSignal, type_: ResourceType) -> None:
        self._signal, self._type = signal, type_

    def listed(self) -> None:
        pass

    def changed(self, change: Change) -> None:
        self._signal.observe(change.kind, self._type, change.key, change)


class _Hashing(Codec[None]):
    """Keeps nothing but hashes, and those in `values`."""

    def __init__(self, values: Values, clock: Clock) -> None:
        super().__init__(Object, lambda _: None)
        identify = self._decode

        def decode(raw: msgspec.Raw) -> Object:
            values.observe(dict(fields.hashes(msgspec.json.decode(raw))), clock.now())
            found: Object = identify(raw)
            return found

        self._decode = decode


class _WholeWatches:
    def __init__(self, context: Context, signal: WriteSignal) -> None:
        self._context, self._signal = context, signal
        self._tasks: Tasks[_Place] = context.tasks()
        # When the look at each began. Monotonic times.
        self._namesakes: dict[_Place, float] = {}
        self._last_began = 0.0

    async def run(self) -> None:
        async with self._tasks:
            while True:
                await asyncio.sleep(_TICK)
                self._signal.forget_old()
                self._follow()

    def _follow(self) -> None:
        signal, now = self._signal, self._signal.clock.now()
        readable = {
            place: one
            for place, one in (signal.followed | signal.suspects).items()
            if place[0] != SECRETS and not one.ignored
        }
        swapping = [place for place, one in readable.items() if one.has_swapped(now)]
        if len(swapping) > MAX_WATCHED:
            signal.note_overflow()
        wanted = [*swapping[:MAX_WATCHED], *self._turns_of_namesakes(readable)]
        self._tasks.stop_all_but(wanted)
        # One a tick, to keep to two requests a second.
        if place := next((place for place in wanted if place not in self._tasks), None):
            self._tasks.start(place, partial(self._watch, place, readable[place]))

    def _turns_of_namesakes(self, readable: dict[_Place, Followed]) -> list[_Place]:
        signal = self._signal
        now, clock = signal.clock.now(), signal.clock.monotonic()
        self._namesakes = {
            place: began
            for place, began in self._namesakes.items()
            if (one := readable.get(place)) and one.may_have_namesakes
            if clock - began < _LOOK_AT_NAMESAKES_FOR or one.contest(now, readable=True)
        }
        if len(self._namesakes) < _MOST_NAMESAKES and clock - self._last_began >= _NAMESAKES_APART:
            rivals = {
                place: len(signal.writers.called(one.writer, place[0], place[1][0]))
                for place, one in readable.items()
                if one.values is None and one.may_have_namesakes
            }
            if place := max((place for place in rivals if rivals[place] != 1), key=rivals.__getitem__, default=None):
                self._namesakes[place] = self._last_began = clock
        return list(self._namesakes)

    async def _watch(self, place: _Place, one: Followed) -> None:
        context, (type_, (namespace, name)) = self._context, place
        discovery = context.vitals.of(TypeSignal).discovery
        values = one.values = Values()
        if served := discovery.types.get(type_) if discovery else None:
            codec, by_name = _Hashing(values, context.vitals.clock), {"fieldSelector": field_is("metadata.name", name)}
            await Informer(
                context.client, served.path(namespace), codec, Cache(), context.signal_gate, selectors=by_name
            ).run()
