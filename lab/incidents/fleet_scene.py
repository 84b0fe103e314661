"""A fleet of controllers, two of them failing, to disturb with faults and then compare with the truth."""

from collections.abc import Iterator
from contextlib import contextmanager

from lab.api import Json
from lab.background import Repeater
from lab.cluster import Cluster
from lab.exporter import Exporter
from lab.incidents.fleet import Fleet
from lab.waiting import wait_for

_CATCH_UP_WITHIN = 45


class FleetScene:
    def __init__(self, cluster: Cluster, healthy: int) -> None:
        self.fleet = Fleet(cluster)
        self._useless = self.fleet.add(healthy)[0]
        self.fleet.fail_work(self._useless)
        self._failing = set(self.fleet.add(1, failing=True))

    def caught_up(self, exporter: Exporter) -> None:
        """Wait until the fleet's series and findings are its true state."""
        truth = {"states": self.fleet.states(), "locks": set(self.fleet.states()), "findings": self._true_findings()}
        try:
            wait_for(lambda: _published(exporter) == truth, "the truth", _CATCH_UP_WITHIN, 1)
        except TimeoutError:
            wrong = {key: value for key, value in _published(exporter).items() if value != truth[key]}
            raise AssertionError(f"published {wrong}\nbut true is {truth}\n{exporter.output()[-3000:]}") from None

    @contextmanager
    def without_false_findings(self, exporter: Exporter) -> Iterator[None]:
        """Looks all the while, and ends once the exporter has caught up."""
        looks: list[set[tuple[str, str]]] = []
        with Repeater(lambda: looks.append(_findings(exporter) - self._true_findings()), 0.5):
            yield
            self.caught_up(exporter)
        if not looks or any(looks):
            raise AssertionError(f"false findings in {len(looks)} looks: {set[tuple[str, str]]().union(*looks)}")

    def _true_findings(self) -> set[tuple[str, str]]:
        return {("controller_oom_killed", name) for name in self._failing} | {("controller_failing", self._useless)}


def _findings(exporter: Exporter) -> set[tuple[str, str]]:
    about = ((finding["kind"], finding["object"]) for finding in exporter.report()["findings"])
    return {(kind, ref["name"]) for kind, ref in about if ref["namespace"].startswith("fleet-")}


def _published(exporter: Exporter) -> Json:
    scrape = exporter.scrape()

    def of_fleet(metric: str) -> list[dict[str, str]]:
        return [labels for labels, _ in scrape.series(metric) if labels["namespace"].startswith("fleet-")]

    return {
        "states": {labels["workload"]: labels["state"] for labels in of_fleet("controller_state")},
        "locks": {labels["workload"] for labels in of_fleet("controller_lock_info")},
        "findings": _findings(exporter),
    }
