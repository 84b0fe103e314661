"""A report in the terminal. Text is never read as markup, and control characters are spelt out."""

import shlex
import textwrap
from collections.abc import Iterable, Iterator, Sequence

from rich.cells import cell_len, chop_cells
from rich.console import Console
from rich.text import Text

from kube_vitals.engine.findings import Branch, Incident, Report
from kube_vitals.model import text
from kube_vitals.outputs import wording

MOST_LINES = 150
# Where not everything fits. Details get what these leave.
_LISTED_INCIDENTS = 25
_DETAILED_INCIDENTS = 5
_LINES_OF_GAPS = 20
_LINES_OF_NOTES = 10
_LONGEST_TEXT = 500

_STYLES = {"critical": "bold red", "warning": "bold yellow", "info": "bold cyan"}
_HEADING_WIDTH = 9
_WIDEST = 120


def print_report(report: Report, *, whole: bool = False, filtered_out: int = 0) -> None:
    """At most MOST_LINES, unless `whole`. `filtered_out` is how many incidents a filter has removed from `report`."""
    console = Console(soft_wrap=True, highlight=False)
    layout = _Layout(report, min(console.width, _WIDEST) if console.is_terminal else _WIDEST, filtered_out)
    lines = list(layout.everything(whole=True)) if whole else layout.fitted()
    console.print(Text("\n").join(lines))


