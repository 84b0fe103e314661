"""The templates. Every value in them is escaped, has its control characters spelt out, and is cut to a sane length."""

import base64
import hashlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

from markupsafe import Markup

from kube_vitals import __version__
from kube_vitals.engine.findings import Report
from kube_vitals.model import text
from kube_vitals.outputs import wording
from kube_vitals.outputs.pages.addresses import LONGEST_FILTER, Address, alias

_LONGEST_VALUE = 8000
_STYLE, _SCRIPT = ((Path(__file__).parent / "assets" / name).read_text("utf-8") for name in ("page.css", "page.js"))


def _hash_of(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


HEADERS = {
    "Content-Security-Policy": f"default-src 'none'; style-src {_hash_of(_STYLE)}; script-src {_hash_of(_SCRIPT)}; "
    "img-src data:; connect-src 'self'; form-action 'self'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


def _clipped(value: str, limit: int) -> str:
    return text.shortened(text.printable(value[: limit + 1]), limit)


def _tamed(value: object) -> object:
    return _clipped(value, _LONGEST_VALUE) if isinstance(value, str) and not isinstance(value, Markup) else value


@cache
def _renderer() -> Callable[[str, Mapping[str, object]], str]:
    # Several MiB, which an exporter whose pages nobody opens need not pay.
    from jinja2 import Environment, PackageLoader, StrictUndefined

    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        finalize=_tamed,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.filters |= {"clip": _clipped, "counted": text.count, "duration": text.duration, "alias": alias}
    templates.globals |= {
        "style": Markup(_STYLE),
        "script": Markup(_SCRIPT),
        "version": __version__,
        "wording": wording,
        "longest_filter": LONGEST_FILTER,
        "longest_value": _LONGEST_VALUE,
    }
    return lambda name, values: templates.get_template(name).render(values)


class Page(NamedTuple):
    html: str
    status: int = 200


@dataclass(frozen=True)
class Frame:
    """What every page is drawn from."""

    report: Report
    address: Address = Address()  # noqa: RUF009 (immutable)
    # False until every input has been read once.
    ready: bool = True

    def render(self, template: str, **values: object) -> Markup:
        return Markup(_renderer()(template, vars(self) | values))


def fitting(rows: Iterable[Markup], budget: int) -> list[Markup]:
    """The first rows that together take at most `budget` bytes, and at least one."""
    kept: list[Markup] = []
    for row in rows:
        budget -= len(row.encode())
        if kept and budget < 0:
            break
        kept.append(row)
    return kept
