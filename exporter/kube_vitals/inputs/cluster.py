"""Start the watches that signals share, and the input of each signal that is switched on."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial

from kube_vitals import registry
from kube_vitals.inputs.context import Context
from kube_vitals.inputs.tasks import OnChange, Tasks
from kube_vitals.kube.codecs import Codec
from kube_vitals.kube.informer import Informer
from kube_vitals.model.objects import Namespace
from kube_vitals.model.records import NamespaceRecord
from kube_vitals.model.resources import CRDS, NAMESPACES, ServedType
from kube_vitals.model.webhook_objects import Crd
from kube_vitals.signals.webhooks import catalog

# A CRD holds its whole schema, which can take a megabyte.
_CRD_PAGE_SIZE = 25


@asynccontextmanager
async def watching(context: Context) -> AsyncIterator[None]:
    async with AsyncExitStack() as running:
        _start_shared(context, await running.enter_async_context(context.tasks()))
        for name in context.vitals.signals:
            if module := registry.part("inputs", name):
                await running.enter_async_context(module.running(context))
        yield


def _start_shared(context: Context, tasks: Tasks[str]) -> None:
    client, vitals, gate = context.client, context.vitals, context.signal_gate

    def crd_changed() -> None:
        for listener in context.crd_listeners:
            listener()

    tasks.start("heartbeat", partial(client.keep_heartbeat, vitals.note_outage))
    if vitals.watches_crds:
        path, codec = ServedType(CRDS, "v1", False).path(), Codec(Crd, catalog.of_crd)
        crds = Informer(
            client, path, codec, vitals.conversions, gate, observer=OnChange(crd_changed), page_size=_CRD_PAGE_SIZE
        )
        tasks.start("crds", crds.run)
    if vitals.watches_namespaces:
        # Metadata alone shows neither a Namespace's own finalizer nor what it waits for.
        path = ServedType(NAMESPACES, "v1", False).path()
        namespaces = Informer(client, path, Codec(Namespace, NamespaceRecord.of), vitals.namespaces, gate)
        tasks.start("namespaces", namespaces.run)
