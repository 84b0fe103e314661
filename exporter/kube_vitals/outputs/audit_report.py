"""Prints the post-mortem of saved audit logs, as text for people or as JSON."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from kube_vitals.model.resources import LOCK_KINDS, ObjectRef, ResourceType
from kube_vitals.model.text import count, duration, printable
from kube_vitals.subjects.audit.postmortem import InformerHistory, Postmortem
from kube_vitals.subjects.audit.renewals import Renewals
from kube_vitals.subjects.audit.webhook_errors import WebhookErrors

Json = dict[str, Any]

ROWS_PER_SECTION = 15
# Renewals take milliseconds, and by default a holder gives one up after 5 s.
SLOW_RENEWAL_SECONDS = 1.0
# A new CRD answers its first watch with 429, so an informer that recovered is listed only after more failures.
_FAILURES_WORTH_LISTING = 3
_OUTCOMES = {
    "failing": "not synced when the log ends",
    "gone": "stopped without syncing",
    "unconfirmed": "then opened a streaming list, whose end no audit log shows",
    "synced": "recovered",
}
_NUMBER_COLUMNS = ("Seconds", "Syncs", "Opened", "Synced", "Cut", "Types", "Errors")
_TYPES_NAMED = 6


def print_report(result: Postmortem, output: str) -> None:
    report = _as_json(result)
    if output == "json":
        print(json.dumps(report, indent=2))
    else:
        _print_text(report)


def _as_json(result: Postmortem) -> Json:
    coverage = result.coverage
    informers = sorted(result.informers, key=lambda each: (-(each.slowest or (0,))[0], each.controller, each.type))
    locks = [_lock(lock, renewals) for lock, renewals in sorted(result.locks.items())]
    errors = sorted(result.webhook_errors, key=lambda each: (-each.count, each.webhook, each.controller, each.cause))
    return {
        "events": coverage.events,
        "start": _time(coverage.start),
        "end": _time(coverage.end),
        "informers": [_informer(history) for history in informers],
        "leases": sorted(locks, key=lambda lock: (-lock["failures"], -lock["slowest_seconds"])),
        "webhook_errors": [_webhook_errors(each) for each in errors],
        "notes": coverage.notes,
    }


def _informer(history: InformerHistory) -> Json:
    spell, slowest = history.unsynced, history.slowest
    failure = spell.failure if spell else history.last_failure
    return {
        "controller": history.controller,
        "group": history.type.group,
        "resource": history.type.resource,
        "state": _state(history),
        "syncs": history.syncs,
        "streaming_syncs": history.streaming_syncs,
        "streams_opened": history.streams_opened,
        "streams_cut": history.streams_cut,
        "slowest_sync_seconds": slowest and round(slowest[0], 6),
        "slowest_sync_at": slowest and _time(slowest[1]),
        "failures": dict(sorted(history.failures.items())),
        "last_failure": failure and failure._asdict(),
        "unsynced": spell
        and {"since": _time(spell.started), "until": _time(spell.last_active), "attempts": spell.attempts},
    }


def _state(history: InformerHistory) -> str:
    if history.unsynced:
        return "failing" if history.still_trying else "gone"
    return "unconfirmed" if history.unconfirmed else "synced"


def _lock(lock: ObjectRef, renewals: Renewals) -> Json:
    slowest, failed = renewals.slowest, renewals.newest_failure
    assert slowest
    return {
        "namespace": lock.namespace,
        "lease": lock.name,
        "lock": LOCK_KINDS[lock.type],
        "renewals": renewals.duration.count,
        "mean_seconds": round(renewals.duration.sum / renewals.duration.count, 6),
        "slowest_seconds": round(slowest.seconds, 6),
        "slowest_at": _time(slowest.at),
        "failures": renewals.failures,
        "last_failure": failed and {"at": _time(failed.at), "message": failed.failure},
    }


def _webhook_errors(errors: WebhookErrors) -> Json:
    named = {"webhook": errors.webhook, "controller": errors.controller, "cause": errors.cause, "count": errors.count}
    return named | {"first_seen": _time(errors.first_seen), "last_seen": _time(errors.last_seen)}


def _time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def _print_text(report: Json) -> None:
    page = _Page()
    page.line(f"{count(report['events'], 'audit event')} from {report['start']} to {report['end']}")
    _print_failing_informers(page, report["informers"])
    _print_syncs(page, report["informers"])
    locks = report["leases"]
    slow = [_renewals(lock) for lock in locks if lock["failures"] or lock["slowest_seconds"] >= SLOW_RENEWAL_SECONDS]
    page.paragraphs("Slow or failed lease renewals", slow, count(len(locks), "lock"))
    columns = ("count", "cause", "webhook", "controller", "last_seen")
    errors = [[each[column] for column in columns] for each in report["webhook_errors"]]
    page.table("Webhook errors", ("Errors", "Cause", "Webhook", "Client", "Last seen"), errors)
    if report["notes"]:
        page.paragraphs("Not covered", [[note] for note in report["notes"]])


def _print_failing_informers(page: "_Page", informers: list[Json]) -> None:
    """One missing role fails many informers of a controller at once, so those that fail alike are told together."""
    alike: dict[tuple[int, str, str], list[Json]] = {}
    for each in informers:
        if each["unsynced"] or sum(each["failures"].values()) >= _FAILURES_WORTH_LISTING:
            reason = each["last_failure"]["reason"] if each["last_failure"] else ""
            alike.setdefault((list(_OUTCOMES).index(each["state"]), each["controller"], reason), []).append(each)
    troubles = [_trouble(alike[key]) for key in sorted(alike)]
    page.paragraphs("Failing informers", troubles, count(len(informers), "informer"))


def _trouble(informers: list[Json]) -> list[str]:
    first = informers[0]
    failure = first["last_failure"]
    lines = [
        f"{first['controller']}: {failure['reason'] if failure else 'lists, but never watches'}; "
        f"{_OUTCOMES[first['state']]}",
        _types(informers),
    ]
    if spells := [each["unsynced"] for each in informers if each["unsynced"]]:
        since, until = min(spell["since"] for spell in spells), max(spell["until"] for spell in spells)
        lines.append(f"Tried from {since} to {until}.")
    if failure:
        failures = sum(sum(each["failures"].values()) for each in informers)
        lines.append(f"{count(failures, 'failed request')}, such as: {failure['message']}")
    else:
        lists = sum(spell["attempts"] for spell in spells)
        lines.append(f"{count(lists, 'list')}. The process dies before it can watch, or cannot take the answer in.")
    return lines


def _print_syncs(page: "_Page", informers: list[Json]) -> None:
    timed = [
        (f"{seconds:.3f}", each["syncs"], _types([each]), each["controller"], each["slowest_sync_at"])
        for each in informers
        if (seconds := each["slowest_sync_seconds"]) is not None
    ]
    page.table("Slowest informer syncs", ("Seconds", "Syncs", "Type", "Controller", "Started"), timed)
    streaming: dict[str, list[Json]] = {}
    for each in informers:
        if each["streams_opened"]:
            streaming.setdefault(each["controller"], []).append(each)
    if streaming:
        counts = ("streams_opened", "streaming_syncs", "streams_cut")
        rows = [
            (*(sum(each[key] for each in types) for key in counts), len(types), name)
            for name, types in streaming.items()
        ]
        header = ("Opened", "Synced", "Cut", "Types", "Controller")
        page.table("Streaming lists, whose duration no audit log shows", header, sorted(rows, reverse=True))
        page.line(
            "Synced: the client later resumed its watch. Cut: the stream ended early and was not resumed.", "dim", 2
        )


def _types(informers: list[Json]) -> str:
    names = sorted(str(ResourceType(each["group"], each["resource"])) for each in informers)
    more = f" and {len(names) - _TYPES_NAMED} more" if len(names) > _TYPES_NAMED else ""
    return ", ".join(names[:_TYPES_NAMED]) + more


def _renewals(lock: Json) -> list[str]:
    slowest, mean = duration(lock["slowest_seconds"]), duration(lock["mean_seconds"])
    lines = [
        f"{lock['lock']} {lock['namespace']}/{lock['lease']}",
        f"{count(lock['renewals'], 'renewal')}, {mean} on average; the slowest took {slowest} at {lock['slowest_at']}.",
    ]
    if failure := lock["last_failure"]:
        lines.append(f"{lock['failures']:,} failed. The last, at {failure['at']}: {failure['message']}")
    return lines


class _Page:
    """Prints sections. Whatever it is given stays plain text: no markup, emoji codes or control characters."""

    def __init__(self) -> None:
        from rich.console import Console

        self._console = Console(markup=False, emoji=False, highlight=False)

    def line(self, text: str, style: str = "", indent: int = 0) -> None:
        encoding = self._console.encoding
        text = printable(text).encode(encoding, "backslashreplace").decode(encoding)
        self._console.print(" " * indent + text, style=style, soft_wrap=True)

    def paragraphs(self, title: str, paragraphs: Sequence[Sequence[str]], among: str = "") -> None:
        self._heading(title, len(paragraphs), f"None among {among}.")
        for first, *details in paragraphs[:ROWS_PER_SECTION]:
            self.line(first, indent=2)
            for detail in details:
                self.line(detail, indent=4)

    def table(self, title: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
        """Names are never cut or folded, so that they can be copied."""
        self._heading(title, len(rows), "None.")
        cells = [header, *([printable(str(cell)) for cell in row] for row in rows[:ROWS_PER_SECTION])]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        for row in cells if rows else ():
            padded = (
                cell.rjust(width) if name in _NUMBER_COLUMNS else cell.ljust(width)
                for cell, width, name in zip(row, widths, header, strict=True)
            )
            self.line("  ".join(padded).rstrip(), "dim" if row is header else "", indent=2)

    def _heading(self, title: str, rows: int, if_empty: str) -> None:
        self.line("")
        more = f" ({ROWS_PER_SECTION} of {rows:,}; -o json has all)" if rows > ROWS_PER_SECTION else ""
        self.line(title + more, "bold")
        if not rows:
            self.line(if_empty, indent=2)
