"""What the demo prints."""

import sys
import textwrap
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from lab import programs
from lab.demo.stack import Stack
from lab.demo.stories import STORIES
from lab.monitoring import Monitoring, Notification
from lab.process import Process


def where_to_look(stack: Stack) -> str:
    addresses = "".join(f"  {title:<23}{url}\n" for title, url in stack.addresses.items())
    return f"""
{addresses}
  To run the commands that the alerts suggest, in another shell:
    export KUBECONFIG={stack.cluster.admin_kubeconfig} PATH={Path(programs.find("kubectl")).parent}:$PATH
"""


def formatted(notification: Notification) -> str:
    """The heading names the alert; then each alert's description, with its command unbroken."""
    severity = notification.alerts[0]["labels"]["severity"]
    lines = [f"{notification.status.upper()} {notification.name} ({severity})"]
    for alert in notification.alerts:
        annotations = alert["annotations"]
        *facts, command = annotations["description"].splitlines()
        if alert["status"] == "resolved":
            facts, command = [f"Over: {annotations['summary']}"], ""
        for fact in facts:
            lines += textwrap.wrap(fact, 100, initial_indent="  ", subsequent_indent="  ", break_on_hyphens=False)
        if command:
            links = {"Incident": annotations.get("incident_url"), "Runbook": annotations["runbook_url"]}
            lines += [f"  {command}", *(f"  {title}: {url}" for title, url in links.items() if url)]
    return "\n".join(lines) + "\n"


def follow(
    monitoring: Monitoring, needed: Sequence[Process], report: Callable[[str], None], deadline: float | None
) -> int:
    """Print notifications as they come. With a deadline, return 0 once all STORIES are delivered; else go on."""
    printed, complete, once = 0, False, deadline is not None
    while True:
        # Read before printing, so that nothing counts as delivered that was not shown.
        waiting = [story for story in STORIES if not story.told(monitoring)]
        for notification in monitoring.notifications[printed:]:
            report(formatted(notification))
            printed += 1
        if not waiting and not complete:
            complete = True
            report("All incidents were delivered." + ("" if once else " Press Ctrl-C to stop."))
        if once and complete:
            return 0
        if deadline is not None and time.monotonic() > deadline:
            for story in waiting:
                print(f"Not delivered: {story.alert} ({story.title})", file=sys.stderr)
            return 1
        for process in (*needed, monitoring.prometheus, monitoring.alertmanager):
            if not process.running:
                print(f"{' '.join(process.command)} has exited:\n{process.output()[-2000:]}", file=sys.stderr)
                return 1
        time.sleep(0.5)
