"""Feed the controllers signal without a watch of its own.

The metadata watches of all types say which objects changed. Only those that may be a controller's are then read whole,
as lists with a selector, so that no `get` right is needed.
"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from kube_vitals.kube.informer import Informer
from kube_vitals.model.cache import Cache
from kube_vitals.model.resources import ServedType
from kube_vitals.subjects.context import Context
from kube_vitals.subjects.controllers.state import CLUSTER_SCOPED, FOLLOWED, ControllerSignal
from kube_vitals.subjects.controllers.watch.reader import Reader


@asynccontextmanager
async def running(context: Context) -> AsyncIterator[None]:
    vitals, scope = context.vitals, context.vitals.settings.scope
    signal = vitals.of(ControllerSignal)
    reader = Reader(context, signal)
    context.sharers.append(reader.share)
    async with context.tasks() as tasks:
        for type_ in () if signal.types.watches_types else FOLLOWED:
            served, share = ServedType(type_, "v1", type_ not in CLUSTER_SCOPED), reader.share(type_)
            if share and scope.selects(served):
                for namespace in scope.watched_namespaces if served.namespaced else ("",):
                    informer = Informer(
                        context.client,
                        served.path(namespace),
                        share.codec,
                        Cache(),
                        context.type_gate,
                        observers=share.observers,
                    )
                    signal.own_caches.setdefault(type_, []).append(informer.cache)
                    tasks.start((served, namespace), informer.run)
        tasks.start("controllers", reader.run)
        yield
