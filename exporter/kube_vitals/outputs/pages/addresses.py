"""What an address asks for, and links from it. Links are relative, so the pages work under any path prefix."""

import hashlib
from dataclasses import dataclass, replace
from typing import Self
from urllib.parse import quote, urlencode

from yarl import URL

from kube_vitals.engine.findings import URGENCY
from kube_vitals.outputs.selection import Selection

LONGEST_FILTER = 200
_LONGEST_NAME_IN_A_LINK = 500


class AddressError(Exception):
    pass


@dataclass(frozen=True)
class Address:
    # The way up to the first page.
    root: str = "./"
    telemetry_path: str = "/metrics"
    selection: Selection = Selection()  # noqa: RUF009 (immutable)
    # How many rows of a list to pass over.
    skip: int = 0
    # The seconds that a timeline shows; 0 leaves that to the page.
    span: int = 0
    # Picks one of the past incidents of one name, by the Unix time of its end.
    ended: int = 0

    @classmethod
    def plain(cls, url: URL, telemetry_path: str) -> Self:
        return cls("../" * (url.raw_path.count("/") - 1) or "./", telemetry_path)

    @classmethod
    def parse(cls, url: URL, telemetry_path: str) -> Self:
        text, namespace, severity = (url.query.get(key, "").strip() for key in ("q", "namespace", "severity"))
        if max(len(text), len(namespace)) > LONGEST_FILTER:
            raise AddressError(f"A filter may have at most {LONGEST_FILTER} characters.")
        if severity and severity not in URGENCY:
            raise AddressError(f"severity must be one of {', '.join(URGENCY)}.")
        selection = Selection((), severity, namespace, text, loosely=True)
        return replace(
            cls.plain(url, telemetry_path),
            selection=selection,
            skip=_number(url, "skip"),
            span=_number(url, "span"),
            ended=_number(url, "ended"),
        )

    def page(self, name: str) -> str:
        """Where the metrics have been given a page's path, the page is at that path with a slash."""
        return f"{self.root}{name}{'/' if self.telemetry_path == f'/{name}' else ''}"

    def incident(self, name: str) -> str:
        path = quote(name, errors="replace")
        # A browser would resolve the dots, and a server refuse a very long line.
        if len(path) > _LONGEST_NAME_IN_A_LINK or {".", ".."} & set(name.split("/")):
            path = alias(name)
        return f"{self.root}incidents/{path}"

    def controller(self, namespace: str, kind: str, name: str) -> str:
        return f"{self.root}controllers/" + "/".join(quote(part, safe="") for part in (namespace, kind, name))

    def runbook(self, alert: str) -> str:
        return f"{self.page('runbooks')}#{alert.lower()}"

    def skipping(self, rows: int) -> str:
        """The same list with the same filters, from another row."""
        chosen = self.selection
        query = {"q": chosen.text, "namespace": chosen.namespace, "severity": chosen.severity, "skip": max(0, rows)}
        return "?" + urlencode({key: value for key, value in query.items() if value})


def alias(name: str) -> str:
    """For an incident whose name cannot stand in a link."""
    return "~" + hashlib.sha256(name.encode(errors="replace")).hexdigest()[:16]


def _number(url: URL, key: str) -> int:
    given = url.query.get(key, "0")
    if not (given.isascii() and given.isdigit() and len(given) <= 10):
        raise AddressError(f"{key} must be a whole number of at most 10 digits.")
    return int(given)
