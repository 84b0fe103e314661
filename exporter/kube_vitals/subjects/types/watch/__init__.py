"""Start the watches of CRDs and namespaces, the metadata watches of all types, and the probes."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from kube_vitals.kube.codecs import Codec
from kube_vitals.kube.informer import Informer, OnChange
from kube_vitals.model.objects import Namespace
from kube_vitals.model.records import NamespaceRecord
from kube_vitals.model.resources import CRDS, NAMESPACES, ServedType
from kube_vitals.subjects.context import Context
from kube_vitals.subjects.leases.state import LeaseSignal
from kube_vitals.subjects.leases.watch import legacy_lock_caches
from kube_vitals.subjects.types.state import TypeSignal
from kube_vitals.subjects.types.watch import list_probe
from kube_vitals.subjects.types.watch.metadata import TypeWatches
from kube_vitals.subjects.webhooks.catalog import of_crd
from kube_vitals.subjects.webhooks.objects import Crd
from kube_vitals.subjects.webhooks.state import WebhookSignal

# A CRD holds its whole schema, which can take a megabyte.
_CRD_PAGE_SIZE = 25


@asynccontextmanager
async def running(context: Context) -> AsyncIterator[None]:
    vitals, client, gate = context.vitals, context.client, context.signal_gate
    signal, leases = vitals.of(TypeSignal), vitals.get(LeaseSignal)
    async with context.tasks() as tasks:
        if vitals.get(WebhookSignal) or (signal.watches_types and not vitals.settings.scope.namespaces):
            path, codec = ServedType(CRDS, "v1", False).path(), Codec(Crd, of_crd)
            crds = Informer(
                client, path, codec, signal.conversions, gate, observers=context.crd_observers, page_size=_CRD_PAGE_SIZE
            )
            tasks.start("crds", crds.run)
        if vitals.watches_namespaces:
            # Metadata alone shows neither a Namespace's own finalizer nor what it waits for.
            path = ServedType(NAMESPACES, "v1", False).path()
            namespaces = Informer(client, path, Codec(Namespace, NamespaceRecord.of), vitals.namespaces, gate)
            tasks.start("namespaces", namespaces.run)
        if signal.watches_types:
            types = TypeWatches(context, legacy_lock_caches(leases) if leases else {})
            context.crd_observers.append(OnChange(types.rediscover))
            tasks.start("discovery", types.follow_discovery)
            tasks.start("conversions", types.check_conversions)
            for type_ in vitals.settings.probed_types:
                tasks.start(f"probe of {type_}", partial(list_probe.run, context, type_))
        yield
