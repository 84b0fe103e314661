"""A controller whose requests wait renews its lock late, loses it, and syncs slowly."""

from collections.abc import Iterator

from kube_vitals.causes.controller_index import finding_on, owned
from kube_vitals.engine.detection import Link, Ownership, Survey
from kube_vitals.model.grouping import grouped
from kube_vitals.model.sync import InformerRow, Reason
from kube_vitals.subjects.controllers.health import Health
from kube_vitals.subjects.controllers.state import ControllerSignal
from kube_vitals.subjects.leases.findings import Locks
from kube_vitals.subjects.throttling.state import FullLevel, Throttled

# The ends of a run that waiting for the API server can bring about.
_STARVED = ("lost_leadership", "cache_timeout", "exits", "probe", "not_ready", "no_status")
_PAGES_MAY_MISS = 60


def starved_controllers(survey: Survey) -> Iterator[Link | Ownership]:
    throttled = survey.detected(Throttled)
    by_lock = survey.of(ControllerSignal).directory.by_lock
    locks = grouped((by_lock.get(lock.object), lock) for lock in survey.detected(Locks) if throttled and lock.reported)
    informers = grouped((row.about.controller, row) for row in survey.detected(InformerRow) if throttled)
    for cause in throttled:
        controller, level, _ = cause.about
        yield owned(cause, controller)
        why, finding = f"its requests wait at the priority level {level.name}", survey.once(finding_on).get(controller)
        links = [
            Link(cause, row, why, likely=True)
            for row in informers.get(controller.user, ())
            if not row.about.state.failure or row.about.state.failure.reason in (Reason.TIMEOUT, Reason.THROTTLED)
        ]
        # One that is down for a cause of its own loses its lock for that.
        if finding is None or _is_starved(survey, finding.about.health, level):
            links += [Link(cause, lock, why) for lock in locks.get(controller, ())]
            links += [Link(cause, finding, why, finding.about.health.reason != "lost_leadership")] if finding else []
        # One wait that cost a lock is worth reporting.
        cause.latent &= not links
        yield from links


LINKERS = (starved_controllers,)


def _is_starved(survey: Survey, health: Health, level: FullLevel) -> bool:
    began_since = (health.since or survey.now) > level.since - _PAGES_MAY_MISS
    return health.reason == "lost_leadership" or (health.reason in _STARVED and began_since)
