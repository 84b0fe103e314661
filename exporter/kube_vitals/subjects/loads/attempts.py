"""One attempt to load a collection: a streaming list, a classic list, or the pages of one."""

import math
from dataclasses import dataclass
from enum import Enum, auto

from kube_vitals.subjects.loads.accounts import Life
from kube_vitals.subjects.loads.objects import BulkRead

# Requests that are caught for less than this are the ordinary traffic of a cluster.
SHORTEST_LOAD = 1.0
# client-go waits up to a minute before it lists again.
LONGEST_RETRY = 65.0
# The API server cuts a classic list after 60 s.
_CUT_AT = (58.0, 63.0)
_BETWEEN_PAGES = 3.0
_LONG_REQUEST = 5.0
# The token for a list's next page expires after five minutes.
_LONGEST_PAGING = 300.0
_PRECISE_WITHIN = 8.0
# A client that gives up sets no shorter time-out than this.
SHORTEST_TIME_OUT = 8.0
# client-go's, and the usual one elsewhere.
_PAGE_SIZE = 500


def equally_long(one: float, other: float) -> bool:
    return min(one, other) >= SHORTEST_TIME_OUT - 1 and abs(one - other) <= 1.5 + one / 20


class Outcome(Enum):
    SYNCED = auto()
    # Its process died while it loaded.
    DIED = auto()
    TIMED_OUT = auto()
    # It ended before it was complete, for a cause that is not known.
    CUT = auto()
    # No informer's load, or one of which nothing can be said.
    DISREGARDED = auto()


@dataclass(slots=True, eq=False)
class Attempt:
    """Times are Unix times."""

    began: float
    # The newest request, and the server that listed it.
    request: BulkRead
    server: str | None
    last_seen: float
    executed: bool = False
    requests: int = 1
    long_requests: int = 0
    # How many of the requests just before the newest were equally long, and how long the last of them was.
    alike: int = 0
    alike_seconds: float = 0
    # Whether a pause between those was longer than any between pages.
    backs_off: bool = False
    # How many objects its type has, if that is known.
    objects: float = 0
    # Pages that listed it, and pages of its server that fell between two of its requests.
    sightings: int = 0
    gaps: int = 0
    # Pages since `last_seen`: all, and those of its own server, with the first of these.
    misses: int = 0
    own_misses: int = 0
    missed_at: float | None = None
    ended: float | None = None
    # Whether the readings broke after it was last seen. Its server may have gone, and cut it.
    lost_from_sight: bool = False
    # Whether an informer was due to load just then: its process had started, or its last attempt had failed.
    expected: bool = False
    # Whether the API server's histogram shows it as a complete streaming list. None while that is not known.
    complete: bool | None = None
    # Whether the histogram has fewer lists than there are streams that could be them.
    contested: bool = False
    server_seconds: float | None = None
    outcome: Outcome | None = None
    # The runs that it may belong to: those that died with it, or those that lived on.
    lives: tuple[Life, ...] = ()

    @property
    def streaming(self) -> bool:
        return self.request.is_watch

    @property
    def seen_for(self) -> float:
        return self.last_seen - self.began

    @property
    def seconds(self) -> float:
        return self.server_seconds or (self.ended or self.last_seen) - self.began

    @property
    def newest_seconds(self) -> float:
        return self.last_seen - self.request.arrived

    @property
    def given_up(self) -> int:
        """How many of its requests the client cut at a time-out of its own.

        A list that is begun again looks like its next page. But a paged list ends with a shorter page, does not pause
        for longer and longer, and has no more pages than its objects fill.
        """
        ends_alike = self.ended is not None and equally_long(self.alike_seconds, self.newest_seconds)
        if (self.ended and not ends_alike) or (tries := self.alike + ends_alike) < 2:
            return 0
        return tries if self.backs_off or self.requests > math.ceil(self.objects / _PAGE_SIZE) else 0

    def may_repeat(self, earlier: "Attempt") -> bool:
        """Whether it is, or may yet turn out to be, the same list again, cut after the same time."""
        if self.streaming or earlier.streaming or not 0 <= self.began - earlier.last_seen <= LONGEST_RETRY:
            return False
        before = earlier.newest_seconds
        return equally_long(before, self.newest_seconds if self.ended else max(before, self.newest_seconds))

    @property
    def looks_like_a_load(self) -> bool:
        """A client that lists again and again is seen with pauses, or for longer than any paged list can last."""
        if self.executed and self.alike >= 2:
            return True
        paged_too_long = self.requests > 1 and self.request.arrived - self.began > _LONGEST_PAGING
        # A request that has only waited in a queue loads nothing.
        return (
            self.executed and self.seen_for >= SHORTEST_LOAD and self.gaps <= 2 * self.sightings and not paged_too_long
        )

    @property
    def between_pages(self) -> float:
        """The server is done with a page once it is buffered. A client that read it slowly is slow to finish it."""
        return _BETWEEN_PAGES + min(self.newest_seconds, _LONG_REQUEST)

    @property
    def longest_pause(self) -> float:
        """Before its next request. If long requests are being cut, client-go's back-off doubles with each."""
        long_requests = self.long_requests + (self.newest_seconds >= _LONG_REQUEST)
        back_off = _BETWEEN_PAGES + 0.8 * 2 ** min(long_requests, 8) if long_requests else 0
        return min(LONGEST_RETRY, max(self.between_pages, back_off))

    def may_have_timed_out(self, now: float) -> bool:
        shortest, longest = self.last_seen - self.request.arrived, (self.missed_at or now) - self.request.arrived
        return not self.streaming and shortest <= _CUT_AT[1] and longest >= _CUT_AT[0] and shortest > _CUT_AT[0] / 2

    def goes_on_with(self, request: BulkRead, server: str | None, now: float) -> bool:
        """Whether a new request looks like its next page."""
        if self.streaming or request.is_watch or self.may_have_timed_out(now):
            return False
        is_over = self.missed_at is not None or server == self.server
        return is_over and self.last_seen <= request.arrived <= (self.missed_at or now) + self.longest_pause

    def seen(self, request: BulkRead, server: str | None, now: float, *, executing: bool) -> None:
        if request != self.request:
            self.requests += 1
            self.long_requests += self.newest_seconds >= _LONG_REQUEST
            self.gaps += self.own_misses
            follows = equally_long(self.alike_seconds, self.newest_seconds)
            self.alike, self.alike_seconds = self.alike + 1 if follows else 1, self.newest_seconds
            self.backs_off = follows and request.arrived - (self.missed_at or now) > self.between_pages
            self.request = request
        self.server = self.server if server is None else server
        self.last_seen = max(self.last_seen, now)
        self.executed |= executing
        self.sightings += 1
        self.misses = self.own_misses = 0
        self.missed_at = self.ended = None
        self.lost_from_sight = False

    def missed(self, server: str | None, now: float, misses_to_end: int) -> None:
        """Its absence from another server's page is not its end."""
        self.misses += 1
        if misses_to_end == 1 or self.server in (server, None):
            self.own_misses += 1
            self.missed_at = self.missed_at or max(now, self.last_seen)
        if self.missed_at and self.misses >= misses_to_end:
            # After a break in the readings, only the time for which it was seen is claimed.
            precise = self.missed_at - self.last_seen <= _PRECISE_WITHIN
            self.ended = (self.last_seen + self.missed_at) / 2 if precise else self.last_seen
