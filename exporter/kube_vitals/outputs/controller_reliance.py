"""What would break without a controller, for its page and for `kube-vitals controllers`."""

from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

from kube_vitals.engine.vitals import Vitals
from kube_vitals.impact import blocking
from kube_vitals.impact.holdings import Held, HoldingSignal
from kube_vitals.subjects.controllers.controller import Controller
from kube_vitals.subjects.controllers.verdicts import Verdict
from kube_vitals.subjects.webhooks.selectors import Match, NamespaceIndex


class Reliance:
    def __init__(self, vitals: Vitals) -> None:
        self._signal = vitals.get(HoldingSignal)
        self._namespaces = NamespaceIndex(vitals.namespaces)

    def held(self, verdict: Verdict) -> Held:
        """By (type, finalizer). Objects in deletion are known as they come, so they may be ahead of the count."""
        deleting = Counter({(hold.type, hold.finalizer): len(hold.objects) for hold in verdict.holds})
        return self._held.get(verdict.controller, Counter()) | deleting

    def finalizers(self, verdict: Verdict) -> list[dict[str, Any]]:
        deleting = {(hold.type, hold.finalizer): len(hold.objects) for hold in verdict.holds}
        return [
            {"name": name, **type_._asdict(), "objects": deleting.get((type_, name), 0), "live_objects": number}
            for (type_, name), number in sorted(self.held(verdict).items())
        ]

    def without_it(self, verdict: Verdict) -> list[str]:
        return [] if verdict.controller.removed else list(dict.fromkeys(self._losses(verdict)))

    @cached_property
    def _held(self) -> Mapping[Controller, Held]:
        return self._signal.by_controller() if self._signal else {}

    def _losses(self, verdict: Verdict) -> Iterator[str]:
        controller = verdict.controller
        for (type_, finalizer), number in self.held(verdict).most_common():
            yield f"{number:,} {type_} could not be deleted: it removes {finalizer}"
        own_pod = controller.workload.namespace, dict(controller.record.pod_labels), self._namespaces
        for webhook in verdict.webhooks:
            requests = blocking.blocked_requests([webhook], self._namespaces)
            if webhook.id.phase == "conversion":
                yield f"{webhook.configuration} could be read only in the version that they are stored in"
            elif requests:
                yield f"{requests} would {'be blocked' if webhook.fails_closed else 'go unchecked'}"
            if blocking.blocks_pod(webhook, *own_pod) is Match.YES:
                yield f"it could not come back by itself: {webhook.id.name} would block its own pods"
        for name in verdict.api_services:
            yield f"the API {name.partition('.')[2]} would fail, and no namespace could finish deleting"
