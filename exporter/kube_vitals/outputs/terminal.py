"""A report as a tree in the terminal. Text is never read as markup, and control characters are spelt out."""

import textwrap
from collections.abc import Iterator

from rich.console import Console
from rich.text import Text

from kube_vitals.model.text import printable
from kube_vitals.outputs import wording
from kube_vitals.signals.diagnosis.findings import Branch, Report

_STYLES = {"critical": "bold red", "warning": "bold yellow", "info": "bold cyan"}
_HEADING_WIDTH = 9
_WIDEST = 120


def print_report(report: Report) -> None:
    console = Console(soft_wrap=True, highlight=False)
    width = min(console.width, _WIDEST) if console.is_terminal else _WIDEST
    lines = [Text(wording.headline(report), "bold"), Text(f"Checked {report.checked}.", "dim")]
    for root in report.tree():
        lines += [Text(), *_branch(root, report.now, width, "", "")]
    for title, entries in (("Notes", report.notes), ("Not covered", wording.gap_lines(report))):
        if entries:
            lines += [Text(), Text(title, "bold")]
            for entry in entries:
                lines += _wrapped(Text("- "), "  ", entry, width)
    console.print(Text("\n").join(lines))


def _branch(branch: Branch, now: float, width: int, lead: str, indent: str) -> Iterator[Text]:
    finding = branch.finding
    summary = f"{finding.summary} (see above)" if branch.repeat else finding.summary
    severity = Text.assemble((lead, "dim"), (f"{finding.severity.upper()} ", _STYLES[finding.severity]))
    margin = indent + ("│ " if branch.effects else "  ")
    yield from _wrapped(severity, margin, summary, width, "bold")
    for heading, content in wording.details(branch, now):
        start = Text(f"{margin}{heading + ' ':<{_HEADING_WIDTH}}", "dim")
        yield from _wrapped(start, margin + " " * (_HEADING_WIDTH + 2), content, width)
    if not branch.repeat:
        # Never wrapped, so that it can be copied.
        yield Text.assemble((f"{margin}{'next':<{_HEADING_WIDTH}}", "dim"), (finding.next_step, "green"))
    for effect in branch.effects:
        last = effect is branch.effects[-1]
        yield from _branch(effect, now, width, indent + ("└─ " if last else "├─ "), indent + ("   " if last else "│  "))


def _wrapped(start: Text, continuation: str, content: str, width: int, style: str = "") -> Iterator[Text]:
    room = max(30, width - max(len(start), len(continuation)))
    lines = textwrap.wrap(printable(content), room, break_long_words=False, break_on_hyphens=False)
    for index, line in enumerate(lines):
        yield Text.assemble((continuation, "dim") if index else start, (line, style))
