"""The parts of an Event that the exporter reads."""

from datetime import datetime

from kube_vitals.model.objects import Object, Schema


class InvolvedObject(Schema, frozen=True):
    api_version: str = ""
    kind: str = ""
    namespace: str = ""
    name: str = ""
    uid: str = ""


class EventSeries(Schema, frozen=True):
    last_observed_time: datetime | None = None


class Event(Object, frozen=True):
    involved_object: InvolvedObject = InvolvedObject()
    reason: str = ""
    message: str = ""
    count: int | None = None
    first_timestamp: datetime | None = None
    last_timestamp: datetime | None = None
    event_time: datetime | None = None
    series: EventSeries | None = None

    def times(self) -> list[float]:
        """Unix times. Old and new recorders fill different fields."""
        last_in_series = self.series.last_observed_time if self.series else None
        times = (self.first_timestamp, self.last_timestamp, self.event_time, last_in_series)
        return [time.timestamp() for time in times if time]
