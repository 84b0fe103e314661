"""Durations, sizes and untrusted text, as people read and write them."""

import re
from collections.abc import Sequence
from difflib import get_close_matches

_SECONDS_PER = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
# A noncharacter, which no name in the API holds.
_QUOTE_MARK = "\ufdd0"
WITHHELD = "[message withheld]"
_DURATION_PART = r"(\d+(?:\.\d+)?)(ms|s|m|h|d|w)"


def parse_duration(text: str) -> float:
    if text != "0" and not re.fullmatch(f"(?:{_DURATION_PART})+", text):
        raise ValueError(f"{text!r} is not a duration such as 30s, 5m or 1h30m")
    return sum(float(number) * _SECONDS_PER[unit] for number, unit in re.findall(_DURATION_PART, text))


def duration(seconds: float) -> str:
    """The two largest units: 0.25s, 42s, 5m10s, 3d4h."""
    if seconds < 59.5:
        return f"{round(seconds, 2 if seconds < 10 else 1 if seconds < 30 else 0):g}s"
    whole = round(seconds)
    large, small = ("d", "h") if whole >= 86400 else ("h", "m") if whole >= 3600 else ("m", "s")
    count, rest = divmod(whole, int(_SECONDS_PER[large]))
    rest //= int(_SECONDS_PER[small])
    return f"{count}{large}{f'{rest}{small}' if rest else ''}"


def size(size_bytes: float) -> str:
    for unit in ("B", "KiB", "MiB"):
        if size_bytes < 1024:
            return f"{round(size_bytes, 1):g} {unit}"
        size_bytes /= 1024
    return f"{size_bytes:.1f} GiB"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def roughly(number: int) -> str:
    """For a sentence that must not change with every object: 7, 10+, 100+, 1,000+."""
    return str(number) if number < 10 else f"{10 ** (len(str(number)) - 1):,}+"


def printable(text: str) -> str:
    """`text` on one line, with control and direction characters spelt out, so that it cannot steer a terminal."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)


def shortened(text: str, limit: int = 400) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def quoted(message: str) -> str:
    """Marks a message from the cluster within a line of evidence. It may hold anything, so not every reader gets it."""
    return f"{_QUOTE_MARK}{message.replace(_QUOTE_MARK, '')}{_QUOTE_MARK}"


def with_quotes(line: str) -> str:
    return line.replace(_QUOTE_MARK, "")


def without_quotes(line: str) -> str:
    return WITHHELD.join(line.split(_QUOTE_MARK)[::2])


def nearest(wanted: str, names: Sequence[str]) -> str:
    """A sentence to add to one which says that there is no such name. A name that holds it counts as near."""
    near = [name for name in names if wanted.casefold() in name.casefold()] + get_close_matches(
        wanted, names, cutoff=0.5
    )
    return f" The nearest: {', '.join(list(dict.fromkeys(near))[:3])}." if near else ""
