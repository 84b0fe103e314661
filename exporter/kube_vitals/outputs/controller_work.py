"""What a running controller's work comes to, for its page and for `kube-vitals controllers`."""

from collections.abc import Iterator
from typing import Any

from kube_vitals.engine.gaps import listing
from kube_vitals.engine.vitals import Vitals
from kube_vitals.subjects.controllers.controller import Controller
from kube_vitals.subjects.controllers.state import ControllerSignal
from kube_vitals.subjects.work.state import WorkSignal
from kube_vitals.subjects.work.verdicts import judge_work, unseen_groups
from kube_vitals.subjects.writes.state import WriteSignal
from kube_vitals.subjects.writes.verdicts import judge_writes, write_rates

_MOST_NAMED = 5


class WorkFacts:
    def __init__(self, vitals: Vitals) -> None:
        self._signal, work, writes = vitals.of(ControllerSignal), vitals.get(WorkSignal), vitals.get(WriteSignal)
        self._is_judged = work is not None
        self._tallies = judge_work(work).tallies if work else {}
        self._rates = write_rates(writes) if writes else {}
        self._fights = judge_writes(writes).fights if writes else []

    def unseen(self, controller: Controller) -> list[str]:
        """The API groups in which its work cannot be seen."""
        return unseen_groups(self._signal, controller)

    def lines(self, controller: Controller) -> list[str]:
        return list(self._lines(controller)) or ["no failing object, and no write, was seen"]

    def json(self, controller: Controller) -> dict[str, Any]:
        tallies = self._tallies.get(controller, {})
        return {
            "not_seen": self.unseen(controller),
            "failing": [
                {**type_._asdict(), "objects": tally.objects, "failing": len(tally.failed)}
                for type_, tally in tallies.items()
                if tally.failed
            ],
            "writes_per_second": round(self._rates.get(controller, 0), 3),
        }

    def _lines(self, controller: Controller) -> Iterator[str]:
        if not self._is_judged:
            yield "not seen: the informers and finalizers collectors are both switched off"
        elif unseen := self.unseen(controller):
            yield f"not seen in {listing(unseen)}, whose types are not covered"
        for type_, tally in self._tallies.get(controller, {}).items():
            if tally.failed:
                yield f"{len(tally.failed):,} of {tally.objects:,} {type_} fail"
            for failed in sorted(tally.failed, key=lambda each: each.key)[:_MOST_NAMED]:
                yield f"  {'/'.join(filter(None, failed.key))}: {failed.complaint.heading} {failed.complaint.reason}"
        if rate := self._rates.get(controller):
            yield (
                f"it writes about {rate:.2g} objects a second"
                if rate < 10
                else f"it writes about {rate:,.0f} objects a second"
            )
        fights = [fight for fight in self._fights if any(side.controller is controller for side in fight.sides)]
        yield from (f"it fights over {fight.object}" for fight in fights[:_MOST_NAMED])
