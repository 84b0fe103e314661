"""Terminating objects come from the metadata informers. This starts the reads that explain them."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from kube_vitals.inputs import claims
from kube_vitals.inputs.context import Context
from kube_vitals.inputs.explanations import ExplanationReader


@asynccontextmanager
async def running(context: Context) -> AsyncIterator[None]:
    vitals = context.vitals
    assert vitals.finalizers
    async with context.tasks() as tasks:
        tasks.start("claims", partial(claims.run, context.client, vitals.finalizers, vitals.settings.stuck_after))
        vitals.finalizers.first_reads_pending = True
        tasks.start("explanations", ExplanationReader(context, vitals.finalizers).run)
        yield
