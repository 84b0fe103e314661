"""Write the table of kinds in docs/findings.md."""

import re
from pathlib import Path

from kube_vitals.assembly import KINDS
from kube_vitals.engine.kind import Kind, Threshold
from kube_vitals.model import text

PATH = Path(__file__).parents[2] / "docs/findings.md"
_TABLE = re.compile(r"(?<=`make generate`\. -->\n).*(?=<!-- End of)", re.DOTALL)


def render() -> str:
    rows = (_row(kind) for kind in KINDS if not kind.only_as_cause)
    causes = ", ".join(f"`{kind.name}`" for kind in KINDS if kind.only_as_cause)
    lines = ["", "| Kind | Alert | When |", "|---|---|---|", *rows, "", f"These appear only as causes: {causes}.", "\n"]
    return _TABLE.sub(lambda _: "\n".join(lines), PATH.read_text())


def _row(kind: Kind) -> str:
    when = kind.when.format_map({name: f"{_value(limit)} (`{name}`)" for name, limit in kind.thresholds.items()})
    alerts = [f"`{kind.alert}`"] * bool(kind.alert) + [f"`{kind.page}` (critical) if required"] * bool(kind.page)
    severity = f" ({kind.severity})" * (kind.severity != "warning")
    return f"| `{kind.name}`{severity} | {', '.join(alerts)} | {when} |"


def _value(threshold: Threshold) -> str:
    if threshold.unit == "seconds":
        return text.duration(threshold.default)
    return f"{threshold.default:.0%}" if threshold.unit == "share" else f"{threshold.default:,}"
