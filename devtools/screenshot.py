"""Run the demo, and rewrite the notification and the picture with which the README opens."""

import re
from pathlib import Path

from lab import browser
from lab.demo import narration, stack, stories
from lab.demo.stack import Stack
from lab.waiting import wait_for

_ROOT = Path(__file__).parents[1]
README, PICTURE = _ROOT / "README.md", _ROOT / "docs/status-page.png"
_WIDTH = 1100


def capture(running: Stack) -> None:
    notification = narration.formatted(stories.KILLED.told(running.monitoring)[0])
    README.write_text(
        re.sub(r"(?<=```text\n)FIRING.*?(?=```)", lambda _: notification, README.read_text(), count=1, flags=re.S)
    )
    with browser.launched() as chromium:
        page = chromium.new_page(viewport={"width": _WIDTH, "height": 600})
        page.goto(running.exporter.url)
        page.locator("summary", has_text=stories.KILLED.labels["workload"]).click()
        page.mouse.move(0, 0)
        height = page.evaluate("document.getElementById('rows').getBoundingClientRect().bottom + scrollY + 12")
        page.screenshot(path=PICTURE, full_page=True, clip={"x": 0, "y": 0, "width": _WIDTH, "height": height})


def main() -> None:
    with stack.started(print) as running:
        stories.stage(running.cluster, print)
        wait_for(lambda: all(story.told(running.monitoring) for story in stories.STORIES), "every notification", 240)
        capture(running)
    print(f"Wrote {README.name} and {PICTURE.name} ({PICTURE.stat().st_size // 1000} kB)")


if __name__ == "__main__":
    main()
