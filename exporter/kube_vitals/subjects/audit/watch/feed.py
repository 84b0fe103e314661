"""Hands records to the signal in slices, so that the event loop is never held for long."""

import asyncio
import logging
from collections.abc import Iterator
from itertools import islice

from kube_vitals.subjects.audit.objects import Event, Result
from kube_vitals.subjects.audit.state import AuditSignal
from kube_vitals.subjects.audit.watch.envelopes import Record, Unusable

log = logging.getLogger(__name__)

SLICE = 200


class Feed:
    def __init__(self, audit: AuditSignal) -> None:
        self.audit = audit
        self._warned_at: dict[str, float] = {}

    async def deliver(self, records: Iterator[Record]) -> None:
        while some := list(islice(records, SLICE)):
            self.audit.observe(record for record in some if isinstance(record, Event))
            if unusable := [record for record in some if isinstance(record, Unusable)]:
                self.audit.events[Result.INVALID] += len(unusable)
                self.warn("Skipping audit records", unusable[0].why)
            if self.audit.omits_watches():
                self.warn("No informer can be seen", "the audit stream holds no watch requests; check its policy", 3600)
            await asyncio.sleep(0)

    def warn(self, message: str, cause: str, seconds_apart: float = 60) -> None:
        """A sender that is set up wrongly fails on every batch, so repeats of a message are held back."""
        now = asyncio.get_running_loop().time()
        if message not in self._warned_at or now - self._warned_at[message] >= seconds_apart:
            self._warned_at[message] = now
            log.warning(message, extra={"fields": {"cause": cause}})
