"""How far a check has come, on standard error: a spinner on a terminal, and plain lines elsewhere."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from rich.console import Console
from rich.text import Text

from kube_vitals.model.text import printable


@contextmanager
def display() -> Iterator[Callable[[str], None]]:
    """Yields a function that shows a message. An empty message leaves the terminal free, as it is at first."""
    console = Console(stderr=True, highlight=False)
    if not console.is_terminal:
        yield _print_line
        return
    spinner = console.status("")

    def spin(message: str) -> None:
        if message:
            spinner.update(Text(printable(message)))
            spinner.start()
        else:
            spinner.stop()

    try:
        yield spin
    finally:
        spinner.stop()


def _print_line(message: str) -> None:
    if message and sys.stderr:
        with suppress(OSError):  # the report matters; its progress does not
            print(printable(message), file=sys.stderr)
