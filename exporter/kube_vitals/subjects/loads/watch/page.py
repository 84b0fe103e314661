"""Parse the list of requests in flight: a padded, comma-separated table in which nothing is quoted.

A user name or a path may hold commas and line breaks. Those of an informer never do, so a line that does not have the
header's number of cells is someone else's, and is skipped.
"""

import re
from collections.abc import Iterable
from datetime import datetime
from operator import itemgetter

from kube_vitals.kube.errors import UnreadableError
from kube_vitals.model.resources import ResourceType
from kube_vitals.subjects.loads.objects import PATH, BulkRead, Collection, Page, Seat, Write

_COLUMNS = (
    *("UserName", "Verb", "APIPath", "Name"),
    *("ArriveTime", "StartTime", "RequestIndexInQueue", "PriorityLevelName"),
)
_WITHOUT_SERVED = "the page does not list the requests that are being served, as before Kubernetes 1.28"
_EXECUTING = "-1"
_LABEL = r"[a-z0-9][-a-z0-9]{0,62}"
_SUBDOMAIN = r"[a-z0-9][-.a-z0-9]{0,252}"
_COLLECTION = re.compile(rf"/(?:api|apis/({_SUBDOMAIN}))/{_LABEL}(?:/namespaces/({_LABEL}))?/({_LABEL})")
_WRITTEN = re.compile(rf"{_COLLECTION.pattern}(?:/{_SUBDOMAIN}(?:/{_LABEL})?)?")
_WRITES = ("create", "update", "patch")
# Service accounts and the control plane's components. People and nodes match none of these.
_PROGRAM = re.compile(
    rf"system:serviceaccount:{_LABEL}:{_SUBDOMAIN}|(?:system:kube-|eks:){_LABEL}|system:cloud-controller-manager"
)


class NotListedError(UnreadableError):
    """The page is there, but cannot show what is loading."""


def parse(body: bytes) -> Page:
    header, *lines = body.decode(errors="replace").split("\n")
    names = [name.strip() for name in header.split(",")]
    if missing := [name for name in _COLUMNS if name not in names]:
        unknown = f"the page has a form that is not known: it lacks the column {missing[0]}"
        raise NotListedError(_WITHOUT_SERVED if missing == ["StartTime"] else unknown)
    wanted_cells = itemgetter(*map(names.index, _COLUMNS))
    reads: list[tuple[BulkRead, bool]] = []
    readers: dict[str, float] = {}
    waiting: list[tuple[str, str, str]] = []
    served: list[tuple[str, str, str]] = []
    writes: list[Write] = []
    for line in lines:
        if len(cells := line.split(",")) != len(names):
            continue
        user, verb, path, name, arrival, start, place, level = map(str.strip, wanted_cells(cells))
        if place == _EXECUTING:
            served.append((level, user, start))
        else:
            waiting.append((level, user, arrival))
        if verb in _WRITES and _PROGRAM.fullmatch(user) and (found := _WRITTEN.fullmatch(path)):
            writes.append(Write(user, ResourceType(found[1] or "", found[3])))
        if path == PATH and place == _EXECUTING:
            readers[user] = max(readers.get(user, 0), _unix_time(arrival))
        # A name means a watch on one object, which loads nothing to speak of.
        elif verb in ("list", "watch") and not name and _PROGRAM.fullmatch(user):
            found, arrived = _COLLECTION.fullmatch(path), _unix_time(arrival)
            if found and arrived:
                collection = Collection(user, ResourceType(found[1] or "", found[3]), found[2] or "")
                reads.append((BulkRead(collection, verb == "watch", arrived), place == _EXECUTING))
    # The request for the page is itself being served. So it tells the server's time, and who the exporter is.
    if not (at := max(readers.values(), default=0)):
        raise NotListedError(_WITHOUT_SERVED)
    reads = [(read, executing) for read, executing in reads if read.collection.user not in readers]
    full = {level for level, _, _ in waiting}
    return Page(
        at,
        frozenset(read for read, executing in reads if executing),
        frozenset(read for read, executing in reads if not executing),
        _seats(waiting),
        _seats(row for row in served if row[0] in full),
        tuple(writes),
    )


def _seats(rows: Iterable[tuple[str, str, str]]) -> tuple[Seat, ...]:
    return tuple(Seat(level, user, since) for level, user, time in rows if (since := _unix_time(time)))


def _unix_time(text: str) -> float:
    """0 for anything but a time in UTC."""
    try:
        return max(0, datetime.fromisoformat(text).timestamp()) if text.endswith("Z") else 0
    except ValueError:
        return 0
