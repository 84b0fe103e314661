"""Write the table of kinds in docs/check.md."""

import re
from pathlib import Path

from kube_vitals.assembly import KINDS
from kube_vitals.engine.kind import Kind, Threshold
from kube_vitals.model import text

PATH = Path(__file__).parents[2] / "docs/check.md"
_TABLE = re.compile(r"(?<=kinds\.py\. -->\n).*(?=<!-- End of the table)", re.DOTALL)


def render() -> str:
    rows = ["| Kind | Severity | Alert | When |", "|---|---|---|---|", *map(_row, KINDS)]
    return _TABLE.sub(lambda _: "\n" + "\n".join(rows) + "\n\n", PATH.read_text())


def _row(kind: Kind) -> str:
    when = kind.when.format_map({name: f"{_value(limit)} (`{name}`)" for name, limit in kind.thresholds.items()})
    alerts = [f"`{kind.alert}`"] * bool(kind.alert) + [f"`{kind.page}` if required"] * bool(kind.page)
    severity = kind.severity + (", critical if required" if kind.page else "")
    shown = ". Shown only as a cause" if kind.only_as_cause else ""
    return f"| `{kind.name}` | {severity} | {', '.join(alerts)} | {when}{shown} |"


def _value(threshold: Threshold) -> str:
    if threshold.unit == "seconds":
        return text.duration(threshold.default)
    return f"{threshold.default:.0%}" if threshold.unit == "share" else f"{threshold.default:,}"
