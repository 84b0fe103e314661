"""Plays events to an AuditSignal while its clock follows them."""

import msgspec

from kube_vitals.subjects.audit.objects import Event, unix_time
from kube_vitals.subjects.audit.state import AuditSignal
from tests.conftest import FakeClock
from tests.subjects.audit.events import EPOCH, Client, in_log_order


class Stream:
    def __init__(self):
        self.clock = FakeClock()
        self.audit = AuditSignal(self.clock, None, None)

    def deliver(self, events):
        """In the order given."""
        for event in msgspec.convert(events, list[Event]):
            self.clock.elapsed = max(self.clock.elapsed, unix_time(event.staged) - EPOCH)
            self.audit.observe([event])
        return self

    def play(self, events):
        return self.deliver(in_log_order(events))

    def reach(self, at):
        """Other traffic keeps the stream alive until `at`."""
        return self.deliver(Client("someone", "pods").request("create", at, 0))

    def rows(self):
        return {(row.controller, str(row.type)): row.state for row in self.audit.informer_rows()}

    def state(self, resource="secrets"):
        found = [state for (_, name), state in self.rows().items() if name == resource]
        assert len(found) <= 1
        return found[0] if found else None

    def states_during(self, events, end, resource="secrets"):
        """What a scrape would show every 15 s while `events` play."""
        events, states = in_log_order(events), {}
        for at in range(15, end + 1, 15):
            [tick] = Client().request("get", at, 0)
            due = [event for event in events if event["stageTimestamp"] <= tick["stageTimestamp"]]
            events = events[len(due) :]
            states[at] = self.deliver([*due, tick]).state(resource)
        return states
