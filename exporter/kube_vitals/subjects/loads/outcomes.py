"""Decides what became of an attempt. A row goes whether the load succeeded or not, so other evidence must tell.

Without pods the histogram alone judges a stream. A service account's classic list cannot be told from a Job's, so it
counts only if it keeps timing out. A list of the controller manager or scheduler is a sync if it is not begun again
within 90 s.
"""

from collections.abc import Sequence
from typing import NamedTuple

from kube_vitals.subjects.loads.accounts import Life
from kube_vitals.subjects.loads.attempts import LONGEST_RETRY, Attempt, Outcome

# A pod's times are cut to whole seconds, on another clock.
CLOCK_SLACK = 2.0
# An informer's first load begins within this long of its process's start or election.
START_UP = 120.0
# A row can outlive its client by this much.
_ROW_LINGERS = 4.0
# For the kubelet to report an exit.
_STATUS_LAG = 3.0


class Evidence(NamedTuple):
    now: float
    # The account's runs, or None if its pods cannot be seen.
    lives: Sequence[Life] | None
    # When the collection's next attempt of the same kind began, if there is one.
    begun_again: float | None
    # Whether the histogram may yet tell.
    histogram_pending: bool
    # How long a process whose pods cannot be seen may take to come back after a crash.
    restart_within: float


class Verdict(NamedTuple):
    outcome: Outcome
    lives: tuple[Life, ...] = ()


def was_starting(life: Life, at: float) -> float | None:
    """The start or election that `at` closely follows, if any."""
    if life.ended is not None and life.ended + CLOCK_SLACK < at:
        return None
    return max(
        (start for start in (life.started, life.elected) if -CLOCK_SLACK <= at - start <= START_UP), default=None
    )


def judge(attempt: Attempt, evidence: Evidence) -> Verdict | None:
    """For an attempt that has ended. None while it is too early to say."""
    assert attempt.ended
    waited = evidence.now - attempt.ended
    may_go_on = not attempt.streaming and waited <= attempt.longest_pause + CLOCK_SLACK
    if not attempt.looks_like_a_load:
        return None if may_go_on else Verdict(Outcome.DISREGARDED)
    candidates = _running_at(evidence.lives or (), attempt.began)
    stopped = {life.pod for life in candidates if life.ended is not None and life.ended < _settled_at(attempt)}
    survivors = tuple(life for life in candidates if life.pod not in stopped)
    starting = tuple(life for life in survivors if was_starting(life, attempt.began))
    if deaths := tuple(life for life in candidates if _died_with(attempt, life)):
        # Another pod on the account may have made the request. If the stream was complete, that one did.
        may_be_complete = attempt.streaming and attempt.complete is None and not attempt.contested
        if starting and may_be_complete and evidence.histogram_pending:
            return None
        if not (survivors and attempt.complete):
            return Verdict(Outcome.DIED, deaths)
    if may_go_on or (evidence.lives is not None and evidence.now < _settled_at(attempt) + _STATUS_LAG):
        return None
    # The pod that was starting is the likely client, and a long-running neighbour cannot vouch for it.
    left = not starting and any(was_starting(life, attempt.began) for life in candidates)
    if evidence.lives is not None and (not survivors or left):
        return Verdict(Outcome.DISREGARDED)
    outcome = _of_stream(attempt, evidence) if attempt.streaming else _of_list(attempt, evidence, waited)
    if outcome is Outcome.SYNCED and attempt.lost_from_sight and not attempt.complete:
        return Verdict(Outcome.DISREGARDED)
    return Verdict(outcome, starting or survivors) if outcome else None


def _of_stream(attempt: Attempt, evidence: Evidence) -> Outcome | None:
    if attempt.complete:
        return Outcome.SYNCED
    if attempt.complete is False:
        # Otherwise it was a watch that resumed, and caught up on what it had missed.
        return Outcome.CUT if attempt.expected or evidence.lives is None else Outcome.DISREGARDED
    if evidence.histogram_pending:
        return None
    if evidence.lives is None or not (attempt.expected and attempt.executed):
        return Outcome.DISREGARDED
    return Outcome.CUT if _retried(attempt, evidence, LONGEST_RETRY) else Outcome.SYNCED


def _of_list(attempt: Attempt, evidence: Evidence, waited: float) -> Outcome | None:
    if attempt.may_have_timed_out(evidence.now):
        if _retried(attempt, evidence, LONGEST_RETRY):
            return Outcome.TIMED_OUT
        if waited < LONGEST_RETRY:
            return None
    if not (attempt.expected and attempt.executed):
        return Outcome.DISREGARDED
    if attempt.given_up:
        return Outcome.CUT
    if evidence.lives is None:
        if _retried(attempt, evidence, evidence.restart_within):
            return Outcome.CUT
        if waited < evidence.restart_within:
            return None
    return Outcome.SYNCED


def _retried(attempt: Attempt, evidence: Evidence, within: float) -> bool:
    return evidence.begun_again is not None and evidence.begun_again - attempt.last_seen <= within + CLOCK_SLACK


def _running_at(lives: Sequence[Life], at: float) -> list[Life]:
    """A run that ended just before `at` may still seem to hold it. Its successor, which began after that, does."""
    found = [life for life in lives if life.started - CLOCK_SLACK <= at and (life.ended is None or at < life.ended + 1)]
    return [
        life
        for life in found
        if life.ended is None or not any(life.pod == other.pod and life.ended <= other.started <= at for other in found)
    ]


def _settled_at(attempt: Attempt) -> float:
    """The client still receives and decodes after the row has gone, and needs the most memory then."""
    assert attempt.ended
    return attempt.ended + max(4, attempt.seen_for / 4)


def _died_with(attempt: Attempt, life: Life) -> bool:
    if life.ended is None or life.ended < attempt.last_seen - _ROW_LINGERS:
        return False
    if life.out_of_memory:
        return life.ended <= _settled_at(attempt)
    return not attempt.complete and life.ended <= (attempt.missed_at or attempt.last_seen) + 1
