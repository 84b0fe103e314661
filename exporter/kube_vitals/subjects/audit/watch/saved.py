"""Reads saved audit logs for a post-mortem."""

import sqlite3
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing
from io import BufferedReader

import msgspec

from kube_vitals.model.errors import UsageError
from kube_vitals.model.text import count, printable
from kube_vitals.subjects.audit.facts import Fact, facts_of
from kube_vitals.subjects.audit.objects import Event
from kube_vitals.subjects.audit.postmortem import Coverage, Postmortem, examine
from kube_vitals.subjects.audit.watch.envelopes import GKE
from kube_vitals.subjects.audit.watch.log_files import UnreadableLogError, records_in_file

# A file that shows no event among this many records is something else, and is not read to its end.
RECORDS_TO_FIND_AN_EVENT = 100_000


def read_files(paths: Sequence[str]) -> Postmortem:
    """`-` is standard input. Files may come in any order, and may overlap."""
    coverage = Coverage()
    encode, decode = msgspec.msgpack.Encoder().encode, msgspec.msgpack.Decoder(Fact).decode
    refusals: list[str] = []
    try:
        # A database with no name is a temporary file, so sorting a log of any size takes little memory.
        with closing(sqlite3.connect("")) as database:
            database.execute("CREATE TABLE facts (at REAL, request TEXT, fact BLOB)")
            for path in paths:
                events = _events_in(path, coverage, refusals)
                rows = ((fact.at, event.id, encode(fact)) for event in events for fact in facts_of(event))
                database.executemany("INSERT INTO facts VALUES (?, ?, ?)", rows)
            if not coverage.events:
                raise UsageError(refusals[0] if refusals else "no audit log was named")
            ordered = database.execute("SELECT fact FROM facts GROUP BY at, request, fact ORDER BY at, request, fact")
            return examine((decode(fact) for (fact,) in ordered), coverage)
    except sqlite3.OperationalError as error:
        raise UsageError(f"cannot sort the events in a temporary file: {error}; set TMPDIR to a larger disk") from None


def _events_in(path: str, coverage: Coverage, refusals: list[str]) -> Iterator[Event]:
    name = "standard input" if path == "-" else printable(path)
    events = skipped = 0
    first_skipped = ""
    try:
        with _open(path) as file:
            for line, record in records_in_file(file):
                if isinstance(record, Event):
                    events += 1
                    coverage.add(record)
                    yield record
                elif record is GKE:
                    raise UnreadableLogError(f"line {line} is {GKE.why}")
                elif record:
                    skipped += 1
                    first_skipped = first_skipped or f"line {line} is {record.why}"
                    if not events and skipped >= RECORDS_TO_FIND_AN_EVENT:
                        break
    except OSError as error:
        raise UsageError(f"{name}: {error.strerror or error}") from None
    except UnreadableLogError as error:
        raise UsageError(f"{name}: {error}") from None
    # An export is often many files, of which some are empty or hold another log. That is no reason to lose the rest.
    if not events:
        refusals.append(f"{name} holds no audit events" + (f": {first_skipped}" if skipped else ""))
        coverage.notes.append(f"{refusals[-1]}.")
    elif skipped:
        coverage.notes.append(f"{name}: skipped {count(skipped, 'record')}; {first_skipped}.")


def _open(path: str) -> BufferedReader:
    if path != "-":
        return open(path, "rb")  # noqa: PTH123 (Path would read "" as the current folder)
    if sys.stdin is None or sys.stdin.isatty():
        raise UsageError("standard input is not a pipe or a file; name a log file, or pipe one in")
    return open(sys.stdin.fileno(), "rb", closefd=False)
