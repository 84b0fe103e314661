"""What every signal tells `Vitals`. Each answer but `create` has a default."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Self

from kube_vitals.model.cache import Cache
from kube_vitals.model.resources import ResourceType
from kube_vitals.model.server_metrics import ServerMetrics
from kube_vitals.model.sync import InformerRow
from kube_vitals.signals.gaps import Gap

if TYPE_CHECKING:
    from kube_vitals.signals.increments import Increments
    from kube_vitals.signals.vitals import Vitals

Watch = tuple[ResourceType, Cache[Any]]


class Signal(ABC):
    @classmethod
    @abstractmethod
    def create(cls, vitals: "Vitals") -> Self | None:
        """None if the settings switch it off."""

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

    def observe_server_metrics(self, reading: ServerMetrics, increments: "Increments") -> None:
        return None
