"""Start the metadata informers of all types, and the probes."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from kube_vitals.inputs import list_probe
from kube_vitals.inputs.context import Context
from kube_vitals.inputs.leases import legacy_lock_caches
from kube_vitals.inputs.types import TypeWatches


@asynccontextmanager
async def running(context: Context) -> AsyncIterator[None]:
    vitals = context.vitals
    async with context.tasks() as tasks:
        if vitals.watches_types:
            types = TypeWatches(context, legacy_lock_caches(vitals.leases) if vitals.leases else {})
            context.crd_listeners.append(types.rediscover)
            tasks.start("discovery", types.follow_discovery)
            tasks.start("conversions", types.check_conversions)
            for type_ in vitals.settings.probed_types:
                tasks.start(f"probe of {type_}", partial(list_probe.run, context, type_))
        yield
