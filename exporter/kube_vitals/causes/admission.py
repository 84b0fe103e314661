"""Which webhook is to blame when a request fails or is slow. Other linkers ask; this yields links for them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Set
from typing import Any, Literal, NamedTuple

from kube_vitals.engine.detection import Detection, Link, Remark, Survey
from kube_vitals.model import text
from kube_vitals.model.resources import ResourceType
from kube_vitals.subjects.leases.kinds import LEADER_FLAPPING, LEASE_SLOW
from kube_vitals.subjects.webhooks.assessment import WebhookAssessment
from kube_vitals.subjects.webhooks.catalog import longest_admission
from kube_vitals.subjects.webhooks.interception import Request, has_rule_for, names_type, selects_request, takes_object
from kube_vitals.subjects.webhooks.kinds import WEBHOOK_BLOCKING, WEBHOOK_UNAVAILABLE
from kube_vitals.subjects.webhooks.selectors import KnownLabels, Match, NamespaceIndex
from kube_vitals.subjects.webhooks.wording import covers, lifetime_failures
from kube_vitals.subjects.webhooks.workloads import FAILED_CALL

_DENIED = re.compile(r'admission webhook "([^"]+)" denied')
_NOT_CONVERTED = re.compile(r"conversion webhook for ([^/ ]+)/\S+, Kind=(\w+)")
# With this bound, the cost of a request does not grow with the number of webhooks that catch everything.
_MOST_SUSPECTS = 4

Suspect = Detection[WebhookAssessment]
Interceptors = tuple[tuple[Suspect, Match], ...]
_Sureness = Literal["certain", "likely", "weak"]


class _Accusation(NamedTuple):
    suspect: Suspect
    why: str
    sureness: _Sureness = "weak"

    def of(self, effect: Detection[Any]) -> Link | Remark:
        if self.sureness == "weak":
            return Remark(effect, self.why)
        return Link(self.suspect, effect, self.why, self.sureness == "likely")


class WebhookSuspects:
    """Build it with `survey.once(WebhookSuspects)`."""

    def __init__(self, survey: Survey) -> None:
        self._all = survey.detected(WebhookAssessment)
        self._namespaces = NamespaceIndex(survey.vitals.namespaces)
        self._by_rule: dict[tuple[object, ...], list[tuple[Suspect, Set[str], Match | None]]] = {}
        self._refusals: dict[tuple[object, ...], list[_Accusation]] = {}
        self._selected: dict[Suspect, Set[str]] = {}
        self._by_name: dict[object, list[Suspect]] = defaultdict(list)
        for suspect in self._all:
            webhook = suspect.about.verdict.webhook
            self._by_name[
                (webhook.id.name.partition(".")[2], webhook.kind) if webhook.kind else webhook.id.name
            ].append(suspect)
        # The strongest suspects first, so that the bound leaves out the weakest.
        self._active = sorted(filter(_is_active, self._all), key=_weakness)

    def refusing(
        self, effect: Detection[Any], request: Request, what: str, *, guessed: bool = False
    ) -> list[Link | Remark]:
        """Webhooks that make `request` fail. `guessed` says that the request itself is only a possible one."""
        key = self._intercepting(request), request.type, what, guessed
        if key not in self._refusals:
            self._refusals[key] = _weighed(_refusals(*key))
        return [accusation.of(effect) for accusation in self._refusals[key]]

    def delaying(self, effect: Detection[Any], request: Request, what: str, delay: float) -> list[Link | Remark]:
        """Webhooks that make `request` fail, or take `delay` seconds. Failing open does not excuse one."""
        found = _delays(
            self._intercepting(request), what, delay, effect.began_by, effect.kind in (LEASE_SLOW, LEADER_FLAPPING)
        )
        return [accusation.of(effect) for accusation in _weighed(found)]

    def named_in(self, effect: Detection[Any], message: str) -> Iterator[Link]:
        """Webhooks that an error message of the API server's accuses."""
        for name in {*FAILED_CALL.findall(message), *_DENIED.findall(message), *_NOT_CONVERTED.findall(message)}:
            for suspect in self._by_name.get(name, ()):
                yield Link(suspect, effect, f"the API server's error names {suspect.about.title}")

    def any_names(self, type_: ResourceType) -> bool:
        return any(names_type(suspect.about.verdict.webhook, type_) for suspect in self._active)

    def converting(self, type_: ResourceType) -> list[Suspect]:
        return [suspect for suspect in self._all if suspect.about.verdict.webhook.id == (str(type_), "conversion")]

    def _intercepting(self, request: Request) -> Interceptors:
        key = request.operation, request.type, request.version, bool(request.namespace)
        if key not in self._by_rule:
            matching = (suspect for suspect in self._active if has_rule_for(suspect.about.verdict.webhook, request))
            self._by_rule[key] = [
                (suspect, self._namespaces_of(suspect), _for_any_object(suspect)) for suspect in matching
            ]
        known = request.namespace in self._namespaces.names
        found = []
        for suspect, selected, for_any_object in self._by_rule[key]:
            if known and request.namespace not in selected:
                continue
            webhook = suspect.about.verdict.webhook
            if match := (known and for_any_object) or selects_request(webhook, request, self._namespaces):
                found.append((suspect, match))
                if len(found) == _MOST_SUSPECTS:
                    break
        return tuple(found)

    def _namespaces_of(self, suspect: Suspect) -> Set[str]:
        if suspect not in self._selected:
            self._selected[suspect] = self._namespaces.selected(suspect.about.verdict.webhook.spec.namespace_selector)
        return self._selected[suspect]


