"""The base of each subject's state: what it tells `Vitals`. Each answer has a default."""

from collections.abc import Iterable, Mapping
from typing import Any

from kube_vitals.engine.gaps import Gap
from kube_vitals.model.cache import Cache
from kube_vitals.model.resources import ResourceType
from kube_vitals.model.server_metrics import Increments, ServerMetrics
from kube_vitals.model.sync import InformerRow

Watch = tuple[ResourceType, Cache[Any]]


class Signal:
    def inputs(self, *, outage: bool) -> Mapping[str, bool]:
        """Its rows of `input_up`. A false one is blindness, which alerts; what is merely not covered is a gap."""
        return {}

    def watches(self) -> Iterable[Watch]:
        """Readiness waits for these, and one that is not synced is listed as not covered."""
        return ()

    def settled(self) -> bool:
        """Whether its other first reads have ended, well or badly."""
        return True

    def gaps(self) -> Iterable[Gap]:
        return ()

    def checked(self) -> str:
        """What it looks at, such as "3 webhooks"."""
        return ""

    def informer_rows(self) -> Iterable[InformerRow]:
        return ()

    def observe_server_metrics(self, reading: ServerMetrics, increments: Increments) -> None:
        return None

    def forget_server_metrics(self) -> None:
        return None
