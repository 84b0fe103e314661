"""A report as one HTML page, with no script. Everything that is not a literal here passes through `_text`."""

import html
from collections.abc import Sequence

from kube_vitals import __version__
from kube_vitals.model.text import printable
from kube_vitals.outputs import wording
from kube_vitals.signals.diagnosis.findings import Branch, Report

_STYLE = """
:root { color-scheme: light dark; --line: #8885; --faint: #8882; --muted: #666;
  --critical: #b3261e; --warning: #8a5a00; --info: #1a5fb4; --good: #1b6e35; }
@media (prefers-color-scheme: dark) { :root { --muted: #aaa;
  --critical: #ff8a80; --warning: #f2c14e; --info: #8ab4f8; --good: #7bd88f; } }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 64rem; margin: 0 auto; padding: 1rem; overflow-wrap: anywhere; }
header { display: flex; flex-wrap: wrap; gap: 1rem; color: var(--muted); }
header strong { margin-right: auto; }
h1 { font-size: 1.5rem; margin: 1rem 0 0; }
h2 { font-size: 1.1rem; margin-top: 2rem; }
h3 { font-size: 1rem; margin: 0; }
.inputs { display: flex; flex-wrap: wrap; gap: .4rem; list-style: none; padding: 0; }
.inputs li { border: 1px solid; border-radius: 1rem; padding: 0 .6rem; font-size: .85rem; }
.critical { color: var(--critical); } .warning { color: var(--warning); }
.info { color: var(--info); } .good { color: var(--good); }
h3 span { text-transform: uppercase; font-size: .8rem; margin-right: .3rem; }
article { border: 1px solid var(--line); border-radius: .4rem; padding: .8rem; margin: 1rem 0; }
article article { border-width: 0 0 0 3px; border-radius: 0; padding: 0 0 0 .8rem; margin: .8rem 0 0; }
dl { display: grid; grid-template-columns: 5rem 1fr; gap: .1rem .5rem; margin: .4rem 0 0; }
dt { color: var(--muted); } dd { margin: 0; }
code { background: var(--faint); padding: .1rem .3rem; border-radius: .2rem; user-select: all; font-size: .85rem; }
@media (max-width: 40rem) { dl { display: block; } }
"""


def render(report: Report, telemetry_path: str) -> str:
    severities = {finding.severity for finding in report.findings}
    tone = "critical" if "critical" in severities else "warning" if severities or report.blind else "good"
    inputs = "".join(
        f'<li class="{"good" if up else "critical"}">{_text(name)}: {"up" if up else "down"}</li>'
        for name, up in report.inputs.items()
    )
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>kube-vitals</title>
<style>{_STYLE}</style>
<header><strong>kube-vitals {__version__}</strong>
<a href=".{_text(telemetry_path)}">metrics</a> <a href="./findings.json">JSON</a></header>
<main>
<h1 class="{tone}">{_text(wording.headline(report))}</h1>
<p>Watching {_text(report.checked)}. Causes come first, with their effects inside them.</p>
<ul class="inputs" aria-label="Inputs">{inputs}</ul>
{"".join(_branch(root, report.now) for root in report.tree())}
{_section("Notes", report.notes)}
{_section("Not covered", wording.gap_lines(report))}
</main>
</html>
"""


def _branch(branch: Branch, now: float) -> str:
    finding = branch.finding
    rows = [(heading, _text(content)) for heading, content in wording.details(branch, now)]
    if not branch.repeat:
        rows.append(("next", f"<code>{_text(finding.next_step)}</code>"))
    return (
        f'<article><h3><span class="{finding.severity}">{finding.severity}</span> '
        f"{_text(finding.summary)}{' (see above)' if branch.repeat else ''}</h3>"
        f"<dl>{''.join(f'<dt>{heading}</dt><dd>{content}</dd>' for heading, content in rows)}</dl>"
        f"{''.join(_branch(effect, now) for effect in branch.effects)}</article>\n"
    )


def _section(title: str, entries: Sequence[str]) -> str:
    items = "".join(f"<li>{_text(entry)}</li>" for entry in entries)
    return f"<section><h2>{title}</h2><ul>{items}</ul></section>" if entries else ""


def _text(content: str) -> str:
    return html.escape(printable(content))