class _Layout:
    def __init__(self, report: Report, width: int, filtered_out: int) -> None:
        self._report, self._width, self._filtered_out = report, width, filtered_out
        self._longest_text: int | None = None

    def everything(self, *, whole: bool = False) -> Iterator[Text]:
        report = self._report
        yield from self._opening(report.incidents)
        for incident in report.incidents:
            yield from self._details(incident)
        yield from self._section("Notes", report.notes)
        yield from self._section("Ignored", wording.ignored_lines(report))
        yield from self._section(
            "Not covered", wording.gap_lines(report, None if whole else wording.MOST_NAMES_IN_A_GAP)
        )

    def fitted(self) -> list[Text]:
        if everything := self._within(MOST_LINES, self.everything()):
            return everything
        report, self._longest_text = self._report, min(_LONGEST_TEXT, 4 * self._width)
        opening = list(self._opening(report.incidents[:_LISTED_INCIDENTS]))
        closing = [
            *self._section("Notes", report.notes, _LINES_OF_NOTES),
            *self._section("Ignored", wording.ignored_lines(report), _LINES_OF_NOTES),
            *self._section("Not covered", wording.gap_lines(report), _LINES_OF_GAPS),
            Text(),
            *self._paragraph("This is a summary. See the rest with --all, --incident NAME or --severity critical."),
        ]
        details: list[Text] = []
        first = report.incidents[:_DETAILED_INCIDENTS]
        for place, incident in enumerate(first):
            room = MOST_LINES - self._height([*opening, *details, *closing])
            # Its root is shown even if that takes more than its share.
            share = self._most_of(incident, room // (len(first) - place))
            if not (lines := share or self._within(room, self._details(wording.first_findings(incident, 1)))):
                break
            details += lines
        return [*opening, *details, *closing]

    def _most_of(self, incident: Incident, room: int) -> list[Text]:
        best: list[Text] = []
        for most in range(1, len(incident.findings) + 1):
            if not (lines := self._within(room, self._details(wording.first_findings(incident, most)))):
                break
            best = lines
        return best

    def _opening(self, listed: Sequence[Incident]) -> Iterator[Text]:
        report, hidden = self._report, self._filtered_out
        if hidden and not report.findings:
            unseen = f" Not readable: {wording.unreadable(report)}." if report.blind else ""
            yield from self._paragraph(f"No incident matches the filter.{unseen}", "bold")
        else:
            yield from self._paragraph(wording.headline(report), "bold")
        if hidden:
            yield from self._paragraph(f"The filter leaves out {text.count(hidden, 'incident')}.", "bold")
        yield from self._paragraph(f"Checked {report.checked}.", "dim")
        if len(report.incidents) > 1:
            yield Text()
            names = min(max(len(incident.name) for incident in listed), self._width * 3 // 8)
            yield from (self._one_line(incident, names) for incident in listed)
        if rest := len(report.incidents) - len(listed):
            yield Text(f"… and {text.count(rest, 'more incident')}, older or less grave", "dim")

    def _one_line(self, incident: Incident, name_width: int) -> Text:
        line = Text.assemble(
            (f"{incident.severity:<9}", _STYLES[incident.severity]),
            (f"{wording.age(incident, self._report.now):>6}  ", "dim"),
            (f"{text.printable(incident.name):<{name_width}}  ", "bold"),
            text.printable(incident.root.summary),
        )
        line.truncate(self._width, overflow="ellipsis")
        return line

    def _details(self, incident: Incident) -> Iterator[Text]:
        yield Text()
        yield from self._paragraph(f"Incident {incident.name}", "dim")
        if incident.held_up:
            yield from self._paragraph(f"Holds up {wording.held_up(incident)}", "dim")
        for root in incident.tree():
            yield from self._branch(root, "", "")
        if incident.left_out:
            how = f": --all --incident {shlex.quote(incident.name)}" if self._longest_text else ""
            yield from self._paragraph(f"… and {text.count(incident.left_out, 'more finding')}{how}", "dim")

    def _branch(self, branch: Branch, lead: str, indent: str) -> Iterator[Text]:
        finding = branch.finding
        summary = f"{finding.summary} (see above)" if branch.repeat else finding.summary
        severity = Text.assemble((lead, "dim"), (f"{finding.severity.upper()} ", _STYLES[finding.severity]))
        margin = indent + ("│ " if branch.effects else "  ")
        yield from self._wrapped(severity, margin, summary, "bold")
        rows = wording.details(branch, self._report.now)
        for cause in () if branch.repeat else finding.causes:
            if cause.finding.incident != finding.incident:
                rows.append(("also", f"{'likely ' if cause.likely else ''}caused by {cause.finding.incident}"))
        for heading, content in rows:
            start = Text(f"{margin}{heading + ' ':<{_HEADING_WIDTH}}", "dim")
            yield from self._wrapped(start, margin + " " * (_HEADING_WIDTH + 2), content)
        if not branch.repeat:
            # Never wrapped or cut, so that it can be copied.
            yield Text.assemble((f"{margin}{'next':<{_HEADING_WIDTH}}", "dim"), (finding.next_step, "green"))
        for effect in branch.effects:
            fork, below = ("└─ ", "   ") if effect is branch.effects[-1] else ("├─ ", "│  ")
            yield from self._branch(effect, indent + fork, indent + below)

    def _section(self, title: str, entries: Sequence[str], room: int | None = None) -> list[Text]:
        lines = [Text(), Text(title, "bold")] if entries else []
        for place, entry in enumerate(entries):
            wrapped = list(self._wrapped(Text("- "), "  ", entry))
            if room and self._height([*lines, *wrapped]) > room:
                return [*lines, Text(f"… and {len(entries) - place:,} more", "dim")]
            lines += wrapped
        return lines

    def _paragraph(self, content: str, style: str = "") -> Iterator[Text]:
        return self._wrapped(Text(), "  ", content, style)

    def _wrapped(self, start: Text, continuation: str, content: str, style: str = "") -> Iterator[Text]:
        room = max(30, self._width - max(len(start), len(continuation)))
        content = text.printable(content)
        content = text.shortened(content, self._longest_text or len(content))
        lines = textwrap.wrap(content, room, break_long_words=False, break_on_hyphens=False)
        for index, line in enumerate(part for whole in lines for part in chop_cells(whole, room)):
            yield Text.assemble((continuation, "dim") if index else start, (line, style))

    def _within(self, room: int, lines: Iterable[Text]) -> list[Text]:
        """All of `lines`, or none if they do not fit."""
        kept = []
        for line in lines:
            room -= self._height([line])
            if room < 0:
                return []
            kept.append(line)
        return kept

    def _height(self, lines: Iterable[Text]) -> int:
        """As a terminal shows them: it folds a long command."""
        return sum(max(1, -(-cell_len(line.plain) // self._width)) for line in lines)
