import argparse
import signal
import sys
import time
from contextlib import suppress

from lab import demo, programs
from lab.demo import narration, stack, stories
from lab.mixin import MixinError

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def _run(once: bool, timeout: float) -> int:
    stack.fetch_programs()
    began = time.monotonic()

    def report(text: str) -> None:
        print(f"[{time.monotonic() - began:3.0f}s] {text}", flush=True)

    with stack.started(report) as running:
        try:
            print(narration.where_to_look(running), flush=True)
            stories.stage(running.cluster, report)
            report("Waiting for alerts. These are the real rules, with minutes and hours cut to seconds.\n")
            needed = [running.cluster.apiserver, running.exporter]
            return narration.follow(running.monitoring, needed, report, began + timeout if once else None)
        finally:
            _ignore_stop_signals()


def _ignore_stop_signals() -> None:
    """A second Ctrl-C must not cut the clean-up short."""
    for number in _STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)


def _stop(*_: object) -> None:
    _ignore_stop_signals()
    raise KeyboardInterrupt


def main() -> int:
    parser = argparse.ArgumentParser(prog="make demo ARGS=", description=demo.__doc__)
    parser.add_argument("--once", action="store_true", help="exit as soon as all have been delivered")
    parser.add_argument("--timeout", type=float, default=240, help="seconds after which --once fails (default: 240)")
    arguments = parser.parse_args()
    for number in _STOP_SIGNALS:
        signal.signal(number, _stop)
    try:
        return _run(arguments.once, arguments.timeout)
    except KeyboardInterrupt:
        with suppress(OSError):  # after SIGHUP there is no terminal
            print("\nStopped, and cleaned up.", flush=True)
        return int(arguments.once)
    except (programs.MissingProgramError, MixinError, OSError, RuntimeError) as error:
        print(f"The demo failed: {error}", file=sys.stderr)
        return 1


if __name__ == "__main__":
    sys.exit(main())
