"""Terminating objects come from the metadata informers. This starts the reads that explain them."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from kube_vitals.subjects.context import Context
from kube_vitals.subjects.deletions.state import DeletionSignal
from kube_vitals.subjects.deletions.watch import claims
from kube_vitals.subjects.deletions.watch.explanations import ExplanationReader


@asynccontextmanager
async def running(context: Context) -> AsyncIterator[None]:
    vitals = context.vitals
    signal = vitals.of(DeletionSignal)
    async with context.tasks() as tasks:
        tasks.start("claims", partial(claims.run, context.client, signal, vitals.settings.stuck_after))
        signal.first_reads_pending = True
        tasks.start("explanations", ExplanationReader(context, signal).run)
        yield