def _is_down(suspect: Suspect) -> bool:
    return suspect.kind in (WEBHOOK_BLOCKING, WEBHOOK_UNAVAILABLE)


def _is_active(suspect: Suspect) -> bool:
    assessment = suspect.about
    return bool(
        suspect.reported
        or assessment.recent.counts
        or assessment.lifetime.errors
        or assessment.lifetime.counts["denials"]
    )


def _weakness(suspect: Suspect) -> tuple[bool, ...]:
    assessment = suspect.about
    webhook = assessment.verdict.webhook
    blocks = _is_down(suspect) and webhook.fails_closed
    return (
        bool(webhook.spec.match_conditions),
        not blocks,
        not assessment.recent.errors,
        not assessment.recent.counts["denials"],
    )


def _for_any_object(suspect: Suspect) -> Match | None:
    """Whether the webhook takes an object in a namespace that it selects. None if that depends on the object."""
    webhook = suspect.about.verdict.webhook
    selector = webhook.spec.object_selector
    return None if selector.match_labels or selector.match_expressions else takes_object(webhook, KnownLabels({}))


def _refusals(interceptors: Interceptors, type_: ResourceType, what: str, guessed: bool) -> Iterator[_Accusation]:
    for suspect, match in interceptors:
        assessment = suspect.about
        webhook, takes = assessment.verdict.webhook, f"{assessment.title} {covers(match)} {what}"
        particular = match is Match.YES and names_type(webhook, type_)
        if _is_down(suspect) and webhook.fails_closed:
            sureness: _Sureness = (
                "certain" if match is Match.YES and not guessed else "likely" if particular else "weak"
            )
            yield _Accusation(
                suspect, f"{takes}, {'is down, ' if sureness == 'weak' else ''}and fails closed", sureness
            )
        elif denials := assessment.recent.counts["denials"]:
            why = f"{takes}, and has denied {text.count(denials, 'request')} recently"
            yield _Accusation(suspect, why, "likely" if particular else "weak")
        elif assessment.recent.errors and webhook.fails_closed:
            yield _Accusation(suspect, f"{takes}, and fails some of its calls")
        elif particular and (denials := assessment.lifetime.counts["denials"]):
            yield _Accusation(
                suspect, f"{takes}, and has denied {text.count(denials, 'request')} since the API server started"
            )


def _delays(
    interceptors: Interceptors, what: str, delay: float, began_by: float | None, only_slow: bool
) -> Iterator[_Accusation]:
    longest_wait = longest_admission(s.about.verdict.webhook for s, _ in interceptors if s.about.recent.errors)
    # Half of a delay explains a slow renewal. To cost a leader its lock, a webhook has to take all of its patience.
    enough = delay / 2 if only_slow else delay
    for suspect, match in interceptors:
        assessment = suspect.about
        recent, fails_closed = assessment.recent, assessment.verdict.webhook.fails_closed
        calls, takes = recent.counts["calls"], f"{assessment.title} {covers(match)} {what}"
        mean = recent.seconds / calls if calls else 0
        # One that fails open and at once, as with a missing Service, holds nothing up.
        wait = max(0.5, min(delay, assessment.verdict.webhook.spec.timeout_seconds) / 2)
        waited = mean > min(delay / 4, 0.5) and recent.seconds >= wait * recent.errors
        hangs = recent.errors and (waited or recent.counts["cancelled"])
        if (fails_closed and (_is_down(suspect) or recent.errors)) or hangs:
            policy = (
                "fails closed"
                if fails_closed
                else "fails open, but only after a time-out that a leader may not outlast"
            )
            # Leaders retry, so a webhook that is in their way fails more than once, and has done so from the start.
            failing_since = assessment.history.failing_since or 0
            late = began_by and failing_since > began_by and assessment.lifetime.errors <= recent.errors
            outlasts = fails_closed or recent.counts["cancelled"] or longest_wait > enough
            holds_up = hangs and outlasts and recent.errors > 1 and not late
            sure = match is Match.YES and (holds_up or (fails_closed and _is_down(suspect)))
            yield _Accusation(suspect, f"{takes}, and {policy}", "certain" if sure else "weak")
        elif mean > enough:
            why = f"{takes}, and takes {text.duration(mean)} a call"
            yield _Accusation(suspect, why, "likely" if match is Match.YES else "weak")
        elif not calls and assessment.lifetime.errors:
            yield _Accusation(suspect, f"{takes}, and {lifetime_failures(assessment.lifetime)}")


def _weighed(accusations: Iterable[_Accusation]) -> list[_Accusation]:
    """A cause is likely only if it is the one candidate. The weak ones share one line of evidence."""
    accusations = list(accusations)
    sole = sum(each.sureness == "likely" for each in accusations) == 1
    strong = [each for each in accusations if each.sureness == "certain" or (each.sureness == "likely" and sole)]
    weak = [each for each in accusations if each not in strong]
    return strong + [_Accusation(first.suspect, "; ".join(each.why for each in weak)) for first in weak[:1]]
