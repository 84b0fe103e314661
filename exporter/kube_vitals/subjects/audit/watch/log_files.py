"""Reads a saved log in the form that it was saved in: compressed or not, and as lines, indented JSON or CSV."""

import codecs
import csv
import gzip
import re
import zlib
from collections.abc import Iterator
from io import BufferedReader
from itertools import chain

import msgspec

from kube_vitals.model.lines import LineSplitter
from kube_vitals.model.text import size
from kube_vitals.subjects.audit.watch.envelopes import (
    JSON_ERRORS,
    Record,
    Unusable,
    records_in,
    records_in_line,
    split_documents,
)

# One line, or one indented document. Cloud command lines write a whole export as one.
MAX_DOCUMENT_BYTES = 256 * 2**20
_CHUNK_BYTES = 2**18
_MAX_GZIP_LAYERS = 2
_OTHER_ARCHIVES = {b"PK\x03\x04": "zip", b"\x28\xb5\x2f\xfd": "zstd", b"\xfd7zXZ": "xz", b"BZh": "bzip2"}
_DOCUMENT_OPENS = re.compile(rb'(?:\[\s*\{?|\{(?:\s*"\w+"\s*:\s*\[)?)\s*')
_CSV_HEADER = re.compile(rb'(?:^|([,;\t])) *"?(?:@message|message|log_s|RequestUri)"? *(?:([,;\t])|\s*$)')

Numbered = Iterator[tuple[int, bytes]]


class UnreadableLogError(Exception):
    pass


def records_in_file(file: BufferedReader) -> Iterator[tuple[int, Record]]:
    """Each record, with the number of the line on which it, or the document that holds it, starts."""
    lines = _lines(_as_utf8(_chunks(file)))
    number = 0
    try:
        for number, line in lines:
            if number == 1 and b"{" not in line and (header := _CSV_HEADER.search(line)):
                yield from _records_in_csv(chain([(number, line)], lines), (header[1] or header[2] or b",").decode())
            elif _DOCUMENT_OPENS.fullmatch(line):
                yield from ((number, record) for record in _records_in_document(line, lines))
            else:
                yield from ((number, record) for record in records_in_line(line))
    except (EOFError, zlib.error, gzip.BadGzipFile):
        yield number + 1, Unusable("the end of the gzip data, which is cut short or damaged")


def _chunks(file: BufferedReader) -> Iterator[bytes]:
    source: BufferedReader | gzip.GzipFile = file
    # CloudWatch compresses what it sends, and Firehose may compress that again.
    for _ in range(_MAX_GZIP_LAYERS):
        if source.peek(2).startswith(b"\x1f\x8b"):
            source = gzip.GzipFile(fileobj=source, mode="rb")
    start = source.peek(512)
    for magic, kind in _OTHER_ARCHIVES.items():
        if start.startswith(magic):
            raise UnreadableLogError(f"{kind} data; unpack it first")
    if start[257:262] == b"ustar":
        raise UnreadableLogError("a tar archive; unpack it first")
    while chunk := source.read1(_CHUNK_BYTES):
        yield chunk


def _as_utf8(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Windows PowerShell writes redirected output as UTF-16."""
    first = next(chunks, b"")
    if first.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        yield from (text.encode() for text in codecs.iterdecode(chain([first], chunks), "utf-16", "replace"))
    else:
        yield from chain([first], chunks)


def _lines(chunks: Iterator[bytes]) -> Numbered:
    splitter = LineSplitter(MAX_DOCUMENT_BYTES)

    def batches() -> Iterator[list[bytes | None]]:
        yield from map(splitter.feed, chunks)
        yield splitter.finish()

    for number, line in enumerate(chain.from_iterable(batches()), 1):
        if line is None:
            raise UnreadableLogError(f"line {number} is over {size(MAX_DOCUMENT_BYTES)}; export less at a time")
        yield number, line


def _records_in_document(opening: bytes, lines: Numbered) -> Iterator[Record]:
    """A document that spans lines. It ends with the first closing bracket that is not indented."""
    text = bytearray(opening)
    for _, line in lines:
        text += b"\n" + line
        if len(text) > MAX_DOCUMENT_BYTES:
            raise UnreadableLogError(f"one JSON document is over {size(MAX_DOCUMENT_BYTES)}; export less at a time")
        if line.rstrip() in (b"}", b"]", b"]}", b"}]"):
            break
    try:
        documents = split_documents(text)
    except JSON_ERRORS:
        yield from _whole_elements(text)
    else:
        yield from chain.from_iterable(map(records_in, documents))


def _whole_elements(text: bytearray) -> Iterator[Record]:
    """What is left of a broken document: the objects at the indentation of its first array's first element."""
    if first := re.search(rb"\[\s*\n([ \t]*)\{", text):
        indent = first[1]
        starts = [found.end() for found in re.finditer(rb"\n" + indent + rb"(?=\{)", text)]
        for start, end in zip(starts, [*starts[1:], len(text)], strict=True):
            element = bytes(text[start:end])
            closing = element.find(b"\n" + indent + b"}")
            whole = element[: closing + len(indent) + 2] if closing >= 0 else element.partition(b"\n")[0]
            yield from records_in(whole.rstrip(b", \r"))
    else:
        # Not a document after all, but a line that was cut after its first bracket.
        for line in re.finditer(rb'^\{".*', text, re.MULTILINE):
            yield from records_in_line(bytes(line[0]))
    yield Unusable("the start of a JSON document that is cut short or damaged")


def _records_in_csv(lines: Numbered, delimiter: str) -> Iterator[tuple[int, Record]]:
    csv.field_size_limit(MAX_DOCUMENT_BYTES)
    text = (line.decode(errors="replace") + "\n" for _, line in lines)
    rows = csv.DictReader(text, delimiter=delimiter, skipinitialspace=True)
    try:
        for row in rows:
            # The Azure portal adds the zone to the names of time columns.
            cells = {column.strip().removesuffix(" [UTC]"): cell for column, cell in row.items() if column and cell}
            if cells:
                yield from ((rows.line_num, record) for record in records_in(msgspec.json.encode(cells)))
    except csv.Error as error:
        raise UnreadableLogError(f"line {rows.line_num + 1} is not valid CSV ({error})") from None
