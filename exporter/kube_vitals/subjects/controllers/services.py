"""Join the Services of webhooks and aggregated APIs to the workloads behind them."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from kube_vitals.model.cache import Key
from kube_vitals.model.grouping import grouped
from kube_vitals.model.records import Labels
from kube_vitals.subjects.controllers.controller import Controller
from kube_vitals.subjects.controllers.names import running
from kube_vitals.subjects.controllers.pods import PodRecord
from kube_vitals.subjects.controllers.search import selects
from kube_vitals.subjects.webhooks.state import Servers


class Served(NamedTuple):
    """What the webhooks that name a Service say of it."""

    # The field managers that wrote their configurations.
    registrars: frozenset[str] = frozenset()
    # Whether it is known to be missing, or to have no endpoint.
    dead: bool = False


def join_services(
    controllers: Iterable[Controller], services: Mapping[Key, Served], selectors: Mapping[Key, Labels]
) -> dict[Key, list[Controller]]:
    everyone = list(controllers)
    present = grouped((one.workload.namespace, one) for one in everyone if not one.removed)
    by_service = {
        key: [one for one in present.get(key[0], ()) if _selected(selectors.get(key, ()), one)] for key in services
    }
    # Deleting a namespace takes the Service before or with the workload, and leaves the webhook.
    for one in everyone:
        for key in one.services & services.keys():
            if (one.removed or key not in selectors) and not by_service[key]:
                by_service[key].append(one)
        one.services = set()
    for key, backing in by_service.items():
        # A program may label its own pod once it serves. Until then, only the webhook that it registered points to it.
        for manager in sorted(services[key].registrars) if selectors.get(key) and not backing else ():
            if len(found := running(manager, present.get(key[0], ()))) == 1:
                backing[:] = found
        for one in backing:
            one.services.add(key)
    return by_service


def join_leftovers(
    by_service: dict[Key, list[Controller]],
    services: Mapping[Key, Served],
    selectors: Mapping[Key, Labels],
    known: Iterable[Controller],
    uninstalled: Iterable[Controller],
) -> None:
    """A dead Service with no workload goes to the one controller that was removed from beside it."""
    inhabited = {one.workload.namespace for one in known if not one.removed}
    removed = grouped((one.workload.namespace, one) for one in uninstalled)
    for key, backing in by_service.items():
        fitting = [
            one
            for one in (removed.get(key[0], ()) if services[key].dead and not backing else ())
            if key[0] not in inhabited
            or key[1].startswith(one.workload.name)
            or any(value == one.workload.name for _, value in selectors.get(key, ()))
        ]
        if len(fitting) == 1:
            backing += fitting
            fitting[0].services.add(key)


def servers_of(backers: Iterable[Controller]) -> Servers:
    present = [one for one in backers if not one.removed]
    pods = [(one, pod) for one in present for pod in one.live_pods()]
    rolled_out = [pod.ready_changed for one, pod in pods if one.record.revised and _is_untroubled(pod)]
    return Servers([one.record.pod_labels for one in present], max(rolled_out, default=None))


def _is_untroubled(pod: PodRecord) -> bool:
    return pod.ready and not any(container.restarts for container in pod.containers)


def _selected(selector: Labels, controller: Controller) -> bool:
    labels = (controller.record.pod_labels, *(pod.labels for pod in controller.pods or ()))
    return any(selects(selector, own) for own in labels)
